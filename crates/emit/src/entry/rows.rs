//! Shows the runtime each run of an array's elements.
//!
//! The rows of a table of pointers may lie anywhere, so it needs them to test for overlap, to pack them for the kernel,
//! and to put the results back. To undo a kernel, it needs just the elements that are written.

use crate::c::{Block, Expr, Fields, Head, address, array_of, call, cast, dot, eq, fields, item, pointer, var};
use crate::emitter::{Emitter, Role};
use crate::scan::{Run, runs};
use isl::{Result, Set, UnionMap};
use region::{Stride, VarId};

impl Emitter<'_> {
    /// The field for the kernel's `rows` function, if it has tables or `is_undone` at times.
    pub fn rows(&mut self, is_undone: bool) -> Result<Fields> {
        let numbered = || self.arrays.iter().copied().enumerate();
        let tables = Vec::from_iter(numbered().filter(|(_, v)| self.source.is_table(*v)));
        let (mut out, dataflow) = (Block::new(), &self.kernel.dataflow);
        let kinds = [("TOUCHED", None), ("IN", Some(&dataflow.live_in)), ("OUT", Some(&dataflow.live_out))];
        for (which, live) in kinds.into_iter().filter(|_| !tables.is_empty()) {
            let mut body = Block::new();
            for &(k, variable) in &tables {
                let touched = self.elements(variable, |_| true)?;
                let elements =
                    live.map_or(Ok(touched.clone()), |live: &UnionMap| live.range()?.extract(&touched.space()?))?;
                self.array_runs(&mut body, k, variable, &elements.coalesce()?)?;
            }
            out.when(eq("which", format!("STAYPUT_ROWS_{which}")), body);
        }
        if is_undone {
            let mut body = Block::new();
            for (k, variable) in numbered().filter(|(_, v)| self.is_written(*v)) {
                self.array_runs(&mut body, k, variable, &self.elements(variable, |access| access.write)?)?;
            }
            out.when(eq("which", "STAYPUT_ROWS_WRITTEN"), body);
        }
        if out.is_empty() {
            return Ok(Vec::new());
        }
        let role = Role::computing("rows", "Shows the runtime each run of the elements that it asks for.");
        let parameters =
            vec![pointer("const stayput_array", "arrays"), pointer("stayput_rows", "job"), var("int", "which")];
        Ok(fields! { rows: self.callback(role, parameters, out) })
    }

    fn array_runs(&self, out: &mut Block, k: usize, variable: VarId, elements: &Set) -> Result<()> {
        let step = |d: usize| match &self.kernel.variables[variable.0].dimensions[d].stride {
            Stride::Elements(stride) => Some(self.source.expr(stride)),
            Stride::Pointers => None,
        };
        let follow = |start: Expr, (d, subscript): (usize, &Expr)| match step(d) {
            Some(stride) => cast(format!("{} *", self.source.type_of(variable)), start) + subscript * stride,
            None => item(cast("void *const *", start), subscript),
        };
        let row = |subscripts: Vec<Expr>, stride: Expr, count: Expr| {
            let start = dot(item("arrays", k), if self.source.is_table(variable) { "table" } else { "base" });
            let (first, array) = (subscripts.iter().enumerate().fold(start, follow), address(item("arrays", k)));
            Block::from(call!("stayput_row", "job", array, first, stride, array_of("const long", subscripts), count))
        };
        runs(out, elements, &|Run { mut subscripts, count }| match subscripts.len().checked_sub(1) {
            None => row(subscripts, 1.into(), count),
            Some(last) if let Some(stride) = step(last) => row(subscripts, stride, count),
            // Where the last subscript picks a pointer too, every element is a row of its own.
            Some(last) => {
                subscripts[last] = &subscripts[last] + "nth";
                row(subscripts, 1.into(), 1.into()).within(Head::times("long", "nth", count))
            }
        })
    }
}
