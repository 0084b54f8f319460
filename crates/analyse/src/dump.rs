//! What each pass has found, as text.

use crate::{
    Constants, Context, Liveness, Pointers, Poly, Program, Surroundings, Targets, Trace, Tracer, each_statement,
};
use ir::{Class, Kind, Place};
use std::cell::Cell;
use std::fmt::Write;

/// For each procedure: where its pointer parameters may point, and which others are constants. For each loop: what is
/// live after it, what is unchanged between its runs, and its trace.
pub fn dump(program: &Program) -> String {
    let pointers = Pointers::new(program);
    let liveness = Liveness::new(program, &pointers);
    let constants = Constants::new(program, &pointers);
    let surroundings = Surroundings::new(program, &pointers);
    let (tracer, mut out) = (
        Tracer { program, pointers: &pointers, budget: Cell::new(usize::MAX), allows_steps: true, allows_output: true },
        String::new(),
    );
    for id in program.procedures() {
        let procedure = program.procedure(id);
        let _ = writeln!(out, "{}", procedure.name);
        for parameter in procedure.parameters.iter().filter(|place| place.class == Class::Pointer) {
            let Place { address: ir::Expr::Address(variable), .. } = parameter else { continue };
            let targets = pointers.loaded(id.unit, parameter).show(program);
            let _ = writeln!(out, "  {} points {targets}", program.units[id.unit][*variable].name);
        }
        for parameter in procedure.parameters.iter().filter(|place| place.class != Class::Pointer) {
            if let (ir::Expr::Address(variable), Some(value)) =
                (&parameter.address, constants.integer(id, &parameter.address, None))
            {
                let _ = writeln!(out, "  {} is {value}", program.units[id.unit][*variable].name);
            }
        }
        each_statement(&procedure.body, &mut |statement| {
            let Kind::Loop(the_loop) = &statement.kind else { return };
            let live = program
                .objects()
                .filter(|(object, all)| all.users.contains(&id) && liveness.is_live_after(the_loop, *object));
            let live = Vec::from_iter(live.map(|(_, object)| &object.name[..])).join(" ");
            let _ = writeln!(out, "  loop at line {}, and then live: [{live}]", statement.position.line);
            if let Some(written) = surroundings.written(id, the_loop) {
                let kept = program.objects().filter(|(object, all)| {
                    all.users.contains(&id) && !pointers.may_alias(&Targets::object(*object), &written)
                });
                let kept = Vec::from_iter(kept.map(|(_, object)| &object.name[..])).join(" ");
                let _ = writeln!(out, "    unchanged between its runs: [{kept}]");
            }
            match tracer.trace(id, statement) {
                Ok(trace) => write_trace(&mut out, program, &trace),
                Err(obstacle) => _ = writeln!(out, "    {}", obstacle.why),
            }
        });
    }
    out
}

/// Scalars that are only read are left out.
fn write_trace(out: &mut String, program: &Program, trace: &Trace) {
    let show = |poly: &Poly| trace.atoms.show(poly, &|object| program[object].name.clone());
    let path = |path: &[Context]| {
        let step = |context: &Context| match context {
            Context::If(condition, holds) => format!(" {} {}", if *holds { "if" } else { "unless" }, show(condition)),
            Context::Loop(id) => format!(" in #{}", id.0),
        };
        String::from_iter(path.iter().map(step))
    };
    let is_written = |base| trace.accesses.iter().any(|access| access.is_write && access.base == base);
    for access in trace
        .accesses
        .iter()
        .filter(|access| access.offset != 0.into() || (is_written(access.base) && !access.is_covered))
    {
        let verb = if access.is_write { "write" } else { "read" };
        let covered = if access.is_covered { " (covered)" } else { "" };
        let _ = writeln!(
            out,
            "    {verb} {}[{}]{}{covered}",
            show(&access.base.into()),
            show(&access.offset),
            path(&access.path)
        );
    }
    trace.exclusions.iter().for_each(|conditions| _ = writeln!(out, "    not{}", path(conditions)));
}
