//! Program units and their declarations.

use super::{File, Kind, Statement, Term, Triplet, child, children, rows_of};
use crate::scope::{Role, ScopeId, ScopeKind, TypeSpec, Use, type_key};
use crate::source::NoteKind;
use tree_sitter::Node;

impl File<'_> {
    pub(super) fn unit(&mut self, node: Node, host: Option<ScopeId>) {
        let kind = match node.kind() {
            "program" => ScopeKind::Program,
            "module" | "submodule" => ScopeKind::Module,
            "subroutine" | "module_procedure" => ScopeKind::Subroutine,
            "function" => ScopeKind::Function,
            _ => return self.repeats.push(rows_of(node)),
        };
        let head = child(node, &format!("{}_statement", node.kind()));
        let name = head.and_then(|head| child(head, "name")).map_or("main", |name| self.text(name)).to_owned();
        let ancestor = head.and_then(|head| self.parent_of_submodule(head));
        let scope = self.scopes.add(kind, &name, host.or(ancestor), rows_of(node));
        match (node.kind(), head) {
            ("module_procedure", _) => self.scopes[scope].unread = Some("its interface in another place"),
            ("subroutine" | "function", Some(head)) => self.head(head, scope),
            _ => {}
        }
        match (kind, host) {
            (ScopeKind::Module | ScopeKind::Program, _) => {}
            (_, None) => _ = self.scopes.externals.insert(name.clone(), scope),
            (_, Some(host)) => {
                let symbol = self.scopes.declare(host, &name);
                if matches!(symbol.role, Role::Variable) {
                    symbol.role = Role::Procedure(scope);
                }
            }
        }
        let inner = child(node, "internal_procedures");
        let mut parts = children(node);
        parts.retain(|part| Some(*part) != head && Some(*part) != inner);
        let mut body = self.list(&parts, node, scope, 0);
        let functions = body.iter().take_while(|statement| self.statement_function(statement, scope)).count();
        body.drain(..functions);
        self.scopes[scope].body = body;
        self.scopes[scope].contains = inner.map_or(rows_of(node).end, |inner| rows_of(inner).start);
        let own = rows_of(node).start..self.scopes[scope].contains;
        self.scopes[scope].mentioned.extend(self.rows.rows[own].iter().flat_map(|row| row.names.iter().cloned()));
        inner.into_iter().flat_map(children).for_each(|procedure| self.unit(procedure, Some(scope)));
        if kind == ScopeKind::Module {
            let prefix = head.and_then(|head| head.child_by_field_name("ancestor"));
            let prefix = prefix.map_or(String::new(), |ancestor| format!("{}@", self.text(ancestor)));
            self.scopes.modules.insert(prefix + &name, scope);
        }
    }

    fn parent_of_submodule(&mut self, head: Node) -> Option<ScopeId> {
        let mut name = self.text(head.child_by_field_name("ancestor")?).to_owned();
        name.extend(head.child_by_field_name("parent").map(|parent| format!("@{}", self.text(parent))));
        Some(self.scopes.module(&name, "smod", self.options))
    }

    fn head(&mut self, head: Node, scope: ScopeId) {
        for dummy in child(head, "parameters").into_iter().flat_map(children) {
            let name = self.text(dummy).to_owned();
            self.scopes.declare(scope, &name).attributes.insert("dummy".into());
            self.scopes[scope].dummies.push(name);
        }
        self.scopes[scope].is_elemental = children(head).into_iter().any(|part| self.text(part) == "elemental");
        if self.scopes[scope].kind == ScopeKind::Function {
            let result = child(head, "function_result").and_then(|result| result.named_child(0));
            let result = result.map_or(&*self.scopes[scope].name, |name| self.text(name)).to_owned();
            let ty = head.child_by_field_name("type").map(|ty| self.type_spec(ty));
            let symbol = self.scopes.declare(scope, &result);
            symbol.attributes.insert("result".into());
            symbol.ty = ty;
            self.scopes[scope].result = result;
        }
    }

    /// Declares a statement function, if `statement` is one.
    fn statement_function(&mut self, statement: &Statement, scope: ScopeId) -> bool {
        let Kind::Assign(Term::Apply(base, arguments, _), value) = &statement.kind else { return false };
        let Term::Name(name) = &**base else { return false };
        let dummies =
            arguments.iter().map(|argument| matches!(argument.term, Term::Name(_)).then(|| argument.text.clone()));
        let Some(dummies) = dummies.collect::<Option<Vec<_>>>() else { return false };
        if !self.scopes.find(scope, name).is_ok_and(|found| found.symbol.shape.is_empty()) {
            return false;
        }
        let read = self.rows.rows[statement.rows.start].names.iter().filter(|name| !dummies.contains(name));
        self.scopes[scope].kept.extend(read.cloned());
        self.scopes.declare(scope, name).role = Role::StatementFunction(dummies, value.clone());
        true
    }

    pub(super) fn type_spec(&self, node: Node) -> TypeSpec {
        let selector = node.child_by_field_name("kind");
        let name = node.child_by_field_name("name").unwrap_or(node);
        if name.kind() == "type_name" {
            let is_class = self.text(node).starts_with("class");
            return if selector.is_none() {
                TypeSpec::Derived(self.text(name).into(), is_class)
            } else {
                TypeSpec::Other
            };
        }
        let base: String =
            self.text(name).chars().filter(|c| *c != ' ').take_while(char::is_ascii_alphabetic).collect();
        let kind = selector.map(|selector| match self.arguments(selector).pop().map(|argument| argument.term) {
            Some(Term::Number(bytes, _)) if base == "complex" && self.text(selector).starts_with('*') => {
                Term::integer(bytes.parse().map_or(0, |bytes: u32| bytes / 2))
            }
            term => term.unwrap_or(Term::Star),
        });
        TypeSpec::Intrinsic(base, kind)
    }

    /// Takes in `node` if it is no executable statement, and says so.
    pub(super) fn declaration(&mut self, node: Node, scope: ScopeId) -> bool {
        match node.kind() {
            "variable_declaration" | "variable_modification" => self.entities(node, scope),
            "parameter_statement" => {
                for assignment in children(node) {
                    let (name, Triplet { first: value, .. }) = self.counter(&children(assignment));
                    let symbol = self.scopes.declare(scope, &name);
                    symbol.attributes.insert("parameter".into());
                    symbol.value = value;
                }
            }
            "use_statement" => self.use_statement(node, scope),
            "implicit_statement" => self.implicit(node, scope),
            "private_statement" | "public_statement" => {
                let is_private = node.kind() == "private_statement";
                for name in children(node) {
                    let name = self.text(name).to_owned();
                    self.scopes[scope].private.insert(name, is_private);
                }
                self.scopes[scope].is_private |= is_private && node.named_child_count() == 0;
            }
            "derived_type_definition" => self.derived_type(node, scope),
            "interface" => self.interface(node, scope),
            "enum" => self.enumeration(node, scope),
            "enumeration_type" | "cray_pointer_declaration" => {
                self.scopes[scope].unread = Some("a declaration that is not modelled");
            }
            "import_statement" | "bind_statement" => {}
            _ => return false,
        }
        true
    }

    fn shape(&self, list: Node) -> Vec<Triplet> {
        let bounds = |term| match term {
            Term::Triplet(triplet) => *triplet,
            last => Triplet { last: Some(last), ..Triplet::default() },
        };
        self.arguments(list).into_iter().map(|argument| bounds(argument.term)).collect()
    }

    fn entities(&mut self, node: Node, scope: ScopeId) {
        let ty = node.child_by_field_name("type");
        let qualifiers = children(node).into_iter().filter(|part| part.kind() == "type_qualifier");
        let word = |part: Node| self.text(part).split(|c: char| !c.is_ascii_alphabetic()).next().map(String::from);
        let mut attributes: Vec<String> = qualifiers.clone().filter_map(word).collect();
        attributes.extend(
            qualifiers.clone().map(|part| self.text(part).replace(' ', "")).filter(|text| text == "intent(out)"),
        );
        let shape = qualifiers.filter_map(|part| child(part, "argument_list")).map(|list| self.shape(list)).next();
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let entity = declarator.child_by_field_name("left").unwrap_or(declarator);
            let value = declarator.child_by_field_name("right").map(|value| self.term(Some(value)));
            let name = self.text(entity).split(['(', '*', '[', ' ']).next().unwrap_or_default().to_owned();
            let shape = child(entity, "size").map(|list| self.shape(list)).or(shape.clone());
            let is_unusual = entity.kind() == "coarray_declarator" || child(entity, "character_length").is_some();
            let spec = ty.map(|ty| self.type_spec(ty));
            if attributes.iter().any(|word| word == "private" || word == "public") {
                self.scopes[scope].private.insert(name.clone(), attributes.iter().any(|word| word == "private"));
            }
            let symbol = self.scopes.declare(scope, &name);
            symbol.attributes.extend(attributes.iter().cloned());
            symbol.ty = spec.or(symbol.ty.take());
            symbol.shape = shape.unwrap_or(std::mem::take(&mut symbol.shape));
            symbol.value = value.or(symbol.value.take());
            if is_unusual || ty.is_some_and(|ty| ty.kind() == "procedure") {
                symbol.role = Role::Unknown("its declaration is not modelled");
            }
        }
    }

    fn use_statement(&mut self, node: Node, scope: ScopeId) {
        let name = child(node, "module_name").map_or("", |name| self.text(name)).to_owned();
        let only = child(node, "included_items");
        let pair = |item: Node| match item.kind() {
            "identifier" => Some((self.text(item).to_owned(), self.text(item).to_owned())),
            "use_alias" => Some((self.text(item.named_child(0)?).into(), self.text(item.named_child(1)?).into())),
            _ => None,
        };
        let names = children(only.unwrap_or(node)).into_iter().filter_map(pair).collect();
        let module = self.scopes.module(&name, "mod", self.options);
        self.scopes[scope].uses.push(Use { module, only: only.is_some(), names });
    }

    fn implicit(&mut self, node: Node, scope: ScopeId) {
        let mut ty = TypeSpec::Other;
        for part in children(node) {
            match (part.kind(), self.text(part).as_bytes()) {
                ("implicit_range", letters @ [first, ..]) => {
                    let letters = *first..=letters[letters.len() - 1];
                    self.scopes[scope].implicit.extend(letters.map(|letter| (letter, ty.clone())));
                }
                _ => ty = self.type_spec(part),
            }
        }
    }

    fn derived_type(&mut self, node: Node, scope: ScopeId) {
        let Some(head) = child(node, "derived_type_statement") else { return };
        let name = child(head, "type_name").map_or("", |name| self.text(name)).to_owned();
        let members = self.scopes.add(ScopeKind::Type, &name, Some(scope), rows_of(node));
        if let Some(base) = head.child_by_field_name("base").and_then(|base| base.named_child(0)) {
            self.scopes[members].extends = Some(self.text(base).into());
        }
        if let Some(access) = head.child_by_field_name("access") {
            let is_private = self.text(access) == "private";
            self.scopes[scope].private.insert(name.clone(), is_private);
        }
        for part in children(node).into_iter().filter(|part| part.kind() == "variable_declaration") {
            self.entities(part, members);
        }
        self.scopes.declare(scope, &type_key(&name)).role = Role::Type(members);
        self.scopes.declare(scope, &name).role = Role::Unknown("it constructs a derived type");
    }

    fn interface(&mut self, node: Node, scope: ScopeId) {
        self.repeats.push(rows_of(node));
        for head in children(node).into_iter().filter_map(|part| match part.kind() {
            "interface_statement" => Some(part),
            "function" | "subroutine" => part.named_child(0),
            _ => None,
        }) {
            let Some(name) = child(head, "name").map(|name| self.text(name).to_owned()) else { continue };
            let is_elsewhere = child(head, "language_binding").is_some() || self.text(head).contains("module ");
            let symbol = self.scopes.declare(scope, &name);
            symbol.attributes.extend(["external".into(), "interface".into()]);
            if head.kind() == "interface_statement" {
                symbol.role = Role::Unknown("it is generic");
            } else if is_elsewhere {
                symbol.role = Role::Unknown("its body is not in this file");
            }
        }
    }

    fn enumeration(&mut self, node: Node, scope: ScopeId) {
        let mut next = Term::integer(0);
        for item in children(node).into_iter().filter(|part| part.kind() == "enumerator_statement").flat_map(children) {
            let name = self.text(item.child_by_field_name("left").unwrap_or(item)).to_owned();
            let value = item.child_by_field_name("right").map_or(next, |value| self.term(Some(value)));
            next = Term::Binary("+".into(), Term::Name(name.clone()).into(), Term::integer(1).into());
            self.scopes.constant(scope, &name, value);
        }
    }

    pub(super) fn apply_notes(&mut self) {
        for note in &self.rows.notes {
            let Some(id) = self.scopes.around(note.row) else { continue };
            let (scope, names) = (&mut self.scopes[id], note.names.iter().cloned());
            scope.mentioned.extend(names.clone());
            match note.kind {
                NoteKind::Kept if note.names.is_empty() => scope.saves_all = true,
                NoteKind::Kept => {
                    scope.has_state = true;
                    scope.kept.extend(names);
                }
                NoteKind::Common => scope.common.extend(names),
                NoteKind::Equivalence => scope.shared.extend(names),
                NoteKind::Unread(why) => scope.unread = Some(why),
                NoteKind::Unknown => names.for_each(|name| {
                    self.scopes.declare(id, &name).role =
                        Role::Unknown("Stayput cannot parse a declaration that names it");
                }),
            }
        }
    }
}
