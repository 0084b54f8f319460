//! The loops over tiles, and the threads that share them.

use super::temporaries::{strip_size, within_cache};
use crate::bounds::{shared_range, strip_ends};
use crate::c::{
    Block, Expr, Head, Pragma, address, advance, call, chain, dot, eq, fields, item, le, list, long, lt, record, var,
};
use crate::describe;
use crate::emitter::Emitter;
use isl::Result;
use plan::cost::work;
use plan::{Range, Schedule, Scope, Sharing, Strip, TIME_TILE_STEPS, Task};
use region::BinaryOp;

const MOST_UNROLLED: i64 = 8;

/// The `k`th of the lower or of the upper corner of a `stayput_tile`.
fn corner(tile: &str, end: &str, k: usize) -> Expr {
    item(dot(tile, end), k)
}

impl Emitter<'_> {
    /// The head of a loop over the pieces of a range, and the start of its body. `size` may use `first` and `last`.
    fn strip_loop(&mut self, level: usize, range: &Range, size: Expr) -> (Head, Block) {
        let ([lo, hi], mut body) = (strip_ends(level), Block::new());
        let variables =
            vec![long("first", &range.first), long("last", &range.last), long("size", size), long(&lo, "first")];
        self.show(var("long", &lo));
        self.constants(&mut body, vec![(hi, call!("stayput_min", &lo + "size" - 1, "last"))]);
        (Head::new(variables, le(&lo, "last"), advance(&lo, "size")), body)
    }

    /// Such as `up to 32 along t`.
    fn extent(&self, strip: &Strip, tiles: &Schedule) -> String {
        format!("up to {} along {}", strip.size, describe::dimension(self.kernel, &strip.dim, &tiles.statements()))
    }

    pub fn serial_tiles(
        &mut self,
        out: &mut Block,
        tiles: &Schedule,
        strips: &[Strip],
        body: &Schedule,
        scope: &Scope,
    ) -> Result<()> {
        let Some((strip, rest)) = strips.split_first() else { return self.schedule(out, body, scope) };
        let size = if matches!(tiles, Schedule::Tiles { sharing: Sharing::TimeTiles, .. }) {
            let time = describe::dimension(self.kernel, &strip.dim, &tiles.statements());
            out.comment(format!("Time tiles along {time}, which all ranks go through together."));
            TIME_TILE_STEPS.into()
        } else {
            out.comment(format!("Tiles of {}.", self.extent(strip, tiles)));
            call!("stayput_piece", "first", "last", strip_size(strips, body, scope)?, 1)
        };
        let (head, mut inside) = self.strip_loop(scope.level(), &shared_range(scope, tiles, &strip.dim)?, size);
        self.short_strip = (strip.size <= MOST_UNROLLED).then_some((scope.level(), strip.size));
        self.serial_tiles(&mut inside, tiles, rest, body, &scope.strip(&strip.dim))?;
        self.short_strip = None;
        out.repeat(head, inside);
        Ok(())
    }

    pub fn shared_tiles(
        &mut self,
        tiles: &Schedule,
        strips: &[Strip],
        sharing: Sharing,
        body: &Schedule,
        scope: &Scope,
    ) -> Result<Block> {
        let (pipeline, in_turn) = (sharing == Sharing::Pipeline, sharing == Sharing::InTurn);
        let (taken, mut out) = (if pipeline { &strips[..1] } else { strips }, Block::new());
        let ranges: Vec<Range> =
            taken.iter().map(|strip| shared_range(scope, tiles, &strip.dim)).collect::<Result<_>>()?;
        let manner = match sharing {
            Sharing::Pipeline => "as a pipeline",
            Sharing::InTurn => "and add their terms in turn",
            _ => "in any order",
        };
        let extents = describe::listed(taken.iter().map(|strip| self.extent(strip, tiles)));
        out.comment(format!("Threads take tiles of {extents}, {manner}."));
        let (lo, hi) = (list(ranges.iter().map(|range| &range.first)), list(ranges.iter().map(|range| &range.last)));
        out.constant(var("stayput_tile", "whole").init(record(fields! { lo: lo, hi: hi })));
        out.constant(var("double", "work").init(&work(scope, tiles)?));

        let (mut tile, mut inside, mut sizes) = (Block::new(), scope.clone(), Vec::new());
        for (k, strip) in taken.iter().enumerate() {
            let size = strip_size(&strips[k..], body, &inside)?;
            sizes.push(if in_turn { within_cache(size, tiles, strip, scope)? } else { size });
            let [lo, hi] = strip_ends(inside.level());
            self.constants(&mut tile, vec![(lo, corner("tile", "lo", k)), (hi, corner("tile", "hi", k))]);
            inside = inside.strip(&strip.dim);
        }
        if pipeline {
            self.pipeline_row(&mut tile, tiles, &strips[1..], body, &inside)?;
        } else if in_turn {
            let around = std::mem::replace(&mut self.in_turn, body.sums_in_turn());
            out.declare(var("stayput_running", "running").sized(self.in_turn.len()).init(list([0])));
            self.schedule(&mut tile, body, &inside)?;
            self.in_turn = around;
        } else {
            self.schedule(&mut tile, body, &inside)?;
        }

        let brief = in_turn || !body.any(&|node| matches!(node, Schedule::Tiles { .. } | Schedule::Product(_)));
        let ends = |end| list((0..taken.len()).map(|k| corner("whole", end, k)));
        let mut described =
            fields! { strips: taken.len(), size: list(&sizes), first: ends("lo"), last: ends("hi"), work: "work" };
        described.extend(
            [("pipeline", pipeline), ("tasks", in_turn)]
                .into_iter()
                .filter(|flag| flag.1)
                .map(|flag| (flag.0.into(), 1.into())),
        );
        let shared = share(record(described), tile.clone(), brief);
        // Asking the runtime would take as long as a short loop itself.
        if brief && sharing == Sharing::Parallel {
            let mut alone = Block::new();
            alone.constant(var("stayput_tile", "tile").init("whole"));
            alone.append(tile);
            out.either(is_one_short_tile(taken, &sizes), alone, shared);
        } else {
            out.append(shared);
        }
        Ok(out)
    }

    /// A thread's walk along the first of `strips`, behind the thread of the row before.
    fn pipeline_row(
        &mut self,
        out: &mut Block,
        tiles: &Schedule,
        strips: &[Strip],
        body: &Schedule,
        scope: &Scope,
    ) -> Result<()> {
        let (along, [_, hi]) = (&strips[0], strip_ends(scope.level()));
        let size = call!("stayput_piece", "first", "last", strip_size(strips, body, scope)?, dot("tiles", "threads"));
        let (head, mut step) = self.strip_loop(scope.level(), &shared_range(scope, tiles, &along.dim)?, size);
        step.eval(call!("stayput_wait", address("tiles"), address("tile"), &hi));
        self.schedule(&mut step, body, &scope.strip(&along.dim))?;
        step.eval(call!("stayput_post", address("tiles"), address("tile"), &hi));
        out.comment(format!("Steps of {}, each after that of the tile before.", self.extent(along, tiles)));
        out.repeat(head, step);
        Ok(())
    }

    /// Each task is a tile of one strip.
    pub fn tasks(&mut self, out: &mut Block, all: &Schedule, tasks: &[Task], scope: &Scope) -> Result<()> {
        let described =
            fields! { strips: 1, tasks: 1, size: list([1]), last: list([tasks.len() - 1]), work: &work(scope, all)? };
        let mut any = Block::new();
        for (k, task) in tasks.iter().enumerate() {
            let mut body = Block::new();
            task.after.iter().for_each(|&earlier| body.eval(call!("stayput_follow", address("tiles"), earlier)));
            self.schedule(&mut body, &task.body, scope)?;
            any.when(eq(corner("tile", "lo", 0), k), body);
        }
        out.comment(format!("Threads take {} tasks.", tasks.len()));
        out.scope(share(record(described), any, false));
        Ok(())
    }
}

