//! A program that goes through a kernel's messages without any data, and prints what would be sent.

use crate::c::{Block, Head, address, call, ge, item, name, pointer, prefix, record, var};
use crate::emitter::{Emitter, Mode};
use crate::formula::parameter;
use isl::Result;
use plan::cost::{Sizes, work};
use plan::{Plan, Scope};

impl Emitter<'_> {
    /// The kernel's messages alone, and a `main` that counts them at these sizes, on as many ranks as its argument says.
    pub fn dry_run(&mut self, plan: &Plan, sizes: &Sizes) -> Result<()> {
        self.mode = Mode::DryRun;
        self.values_type();
        let mut kernel = self.identity();
        kernel.extend(self.distributions(plan)?);
        let work = work(&Scope::new(self.kernel, 0), &plan.local)?.evaluate(&|name| sizes.value(name)).unwrap_or(0.0);
        let (values, mut body) =
            (sizes.0.iter().enumerate().map(|(k, &value)| (parameter(k), value.into())), Block::new());
        body.declare(var(self.global("values"), "values").constant().init(record(values.collect())));
        body.declare(var("const stayput_kernel", "kernel").init(record(kernel)));
        let ranks = call!("atoi", item("argv", name("argc") - 1));
        body.repeat(
            Head::new(vec![var("int", "force").init(1)], ge("force", 0), prefix("--", "force")),
            call!("stayput_dry_run", address("kernel"), address("values"), work, ranks, "force"),
        );
        let parameters = vec![var("int", "argc"), pointer("char", "argv").unsized_array()];
        self.file.define(
            "Prints the traffic if ranks are forced, and if they are not.",
            "int",
            "main",
            parameters,
            body,
        );
        Ok(())
    }
}
