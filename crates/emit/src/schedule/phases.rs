//! The phases of a rank: it computes its part, perhaps in the strips of a pipeline, and exchanges what others read.

use super::transfers::corners;
use crate::bounds::strip_ends;
use crate::c::{
    Block, Expr, Fields, Head, address, arrow, assign, call, dot, fields, item, list, lt, pointer, prefix, record, var,
};
use crate::describe;
use crate::emitter::{Emitter, Mode};
use isl::Result;
use plan::cost::work;
use plan::{Between, Phase, Pipeline, Schedule, ScheduleDim, Scope, Strip};

impl Emitter<'_> {
    pub fn phase(&mut self, out: &mut Block, phase: &Phase, scope: &Scope) -> Result<()> {
        let has_data = !self.source.irregular.0.is_empty();
        if has_data {
            self.gets(out, phase)?;
        }
        let transfers = self.transfers(&phase.transfers, scope.axes())?;
        if self.mode == Mode::AccessCount || (phase.pipeline.is_none() && phase.transfers.is_empty()) {
            self.compute(out, phase, scope)?;
        } else {
            out.scope(self.scoped(|this, out| this.compute_and_exchange(out, phase, scope, &transfers))?);
        }
        if has_data { self.puts(out, phase, scope) } else { Ok(()) }
    }

    fn compute_and_exchange(
        &mut self,
        out: &mut Block,
        phase: &Phase,
        scope: &Scope,
        transfers: &Option<Expr>,
    ) -> Result<()> {
        let distances = list(phase.distances.iter().map(|distance| distance.unwrap_or(-1)));
        out.declare(var("static const long", "distance").sized("STAYPUT_AXES").init(distances));
        if phase.edges_first && !self.in_rounds {
            let mut after_edges = Block::new();
            exchange_near(&mut after_edges, "STAYPUT_EXPECT", Vec::new(), transfers);
            exchange_near(&mut after_edges, "STAYPUT_SEND", Vec::new(), transfers);
            self.parts(out, phase, scope, scope.axes(), Vec::new(), after_edges)?;
        } else {
            let answers_early = phase.pipeline.as_ref().is_some_and(|pipeline| pipeline.answers_early);
            let answer = (answers_early && !self.in_rounds).then_some(transfers);
            match &phase.pipeline {
                // In an elimination the runtime takes all boxes through each strip. Any other pipeline finishes one box
                // after the other.
                Some(pipeline) => {
                    let strips = self.strips(phase, pipeline, scope, answer)?;
                    self.in_each_round(out, strips)
                }
                None => self.compute(out, phase, scope)?,
            }
            let peers = if answer.is_some() {
                fields! { peers: "STAYPUT_NOT_UPSTREAM" }
            } else {
                fields! { all_rounds: 1 }
            };
            exchange_near(out, "STAYPUT_SEND", peers, transfers);
        }
        exchange_near(out, "STAYPUT_RECEIVE", fields! { all_rounds: 1 }, transfers);
        Ok(())
    }

    fn compute(&mut self, out: &mut Block, phase: &Phase, scope: &Scope) -> Result<()> {
        if let (Some(chain), Schedule::Sum(statement), Mode::Run) = (phase.chain, &phase.body, self.mode) {
            return self.sum(out, *statement, &phase.inside(scope), Some(chain));
        }
        let body = self.subtree(&phase.body, &phase.inside(scope))?;
        self.in_each_round(out, body);
        Ok(())
    }

    /// Computes a box in parts that the runtime cuts along so many `axes`. `more` are fields of the `stayput_part`.
    fn parts(
        &mut self,
        out: &mut Block,
        phase: &Phase,
        scope: &Scope,
        axes: usize,
        more: Fields,
        after_edges: Block,
    ) -> Result<()> {
        let mut body = Block::new();
        self.constants(&mut body, corners(axes, "", &dot("part", "box")));
        self.schedule(&mut body, &phase.body, &phase.inside(scope))?;
        body.when(dot("part", "last_edge"), after_edges);
        let part = var("stayput_part", "part").init(record([fields! { distance: "distance" }, more].concat()));
        out.comment("The edges of the box go first, so that they travel while its interior is computed.");
        out.repeat(Head::new(vec![part], call!(arrow("ranks", "part"), "ranks", address("part")), None), body);
        Ok(())
    }

    /// `answer` packs what the ranks upstream get within the last strip.
    fn strips(
        &mut self,
        phase: &Phase,
        pipeline: &Pipeline,
        scope: &Scope,
        answer: Option<&Option<Expr>>,
    ) -> Result<Block> {
        let (mut out, mut strip, [lo, hi]) = (Block::new(), Block::new(), strip_ends(scope.level()));
        let mut pipe = self.pipe(phase, pipeline, scope)?;
        pipe.extend(answer.map(|_| ("answers".into(), "distance".into())));
        let along = describe::dimension(self.kernel, &pipeline.grain, &phase.body.statements());
        out.comment(format!("A pipeline of ranks, in strips along {along}."));
        out.declare(var("stayput_pipe", "pipe").init(record(pipe)));
        self.pipelines += 1;
        self.constants(&mut strip, vec![(lo, dot("pipe", "lo")), (hi, dot("pipe", "hi"))]);
        let transfers = self.transfers(&pipeline.transfers, scope.axes())?;
        strip.append(box_of_round());
        exchange_near(&mut strip, "STAYPUT_RECEIVE", Vec::new(), &transfers);
        if let Some(answer) = answer {
            let mut after_edge = Block::new();
            exchange_near(&mut after_edge, "STAYPUT_SEND", fields! { peers: "STAYPUT_UPSTREAM" }, answer);
            self.parts(&mut strip, phase, scope, 1, fields! { pipe: address("pipe") }, after_edge)?;
        } else {
            self.schedule(&mut strip, &phase.body, &phase.inside(scope))?;
        }
        exchange_near(&mut strip, "STAYPUT_SEND", Vec::new(), &transfers);
        out.repeat(Head::While(call!(arrow("ranks", "strip"), "ranks", address("pipe"))), strip);
        Ok(out)
    }

    /// The fields of its `stayput_pipe`.
    fn pipe(&self, phase: &Phase, pipeline: &Pipeline, scope: &Scope) -> Result<Fields> {
        let line = scope.on_rank(&phase.owns.without(&pipeline.crossed));
        let rows = line.range(&phase.body.statements(), &pipeline.grain)?;
        let bits = |axes: &[usize]| axes.iter().map(|axis| 1 << axis).sum::<usize>();
        let mut pipe = fields! {
            number: self.pipelines,
            crossed: bits(&pipeline.crossed),
            backward: bits(&pipeline.backward),
            between: match pipeline.between {
                Between::Streams => "STAYPUT_STREAMS",
                Between::Stalls => "STAYPUT_STALLS",
                Between::Drains => "STAYPUT_DRAINS",
            },
            tile: tile_size(&phase.body, &pipeline.grain).unwrap_or(1),
            per_round: self.in_rounds,
            first: &rows.first,
            last: &rows.last,
            work: &work(&line, &phase.body)?,
            runs: &pipeline.runs,
            time_tiles: pipeline.time_tiles,
        };
        pipe.extend(pipeline.least_offset.into_iter().flat_map(|offset| fields! { recedes: 1, least_offset: offset }));
        Ok(pipe)
    }

    /// Appends `body`, within a loop over the rank's boxes if phases need one.
    fn in_each_round(&self, out: &mut Block, body: Block) {
        if !self.in_rounds {
            return out.append(body);
        }
        let (round, mut each) = (&arrow("ranks", "round"), box_of_round());
        each.append(body);
        let (start, step) = (Some(assign(round, 0)), Some(prefix("++", round)));
        out.repeat(Head::For { variables: Vec::new(), start, test: lt(round, arrow("ranks", "rounds")), step }, each);
        out.assign(round, 0);
    }
}

