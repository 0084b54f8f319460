//! Entry to a kernel with scatters: lists, for each block of targets, the instances that write into it.

use crate::code::{Code, amount, formula};
use crate::statement::Mark;
use crate::writer::Writer;
use isl::Result;
use plan::Range;
use plan::cost::{Amount, INSPECTION_CYCLES};
use region::{ScatterInspector, VarId};

impl Writer<'_> {
    /// Whether the kernel itself makes this array.
    pub(crate) fn is_list(&self, variable: VarId) -> bool {
        self.kernel.scatter_inspectors.iter().any(|inspector| [inspector.starts, inspector.members].contains(&variable))
    }

    /// Declares `scatter_inspectors`, and the address of each list. It returns from the entry function if they would not pay.
    pub(crate) fn sort(&mut self, out: &mut Code) -> Result<()> {
        let (scatter_inspectors, mut instances) = (&self.kernel.scatter_inspectors, Vec::new());
        if scatter_inspectors.is_empty() {
            return Ok(());
        }
        for inspector in scatter_inspectors {
            instances.push(amount(&Amount::around(&inspector.scatter.instances)?));
        }
        out.line(format!(
            "if (!stayput_repays(work, {INSPECTION_CYCLES} * ({})))\n    return 0;",
            instances.join(" + ")
        ));
        out.line(format!("stayput_sorting sortings[{}];", scatter_inspectors.len()));
        for (k, inspector) in scatter_inspectors.iter().enumerate() {
            let [starts, members] =
                [inspector.starts, inspector.members].map(|list| Range::of(&[self.elements(list, |_| true)?], 0));
            let (starts, members, block) = (starts?, members?, ScatterInspector::BLOCK);
            let (first, last, room) = (formula(&starts.first), formula(&starts.last), formula(&members.last));
            out.line(format!("stayput_begin_sorting(&sortings[{k}], {first}, {last}, {room});"));
            let statement = self
                .kernel
                .statements
                .iter()
                .position(|own| own.accesses.iter().any(|own| own.variable == inspector.starts));
            self.printer.statement = statement.expect("a statement reads the lists");
            let counter = self.printer.counter(inspector.dimension);
            let mark = |&(array, dimension): &(VarId, usize)| {
                (array, Mark::Row { call: format!("stayput_enlist(&sortings[{k}], {counter}, {block}, "), dimension })
            };
            let marks = inspector.scatter.targets.iter().map(mark).collect();
            self.slices(
                out,
                &inspector.scatter.slice.body,
                &inspector.scatter.instances,
                &[inspector.dimension],
                marks,
                None,
            )?;
        }
        out.line(format!(
            "if (!stayput_sort(sortings, {0}))\n    return stayput_end_sortings(sortings, {0}, 0);",
            scatter_inspectors.len()
        ));
        for (k, inspector) in scatter_inspectors.iter().enumerate() {
            let (starts, members) = (self.printer.name(inspector.starts), self.printer.name(inspector.members));
            out.line(format!(
                "const void *const {starts}_at = sortings[{k}].origin, *const {members}_at = sortings[{k}].members;"
            ));
        }
        Ok(())
    }
}
