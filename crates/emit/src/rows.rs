//! Arrays that are reached through tables of pointers. Their rows may lie anywhere, so the runtime is shown each
//! run of elements: to test for overlap, to pack them for the kernel, and to put the results back.

use crate::code::{Code, formula};
use crate::elements::{Run, runs};
use crate::statement::type_name;
use crate::writer::Writer;
use isl::{Result, Set, UnionMap};
use plan::Range;
use region::{Access, Expr, ExprKind, Stride, VarId};

impl Writer<'_> {
    /// The name of the kernel's `rows` function, if it needs one.
    pub(crate) fn rows(&mut self) -> Result<Option<String>> {
        let tables: Vec<(usize, VarId)> =
            self.arrays.iter().copied().enumerate().filter(|(_, v)| self.printer.is_table(*v)).collect();
        if tables.is_empty() {
            return Ok(None);
        }
        let (mut out, dataflow) = (Code::default(), &self.kernel.dataflow);
        for (which, live) in [("TOUCHED", None), ("IN", Some(&dataflow.live_in)), ("OUT", Some(&dataflow.live_out))] {
            out.open(format!("if (which == STAYPUT_ROWS_{which})"));
            for &(k, variable) in &tables {
                let touched = self.elements(variable, false)?;
                let elements =
                    live.map_or(Ok(touched.clone()), |live: &UnionMap| live.range()?.extract(&touched.space()?))?;
                self.table_runs(&mut out, k, variable, &elements.coalesce()?)?;
            }
            out.close();
        }
        Ok(Some(self.callback("rows", "const stayput_array *arrays, stayput_rows *job, int which", &out)))
    }

    fn table_runs(&self, out: &mut Code, k: usize, variable: VarId, elements: &Set) -> Result<()> {
        let own = &self.kernel.variables[variable.0];
        let step = |d: usize| {
            if let Stride::Elements(stride) = &own.dimensions[d].stride {
                Some(self.printer.expr(stride))
            } else {
                None
            }
        };
        runs(out, elements, &|Run { mut subscripts, count }| {
            let last = subscripts.len() - 1;
            // Where the last subscript picks a pointer too, every element is a row of its own.
            let (head, count, stride) = match step(last) {
                Some(stride) => (String::new(), count, stride),
                None => {
                    subscripts[last] = format!("({} + x)", subscripts[last]);
                    (format!("for (long x = 0; x < {count}; x++)\n    "), "1".into(), "1".into())
                }
            };
            let follow = |address: String, (d, subscript): (usize, &String)| match step(d) {
                Some(stride) => format!("(({} *){address} + {subscript} * {stride})", type_name(own.ty)),
                None => format!("((void *const *){address})[{subscript}]"),
            };
            let address = subscripts.iter().enumerate().fold(format!("arrays[{k}].table"), follow);
            let packed = self.printer.element(variable, &subscripts);
            format!("{head}stayput_row(job, &arrays[{k}], {address}, {stride}, &{packed}, {count});")
        })
    }

    /// The elements of a variable that the kernel touches, or only those that it is certain to.
    pub(crate) fn elements(&self, variable: VarId, only_certain: bool) -> Result<Set> {
        let accesses: Vec<_> = self
            .kernel
            .statements
            .iter()
            .flat_map(|s| &s.accesses)
            .filter(|access| access.variable == variable)
            .collect();
        let mut elements = accesses[0].relation.range()?.space()?.empty()?;
        for access in accesses.iter().filter(|access| access.certain || !only_certain) {
            elements = elements.union(&access.relation.range()?)?.coalesce()?;
        }
        Ok(elements)
    }

    /// C for the flag of an array that may be written where it has no elements, unless that cannot be.
    pub(crate) fn doubt(&self, variable: VarId) -> Result<Option<String>> {
        let dimensions = &self.kernel.variables[variable.0].dimensions;
        let (certain, mut accesses) =
            (self.elements(variable, true)?, self.kernel.statements.iter().flat_map(|s| &s.accesses));
        let is_within = |all: bool, access: &Access| {
            Ok(all
                && (access.variable != variable
                    || !access.write
                    || access.certain
                    || access.relation.range()?.is_subset(&certain)?))
        };
        // The box of a guessed array is far too large to copy.
        let is_guessed = self.kernel.guess.iter().flat_map(|guess| &guess.lengths).any(|each| each.0 == variable);
        if dimensions.is_empty() || is_guessed || accesses.try_fold::<_, _, Result<bool>>(true, is_within)? {
            return Ok(None);
        }
        let is_unknown = |part: &Expr| matches!(&part.kind, ExprKind::Load(at) if !self.values.contains(&at.variable));
        let (touched, mut tests) = ([self.elements(variable, false)?], Vec::new());
        for (d, dimension) in dimensions.iter().enumerate() {
            let Some(extent) = dimension.extent.as_ref().filter(|extent| !extent.any(&is_unknown)) else {
                return Ok(Some("STAYPUT_DOUBTFUL".into()));
            };
            let Range { first, last } = Range::tight(&touched, d)?;
            tests.push(format!("({}) < 0 || ({}) >= {}", formula(&first), formula(&last), self.printer.expr(extent)));
        }
        Ok(Some(format!("({} ? STAYPUT_DOUBTFUL : 0)", tests.join(" || "))))
    }

    /// Whether some element might not exist.
    pub(crate) fn is_uncertain(&self, variable: VarId) -> Result<bool> {
        let mut accesses = self.kernel.statements.iter().flat_map(|s| &s.accesses);
        Ok(accesses.any(|access| access.variable == variable && !access.certain)
            && !self.elements(variable, false)?.is_subset(&self.elements(variable, true)?)?)
    }
}
