//! Delinearisation: gives flat arrays their dimensions back.
//!
//! Before: `a[(i + 1) * (n + 2) + j]`.  After: `a[i + 1][j]`, with strides `n + 2` and 1.
//!
//! The strides are the factors of the counters, and the subscripts are quotients of polynomials. Any such split
//! names the same address. A poor guess only makes rows overlap, which generated code tests on entry.

use crate::analysis::liveness::Variables;
use crate::analysis::loops::is_loop;
use crate::analysis::polynomial::{Monomial, Polynomial, quotient};
use crate::integers::{apply, bits, constant, harmless, index, limits, select};
use crate::model::context::refusal::Result;
use crate::model::context::scope::Draft;
use crate::model::context::state::State;
use crate::{BinaryOp, Dimension, Expr, ExprKind, Home, Node, NodeKind, Stride, Type, VarId, Variable};
use isl::Set;
use num_integer::Integer;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A smaller constant factor is more likely a step than the length of a row.
const SHORTEST_ROW: i128 = 16;

/// A constant this close below a multiple of the stride is an offset back from that row.
const WIDEST_HALO: i128 = 8;

/// The last subscript of a place, with the counters of the loops around it, outermost first.
struct Use {
    subscript: Expr,
    counters: Vec<VarId>,
}

/// A polynomial that multiplies a counter.
struct Candidate {
    stride: Polynomial,
    uses: usize,
    depth: usize,
}

/// The arrays that have got dimensions.
#[derive(Default)]
pub struct Delinearised {
    /// Those whose rows have a constant length. That is a guess, which the accesses may prove wrong.
    pub constant_rows: Vec<VarId>,
    /// Those whose subscripts were computed in 32 unsigned bits, with the number of dimensions that came of them.
    pub narrow: BTreeMap<VarId, usize>,
}

/// Splits the last dimension of each array that has rows. Rows of a constant length count if `constants` is set.
pub fn split_subscripts(state: &mut State, nodes: &mut [Node], zeroed: &Variables, constants: bool) -> Delinearised {
    let mut uses = BTreeMap::new();
    collect(nodes, &mut Vec::new(), &mut uses);
    let (mut found, bounds) = (Delinearised::default(), in_bounds(nodes));
    for (variable, uses) in uses {
        let known = &state.variables[variable.0];
        let Some(Dimension { stride: Stride::Elements(unit), .. }) = known.dimensions.last().cloned() else { continue };
        let constants = constants && known.dimensions.len() == 1;
        let is_local =
            known.home == Home::Local && known.dimensions.len() == 1 && !state.can_be_local(variable, zeroed);
        if known.home != Home::Program && !is_local {
            continue;
        }
        let sides = |each: &Use| {
            Vec::from_iter(
                alternatives(state, &each.subscript)
                    .into_iter()
                    .map(|subscript| Use { subscript, counters: each.counters.clone() }),
            )
        };
        let all = Vec::from_iter(uses.iter().flat_map(sides));
        let Some(mut strides) = strides(state, &all, constants) else { continue };
        strides.splice(..0, plane_stride(state, &all, &strides, &bounds));
        // Nothing tests on entry whether the rows of a local overlap, so their lengths must be assumed.
        let Some(lengths) = (if is_local { row_lengths(&strides) } else { Some(Vec::new()) }) else { continue };
        let split: Option<Vec<_>> =
            uses.iter().map(|each| chosen_subscripts(state, &each.subscript, &strides, &bounds)).collect();
        let Some(split) = split else { continue };
        for node in nodes.iter_mut() {
            node.rewrite_places(&mut |place, _| {
                let is_last =
                    |each: &Use| place.variable == variable && place.subscripts.last() == Some(&each.subscript);
                if let Some(k) = uses.iter().position(is_last) {
                    place.subscripts.pop();
                    place.subscripts.extend(split[k].iter().cloned());
                }
            });
        }
        if uses.iter().flat_map(|each| alternatives(state, &each.subscript)).any(|each| width(&each) == 32) {
            found.narrow.insert(variable, strides.len() + 1);
        }
        found.constant_rows.extend(strides.iter().all(|stride| stride.as_constant().is_some()).then_some(variable));
        let scaled = |stride: Expr| match constant(&unit) {
            Some(1) => harmless(&stride),
            _ => harmless(&apply(BinaryOp::Mul, stride, unit.clone())),
        };
        let strides = strides.iter().map(|stride| scaled(stride.expr())).chain([unit.clone()]);
        let dimensions = &mut state.variables[variable.0].dimensions;
        dimensions.pop();
        dimensions.extend(strides.map(|stride| Dimension { extent: None, stride: Stride::Elements(stride) }));
        dimensions.iter_mut().skip(1).zip(lengths).for_each(|(dimension, length)| dimension.extent = Some(length));
        state.memory.walked.extend(is_local.then_some(variable));
    }
    found
}

