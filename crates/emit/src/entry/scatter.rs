//! Entry to a kernel with scatters: an inspector puts each instance into the bin of each block that it writes into.

use crate::c::{Block, Expr, address, call, dot, exprs, item, not, pointer, sum, var};
use crate::emitter::Emitter;
use crate::scan::Slices;
use crate::source::Mark;
use isl::Result;
use plan::Range;
use plan::cost::{Amount, INSPECTION_CYCLES};
use region::{ScatterInspector, VarId};

impl Emitter<'_> {
    /// Declares `bins`, and the address of each list. It returns from the entry function if they would not pay.
    pub fn fill_bins(&mut self, out: &mut Block) -> Result<()> {
        let inspectors = &self.kernel.scatter_inspectors;
        if inspectors.is_empty() {
            return Ok(());
        }
        let instances = inspectors.iter().map(|inspector| Ok((&Amount::around(&inspector.scatter.instances)?).into()));
        let cycles = Expr::from(INSPECTION_CYCLES) * sum(instances.collect::<Result<Vec<_>>>()?);
        out.return_if(not(call!("stayput_repays", "work", cycles)), 0);
        out.declare(var("stayput_bins", "bins").sized(inspectors.len()));
        for (k, inspector) in inspectors.iter().enumerate() {
            self.inspect_scatter(out, inspector, &address(item("bins", k)))?;
        }
        let count = inspectors.len();
        out.return_if(not(call!("stayput_sort_bins", "bins", count)), call!("stayput_end_bins", "bins", count, 0));
        for (k, inspector) in inspectors.iter().enumerate() {
            for (list, field) in [(inspector.starts, "origin"), (inspector.members, "members")] {
                out.constant(pointer("const void", self.source.address(list)).init(dot(item("bins", k), field)));
            }
        }
        Ok(())
    }

    fn inspect_scatter(&mut self, out: &mut Block, inspector: &ScatterInspector, bins: &Expr) -> Result<()> {
        let range = |list| Range::of(&[self.elements(list, |_| true)?], 0);
        let (starts, members, scatter) = (range(inspector.starts)?, range(inspector.members)?, &inspector.scatter);
        out.eval(call!("stayput_begin_bins", bins, &starts.first, &starts.last, &members.last));
        let reads_lists =
            |reader: &region::Statement| reader.accesses.iter().any(|access| access.variable == inspector.starts);
        self.source.statement =
            self.kernel.statements.iter().position(reads_lists).expect("a statement reads the lists");
        let arguments = exprs![bins, self.source.counter(inspector.dimension), ScatterInspector::BLOCK];
        let mark = |&(array, dimension): &(VarId, usize)| {
            (array, Mark::Row { function: "stayput_add_to_bin", arguments: arguments.clone(), dimension })
        };
        let slices = Slices { body: &scatter.slice.body, used: &[inspector.dimension], is_sampled: false };
        out.comment("Finds the blocks that each iteration writes into.");
        out.append(slices.over(&scatter.instances, &self.source, scatter.targets.iter().map(mark).collect())?);
        Ok(())
    }
}