/// The test for a `whole` that has little work, has points, and needs no cuts for the sake of its temporaries.
fn is_one_short_tile(strips: &[Strip], sizes: &[Expr]) -> Expr {
    let mut tests = vec![lt("work", "stayput_least_shared")];
    for (k, (strip, size)) in strips.iter().zip(sizes).enumerate() {
        let [lo, hi] = ["lo", "hi"].map(|end| corner("whole", end, k));
        tests.push(le(&lo, &hi));
        tests.extend((*size != strip.size.into()).then(|| lt(hi - lo, size)));
    }
    chain(BinaryOp::And, tests)
}

/// Runs `body` for each of these `tiles`. Even a team of one thread takes a microsecond to form, so a body that may be
/// `brief` gets a second copy outside any team.
fn share(tiles: Expr, body: Block, brief: bool) -> Block {
    let next = call!("stayput_next", address("tiles"), address("tile"));
    let each_tile = Head::new(vec![var("stayput_tile", "tile").init(list([0]))], next, None);
    let (mut out, mut in_team) = (Block::new(), Block::new());
    in_team.repeat_with(Pragma::Parallel(dot("tiles", "threads")), each_tile.clone(), body.clone());
    out.declare(var("stayput_tiles", "tiles").init(tiles));
    out.eval(call!("stayput_share", address("tiles")));
    if brief {
        out.either(eq(dot("tiles", "threads"), 1), body.within(each_tile), in_team);
    } else {
        out.append(in_team);
    }
    out.eval(call!("stayput_join", address("tiles")));
    out
}
