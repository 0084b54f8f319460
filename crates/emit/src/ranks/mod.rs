//! The functions by which the runtime distributes a kernel: a rank's work, its storage, and the costs.

mod alignment;
mod irregular;

use crate::c::{
    Block, Expr, Fields, Item, Name, Variable, address, arrow, call, cast, fields, item, list, name, pointer, prefix,
    record, var,
};
use crate::emitter::{Emitter, Mode, Role};
use crate::formula::of_parameters;
use crate::schedule::{corners, exchange, temporary_bytes};
use crate::source::errno::calls_libm;
use isl::Result;
use plan::cost::{Amount, Buffer, DistributionCost, Term, buffers};
use plan::{Distribution, Plan, Range, Scope, TIME_TILE_STEPS, Way};
use region::VarId;

fn arrays_parameter() -> Variable {
    pointer("const stayput_array", "arrays")
}

fn ranks_parameter() -> Variable {
    pointer("const stayput_ranks", "ranks")
}

impl<'k> Emitter<'k> {
    /// Writes the functions, and gives the fields of the kernel's descriptor that name them.
    pub fn distributions(&mut self, plan: &Plan) -> Result<Fields> {
        let mut fields = plan.distribution.as_ref().map_or(Ok(Vec::new()), |first| self.distribution(first))?;
        if let Some(alternative) = &plan.alternative {
            self.variant = "alternative_";
            let (descriptor, name) =
                ([self.identity(), self.distribution(alternative)?].concat(), self.global("alternative"));
            self.variant = "";
            self.file.items.push(Item::Variable(var("static const stayput_kernel", &name).init(record(descriptor))));
            fields.extend(fields! { alternative: address(name) });
        }
        Ok(fields)
    }

    fn distribution(&mut self, distribution: &Distribution) -> Result<Fields> {
        let (depth, slope) = distribution.time_tiles();
        let mut fields = fields! {
            axes: distribution.grid.len(),
            fast_axes: distribution.fast_axes,
            cyclic: distribution.cyclic,
            relays: distribution.relays,
            redistributes: distribution.redistributes,
            depth: depth,
            slope: slope,
            overhang: distribution.overhang(),
            calls_libm: calls_libm(self.kernel),
            estimate: self.estimate(distribution)?,
            storage: self.storage(distribution)?,
        };
        // A dry run has no data to inspect.
        if self.mode == Mode::Run {
            fields.extend(self.temporaries(distribution)?);
            self.source.irregular = distribution.irregular.clone();
            fields.extend(self.irregular(distribution)?);
        }
        self.in_rounds = distribution.allows_cyclic && !distribution.cyclic;
        let role = Role::bookkeeping("distributed", "Runs one rank's part of the kernel, from entry to exit.");
        fields.extend(fields! { distributed: self.phases(distribution, role)? });
        fields.extend(self.alignments(distribution));
        self.source.irregular = Default::default();
        Ok(fields)
    }

