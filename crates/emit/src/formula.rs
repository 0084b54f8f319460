//! The plan's integer formulas and amounts as C expressions.

use crate::c::{self, Expr, Name, apply, call, chain, prefix, sum};
use isl::{Formula, Op, Result, Set};
use plan::cost::Amount;
use plan::{Affine, Range};
use region::BinaryOp;

/// The most arguments of the runtime's `STAYPUT_MIN` and `STAYPUT_MAX`.
const MOST_COMPARED: usize = 8;

/// The kernel's parameter with this number, as formulas call it.
pub(crate) fn parameter(number: usize) -> Name {
    format!("p{number}").into()
}

/// An integer with this suffix. The large ones that stand for a limit are easier to recognise by their names or powers.
pub(crate) fn number(value: i64, suffix: &'static str) -> Expr {
    let size = match value.checked_abs() {
        Some(Range::HUGE) => c::name("STAYPUT_HUGE"),
        Some(size) if size >= 1 << 32 && size.count_ones() == 1 => {
            c::binary(BinaryOp::Shl, Expr::Int(1, "L"), size.ilog2())
        }
        _ => return Expr::Int(value.into(), suffix),
    };
    if value < 0 { prefix("-", size) } else { size }
}

impl From<&Formula> for Expr {
    fn from(formula: &Formula) -> Expr {
        let (op, arguments) = match formula {
            Formula::Int(value) => return number(*value, ""),
            Formula::Name(name) => return name.into(),
            Formula::Apply(op, arguments) => (op, arguments),
        };
        let operands = arguments.iter().map(Expr::from);
        let three = || Box::new([0, 1, 2].map(|k| Expr::from(&arguments[k])));
        let op = match op {
            Op::Max => return max(flattened(formula, Op::Max)),
            Op::Min => return min(flattened(formula, Op::Min)),
            Op::FloorDiv => return apply("stayput_floor", operands),
            Op::Neg => return prefix("-", &arguments[0]),
            Op::Select if matches!(arguments[2], Formula::Int(end) if end.abs() == Range::HUGE) => {
                return Expr::Bound(three());
            }
            Op::Select => return Expr::Select(three()),
            Op::Or => BinaryOp::Or,
            Op::And => BinaryOp::And,
            Op::Eq => BinaryOp::Eq,
            Op::Le => BinaryOp::Le,
            Op::Lt => BinaryOp::Lt,
            Op::Ge => BinaryOp::Ge,
            Op::Gt => BinaryOp::Gt,
            Op::Add => BinaryOp::Add,
            Op::Sub => BinaryOp::Sub,
            Op::Mul => BinaryOp::Mul,
            Op::Div => BinaryOp::Div,
            Op::Rem => BinaryOp::Rem,
        };
        chain(op, operands)
    }
}

/// The operands of `op`, and of those that it nests on the left.
fn flattened(formula: &Formula, op: Op) -> Vec<Expr> {
    match formula {
        Formula::Apply(found, arguments) if *found == op => {
            flattened(&arguments[0], op).into_iter().chain(arguments[1..].iter().map(Expr::from)).collect()
        }
        _ => vec![formula.into()],
    }
}

pub(crate) fn min(values: Vec<Expr>) -> Expr {
    extreme("stayput_min", "STAYPUT_MIN", values)
}

pub(crate) fn max(values: Vec<Expr>) -> Expr {
    extreme("stayput_max", "STAYPUT_MAX", values)
}

fn extreme(of_two: &str, of_many: &str, mut values: Vec<Expr>) -> Expr {
    while values.len() > 1 {
        let first = Vec::from_iter(values.drain(..values.len().min(MOST_COMPARED)));
        values.insert(0, apply(if first.len() == 2 { of_two } else { of_many }, first));
    }
    values.remove(0)
}

/// As a `double`. Factors are whole 256ths, so that computing it is exact and raises none of the program's flags.
impl From<&Amount> for Expr {
    fn from(amount: &Amount) -> Expr {
        let exact = |factor: f64| Expr::from((factor * 256.0).ceil() / 256.0);
        sum(amount.0.iter().map(|term| term.sides.iter().fold(exact(term.factor), |all, side| all * span(side))))
    }
}

/// The number of values in a range, as a `double`.
fn span(range: &Range) -> Expr {
    match (Expr::from(&range.first), Expr::from(&range.last)) {
        (Expr::Bound(first), Expr::Bound(last)) if first[0] == last[0] => {
            Expr::Bound(Box::new([first[0].clone(), call!("stayput_span", &first[1], &last[1]), 0.0.into()]))
        }
        (first, last) => call!("stayput_span", first, last),
    }
}

/// An affine function of the parameters alone.
pub(crate) fn of_parameters(affine: &Affine) -> Expr {
    let term = |(&k, &factor): (&usize, &i64)| match factor {
        1 => c::name(parameter(k)),
        _ => Expr::from(factor) * parameter(k),
    };
    sum(affine.parameters.iter().map(term).chain((affine.constant != 0).then(|| affine.constant.into())))
}

/// The test for a set of parameters, wherever `known` holds.
pub(crate) fn test_given(set: &Set, known: &Set) -> Result<Expr> {
    Ok((&Formula::of_set(set, known)?).into())
}

pub(crate) fn test(set: &Set) -> Result<Expr> {
    test_given(set, &"{ : }".parse()?)
}
