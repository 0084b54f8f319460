//! Loop nests that isl lays out. They cope with strides and unions, but take long to make.

use crate::code::{Code, formula, list};
use crate::writer::Writer;
use isl::{Ast, Dim, Formula, Op, Result, Set, UnionMap};
use plan::{Affine, Range, Schedule, Scope};
use std::collections::BTreeMap;

/// A statement's place in a plain order, and the coordinate of its vector loop.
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

/// How an [`Ast`] is written, beyond its loops and branches.
pub(crate) trait Visitor {
    fn visit(&mut self, out: &mut Code, name: &str, coordinates: &[Formula]);
    /// Comes before a loop whose last value is known. It may write the whole loop, and then says so.
    fn before_loop(&mut self, out: &mut Code, counter: &str, first: &Formula, last: &Formula, body: &Ast) -> bool;
}

pub(crate) fn write(out: &mut Code, ast: &Ast, visitor: &mut dyn Visitor) {
    match ast {
        Ast::Block(parts) => return parts.iter().for_each(|part| write(out, part, visitor)),
        Ast::Visit { name, coordinates } => return visitor.visit(out, name, coordinates),
        Ast::If { condition, then, otherwise } => {
            out.open(format!("if ({})", formula(condition)));
            write(out, then, visitor);
            if let Some(otherwise) = otherwise {
                out.otherwise();
                write(out, otherwise, visitor);
            }
        }
        Ast::Let { counter, value, body } => {
            out.open("");
            out.line(format!("const long {counter} = {};", formula(value)));
            write(out, body, visitor);
        }
        Ast::For { counter, start, condition, step, body } => {
            if let (1, Some(last)) = (step, last_value(counter, condition))
                && visitor.before_loop(out, counter, start, &last, body)
            {
                return;
            }
            let advance = if *step == 1 { format!("{counter}++") } else { format!("{counter} += {step}") };
            out.open(format!("for (long {counter} = {}; {}; {advance})", formula(start), formula(condition)));
            write(out, body, visitor);
        }
    }
    out.close();
}

/// Writes the loops of a schedule. Where isl joins pieces in one loop, it keeps only the bounds that all of them have,
/// which may be the far corners of a rank's box. So each piece is first given the bounds of the whole.
pub(crate) fn write_schedule(
    out: &mut Code,
    schedule: &UnionMap,
    context: &Set,
    visitor: &mut dyn Visitor,
) -> Result<()> {
    let times: Vec<Set> = schedule.maps()?.iter().map(|map| map.range()).collect::<Result<_>>()?;
    let pieces: usize = times.iter().map(Set::basic_set_count).sum::<Result<_>>()?;
    let length = if pieces > 1 { times[0].dim(Dim::SET)? } else { 0 };
    let (mut schedule, mut opened) = (schedule.clone(), 0);
    for k in 0..length {
        if let Range { first: Formula::Int(_), last: Formula::Int(_) } = Range::of(&times, k)? {
            continue;
        }
        let (Range { first, last }, all) = (Range::of(&times, k)?, list((0..length).map(|d| format!("c{d}"))));
        out.open(format!(
            "for (long from{k} = {}, until{k} = {}; from{k} <= until{k}; from{k} = until{k} + 1)",
            formula(&first),
            formula(&last)
        ));
        let fence: Set = format!("[from{k}, until{k}] -> {{ [{all}] : from{k} <= c{k} <= until{k} }}").parse()?;
        (schedule, opened) = (schedule.intersect_range(&fence.to_union()?)?, opened + 1);
    }
    write(out, &Ast::scan(&schedule, context)?, visitor);
    (0..opened).for_each(|_| out.close());
    Ok(())
}

fn last_value(counter: &str, condition: &Formula) -> Option<Formula> {
    let Formula::Apply(op, sides) = condition else { return None };
    match (op, &sides[..]) {
        (Op::Le, [Formula::Name(name), bound]) if name == counter => Some(bound.clone()),
        (Op::Lt, [Formula::Name(name), bound]) if name == counter => {
            Some(Formula::Apply(Op::Sub, vec![bound.clone(), Formula::Int(1)]))
        }
        _ => None,
    }
}

struct Instances<'w, 'k> {
    writer: &'w mut Writer<'k>,
    vector_loops: BTreeMap<String, String>,
}

impl Instances<'_, '_> {
    fn is_vector(&self, ast: &Ast, counter: &str) -> bool {
        match ast {
            Ast::For { .. } => false,
            Ast::Let { body, .. } => self.is_vector(body, counter),
            Ast::If { then, otherwise, .. } => {
                self.is_vector(then, counter) && otherwise.iter().all(|ast| self.is_vector(ast, counter))
            }
            Ast::Block(parts) => parts.iter().all(|part| self.is_vector(part, counter)),
            Ast::Visit { name, .. } => self.vector_loops.get(name).is_some_and(|own| own == counter),
        }
    }
}

impl Visitor for Instances<'_, '_> {
    fn visit(&mut self, out: &mut Code, name: &str, coordinates: &[Formula]) {
        let statement = region::names::statement(name).expect("the scan visits only statements");
        self.writer.instance(out, "", statement, &coordinates.iter().map(formula).collect::<Vec<_>>());
    }

    fn before_loop(&mut self, out: &mut Code, counter: &str, _: &Formula, _: &Formula, body: &Ast) -> bool {
        if !self.writer.complex && self.is_vector(body, counter) {
            out.line("#pragma omp simd");
        }
        false
    }
}

impl Writer<'_> {
    pub(crate) fn scan(&mut self, out: &mut Code, schedule: &Schedule, scope: &Scope) -> Result<()> {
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
        write_schedule(out, &schedule, &scope.context()?, &mut Instances { writer: self, vector_loops })
    }
}