    fn on_rank(&self, distribution: &Distribution) -> Scope<'k> {
        Scope::new(self.kernel, distribution.grid.len()).on_rank(&distribution.reach)
    }

    /// Writes the body of a function that sees the corners of the rank's box.
    fn in_box(
        &mut self,
        distribution: &Distribution,
        write: impl FnOnce(&mut Self, &mut Block) -> Result<()>,
    ) -> Result<Block> {
        self.scoped(|this, out| {
            this.constants(out, corners(distribution.grid.len(), "", &arrow("ranks", "box")));
            this.constants(out, vec![(TIME_TILE_STEPS.into(), arrow("ranks", "depth"))]);
            write(this, out)
        })
    }

    fn phases(&mut self, distribution: &Distribution, role: Role) -> Result<Name> {
        let axes = distribution.grid.len();
        let body = self.in_box(distribution, |this, out| {
            if !this.source.irregular.0.is_empty() {
                let irregular = pointer("stayput_irregular", "irregular");
                out.declare(irregular.clone().constant().init(arrow("ranks", "irregular")));
                this.show(irregular);
            }
            for delivery in &distribution.entry {
                let shared: usize = delivery.shared.iter().map(|axis| 1 << axis).sum();
                let transfers = this.transfers(std::slice::from_ref(&delivery.transfer), axes)?;
                exchange(out, "STAYPUT_ENTRY", fields! { shared: shared }, &transfers);
            }
            this.schedule(out, &distribution.schedule, &this.on_rank(distribution))?;
            // Rank 0 wants all last values.
            let irregular = std::mem::take(&mut this.source.irregular);
            exchange(out, "STAYPUT_EXIT", Vec::new(), &this.transfers(&distribution.exit, axes)?);
            this.source.irregular = irregular;
            Ok(())
        })?;
        Ok(self.callback(role, vec![arrays_parameter(), pointer("stayput_ranks", "ranks")], body))
    }

    fn storage(&mut self, distribution: &Distribution) -> Result<Name> {
        let body = self.in_box(distribution, |this, out| {
            out.constants(corners(distribution.grid.len(), "to_", &arrow("ranks", "box")));
            let boxes = this.arrays.iter().map(|&variable| this.stored_box(distribution, variable));
            for (k, fields) in boxes.chain(this.exposed().iter().map(|_| Ok(fields! { size: 1 }))).enumerate() {
                out.assign(item("arrays", k), cast("stayput_array", record(fields?)));
            }
            Ok(())
        })?;
        let role = Role::bookkeeping("storage", "Finds the box of each array that a rank must hold.");
        Ok(self.callback(role, vec![pointer("stayput_array", "arrays"), ranks_parameter()], body))
    }

    fn stored_box(&self, distribution: &Distribution, variable: VarId) -> Result<Fields> {
        // A rank also holds what it only passes on.
        let passed_on =
            distribution.entry.iter().filter(|each| each.transfer.variable == variable && !each.shared.is_empty());
        let mut elements = Vec::from_iter(passed_on.map(|delivery| delivery.transfer.elements.clone()));
        let mut statements = distribution.schedule.statements();
        statements.retain(|&s| distribution.irregular.gets(self.kernel, s, variable) != Some(Way::Direct));
        elements.extend(self.on_rank(distribution).touched(&statements, variable)?);
        let mut fields = self.box_fields(variable, &elements)?;
        if let Some(last) = self.kernel.variables[variable.0].dimensions.len().checked_sub(1)
            && let Some(stride) = self.source.fixed_stride(variable, last)
        {
            fields.extend(fields! { stride: list(std::iter::repeat_n(0, last).chain([stride])) });
        }
        Ok(fields)
    }

    /// Writes the function that bounds a rank's temporaries, if there are any.
    fn temporaries(&mut self, distribution: &Distribution) -> Result<Fields> {
        let (kernel, scope, schedule) = (self.kernel, self.on_rank(distribution), &distribution.schedule);
        // One is no larger than on all ranks together, nor than all that this rank ever touches of it.
        let on_rank = |buffer: &Buffer| {
            let (array, touched) =
                (&kernel.variables[buffer.variable.0], scope.touched(&schedule.statements(), buffer.variable)?);
            let sides = (0..array.dimensions.len()).map(|d| Range::tight(&touched, d)).collect::<Result<_>>()?;
            Ok(call!("fmin", &buffer.least, &Amount(vec![Term { factor: array.ty.bytes() as f64, sides }])))
        };
        let all = buffers(&Scope::new(kernel, distribution.grid.len()), schedule)?;
        let Some((once, each)) = temporary_bytes(&all, schedule, on_rank)? else { return Ok(Vec::new()) };
        let body = self.in_box(distribution, |_, out| {
            out.assign(prefix("*", "once"), once);
            out.assign(prefix("*", "each"), each);
            Ok(())
        })?;
        let role =
            Role::bookkeeping("temporaries", "Bounds the bytes of a rank's temporaries: once, and for each thread.");
        let parameters = vec![ranks_parameter(), pointer("double", "once"), pointer("double", "each")];
        Ok(fields! { temporaries: self.callback(role, parameters, body) })
    }

    fn estimate(&mut self, distribution: &Distribution) -> Result<Name> {
        let (axes, cost, mut out) =
            (distribution.grid.len(), DistributionCost::of(self.kernel, distribution)?, Block::new());
        out.constants(corners(axes, "", &name("box")));
        out.constants((0..axes).map(|k| (format!("to_lo{k}").into(), name(format!("hi{k}")) + 1)));
        let figures = fields! {
            shared_work: &cost.shared_work,
            serial_work: &cost.serial_work,
            phases: &cost.phases,
            steps: &cost.steps,
            live_bytes: &cost.live_bytes,
            held_bytes: &cost.held_bytes,
            term_bytes: &cost.term_bytes,
        };
        figures.into_iter().for_each(|(field, value)| out.assign(arrow("estimate", field), value));
        for (k, axis) in distribution.grid.iter().enumerate() {
            let cells = Scope::new(self.kernel, axes).range(&distribution.schedule.statements(), axis)?;
            let mut along: Vec<(Name, Expr)> =
                fields! { cut_bytes: &cost.cut_bytes[k], first: &cells.first, last: &cells.last };
            if let Some(drained) = Some(&cost.drained[k]).filter(|drained| !drained.runs.0.is_empty()) {
                along.extend(
                    fields! { drains: &drained.runs, drained_rows: &drained.rows, drained_work: &drained.work },
                );
            }
            if let Some((size, start)) = distribution.chunks(self.kernel, k) {
                along.extend(fields! { chunk: size, chunk_start: of_parameters(&start) });
            }
            along.into_iter().for_each(|(field, value)| out.assign(item(arrow("estimate", field), k), value));
        }
        let role = Role::bookkeeping("estimate", "Gives the cost model's figures for one box of the grid of ranks.");
        Ok(self.callback(role, vec![pointer("const long", "box"), pointer("stayput_estimate", "estimate")], out))
    }
}