/// Assumes that two variables are equal where each is the length of one array's rows, as `in->width` and `out->width`
/// are in neighbouring loops, and keeps only the first.
pub fn unify_strides(state: &mut State, nodes: &mut [Node]) -> Result<()> {
    let mut uses = BTreeMap::new();
    collect(nodes, &mut Vec::new(), &mut uses);
    let lone_stride = |each: &Use| match &strides(state, std::slice::from_ref(each), false)?[..] {
        [Polynomial(terms)]
            if let [(1, monomial)] = &terms[..]
                && let [part] = &monomial[..] =>
        {
            matches!(part.kind, ExprKind::Load(_)).then(|| part.clone())
        }
        _ => None,
    };
    let written = uses.iter().filter(|(variable, _)| state.written.contains(variable));
    let pair = written.map(|(_, uses)| Vec::from_iter(uses.iter().filter_map(lone_stride))).find_map(|all| {
        Some((all.first()?.clone(), all.iter().find(|other| **other != all[0] && other.ty == all[0].ty)?.clone()))
    });
    let Some((kept, other)) = pair else { return Ok(()) };
    state.assume(apply(BinaryOp::Eq, kept.clone(), other.clone()))?;
    for node in nodes.iter_mut() {
        node.rewrite_expressions(&mut |expr| {
            if *expr == other {
                *expr = kept.clone();
            }
        });
    }
    unify_strides(state, nodes)
}

/// The variables that the heads of loops read.
fn in_bounds(nodes: &[Node]) -> Variables {
    let mut read = Variables::new();
    for node in nodes {
        node.walk(&mut |node| {
            for expr in node.expressions().into_iter().filter(|_| is_loop(node)) {
                expr.walk_places(&mut |place| _ = read.insert(place.variable));
            }
        });
    }
    read
}

/// The strides of the rows of each array that has some.
pub fn row_strides(state: &State, nodes: &[Node], constants: bool) -> BTreeMap<VarId, Vec<Polynomial>> {
    let mut uses = BTreeMap::new();
    collect(nodes, &mut Vec::new(), &mut uses);
    uses.retain(|variable, _| state.variables[variable.0].dimensions.len() == 1);
    uses.into_iter().filter_map(|(variable, uses)| Some((variable, strides(state, &uses, constants)?))).collect()
}

/// The extents of all dimensions but the first, if each of `strides` is a multiple of the next.
fn row_lengths(strides: &[Polynomial]) -> Option<Vec<Expr>> {
    let whole = |pair: &[Polynomial]| divide(&pair[0], &pair[1]).filter(|(_, rest)| rest.0.is_empty());
    strides.windows(2).map(|pair| Some(whole(pair)?.0.expr())).chain([Some(strides.last()?.expr())]).collect()
}

fn collect(nodes: &[Node], counters: &mut Vec<VarId>, uses: &mut BTreeMap<VarId, Vec<Use>>) {
    for node in nodes {
        let mut places = Vec::new();
        node.expressions().into_iter().for_each(|expr| expr.walk_places(&mut |place| places.push(place)));
        if let NodeKind::Assign { target, .. } = &node.kind {
            places.push(target);
        }
        for place in places {
            let each = place.subscripts.last().map(|last| Use { subscript: last.clone(), counters: counters.clone() });
            uses.entry(place.variable).or_default().extend(each);
        }
        let outer = counters.len();
        if let NodeKind::For { counter, .. } = node.kind {
            counters.push(counter);
        }
        node.lists().into_iter().for_each(|list| collect(list, counters, uses));
        counters.truncate(outer);
    }
}

/// The subscript before it is widened to an address.
fn core(subscript: &Expr) -> &Expr {
    match &subscript.kind {
        ExprKind::Convert(inner) if bits(subscript.ty) == 64 && inner.ty.is_integer() => core(inner),
        _ => subscript,
    }
}

