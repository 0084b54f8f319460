//! Splits a loop into stretches in which no condition on its counter changes, so that subscripts are linear in each.
//!
//! Before: `b[x] = a[x == 0 ? n - 1 : x - 1] + a[(x + 1) % n]`.
//! After:  `b[x] = a[x - 1] + a[x + 1 - whole_periods(first + 1, n)]`, where the stretch begins at `first`.
//!
//! A slice of the body finds where the stretch ends, and whether it is an interior: one in which each choice between
//! a constant and a moving value takes the moving one. The slice ignores the conditions around, so it may only use
//! what can be evaluated anywhere.

use super::body::{Frame, Variables, mentions};
use crate::c::dot;
use crate::source::copies;
use region::integers::{
    apply, constant, harmless, index, is_comparison, limits, never_wraps, not, select, sum, within,
};
use region::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Type, UnaryOp, VarId, counter_values, trip_count};

/// A remainder or a mask by a smaller constant is a pattern, such as a parity, and no boundary.
const SHORTEST_PERIOD: i128 = 16;
/// Values of an interior stay below this, so that their sums and small multiples do not overflow.
const FAR: i128 = 1 << 40;
/// The most iterations of a statement's own loop that the slice runs through.
const LONGEST_WINDOW: i128 = 32;
/// The most copies of a body that unrolling may leave. Each is compiled for every shape of register tile.
const MOST_WRITTEN_OUT: i128 = 27;

pub(super) struct Interior {
    /// Shortens `stretch.last`, and may clear `stretch.is_interior`.
    pub slice: Vec<Node>,
    /// What is chosen once for the whole stretch: names for `long`s, and their values.
    pub starts: Vec<(VarId, Expr)>,
    pub nodes: Vec<Node>,
}

/// `base + step × counter`, as a [`Type::INDEX`].
#[derive(Clone)]
struct Line {
    base: Expr,
    step: i128,
}

struct Splitter<'f> {
    frame: &'f mut Frame,
    counter: VarId,
    /// The counters around that the slice can run through too.
    windows: Variables,
    slice: Vec<Node>,
    starts: Vec<(VarId, Expr)>,
}

pub(super) fn of(frame: &mut Frame, nodes: &[Node], counter: VarId) -> Interior {
    let (mut splitter, mut nodes) =
        (Splitter { frame, counter, windows: Variables::new(), slice: Vec::new(), starts: Vec::new() }, nodes.to_vec());
    unroll_windows(&mut nodes);
    splitter.list(&mut nodes);
    Interior { slice: splitter.slice, starts: splitter.starts, nodes }
}

/// Writes out the short loops whose counters are in choices among subscripts, so that those can be made ahead.
fn unroll_windows(nodes: &mut Vec<Node>) {
    for mut node in std::mem::take(nodes) {
        let (counters, mut chooses) = (Variables::from_iter(node.counter()), false);
        let is_choice = |part: &Expr| is_piecewise(part) && mentions(part, &counters);
        node.walk_places(&mut |place, _| chooses |= place.subscripts.iter().any(|subscript| subscript.any(&is_choice)));
        let values =
            counter_values(&node).filter(|_| chooses && copies(&node).is_some_and(|count| count <= MOST_WRITTEN_OUT));
        node.lists_mut().into_iter().for_each(unroll_windows);
        let Some(values) = values else {
            nodes.push(node);
            continue;
        };
        for (value, mut copy) in
            values.into_iter().flat_map(|value| node.lists()[0].iter().map(move |part| (value, part.clone())))
        {
            copy.rewrite_expressions(&mut |expr| {
                if matches!(&expr.kind, ExprKind::Load(place) if counters.contains(&place.variable)) {
                    *expr = Expr::int(value, expr.ty);
                }
            });
            nodes.push(copy);
        }
    }
}

fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    Expr { ty: Type::INDEX, kind: ExprKind::Call(name.into(), arguments) }
}

fn is_piecewise(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Select(..) | ExprKind::Call(..) | ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..))
}

