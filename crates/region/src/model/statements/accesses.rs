//! The elements that a statement touches.
//!
//! Affine loops and conditions inside the body add dimensions and constraints, which are projected out at the end.
//! Under anything else an access is a may-access, and a may-write also reads the value that it might keep.

use super::inspect::Inspections;
use super::speculate::Speculated;
use crate::analysis::loops::runs_through;
use crate::integers::{counter, load, scalar};
use crate::model::context::parameters::Holds;
use crate::model::context::quasi_affine::{Atom, QuasiAffine};
use crate::model::context::reasons;
use crate::model::context::refusal::{Refusal, Result};
use crate::model::context::scope::Scope;
use crate::model::context::state::State;
use crate::{Access, BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Remark, Span, Stride, Type, VarId};
use isl::{Dim, Map, Set};
use std::collections::BTreeMap;

/// What the subscripts of all statements of a run have shown.
#[derive(Default)]
pub struct Subscripts {
    pub inspections: Inspections,
    pub speculated: Speculated,
    /// For each array, its different first subscripts; `None` once one of them is not invariant.
    pub time_levels: BTreeMap<VarId, Option<Vec<QuasiAffine>>>,
}

/// The accesses of `body`, whose affine subscripts are put in their plain form; and a remark if one is vague only
/// because of a scalar that a smaller kernel would have as a parameter.
pub fn collect(
    state: &mut State,
    subscripts: &mut Subscripts,
    narrow: &BTreeMap<VarId, usize>,
    body: &mut [Node],
    scope: &Scope,
    locals: &[VarId],
) -> Result<(Vec<Access>, Option<Remark>)> {
    let mut collector = Collector {
        state,
        subscripts,
        narrow,
        locals,
        depth: scope.depth(),
        node: Span::default(),
        must: true,
        in_step: false,
        written: BTreeMap::new(),
        accesses: Vec::new(),
        vague: None,
    };
    collector.list(body, scope)?;
    collector.finish()
}

/// From the instances of a scope to the elements that are sure to have been written.
type Written = BTreeMap<VarId, Map>;

struct Collector<'a> {
    state: &'a mut State,
    subscripts: &'a mut Subscripts,
    narrow: &'a BTreeMap<VarId, usize>,
    locals: &'a [VarId],
    /// The dimensions of the statement itself.
    depth: usize,
    node: Span,
    must: bool,
    /// Whether this is the step of a loop, before which no test can stand.
    in_step: bool,
    written: Written,
    accesses: Vec<Access>,
    vague: Option<Remark>,
}