/// The bits in which a subscript wraps.
fn width(subscript: &Expr) -> u8 {
    if limits(core(subscript).ty) == limits(Type::Int { bits: 32, signed: false }) { 32 } else { 64 }
}

fn polynomial(subscript: &Expr) -> Option<Polynomial> {
    Polynomial::of(core(subscript), width(subscript))
}

/// The strides of the rows, slowest first; `None` if there are none, or if a subscript depends on data.
fn strides(state: &State, uses: &[Use], constants: bool) -> Option<Vec<Polynomial>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for each in uses {
        let factors = factors(state, each)?;
        let smallest = factors.iter().filter_map(|(_, factor)| Some(factor.as_constant()?.abs())).min();
        for (depth, factor) in factors {
            let sign = leading(&factor)?.0.signum();
            let stride = Polynomial::default().plus(sign, &factor);
            let is_row = |length| constants && length >= SHORTEST_ROW && Some(length) != smallest;
            if !stride.as_constant().is_none_or(is_row) {
                continue;
            }
            match candidates.iter_mut().find(|known| known.stride.equals(&stride)) {
                Some(known) => known.uses += 1,
                None => candidates.push(Candidate { stride, uses: 1, depth }),
            }
        }
    }
    // Of `n`, `2 * n` and the diagonal's `n + 1`, the first divides all three.
    candidates.sort_by_key(|each| (leading(&each.stride).map(|term| term.0), Reverse(each.uses), each.stride.0.len()));
    let mut chosen: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let (size, monomial) = leading(&candidate.stride)?;
        let covers = |known: &Candidate| {
            leading(&known.stride).is_some_and(|(unit, other)| match other.is_empty() {
                true => monomial.is_empty() && (size % unit != 0 || size / unit < 4),
                false => quotient(monomial, other).is_some_and(|rest| rest.is_empty()),
            })
        };
        if !chosen.iter().any(covers) {
            chosen.push(candidate);
        }
    }
    chosen.sort_by_key(|each| {
        let degree = leading(&each.stride).map(|(_, monomial)| monomial.len());
        (Reverse(degree), Reverse(each.stride.as_constant()), each.depth)
    });
    (!chosen.is_empty()).then(|| chosen.into_iter().map(|each| each.stride).collect())
}

/// The `area` of `a[k]`, `a[area + k]` and `a[2 * area + k]`, where it has no part in the rows or the loops.
fn plane_stride(state: &State, uses: &[Use], rows: &[Polynomial], bounds: &Variables) -> Option<Polynomial> {
    let terms = Vec::from_iter(uses.iter().filter_map(|each| polynomial(&each.subscript)).flat_map(|sum| sum.0));
    let is_free = |part: &Expr| {
        let is_bound = |inner: &Expr| matches!(&inner.kind, ExprKind::Load(place) if bounds.contains(&place.variable));
        let is_in_row = rows.iter().flat_map(|row| &row.0).any(|(_, monomial)| monomial.contains(part));
        state.is_invariant(part) && !part.any(&is_bound) && !is_in_row
    };
    let is_plane = |monomial: &Monomial| {
        let factors = Vec::from_iter(terms.iter().filter(|term| term.1 == *monomial).map(|term| term.0));
        !monomial.is_empty()
            && monomial.iter().all(is_free)
            && factors.contains(&2)
            && factors.iter().all(|factor| *factor > 0)
    };
    terms
        .iter()
        .find(|(factor, monomial)| *factor == 1 && is_plane(monomial))
        .map(|term| Polynomial::term(1, term.1.clone()))
}

/// The subscript without the lone `i` of `i * n - i + j`, which moves along the row and is no part of its stride.
fn without_diagonals(subscript: &Expr) -> Option<Polynomial> {
    fn lone_terms<'a>(expr: &'a Expr, sign: i128, found: &mut Vec<(i128, &'a Expr)>) {
        match &expr.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                lone_terms(a, sign, found);
                lone_terms(b, if *op == BinaryOp::Sub { -sign } else { sign }, found);
            }
            ExprKind::Convert(inner) => lone_terms(inner, sign, found),
            ExprKind::Load(_) => found.push((sign, expr)),
            _ => {}
        }
    }
    let (mut lone, whole) = (Vec::new(), polynomial(subscript)?);
    lone_terms(subscript, 1, &mut lone);
    let has = |term: &Expr, is_product: bool| {
        whole.0.iter().any(|(_, monomial)| monomial.contains(term) && (monomial.len() > 1) == is_product)
    };
    lone.retain(|(_, term)| has(term, true) && has(term, false));
    Some(
        lone.iter()
            .fold(whole.clone(), |rest, (sign, term)| rest.plus(-sign, &Polynomial::term(1, vec![(*term).clone()]))),
    )
}

