//! Lists all the obstacles of a few loops, where planning stops at the first.

use crate::candidate::{Candidate, site_of};
use crate::inspector::{Inspectors, Reach, Request, StandIn};
use crate::whole::{Whole, callee};
use crate::{Member, Options, Outside};
use analyse::{Cause, Obstacle, Place, Pointers, ProcedureId, Program, each_statement};
use ir::{Kind, Statement};
use std::collections::{BTreeSet, VecDeque};

#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    pub obstacles: Vec<Blame>,
    /// Those under conditions that are tested on entry.
    pub excluded: Vec<Blame>,
    /// Output that holds a shared loop back if it is not rare.
    pub rare: Vec<Blame>,
}

#[derive(Clone, Debug)]
pub struct Blame {
    pub obstacle: Obstacle,
    /// A shortest chain of calls from the loop to its place.
    pub calls: Vec<Place>,
}

/// For the outermost loop that begins at each place.
pub fn diagnose(members: &[Member], outside: &Outside, options: Options, loops: &[Place]) -> Vec<Diagnosis> {
    let program = Program::new(members.iter().map(|member| member.unit).collect(), outside);
    let pointers = Pointers::new(&program);
    let mut whole = Whole::new(members, &program, &pointers);
    whole.prepare_for_ranks(options);
    let one = |place: &Place| {
        let mut found = None;
        for id in program.procedures().into_iter().filter(|id| id.unit == place.unit) {
            each_statement(&program.procedure(id).body, &mut |statement| {
                found = found.or((statement.position == place.position && matches!(statement.kind, Kind::Loop(_)))
                    .then_some((id, statement)));
            });
        }
        found.map(|(id, statement)| of_loop(&whole, options, id, statement)).unwrap_or_default()
    };
    loops.iter().map(one).collect()
}

fn of_loop(whole: &Whole, options: Options, id: ProcedureId, statement: &Statement) -> Diagnosis {
    let Kind::Loop(the_loop) = &statement.kind else { return Diagnosis::default() };
    whole.renew_budget();
    let (survey, trace) = whole.tracer.survey(id, statement);
    let (mut obstacles, site) = (survey.obstacles, site_of(whole, id, the_loop));
    match (site, trace) {
        (Err(obstacle), _) => {
            // The tracer notices a jump too, but only at the loop's end.
            obstacles.retain(|obstacle| obstacle.place.is_none_or(|place| place.position != statement.position));
            obstacles.push(obstacle);
        }
        (Ok(site), Some(trace)) => {
            let candidate = Candidate { whole, procedure: id, the_loop, site, trace: &trace };
            let request = Request { position: statement.position, reach: Reach::Threads, stand_in: StandIn::None };
            let inspect = |sharing| Inspectors::new(whole, options).add(&candidate, &sharing, request);
            // What is said of no statement may follow from leaving the other obstacles out.
            let is_first = obstacles.is_empty();
            let more = candidate.judge().map_or_else(|all| all, |sharing| Vec::from_iter(inspect(sharing).err()));
            obstacles.extend(more.into_iter().filter(|obstacle| is_first || obstacle.place.is_some()));
        }
        (Ok(_), None) => {}
    }
    let blame = |all: Vec<Obstacle>| {
        let mut blamed = Vec::<Blame>::new();
        for obstacle in all {
            if blamed.iter().all(|known| known.obstacle != obstacle) {
                let calls = obstacle.place.map(|place| calls_to(whole.program, id, &the_loop.body, place));
                blamed.push(Blame { obstacle, calls: calls.unwrap_or_default() });
            }
        }
        blamed
    };
    // Those that have a remedy come first, and among them what only serves output.
    obstacles.sort_by_key(|obstacle| {
        (obstacle.cause == Cause::Other, !matches!(obstacle.cause, Cause::Output | Cause::PartialSum))
    });
    Diagnosis { obstacles: blame(obstacles), excluded: blame(survey.excluded), rare: blame(survey.rare) }
}

fn calls_to(program: &Program, id: ProcedureId, body: &[Statement], place: Place) -> Vec<Place> {
    let (mut pending, mut seen) = (VecDeque::from([(id, body, Vec::new())]), BTreeSet::new());
    while let Some((id, body, chain)) = pending.pop_front() {
        let mut is_here = false;
        each_statement(body, &mut |statement| {
            let here = Place { unit: id.unit, position: statement.position };
            is_here |= here == place;
            if let Some(next) = callee(program, id, statement).filter(|next| seen.insert(*next)) {
                pending.push_back((next, &program.procedure(next).body, [&chain[..], &[here]].concat()));
            }
        });
        if is_here {
            return chain;
        }
    }
    Vec::new()
}
