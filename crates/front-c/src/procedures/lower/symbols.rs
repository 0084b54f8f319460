//! Static variables and functions: their symbols, and what can be done with their declarations.

use super::Lowering;
use super::types::{Form, Type};
use crate::Error;
use crate::clang::Cursor;
use crate::error::refuse;
use crate::procedures::anchors::{Declarator, Declared};
use crate::procedures::outline::Declaration;
use crate::procedures::tokens::{self, Source};
use clang_sys::*;
use ir::{Class, Expr, Kind, Linkage, Place, Storage, Symbol, VarId, Variable};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// Attributes that let code which is not shown reach a symbol.
pub const EXPOSING: [&str; 6] = ["used", "retain", "section", "constructor", "destructor", "interrupt"];

/// Attributes that do not go with `__thread`.
const PLACING: [&str; 7] = ["used", "retain", "section", "weak", "common", "noinit", "persistent"];

/// All declarations at file scope of one name.
#[derive(Default)]
pub struct Global<'t> {
    pub declarations: Vec<(Cursor<'t>, &'t Declaration<'t>)>,
    pub variable: Option<VarId>,
}

/// What the text in front of a loop can do with a variable, besides taking its address.
#[derive(Clone, Default)]
pub struct Usable {
    pub has_value: bool,
    pub is_privatisable: bool,
    pub is_pointer: bool,
    pub is_aggregate: bool,
    /// The temporaries for the lengths in its type, which are spelled through it.
    pub lengths: Vec<VarId>,
}

impl<'t> Global<'t> {
    pub fn is_system(&self) -> bool {
        self.declarations.iter().any(|(_, declaration)| declaration.is_system)
    }

    /// Whether it is a function that this unit has a body for.
    pub fn has_body(&self) -> bool {
        self.declarations.iter().any(|(_, declaration)| declaration.body.is_some())
    }

    /// The attributes of the user's declarations. Those of other declarators in them count too.
    pub fn has_attribute(&self, source: &Source, any: &[&str]) -> bool {
        let users =
            self.declarations.iter().filter(|(_, declaration)| !declaration.is_system || declaration.body.is_some());
        users.flat_map(|(_, declaration)| source.attributes(declaration.head())).any(|name| any.contains(&name))
    }

    /// The C library renames its own functions, but they are known by their names in C.
    pub fn symbol(&self, name: &str) -> String {
        let last = self.declarations.last().filter(|_| !self.is_system());
        last.and_then(|(cursor, _)| cursor.asm_label()).unwrap_or_else(|| name.into())
    }

    /// Whether an `inline` function is defined for other files too, by the rules of both C99 and GNU C89.
    fn is_emitted(&self, source: &Source) -> bool {
        let says =
            |declaration: &Declaration, key| source.words(declaration.head()).any(|word| word.trim_matches('_') == key);
        self.declarations.iter().any(|(_, declaration)| !says(declaration, "inline"))
            && self
                .declarations
                .iter()
                .all(|(_, declaration)| !(says(declaration, "inline") && says(declaration, "extern")))
    }

    pub fn linkage(&self, source: &Source, cursor: Cursor) -> Linkage {
        match () {
            _ if !cursor.is_external() => Linkage::Internal,
            _ if self.has_attribute(source, &["weak"]) => Linkage::Weak,
            _ if cursor.is_inline() && !self.is_emitted(source) => Linkage::Weak,
            _ if cursor.is_hidden() => Linkage::Hidden,
            _ => Linkage::External,
        }
    }
}

fn defines(variable: Cursor) -> bool {
    !variable.says_extern() || variable.initializer().is_some()
}

