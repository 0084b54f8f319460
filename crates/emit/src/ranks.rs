//! What the runtime needs to share a kernel among ranks: its phases and messages, a rank's storage, and the costs.

use crate::code::{Code, amount, formula, list};
use crate::elements::Run;
use crate::sums::Company;
use crate::writer::Writer;
use isl::Result;
use plan::cost::{DistributionCost, work};
use plan::{Between, Distribution, Phase, Pipeline, Schedule, Scope, TIME_TILE_STEPS, Transfer, Way};

const BOX_OF_ROUND: &str =
    "const long *const cut = ranks->cuts + ranks->round * ranks->period, lo0 = cut[0], hi0 = cut[1] - 1;";

/// Declares the corners of a box, which the array `from` holds.
fn corners(axes: usize, prefix: &str, from: &str) -> Vec<(String, String)> {
    (0..2 * axes).map(|k| (format!("{prefix}{}{}", ["lo", "hi"][k % 2], k / 2), format!("{from}[{k}]"))).collect()
}

impl Writer<'_> {
    /// Writes the functions, and gives the fields of the kernel's description that name them.
    pub(crate) fn distribution(&mut self, distribution: &Distribution) -> Result<String> {
        let (estimate, storage) = (self.estimate(distribution)?, self.storage(distribution)?);
        // A rehearsal has no data to inspect.
        let (mut inspector, mut temporaries) = (String::new(), String::new());
        if !self.rehearsing {
            temporaries = self.temporaries(distribution)?;
            self.printer.irregular = distribution.irregular.clone();
            inspector = self.irregular(distribution)?;
        }
        self.in_rounds = distribution.allows_cyclic && !distribution.cyclic;
        let (run, alignment_targets) = (self.phases(distribution, "spread")?, self.alignment_targets(distribution));
        self.printer.irregular = Default::default();
        let cyclic = u8::from(distribution.cyclic);
        let (axes, fast_axes, (depth, slope)) =
            (distribution.grid.len(), distribution.fast_axes, distribution.time_tiles());
        Ok(format!(
            ".axes = {axes}, .fast_axes = {fast_axes}, .cyclic = {cyclic}, .depth = {depth}, .slope = {slope}, \
             .overhang = {}, .calls_libm = {}, .adds_in_strips = {},\n.estimate = {estimate}, .storage = {storage}, .spread = {run},{temporaries}{inspector}{alignment_targets}",
            distribution.overhang(),
            u8::from(crate::errors::calls_libm(self.kernel)),
            u8::from(distribution.adds_in_strips())
        ))
    }

    pub(crate) fn own_box(&mut self, out: &mut Code, axes: usize) {
        self.constants(
            out,
            &[corners(axes, "", "ranks->box"), vec![(TIME_TILE_STEPS.into(), "ranks->depth".into())]].concat(),
        );
    }

    pub(crate) fn phases(&mut self, distribution: &Distribution, role: &str) -> Result<String> {
        let (axes, visible, mut out) = (distribution.grid.len(), self.visible.len(), Code::default());
        self.own_box(&mut out, axes);
        if !self.printer.irregular.0.is_empty() {
            out.line("stayput_irregular *const irregular = ranks->irregular;");
            self.visible.push(("stayput_irregular *".into(), "irregular".into()));
        }
        for delivery in &distribution.entry {
            let shared: usize = delivery.shared.iter().map(|axis| 1 << axis).sum();
            let call = self.transfers(std::slice::from_ref(&delivery.transfer), axes)?;
            talk(&mut out, &format!("STAYPUT_ENTRY, .shared = {shared}"), &call);
        }
        self.schedule(&mut out, &distribution.schedule, &Scope::new(self.kernel, axes).on_rank(&distribution.reach))?;
        // Rank 0 wants all last values.
        let irregular = std::mem::take(&mut self.printer.irregular);
        talk(&mut out, "STAYPUT_EXIT", &self.transfers(&distribution.exit, axes)?);
        self.printer.irregular = irregular;
        self.visible.truncate(visible);
        Ok(self.callback(role, "const stayput_array *arrays, stayput_ranks *ranks", &out))
    }

    pub(crate) fn phase(&mut self, out: &mut Code, phase: &Phase, scope: &Scope) -> Result<()> {
        let has_data = !self.printer.irregular.0.is_empty();
        if has_data {
            self.gets(out, phase)?;
        }
        self.compute_and_talk(out, phase, scope)?;
        if has_data { self.puts(out, phase, scope) } else { Ok(()) }
    }

    fn compute_and_talk(&mut self, out: &mut Code, phase: &Phase, scope: &Scope) -> Result<()> {
        let (visible, exchange) = (self.visible.len(), self.transfers(&phase.transfers, scope.axes())?);
        if self.counting || (phase.pipeline.is_none() && phase.transfers.is_empty()) {
            return self.compute(out, phase, scope);
        }
        let distances = list(phase.distances.iter().map(|distance| distance.unwrap_or(-1).to_string()));
        out.open("");
        out.line(format!("static const long distance[STAYPUT_AXES] = {{{distances}}};"));
        if phase.edges_first && !self.in_rounds {
            out.open("for (stayput_part part = {.distance = distance}; ranks->part(ranks, &part);)");
            self.shadow(out, &corners(scope.axes(), "", "part.box"));
            self.schedule(out, &phase.body, &phase.inside(scope))?;
            out.open("if (part.last_edge)");
            talk_near(out, "STAYPUT_EXPECT", &exchange);
            talk_near(out, "STAYPUT_SEND", &exchange);
            out.close();
            out.close();
        } else {
            let answers_early = phase.pipeline.as_ref().is_some_and(|pipeline| pipeline.answers_early);
            let answer = (answers_early && !self.in_rounds).then_some(&exchange);
            match &phase.pipeline {
                // In an elimination the runtime takes all boxes through each strip. Any other pipeline finishes one box
                // after the other.
                Some(pipeline) => {
                    each_round(out, self.in_rounds, |out| self.strips(out, phase, pipeline, scope, answer))?
                }
                None => self.compute(out, phase, scope)?,
            }
            let peers = if answer.is_some() { ".peers = STAYPUT_NOT_UPSTREAM" } else { ".all_rounds = 1" };
            talk_near(out, &format!("STAYPUT_SEND, {peers}"), &exchange);
        }
        talk_near(out, "STAYPUT_RECEIVE, .all_rounds = 1", &exchange);
        out.close();
        self.visible.truncate(visible);
        Ok(())
    }

    fn compute(&mut self, out: &mut Code, phase: &Phase, scope: &Scope) -> Result<()> {
        if let (Some(chain), Schedule::Sum(statement), false) = (phase.chain, &phase.body, self.rehearsing) {
            return self.sum(out, *statement, &phase.inside(scope), Company::Ranks(chain));
        }
        let in_rounds = self.in_rounds;
        each_round(out, in_rounds, |out| self.schedule(out, &phase.body, &phase.inside(scope)))
    }

    /// Gives new values to constants that are visible already.
    fn shadow(&mut self, out: &mut Code, constants: &[(String, String)]) {
        let visible = self.visible.len();
        self.constants(out, constants);
        self.visible.truncate(visible);
    }

    /// `answer` packs what the ranks upstream get within the last strip.
    fn strips(
        &mut self,
        out: &mut Code,
        phase: &Phase,
        pipeline: &Pipeline,
        scope: &Scope,
        answer: Option<&Code>,
    ) -> Result<()> {
        let (line, level) = (scope.on_rank(&phase.owns.without(&pipeline.crossed)), scope.level());
        let rows = line.range(&phase.body.statements(), &pipeline.grain)?;
        let bits = |axes: &[usize]| axes.iter().map(|axis| 1 << axis).sum::<usize>();
        let between = match pipeline.between {
            Between::Streams => "STREAMS",
            Between::Stalls => "STALLS",
            Between::Drains => "DRAINS",
        };
        out.line(format!(
            "stayput_pipe pipe = {{\n    .number = {}, .crossed = {}, .backward = {}, .between = STAYPUT_{between}, .tile = {},\n    \
             .per_round = {}, .first = {},\n    .last = {},\n    .work = {},\n    .runs = {}, .epochs = {}{}{}}};",
            self.pipelines,
            bits(&pipeline.crossed),
            bits(&pipeline.backward),
            tile_size(&phase.body, &pipeline.grain).unwrap_or(1),
            u8::from(self.in_rounds),
            formula(&rows.first),
            formula(&rows.last),
            amount(&work(&line, &phase.body)?),
            amount(&pipeline.runs),
            pipeline.time_tiles,
            pipeline.least_offset.map_or(String::new(), |lead| format!(",\n    .recedes = 1, .lead = {lead}")),
            answer.map_or("", |_| ",\n    .answers = distance"),
        ));
        self.pipelines += 1;
        out.open("while (ranks->strip(ranks, &pipe))");
        self.constants(out, &[(format!("lo{level}"), "pipe.lo".into()), (format!("hi{level}"), "pipe.hi".into())]);
        let call = self.transfers(&pipeline.transfers, scope.axes())?;
        out.line(BOX_OF_ROUND);
        talk_near(out, "STAYPUT_RECEIVE", &call);
        if let Some(answer) = answer {
            out.open("for (stayput_part part = {.distance = distance, .pipe = &pipe}; ranks->part(ranks, &part);)");
            self.shadow(out, &corners(1, "", "part.box"));
            self.schedule(out, &phase.body, &phase.inside(scope))?;
            out.open("if (part.last_edge)");
            talk_near(out, "STAYPUT_SEND, .peers = STAYPUT_UPSTREAM", answer);
            out.close();
            out.close();
        } else {
            self.schedule(out, &phase.body, &phase.inside(scope))?;
        }
        talk_near(out, "STAYPUT_SEND", &call);
        out.close();
        Ok(())
    }

    /// Writes the function that packs these transfers on one side and unpacks them on the other, and gives its call.
    fn transfers(&mut self, transfers: &[Transfer], axes: usize) -> Result<Code> {
        let (mut call, mut body) = (Code::default(), Code::default());
        if transfers.is_empty() || self.counting {
            return Ok(call);
        }
        // The sender's corners take the place of the rank's own.
        let outside = self.visible.clone();
        let both = [corners(axes, "", "talk->from"), corners(axes, "to_", "talk->to")].concat();
        self.constants(&mut body, &both);
        self.visible.retain(|visible| both.iter().all(|corner| corner.0 != visible.1));
        self.visible.push(("stayput_talk *".into(), "talk".into()));
        for transfer @ &Transfer { variable, .. } in transfers {
            let size = self.kernel.variables[variable.0].ty.bytes();
            let last = self.kernel.variables[variable.0].dimensions.len().checked_sub(1);
            let stride = last.map_or("1".into(), |d| self.printer.stride(variable, d));
            self.wanted_runs(&mut body, transfer, &|Run { subscripts, count }| {
                let first = self.printer.element(variable, &subscripts);
                format!("talk->ranks->move(talk, &{first}, {count}, {stride}, {size});")
            })?;
        }
        self.outline(&mut call, "transfer", &body);
        self.visible = outside;
        Ok(call)
    }

    fn storage(&mut self, distribution: &Distribution) -> Result<String> {
        let (axes, visible, mut out) = (distribution.grid.len(), self.visible.len(), Code::default());
        self.own_box(&mut out, axes);
        self.constants(&mut out, &corners(axes, "to_", "ranks->box"));
        let (scope, statements) =
            (Scope::new(self.kernel, axes).on_rank(&distribution.reach), distribution.schedule.statements());
        for (k, &variable) in self.arrays.iter().enumerate() {
            // A rank also holds what it only passes on.
            let mut elements = distribution
                .entry
                .iter()
                .filter(|delivery| delivery.transfer.variable == variable && !delivery.shared.is_empty())
                .map(|delivery| delivery.transfer.elements.clone())
                .collect::<Vec<_>>();
            let stores = |&s: &usize| distribution.irregular.gets(self.kernel, s, variable) != Some(Way::Direct);
            elements.extend(scope.touched(&statements.iter().copied().filter(stores).collect::<Vec<_>>(), variable)?);
            let last = self.kernel.variables[variable.0].dimensions.len().checked_sub(1);
            let stride = last
                .and_then(|d| Some(format!(", .stride[{d}] = {}", self.printer.fixed_stride(variable, d)?)))
                .unwrap_or_default();
            out.line(format!("arrays[{k}] = (stayput_array){{{}{stride}}};", self.box_fields(variable, &elements)?));
        }
        for k in self.arrays.len()..self.arrays.len() + self.exposed().len() {
            out.line(format!("arrays[{k}] = (stayput_array){{.size = 1}};"));
        }
        self.visible.truncate(visible);
        Ok(self.callback("storage", "stayput_array *arrays, const stayput_ranks *ranks", &out))
    }

    fn estimate(&mut self, distribution: &Distribution) -> Result<String> {
        let (axes, visible, mut out) = (distribution.grid.len(), self.visible.len(), Code::default());
        let cost = DistributionCost::of(self.kernel, distribution)?;
        self.constants(&mut out, &corners(axes, "", "box"));
        self.constants(&mut out, &(0..axes).map(|k| (format!("to_lo{k}"), format!("hi{k} + 1"))).collect::<Vec<_>>());
        for (field, value) in [
            ("shared_work", &cost.shared_work),
            ("serial_work", &cost.serial_work),
            ("phases", &cost.phases),
            ("steps", &cost.steps),
            ("live_bytes", &cost.live_bytes),
            ("held_bytes", &cost.held_bytes),
            ("term_bytes", &cost.term_bytes),
        ] {
            out.line(format!("estimate->{field} = {};", amount(value)));
        }
        for (k, axis) in distribution.grid.iter().enumerate() {
            let cells = Scope::new(self.kernel, axes).range(&distribution.schedule.statements(), axis)?;
            out.line(format!("estimate->cut_bytes[{k}] = {};", amount(&cost.cut_bytes[k])));
            out.line(format!(
                "estimate->first[{k}] = {};\nestimate->last[{k}] = {};",
                formula(&cells.first),
                formula(&cells.last)
            ));
            if let Some((size, start)) = distribution.chunks(self.kernel, k) {
                let start = start.spell(&|_| "0".into(), &|k| format!("p{k}"));
                out.line(format!("estimate->chunk[{k}] = {size}, estimate->chunk_start[{k}] = {start};"));
            }
        }
        self.visible.truncate(visible);
        Ok(self.callback("estimate", "const long *box, stayput_estimate *estimate", &out))
    }
}

