//! Why something is not modelled.

use crate::Remark;
use std::fmt;
use std::fmt::{Display, Formatter};

/// Why something is not modelled.
#[derive(Debug)]
pub enum Refusal {
    /// An expression is not affine. The caller treats it as data, or says why it cannot.
    NotAffine,
    /// The remark's span is that of the node to blame.
    Because(Box<Remark>),
    /// Likewise, for a subscript whose range is not known.
    Unbounded(Box<Remark>),
    /// It has too many statements.
    TooLarge,
    OverBudget,
    Isl(isl::Error),
}

impl From<isl::Error> for Refusal {
    fn from(error: isl::Error) -> Refusal {
        if error == isl::Error::Budget { Refusal::OverBudget } else { Refusal::Isl(error) }
    }
}

impl From<Remark> for Refusal {
    fn from(remark: Remark) -> Refusal {
        Refusal::Because(Box::new(remark))
    }
}

impl Display for Refusal {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::NotAffine => write!(out, "an expression is not affine"),
            Refusal::Because(remark) | Refusal::Unbounded(remark) => write!(out, "{}", remark.message),
            Refusal::TooLarge => write!(out, "there are too many statements"),
            Refusal::OverBudget => write!(out, "the budget is spent"),
            Refusal::Isl(error) => write!(out, "{error}"),
        }
    }
}

pub type Result<T> = std::result::Result<T, Refusal>;
