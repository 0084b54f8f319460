//! Program units, interfaces, and the names that the linker knows them by.

use super::File;
use super::nodes::{child, children, rows_of};
use crate::scope::{Interface, Role, ScopeKind, Symbol, external_symbol, generic_key, module_symbol};
use crate::tree::{Kind, ScopeId, Statement, Term, TypeSpec};
use tree_sitter::Node;

impl File<'_> {
    pub(super) fn unit(&mut self, node: Node, host: Option<ScopeId>) {
        let kind = match node.kind() {
            "program" => ScopeKind::Program,
            "module" | "submodule" => ScopeKind::Module,
            "subroutine" | "module_procedure" => ScopeKind::Subroutine,
            "function" => ScopeKind::Function,
            other => {
                if other == "block_data" {
                    let scope = self.scopes.add(ScopeKind::BlockData, "", None, rows_of(node));
                    self.declarations(node, scope);
                }
                return self.repeats.push(rows_of(node));
            }
        };
        let head = child(node, &format!("{}_statement", node.kind()));
        let name = head.and_then(|head| child(head, "name")).map_or("main", |name| self.text(name)).to_owned();
        let ancestor = head.and_then(|head| self.parent_of_submodule(head));
        let scope = self.scopes.add(kind, &name, host.or(ancestor), rows_of(node));
        match (node.kind(), head) {
            ("module_procedure", _) if self.take_interface(scope).is_none() => {
                self.scopes[scope].unread = Some("its interface in another place");
            }
            ("program", _) => self.scopes[scope].symbol = "MAIN__".into(),
            ("module" | "submodule", Some(head)) => {
                let ancestor = head.child_by_field_name("ancestor").map(|ancestor| format!("{}.", self.text(ancestor)));
                self.scopes[scope].symbol = ancestor.unwrap_or_default() + &name;
            }
            ("subroutine" | "function", Some(head)) => self.head(head, scope),
            _ => {}
        }
        match (kind, host) {
            (ScopeKind::Module | ScopeKind::Program, _) => {}
            (_, None) => _ = self.scopes.externals.insert(name.clone(), scope),
            (_, Some(host)) => {
                let symbol = self.scopes.declare(host, &name);
                symbol.interface = Some(Interface::Body(scope));
                if matches!(symbol.role, Role::Variable) {
                    symbol.role = Role::Procedure(scope);
                }
            }
        }
        let inner = child(node, "internal_procedures");
        let mut parts = children(node);
        parts.retain(|part| Some(*part) != head && Some(*part) != inner);
        let mut body = self.list(&parts, node, scope, 0);
        let end = inner.map_or(rows_of(node).end - 1, |inner| rows_of(inner).start);
        self.scopes[scope].executable = body.first().map_or(end, |first| first.rows.start);
        let functions = body.iter().take_while(|statement| self.statement_function(statement, scope)).count();
        body.drain(..functions);
        self.scopes[scope].body = body;
        self.scopes[scope].contains = inner.map_or(rows_of(node).end, |inner| rows_of(inner).start);
        let rows = rows_of(node).start..self.scopes[scope].contains;
        self.scopes[scope].mentioned.extend(self.rows.rows[rows].iter().flat_map(|row| row.names.iter().cloned()));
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
        for part in children(head) {
            let word = match part.kind() {
                "procedure_qualifier" => self.text(part).to_owned(),
                "language_binding" => "bind".into(),
                _ => continue,
            };
            self.scopes[scope].attributes.insert(word);
        }
        self.scopes[scope].is_elemental = self.scopes[scope].is("elemental");
        self.scopes[scope].is_pure = self.scopes[scope].is("pure elemental") && !self.scopes[scope].is("impure");
        self.scopes[scope].symbol = self.linker_name(head, scope);
        if head.kind() == "function_statement" {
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
        self.scopes[scope].kept.extend(read.clone().cloned());
        self.scopes[scope].groups.insert(name.clone(), read.cloned().collect());
        self.scopes.declare(scope, name).role = Role::StatementFunction(dummies, value.clone());
        true
    }

    /// Takes the dummies of a `MODULE PROCEDURE` from its interface.
    fn take_interface(&mut self, scope: ScopeId) -> Option<()> {
        let found = self.scopes.find(self.scopes[scope].host?, &self.scopes[scope].name).ok()?;
        let Some(Interface::Body(body)) = found.symbol.interface else { return None };
        for (name, symbol) in self.scopes[body].symbols.clone() {
            let declared = self.scopes.declare(scope, &name);
            *declared = Symbol { identity: declared.identity.clone(), ..symbol };
        }
        let body = &self.scopes[body];
        let taken = (body.dummies.clone(), body.result.clone(), body.uses.clone(), body.attributes.clone());
        let (symbol, is_elemental, is_pure) = (body.symbol.clone(), body.is_elemental, body.is_pure);
        let scope = &mut self.scopes[scope];
        (scope.dummies, scope.result, scope.uses, scope.attributes) = taken;
        (scope.symbol, scope.is_elemental, scope.is_pure) = (symbol, is_elemental, is_pure);
        scope.kind = if scope.result.is_empty() { ScopeKind::Subroutine } else { ScopeKind::Function };
        Some(())
    }

    fn linker_name(&self, head: Node, scope: ScopeId) -> String {
        let inner = &self.scopes[scope];
        match (child(head, "language_binding"), inner.host.map(|host| &self.scopes[host])) {
            (_, Some(host)) if host.kind != ScopeKind::Module && inner.kind != ScopeKind::Interface => {
                format!("{}.{}", host.symbol, inner.name)
            }
            (Some(_), _) => self.binding_label(&self.rows.rows[head.start_position().row].text, &inner.name),
            (_, Some(host)) if inner.is("module") => {
                module_symbol(host.symbol.split('.').next().unwrap_or_default(), &inner.name)
            }
            (_, Some(host)) if inner.kind != ScopeKind::Interface => module_symbol(&host.symbol, &inner.name),
            _ => external_symbol(&inner.name),
        }
    }

    /// A scope that has nothing but declarations.
    fn declarations(&mut self, node: Node, scope: ScopeId) {
        children(node).into_iter().skip(1).for_each(|part| _ = self.declaration(part, scope));
        self.scopes[scope].executable = rows_of(node).end - 1;
    }

    pub(super) fn interface(&mut self, node: Node, scope: ScopeId) {
        self.repeats.push(rows_of(node));
        let (mut generic, mut specifics) = (None, Vec::new());
        for part in children(node) {
            match part.kind() {
                "interface_statement" => {
                    generic = children(part).into_iter().find(|name| name.kind() != "abstract_specifier");
                }
                "function" | "subroutine" => specifics.extend(self.interface_body(part, scope)),
                "procedure_statement" => {
                    let mut cursor = part.walk();
                    let names = part.children_by_field_name("declarator", &mut cursor);
                    specifics.extend(names.map(|name| self.text(name).to_owned()));
                }
                _ => {}
            }
        }
        if let Some(name) = generic.map(|name| generic_key(self.text(name))) {
            let symbol = self.scopes.declare(scope, &name);
            symbol.attributes.extend(["external".into(), "interface".into()]);
            symbol.role = Role::Unknown("it is generic");
            symbol.specifics.extend(specifics);
        }
    }

    /// Gives the name of the procedure.
    fn interface_body(&mut self, node: Node, scope: ScopeId) -> Option<String> {
        let head = node.named_child(0)?;
        let name = self.text(child(head, "name")?).to_owned();
        let body = self.scopes.add(ScopeKind::Interface, &name, Some(scope), rows_of(node));
        // It does not inherit its host's `IMPLICIT`.
        self.scopes[body].implicit.extend((b'a'..=b'z').map(|letter| (letter, TypeSpec::implied_by(letter))));
        self.head(head, body);
        self.declarations(node, body);
        let is_elsewhere = self.scopes[body].is("bind module");
        let symbol = self.scopes.declare(scope, &name);
        symbol.attributes.extend(["external".into(), "interface".into()]);
        symbol.interface = Some(Interface::Body(body));
        if is_elsewhere {
            symbol.role = Role::Unknown("its body is not in this file");
        }
        Some(name)
    }
}
