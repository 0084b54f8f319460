//! What the runtime needs for inspected and global arrays: the inspector, the sample, and the count of accesses.

use super::{arrays_parameter, ranks_parameter};
use crate::c::{
    Block, Expr, Fields, Item, Name, Variable, address, array_of, call, cast, exprs, fields, item, list, pointer,
    prefix, record, var,
};
use crate::describe;
use crate::emitter::{Emitter, Mode, Role};
use crate::scan::Slices;
use crate::source::Mark;
use isl::{Dim, Result, Set};
use plan::cost::Amount;
use plan::{Distribution, Range, Scope, Way};
use region::{Slice, VarId};
use std::collections::BTreeMap;

fn marks_parameter() -> Variable {
    pointer("stayput_marks", "marks")
}

fn marks_of(slot: usize) -> Expr {
    address(item("marks", slot))
}

impl Emitter<'_> {
    /// Writes the functions, and gives the field of the kernel's descriptor that names them.
    pub(super) fn irregular(&mut self, distribution: &Distribution) -> Result<Fields> {
        if distribution.irregular.0.is_empty() {
            return Ok(Vec::new());
        }
        let way = |(variable, way): &(VarId, Way)| {
            let array = self.arrays.iter().position(|array| array == variable).map_or(-1, |k| k as i64);
            list(match way {
                Way::Inspected(dimension) => exprs![array, *dimension],
                Way::Direct => exprs![array, "STAYPUT_DIRECT"],
                Way::Staged => exprs![array, "STAYPUT_STAGED"],
            })
        };
        let ways = Vec::from_iter(distribution.irregular.0.iter().map(way));
        let mut inspector = fields! {
            count: ways.len(),
            ways: array_of("const stayput_way", ways),
            inspect: self.inspect(distribution)?,
            sample: self.sample(distribution)?,
        };
        self.mode = Mode::AccessCount;
        let role = Role::computing("count_accesses", "Goes through one rank's gets and puts, without any data.");
        inspector.extend(fields! { count_accesses: self.phases(distribution, role)? });
        self.mode = Mode::Run;
        if let Some(speculation) = &self.kernel.speculation {
            inspector.extend(fields! { failed: address(self.source.name(speculation.failed)) });
        }
        let name = &self.global("inspector");
        self.file.items.push(Item::Variable(var("static const stayput_inspector", name).init(record(inspector))));
        Ok(fields! { inspector: address(name) })
    }

    fn inspect(&mut self, distribution: &Distribution) -> Result<Name> {
        let scope = self.on_rank(distribution);
        let body = self.in_box(distribution, |this, out| {
            this.show(marks_parameter());
            (0..this.kernel.statements.len()).try_for_each(|s| this.inspect_statement(out, s, &scope.domain(s)?))
        })?;
        let role = Role::computing("inspect", "Marks the rows that one rank touches, and those that it writes.");
        Ok(self.callback(role, vec![arrays_parameter(), ranks_parameter(), marks_parameter()], body))
    }

    fn inspect_statement(&mut self, out: &mut Block, s: usize, instances: &Set) -> Result<()> {
        let (statement, mut watched) = (&self.kernel.statements[s], BTreeMap::new());
        for (k, &(variable, way)) in self.source.irregular.0.iter().enumerate() {
            let Way::Inspected(dimension) = way else { continue };
            if statement.indirect_dimension(variable).is_some() {
                watched.insert(variable, dimension);
                continue;
            }
            for access in statement.accesses.iter().filter(|access| access.variable == variable) {
                let Range { first, last } = &Range::of(&[instances.apply(&access.relation)?], dimension)?;
                out.eval(call!("stayput_mark_rows", marks_of(k), first, last, access.write));
            }
        }
        if !watched.is_empty() {
            let slice =
                self.kernel.slice_of_rows(s, &watched).ok_or(isl::Error::Invalid("nothing to inspect".into()))?;
            out.eval(self.run_slice(s, &slice, instances, false)?);
        }
        Ok(())
    }

    fn sample(&mut self, distribution: &Distribution) -> Result<Name> {
        let body = self.scoped(|this, out| {
            this.show(marks_parameter());
            this.show(pointer("stayput_sample", "sample"));
            out.declare(var("stayput_sample", "sample").sized(1));
            (0..this.kernel.statements.len()).try_for_each(|s| this.sample_statement(out, s, distribution))
        })?;
        let role = Role::computing("sample", "Estimates the range and the number of the reads of each global array.");
        Ok(self.callback(role, vec![arrays_parameter(), marks_parameter()], body))
    }

    /// Counts the direct gets of some instances that need only values from before the kernel, and scales the count.
    fn sample_statement(&mut self, out: &mut Block, s: usize, distribution: &Distribution) -> Result<()> {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[s]);
        let direct = distribution.irregular.0.iter().enumerate().filter(|each| each.1.1 == Way::Direct);
        let (read, written): (Vec<_>, Vec<_>) = direct
            .map(|(k, each)| (k, each.0))
            .filter(|(_, array)| statement.accesses.iter().any(|access| access.variable == *array))
            .partition(|(_, array)| distribution.irregular.gets(kernel, s, *array).is_some());
        for (k, variable) in written {
            let elements = self.box_fields(variable, &Scope::new(kernel, 0).touched(&[s], variable)?)?;
            out.eval(call!("stayput_mark_box", marks_of(k), address(cast("stayput_array", record(elements)))));
        }
        if read.is_empty() {
            return Ok(());
        }
        let mut first = statement.domain.space()?.empty()?;
        let slice = kernel.slice(s, &Vec::from_iter(read.iter().map(|(_, array)| *array)));
        let slice = slice.filter(|slice| slice.reads.iter().all(|variable| self.arrays.contains(variable)));
        if let Some(slice) = &slice {
            first = statement.domain.clone();
            for (_, flow) in kernel.dataflow.flow.iter().filter(|flow| slice.reads.contains(&flow.0)) {
                first = first.subtract(&flow.range()?.extract(&first.space()?)?)?;
            }
        }
        out.assign(prefix("*", "sample"), call!("stayput_begin_sample", &Amount::around(&first)?));
        if let Some(slice) = &slice {
            out.eval(self.run_slice(s, slice, &first, true)?);
        }
        let instances = &Amount::around(&statement.domain)?;
        read.iter().for_each(|(k, _)| out.eval(call!("stayput_scale", marks_of(*k), "sample", instances)));
        Ok(())
    }

    /// The call that runs a slice on these instances, once for all that it cannot tell apart, or on a sample of that.
    fn run_slice(&mut self, statement: usize, slice: &Slice, instances: &Set, is_sampled: bool) -> Result<Expr> {
        let (used, unused): (Vec<usize>, Vec<usize>) = (0..instances.dim(Dim::SET)?).partition(|&d| slice.uses(d));
        let points =
            unused.iter().rev().try_fold(instances.clone(), |points, &d| points.project_out(Dim::SET, d, 1))?;
        let mark = |(k, &(array, way)): (usize, &(VarId, Way))| match way {
            Way::Inspected(dimension) => {
                (array, Mark::Row { function: "stayput_mark_row", arguments: vec![marks_of(k)], dimension })
            }
            _ => (array, Mark::Element(item("marks", k))),
        };
        self.source.statement = statement;
        let marks = self.source.irregular.0.iter().enumerate().map(mark).collect();
        let body = Slices { body: &slice.body, used: &used, is_sampled }.over(&points, &self.source, marks)?;
        let summary =
            format!("Computes just the subscripts of {}, and marks them.", describe::lines(self.kernel, &[statement]));
        Ok(self.outline(Role::computing("slice", summary), body))
    }
}