impl<'t> Lowering<'t> {
    pub(super) fn file_scope(&mut self, declarations: &'t [Declaration<'t>]) -> Result<(), Error> {
        let named = |declaration: &'t Declaration<'t>| {
            let is_symbol = |cursor: &&Cursor| matches!(cursor.kind(), CXCursor_FunctionDecl | CXCursor_VarDecl);
            declaration.cursors.iter().filter(is_symbol).map(move |&cursor| (cursor, declaration))
        };
        for (cursor, declaration) in declarations.iter().flat_map(named) {
            self.globals.entry(cursor.name()).or_default().declarations.push((cursor, declaration));
        }
        for (cursor, declaration) in declarations.iter().flat_map(named) {
            let is_alias = !declaration.is_system
                && self.source.attributes(declaration.head()).any(|name| matches!(name, "alias" | "ifunc"));
            if cursor.kind() == CXCursor_VarDecl {
                if is_alias || (declaration.is_spoilt && defines(cursor)) {
                    return refuse(format!("the variable `{}`, whose place or layout is not known", cursor.name()));
                }
                if defines(cursor) {
                    self.move_to(declaration.tokens.start);
                    let id = self.linked_variable(cursor);
                    let global = &self.globals[&cursor.name()];
                    if global.has_attribute(self.source, &EXPOSING) {
                        self.unit.has_exit_handler |= global.has_attribute(self.source, &["section"]);
                        self.expose(Expr::Address(id));
                    }
                    self.initialise_static(id, cursor);
                }
            } else if declaration.body.is_some() || is_alias {
                self.function(cursor, declaration);
            }
        }
        self.expose_to_headers(declarations);
        Ok(())
    }

    /// The inline functions of system headers count as unseen code, which so must reach what those that are used name.
    fn expose_to_headers(&mut self, declarations: &'t [Declaration<'t>]) {
        let (source, mut used) = (self.source, HashSet::new());
        for declaration in
            declarations.iter().filter(|declaration| !declaration.is_system || declaration.body.is_some())
        {
            used.extend(source.words(declaration.tokens.clone()));
        }
        for declaration in declarations.iter().rev().filter(|declaration| declaration.is_left_out) {
            // One that is `extern` stands for a function of a library.
            if declaration
                .cursors
                .last()
                .is_some_and(|function| used.contains(&*function.name()) && !function.says_extern())
            {
                used.extend(source.words(declaration.tokens.clone()));
                for address in self.named_in(declaration.tokens.clone()) {
                    if !matches!(&address, Expr::Procedure(name) if name.starts_with('_')) {
                        self.expose(address);
                    }
                }
            }
        }
    }

    /// Lets unseen code have `address` from the start.
    pub(super) fn expose(&mut self, address: Expr) {
        self.pin(&address);
        let holder = Place::variable(self.anonymous_static(8), Class::Unsigned, 8);
        let kind = Kind::Store(holder, Expr::Escape(address.into()));
        self.unit.initialisers.push(ir::Statement::new(kind, self.position));
    }

    /// Keeps the variables whose addresses are in `value` from becoming thread-private.
    pub(super) fn pin(&mut self, value: &Expr) {
        value.walk(&mut |part| {
            if let Expr::Address(id) = part
                && let Storage::Static(symbol) = &mut self.unit.variables[id.0 as usize].storage
            {
                symbol.can_be_thread_private = false;
            }
        });
    }

    pub(super) fn anonymous_static(&mut self, bytes: u64) -> VarId {
        let name = format!("static.{}", self.unit.variables.len());
        let storage = Storage::Static(fixed_symbol(name.clone(), Linkage::Internal));
        self.unit.add(Variable { name, bytes: Some(bytes), storage, target_bytes: None })
    }

    /// The variable that a declaration with linkage means.
    pub(super) fn linked_variable(&mut self, declaration: Cursor<'t>) -> VarId {
        let (name, source) = (declaration.name(), self.source);
        let global = self.globals.entry(name.clone()).or_default();
        if let Some(id) = global.variable {
            return id;
        }
        let all = global.declarations.clone();
        let sized = all.iter().map(|(cursor, _)| *cursor).rfind(|cursor| cursor.ty().bytes().is_some());
        let last = sized.or(all.last().map(|(cursor, _)| *cursor)).unwrap_or(declaration);
        let is_defined = all.iter().any(|(cursor, _)| defines(*cursor));
        let is_common = self.dialect.common
            && is_defined
            && last.is_external()
            && all.iter().all(|(cursor, _)| cursor.initializer().is_none());
        let mut symbol = fixed_symbol(global.symbol(&name), global.linkage(source, last));
        symbol.can_export = !all.is_empty() && (is_defined || symbol.linkage != Linkage::Weak);
        symbol.can_be_thread_private =
            !is_common && symbol.name == name && !global.is_system() && !global.has_attribute(source, &PLACING);
        let id = self.static_variable(last, symbol);
        self.globals.entry(name).or_default().variable = Some(id);
        all.into_iter()
            .for_each(|(_, declaration)| self.note_declarators(id, &declaration.cursors, declaration.tokens.clone()));
        id
    }

    /// A variable that is `static` in a block.
    pub(super) fn local_static(&mut self, declaration: Cursor<'t>, tokens: Range<usize>) -> VarId {
        let name = format!("{}.{}", declaration.name(), self.unit.variables.len());
        let has = |any: &[&str]| self.source.attributes(tokens.clone()).any(|name| any.contains(&name));
        let is_exposed = has(&EXPOSING) || declaration.asm_label().is_some();
        let symbol = Symbol { can_be_thread_private: !has(&PLACING), ..fixed_symbol(name, Linkage::Internal) };
        self.unit.has_exit_handler |= has(&["section"]);
        let id = self.static_variable(declaration, symbol);
        if is_exposed {
            self.expose(Expr::Address(id));
        }
        id
    }

    fn static_variable(&mut self, declaration: Cursor<'t>, symbol: Symbol) -> VarId {
        let (name, ty) = (declaration.name(), Type::of(declaration));
        // An initialiser can make a record with a flexible member longer than its type.
        let is_flexible = ty.form() == Form::Record
            && self.members(ty).last().is_some_and(|last| last.ty.raw.kind() == CXType_IncompleteArray);
        let bytes = ty.raw.bytes().filter(|_| !is_flexible);
        let (key, is_weak) = (symbol.name.clone(), symbol.linkage == Linkage::Weak);
        let is_thread_local = declaration.is_thread_local() || self.pragmas.thread_private.contains(&name);
        let storage = if is_thread_local { Storage::ThreadLocal } else { Storage::Static(symbol) };
        let id = self.unit.add(Variable { name, bytes, storage, target_bytes: None });
        self.anchors.statics.entry(key).or_insert((id, Vec::new()));
        if !is_weak {
            self.note_usable(id, declaration, !is_thread_local && bytes.is_some());
        }
        id
    }

    /// Lets the text in front of a loop name a variable.
    pub(super) fn note_usable(&mut self, id: VarId, declaration: Cursor<'t>, can_copy: bool) {
        let ty = Type::of(declaration);
        let is_pointer = ty.form() == Form::Pointer;
        let is_const = if is_pointer && ty.raw.is_array() {
            self.source.words(self.main_token(declaration)..self.tokens(declaration).end).any(|word| word == "const")
        } else {
            ty.raw.is_const()
        };
        let usable = Usable {
            has_value: (is_pointer || ty.shape.is_integer()) && !ty.is_volatile(),
            is_privatisable: can_copy && !is_const && !ty.is_volatile(),
            is_pointer,
            is_aggregate: matches!(ty.form(), Form::Array | Form::Record | Form::Opaque),
            lengths: Vec::new(),
        };
        let (mut words, mut levels) =
            (self.source.words(self.tokens(declaration)), ty.levels().skip(is_pointer.into()));
        let declared = match ty.form() {
            _ if ty.is_volatile() || levels.any(|level| level.raw.kind() == CXType_VariableArray) => {
                Declared::Immovable
            }
            Form::Array => Declared::Array,
            Form::Pointer if words.any(|word| word.trim_matches('_') == "restrict") => Declared::Restrict,
            _ => Declared::Plain,
        };
        self.anchors.types.insert(id, declared);
        self.usable.insert(id, usable);
        self.anchors.spellings.insert(id, self.unit[id].name.clone());
    }

    /// Notes where `__thread` would go for a static variable, in a declaration that declares `all`.
    pub(super) fn note_declarators(&mut self, id: VarId, all: &[Cursor<'t>], tokens: Range<usize>) {
        let Storage::Static(symbol) = &self.unit[id].storage else { return };
        let source = self.source;
        let is_named =
            |cursor: &&Cursor| matches!(cursor.kind(), CXCursor_VarDecl | CXCursor_FunctionDecl | CXCursor_TypedefDecl);
        let names: Vec<_> = all.iter().filter(is_named).map(|&cursor| self.main_token(cursor)).collect();
        let Some(&first) = names.first() else { return };
        let is_qualifier = |at: &usize| matches!(source.word(*at).trim_matches('_'), "const" | "volatile" | "restrict");
        let before =
            (tokens.start..first).rev().take_while(|at| is_qualifier(at) || matches!(source.word(*at), "*" | "("));
        let specifiers = tokens.start..before.filter(|at| !is_qualifier(at)).last().unwrap_or(first);
        let commas: Vec<_> = source.outermost(tokens).filter(|&at| source.word(at) == ",").collect();
        let has = |word: &str| source.outermost(specifiers.clone()).any(|at| source.word(at) == word);
        // To part the declarators, the specifiers are repeated, and so must not define a type.
        if has("*") || has("constexpr") || (has("{") && !commas.is_empty()) || names.len() != commas.len() + 1 {
            return self.pin(&Expr::Address(id));
        }
        let namesakes = (0..names.len()).filter(|&number| source.word(names[number]) == self.unit[id].name);
        let declarators =
            namesakes.map(|number| Declarator { specifiers: specifiers.clone(), commas: commas.clone(), number });
        self.anchors.statics.entry(symbol.name.clone()).or_insert((id, Vec::new())).1.extend(declarators);
    }

    /// The symbol of the function that C calls `name`.
    pub(super) fn function_symbol(&self, name: &str) -> String {
        self.globals.get(name).map_or_else(|| name.into(), |global| global.symbol(name))
    }

    /// The addresses of all the static variables and the functions that `tokens` might name.
    pub(super) fn named_in(&mut self, tokens: Range<usize>) -> Vec<Expr> {
        let source = self.source;
        let reads_strings = tokens.clone().any(|at| source.is_asm(at) || source.is_attribute(at));
        let (mut names, mut in_extern) = (BTreeMap::<String, (bool, bool)>::new(), false);
        for at in tokens {
            let word = source.word(at);
            in_extern = word == "extern" || (in_extern && word != ";");
            if source.is_identifier(at) {
                let (is_called, is_extern) = names.entry(word.into()).or_default();
                *is_called |= source.word(at + 1) == "(" && !is_keyword(word);
                *is_extern |= in_extern && matches!(source.word(at + 1), "," | ";" | "[" | ")");
            } else if reads_strings && word.starts_with('"') {
                tokens::words(word.as_bytes()).for_each(|name| _ = names.entry(name).or_default());
            }
        }
        let mut addresses = Vec::new();
        for (name, (is_called, is_extern)) in names {
            let global = self.globals.get(&name);
            match global.and_then(|global| global.declarations.last()) {
                Some(&(cursor, _)) if cursor.is_variable() => {
                    addresses.push(Expr::Address(self.linked_variable(cursor)))
                }
                Some(_) => addresses.push(Expr::Procedure(self.function_symbol(&name))),
                None if let Some(id) = global.and_then(|global| global.variable) => addresses.push(Expr::Address(id)),
                None if is_called => addresses.push(Expr::Procedure(name)),
                None if is_extern => {
                    let storage = Storage::Static(fixed_symbol(name.clone(), Linkage::External));
                    let variable = Variable { name, bytes: None, storage, target_bytes: None };
                    addresses.push(Expr::Address(self.unit.add(variable)));
                }
                None => {}
            }
        }
        addresses.iter().for_each(|address| self.pin(address));
        addresses
    }
}

/// A symbol whose declarations cannot be edited.
fn fixed_symbol(name: String, linkage: Linkage) -> Symbol {
    Symbol { name, offset: 0, linkage, can_export: false, can_be_thread_private: false }
}

/// Whether `word`, before a parenthesis, is surely not the name of a function.
fn is_keyword(word: &str) -> bool {
    let keywords = ["if", "for", "while", "switch", "return", "sizeof", "asm", "attribute", "extension", "typeof"];
    keywords.contains(&word.trim_matches('_'))
}
