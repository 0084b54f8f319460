//! Parts the terms of a floating sum from its additions, which alone must keep their order.
//!
//! Before: `for i { d = f(i); b[i] = d; if (d > 0) s += d * d; }`.
//! After: `for i { d = f(i); b[i] = d; taken[i] = d > 0; terms[i] = d * d; }`, which is parallel, and in the same loop
//! a statement of its own, `if (taken[i]) s += terms[i];`. Several terms of one iteration get a further subscript.
//!
//! This is quicker than partial sums, so it also comes first where the user allows those.

use super::loops::{CHUNK, counters_in_space, in_chunks, is_one_long_sum, may_leave, within_serial_loops};
use super::pass::{Pass, Rewrite};
use crate::affine::{Scope, is_convex};
use crate::analysis::Nest;
use crate::statements::{shared_depth, touches};
use isl::Result;
use region::integers::counter;
use region::{
    Access, BinaryOp, Dimension, Expr, ExprKind, Format, Home, Kernel, Node, NodeKind, Place, Span, Statement, Stride,
    Sum, Term, Type, UnaryOp, VarId, Variable,
};

/// The most terms of one sum in one iteration.
const MOST_SLOTS: usize = 16;

const FLAG: Type = Type::Int { bits: 8, signed: false };

/// The statements of one innermost loop that add to `total`, which nothing else touches from loop `level` inwards.
struct Found {
    total: Place,
    adders: Vec<usize>,
    level: usize,
    along: usize,
}

pub const REWRITE: Rewrite = Rewrite { name: "sums", needs: "a floating sum", run: rewrite };

fn rewrite(kernel: &Kernel, pass: &mut Pass) -> Result<Option<Kernel>> {
    if !pass.options.loops {
        return pass.decline(kernel.span, "only tasks may run side by side");
    }
    let mut formats = kernel.layouts.iter().flat_map(|layout| &layout.formats).flatten();
    if kernel.speculation.is_some() || formats.any(|format| matches!(format, Format::Cyclic(_))) {
        return pass.decline(kernel.span, "the kernel speculates, or has a cyclic layout");
    }
    let (whole, mut sums) = (Nest::whole(Scope::new(kernel, 0))?, Vec::new());
    for (s, statement) in kernel.statements.iter().enumerate() {
        for total in statement.sums(&kernel.variables) {
            sums.extend(find(&whole, s, total, pass)?);
        }
    }
    // Each statement and loop gets a place after it.
    let spaced = |statement: &Statement| Statement {
        position: statement.position.iter().map(|at| 2 * at).collect(),
        ..statement.clone()
    };
    let (mut variables, mut statements) =
        (kernel.variables.clone(), Vec::from_iter(kernel.statements.iter().map(spaced)));
    for (s, statement) in statements.iter_mut().enumerate() {
        if !make_way(&whole, s, &sums, statement)? {
            pass.note(statement.span, "another scalar passes from one iteration to the next");
            sums.retain(|found| !found.adders.contains(&s));
        }
    }
    for found in &sums {
        let additions = part(found, &mut variables, &mut statements)?;
        statements.push(additions);
    }
    for s in (0..kernel.statements.len()).filter(|s| sums.iter().any(|found| found.adders.contains(s))) {
        statements[s].reduction = statements[s].exact_reduction(&mut variables);
    }
    (!sums.is_empty()).then(|| kernel.rebuilt(variables, statements)).transpose()
}