/// For each part of a subscript that varies, the depth of its outermost counter and the invariant that multiplies it.
fn factors(state: &State, each: &Use) -> Option<Vec<(usize, Polynomial)>> {
    let mut found: Vec<(Expr, Polynomial)> = Vec::new();
    for (coefficient, monomial) in without_diagonals(&each.subscript)?.0 {
        let (fixed, mut varying): (Monomial, Monomial) =
            monomial.into_iter().partition(|part| state.is_invariant(part));
        let Some(part) = varying.pop() else { continue };
        if !varying.is_empty() {
            return None;
        }
        let term = Polynomial::term(coefficient, fixed);
        match found.iter_mut().find(|(known, _)| *known == part) {
            Some((_, factor)) => *factor = factor.clone().plus(1, &term),
            None => found.push((part, term)),
        }
    }
    let depth = |part: &Expr| {
        let mut depths = Vec::new();
        part.walk_places(&mut |place| {
            if !state.is_fixed(place.variable) {
                depths.push(each.counters.iter().position(|counter| *counter == place.variable));
            }
        });
        depths.into_iter().min().flatten()
    };
    found.into_iter().map(|(part, factor)| Some((depth(&part)?, factor))).collect()
}

/// The term to divide by: of the highest degree, and then the simplest.
fn leading(polynomial: &Polynomial) -> Option<&(i128, Monomial)> {
    polynomial.0.iter().min_by_key(|(coefficient, monomial)| (Reverse(monomial.len()), coefficient.abs(), -coefficient))
}

/// The quotient and the remainder.
pub fn divide(dividend: &Polynomial, divisor: &Polynomial) -> Option<(Polynomial, Polynomial)> {
    const MOST_STEPS: usize = 64;
    let (unit, lead) = leading(divisor)?;
    let (mut whole, mut rest) = (Polynomial::default(), dividend.clone());
    for _ in 0..MOST_STEPS {
        let step = rest.0.iter().find_map(|(coefficient, monomial)| {
            let times = match lead.is_empty() {
                true => Integer::div_floor(&(coefficient + WIDEST_HALO.min(unit / 4)), unit),
                false => coefficient / unit,
            };
            let fits = times != 0 && (!lead.is_empty() || monomial.is_empty() || coefficient.abs() + 1 >= *unit);
            Some(Polynomial::term(times, quotient(monomial, lead).filter(|_| fits)?))
        });
        let Some(step) = step else { return Some((whole, rest)) };
        rest = Some(rest.plus(-1, &step.times(divisor))).filter(Polynomial::is_modest)?;
        whole = whole.plus(1, &step);
    }
    None
}

/// A subscript that chooses between rows, as `y > 0 ? at - n : at` and `at + (y > 0 ? -n : 0)` do: the test, and the
/// whole subscript on each side.
fn choice_of_rows(state: &State, subscript: &Expr) -> Option<(Expr, [Expr; 2])> {
    let has_row = |part: &Expr| matches!(&part.kind, ExprKind::Binary(BinaryOp::Mul, a, b) if state.is_invariant(a) != state.is_invariant(b) && constant(a).or(constant(b)).is_none());
    let is_step = |a: &Expr, b: &Expr| constant(a) == Some(0) && constant(b).is_none() && state.is_invariant(b);
    match &subscript.kind {
        ExprKind::Select(test, a, b)
            if !state.is_invariant(test) && (a.any(&has_row) || b.any(&has_row) || is_step(a, b) || is_step(b, a)) =>
        {
            Some(((**test).clone(), [(**a).clone(), (**b).clone()]))
        }
        ExprKind::Convert(_) | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..) if subscript.ty.is_integer() => {
            let mut operands = subscript.operands().into_iter().enumerate();
            let (k, (test, sides)) = operands.find_map(|(k, operand)| Some((k, choice_of_rows(state, operand)?)))?;
            let whole = |side: Expr| {
                let mut whole = subscript.clone();
                *whole.operands_mut()[k] = side;
                whole
            };
            Some((test, sides.map(whole)))
        }
        _ => None,
    }
}