/// Narrows the rank's box to that of the current round.
fn box_of_round() -> Block {
    let mut out = Block::new();
    let cut = arrow("ranks", "cuts") + arrow("ranks", "round") * arrow("ranks", "period");
    out.constant(pointer("const long", "cut").init(cut));
    out.constants(fields! { lo0: item("cut", 0), hi0: item("cut", 1) - 1 });
    out
}

/// Calls the function of some `transfers` once for each peer. `more` are fields of the `stayput_exchange`.
pub(crate) fn exchange(out: &mut Block, kind: &str, more: Fields, transfers: &Option<Expr>) {
    let Some(call) = transfers else { return };
    let state = var("stayput_exchange", "peers").init(record([fields! { ranks: "ranks", kind: kind }, more].concat()));
    let variables = vec![state, pointer("stayput_exchange", "exchange").init(address("peers"))];
    out.repeat(Head::new(variables, call!(arrow("ranks", "next_peer"), "exchange"), None), call.clone());
}

/// With the peers that the phase's `distance` allows.
fn exchange_near(out: &mut Block, kind: &str, more: Fields, transfers: &Option<Expr>) {
    exchange(out, kind, [more, fields! { distance: "distance" }].concat(), transfers);
}

/// The size of the outermost tiles that count with the same loop as `dim`.
fn tile_size(schedule: &Schedule, dim: &ScheduleDim) -> Option<i64> {
    let alike =
        |strip: &&Strip| strip.dim.0.iter().all(|(s, of)| of.innermost_counter() == dim.of(*s).innermost_counter());
    let strip = if let Schedule::Tiles { strips, .. } = schedule { strips.iter().find(alike) } else { None };
    strip
        .map(|strip| strip.size)
        .or_else(|| schedule.children().into_iter().filter_map(|child| tile_size(child, dim)).max())
}
