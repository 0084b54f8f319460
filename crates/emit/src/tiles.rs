//! An order as C: the loops over tiles, the threads that share them, and the storage of temporaries.

use crate::code::{Code, amount, formula, list, literal};
use crate::loops::is_plain;
use crate::scratch::{strip_size, within_cache};
use crate::statement::type_name;
use crate::sums::Company;
use crate::writer::{Writer, declare};
use isl::{Formula, Result, Set};
use plan::{Range, Schedule, Scope, Sharing, Strip, TIME_TILE_STEPS, Task};
use region::VarId;

const MOST_UNROLLED: i64 = 8;

impl Writer<'_> {
    pub(crate) fn schedule(&mut self, out: &mut Code, schedule: &Schedule, scope: &Scope) -> Result<()> {
        let visible = self.visible.len();
        match schedule {
            _ if self.rehearsing && !schedule.any(&|node| matches!(node, Schedule::Phase(_))) => {}
            _ if is_plain(schedule) => self.instances(out, schedule, scope)?,
            Schedule::Statement(_) => unreachable!("a statement is plain"),
            Schedule::Sequence(parts) => parts.iter().try_for_each(|part| self.schedule(out, part, scope))?,
            Schedule::Tasks(tasks) => self.tasks(out, schedule, tasks, scope)?,
            Schedule::Loop { vector: true, .. } if self.vector_loop_apart(out, schedule, scope)? => {}
            Schedule::Loop { dim, body, .. } => {
                let (range, at) = (range(scope, schedule, dim)?, format!("at{}", scope.level()));
                out.open(format!(
                    "for (long {at} = {}, last = {}; {at} <= last; {at}++)",
                    formula(&range.first),
                    formula(&range.last)
                ));
                self.visible.push(("long".into(), at));
                self.schedule(out, body, &scope.step(dim))?;
                out.close();
            }
            Schedule::Tiles { strips, sharing: Sharing::Serial | Sharing::TimeTiles, body } => {
                self.serial_tiles(out, schedule, strips, body, scope)?
            }
            Schedule::Tiles { strips, sharing, body } => {
                self.shared_tiles(out, schedule, strips, *sharing, body, scope)?
            }
            Schedule::Scratch { variable, body } => self.scratch(out, *variable, body, scope)?,
            Schedule::Choice { condition, then, otherwise } => {
                out.open(format!("if ({})", formula(&Formula::of_set(condition, &scope.context()?)?)));
                self.schedule(out, then, &scope.given(condition)?)?;
                out.otherwise();
                self.schedule(out, otherwise, scope)?;
                out.close();
            }
            Schedule::Product(product) => self.product(out, product, scope)?,
            Schedule::Sum(statement) => self.sum(out, *statement, scope, Company::Threads)?,
            Schedule::Phase(phase) => self.phase(out, phase, scope)?,
        }
        self.visible.truncate(visible);
        Ok(())
    }

    /// Opens a loop over the pieces of a range. `size` may use `first` and `last`.
    pub(crate) fn open_strips(&mut self, out: &mut Code, level: usize, range: &Range, size: &str) {
        let (lo, first, last) = (format!("lo{level}"), formula(&range.first), formula(&range.last));
        out.open(format!(
            "for (long first = {first}, last = {last}, size = {size}, {lo} = first;\n     {lo} <= last; {lo} += size)"
        ));
        self.visible.push(("long".into(), lo.clone()));
        self.constants(out, &[(format!("hi{level}"), format!("stayput_min({lo} + size - 1, last)"))]);
    }

    fn serial_tiles(
        &mut self,
        out: &mut Code,
        schedule: &Schedule,
        strips: &[Strip],
        body: &Schedule,
        scope: &Scope,
    ) -> Result<()> {
        let Some((strip, rest)) = strips.split_first() else { return self.schedule(out, body, scope) };
        let time_tiles = matches!(schedule, Schedule::Tiles { sharing: Sharing::TimeTiles, .. });
        let size = if time_tiles {
            TIME_TILE_STEPS.into()
        } else {
            format!("stayput_piece(first, last, {}, 1)", strip_size(strips, body, scope)?)
        };
        self.open_strips(out, scope.level(), &range(scope, schedule, &strip.dim)?, &size);
        self.short_strip = (strip.size <= MOST_UNROLLED).then_some((scope.level(), strip.size));
        self.serial_tiles(out, schedule, rest, body, &scope.strip(&strip.dim))?;
        self.short_strip = None;
        out.close();
        Ok(())
    }

    fn shared_tiles(
        &mut self,
        out: &mut Code,
        schedule: &Schedule,
        strips: &[Strip],
        sharing: Sharing,
        body: &Schedule,
        scope: &Scope,
    ) -> Result<()> {
        let (pipeline, in_turn) = (sharing == Sharing::Pipeline, sharing == Sharing::InTurn);
        let taken = if pipeline { &strips[..1] } else { strips };
        let ranges: Vec<Range> = taken.iter().map(|strip| range(scope, schedule, &strip.dim)).collect::<Result<_>>()?;
        out.open("");
        out.line(format!(
            "const stayput_tile whole = {{\n    .lo = {{{}}},\n    .hi = {{{}}}}};\nconst double work = {};",
            list(ranges.iter().map(|range| formula(&range.first))),
            list(ranges.iter().map(|range| formula(&range.last))),
            amount(&plan::cost::work(scope, schedule)?),
        ));
        let (outer, out, mut inside, mut sizes) = (out, &mut Code::default(), scope.clone(), Vec::new());
        for (k, strip) in taken.iter().enumerate() {
            let size = strip_size(&strips[k..], body, &inside)?;
            sizes.push(if in_turn { within_cache(size, schedule, strip, scope)? } else { size });
            let level = inside.level();
            self.constants(
                out,
                &[(format!("lo{level}"), format!("tile.lo[{k}]")), (format!("hi{level}"), format!("tile.hi[{k}]"))],
            );
            inside = inside.strip(&strip.dim);
        }
        if pipeline {
            let (along, level) = (&strips[1], inside.level());
            self.open_strips(
                out,
                level,
                &range(&inside, schedule, &along.dim)?,
                &format!("stayput_piece(first, last, {}, tiles.threads)", strip_size(&strips[1..], body, &inside)?),
            );
            out.line(format!("stayput_wait(&tiles, &tile, hi{level});"));
            self.schedule(out, body, &inside.strip(&along.dim))?;
            out.line(format!("stayput_post(&tiles, &tile, hi{level});"));
            out.close();
        } else if in_turn {
            let around = std::mem::replace(&mut self.in_turn, body.sums_in_turn());
            outer.line(format!("stayput_running running[{}] = {{0}};", self.in_turn.len()));
            self.schedule(out, body, &inside)?;
            self.in_turn = around;
        } else {
            self.schedule(out, body, &inside)?;
        }
        let brief = in_turn || !body.any(&|node| matches!(node, Schedule::Tiles { .. } | Schedule::Product(_)));
        let each = |text: &dyn Fn(usize) -> String| Vec::from_iter((0..taken.len()).map(text));
        // Asking the runtime would take as long as a short loop itself.
        let has_shortcut = brief && sharing == Sharing::Parallel;
        if has_shortcut {
            let fits = |k: usize| match sizes[k] == taken[k].size.to_string() {
                true => String::new(),
                false => format!(" && whole.hi[{k}] - whole.lo[{k}] < {}", sizes[k]),
            };
            let has_points = each(&|k| format!("whole.lo[{k}] <= whole.hi[{k}]{}", fits(k))).join(" && ");
            outer.open(format!("if (work < stayput_least_shared && {has_points})"));
            outer.line("const stayput_tile tile = whole;");
            outer.line(out.text());
            outer.otherwise();
        }
        outer.line(format!(
            "stayput_tiles tiles = {{.strips = {}, .{} = {}, .size = {{{}}}, .first = {{{}}}, .last = {{{}}}, .work = work}};",
            taken.len(),
            if in_turn { "tasks" } else { "pipeline" },
            u8::from(pipeline || in_turn),
            list(&sizes),
            list(each(&|k| format!("whole.lo[{k}]"))),
            list(each(&|k| format!("whole.hi[{k}]"))),
        ));
        share(outer, out, brief);
        if has_shortcut {
            outer.close();
        }
        outer.close();
        Ok(())
    }

    /// Each task is a tile of one strip.
    fn tasks(&mut self, out: &mut Code, schedule: &Schedule, tasks: &[Task], scope: &Scope) -> Result<()> {
        out.open("");
        let (last, work) = (tasks.len() - 1, amount(&plan::cost::work(scope, schedule)?));
        out.line(format!(
            "stayput_tiles tiles = {{.strips = 1, .tasks = 1, .size = {{1}}, .last = {{{last}}},\n    .work = {work}}};"
        ));
        let mut body = Code::default();
        for (k, task) in tasks.iter().enumerate() {
            body.open(format!("if (tile.lo[0] == {k})"));
            task.after.iter().for_each(|earlier| body.line(format!("stayput_follow(&tiles, {earlier});")));
            self.schedule(&mut body, &task.body, scope)?;
            body.close();
        }
        share(out, &body, false);
        out.close();
        Ok(())
    }

    fn scratch(&mut self, out: &mut Code, variable: VarId, body: &Schedule, scope: &Scope) -> Result<()> {
        let touched = scope.touched(&body.statements(), variable)?;
        let (name, ty) = (self.printer.name(variable), type_name(self.kernel.variables[variable.0].ty));
        let single = touched[1..].iter().try_fold(touched[0].clone(), |all, set| all.union(set))?.is_singleton()?;
        out.open("");
        if single {
            out.line(format!("{ty} {name}[1];"));
            self.visible.push((format!("{ty} *"), name));
            self.printer.single.insert(variable);
        } else {
            out.line(format!("stayput_array {name}_box = {{{}}};", self.box_fields(variable, &touched)?));
            out.line(if self.rehearsing { String::new() } else { format!("stayput_take(&{name}_box);") });
            for (ty, name, value) in self.handles(variable, &format!("{name}_box")) {
                out.line(declare(&ty, &name, &value));
                self.visible.push((ty, name));
            }
        }
        self.schedule(out, body, scope)?;
        if !self.printer.single.remove(&variable) && !self.rehearsing {
            out.line("stayput_give();");
        }
        out.close();
        Ok(())
    }

    /// The fields of a `stayput_array` that describe the box around these elements.
    pub(crate) fn box_fields(&self, variable: VarId, elements: &[Set]) -> Result<String> {
        let own = &self.kernel.variables[variable.0];
        let ranges: Vec<Range> = (0..own.dimensions.len()).map(|d| Range::tight(elements, d)).collect::<Result<_>>()?;
        let mut fields =
            format!(".name = {}, .size = {}, .rank = {}", literal(&own.name), own.ty.bytes(), ranges.len());
        if !ranges.is_empty() {
            let (firsts, lasts) = (
                list(ranges.iter().map(|range| formula(&range.first))),
                list(ranges.iter().map(|range| formula(&range.last))),
            );
            fields += &format!(",\n    .lo = {{{firsts}}},\n    .hi = {{{lasts}}}");
        }
        Ok(fields)
    }
}

/// Runs `body` for each of `tiles`. Even a team of one thread takes a microsecond to form, so a body that may be
/// `brief` gets a second copy outside any team.
fn share(out: &mut Code, body: &Code, brief: bool) {
    let each_tile = |out: &mut Code| {
        out.open("for (stayput_tile tile = {0}; stayput_next(&tiles, &tile);)");
        out.line(body.text());
        out.close();
    };
    out.line("stayput_share(&tiles);");
    if brief {
        out.open("if (tiles.threads == 1)");
        each_tile(out);
        out.otherwise();
    }
    out.line("#pragma omp parallel num_threads(tiles.threads) if (tiles.threads > 1)");
    each_tile(out);
    if brief {
        out.close();
    }
    out.line("stayput_join(&tiles);");
}

/// The values of an axis. Around phases, all ranks go through the same ones.
fn range(scope: &Scope, schedule: &Schedule, dim: &plan::ScheduleDim) -> Result<Range> {
    let together = schedule.any(&|node| matches!(node, Schedule::Phase(_)));
    (if together { scope.everywhere() } else { scope.clone() }).range(&schedule.statements(), dim)
}
