//! Types as they are declared, and the scopes that they may refer to.

use super::Term;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeId(pub usize);

#[derive(Clone, Debug)]
pub enum TypeSpec {
    /// Its keyword without blanks, and its kind. For characters, their length.
    Intrinsic(String, Option<Term>),
    /// Its name, and whether it is polymorphic.
    Derived(String, bool),
    Other,
}

impl TypeSpec {
    /// The type of a name that begins with `letter`, unless something else is declared.
    pub fn implied_by(letter: u8) -> TypeSpec {
        TypeSpec::Intrinsic(if (b'i'..=b'n').contains(&letter) { "integer" } else { "real" }.into(), None)
    }
}
