//! Which elements the source must use or store to, and so what generated code may do with the others.

use crate::bounds::is_box;
use crate::c::{Fields, fields, list, string};
use crate::emitter::Emitter;
use crate::source::as_choice;
use isl::{Result, Set};
use plan::Range;
use region::{Access, ExprKind, Home, Node, Place, Statement, VarId};
use std::collections::BTreeSet;

impl Emitter<'_> {
    fn accesses(&self, variable: VarId) -> impl Iterator<Item = &Access> {
        self.kernel.statements.iter().flat_map(|s| &s.accesses).filter(move |access| access.variable == variable)
    }

    pub fn is_written(&self, variable: VarId) -> bool {
        self.accesses(variable).any(|access| access.write)
    }

    /// Whether its length is not known, and the kernel speculates on it.
    pub fn is_speculated(&self, variable: VarId) -> bool {
        self.kernel.speculation.iter().flat_map(|speculation| &speculation.lengths).any(|each| each.0 == variable)
    }

    /// Whether the kernel itself makes this array, as the bins of a scatter.
    pub fn is_list(&self, variable: VarId) -> bool {
        self.kernel.scatter_inspectors.iter().any(|inspector| [inspector.starts, inspector.members].contains(&variable))
    }

    /// The fields of a `stayput_array` that describe the box around these elements.
    pub fn box_fields(&self, variable: VarId, elements: &[Set]) -> Result<Fields> {
        let array = &self.kernel.variables[variable.0];
        let ranges: Vec<Range> = (0..array.dimensions.len())
            .map(|d| Range::tight(elements, self.source.place_in_box(variable, d)))
            .collect::<Result<_>>()?;
        let mut fields = fields! { name: string(&array.name), size: array.ty.bytes(), dimensions: ranges.len() };
        if !ranges.is_empty() {
            let (lo, hi) =
                (list(ranges.iter().map(|range| &range.first)), list(ranges.iter().map(|range| &range.last)));
            fields.extend(fields! { lo: lo, hi: hi });
        }
        Ok(fields)
    }

    /// The elements of a variable that the `wanted` accesses touch.
    pub fn elements(&self, variable: VarId, wanted: impl Fn(&Access) -> bool) -> Result<Set> {
        let any = self.accesses(variable).next().expect("the kernel uses it");
        let mut elements = any.relation.range()?.space()?.empty()?;
        for access in self.accesses(variable).filter(|access| wanted(access)) {
            elements = elements.union(&access.relation.range()?)?.coalesce()?;
        }
        Ok(elements)
    }

    /// Whether the `wanted` accesses may touch an element that none of them must touch.
    fn may_skip(&self, variable: VarId, wanted: fn(&Access) -> bool) -> Result<bool> {
        if !self.accesses(variable).any(|access| wanted(access) && !access.must) {
            return Ok(false);
        }
        let must = self.elements(variable, |access| wanted(access) && access.must)?;
        Ok(!self.elements(variable, wanted)?.is_subset(&must)?)
    }

    /// Whether some element might not exist.
    pub fn may_not_exist(&self, variable: VarId) -> Result<bool> {
        self.may_skip(variable, |_| true)
    }

    /// The arrays that these statements read at exact subscripts, all of whose elements the kernel must use.
    pub fn whole_arrays(&self, statements: &[usize]) -> Result<BTreeSet<VarId>> {
        let (mut whole, mut vague) = (BTreeSet::new(), BTreeSet::new());
        for access in statements.iter().flat_map(|s| &self.kernel.statements[*s].accesses).filter(|access| !access.must)
        {
            let is_programs = self.kernel.variables[access.variable.0].home == Home::Program;
            let is_whole =
                is_programs && access.relation.is_single_valued()? && !self.may_not_exist(access.variable)?;
            (if is_whole { &mut whole } else { &mut vague }).insert(access.variable);
        }
        Ok(&whole - &vague)
    }

    /// Whether the source may leave alone an element that it could store to.
    pub fn has_may_writes(&self, variable: VarId) -> Result<bool> {
        self.may_skip(variable, |access| access.write)
    }

    /// Whether the kernel works on a copy of an array with may-writes, so that it needs no branches around its stores.
    /// That pays if it sweeps the array once for each of its rows, as Floyd-Warshall does.
    pub fn is_rewritten(&self, variable: VarId) -> Result<bool> {
        let sweeps_often = |statement: &Statement| {
            let mut places: Vec<(&Place, bool)> = Vec::new();
            statement.body.iter().for_each(|node| node.walk_places(&mut |place, write| places.push((place, write))));
            let moves = |d: usize, written: bool| {
                let matching = places.iter().filter(|(place, write)| place.variable == variable && *write == written);
                matching
                    .flat_map(|(place, _)| &place.subscripts)
                    .any(|at| at.any(&|part| part.kind == ExprKind::Counter(d)))
            };
            let is_choice = |node: &Node| as_choice(node).is_some_and(|(_, target, _)| target.variable == variable);
            statement.body.iter().any(is_choice)
                && (0..statement.loops.len()).any(|d| moves(d, false) && !moves(d, true))
        };
        Ok(self.kernel.statements.iter().any(sweeps_often)
            && self.has_may_writes(variable)?
            && !self.may_not_exist(variable)?
            && is_box(&self.elements(variable, |_| true)?)?)
    }

    /// Tells the translator where it may store a value that is there already.
    pub fn allow_idle_stores(&mut self) -> Result<()> {
        for variable in (0..self.kernel.variables.len()).map(VarId) {
            let is_private = self.kernel.variables[variable.0].home != Home::Program || self.source.is_table(variable);
            if is_private || !self.has_may_writes(variable)? || self.is_rewritten(variable)? {
                self.source.rewritable.insert(variable);
            }
        }
        Ok(())
    }
}
