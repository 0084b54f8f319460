//! What the runtime needs for inspected and global arrays: the inspection, the sample, and the gets and puts.

use crate::code::{Code, amount, formula, list};
use crate::elements::{Run, counted_runs, runs};
use crate::scan::{Visitor, write_schedule};
use crate::statement::{Mark, Printer};
use crate::writer::Writer;
use isl::{Ast, Dim, Formula, Result, Set};
use plan::cost::Amount;
use plan::{Distribution, Phase, Range, Scope, Transfer, Way};
use region::{Node, Slice, VarId};
use std::collections::BTreeMap;

impl Writer<'_> {
    /// Writes the functions, and gives the field of the kernel's description that names them.
    pub(crate) fn irregular(&mut self, distribution: &Distribution) -> Result<String> {
        if distribution.irregular.0.is_empty() {
            return Ok(String::new());
        }
        let (inspect, sample) = (self.inspect(distribution)?, self.sample(distribution)?);
        (self.rehearsing, self.counting) = (true, true);
        let census = self.phases(distribution, "census")?;
        (self.rehearsing, self.counting) = (false, false);
        let entry = |(variable, way): &(VarId, Way)| {
            let array = self.arrays.iter().position(|own| own == variable).map_or(-1, |k| k as i64);
            match way {
                Way::Inspected(dimension) => format!("{{{array}, {dimension}}}"),
                Way::Direct => format!("{{{array}, STAYPUT_DIRECT}}"),
                Way::Staged => format!("{{{array}, STAYPUT_STAGED}}"),
            }
        };
        let (name, count, ways) =
            (&self.name, distribution.irregular.0.len(), list(distribution.irregular.0.iter().map(entry)));
        let failed = self
            .kernel
            .speculation
            .as_ref()
            .map_or("0".into(), |speculation| format!("&{}", self.printer.name(speculation.failed)));
        self.functions.line(format!(
            "static const stayput_inspector {name}_inspector = {{\n    {count}, (const stayput_way[]){{{ways}}},\n    {inspect}, {sample}, {census}, {failed}}};\n\n"
        ));
        Ok(format!("\n.inspector = &{name}_inspector,"))
    }

    /// Marks the rows that one rank touches, and those that it writes.
    fn inspect(&mut self, distribution: &Distribution) -> Result<String> {
        let (axes, visible, mut out) = (distribution.grid.len(), self.visible.len(), Code::default());
        self.own_box(&mut out, axes);
        self.visible.push(("stayput_marks *".into(), "marks".into()));
        let scope = Scope::new(self.kernel, axes).on_rank(&distribution.reach);
        for (s, statement) in self.kernel.statements.iter().enumerate() {
            let mut watched = BTreeMap::new();
            for (k, &(variable, way)) in distribution.irregular.0.iter().enumerate() {
                let Way::Inspected(dimension) = way else { continue };
                if statement.indirect_dimension(variable).is_some() {
                    watched.insert(variable, dimension);
                    continue;
                }
                for access in statement.accesses.iter().filter(|access| access.variable == variable) {
                    let Range { first, last } = Range::of(&[scope.domain(s)?.apply(&access.relation)?], dimension)?;
                    let (first, last, write) = (formula(&first), formula(&last), u8::from(access.write));
                    out.line(format!("stayput_mark_rows(&marks[{k}], {first}, {last}, {write});"));
                }
            }
            if !watched.is_empty() {
                let slice =
                    self.kernel.slice_of_rows(s, &watched).ok_or(isl::Error::Invalid("nothing to inspect".into()))?;
                self.run_slice(&mut out, s, &slice, &scope.domain(s)?, None)?;
            }
        }
        self.visible.truncate(visible);
        Ok(self.callback(
            "inspect",
            "const stayput_array *arrays, const stayput_ranks *ranks, stayput_marks *marks",
            &out,
        ))
    }

    /// Counts the direct gets of some instances that need only values from before the kernel, and scales the count.
    fn sample(&mut self, distribution: &Distribution) -> Result<String> {
        let (kernel, visible, mut out) = (self.kernel, self.visible.len(), Code::default());
        self.visible
            .extend([("stayput_marks *", "marks"), ("stayput_sample *", "sample")].map(|(a, b)| (a.into(), b.into())));
        out.line("stayput_sample sample[1];");
        let direct = distribution.irregular.0.iter().enumerate().filter(|each| each.1.1 == Way::Direct);
        let direct: Vec<(usize, VarId)> = direct.map(|(k, each)| (k, each.0)).collect();
        for (s, statement) in kernel.statements.iter().enumerate() {
            let touched = direct.iter().filter(|own| statement.accesses.iter().any(|access| access.variable == own.1));
            let (read, written): (Vec<_>, Vec<_>) =
                touched.partition(|own| distribution.irregular.gets(kernel, s, own.1).is_some());
            for &(k, variable) in written {
                let elements = Scope::new(kernel, 0).touched(&[s], variable)?;
                out.line(format!(
                    "stayput_mark_box(&marks[{k}], &(stayput_array){{{}}});",
                    self.box_fields(variable, &elements)?
                ));
            }
            if read.is_empty() {
                continue;
            }
            let mut first = statement.domain.space()?.empty()?;
            let slice = kernel.slice(s, &read.iter().map(|own| own.1).collect::<Vec<_>>());
            let slice = slice.filter(|slice| slice.reads.iter().all(|variable| self.arrays.contains(variable)));
            if let Some(slice) = &slice {
                first = statement.domain.clone();
                for (_, flow) in kernel.dataflow.flow.iter().filter(|flow| slice.reads.contains(&flow.0)) {
                    first = first.subtract(&flow.range()?.extract(&first.space()?)?)?;
                }
            }
            out.line(format!("*sample = stayput_begin_sample({});", amount(&Amount::around(&first)?)));
            if let Some(slice) = &slice {
                self.run_slice(&mut out, s, slice, &first, Some("sample"))?;
            }
            let instances = amount(&Amount::around(&statement.domain)?);
            read.iter().for_each(|(k, _)| out.line(format!("stayput_scale(&marks[{k}], sample, {instances});")));
        }
        self.visible.truncate(visible);
        Ok(self.callback("sample", "const stayput_array *arrays, stayput_marks *marks", &out))
    }

    /// Runs a slice on these instances, once for all that it cannot tell apart, or on a sample of that.
    fn run_slice(
        &mut self,
        out: &mut Code,
        statement: usize,
        slice: &Slice,
        instances: &Set,
        sample: Option<&'static str>,
    ) -> Result<()> {
        let (used, unused): (Vec<usize>, Vec<usize>) = (0..instances.dim(Dim::SET)?).partition(|&d| slice.uses(d));
        let points =
            unused.iter().rev().try_fold(instances.clone(), |points, &d| points.project_out(Dim::SET, d, 1))?;
        let mark = |(k, &(array, way)): (usize, &(VarId, Way))| match way {
            Way::Inspected(dimension) => {
                (array, Mark::Row { call: format!("stayput_mark_row(&marks[{k}], "), dimension })
            }
            _ => (array, Mark::Element { marks: format!("marks[{k}]") }),
        };
        let (marks, mut code) = (self.printer.irregular.0.iter().enumerate().map(mark).collect(), Code::default());
        self.printer.statement = statement;
        self.slices(&mut code, &slice.body, &points, &used, marks, sample)?;
        self.outline(out, "slice", &code);
        Ok(())
    }

    /// Loops over `points`, whose coordinates are the `used` dimensions of the printer's statement.
    pub(crate) fn slices(
        &mut self,
        out: &mut Code,
        body: &[Node],
        points: &Set,
        used: &[usize],
        marks: BTreeMap<VarId, Mark>,
        sample: Option<&'static str>,
    ) -> Result<()> {
        let schedule = points.coalesce()?.set_name("S")?.identity()?.reset_name(Dim::Out)?.to_union()?;
        self.printer.marks = marks;
        write_schedule(out, &schedule, &"{ : }".parse()?, &mut Slices { printer: &self.printer, body, used, sample })?;
        self.printer.marks.clear();
        Ok(())
    }

    /// Visits the elements of a transfer that the receiver will touch.
    pub(crate) fn wanted_runs(&self, out: &mut Code, transfer: &Transfer, each: &dyn Fn(Run) -> String) -> Result<()> {
        let Some((k, Way::Inspected(dimension))) = self.printer.irregular_slot(transfer.variable) else {
            return (if self.rehearsing { counted_runs } else { runs })(out, &transfer.elements, each);
        };
        let Range { first, last } = Range::of(std::slice::from_ref(&transfer.elements), dimension)?;
        let subscripts = list((0..transfer.elements.dim(Dim::SET)?).map(|d| format!("s{d}")));
        let window = format!("[want_lo, want_hi] -> {{ [{subscripts}] : want_lo <= s{dimension} <= want_hi }}");
        out.open(format!(
            "for (const long *want = stayput_wanted(talk, {k}, {}), until = {}; want[0] <= until; want += 2)",
            formula(&first),
            formula(&last)
        ));
        out.line("const long want_lo = want[0], want_hi = want[1];");
        runs(out, &transfer.elements.reset_name()?.intersect(&window.parse()?)?, each)?;
        out.close();
        Ok(())
    }

    pub(crate) fn gets(&mut self, out: &mut Code, phase: &Phase) -> Result<()> {
        if !phase.gets.is_empty() {
            self.copies(out, &phase.gets, false)?;
            out.line("irregular->complete(irregular);");
        }
        Ok(())
    }

    /// All ranks meet before and after, unless none of them has written anything.
    pub(crate) fn puts(&mut self, out: &mut Code, phase: &Phase, scope: &Scope) -> Result<()> {
        let mut writes: Set = "{ : false }".parse()?;
        for s in phase.body.statements() {
            let is_put =
                |access: &region::Access| access.write && phase.puts.iter().any(|put| put.variable == access.variable);
            if self.kernel.statements[s].accesses.iter().any(is_put) {
                writes = writes.union(&scope.everywhere().domain(s)?.params()?)?;
            }
        }
        if !phase.puts.is_empty() {
            out.open(format!("if ({})", formula(&Formula::of_set(&writes.coalesce()?, &"{ : }".parse()?)?)));
            out.line("irregular->fence(irregular);");
            self.copies(out, &phase.puts, true)?;
            out.line("irregular->fence(irregular);");
            out.close();
        }
        Ok(())
    }

    fn copies(&mut self, out: &mut Code, transfers: &[Transfer], put: bool) -> Result<()> {
        let mut body = Code::default();
        for &Transfer { variable, ref elements } in transfers {
            let (k, _) = self.printer.irregular_slot(variable).expect("only global arrays have gets and puts");
            let step = self.printer.stride(variable, self.kernel.variables[variable.0].dimensions.len() - 1);
            runs(&mut body, elements, &|Run { subscripts, count }| {
                let (own, offset) = (
                    self.printer.element(variable, &subscripts),
                    offset(&format!("irregular->globals[{k}]"), &subscripts),
                );
                format!("irregular->copy(irregular, {k}, {}, {offset}, &{own}, {step}, {count});", u8::from(put))
            })?;
        }
        self.outline(out, if put { "puts" } else { "gets" }, &body);
        Ok(())
    }
}