/// The sum, if `s` is the first to add to it and its terms are worth computing apart.
fn find(whole: &Nest, s: usize, total: Place, pass: &mut Pass) -> Result<Option<Found>> {
    let (kernel, statement) = (whole.kernel(), &whole.kernel().statements[s]);
    let depth = statement.loops.len();
    let users = whole.statements.iter().copied().filter(|&other| touches(kernel, other, total.variable));
    let (adders, others): (Vec<usize>, Vec<usize>) = users.partition(|&other| shared_depth(kernel, s, other) == depth);
    let level = others.iter().map(|&other| shared_depth(kernel, s, other)).fold(total.fixed_from(), usize::max);
    if adders[0] != s {
        return Ok(None);
    }
    if !is_convex(&statement.domain)? {
        return pass.decline(statement.span, "its iterations have gaps");
    }
    let mut terms = Vec::new();
    for other in adders.iter().map(|&other| &kernel.statements[other]) {
        let is_alike =
            other.loops.len() == depth && other.domain.reset_name()?.is_equal(&statement.domain.reset_name()?)?;
        let Some(more) = other.terms(&total).filter(|_| is_alike) else {
            return pass.decline(other.span, "it uses the total otherwise, or within other bounds");
        };
        terms.extend(more);
    }
    let is_uniform = terms.len() <= MOST_SLOTS && terms.iter().all(|term| term.value.ty == terms[0].value.ty);
    if !is_uniform {
        return pass.decline(statement.span, "its terms are too many, or of different types");
    }
    if !is_one_long_sum(kernel, s, level)? {
        return pass.decline(statement.span, "it is short, or one sum for each row");
    }
    let Some(inside) = within_serial_loops(whole, s, level)? else {
        return pass.decline(statement.span, "a loop around the sum is parallel already");
    };
    let is_tied = |cycle: &Vec<usize>| cycle.contains(&s) && cycle.iter().any(|other| !adders.contains(other));
    if level + 1 == depth && inside.components().iter().any(is_tied) {
        return pass.decline(statement.span, "its terms come from a recurrence along its only loop");
    }
    let walked =
        statement.accesses.iter().map(|access| counters_in_space(kernel, access)).collect::<Result<Vec<_>>>()?;
    let along = walked.concat().into_iter().filter(|&d| d >= level).min().unwrap_or(level);
    Ok(Some(Found { total, adders, level, along }))
}

/// Whether statement `s` is rid of its other scalars that pass from one iteration to the next, once its sums are apart
/// and the rest is privatised. In a single loop that takes chunks, so `statement` is cut into them.
fn make_way(whole: &Nest, s: usize, sums: &[Found], statement: &mut Statement) -> Result<bool> {
    let added = Vec::from_iter(sums.iter().filter(|found| found.adders.contains(&s)));
    let Some(level) = added.iter().map(|found| found.level).max() else { return Ok(true) };
    let (mut rest, mut carried) = (statement.clone(), Vec::new());
    for found in &added {
        rest.body = rest.with_terms(&found.total, &mut |_| Vec::new()).expect("it has terms");
        rest.accesses.retain(|access| access.variable != found.total.variable);
    }
    let is_read = |variable| rest.accesses.iter().any(|access| access.variable == variable && !access.write);
    for node in &rest.body {
        node.walk_places(&mut |place, write| {
            let is_scalar = place.fixed_from() <= level && rest.indirect_dimension(place.variable).is_none();
            carried.extend((write && is_scalar && is_read(place.variable)).then_some(place.variable));
        });
    }
    if carried.is_empty() {
        return Ok(true);
    }
    let reduction = rest.exact_reduction(&mut whole.kernel().variables.clone());
    if !reduction.is_some_and(|reduction| carried.iter().all(|scalar| reduction.totals.contains(scalar))) {
        return Ok(false);
    }
    if level + 1 == statement.loops.len() {
        if added.iter().any(|found| found.adders.len() > 1) || !may_leave(whole, s, level)? {
            return Ok(false);
        }
        *statement = in_chunks(statement.clone(), level, CHUNK, statement.position[level] + 1)?;
    }
    Ok(true)
}

fn load(place: &Place, ty: Type) -> Expr {
    Expr { ty, kind: ExprKind::Load(place.clone()) }
}

fn assign(target: &Place, value: Expr) -> Node {
    Node { span: target.span, kind: NodeKind::Assign { target: target.clone(), value } }
}

/// A temporary with an element for each term.
struct Buffer {
    variable: VarId,
    ty: Type,
    depth: usize,
    slots: usize,
}

impl Buffer {
    fn place(&self, slot: usize, span: Span) -> Place {
        let last = (self.slots > 1).then(|| Expr::int(slot as i128, Type::INDEX));
        Place { variable: self.variable, subscripts: (0..self.depth).map(counter).chain(last).collect(), span }
    }

    fn access(&self, statement: &Statement, slots: std::ops::Range<usize>, write: bool) -> Result<Access> {
        let mut relation = statement.domain.reset_name()?.identity()?;
        if self.slots > 1 {
            let all = Vec::from_iter((0..self.depth).map(|d| format!("i{d}"))).join(", ");
            let wider = format!("{{ [{all}] -> [{all}, k] : {} <= k < {} }}", slots.start, slots.end);
            relation = relation.apply_range(&wider.parse()?)?;
        }
        Ok(Access { variable: self.variable, write, relation, must: true, span: statement.span })
    }

