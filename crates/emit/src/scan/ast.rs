//! Loop nests that isl lays out. They cope with strides and unions, but take long to make.

use crate::c::{Block, Expr, Head, Name, Pragma, Stmt, advance, assign, le, long};
use isl::{Ast, Dim, Formula, Op, Result, Set, UnionMap};
use plan::Range;

/// How an [`Ast`] is written, beyond its loops and branches.
pub(crate) trait Visitor {
    fn visit(&mut self, out: &mut Block, name: &str, coordinates: &[Formula]);

    /// May write a whole loop from `first` to `last`, in place of the usual one.
    fn whole_loop(&mut self, _counter: &str, _first: &Formula, _last: &Formula, _body: &Ast) -> Option<Stmt> {
        None
    }

    /// Whether the iterations of a loop may run in vectors.
    fn is_vector(&self, _counter: &str, _body: &Ast) -> bool {
        false
    }
}

pub(super) fn write(ast: &Ast, visitor: &mut dyn Visitor) -> Block {
    let mut out = Block::new();
    match ast {
        Ast::Block(parts) => parts.iter().for_each(|part| out.append(write(part, visitor))),
        Ast::Visit { name, coordinates } => visitor.visit(&mut out, name, coordinates),
        Ast::If { condition, then, otherwise } => {
            let then = write(then, visitor);
            out.either(condition, then, otherwise.as_ref().map(|ast| write(ast, visitor)).unwrap_or_default());
        }
        Ast::Let { counter, value, body } => {
            let mut inside = Block::new();
            inside.constant(long(counter, value));
            inside.append(write(body, visitor));
            out.scope(inside);
        }
        Ast::For { counter, start, condition, step, body } => {
            let last = last_value(counter, condition).filter(|_| *step == 1);
            if let Some(whole) = last.as_ref().and_then(|last| visitor.whole_loop(counter, start, last, body)) {
                return whole.into();
            }
            let simd = (last.is_some() && visitor.is_vector(counter, body)).then_some(Pragma::Simd(None));
            let head = Head::new(vec![long(counter, start)], condition.into(), advance(counter, *step));
            out.repeat_with(simd, head, write(body, visitor));
        }
    }
    out
}

/// The head of a loop that runs once, with its ends in two variables, unless the range is empty.
pub(super) fn once_unless_empty([from, until]: [&Name; 2], first: impl Into<Expr>, last: impl Into<Expr>) -> Head {
    Head::new(vec![long(from, first), long(until, last)], le(from, until), assign(from, until + 1))
}

/// Writes the loops of a schedule. Where isl joins pieces in one loop, it keeps only the bounds that all of them have,
/// which may be the far corners of a rank's box. So each piece is first given the bounds of the whole.
pub(crate) fn write_schedule(schedule: &UnionMap, context: &Set, visitor: &mut dyn Visitor) -> Result<Block> {
    let times: Vec<Set> = schedule.maps()?.iter().map(|map| map.range()).collect::<Result<_>>()?;
    let pieces: usize = times.iter().map(Set::basic_set_count).sum::<Result<_>>()?;
    let length = if pieces > 1 { times[0].dim(Dim::SET)? } else { 0 };
    let (mut schedule, mut fences) = (schedule.clone(), Vec::new());
    for k in 0..length {
        let Range { first, last } = &Range::of(&times, k)?;
        if let (Formula::Int(_), Formula::Int(_)) = (first, last) {
            continue;
        }
        fences.push(once_unless_empty([&format!("from{k}").into(), &format!("until{k}").into()], first, last));
        let all = Vec::from_iter((0..length).map(|d| format!("c{d}"))).join(", ");
        let fence: Set = format!("[from{k}, until{k}] -> {{ [{all}] : from{k} <= c{k} <= until{k} }}").parse()?;
        schedule = schedule.intersect_range(&fence.to_union()?)?;
    }
    Ok(fences.into_iter().rev().fold(write(&Ast::scan(&schedule, context)?, visitor), Block::within))
}

fn last_value(counter: &str, condition: &Formula) -> Option<Formula> {
    let Formula::Apply(op, sides) = condition else { return None };
    match (op, &sides[..]) {
        (Op::Le, [Formula::Name(name), bound]) if name == counter => Some(bound.clone()),
        (Op::Lt, [Formula::Name(name), bound]) if name == counter => {
            Some(Formula::Apply(Op::Sub, vec![bound.clone(), Formula::Int(1)]))
        }
        _ => None,
    }
}