/// The place of an element in the program's own array, whose strides are the field `stride` of `owner`.
pub(crate) fn offset(owner: &str, subscripts: &[String]) -> String {
    let terms = subscripts.iter().enumerate().map(|(d, subscript)| format!("{subscript} * {owner}.stride[{d}]"));
    terms.collect::<Vec<_>>().join(" + ")
}

struct Slices<'a, 'k> {
    printer: &'a Printer<'k>,
    body: &'a [Node],
    /// The dimension of the statement for each coordinate.
    used: &'a [usize],
    sample: Option<&'static str>,
}

impl Visitor for Slices<'_, '_> {
    fn visit(&mut self, out: &mut Code, _: &str, coordinates: &[Formula]) {
        let printer = self.printer;
        self.sample.iter().for_each(|sample| out.line(format!("if (stayput_has_enough({sample}))\n    return;")));
        out.open(self.sample.map_or(String::new(), |sample| format!("if (stayput_takes({sample}))")));
        for (&d, coordinate) in self.used.iter().zip(coordinates) {
            out.line(format!("const long {} = {};", printer.counter(d), formula(coordinate)));
        }
        printer.nodes(out, self.body);
        out.close();
    }

    fn before_loop(&mut self, _: &mut Code, _: &str, _: &Formula, _: &Formula, _: &Ast) -> bool {
        false
    }
}
