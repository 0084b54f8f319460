//! Finds the statements that update a scalar in a way whose pieces can be combined afterwards, bit for bit.

use ir::{Class, Expr, Kind, Op, Place, RealOp, Reducer, Statement};

/// The load and the store of the scalar, by their identity.
#[derive(Clone, Copy)]
pub struct Update {
    reducer: Reducer,
    constant: i64,
    /// One in a choice by `?:`, and one in its condition.
    loads: [*const Place; 2],
    pub store: *const Place,
}

impl Update {
    pub fn part(self, place: &Place) -> Option<(Reducer, i64)> {
        [self.loads[0], self.loads[1], self.store]
            .contains(&std::ptr::from_ref(place))
            .then_some((self.reducer, self.constant))
    }
}

pub(super) fn update(statement: &Statement, extremes_take_last: bool) -> Option<Update> {
    let (place, (reducer, load)) = match &statement.kind {
        Kind::Store(place, Expr::Integer(constant)) => {
            return Some(Update {
                reducer: Reducer::Flag,
                constant: *constant,
                loads: [std::ptr::null(); 2],
                store: place,
            });
        }
        Kind::Store(place, Expr::Select(condition, new, old)) => {
            let (reducer, load, kept) = match (load_of(place, old), load_of(place, new)) {
                (Some(kept), _) => by_comparison(place, condition, new).map(|(reducer, load)| (reducer, load, kept))?,
                // Which of two equal integers is taken makes no difference.
                (_, Some(kept)) if is_integer(place) => match by_comparison(place, condition, old)? {
                    (Reducer::Least, load) => (Reducer::Greatest, load, kept),
                    (_, load) => (Reducer::Least, load, kept),
                },
                _ => return None,
            };
            return Some(Update { reducer, constant: 0, loads: [load, kept], store: place });
        }
        Kind::Store(place, value) => (place, by_value(place, value)?),
        Kind::If(condition, then, otherwise) => match (&then[..], &otherwise[..]) {
            ([Statement { kind: Kind::Store(place, value), .. }], []) => {
                (place, by_comparison(place, condition, value)?)
            }
            _ => return None,
        },
        _ => return None,
    };
    let takes_later = matches!(&statement.kind, Kind::Store(_, Expr::Real { operands, .. })
        if extremes_take_last && operands.last().is_some_and(|last| operand(place, last, reducer).is_none()));
    Some(Update { reducer, constant: takes_later.into(), loads: [load, load], store: place })
}

fn load_of<'e>(place: &Place, expr: &'e Expr) -> Option<&'e Place> {
    match expr {
        Expr::Load(loaded) if **loaded == *place => Some(loaded),
        _ => None,
    }
}

fn is_integer(place: &Place) -> bool {
    matches!(place.class, Class::Signed | Class::Unsigned)
}

fn by_value<'e>(place: &Place, value: &'e Expr) -> Option<(Reducer, &'e Place)> {
    let reducer = match value {
        Expr::Wrap { value, bits, .. } if u64::from(*bits) == 8 * place.bytes => {
            return operand(place, value, Reducer::Sum).filter(|_| is_integer(place)).map(|load| (Reducer::Sum, load));
        }
        Expr::Binary(Op::Add | Op::Subtract, ..) if is_integer(place) => Reducer::Sum,
        Expr::Binary(Op::Minimum, ..) | Expr::Real { op: RealOp::Minimum, .. } => Reducer::Minimum,
        Expr::Binary(Op::Maximum, ..) | Expr::Real { op: RealOp::Maximum, .. } => Reducer::Maximum,
        _ => return None,
    };
    Some((reducer, operand(place, value, reducer)?))
}

/// The scalar's load, if only this kind of operation leads to it.
fn operand<'e>(place: &Place, expr: &'e Expr, reducer: Reducer) -> Option<&'e Place> {
    let parts = match (reducer, expr) {
        (Reducer::Sum, Expr::Binary(Op::Subtract, first, _)) => vec![&**first],
        (Reducer::Sum, Expr::Binary(Op::Add, ..))
        | (Reducer::Minimum, Expr::Binary(Op::Minimum, ..) | Expr::Real { op: RealOp::Minimum, .. })
        | (Reducer::Maximum, Expr::Binary(Op::Maximum, ..) | Expr::Real { op: RealOp::Maximum, .. }) => {
            expr.parts().collect()
        }
        _ => return load_of(place, expr),
    };
    parts.into_iter().find_map(|part| operand(place, part, reducer))
}

/// For `if (new < old) old = new`.
fn by_comparison<'e>(place: &Place, condition: &'e Expr, new: &Expr) -> Option<(Reducer, &'e Place)> {
    let (less, greater) = match condition {
        Expr::Binary(Op::Less, a, b) if is_integer(place) => (&**a, &**b),
        Expr::Real { op: RealOp::Less, operands, .. } if place.class == Class::Real => {
            (operands.first()?, operands.get(1)?)
        }
        _ => return None,
    };
    let mut is_repeatable = true;
    new.walk(&mut |part| is_repeatable &= !matches!(part, Expr::Real { op: RealOp::Other(0), .. }));
    let least = load_of(place, greater).filter(|_| less == new).map(|load| (Reducer::Least, load));
    let greatest = load_of(place, less).filter(|_| greater == new).map(|load| (Reducer::Greatest, load));
    least.or(greatest).filter(|_| is_repeatable)
}
