//! Declarations.

use super::File;
use super::nodes::{child, children, rows_of};
use crate::scope::{Binding, Interface, Role, ScopeKind, Use, generic_key, type_key};
use crate::source::NoteKind;
use crate::tree::{Argument, ScopeId, Term, Triplet, TypeSpec};
use tree_sitter::Node;

/// `CHARACTER` with these parameters.
fn character(parameters: Vec<Argument>) -> TypeSpec {
    let mut length = None;
    for (k, Argument { keyword, term, text }) in parameters.into_iter().enumerate() {
        if keyword.map_or(k == 0, |keyword| keyword == "len") {
            length = Some(term);
        } else if text != "1" && text != "c_char" {
            return TypeSpec::Other;
        }
    }
    TypeSpec::Intrinsic("character".into(), length)
}

/// What a statement among the procedures of a type binds, unless that is deferred or generic.
fn bindings(statement: &str) -> Vec<(String, Binding)> {
    let statement = statement.replace(' ', "");
    let Some(rest) = statement.strip_prefix("procedure").filter(|rest| !rest.starts_with('(')) else {
        return Vec::new();
    };
    let (attributes, list) = rest.split_once("::").unwrap_or(("", rest));
    let dummy = attributes.split(',').find_map(|word| word.strip_prefix("pass(")?.strip_suffix(')'));
    let passed = attributes.split(',').all(|word| word != "nopass").then(|| dummy.unwrap_or_default().to_owned());
    let binding = |item: &str| {
        let (name, procedure) = item.split_once("=>").unwrap_or((item, item));
        (name.into(), Binding { procedure: procedure.into(), passed: passed.clone() })
    };
    list.split(',').map(binding).collect()
}

/// The key and the specific bindings of a `GENERIC` statement.
fn generic_binding(statement: &str) -> Option<(String, Vec<String>)> {
    let statement = statement.replace(' ', "");
    let (name, list) = statement.strip_prefix("generic")?.split_once("::")?.1.rsplit_once("=>")?;
    Some((generic_key(name), list.split(',').map(String::from).collect()))
}

impl File<'_> {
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
        if base == "character" {
            return character(selector.map(|selector| self.parameters(selector)).unwrap_or_default());
        }
        let kind = selector.map(|selector| match self.arguments(selector).pop().map(|argument| argument.term) {
            Some(Term::Number(bytes, _)) if base == "complex" && self.text(selector).starts_with('*') => {
                Term::integer(bytes.parse().map_or(0, |bytes: u32| bytes / 2))
            }
            term => term.unwrap_or(Term::Star),
        });
        TypeSpec::Intrinsic(base, kind)
    }

    /// The list after a type's keyword, or what follows its `*`.
    fn parameters(&self, selector: Node) -> Vec<Argument> {
        let is_starred = self.text(selector).starts_with('*') && selector.named_child_count() > 1;
        self.arguments(selector).split_off(is_starred.into())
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
                    let name = generic_key(self.text(name));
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
            qualifiers.clone().map(|part| self.text(part).replace(' ', "")).filter(|text| text.starts_with("intent(")),
        );
        let procedure = ty.filter(|ty| ty.kind() == "procedure");
        if let Some(procedure) = procedure {
            attributes.push("procedure".into());
            attributes.extend(
                children(procedure).into_iter().filter(|part| part.kind() == "procedure_attribute").filter_map(word),
            );
        }
        let model = procedure.and_then(|procedure| child(procedure, "procedure_interface"));
        let interface = model.map(|name| Interface::Named(self.text(name).into()));
        let is_bound = child(node, "language_binding").is_some() || attributes.iter().any(|word| word == "bind");
        let shape = qualifiers.filter_map(|part| child(part, "argument_list")).map(|list| self.shape(list)).next();
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let entity = declarator.child_by_field_name("left").unwrap_or(declarator);
            let value = declarator.child_by_field_name("right").map(|value| self.term(Some(value)));
            let name = self.text(entity).split(['(', '*', '[', ' ']).next().unwrap_or_default().to_owned();
            let shape = child(entity, "size").map(|list| self.shape(list)).or(shape.clone());
            let mut spec = ty.map(|ty| self.type_spec(ty));
            let mut is_unusual = entity.kind() == "coarray_declarator";
            match (child(entity, "character_length").map(|length| self.text(length)[1..].trim()), &mut spec) {
                (Some(digits), Some(TypeSpec::Intrinsic(base, length))) if base == "character" => {
                    *length = Some(if digits.contains('*') { Term::Star } else { Term::integer(digits) });
                }
                (length, _) => is_unusual |= length.is_some(),
            }
            let label = is_bound.then(|| self.binding_label(&self.rows.rows[node.start_position().row].text, &name));
            self.scopes[scope].order.extend(ty.map(|_| name.clone()));
            if attributes.iter().any(|word| word == "private" || word == "public") {
                self.scopes[scope].private.insert(name.clone(), attributes.iter().any(|word| word == "private"));
            }
            let symbol = self.scopes.declare(scope, &name);
            symbol.attributes.extend(attributes.iter().cloned());
            symbol.ty = spec.or(symbol.ty.take());
            symbol.shape = shape.unwrap_or(std::mem::take(&mut symbol.shape));
            symbol.value = value.or(symbol.value.take());
            symbol.interface = interface.clone().or(symbol.interface.take());
            symbol.label = label.or(symbol.label.take());
            if is_unusual || procedure.is_some() {
                symbol.role = Role::Unknown("its declaration is not modelled");
            }
        }
    }

    fn use_statement(&mut self, node: Node, scope: ScopeId) {
        let name = child(node, "module_name").map_or("", |name| self.text(name)).to_owned();
        let only = child(node, "included_items");
        let key = |item: Node| generic_key(self.text(item));
        let pair = |item: Node| match item.kind() {
            "identifier" | "operator" | "assignment" => Some((key(item), key(item))),
            "use_alias" => Some((key(item.named_child(0)?), key(item.named_child(1)?))),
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
        for row in child(node, "derived_type_procedures").into_iter().flat_map(rows_of) {
            self.scopes[members].attributes.extend(self.rows.rows[row].text.after(0, "final").map(|_| "final".into()));
            if let Some((key, specifics)) = generic_binding(&self.rows.rows[row].text.string) {
                self.scopes[members].generics.entry(key).or_default().extend(specifics);
            }
            self.scopes[members].bound.extend(self.rows.rows[row].names.iter().cloned());
            self.scopes[members].bindings.extend(bindings(&self.rows.rows[row].text.string));
        }
        self.scopes.declare(scope, &type_key(&name)).role = Role::Type(members);
        self.scopes.declare(scope, &name).role = Role::Unknown("it constructs a derived type");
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
