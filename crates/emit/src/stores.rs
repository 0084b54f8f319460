//! Which elements the source is certain to use or to store to, and so what generated code may do with the others.

use crate::writer::Writer;
use isl::{Dim, Result, Set};
use region::{Access, Expr, ExprKind, Home, Node, NodeKind, Place, Statement, VarId};
use std::collections::BTreeSet;

impl Writer<'_> {
    fn accesses(&self, variable: VarId) -> impl Iterator<Item = &Access> {
        self.kernel.statements.iter().flat_map(|s| &s.accesses).filter(move |access| access.variable == variable)
    }

    /// The elements of a variable that the `wanted` accesses touch.
    pub(crate) fn elements(&self, variable: VarId, wanted: impl Fn(&Access) -> bool) -> Result<Set> {
        let any = self.accesses(variable).next().expect("the kernel uses it");
        let mut elements = any.relation.range()?.space()?.empty()?;
        for access in self.accesses(variable).filter(|access| wanted(access)) {
            elements = elements.union(&access.relation.range()?)?.coalesce()?;
        }
        Ok(elements)
    }

    /// Whether the `wanted` accesses may touch an element that none of them is certain to.
    fn may_skip(&self, variable: VarId, wanted: fn(&Access) -> bool) -> Result<bool> {
        if !self.accesses(variable).any(|access| wanted(access) && !access.must) {
            return Ok(false);
        }
        let certain = self.elements(variable, |access| wanted(access) && access.must)?;
        Ok(!self.elements(variable, wanted)?.is_subset(&certain)?)
    }

    /// Whether some element might not exist.
    pub(crate) fn is_uncertain(&self, variable: VarId) -> Result<bool> {
        self.may_skip(variable, |_| true)
    }

    /// The arrays that these statements read at exact subscripts, all of whose elements the kernel is certain to use.
    pub(crate) fn whole_arrays(&self, statements: &[usize]) -> Result<BTreeSet<VarId>> {
        let (mut whole, mut vague) = (BTreeSet::new(), BTreeSet::new());
        for access in statements.iter().flat_map(|s| &self.kernel.statements[*s].accesses).filter(|own| !own.must) {
            let is_own = self.kernel.variables[access.variable.0].home == Home::Program;
            let is_whole = is_own && access.relation.is_single_valued()? && !self.is_uncertain(access.variable)?;
            (if is_whole { &mut whole } else { &mut vague }).insert(access.variable);
        }
        Ok(&whole - &vague)
    }

    /// Whether the source may leave alone an element that it could store to.
    pub(crate) fn is_doubtful(&self, variable: VarId) -> Result<bool> {
        self.may_skip(variable, |access| access.write)
    }

    /// Whether the kernel works on a copy of a doubtful array, so that it needs no branches around its stores.
    /// That pays if it sweeps the array once for each of its rows, as Floyd-Warshall does.
    pub(crate) fn is_rewritten(&self, variable: VarId) -> Result<bool> {
        let sweeps_often = |statement: &Statement| {
            let mut places: Vec<(&Place, bool)> = Vec::new();
            statement.body.iter().for_each(|node| node.walk_places(&mut |place, write| places.push((place, write))));
            let moves = |d: usize, written: bool| {
                let own = places.iter().filter(|(place, write)| place.variable == variable && *write == written);
                own.flat_map(|(place, _)| &place.subscripts).any(|at| at.any(&|part| part.kind == ExprKind::Counter(d)))
            };
            let is_choice = |node: &Node| as_choice(node).is_some_and(|(_, target, _)| target.variable == variable);
            statement.body.iter().any(is_choice)
                && (0..statement.loops.len()).any(|d| moves(d, false) && !moves(d, true))
        };
        Ok(self.kernel.statements.iter().any(sweeps_often)
            && self.is_doubtful(variable)?
            && !self.is_uncertain(variable)?
            && is_box(&self.elements(variable, |_| true)?)?)
    }

    /// Tells the printer where it may store a value that is there already.
    pub(crate) fn allow_idle_stores(&mut self) -> Result<()> {
        for variable in (0..self.kernel.variables.len()).map(VarId) {
            let is_private = self.kernel.variables[variable.0].home != Home::Program || self.printer.is_table(variable);
            if is_private || !self.is_doubtful(variable)? || self.is_rewritten(variable)? {
                self.printer.rewritable.insert(variable);
            }
        }
        Ok(())
    }
}

pub(crate) fn is_box(set: &Set) -> Result<bool> {
    let (set, count) = (set.reset_name()?, set.dim(Dim::SET)?);
    let mut around = set.space()?.universe()?;
    for d in 0..count {
        let side = set.project_out(Dim::SET, d + 1, count - d - 1)?.project_out(Dim::SET, 0, d)?;
        let between = |op| side.apply(&format!("{{ [a] -> [b] : b {op} a }}").parse()?);
        let side = between("<=")?.intersect(&between(">=")?)?;
        around = around.intersect(&side.insert_dims(Dim::SET, 0, d)?.add_dims(Dim::SET, count - d - 1)?)?;
    }
    around.is_subset(&set)
}

/// The parts of `if (condition) target = value;`, where the condition reads the target, which therefore exists.
pub(crate) fn as_choice(node: &Node) -> Option<(&Expr, &Place, &Expr)> {
    let NodeKind::If { condition, then, otherwise } = &node.kind else { return None };
    let ([Node { kind: NodeKind::Assign { target, value }, .. }], []) = (&then[..], &otherwise[..]) else {
        return None;
    };
    let mut is_read = false;
    condition.walk_unconditional_places(&mut |place| is_read |= place == target);
    is_read.then_some((condition, target, value))
}
