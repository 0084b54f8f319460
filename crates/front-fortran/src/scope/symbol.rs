//! What is declared of one name, and the names that it has for the linker.

use crate::tree::{ScopeId, Term, Triplet, TypeSpec};
use std::collections::BTreeSet;

/// A procedure that is bound to a type.
#[derive(Clone, Debug)]
pub struct Binding {
    /// Its name in the scope around the type.
    pub procedure: String,
    /// The dummy that gets the object, if any does. An empty name means the first.
    pub passed: Option<String>,
}

/// Where the dummies of a procedure are declared.
#[derive(Clone, Debug)]
pub enum Interface {
    Body(ScopeId),
    /// They are those of this other procedure.
    Named(String),
}

#[derive(Clone, Debug, Default)]
pub enum Role {
    /// Also a constant, or a procedure that is defined elsewhere.
    #[default]
    Variable,
    Procedure(ScopeId),
    StatementFunction(Vec<String>, Term),
    Associated(Term),
    Type(ScopeId),
    /// With the reason.
    Unknown(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    /// The same for all the names of one entity.
    pub identity: String,
    pub role: Role,
    pub ty: Option<TypeSpec>,
    /// The bounds as they are declared. `:` has no last, and `*` has [`Term::Star`].
    pub shape: Vec<Triplet>,
    /// Fortran's own words, and `dummy`, `result`, `interface` and `undeclared`.
    pub attributes: BTreeSet<String>,
    pub value: Option<Term>,
    pub interface: Option<Interface>,
    /// The procedures that it stands for, if it is generic.
    pub specifics: Vec<String>,
    /// The linker's name, if `BIND(C)` or a module file gives it. It is empty if it cannot be read.
    pub label: Option<String>,
}

impl Symbol {
    /// Whether it has any of these attributes, with blanks between them.
    pub fn is(&self, attributes: &str) -> bool {
        has_any(&self.attributes, attributes)
    }
}

pub fn has_any(attributes: &BTreeSet<String>, wanted: &str) -> bool {
    wanted.split(' ').any(|attribute| attributes.contains(attribute))
}

/// The name of a derived type among symbols, since a generic function may share its own.
pub fn type_key(name: &str) -> String {
    format!("type {name}")
}

/// gfortran's name for an external procedure or a `COMMON` block.
pub fn external_symbol(name: &str) -> String {
    if name.is_empty() { "__BLNK__".into() } else { format!("{name}_") }
}

pub fn module_symbol(module: &str, name: &str) -> String {
    format!("__{module}_MOD_{name}")
}
