//! The function that the user's code calls. It tests what the model assumed, and hands the kernel to the runtime.

use crate::Options;
use crate::code::{Code, amount, formula, list, literal};
use crate::statement::{bare, type_name};
use crate::writer::Writer;
use isl::{Formula, Result};
use plan::cost::Sizes;
use plan::{Plan, Scope, Way};
use region::{Argument, Gate, Stride, Type, VarId};
use std::collections::BTreeSet;

impl Writer<'_> {
    /// Scalars that the kernel only reads, but that one of its writes might reach.
    pub(crate) fn exposed(&self) -> Vec<VarId> {
        self.values.iter().copied().filter(|v| self.kernel.variables[v.0].may_alias).collect()
    }

    pub(crate) fn arguments(&self) -> Vec<Argument> {
        let addresses = self
            .arrays
            .iter()
            .copied()
            .filter(|array| !self.is_list(*array))
            .chain(self.exposed())
            .map(Argument::Address);
        let is_passed = |v: &VarId| {
            self.kernel.speculation.iter().flat_map(|speculation| &speculation.lengths).all(|each| each.1 != *v)
        };
        self.values.iter().copied().filter(is_passed).map(Argument::Value).chain(addresses).collect()
    }

    pub(crate) fn whole_kernel(&mut self, plan: &Plan, options: &Options) -> Result<Option<Gate>> {
        let (name, scope) = (self.name.clone(), Scope::new(self.kernel, 0));
        self.functions.line(format!(
            "/* The loops at line {} of {}. */",
            self.kernel.span.line,
            literal(&options.file)
        ));
        self.values_type();
        self.tables.iter().for_each(|table| self.functions.line(self.printer.declaration(*table)));
        if let Some(speculation) = &self.kernel.speculation {
            // It is never cleared, so calls from several threads can share it, and a wrong guess is not repeated.
            self.functions.line(format!("static _Atomic int {};\n\n", self.printer.name(speculation.failed)));
        }
        self.allow_idle_stores()?;
        let mut local = Code::default();
        self.schedule(&mut local, &plan.local, &scope)?;
        let local = self.callback("local", "const stayput_array *arrays", &local);
        let rows = self
            .rows(options.check || self.kernel.speculation.is_some())?
            .map_or(String::new(), |rows| format!(" .rows = {rows},"));
        let distribution = plan
            .distribution
            .as_ref()
            .map(|distribution| self.distribution(distribution))
            .transpose()?
            .unwrap_or_default();
        let work = amount(&plan::cost::work(&scope, &plan.local)?);
        let entry = self.entry(&work, plan, options)?;

        let count = self.arrays.len() + self.exposed().len();
        let (tables, reported) = self.reported(plan, options)?;
        let (inspects, packs) =
            (!self.kernel.inspection.is_empty(), self.arrays.iter().any(|own| self.printer.is_table(*own)));
        let flags = [
            ("speculates", crate::errors::speculates(self.kernel, plan)),
            ("rounds_otherwise", options.rounds_otherwise),
            ("inspects", inspects),
            (
                "has_dear_entry",
                inspects || packs || self.kernel.speculation.is_some() || !self.kernel.scatter_inspectors.is_empty(),
            ),
        ];
        let out = &mut self.functions;
        out.line(format!("static stayput_kernel *{name}_kernel;\n\n"));
        out.open(format!("__attribute__((constructor(101))) static void {name}_register(void)"));
        out.line(tables);
        out.open("static const stayput_kernel kernel =");
        out.line(format!(
            ".name = \"{name}\", .file = {}, .line = {}, .check = {},",
            literal(&options.file),
            options.line,
            u8::from(options.check)
        ));
        out.line(format!(
            ".arrays = {count}, .values_size = sizeof({name}_values), .local = {local},{rows}\n{distribution}"
        ));
        out.line(reported);
        flags.iter().filter(|flag| flag.1).for_each(|(name, _)| out.line(format!(".{name} = 1,")));
        out.close_with(";");
        out.line(format!("{name}_kernel = stayput_register(&kernel);"));
        out.close();
        out.line(format!("\n{}", entry.text()));
        if options.check {
            out.line(format!("\n__attribute__((visibility(\"hidden\"))) void {name}_compare(void) {{ stayput_compare({name}_kernel); }}"));
        }
        // What the clock may move must not choose between two arithmetics.
        Ok(if options.rounds_otherwise { None } else { self.gate(&work) })
    }

    /// Writes the test for enough work as a function of its own, unless the work is known only later.
    fn gate(&mut self, work: &str) -> Option<Gate> {
        let (mut test, mut sizes) = (Code::default(), BTreeSet::new());
        test.line(format!("return {work} >= stayput_least_work;"));
        let is_used = |k: usize| test.identifiers().contains(format!("p{k}").as_str());
        for (_, parameter) in self.kernel.parameters.iter().enumerate().filter(|(k, _)| is_used(*k)) {
            parameter.value.walk_places(&mut |place| _ = sizes.insert(place.variable));
        }
        let passed = self.arguments();
        if !sizes.iter().all(|size| passed.contains(&Argument::Value(*size))) {
            return None;
        }
        let declare = |v: &VarId| format!("{} {}", type_name(self.kernel.variables[v.0].ty), self.printer.name(*v));
        let parameters = if sizes.is_empty() { "void".into() } else { list(sizes.iter().map(declare)) };
        let (function, constants) = (format!("{}_is_large", self.name), self.parameters(is_used));
        self.functions.open(format!("\n__attribute__((visibility(\"hidden\"))) int {function}({parameters})"));
        self.functions.line(constants + test.text());
        self.functions.close();
        Some(Gate { function, arguments: sizes.into_iter().map(|v| self.kernel.passed(Argument::Value(v))).collect() })
    }

    /// The tables of sizes and tasks for the run's report, and the fields of the kernel's description for it.
    fn reported(&self, plan: &Plan, options: &Options) -> Result<(String, String)> {
        let (kernel, mut tables) = (self.kernel, String::new());
        let mut fields = format!(".source = {}, .kernel_line = {},", literal(&options.source), kernel.span.line);
        fields.extend(options.profile.iter().map(|path| format!(" .profile = {},", literal(path))));
        let sizes = kernel.parameters.iter().map(|own| format!("{{.name = {}}}", literal(&own.text))).collect();
        let placed = plan
            .distribution
            .as_ref()
            .map_or(Ok(Vec::new()), |distribution| plan::task_processors(kernel, distribution))?;
        let tasks =
            placed.iter().map(|(name, cell)| format!("{{.name = {}, .cell = {cell}}}", literal(name))).collect();
        let all: [(&str, Vec<String>); 2] = [("size", sizes), ("task", tasks)];
        for (kind, rows) in all.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            tables += &format!("static stayput_{kind} {kind}s[] = {{{}}};\n", list(&rows));
            fields += &format!(" .{kind}_count = {}, .{kind}s = {kind}s,", rows.len());
        }
        Ok((tables, fields))
    }

    fn values_type(&mut self) {
        let name = self.name.clone();
        let fields: String = self.fields().iter().map(|(ty, name)| format!("    {ty} {name};\n")).collect();
        self.functions.line(format!(
            "typedef struct {{\n{}}} {name}_values;\n\n",
            if fields.is_empty() { "    char none;\n" } else { &fields }
        ));
    }

    /// The kernel's messages alone, and a `main` that counts them at these sizes, on as many ranks as its argument says.
    pub(crate) fn rehearsal(&mut self, plan: &Plan, sizes: &Sizes) -> Result<()> {
        self.rehearsing = true;
        self.values_type();
        let distribution = plan
            .distribution
            .as_ref()
            .map(|distribution| self.distribution(distribution))
            .transpose()?
            .unwrap_or_default();
        let work = plan::cost::work(&Scope::new(self.kernel, 0), &plan.local)?.evaluate(&|name| sizes.value(name));
        let values: String = sizes.0.iter().enumerate().map(|(k, value)| format!(".p{k} = {value}, ")).collect();
        let (name, count, out) = (&self.name, self.arrays.len(), &mut self.functions);
        out.open("int main(int argc, char **argv)");
        out.line(format!("const {name}_values values = {{{values}}};"));
        out.line(format!(
            "const stayput_kernel kernel = {{.name = \"\", .arrays = {count}, .values_size = sizeof values, {distribution}}};"
        ));
        out.line(format!(
            "for (int force = 1; force >= 0; force--)\n    stayput_rehearse(&kernel, &values, {:e}, atoi(argv[argc - 1]), force);",
            work.unwrap_or(0.0)
        ));
        out.close();
        Ok(())
    }

    fn entry(&mut self, work: &str, plan: &Plan, options: &Options) -> Result<Code> {
        // The usual limit moves with where the arrays are.
        let least = if options.rounds_otherwise { "0" } else { "stayput_least_work" };
        let (kernel, name, mut out) = (self.kernel, self.name.clone(), Code::default());
        let parameter = |argument: Argument| match argument {
            Argument::Value(v) => format!("{} {}", type_name(kernel.variables[v.0].ty), self.printer.name(v)),
            Argument::Address(v) => format!("const volatile void *{}_at", self.printer.name(v)),
        };
        let parameters = list(self.arguments().into_iter().map(parameter));
        let (public, mut estimate) =
            (format!("__attribute__((visibility(\"hidden\"))) int {name}({parameters})"), Code::default());
        estimate.line(self.parameters(|_| true));
        let assumed = formula(&Formula::of_set(&kernel.assumptions, &"{ : }".parse()?)?);
        estimate.line(format!("const double work = !({assumed}) ? -1 : {work};"));
        // The shortest calls end in a function that has no registers to save.
        let has_front = kernel.inspection.is_empty() && kernel.speculation.is_none();
        out.open(if has_front {
            format!("STAYPUT_APART static int {name}_enter({parameters})")
        } else {
            public.clone()
        });
        self.inspection(&mut out)?;
        kernel.speculation.iter().for_each(|speculation| self.lengths(&mut out, speculation));
        out.line(estimate.text());
        let sizes = list((0..kernel.parameters.len()).map(|k| format!("p{k}")));
        let sizes = if sizes.is_empty() { "NULL".into() } else { format!("(const long[]){{{sizes}}}") };
        out.line(format!("if (work < {least} || !stayput_worth({name}_kernel, work, {sizes}))\n    return 0;"));
        self.require_little_scratch(&mut out, &plan.local)?;
        self.before_sorting(&mut out)?;
        self.sort(&mut out)?;
        let fields = list(self.fields().into_iter().map(|field| field.1));
        out.line(format!("const {name}_values values = {{{}}};", if fields.is_empty() { "0" } else { &fields }));
        for &variable in self.arrays.iter().filter(|v| kernel.variables[v.0].is_columnwise()) {
            let first = |first: &Option<i64>| first.map_or("STAYPUT_FAR".into(), |first| first.to_string());
            let firsts = list(kernel.variables[variable.0].firsts.iter().map(first));
            out.line(format!("static const long firsts{}[] = {{{firsts}}};", variable.0));
        }
        out.open("stayput_array arrays[] =");
        for &variable in &self.arrays {
            out.line(format!("{{{}}},", self.description(variable, plan)?));
        }
        for variable in self.exposed() {
            out.line(format!(
                "{{{}, .base = (char *){}_at}},",
                self.box_fields(variable, &[])?,
                self.printer.name(variable)
            ));
        }
        out.close_with(";");
        let run = match &kernel.speculation {
            Some(speculation) => {
                format!(
                    "stayput_attempt({name}_kernel, &values, arrays, work, &{})",
                    self.printer.name(speculation.failed)
                )
            }
            None => format!("stayput_run({name}_kernel, &values, arrays, work)"),
        };
        out.line(match kernel.scatter_inspectors.len() {
            0 => format!("return {run};"),
            count => format!("return stayput_end_sortings(sortings, {count}, {run});"),
        });
        out.close();
        if has_front {
            let passed = |argument| match argument {
                Argument::Value(v) => self.printer.name(v),
                Argument::Address(v) => format!("{}_at", self.printer.name(v)),
            };
            out.open(format!("\n{public}"));
            out.line(estimate.text());
            out.line(format!(
                "return work < {least} ? 0 : {name}_enter({});",
                list(self.arguments().into_iter().map(passed))
            ));
            out.close();
        }
        Ok(out)
    }

    /// In the program's own memory, for an array that is no table.
    pub(crate) fn strides(&self, variable: VarId) -> Vec<String> {
        let stride = |dimension: &region::Dimension| match &dimension.stride {
            Stride::Elements(stride) => bare(self.printer.expr(stride)),
            Stride::Pointers => unreachable!("only a table has pointers"),
        };
        self.kernel.variables[variable.0].dimensions.iter().map(stride).collect()
    }

    /// The fields of the `stayput_array` for one of the program's variables.
    fn description(&self, variable: VarId, plan: &Plan) -> Result<String> {
        let (own, table, touched) =
            (&self.kernel.variables[variable.0], self.printer.is_table(variable), self.elements(variable, |_| true)?);
        let result = !self.kernel.dataflow.live_out.range()?.extract(&touched.space()?)?.is_empty()?;
        // Rank 0 gets what it reads of such an array into its own, written or not.
        let is_staged = plan
            .distribution
            .as_ref()
            .is_some_and(|distribution| distribution.irregular.way(variable) == Some(Way::Staged));
        let flags = [
            ("WRITTEN", self.is_written(variable)),
            ("RESULT", result),
            ("UNCERTAIN", self.is_uncertain(variable)?),
            ("DOUBTFUL", self.is_doubtful(variable)? || (is_staged && self.is_written(variable))),
            ("REWRITTEN", !table && self.is_rewritten(variable)?),
            ("TABLE", table),
            (
                "GUESSED",
                self.kernel
                    .speculation
                    .iter()
                    .flat_map(|speculation| &speculation.lengths)
                    .any(|each| each.0 == variable),
            ),
        ];
        let flags = flags.iter().filter(|flag| flag.1).map(|flag| format!("STAYPUT_{}", flag.0));
        let flags: Vec<String> = flags.collect();
        let kind = match own.ty {
            Type::Int { signed: true, .. } => 'i',
            Type::Int { .. } | Type::Bool => 'u',
            Type::Real(_) => 'f',
            Type::Complex(_) => 'c',
        };
        let mut fields = format!("{},\n    .kind = '{kind}'", self.box_fields(variable, &[touched])?);
        if !flags.is_empty() {
            fields += &format!(", .flags = {}", flags.join(" | "));
        }
        fields += &own.record.map_or(String::new(), |record| format!(", .record = {}", record + 1));
        fields += &format!(", .{} = (char *){}_at", if table { "table" } else { "base" }, self.printer.name(variable));
        if own.is_columnwise() {
            fields += &format!(", .firsts = firsts{}", variable.0);
        }
        if !table && !own.dimensions.is_empty() {
            fields += &format!(", .stride = {{{}}}", list(self.strides(variable)));
        }
        Ok(fields)
    }
}