/// Writes `body`, and if `wanted` a loop over the rank's boxes around it.
fn each_round(out: &mut Code, wanted: bool, body: impl FnOnce(&mut Code) -> Result<()>) -> Result<()> {
    if !wanted {
        return body(out);
    }
    out.open("for (ranks->round = 0; ranks->round < ranks->rounds; ranks->round++)");
    out.line(BOX_OF_ROUND);
    body(out)?;
    out.close();
    out.line("ranks->round = 0;");
    Ok(())
}

fn talk(out: &mut Code, kind: &str, call: &Code) {
    if !call.text().is_empty() {
        out.line(format!(
            "for (stayput_talk turns = {{.ranks = ranks, .kind = {kind}}}, *talk = &turns; ranks->turn(talk);)\n    {}",
            call.text()
        ));
    }
}

/// With the peers that the phase's `distance` allows.
fn talk_near(out: &mut Code, kind: &str, call: &Code) {
    talk(out, &format!("{kind}, .distance = distance"), call);
}

/// The size of the outermost tiles that count with the same loop as `axis`.
fn tile_size(schedule: &Schedule, axis: &plan::ScheduleDim) -> Option<i64> {
    let alike = |strip: &&plan::Strip| {
        strip.dim.0.iter().all(|(s, own)| own.innermost_counter() == axis.of(*s).innermost_counter())
    };
    let own = if let Schedule::Tiles { strips, .. } = schedule {
        strips.iter().find(alike).map(|strip| strip.size)
    } else {
        None
    };
    own.or_else(|| schedule.children().into_iter().filter_map(|child| tile_size(child, axis)).max())
}
