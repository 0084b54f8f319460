//! Scalars and arrays, and where they live.

use super::expr::{Expr, Type};
use crate::integers::constant;

/// The most elements of an array that is local to a statement.
const LARGEST_LOCAL: i128 = 256;

/// How far apart the neighbours along a dimension are.
#[derive(Clone, Debug, PartialEq)]
pub enum Stride {
    /// This many elements: an expression of type [`Type::INDEX`] in scalars that the region never writes.
    Elements(Expr),
    /// The subscript picks from a dense table of pointers, as `i` does in `a[i][j]` for `double **a`.
    Pointers,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    /// The number of valid subscripts, where the language guarantees it; an expression like a stride.
    pub extent: Option<Expr>,
    pub stride: Stride,
}

impl Dimension {
    /// That of a loop whose iterations each have a copy of a temporary. In the source they all lie in one place.
    pub fn of_copies() -> Dimension {
        Dimension { extent: None, stride: Stride::Elements(Expr::int(0, Type::INDEX)) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    /// In the user's program: it exists before the region begins.
    Program,
    /// Created anew, without a value, each time its [`NodeKind::Declare`](crate::NodeKind::Declare) runs.
    Local,
    /// Read-only data, listed in row-major order.
    Table(Vec<Expr>),
    /// In a kernel only: values that neither enter nor leave it. Its first subscripts are counters of the
    /// loops that it is private to, in [`Dimension::of_copies`]. The plan gives it storage, and strides of its own.
    Temporary,
}

/// A scalar, which has no dimensions, or an array of numbers. A field of an array of structs is an array of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// What the user calls it, for remarks. Not unique, and not always an identifier.
    pub name: String,
    pub ty: Type,
    pub dimensions: Vec<Dimension>,
    pub home: Home,
    /// How the source names it within the region: for a scalar its value, for an array its first element or table.
    /// `None` if it cannot be named there, like the locals of an inlined function.
    pub spelling: Option<String>,
    /// Whether another variable might share its memory, so that overlap must be tested at run time.
    pub may_alias: bool,
    /// Fields of the same array of structs share this number. They interleave, but never overlap.
    pub record: Option<usize>,
    /// Whether code that the tree does not show (after the region, or in opaque nodes) might read it.
    pub observed: bool,
    /// For an array of Fortran: what the user's subscript adds to ours along each dimension, if that is a constant.
    /// The user also writes the dimensions last first.
    pub firsts: Vec<Option<i64>>,
}

impl Variable {
    /// A scalar that the user's program cannot see.
    pub fn hidden(name: String, ty: Type, home: Home) -> Variable {
        let (dimensions, spelling, record, firsts) = Default::default();
        Variable { name, ty, dimensions, home, spelling, may_alias: false, record, observed: false, firsts }
    }

    /// Whether it has few enough elements to be local to a statement.
    pub fn is_small(&self) -> bool {
        let size =
            self.dimensions.iter().try_fold(1i128, |size, each| size.checked_mul(constant(each.extent.as_ref()?)?));
        size.is_some_and(|size| size <= LARGEST_LOCAL)
    }

    /// The local that one iteration's copy of a temporary amounts to.
    pub fn one_copy(&self) -> Variable {
        let dimensions = self.dimensions.iter().skip_while(|each| **each == Dimension::of_copies()).cloned().collect();
        Variable { dimensions, ..Variable::hidden(self.name.clone(), self.ty, Home::Local) }
    }

    /// Whether `firsts` tells how its elements are written. It does not once the model has given it other dimensions.
    pub fn is_columnwise(&self) -> bool {
        !self.firsts.is_empty() && self.firsts.len() == self.dimensions.len()
    }
}
