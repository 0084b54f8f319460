//! Typed expressions without side effects.

use super::remark::Span;

/// An index into the `variables` of a region or a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub usize);

/// The format of a floating-point number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Precision {
    Single,
    Double,
    /// C's `long double`.
    Extended,
}

/// An arithmetic type. Signed integers never overflow in a valid program; unsigned ones wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int { bits: u8, signed: bool },
    Real(Precision),
    Complex(Precision),
}

impl Type {
    /// The type of comparisons and logical operators, whose value is 0 or 1.
    pub const INT: Type = Type::Int { bits: 32, signed: true };
    /// The type of counters, parameters, strides and affine subscripts in a kernel.
    pub const INDEX: Type = Type::Int { bits: 64, signed: true };

    pub fn bytes(self) -> usize {
        match self {
            Type::Bool => 1,
            Type::Int { bits, .. } => usize::from(bits / 8),
            Type::Real(Precision::Single) => 4,
            Type::Real(Precision::Double) => 8,
            Type::Real(Precision::Extended) => 16,
            Type::Complex(precision) => 2 * Type::Real(precision).bytes(),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Bool | Type::Int { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    Not,
    BitNot,
}

/// With C's meaning: `Div` and `Rem` truncate, and `And` and `Or` skip the right side when they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Or,
}

/// A scalar, or one element of an array: one subscript for each dimension, slowest first, counted from zero.
#[derive(Clone, Debug)]
pub struct Place {
    pub variable: VarId,
    pub subscripts: Vec<Expr>,
    pub span: Span,
}

/// Places are equal wherever they are written.
impl PartialEq for Place {
    fn eq(&self, other: &Place) -> bool {
        self.variable == other.variable && self.subscripts == other.subscripts
    }
}

/// Every conversion is explicit, so both sides of an arithmetic operator have its type. As in C, the
/// exceptions are the count of a shift, and a real operand beside a complex one, which stays real.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Int(i128),
    /// A finite literal that is not negative, in C's decimal or hexadecimal notation, without a suffix.
    Real(String),
    Infinity,
    NotANumber,
    /// The complex number with exactly these two real parts.
    Complex(Box<Expr>, Box<Expr>),
    Load(Place),
    /// In a kernel only: this dimension of the statement's domain.
    Counter(usize),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `condition ? a : b`, which evaluates one side only.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// To the type of this expression, as C converts.
    Convert(Box<Expr>),
    /// A pure function of C's `math.h`, `complex.h` or `stdlib.h`, by its exact name, such as `sqrtf`.
    /// The arguments have the types of its parameters.
    Call(String, Vec<Expr>),
}

impl Expr {
    pub fn int(value: i128, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Int(value) }
    }

    pub fn binary(op: BinaryOp, left: Expr, right: Expr, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Binary(op, Box::new(left), Box::new(right)) }
    }

    /// This value as a `ty`; itself if it is one.
    pub fn convert(self, ty: Type) -> Expr {
        if self.ty == ty { self } else { Expr { ty, kind: ExprKind::Convert(Box::new(self)) } }
    }

    /// The direct parts of this expression, subscripts included.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Infinity | ExprKind::NotANumber | ExprKind::Counter(_) => {
                Vec::new()
            }
            ExprKind::Load(place) => place.subscripts.iter().collect(),
            ExprKind::Unary(_, a) | ExprKind::Convert(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Complex(a, b) => vec![a, b],
            ExprKind::Select(condition, a, b) => vec![condition, a, b],
            ExprKind::Call(_, arguments) => arguments.iter().collect(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Infinity | ExprKind::NotANumber | ExprKind::Counter(_) => {
                Vec::new()
            }
            ExprKind::Load(place) => place.subscripts.iter_mut().collect(),
            ExprKind::Unary(_, a) | ExprKind::Convert(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Complex(a, b) => vec![a, b],
            ExprKind::Select(condition, a, b) => vec![condition, a, b],
            ExprKind::Call(_, arguments) => arguments.iter_mut().collect(),
        }
    }

    /// Calls `each` on this expression and on all within it, outermost first.
    pub fn walk<'a>(&'a self, each: &mut dyn FnMut(&'a Expr)) {
        each(self);
        self.operands().into_iter().for_each(|operand| operand.walk(each));
    }

    /// Whether `test` holds for this expression or for any within it.
    pub fn any(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }
}
