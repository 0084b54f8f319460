//! The syntax tree. `syntax` builds it, and `scope` says what its names mean.

mod spelling;
mod statements;
mod terms;
mod types;

pub use spelling::spelled_list;
pub use statements::{Case, Control, Header, Kind, Statement};
pub use terms::{Argument, Term, Triplet};
pub use types::{ScopeId, TypeSpec};
