//! Expressions, which have no effects but their loads, and the one builder of them.

use crate::VarId;
use serde::{Deserialize, Serialize};

/// An integer has its mathematical value, so signed arithmetic, which must not overflow, needs no width.
/// Conditions are integers, and hold if they are not zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Integer(i64),
    Address(VarId),
    /// The address of the procedure with this symbol.
    Procedure(String),
    /// The address of a string or of other data that nothing ever changes.
    Constant,
    Load(Box<Place>),
    Binary(Op, Box<Expr>, Box<Expr>),
    /// The value modulo 2 to the `bits`. It follows each narrowing conversion, and all unsigned arithmetic of fewer
    /// than 64 bits. With 64 bits and no sign it goes around the operands of whatever tells a large unsigned number
    /// from a negative one: comparisons of order, quotients, remainders and right shifts.
    Wrap {
        value: Box<Expr>,
        bits: u8,
        signed: bool,
    },
    /// Only the operand that the condition chooses is evaluated.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A subscript, and the least and the greatest value that its array's declaration allows. The bounds serve where
    /// the value is not known. An array that is declared shorter than it is, as in `a(1)`, has none.
    Within(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Any other value that only depends on these operands, and the cycles that it costs. As a pointer it may point
    /// wherever an operand does, and at all that has escaped.
    Real {
        op: RealOp,
        operands: Vec<Expr>,
        cycles: u32,
    },
    /// The bits of a pointer, as a number. What it points at has escaped.
    Escape(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Op {
    /// A pointer and a number of bytes. All arithmetic on pointers is this, but for [`Op::Subtract`] and comparisons of
    /// two of them.
    Offset,
    Add,
    Subtract,
    Multiply,
    /// Rounds towards zero.
    Divide,
    /// Has the sign of the dividend.
    Remainder,
    Minimum,
    Maximum,
    ShiftLeft,
    /// Rounds down.
    ShiftRight,
    And,
    Or,
    Xor,
    /// These give 0 or 1.
    Less,
    Equal,
}

/// What reductions need to know of an operation on floating values. All operands have the type of the operation,
/// but for an exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RealOp {
    /// Of two or more, by `fmin` or `MIN`.
    Minimum,
    Maximum,
    /// The first is less than the second. `a > b` is this with its operands swapped.
    Less,
    /// The first to the power of the second, which is an integer and no constant. The compiler multiplies in another
    /// order if it finds that integer's value.
    Power,
    /// The bits of a `double`: the constant that initialises a variable, or that a procedure of the same unit is passed.
    Literal(u64),
    /// Anything else, conversions included. Equal operands and an equal number here mean an equal value, unless the
    /// number is zero. It tells operators and constants apart: a hash of their spelling will do.
    Other(u64),
}

/// Some bytes of memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub address: Expr,
    pub bytes: u64,
    pub class: Class,
    /// The user's compiler lets it overlap data of other classes and sizes: characters, members of unions, whole
    /// records, and everything under `-fno-strict-aliasing`.
    pub aliases_all: bool,
    /// If it is a member of a record, or an element of such a member: that member's offset in its innermost record.
    pub field: Option<u64>,
    /// That member's name if it is a pointer of C's, for remarks on what it points at.
    pub pointer_name: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Class {
    /// Also Fortran's logical values.
    Signed,
    Unsigned,
    Real,
    Complex,
    Pointer,
    /// A record, a string, or the bytes around a bit-field. Storing a load of it copies the pointers in it.
    Bytes,
}

impl Place {
    pub fn new(address: Expr, class: Class, bytes: u64) -> Place {
        Place { address, bytes, class, aliases_all: class == Class::Bytes, field: None, pointer_name: None }
    }

    /// The whole of a scalar variable.
    pub fn variable(id: VarId, class: Class, bytes: u64) -> Place {
        Place::new(Expr::Address(id), class, bytes)
    }

    pub fn load(self) -> Expr {
        Expr::Load(self.into())
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::Integer(value)
    }
}

impl Op {
    /// None on overflow, and for a division by zero.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Op::Offset | Op::Add => a.checked_add(b),
            Op::Subtract => a.checked_sub(b),
            Op::Multiply => a.checked_mul(b),
            Op::Divide => a.checked_div(b),
            Op::Remainder => a.checked_rem(b),
            Op::Minimum => Some(a.min(b)),
            Op::Maximum => Some(a.max(b)),
            Op::ShiftLeft => (0..63).contains(&b).then(|| a.checked_mul(1 << b))?,
            Op::ShiftRight => (0..64).contains(&b).then(|| a >> b),
            Op::And => Some(a & b),
            Op::Or => Some(a | b),
            Op::Xor => Some(a ^ b),
            Op::Less => Some((a < b).into()),
            Op::Equal => Some((a == b).into()),
        }
    }
}

impl Expr {
    /// A value of which nothing is known.
    pub fn unknown() -> Expr {
        Expr::real(Vec::new(), 0)
    }

    /// Some value that is computed from `operands`.
    pub fn real(operands: Vec<Expr>, cycles: u32) -> Expr {
        Expr::Real { op: RealOp::Other(0), operands, cycles }
    }

    /// `self op other`, with constants folded.
    pub fn with(self, op: Op, other: impl Into<Expr>) -> Expr {
        match (op, self, other.into()) {
            (_, Expr::Integer(a), Expr::Integer(b)) if let Some(value) = op.apply(a, b) => Expr::Integer(value),
            (Op::Offset | Op::Add | Op::Subtract, a, Expr::Integer(0))
            | (Op::Multiply | Op::Divide, a, Expr::Integer(1))
            | (Op::Add, Expr::Integer(0), a)
            | (Op::Multiply, Expr::Integer(1), a) => a,
            (_, a, b) => Expr::Binary(op, a.into(), b.into()),
        }
    }

    pub fn select(self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        match self {
            Expr::Integer(0) => otherwise.into(),
            Expr::Integer(_) => then.into(),
            condition => Expr::Select(condition.into(), then.into().into(), otherwise.into().into()),
        }
    }

    /// 1 if it is zero, and 0 otherwise.
    pub fn negated(self) -> Expr {
        self.with(Op::Equal, 0)
    }

    pub fn wrapped(self, bits: u8, signed: bool) -> Expr {
        Expr::Wrap { value: self.into(), bits, signed }
    }

    pub fn within(self, least: impl Into<Expr>, greatest: impl Into<Expr>) -> Expr {
        match self {
            Expr::Integer(_) => self,
            value => Expr::Within(value.into(), least.into().into(), greatest.into().into()),
        }
    }

    /// The expressions directly within this one.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let (own, operands): ([Option<&Expr>; 3], &[Expr]) = match self {
            Expr::Integer(_) | Expr::Address(_) | Expr::Procedure(_) | Expr::Constant => Default::default(),
            Expr::Load(place) => ([Some(&place.address), None, None], &[]),
            Expr::Binary(_, a, b) => ([Some(a), Some(b), None], &[]),
            Expr::Wrap { value, .. } | Expr::Escape(value) => ([Some(value), None, None], &[]),
            Expr::Select(a, b, c) | Expr::Within(a, b, c) => ([Some(a), Some(b), Some(c)], &[]),
            Expr::Real { operands, .. } => ([None; 3], operands),
        };
        own.into_iter().flatten().chain(operands)
    }

    /// Calls `each` on this expression and on all within it.
    pub fn walk<'a>(&'a self, each: &mut dyn FnMut(&'a Expr)) {
        each(self);
        self.parts().for_each(|part| part.walk(each));
    }
}
