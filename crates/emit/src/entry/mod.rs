//! The function that the user's code calls. It tests what the model assumed, and hands the kernel to the runtime.

mod arrays;
mod descriptor;
mod dry_run;
mod index_ranges;
mod rows;
mod scatter;
mod speculation;

use crate::c::{
    Block, Expr, Item, Variable, address, apply, array_of, call, fields, ge, list, lt, name, not, or, pointer, select,
    var,
};
use crate::emitter::{Emitter, HIDDEN, Role};
use crate::formula::{parameter, test};
use crate::function::{Function, Options};
use isl::Result;
use plan::{Plan, Scope};
use region::{Argument, Gate, VarId};
use std::collections::BTreeSet;

impl Emitter<'_> {
    fn arguments(&self) -> Vec<Argument> {
        let arrays = self.arrays.iter().copied().filter(|array| !self.is_list(*array));
        let lengths = || self.kernel.speculation.iter().flat_map(|speculation| &speculation.lengths);
        let values = self.values.iter().copied().filter(|value| lengths().all(|each| each.1 != *value));
        values.map(Argument::Value).chain(arrays.chain(self.exposed()).map(Argument::Address)).collect()
    }

    fn parameter_for(&self, argument: Argument) -> Variable {
        match argument {
            Argument::Value(variable) => self.scalar(variable),
            Argument::Address(variable) => pointer("const volatile void", self.source.address(variable)),
        }
    }

    /// Declares the kernel's parameters: the sizes in its bounds. Those that go unused may lack their inputs.
    fn sizes(&self) -> Block {
        let mut out = Block::new();
        for (k, size) in self.kernel.parameters.iter().enumerate() {
            out.constants([(parameter(k), self.source.expr(&size.value))]);
        }
        out
    }

    pub fn whole_kernel(mut self, plan: &Plan, options: &Options) -> Result<Function> {
        let (kernel, scope) = (self.kernel, Scope::new(self.kernel, 0));
        self.file.items.extend(self.complex.then_some(Item::Include("complex.h")));
        self.file
            .items
            .push(Item::Comment(format!("---- The loops at line {} of {} ----", kernel.span.line, options.file)));
        self.values_type();
        self.file.items.extend(self.tables.iter().map(|table| Item::Variable(self.source.declaration(*table))));
        if let Some(speculation) = &kernel.speculation {
            // It is never cleared, so calls from several threads can share it, and a misspeculation is not repeated.
            self.file.items.push(Item::Variable(var("static _Atomic int", self.source.name(speculation.failed))));
        }
        self.allow_idle_stores()?;
        let (local, role) =
            (self.subtree(&plan.local, &scope)?, Role::computing("local", "Runs the kernel in this process."));
        let mut functions =
            fields! { local: self.callback(role, vec![pointer("const stayput_array", "arrays")], local) };
        functions.extend(self.rows(options.check || kernel.speculation.is_some())?);
        functions.extend(self.distributions(plan)?);
        self.register(plan, options, functions)?;
        let work = Expr::from(&plan::cost::work(&scope, &plan.local)?);
        self.entry(&work, plan, options)?;
        let afterwards = options.check.then(|| self.global("compare"));
        if let Some(name) = &afterwards {
            let (summary, body) =
                ("Compares the kernel's results with the source's.", call!("stayput_compare", self.global("kernel")));
            self.file.define(summary, &format!("{HIDDEN} void"), name, Vec::new(), body.into());
        }
        // What the clock may move must not choose between two arithmetics.
        let gate = if options.rounds_otherwise { None } else { self.gate(work) };
        let arguments = self.arguments().into_iter().map(|argument| kernel.passed(argument)).collect();
        Ok(Function { arguments, afterwards, gate, file: self.file })
    }

    /// Writes the test for enough work as a function of its own, unless the work is known only later.
    fn gate(&mut self, work: Expr) -> Option<Gate> {
        let (used, passed, mut scalars) = (work.names(), self.arguments(), BTreeSet::<VarId>::new());
        for (_, size) in self.kernel.parameters.iter().enumerate().filter(|(k, _)| used.contains(&parameter(*k))) {
            size.value.walk_places(&mut |place| _ = scalars.insert(place.variable));
        }
        if !scalars.iter().all(|scalar| passed.contains(&Argument::Value(*scalar))) {
            return None;
        }
        let (function, parameters) =
            (self.global("is_large"), scalars.iter().map(|scalar| self.scalar(*scalar)).collect());
        let mut body = self.sizes();
        body.finish(ge(work, "stayput_least_work"));
        self.file.define(
            "Whether a call would have enough work.",
            &format!("{HIDDEN} int"),
            &function,
            parameters,
            body,
        );
        Some(Gate {
            function,
            arguments: scalars.into_iter().map(|v| self.kernel.passed(Argument::Value(v))).collect(),
        })
    }

    fn entry(&mut self, work: &Expr, plan: &Plan, options: &Options) -> Result<()> {
        let (kernel, public) = (self.kernel, format!("{HIDDEN} int"));
        // The usual limit is lifted for a report, which must change no bit.
        let is_short = lt("work", if options.rounds_otherwise { 0.into() } else { name("stayput_least_work") });
        let mut estimate = self.sizes();
        let assumed = test(&kernel.assumptions)?;
        let work = if assumed.as_int() == Some(1) { work.clone() } else { select(not(assumed), -1, work) };
        estimate.constant(var("double", "work").init(work));
        let body = self.tests_and_call(plan, estimate.clone(), &is_short)?;
        let parameters = Vec::from_iter(self.arguments().into_iter().map(|argument| self.parameter_for(argument)));
        let summary = "Tests the arguments, and runs the kernel. Zero means that the source must run instead.";
        if !kernel.inspection.is_empty() || kernel.speculation.is_some() {
            self.file.define(summary, &public, &self.name, parameters, body);
            return Ok(());
        }
        // The shortest calls end in a function that has no registers to save.
        let inner = &self.global("enter");
        estimate.finish(select(is_short, 0, apply(inner, parameters.iter().map(|parameter| name(&parameter.name)))));
        self.file.define(summary, "STAYPUT_NOINLINE static int", inner, parameters.clone(), body);
        self.file.define(
            "What the program calls. It leaves short calls to the source.",
            &public,
            &self.name,
            parameters,
            estimate,
        );
        Ok(())
    }

    /// `estimate` declares the sizes and the `work`.
    fn tests_and_call(&mut self, plan: &Plan, estimate: Block, is_short: &Expr) -> Result<Block> {
        let (kernel, registered, mut out) = (self.kernel, &self.global("kernel"), Block::new());
        self.find_index_ranges(&mut out)?;
        kernel.speculation.iter().for_each(|speculation| self.speculate_lengths(&mut out, speculation));
        out.append(estimate);
        let sizes = array_of("const long", (0..kernel.parameters.len()).map(|k| parameter(k).into()).collect());
        out.return_if(or(is_short, not(call!("stayput_worth", registered, "work", sizes))), 0);
        self.require_little_scratch(&mut out, &plan.local)?;
        self.require_steady_bins(&mut out)?;
        self.fill_bins(&mut out)?;
        let values = Vec::from_iter(self.value_fields().into_iter().map(|field| name(field.name)));
        out.declare(var(self.global("values"), "values").constant().init(if values.is_empty() {
            list([0])
        } else {
            list(values)
        }));
        self.describe_arrays(&mut out, plan)?;
        let run = match &kernel.speculation {
            Some(speculation) => {
                let failed = address(self.source.name(speculation.failed));
                call!("stayput_speculate", registered, address("values"), "arrays", "work", failed)
            }
            None => call!("stayput_run", registered, address("values"), "arrays", "work"),
        };
        out.finish(match kernel.scatter_inspectors.len() {
            0 => run,
            count => call!("stayput_end_bins", "bins", count, run),
        });
        Ok(out)
    }
}