impl Line {
    fn plus(&self, factor: i128, other: &Line) -> Line {
        let parts = [(1, &self.base), (factor, &other.base)];
        let number = parts.iter().filter_map(|(factor, base)| Some(factor * constant(base)?)).sum();
        let rest = parts
            .iter()
            .filter(|part| part.0 != 0 && constant(part.1).is_none())
            .map(|(factor, base)| (*factor, (*base).clone()));
        Line { base: sum(rest, number), step: self.step + factor * other.step }
    }

    fn level(base: Expr) -> Line {
        Line { base, step: 0 }
    }

    fn at(&self, counter: Expr) -> Expr {
        Line::level(self.base.clone()).plus(self.step, &Line::level(counter)).base
    }
}

impl Splitter<'_> {
    fn list(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            match &mut node.kind {
                NodeKind::For { .. } => self.inner_loop(node),
                NodeKind::If { condition, then, otherwise } => {
                    self.condition(condition);
                    self.list(then);
                    self.list(otherwise);
                }
                NodeKind::Assign { target, value } => {
                    target.subscripts.iter_mut().for_each(|subscript| self.subscript(subscript));
                    self.expr(value);
                }
                _ => {}
            }
        }
    }

    fn inner_loop(&mut self, node: &mut Node) {
        let (head, is_short) = (node.clone(), trip_count(node).is_some_and(|count| count <= LONGEST_WINDOW));
        let NodeKind::For { counter, body, .. } = &mut node.kind else { return };
        let is_window =
            if self.frame.names.contains_key(counter) { !self.frame.sweeps.contains(counter) } else { is_short };
        self.windows.extend(is_window.then_some(*counter));
        if !head.expressions().iter().all(|expr| self.is_level(expr)) {
            self.windows.remove(counter);
        }
        let outer = std::mem::take(&mut self.slice);
        self.list(body);
        self.windows.remove(counter);
        let counters = Variables::from([*counter]);
        let moves = |node: &Node| node.any(&|part| part.expressions().iter().any(|expr| mentions(expr, &counters)));
        let (inside, outside): (Vec<Node>, Vec<Node>) =
            std::mem::replace(&mut self.slice, outer).into_iter().partition(moves);
        outside.into_iter().for_each(|node| self.add(node));
        if !inside.is_empty() {
            let mut again = head;
            *again.lists_mut()[0] = inside;
            self.add(again);
        }
    }

    fn add(&mut self, node: Node) {
        if !self.slice.contains(&node) {
            self.slice.push(node);
        }
    }

    /// Whether it is an integer that the counter does not change, and that the slice knows.
    fn is_level(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            _ if !matches!(part.ty, Type::Bool | Type::Int { bits: ..=64, .. }) => true,
            ExprKind::Load(place) if self.frame.is_local(place.variable) => !self.windows.contains(&place.variable),
            ExprKind::Load(place) => {
                let is_stored = self
                    .frame
                    .kernel
                    .statements
                    .iter()
                    .flat_map(|statement| &statement.accesses)
                    .any(|access| access.variable == place.variable);
                place.variable == self.counter || is_stored || !place.subscripts.is_empty()
            }
            kind => matches!(kind, ExprKind::Call(..)),
        })
    }

    /// A level value in a form that may be evaluated anywhere, as the plan's own formulas may.
    fn anywhere(&self, expr: &Expr) -> Expr {
        let is_given = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => !self.frame.names.contains_key(&place.variable),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                constant(divisor).is_none_or(|number| number <= 0)
            }
            _ => false,
        };
        if expr.any(&is_given) { harmless(expr) } else { expr.clone().convert(Type::INDEX) }
    }

    fn moves(&self, expr: &Expr) -> bool {
        mentions(expr, &Variables::from([self.counter]))
    }

    /// What `read` gives. If that is nothing, the slice stays as it was.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let known = self.slice.len();
        read(self).or_else(|| {
            self.slice.truncate(known);
            None
        })
    }

    fn subscript(&mut self, subscript: &mut Expr) {
        let is_fit = self.moves(subscript) || subscript.any(&is_piecewise);
        match is_fit.then(|| self.attempt(|this| this.line(subscript))).flatten() {
            Some(Line { base, step }) => {
                *subscript = Line { base: self.hoisted(base), step }.at(self.frame.read(self.counter))
            }
            None => self.expr(subscript),
        }
    }

    /// C compilers move no choice and no division out of a loop.
    fn hoisted(&mut self, value: Expr) -> Expr {
        if !value.any(&is_piecewise) || mentions(&value, &self.windows) {
            return value;
        }
        let k = self.starts.iter().position(|known| known.1 == value).unwrap_or(self.starts.len());
        let name = self.frame.named(format!("start{k}"), Home::Program);
        self.starts.extend((k == self.starts.len()).then_some((name, value)));
        self.frame.read(name)
    }

    fn condition(&mut self, condition: &mut Expr) {
        if !self.moves(condition) {
            return;
        }
        match (self.attempt(|this| this.test(condition)), &mut condition.kind) {
            (Some(at_first), _) => *condition = at_first,
            (_, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b)) => {
                [a, b].into_iter().for_each(|side| self.condition(side))
            }
            _ => self.expr(condition),
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Load(place) => place.subscripts.iter_mut().for_each(|subscript| self.subscript(subscript)),
            ExprKind::Select(condition, a, b) => {
                self.condition(condition);
                self.expr(a);
                self.expr(b);
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                expr.operands_mut().into_iter().for_each(|side| self.condition(side));
            }
            _ => expr.operands_mut().into_iter().for_each(|operand| self.expr(operand)),
        }
    }

    fn at_first(&mut self, line: &Line) -> Expr {
        line.at(self.frame.value(dot("stretch", "first")))
    }

    /// Ends the stretch before `line` becomes negative, or ceases to be.
    fn keep_sign(&mut self, line: &Line) {
        if line.step != 0 {
            let (first, last) =
                (self.frame.value(dot("stretch", "first")), self.frame.named(dot("stretch", "last"), Home::Program));
            let arguments = vec![first, self.frame.read(last), self.at_first(line), index(line.step)];
            self.add(self.frame.assign(last, call("stayput_keeps_sign", arguments)));
        }
    }

    fn require(&mut self, test: Expr) {
        let flag = self.frame.named(dot("stretch", "is_interior"), Home::Program);
        let both = apply(BinaryOp::And, self.frame.read(flag), test).convert(Type::INDEX);
        self.add(self.frame.assign(flag, both));
    }

    /// An interior has `low <= line <= high`.
    fn confine(&mut self, line: &Line, low: Expr, high: Expr) {
        for distance in [line.plus(-1, &Line::level(low)), Line::level(high).plus(-1, line)] {
            self.keep_sign(&distance);
            let at_first = self.at_first(&distance);
            self.require(apply(BinaryOp::Ge, at_first, index(0)));
        }
    }

    /// The condition in the stretch's first iteration, which it then is in all.
    fn test(&mut self, condition: &Expr) -> Option<Expr> {
        Some(match &condition.kind {
            _ if self.is_level(condition) => apply(BinaryOp::Ne, self.anywhere(condition), index(0)),
            ExprKind::Unary(UnaryOp::Not, a) => not(self.test(a)?),
            ExprKind::Convert(a) if condition.ty == Type::Bool || a.ty == Type::Bool => self.test(a)?,
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => apply(*op, self.test(a)?, self.test(b)?),
            ExprKind::Binary(op, a, b) if is_comparison(*op) => {
                let difference = self.compared(a)?.plus(-1, &self.compared(b)?);
                if !matches!(op, BinaryOp::Le | BinaryOp::Gt) {
                    self.keep_sign(&difference);
                }
                if !matches!(op, BinaryOp::Lt | BinaryOp::Ge) {
                    self.keep_sign(&difference.plus(-1, &Line::level(index(1))));
                }
                apply(*op, self.at_first(&difference), index(0))
            }
            _ => self.test(&apply(BinaryOp::Ne, condition.clone(), Expr::int(0, condition.ty)))?,
        })
    }

    /// Like [`Splitter::line`], and neither wrapped nor so large that a difference could be.
    fn compared(&mut self, expr: &Expr) -> Option<Line> {
        let is_wide = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => part.ty.bytes() > 4 && !self.frame.names.contains_key(&place.variable),
            _ => {
                constant(part).is_some_and(|number| number.abs() > FAR)
                    || (part.ty.bytes() > 4 && part.ty != Type::INDEX)
            }
        };
        let (is_wide, line) = (expr.any(&is_wide), self.line(expr)?);
        if is_wide {
            self.confine(&line, index(limits(expr.ty).0.max(-FAR)), index(FAR));
        }
        Some(line)
    }

    /// The value of an integer throughout an interior, modulo 2⁶⁴.
    fn line(&mut self, expr: &Expr) -> Option<Line> {
        let Type::Int { bits: ..=64, .. } = expr.ty else { return None };
        let zero = Line::level(index(0));
        let (line, is_exact) = match &expr.kind {
            _ if self.is_level(expr) => (Line::level(self.anywhere(expr)), true),
            ExprKind::Load(place) if place.variable == self.counter => (Line { step: 1, ..zero }, true),
            ExprKind::Convert(a) => (self.line(a)?, within(limits(a.ty), limits(expr.ty))),
            ExprKind::Unary(UnaryOp::Neg, a) => (zero.plus(-1, &self.line(a)?), never_wraps(expr.ty)),
            ExprKind::Select(condition, a, b) => (self.choice(condition, a, b)?, true),
            ExprKind::Binary(op, a, b) => {
                let small = |part: &Expr| constant(part).filter(|value| value.abs() < 1 << 20);
                let line = match (op, small(a), small(b)) {
                    (BinaryOp::Add, ..) => self.line(a)?.plus(1, &self.line(b)?),
                    (BinaryOp::Sub, ..) => self.line(a)?.plus(-1, &self.line(b)?),
                    (BinaryOp::Mul, Some(factor @ 1..), _) => zero.plus(factor, &self.line(b)?),
                    (BinaryOp::Mul, _, Some(factor @ 1..)) => zero.plus(factor, &self.line(a)?),
                    (BinaryOp::Rem | BinaryOp::BitAnd, _, period)
                        if period.is_none_or(|period| period >= SHORTEST_PERIOD - 1) =>
                    {
                        self.periodic(*op, a, b)?
                    }
                    _ => return None,
                };
                (line, never_wraps(expr.ty))
            }
            _ => return None,
        };
        if !is_exact {
            let (low, high) = limits(expr.ty);
            self.confine(&line, index(low.max(-FAR)), index(high.min(FAR)));
        }
        (line.step.abs() < 1 << 20).then_some(line)
    }

    fn choice(&mut self, condition: &Expr, a: &Expr, b: &Expr) -> Option<Line> {
        let (test, a, b) = (self.test(condition)?, self.line(a)?, self.line(b)?);
        if a.step == b.step {
            return Some(Line { base: select(test, a.base, b.base), step: a.step });
        }
        // Of a reflection, the interior goes forwards.
        let takes_first = (a.step.abs(), a.step) > (b.step.abs(), b.step);
        self.require(if takes_first { test } else { not(test) });
        Some(if takes_first { a } else { b })
    }

    /// `a % b`, or `a & b` where `b + 1` is a power of two.
    fn periodic(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<Line> {
        let (value, bound) = (self.line(a)?, self.line(b).filter(|bound| bound.step == 0)?);
        let (one, at_first) = (Line::level(index(1)), self.at_first(&value));
        let (greatest, whole) = if op == BinaryOp::Rem {
            self.confine(&value, index(0), index(FAR));
            (bound.plus(-1, &one).base, call("stayput_whole_periods", vec![at_first, bound.base]))
        } else {
            let period = bound.plus(1, &one).base;
            self.require(not(apply(BinaryOp::BitAnd, bound.base.clone(), period.clone())));
            (bound.base, apply(BinaryOp::BitAnd, at_first, sum([(-1, period)], 0)))
        };
        let rest = value.plus(-1, &Line::level(whole));
        self.confine(&rest, index(0), greatest);
        Some(rest)
    }
}
