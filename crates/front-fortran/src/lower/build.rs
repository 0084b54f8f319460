//! Constructors of expressions. They fold integers, so a constant integer is always an [`ExprKind::Int`].

use region::{BinaryOp, Expr, ExprKind, Place, Precision, Span, Type, UnaryOp, VarId};

pub fn index(value: i128) -> Expr {
    Expr::int(value, Type::INDEX)
}

pub fn constant(expr: &Expr) -> Option<i128> {
    if let ExprKind::Int(value) = expr.kind { Some(value) } else { None }
}

/// Whether gfortran would compute it while compiling.
pub fn is_constant(expr: &Expr) -> bool {
    !expr.any(&|part| matches!(part.kind, ExprKind::Load(_) | ExprKind::Counter(_)))
}

pub fn size(expr: &Expr) -> usize {
    let mut size = 0;
    expr.walk(&mut |_| size += 1);
    size
}

pub fn bits(ty: Type) -> i128 {
    8 * ty.bytes() as i128
}

/// The largest value of an integer type.
pub fn largest(ty: Type) -> i128 {
    (1 << (bits(ty) - 1)) - 1
}

/// An integer constant that wraps as its type does.
fn wrapped(value: i128, ty: Type) -> Expr {
    let low = if matches!(ty, Type::Int { signed: true, .. }) { -largest(ty) - 1 } else { 0 };
    Expr::int(value.wrapping_sub(low).rem_euclid(1 << bits(ty)) + low, ty)
}

pub fn convert(expr: Expr, ty: Type) -> Expr {
    match constant(&expr) {
        Some(value) if ty.is_integer() => wrapped(value, ty),
        _ => expr.convert(ty),
    }
}

/// A whole number of any type.
pub fn whole(value: i128, ty: Type) -> Expr {
    convert(index(value), ty)
}

pub fn truth(value: bool) -> Expr {
    Expr::int(value.into(), Type::INT)
}

pub fn place(variable: VarId, span: Span) -> Place {
    Place { variable, subscripts: Vec::new(), span }
}

pub fn load(place: Place, ty: Type) -> Expr {
    Expr { ty, kind: ExprKind::Load(place) }
}

/// The scalar that `expr` reads, if that is all it does.
pub fn scalar(expr: &Expr) -> Option<VarId> {
    match &expr.kind {
        ExprKind::Load(place) if place.subscripts.is_empty() => Some(place.variable),
        ExprKind::Convert(inner) if inner.ty.is_integer() && expr.ty == Type::INDEX => scalar(inner),
        _ => None,
    }
}

pub fn reads(expr: &Expr, test: &dyn Fn(VarId) -> bool) -> bool {
    expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if test(place.variable)))
}

/// `b` is converted to the type of `a`, except for logical operators and shifts.
pub fn binary(op: BinaryOp, a: Expr, b: Expr) -> Expr {
    use BinaryOp::*;
    let ty = if matches!(op, Lt | Le | Gt | Ge | Eq | Ne | And | Or) { Type::INT } else { a.ty };
    let b = if matches!(op, And | Or | Shl | Shr) { b } else { convert(b, a.ty) };
    let folded = match (op, constant(&a), constant(&b)) {
        (And, Some(0), _) => Some(0),
        (And, Some(_), None) | (Or, Some(0), None) => return convert(b, ty),
        (And, None, Some(1)) | (Or, None, Some(0)) => return convert(a, ty),
        (_, Some(a), Some(b)) => fold(op, a, b),
        _ => None,
    };
    folded.map_or_else(|| Expr::binary(op, a, b, ty), |value| wrapped(value, ty))
}

fn fold(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    use BinaryOp::*;
    Some(match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div => a.checked_div(b)?,
        Rem => a.checked_rem(b)?,
        Shl => a << (b & 63),
        Shr => a >> (b & 63),
        BitAnd | And => a & b,
        BitOr | Or => a | b,
        BitXor => a ^ b,
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
    })
}

/// `a op number`.
pub fn with(op: BinaryOp, a: &Expr, number: i128) -> Expr {
    binary(op, a.clone(), index(number))
}

pub fn negated(a: Expr) -> Expr {
    match constant(&a) {
        Some(value) => wrapped(-value, a.ty),
        None => Expr { ty: a.ty, kind: ExprKind::Unary(UnaryOp::Neg, a.into()) },
    }
}

pub fn not(a: Expr) -> Expr {
    constant(&a)
        .map_or_else(|| Expr { ty: Type::INT, kind: ExprKind::Unary(UnaryOp::Not, a.into()) }, |a| truth(a == 0))
}

pub fn select(test: Expr, a: Expr, b: Expr) -> Expr {
    let b = convert(b, a.ty);
    match constant(&test) {
        Some(0) => b,
        Some(_) => a,
        None => Expr { ty: a.ty, kind: ExprKind::Select(test.into(), a.into(), b.into()) },
    }
}

/// `b` if it is `op` than `a`, and otherwise `a`.
pub fn extreme(op: BinaryOp, a: Expr, b: Expr) -> Expr {
    let b = convert(b, a.ty);
    select(binary(op, b.clone(), a.clone()), b, a)
}

pub fn precision(ty: Type) -> Option<Precision> {
    if let Type::Real(precision) | Type::Complex(precision) = ty { Some(precision) } else { None }
}

/// The type of one part of a complex number. Any other stays.
pub fn part_type(ty: Type) -> Type {
    precision(ty).map_or(ty, Type::Real)
}

/// A call of the variant of C's `function` for the type of its first argument.
pub fn call(function: &str, arguments: Vec<Expr>, ty: Type) -> Expr {
    let suffix = match precision(arguments[0].ty) {
        Some(Precision::Single) => "f",
        Some(Precision::Extended) => "l",
        _ => "",
    };
    Expr { ty, kind: ExprKind::Call(format!("{function}{suffix}"), arguments) }
}

pub fn complex(real: Expr, imaginary: Expr, precision: Precision) -> Expr {
    let [real, imaginary] = [real, imaginary].map(|part| Box::new(part.convert(Type::Real(precision))));
    Expr { ty: Type::Complex(precision), kind: ExprKind::Complex(real, imaginary) }
}

/// `HUGE`, `TINY` or `EPSILON` of a type.
pub fn model_number(name: &str, ty: Type) -> Option<Expr> {
    let [huge, tiny, epsilon] = match ty {
        Type::Real(Precision::Single) => ["0x1.fffffep127", "0x1p-126", "0x1p-23"],
        Type::Real(Precision::Double) => ["0x1.fffffffffffffp1023", "0x1p-1022", "0x1p-52"],
        Type::Real(Precision::Extended) => ["0x1.fffffffffffffffep16383", "0x1p-16382", "0x1p-63"],
        _ => return (name == "huge" && ty.is_integer()).then(|| Expr::int(largest(ty), ty)),
    };
    let (_, digits) = [("huge", huge), ("tiny", tiny), ("epsilon", epsilon)].into_iter().find(|pair| pair.0 == name)?;
    Some(Expr { ty, kind: ExprKind::Real(digits.into()) })
}

/// The type of a mixed operation.
pub fn common(a: Type, b: Type) -> Type {
    match (precision(a).max(precision(b)), a, b) {
        (Some(precision), Type::Complex(_), _) | (Some(precision), _, Type::Complex(_)) => Type::Complex(precision),
        (Some(precision), ..) => Type::Real(precision),
        _ if a.bytes() >= b.bytes() => a,
        _ => b,
    }
}
