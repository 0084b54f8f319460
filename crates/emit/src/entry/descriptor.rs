//! The `stayput_kernel` that tells the runtime about a kernel, and the struct of its values.

use crate::c::{Block, Expr, Fields, Item, Name, address, call, fields, list, pointer, record, string, token, var};
use crate::emitter::{CONSTRUCTOR, Emitter};
use crate::function::Options;
use crate::source::errno::is_conditional;
use isl::Result;
use plan::{Plan, Schedule};
use region::{Kernel, Node, NodeKind};

impl Emitter<'_> {
    pub fn values_type(&mut self) {
        let texts = self.values.iter().map(|_| None).chain(self.kernel.parameters.iter().map(|size| Some(&size.text)));
        let comments = texts.map(|text| text.filter(|text| crate::c::identifier(text) != **text).cloned());
        let mut fields = Vec::from_iter(self.value_fields().into_iter().zip(comments));
        if fields.is_empty() {
            fields.push((var("char", "none"), None));
        }
        self.file
            .items
            .push(Item::Comment("The scalars that the kernel reads, and the sizes that its bounds use.".into()));
        self.file.items.push(Item::Struct(self.global("values"), fields));
    }

    /// The fields by which ranks know a kernel and its arguments.
    pub fn identity(&self) -> Fields {
        fields! {
            name: string(&self.name),
            arrays: self.arrays.len() + self.exposed().len(),
            values_size: call!("sizeof", token(self.global("values"))),
        }
    }

    /// Writes the constructor. `functions` are the fields that name what the runtime calls.
    pub fn register(&mut self, plan: &Plan, options: &Options, functions: Fields) -> Result<()> {
        let (kernel, mut body) = (self.kernel, Block::new());
        let mut fields = self.identity();
        fields.extend(fields! { file: string(&options.file), line: options.line });
        fields.extend(functions);
        fields.extend(self.reported(&mut body, plan, options)?);
        let (inspects, packs) =
            (!kernel.inspection.is_empty(), self.arrays.iter().any(|array| self.source.is_table(*array)));
        let flags = fields! {
            check: options.check,
            speculates: speculates(kernel, plan),
            rounds_otherwise: options.rounds_otherwise,
            chooses_constant: crate::source::folding::chooses_constant(kernel),
            inspects: inspects,
            has_dear_entry: inspects || packs || kernel.speculation.is_some() || !kernel.scatter_inspectors.is_empty(),
        };
        fields.extend(flags.into_iter().filter(|flag| flag.1 != 0.into()));
        body.declare(var("static const stayput_kernel", "kernel").init(record(fields)));
        body.assign(self.global("kernel"), call!("stayput_register", address("kernel")));
        self.file.items.push(Item::Variable(pointer("static stayput_kernel", self.global("kernel"))));
        self.file.define(
            "Tells the runtime about the kernel.",
            CONSTRUCTOR,
            &self.global("register"),
            Vec::new(),
            body,
        );
        Ok(())
    }

    /// The fields for the run's report. It declares their tables of sizes and tasks.
    fn reported(&self, out: &mut Block, plan: &Plan, options: &Options) -> Result<Fields> {
        let kernel = self.kernel;
        let mut fields = fields! { source: string(&options.source), kernel_line: kernel.span.line };
        fields.extend(options.profile.iter().flat_map(|path| fields! { profile: string(path) }));
        let sizes = kernel.parameters.iter().map(|size| record(fields! { name: string(&size.text) })).collect();
        let placed = plan.distribution.as_ref().map(|distribution| plan::task_processors(kernel, distribution));
        let tasks = placed
            .transpose()?
            .into_iter()
            .flatten()
            .map(|(name, cell)| record(fields! { name: string(&name), cell: cell }));
        let tables: [(&str, Vec<Expr>); 2] = [("size", sizes), ("task", tasks.collect())];
        for (kind, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            let table = Name::from(format!("{kind}s"));
            fields.extend([(format!("{kind}_count").into(), rows.len().into()), (table.clone(), (&table).into())]);
            out.declare(var(format!("static stayput_{kind}"), table).unsized_array().init(list(rows)));
        }
        Ok(fields)
    }
}

/// Whether it may compute what the source does not: under a condition, which vectors ignore, after a misspeculation,
/// or beyond the edge of a register tile.
fn speculates(kernel: &Kernel, plan: &Plan) -> bool {
    let branches = |node: &Node| {
        matches!(node.kind, NodeKind::If { .. }) || node.expressions().iter().any(|expr| expr.any(&is_conditional))
    };
    let mut schedules =
        [&plan.local].into_iter().chain(plan.distributions().map(|distribution| &distribution.schedule));
    kernel.speculation.is_some()
        || kernel.statements.iter().flat_map(|statement| &statement.body).any(|node| node.any(&branches))
        || schedules.any(|schedule| schedule.any(&|node| matches!(node, Schedule::Product(_))))
}