fn alternatives(state: &State, subscript: &Expr) -> Vec<Expr> {
    choice_of_rows(state, subscript).map_or_else(
        || vec![subscript.clone()],
        |(_, sides)| sides.iter().flat_map(|side| alternatives(state, side)).collect(),
    )
}

/// [`subscripts`], with each choice of rows left to the dimensions that it changes.
fn chosen_subscripts(state: &State, subscript: &Expr, strides: &[Polynomial], bounds: &Variables) -> Option<Vec<Expr>> {
    let Some((test, sides)) = choice_of_rows(state, subscript) else { return subscripts(subscript, strides, bounds) };
    let [then, otherwise] = sides.map(|side| chosen_subscripts(state, &side, strides, bounds));
    Some(then?.into_iter().zip(otherwise?).map(|(a, b)| if a == b { a } else { select(test.clone(), a, b) }).collect())
}

/// One subscript for each of `strides`, and one for the rest.
fn subscripts(subscript: &Expr, strides: &[Polynomial], bounds: &Variables) -> Option<Vec<Expr>> {
    let (mut parts, mut rest) = (Vec::new(), polynomial(subscript)?);
    for stride in strides {
        let (whole, left) = divide(&rest, stride)?;
        parts.push(whole);
        rest = left;
    }
    parts.push(rest);
    // `i * n + n - 1` is the end of row `i`, and not element -1 of the next.
    let one = Polynomial::of(&index(1), 64)?;
    for k in (1..parts.len()).rev() {
        let (row, left) = divide(&strides[k - 1], strides.get(k).unwrap_or(&one)).unwrap_or_default();
        let negative = !parts[k].0.is_empty() && parts[k].0.iter().all(|(coefficient, _)| *coefficient < 0);
        // Rows that are longer than the loops along them have ghosts, and `i * stride - 1` is one.
        let adds =
            |sum: &Polynomial| sum.0.iter().any(|(coefficient, monomial)| *coefficient > 0 && monomial.is_empty());
        let is_bound = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if bounds.contains(&place.variable));
        let is_padded = row.as_constant().is_none() && (adds(&row) || !row.expr().any(&is_bound));
        let is_ghost = is_padded && !adds(&parts[k - 1]) && parts[k].as_constant().is_some();
        if negative && !is_ghost && left.0.is_empty() && !row.0.is_empty() {
            parts[k] = parts[k].clone().plus(1, &row);
            parts[k - 1] = parts[k - 1].clone().plus(-1, &one);
        }
    }
    Some(parts.iter().map(Polynomial::expr).collect())
}

/// Whether the touched part of a row of one of `arrays` is known to be longer than the distance between rows.
pub fn rows_overlap(state: &State, arrays: &[VarId], drafts: &[Draft]) -> Result<bool> {
    arrays.iter().try_fold(false, |found, id| Ok(found || has_long_rows(&state.variables[id.0], *id, drafts)?))
}

fn has_long_rows(variable: &Variable, id: VarId, drafts: &[Draft]) -> Result<bool> {
    let accesses = drafts.iter().flat_map(|draft| &draft.accesses).filter(|access| access.variable == id);
    let touched: Vec<Set> = accesses.map(|access| access.relation.range()).collect::<isl::Result<_>>()?;
    let strides = variable.dimensions.iter().map(|dimension| match &dimension.stride {
        Stride::Elements(stride) => constant(stride),
        Stride::Pointers => None,
    });
    let Some(strides) = strides.collect::<Option<Vec<i128>>>() else { return Ok(false) };
    for k in 1..strides.len() {
        let mut ends = Vec::new();
        for set in &touched {
            ends.extend([set.dim_min_val(k)?, set.dim_max_val(k)?].iter().filter_map(|end| end.to_i64().ok()));
        }
        let length = ends.iter().max().zip(ends.iter().min()).map_or(0, |(high, low)| i128::from(high - low));
        if length * strides[k] >= strides[k - 1] {
            return Ok(true);
        }
    }
    Ok(false)
}