impl Collector<'_> {
    fn finish(mut self) -> Result<(Vec<Access>, Option<Remark>)> {
        for k in 0..self.accesses.len() {
            let access = self.accesses[k].clone();
            if access.write && !access.must {
                let kept = self.unwritten(access.variable, &access.relation)?;
                self.accesses[k].must = kept.is_empty()?;
                self.record(Access { write: false, relation: kept, ..access })?;
            }
        }
        Ok((self.accesses, self.vague))
    }

    fn unwritten(&self, variable: VarId, relation: &Map) -> isl::Result<Map> {
        self.written.get(&variable).map_or_else(|| Ok(relation.clone()), |written| relation.subtract(written))
    }

    fn record(&mut self, access: Access) -> Result<()> {
        let relation = access.relation.coalesce()?;
        for known in &mut self.accesses {
            if (known.variable, known.write) == (access.variable, access.write)
                && known.relation.plain_is_equal(&relation)?
            {
                known.must |= access.must;
                return Ok(());
            }
        }
        if !relation.is_empty()? {
            self.accesses.push(Access { relation, ..access });
        }
        Ok(())
    }

    /// Runs `work` on code that may be skipped, and returns what is written if it is not.
    fn perhaps(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Written> {
        let (must, written) = (std::mem::replace(&mut self.must, false), self.written.clone());
        work(self)?;
        self.must = must;
        Ok(std::mem::replace(&mut self.written, written))
    }

    /// Dead code goes, since generated code has in reach only the variables that a statement accesses.
    fn nested(&mut self, nodes: &mut Vec<Node>, scope: &Scope) -> Result<()> {
        if !nodes.is_empty() && scope.domain.is_empty()? {
            nodes.clear();
        }
        self.list(nodes, scope)
    }

    fn list(&mut self, nodes: &mut [Node], scope: &Scope) -> Result<()> {
        nodes.iter_mut().try_for_each(|node| self.node(node, scope))
    }

    fn node(&mut self, node: &mut Node, scope: &Scope) -> Result<()> {
        self.node = node.span;
        let (counted, whole) = (self.state.count(node, scope)?, runs_through(node));
        match &mut node.kind {
            NodeKind::Assign { target, value } => {
                self.expr(value, scope)?;
                self.place(target, true, scope)
            }
            NodeKind::If { condition, then, otherwise } => self.branch(condition, [then, otherwise], scope),
            NodeKind::For { start, condition, step, body, .. } => {
                self.expr(start, scope)?;
                match counted {
                    Some(counted) if whole => self.counted(body, &counted.by_counter()?),
                    Some(counted) => self.perhaps(|this| this.counted(body, &counted.by_counter()?)).map(drop),
                    None => {
                        self.expr(condition, scope)?;
                        self.in_step = true;
                        self.perhaps(|this| this.expr(step, scope))?;
                        self.in_step = false;
                        self.perhaps(|this| this.list(body, scope)).map(drop)
                    }
                }
            }
            NodeKind::While { condition, body } => {
                self.expr(condition, scope)?;
                self.perhaps(|this| this.list(body, scope)).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn counted(&mut self, body: &mut Vec<Node>, inside: &Scope) -> Result<()> {
        for written in self.written.values_mut() {
            *written = written.add_dims(Dim::In, 1)?;
        }
        self.nested(body, inside)?;
        for written in self.written.values_mut() {
            *written = written.project_out(Dim::In, inside.depth() - 1, 1)?.coalesce()?;
        }
        Ok(())
    }

    fn branch(&mut self, condition: &mut Expr, [then, otherwise]: [&mut Vec<Node>; 2], scope: &Scope) -> Result<()> {
        if let Some(holds) = self.state.condition(condition, scope)? {
            let [taken, skipped] = scope.split(&holds)?;
            self.nested(then, &taken)?;
            return self.nested(otherwise, &skipped);
        }
        let [taken, skipped] = self.narrowed(condition, scope)?;
        self.expr(condition, scope)?;
        let first = self.perhaps(|this| this.nested(then, &taken))?;
        let second = self.perhaps(|this| this.nested(otherwise, &skipped))?;
        for (variable, written) in first {
            if let Some(other) = second.get(&variable) {
                self.written.insert(variable, written.intersect(other)?.coalesce()?);
            }
        }
        Ok(())
    }

    /// Scopes that cover the instances where a condition on data holds, and those where it does not.
    fn narrowed(&mut self, condition: &Expr, scope: &Scope) -> Result<[Scope; 2]> {
        if let Some(holds) = self.state.condition(condition, scope)? {
            return scope.split(&holds);
        }
        Ok(match &condition.kind {
            ExprKind::Binary(BinaryOp::And, a, b) => {
                let [first, _] = self.narrowed(a, scope)?;
                let [both, _] = self.narrowed(b, &first)?;
                [both, scope.clone()]
            }
            ExprKind::Binary(BinaryOp::Or, a, b) => {
                let [_, first] = self.narrowed(a, scope)?;
                let [_, neither] = self.narrowed(b, &first)?;
                [scope.clone(), neither]
            }
            _ => [scope.clone(), scope.clone()],
        })
    }

    fn expr(&mut self, expr: &mut Expr, scope: &Scope) -> Result<()> {
        let (condition, sides) = match &mut expr.kind {
            ExprKind::Load(place) => return self.place(place, false, scope),
            ExprKind::Select(condition, a, b) => (condition, [Some(a), Some(b)]),
            ExprKind::Binary(BinaryOp::And, a, b) => (a, [Some(b), None]),
            ExprKind::Binary(BinaryOp::Or, a, b) => (a, [None, Some(b)]),
            _ => return expr.operands_mut().into_iter().try_for_each(|operand| self.expr(operand, scope)),
        };
        let counts = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if self.counts(place.variable, scope));
        if sides.iter().flatten().any(|side| side.any(&counts)) {
            let affine = self.state.condition(condition, scope)?.is_some();
            for (side, scope) in sides.into_iter().zip(&self.narrowed(condition, scope)?) {
                match side {
                    Some(side) if scope.domain.is_empty()? => **side = Expr::int(0, Type::INDEX).convert(side.ty),
                    Some(side) if affine => self.expr(side, scope)?,
                    Some(side) => drop(self.perhaps(|this| this.expr(side, scope))?),
                    None => {}
                }
            }
        }
        self.expr(condition, scope)
    }

    /// Whether touching `variable` is an access.
    fn counts(&self, variable: VarId, scope: &Scope) -> bool {
        !(self.state.is_fixed(variable)
            || self.locals.contains(&variable)
            || scope.counter(variable).is_some()
            || matches!(self.state.variables[variable.0].home, Home::Table(_)))
    }

    fn place(&mut self, place: &mut Place, write: bool, scope: &Scope) -> Result<()> {
        let variable = place.variable;
        if !self.counts(variable, scope) {
            return place.subscripts.iter_mut().try_for_each(|subscript| self.expr(subscript, scope));
        }
        let source = place.clone();
        let (mut relation, mut exact) = (scope.domain.identity()?.project_out(Dim::Out, 0, scope.depth())?, true);
        for (k, subscript) in place.subscripts.iter_mut().enumerate() {
            let value = self.affine(&source, k, scope)?;
            if k == 0 {
                self.note_time_level(variable, value.clone().filter(|_| self.state.is_invariant(subscript)));
            }
            let elements = match value {
                Some(value) => {
                    *subscript = self.plain(&value, scope);
                    value.function(scope.depth())?.to_map()?
                }
                None => {
                    exact = false;
                    let elements = self.anywhere(&source, k, write, scope)?;
                    self.expr(subscript, scope)?;
                    elements
                }
            };
            relation = relation.flat_range_product(&elements)?;
        }
        if !write {
            relation = self.unwritten(variable, &relation)?;
        } else if exact {
            let all = self.written.get(&variable).map_or(Ok(relation.clone()), |known| known.union(&relation))?;
            self.written.insert(variable, all);
        }
        let relation = relation.project_out(Dim::In, self.depth, scope.depth() - self.depth)?;
        self.record(Access { variable, write, relation, must: self.must && exact, span: place.span })
    }

    fn note_time_level(&mut self, variable: VarId, level: Option<QuasiAffine>) {
        match (self.subscripts.time_levels.entry(variable).or_insert(Some(Vec::new())), level) {
            (Some(known), Some(level)) => known.extend((!known.contains(&level)).then_some(level)),
            (known, _) => *known = None,
        }
    }

    fn plain(&self, value: &QuasiAffine, scope: &Scope) -> Expr {
        self.state.expr(value, &|d| match scope.counters[d].0 {
            _ if d < self.depth => counter(d),
            inner => load(scalar(inner, self.node), self.state.variables[inner.0].ty).convert(Type::INDEX),
        })
    }

    /// Subscript `k` of `place`, if it is affine.
    fn affine(&mut self, place: &Place, k: usize, scope: &Scope) -> Result<Option<QuasiAffine>> {
        let dimension = self.state.variables[place.variable.0].dimensions[k].clone();
        let faster = place.subscripts.len() - 1 - k;
        let narrow = self.narrow.get(&place.variable).copied().filter(|count| faster < *count);
        let value = self.state.read(scope, |reader| {
            let value = reader.value(&place.subscripts[k])?;
            // Digits in this base cannot add up to more than 32 bits.
            if let (Some(count), Stride::Elements(stride)) = (narrow, &dimension.stride) {
                let base = 1 << (32 / count);
                reader.confine(&value, (0, base - 1), Holds::Sometimes)?;
                if faster > 0 {
                    let stride = reader.value(stride)?;
                    reader.confine(&stride, (0, (0..faster).map(|_| base).product()), Holds::Sometimes)?;
                }
            }
            Ok(value)
        })?;
        // In `grid[t % 2]`, a negative `t` is most likely a fault, and would double the pieces of every dependence.
        if let Some(Atom::Apply(BinaryOp::Rem, operand, _)) = value.as_ref().and_then(QuasiAffine::as_atom)
            && (dimension.extent.is_some() || faster > 0)
        {
            self.state.read(scope, |reader| reader.forbid(operand.is(BinaryOp::Lt, 0), Holds::Usually))?;
        }
        Ok(value)
    }

    /// From any instance to all values of subscript `k` of `place`, which is not affine.
    fn anywhere(&mut self, place: &Place, k: usize, write: bool, scope: &Scope) -> Result<Map> {
        let is_promised = k == 0 || !self.state.memory.walked.contains(&place.variable);
        let extent = match self.state.variables[place.variable.0].dimensions[k].extent.clone().filter(|_| is_promised) {
            Some(extent) => self.state.read(scope, |reader| reader.value(&extent))?,
            None => self.period(&place.subscripts[k], scope)?,
        };
        let [first, last] = match extent {
            Some(extent) => [0.into(), extent.plus(-1, &1.into())],
            None => {
                let reason = reasons::unbounded(self.state, place, k, self.node);
                let array = &self.state.variables[place.variable.0];
                let is_one_block = array.dimensions.iter().all(|dimension| dimension.stride != Stride::Pointers);
                let (possible, options) = (is_one_block && array.home == Home::Program, self.state.options);
                if possible && options.inspect {
                    self.subscripts.inspections.add(self.state, place, k, self.vague.get_or_insert(reason))
                } else if possible && options.speculate && k == 0 && !write && !self.in_step {
                    self.vague.get_or_insert(reason);
                    self.subscripts.speculated.add(self.state, place)
                } else {
                    return Err(Refusal::Unbounded(reason.into()));
                }
            }
        };
        place.subscripts[k].walk_places(&mut |part| {
            if part.subscripts.is_empty() && self.vague.is_none() && self.counts(part.variable, scope) {
                self.vague = Some(reasons::changing_subscript(self.state, place, part.variable, self.node));
            }
        });
        let element = QuasiAffine::from(Atom::Dimension(0));
        let valid = element.is(BinaryOp::Ge, first).set(1)?.intersect(&element.is(BinaryOp::Le, last).set(1)?)?;
        Ok(scope.domain.to_all(&valid)?)
    }

    /// The `n` of a subscript `x % n`, where `x` is not negative, or of `x & (n - 1)`.
    fn period(&mut self, subscript: &Expr, scope: &Scope) -> Result<Option<QuasiAffine>> {
        match &subscript.kind {
            ExprKind::Convert(inner) if inner.ty.is_integer() && subscript.ty == Type::INDEX => {
                self.period(inner, scope)
            }
            ExprKind::Binary(BinaryOp::Rem, a, b) if self.state.is_invariant(b) => self.state.read(scope, |reader| {
                if !matches!(a.ty, Type::Int { signed: false, .. }) {
                    let value = reader.value(a)?;
                    reader.forbid(value.is(BinaryOp::Lt, 0), Holds::Usually)?;
                }
                let period = reader.value(b)?;
                reader.forbid(period.is(BinaryOp::Le, 0), Holds::Usually)?;
                Ok(period)
            }),
            ExprKind::Binary(BinaryOp::BitAnd, _, mask) if self.state.is_invariant(mask) => {
                self.state.read(scope, |reader| {
                    let mask = reader.value(mask)?;
                    // A large constant mask more likely clears a sign than matches the length of a table.
                    let largest = if mask.terms.is_empty() { u16::MAX.into() } else { i32::MAX.into() };
                    reader.confine(&mask, (0, largest), Holds::Usually)?;
                    Ok(mask.plus(1, &1.into()))
                })
            }
            _ => Ok(None),
        }
    }
}

/// Assumes that `past` and `future` differ in `u[future][i] = f(u[past][i - 1])`, where both are invariants.
pub fn assume_distinct_time_levels(state: &mut State, subscripts: &Subscripts) -> Result<()> {
    const MOST_LEVELS: usize = 4;
    let anywhere: Set = "{ [] }".parse()?;
    for (variable, levels) in &subscripts.time_levels {
        let is_grid = state.written.contains(variable) && state.variables[variable.0].dimensions.len() > 1;
        let Some(levels) = levels.as_ref().filter(|levels| is_grid && levels.len() <= MOST_LEVELS) else { continue };
        for (k, level) in levels.iter().enumerate().filter(|(_, level)| !level.terms.is_empty()) {
            for other in levels[..k].iter().filter(|other| !other.terms.is_empty()) {
                let same = level.is(BinaryOp::Eq, other.clone()).set(0)?;
                state.parameters.exclude(&same, &anywhere, Holds::Sometimes)?;
            }
        }
    }
    Ok(())
}