    /// `s - x` is `s + -x`, unless `x` is a NaN, which keeps its sign.
    fn store(&self, slot: usize, term: Term) -> Vec<Node> {
        let (place, ty) = (self.place(slot, term.span), self.ty);
        let is_nan = Expr::binary(BinaryOp::Ne, load(&place, ty), load(&place, ty), Type::INT);
        let negated = Expr { ty, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(load(&place, ty))) };
        let signed =
            Expr { ty, kind: ExprKind::Select(Box::new(is_nan), Box::new(load(&place, ty)), Box::new(negated)) };
        [assign(&place, term.value)].into_iter().chain(term.is_subtracted.then(|| assign(&place, signed))).collect()
    }
}

/// Makes the adders store their terms, and gives the statement that adds those.
fn part(found: &Found, variables: &mut Vec<Variable>, statements: &mut [Statement]) -> Result<Statement> {
    let Found { total, adders, along, .. } = found;
    let all = Vec::from_iter(adders.iter().flat_map(|&s| statements[s].terms(total).expect("it has terms")));
    let mut additions = Statement { body: Vec::new(), reduction: None, ..statements[adders[adders.len() - 1]].clone() };
    let (depth, slots, total_type) = (additions.loops.len(), all.len(), variables[total.variable.0].ty);
    let mut buffer = |suffix: &str, ty: Type| {
        let dense = Dimension { extent: None, stride: Stride::Elements(Expr::int(1, Type::INDEX)) };
        let mut dimensions = vec![Dimension::of_copies(); *along];
        dimensions.resize(depth + usize::from(slots > 1), dense);
        let name = format!("{}_{suffix}", variables[total.variable.0].name);
        variables.push(Variable { dimensions, ..Variable::hidden(name, ty, Home::Temporary) });
        Buffer { variable: VarId(variables.len() - 1), ty, depth, slots }
    };
    let terms = buffer("terms", all[0].value.ty);
    let taken = all.iter().any(|term| term.is_conditional).then(|| buffer("taken", FLAG));

    let (mut slot, mut to_total) = (0, Vec::new());
    for &s in adders {
        let (adder, first, mut before) = (&mut statements[s], slot, Vec::new());
        let body = adder.with_terms(total, &mut |term| {
            let (span, is_conditional) = (term.span, term.is_conditional);
            let mut nodes = terms.store(slot, term);
            nodes.extend(taken.iter().map(|taken| assign(&taken.place(slot, span), Expr::int(1, FLAG))));
            let clear = |stored: &Buffer| assign(&stored.place(slot, span), Expr::int(0, Type::INT).convert(stored.ty));
            before.extend([&terms].into_iter().chain(&taken).filter(|_| is_conditional).map(clear));
            slot += 1;
            nodes
        });
        adder.body = [before, body.expect("it has terms")].concat();
        to_total.extend(adder.accesses.extract_if(.., |access| access.variable == total.variable));
        for stored in [&terms].into_iter().chain(&taken) {
            adder.accesses.push(stored.access(adder, first..slot, true)?);
        }
    }

    let span = additions.span;
    for slot in 0..slots {
        let (running, term) = (load(total, total_type).convert(terms.ty), load(&terms.place(slot, span), terms.ty));
        let addition = assign(total, Expr::binary(BinaryOp::Add, running, term, terms.ty).convert(total_type));
        additions.body.push(match &taken {
            Some(taken) => {
                let condition = load(&taken.place(slot, span), FLAG).convert(Type::INT);
                Node { span, kind: NodeKind::If { condition, then: vec![addition], otherwise: Vec::new() } }
            }
            None => addition,
        });
    }
    let reads = [&terms].into_iter().chain(&taken).map(|stored| stored.access(&additions, 0..slots, false));
    additions.accesses = [to_total, reads.collect::<Result<_>>()?].concat();
    additions.position[depth] += 1;
    let taken = taken.map(|taken| taken.variable);
    additions.sum = Some(Sum { total: total.clone(), terms: terms.variable, taken, slots, along: *along });
    Ok(additions)
}
