//! The bounds and strides of the program's arrays.
//!
//! Fewer unknown sizes make better plans. So a bound is the declared expression where the region leaves that alone, an
//! allocatable array begins where the file's `ALLOCATE` statements say, and arrays that meet in one expression share
//! their extents. Each of these beliefs comes with a guard.

use super::build::{binary, constant, convert, index, reads, scalar, with};
use super::constants::Declared;
use super::designator::{Entity, Path};
use super::linear::{Linear, distance, trips};
use super::value::{Axis, Sort, dense};
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, Symbol};
use crate::splice_points::Origin;
use crate::tree::{Term, Triplet};
use region::{BinaryOp, Dimension, Expr, ExprKind, Home, Stride, Type, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// The count of the last axis of an assumed-size array, which no valid program asks for.
const UNBOUNDED: i128 = i32::MAX as i128;

#[derive(Default)]
pub struct Bounds {
    /// The inquiries for lower bounds, and those for extents.
    lowers: BTreeSet<VarId>,
    counts: BTreeSet<VarId>,
    /// The extents that are believed to be something else.
    pub equal: BTreeMap<VarId, Expr>,
    /// The offsets of statements, with the extents that they may rely on.
    pub touched: Vec<(usize, VarId)>,
}

impl Bounds {
    pub fn is_lower(&self, variable: VarId) -> bool {
        self.lowers.contains(&variable)
    }

    /// Puts what they equal in the place of extents.
    pub fn substitute(&self, expr: &mut Expr) {
        expr.rewrite(&mut |part| {
            if let ExprKind::Load(place) = &part.kind
                && let Some(mut value) = self.equal.get(&place.variable).cloned()
            {
                self.substitute(&mut value);
                *part = convert(value, part.ty);
            }
        });
    }

    fn resolved(&self, count: &Expr) -> Expr {
        let mut terms = Linear::of(count);
        for (factor, term) in std::mem::take(&mut terms.terms) {
            let known = scalar(&term).and_then(|id| self.equal.get(&id));
            terms = terms.plus(factor, &known.map_or(term.clone(), |known| self.resolved(known)));
        }
        terms.expr()
    }
}

impl Lowering<'_> {
    /// Whether a call can compute `expr` before the statements that it replaces.
    fn is_steady(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            _ if !part.ty.is_integer() => true,
            ExprKind::Load(place) => {
                let variable = &self.variables[place.variable.0];
                let is_assigned = self.varying.contains(&place.variable);
                variable.home != Home::Program || !place.subscripts.is_empty() || is_assigned
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => constant(divisor).is_none_or(|by| by < 1),
            ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, ..) | ExprKind::Counter(_) | ExprKind::Call(..) => true,
            _ => false,
        })
    }

    /// Has each call that replaces this statement test `condition`, and says whether it can.
    pub(super) fn assume(&mut self, condition: Expr) -> bool {
        let (known, is_steady) = (constant(&condition), self.is_steady(&condition));
        if known.is_none() && is_steady {
            self.splice_points.guards.push((self.span.start, condition));
        }
        known.map_or(is_steady, |holds| holds != 0)
    }

    pub(super) fn assume_equal(&mut self, a: &Expr, b: &Expr) -> bool {
        let (a, b) = (self.bounds.resolved(a), self.bounds.resolved(b));
        distance(&a, &b).map_or_else(|| self.assume(binary(BinaryOp::Eq, a.clone(), b.clone())), |gap| gap == 0)
    }

    /// The number of elements along an axis.
    pub(super) fn extent(&mut self, axis: &Axis) -> Expr {
        let is_inquiry = scalar(&axis.count).is_some_and(|id| self.bounds.counts.contains(&id));
        if is_inquiry || self.assume(with(BinaryOp::Ge, &axis.count, 0)) {
            return axis.count.clone();
        }
        super::build::extreme(BinaryOp::Gt, axis.count.clone(), index(0))
    }

    /// The axes of an operation on two arrays, or on an array and a scalar.
    pub(super) fn conform(&mut self, a: &[Axis], b: &[Axis]) -> Lowered<Vec<Axis>> {
        if a.is_empty() || b.is_empty() {
            return Ok([a, b].concat());
        }
        if a.len() != b.len() {
            return Err("its arrays differ in rank".into());
        }
        let axis = |(a, b): (&Axis, &Axis)| {
            let mut counts = [a, b].map(|axis| self.bounds.resolved(&axis.count));
            let is_inquiry = |id: VarId| self.bounds.counts.contains(&id);
            let is_bare = |count: &Expr| scalar(count).is_some_and(is_inquiry);
            counts.sort_by_key(|count| (is_bare(count), reads(count, &is_inquiry), constant(count).is_none()));
            let [best, other] = counts;
            // No extent may come to equal an expression of itself, as in half of one that equals it.
            let mut expanded = best.clone();
            self.bounds.substitute(&mut expanded);
            match scalar(&other).filter(|id| is_inquiry(*id) && !reads(&expanded, &|read| read == *id)) {
                Some(id) if !self.is_conditional && self.is_steady(&best) => {
                    _ = self.bounds.equal.insert(id, best.clone())
                }
                _ => _ = self.assume_equal(&best, &other),
            }
            Axis { first: a.first.clone(), count: best }
        };
        Ok(a.iter().zip(b).map(axis).collect())
    }

    /// A scalar that each call asks gfortran for.
    fn inquiry(&mut self, path: &Path, what: &str, d: usize, spelling: String, origin: Origin) -> VarId {
        let key = format!("{what} {d} {}", path.key);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let ty = if origin == Origin::Bound { Type::INT } else { Type::INDEX };
        let id = self.add(&format!("{what}({},{})", path.name, d + 1), Sort::number(ty), Vec::new(), Home::Program);
        self.variables[id.0].spelling = Some(spelling);
        let passing = &mut self.splice_points.passing[id.0];
        (passing.conditions, passing.origin) = (path.conditions.clone(), origin);
        self.known.insert(key, id);
        id
    }

    fn actual_lower(&mut self, path: &Path, d: usize) -> Expr {
        let id = self.inquiry(path, "lbound", d, format!("lbound({}, {}, 8)", path.first, d + 1), Origin::Bound);
        self.bounds.lowers.insert(id);
        self.load(id).convert(Type::INDEX)
    }

    fn actual_count(&mut self, path: &Path, d: usize) -> Expr {
        let spelling = format!("ubound({0}, {1}, 8) - lbound({0}, {1}, 8) + 1", path.first, d + 1);
        let id = self.inquiry(path, "size", d, spelling, Origin::Bound);
        self.bounds.counts.insert(id);
        self.bounds.touched.push((self.span.start, id));
        self.load(id).convert(Type::INDEX)
    }

    /// A bound of a declaration, if it can be computed again now.
    fn declared_bound(&mut self, found: &Found, term: &Term) -> Option<Expr> {
        let (bound, nodes) =
            self.capture(|this| this.within(found.scope, Vec::new(), |this| this.integer(term))).ok()?;
        (nodes.is_empty() && self.is_steady(&bound)).then(|| Linear::of(&bound).expr())
    }

    /// The axes of a local array or of a dummy argument of an inlined procedure. An unknown count is large.
    pub(super) fn declared_axes(&mut self, found: &Found) -> Lowered<Vec<Axis>> {
        self.within(found.scope, Vec::new(), |this| {
            let axis = |Triplet { first, last, .. }: &Triplet| {
                let first = first.as_ref().map_or(Ok(index(1)), |first| this.integer(first))?;
                let count = match last {
                    None | Some(Term::Star) => index(UNBOUNDED),
                    Some(last) => trips(&first, &this.integer(last)?, &index(1)),
                };
                Ok(Axis { first: Linear::of(&first).expr(), count })
            };
            found.symbol.shape.iter().map(axis).collect()
        })
    }

    /// The type and the axes of the variable or component that `path` has come to.
    pub(super) fn described(&mut self, path: &Path, found: &Found) -> Lowered<(Declared, Vec<Axis>)> {
        if let Role::Associated(selector) = &found.symbol.role {
            let (declared, firsts) = self.selected(found, selector)?;
            return Ok((declared, (0..).zip(firsts).map(|(d, first)| self.deferred(path, d, first)).collect()));
        }
        let mut axes = Vec::new();
        for (d, Triplet { first, last, .. }) in found.symbol.shape.iter().enumerate() {
            if found.symbol.is("allocatable pointer") {
                let guess = self.allocated_from(&found.symbol, d);
                axes.push(self.deferred(path, d, guess));
                continue;
            }
            let first = match first.as_ref().map_or(Some(index(1)), |first| self.declared_bound(found, first)) {
                Some(first) if constant(&first).is_some() => first,
                believed => {
                    let actual = self.actual_lower(path, d);
                    believed.filter(|believed| self.assume_equal(&actual, believed)).unwrap_or(actual)
                }
            };
            let believed = match last {
                Some(Term::Star) => Some(index(UNBOUNDED)),
                Some(Term::Other(_)) if may_be_assumed_rank(&found.symbol) => {
                    return Err(format!("`{}` has no fixed rank", path.name));
                }
                Some(last) => self.declared_bound(found, last).map(|last| trips(&first, &last, &index(1))),
                None => None,
            };
            let count = match believed {
                Some(count) if constant(&count).is_some() => count,
                _ => {
                    let actual = self.actual_count(path, d);
                    believed.filter(|believed| self.assume_equal(&actual, believed)).unwrap_or(actual)
                }
            };
            axes.push(Axis { first, count });
        }
        Ok((self.declared(found)?, axes))
    }

    fn deferred(&mut self, path: &Path, d: usize, guess: Option<i128>) -> Axis {
        let actual = self.actual_lower(path, d);
        let first = guess.map(index).filter(|guess| self.assume_equal(&actual, guess)).unwrap_or(actual);
        Axis { first, count: self.actual_count(path, d) }
    }

    /// The lower bound that all of the file's allocations under this name have.
    fn allocated_from(&mut self, symbol: &Symbol, d: usize) -> Option<i128> {
        let mut firsts = BTreeSet::new();
        for object in self.file.allocations.iter().filter(|object| object.last_name() == Some(&symbol.name)) {
            let Term::Apply(_, bounds, _) = object else { return None };
            let bound = &bounds.get(d).filter(|_| bounds.len() == symbol.shape.len())?.term;
            let first = if let Term::Triplet(triplet) = bound { triplet.first.clone()? } else { Term::integer(1) };
            firsts.insert(self.probe(|this| this.constant(&first)).ok()?);
        }
        firsts.pop_first().filter(|_| firsts.is_empty() && !symbol.is("pointer"))
    }

    /// The type of the selector of an associate name, and its likely lower bounds.
    fn selected(&mut self, found: &Found, selector: &Term) -> Lowered<(Declared, Vec<Option<i128>>)> {
        let outer = self.file.scopes[found.scope].host.unwrap_or_default();
        let site = std::mem::replace(&mut self.site, outer);
        let entity = self.probe(|this| this.within(outer, this.indices.clone(), |this| this.entity(selector)));
        self.site = site;
        let (entity, is_whole) = (entity?, matches!(selector, Term::Name(_) | Term::Component(..)));
        let firsts = entity.axes().iter().map(|axis| if is_whole { constant(&axis.first) } else { Some(1) }).collect();
        match entity {
            Entity::Value(value) => Ok((Declared::Number(value.sort), firsts)),
            Entity::Record(_, members) => Ok((Declared::Record(members), firsts)),
        }
    }

    /// Runs `work` for its result alone: the statement does not come to rely on anything.
    pub(super) fn probe<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let before = (self.splice_points.guards.len(), self.splice_points.frozen.len(), self.bounds.touched.len());
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        let result = self.capture(work);
        self.is_conditional = was_conditional;
        self.splice_points.guards.truncate(before.0);
        self.splice_points.frozen.truncate(before.1);
        self.bounds.touched.truncate(before.2);
        Ok(result?.0)
    }

    /// Appends the subscripts of the first element to the spellings of `path`.
    pub(super) fn add_axes(&self, path: &mut Path, axes: Vec<Axis>) {
        if axes.is_empty() {
            return;
        }
        let lower = |(d, axis): (usize, &Axis)| {
            constant(&axis.first).map_or(format!("lbound({}, {}, 8)", path.first, d + 1), |first| first.to_string())
        };
        let lowers: Vec<String> = axes.iter().enumerate().map(lower).collect();
        let element = |next: Option<usize>| {
            let subscript =
                |(d, lower): (usize, &String)| format!("{lower}{}", if next == Some(d) { " + 1" } else { "" });
            format!("({})", lowers.iter().enumerate().map(subscript).collect::<Vec<_>>().join(", "))
        };
        path.neighbours.iter_mut().for_each(|neighbour| *neighbour += &element(None));
        path.neighbours.extend((0..axes.len()).map(|d| format!("{}{}", path.first, element(Some(d)))));
        path.first += &element(None);
        path.axes.extend(axes);
    }

    /// Strides follow from the extents in an array of explicit shape. Otherwise each call measures them.
    pub(super) fn dimensions(
        &mut self,
        path: &Path,
        symbol: &Symbol,
        sort: Sort,
        is_only_array: bool,
    ) -> Vec<Dimension> {
        let is_explicit = is_only_array && symbol.shape.first().is_some_and(|bounds| bounds.last.is_some());
        let is_contiguous = is_only_array && symbol.is("allocatable contiguous");
        let mut dimensions = dense(&path.axes);
        for (d, dimension) in dimensions.iter_mut().rev().enumerate() {
            if !(is_explicit || (is_contiguous && d == 0)) {
                let origin = Origin::Stride { next: path.neighbours[d].clone(), element: sort.ty };
                let stride = self.inquiry(path, "stride", d, path.first.clone(), origin);
                self.splice_points.passing[stride.0].logical = sort.logical;
                dimension.stride = Stride::Elements(self.load(stride));
            }
        }
        // Old programs declare `A(1)` for an array of any length.
        if let Some(slowest) = dimensions.first_mut() {
            slowest.extent.take_if(|extent| matches!(constant(extent), Some(1 | UNBOUNDED)));
        }
        dimensions
    }
}

/// Whether its shape may be `(..)`.
fn may_be_assumed_rank(symbol: &Symbol) -> bool {
    symbol.shape.len() == 1 && symbol.is("dummy")
}
