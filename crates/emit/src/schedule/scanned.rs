//! Plain schedules whose domains have strides or holes, in loops that isl lays out.

use crate::c::{Block, Expr};
use crate::emitter::Emitter;
use crate::scan::{Visitor, write_schedule};
use isl::{Ast, Formula, Result, UnionMap};
use plan::{Affine, Schedule, Scope};
use std::collections::BTreeMap;

/// A statement's place in a plain schedule, and the coordinate of its vector loop.
struct Time {
    coordinates: Vec<Affine>,
    vector: Option<usize>,
}

fn time(schedule: &Schedule, statement: usize, depth: usize, mut so_far: Time) -> Time {
    match schedule {
        Schedule::Loop { dim, vector, body } => {
            so_far.vector = vector.then_some(so_far.coordinates.len());
            so_far.coordinates.push(dim.of(statement).clone());
            time(body, statement, depth, so_far)
        }
        Schedule::Sequence(parts) => {
            let position =
                parts.iter().position(|part| part.statements().contains(&statement)).expect("the statement is below");
            so_far.coordinates.push(Affine { constant: position as i64, ..Affine::zero(depth) });
            time(&parts[position], statement, depth, so_far)
        }
        _ => so_far,
    }
}

struct Instances<'w, 'k> {
    emitter: &'w mut Emitter<'k>,
    vector_loops: BTreeMap<String, String>,
}

impl Visitor for Instances<'_, '_> {
    fn visit(&mut self, out: &mut Block, name: &str, coordinates: &[Formula]) {
        let statement = region::names::statement(name).expect("the scan visits only statements");
        out.scope(self.emitter.instance(statement, &Vec::from_iter(coordinates.iter().map(Expr::from))));
    }

    fn is_vector(&self, counter: &str, body: &Ast) -> bool {
        match body {
            Ast::For { .. } => false,
            Ast::Let { body, .. } => self.is_vector(counter, body),
            Ast::If { then, otherwise, .. } => {
                self.is_vector(counter, then) && otherwise.iter().all(|ast| self.is_vector(counter, ast))
            }
            Ast::Block(parts) => parts.iter().all(|part| self.is_vector(counter, part)),
            Ast::Visit { name, .. } => {
                !self.emitter.complex && self.vector_loops.get(name).is_some_and(|vector| vector == counter)
            }
        }
    }
}

impl Emitter<'_> {
    pub fn scan(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope) -> Result<()> {
        let (mut times, mut vector_loops) = (Vec::new(), BTreeMap::new());
        for s in schedule.statements() {
            let depth = self.kernel.statements[s].loops.len();
            let mut time = time(schedule, s, depth, Time { coordinates: Vec::new(), vector: None });
            // Whatever the loops leave open runs in source order.
            if time
                .coordinates
                .iter()
                .fold(scope.clone(), |scope, step| scope.step(&plan::ScheduleDim([(s, step.clone())].into())))
                .remaining_depth(s)
                > 0
            {
                time.coordinates.extend((0..depth).map(|d| Affine::counter(depth, d)));
            }
            vector_loops.extend(time.vector.map(|k| (format!("S{s}"), format!("c{k}"))));
            times.push((s, time.coordinates));
        }
        let length = times.iter().map(|time| time.1.len()).max().unwrap_or(0);
        let mut schedule = UnionMap::empty()?;
        for (s, mut coordinates) in times {
            coordinates.resize(length, Affine::zero(self.kernel.statements[s].loops.len()));
            schedule = schedule.union(
                &plan::coordinates(self.kernel, s, &coordinates)?.intersect_domain(&scope.domain(s)?)?.to_union()?,
            )?;
        }
        out.append(write_schedule(&schedule, &scope.context()?, &mut Instances { emitter: self, vector_loops })?);
        Ok(())
    }
}
