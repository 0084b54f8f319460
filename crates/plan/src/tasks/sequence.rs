//! A sequence of the source as a task graph, whose times, messages and data are polynomials in the sizes.
//!
//! Each loop nest is a task, and its body is a sequence in turn (Khaldi, Jouvelot and Ancourt's hierarchical graph).
//! Dependences that a loop carries stay inside its task.

use super::graph::{LONGEST, predecessors};
use crate::affine::Scope;
use crate::analysis::{Nest, Values, source_nests};
use crate::cost::{MACHINE, Sizes, instance_cycles};
use crate::schedule::Schedule;
use crate::statements::{touches, variables};
use count::{Atom, Polynomial, rational};
use isl::{Error, Result, Set};
use num_traits::ToPrimitive;
use region::{Home, Kernel, Loop, VarId};
use std::collections::BTreeMap;
use tasks::GraphBuilder;

/// The cycles of a statement are rounded to this many parts of one, which keeps polynomials readable.
const PARTS: f64 = 10.0;

pub struct Sequence<'k> {
    nest: Nest<'k>,
    /// The kernel's parameters, and the middle iteration of each loop around the sequence.
    values: count::Values,
    /// What the user calls each of those.
    names: BTreeMap<String, String>,
    /// The loops whose body this is, outermost first.
    pub around: Vec<Loop>,
    /// The statements of each task.
    pub tasks: Vec<Vec<usize>>,
}

/// The polynomial that holds around the given sizes, in the user's names, and its value there.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    pub formula: Polynomial,
    pub value: f64,
}

/// `to` must follow `from`. Without bytes, it only overwrites what `from` used.
#[derive(Clone, Debug)]
pub struct Message {
    pub from: usize,
    pub to: usize,
    pub bytes: Figure,
}

impl Message {
    /// The cycles that it takes between two ranks.
    pub fn delay(&self) -> f64 {
        if self.bytes.value > 0.0 { MACHINE.latency + self.bytes.value * MACHINE.byte } else { 0.0 }
    }
}

impl<'k> Sequence<'k> {
    pub fn outermost(kernel: &'k Kernel, sizes: &Sizes) -> Result<Sequence<'k>> {
        let (nest, mut names) = (Nest::whole(Scope::new(kernel, 0))?, BTreeMap::new());
        for (k, parameter) in kernel.parameters.iter().enumerate() {
            let is_word = parameter.text.chars().all(|c| c.is_alphanumeric() || c == '_');
            let mut name = if is_word { parameter.text.clone() } else { format!("({})", parameter.text) };
            while names.values().any(|taken| *taken == name) {
                name.push('_');
            }
            names.insert(format!("p{k}"), name);
        }
        Ok(Sequence { tasks: source_nests(&nest), nest, values: sizes.values(), names, around: Vec::new() })
    }

    /// One iteration of the task's loop, if it has one.
    pub fn inside(&self, task: usize) -> Result<Option<Sequence<'k>>> {
        let looped: Vec<usize> =
            self.tasks[task].iter().copied().filter(|&s| self.nest.scope.remaining_depth(s) > 0).collect();
        let Some(&first) = looped.first() else { return Ok(None) };
        let part = self.nest.part(&looped);
        let Some(dim) = part.shared_loops().into_iter().next() else { return Ok(None) };
        let Some(dimension) = dim.of(first).innermost_counter() else { return Ok(None) };
        let entered = self.nest.kernel().statements[first].loops[dimension].clone();
        let range = part.scope.range(&looped, &dim)?;
        let [low, high] = [range.first, range.last].map(|end| end.evaluate(&|name| self.values.get(name).copied()));
        let (mut values, mut names, at) =
            (self.values.clone(), self.names.clone(), format!("at{}", part.scope.level()));
        values.insert(at.clone(), low.unwrap_or(0).midpoint(high.unwrap_or(0)));
        names.insert(at, entered.counter.clone());
        let (nest, around) = (part.step(&dim)?, [&self.around[..], &[entered]].concat());
        Ok(Some(Sequence { tasks: source_nests(&nest), nest, values, names, around }))
    }

    /// That of the task's outermost loop, or of its first statement.
    pub fn line(&self, task: usize) -> u32 {
        let statement = |s: &usize| &self.nest.kernel().statements[*s];
        let looped = self.tasks[task].iter().find_map(|s| statement(s).loops.get(self.around.len()));
        looped.map_or(statement(&self.tasks[task][0]).span.line, |outermost| outermost.span.line)
    }

    /// A different name for each task, from what it writes last and its line: `a_12`, or `a_12_2` for the second such.
    pub fn names(&self) -> Vec<String> {
        let (kernel, mut names) = (self.nest.kernel(), Vec::new());
        for (task, statements) in self.tasks.iter().enumerate() {
            let writes = statements.iter().flat_map(|&s| &kernel.statements[s].accesses).filter(|access| access.write);
            let written = writes.map(|access| &kernel.variables[access.variable.0]);
            let result = written.max_by_key(|variable| (variable.home == Home::Program, variable.dimensions.len()));
            let stem = format!("{}_{}", result.map_or("line", |variable| &variable.name), self.line(task));
            let mut candidates = [stem.clone()].into_iter().chain((2..).map(|count| format!("{stem}_{count}")));
            names.push(candidates.find(|name| !names.contains(name)).unwrap_or_default());
        }
        names
    }

    /// The task's time on one thread.
    pub fn cycles(&self, task: usize) -> Result<Figure> {
        let plain = Schedule::Sequence(self.tasks[task].iter().map(|&s| Schedule::Statement(s)).collect());
        let weigh = |(s, cycles): (usize, f64)| {
            let parts = rational((cycles * PARTS).round().max(1.0) as i64);
            Ok(self.points(&self.nest.scope.domain(s)?)?.scale(&(parts / rational(PARTS as i64))))
        };
        self.total(instance_cycles(&self.nest, &plain).into_iter().map(weigh))
    }

    /// The bytes that the task reads or writes, apart from its own temporaries.
    pub fn data(&self, task: usize) -> Result<Figure> {
        let bytes = |variable: VarId| self.bytes(variable, self.touched(task, variable)?);
        self.total(self.arrays(&self.tasks[task]).into_iter().map(bytes))
    }

    pub fn messages(&self) -> Result<Vec<Message>> {
        let (flows, scope, mut messages) = (Values::all(self.nest.kernel())?, &self.nest.scope, Vec::new());
        for (to, sources) in predecessors(&self.nest, &self.tasks).into_iter().enumerate() {
            for from in sources {
                let joins =
                    |v: &&Values| self.tasks[from].contains(&v.edge.from) && self.tasks[to].contains(&v.edge.to);
                let between: Vec<&Values> = flows.iter().filter(joins).collect();
                let bytes = |same: &[&Values]| {
                    let carried = |v: &&Values| v.between(&scope.domain(v.edge.from)?, &scope.domain(v.edge.to)?);
                    self.bytes(same[0].variable, union(same.iter().map(carried).collect::<Result<_>>()?)?)
                };
                let bytes = self.total(between.chunk_by(|a, b| a.variable == b.variable).map(bytes))?;
                messages.push(Message { from, to, bytes });
            }
        }
        Ok(messages)
    }

    /// The graph in processor cycles, where edges cost what [`messages`](Self::messages) between ranks do.
    pub fn graph(&self, messages: &[Message]) -> Result<GraphBuilder> {
        let mut builder = GraphBuilder::new();
        for (task, name) in self.names().into_iter().enumerate() {
            builder.task(name, self.cycles(task)?.value.min(LONGEST).ceil() as u64);
        }
        messages.iter().for_each(|message| builder.edge(message.from, message.to, message.delay().min(LONGEST) as u64));
        Ok(builder)
    }

    /// Gives the tasks of a [`graph`](Self::graph) their data, cut into pieces that the same tasks touch.
    pub fn add_data(&self, builder: &mut GraphBuilder) -> Result<()> {
        for variable in self.arrays(&self.nest.statements) {
            let mut pieces: Vec<(Set, Vec<usize>)> = Vec::new();
            for task in 0..self.tasks.len() {
                let Some(touched) = self.touched(task, variable)? else { continue };
                let mut left = self.fixed(&touched)?;
                for (piece, users) in std::mem::take(&mut pieces) {
                    pieces.push((piece.intersect(&left)?, [&users[..], &[task]].concat()));
                    pieces.push((piece.subtract(&left)?, users));
                    left = left.subtract(&piece)?;
                }
                pieces.push((left, vec![task]));
                pieces.retain(|(piece, _)| piece.is_empty() != Ok(true));
            }
            for (piece, users) in pieces {
                let bytes = self.total([self.bytes(variable, Some(piece))].into_iter())?.value;
                let data = builder.data(bytes.min(LONGEST) as u64);
                users.into_iter().for_each(|task| builder.touch(task, data));
            }
        }
        Ok(())
    }

    /// What these statements touch, without the temporaries that only one task uses.
    fn arrays(&self, statements: &[usize]) -> Vec<VarId> {
        let kernel = self.nest.kernel();
        let users = |v| self.tasks.iter().filter(|task| task.iter().any(|&s| touches(kernel, s, v))).count();
        let mut all = variables(kernel, statements);
        all.retain(|&v| kernel.variables[v.0].home != Home::Temporary || users(v) > 1);
        all
    }

    fn touched(&self, task: usize, variable: VarId) -> Result<Option<Set>> {
        union(self.nest.scope.touched(&self.tasks[task], variable)?)
    }

    fn fixed(&self, set: &Set) -> Result<Set> {
        let (names, facts): (Vec<_>, Vec<_>) =
            self.values.iter().map(|(name, value)| (name.as_str(), format!("{name} = {value}"))).unzip();
        set.intersect_params(&format!("[{}] -> {{ : {} }}", names.join(", "), facts.join(" and ")).parse()?)
    }

    fn points(&self, set: &Set) -> Result<Polynomial> {
        count::points(set)?.formula_at(&self.values).ok_or_else(|| Error::Invalid("a size has no value".into()))
    }

    fn bytes(&self, variable: VarId, elements: Option<Set>) -> Result<Polynomial> {
        let size = rational(self.nest.kernel().variables[variable.0].ty.bytes() as i64);
        elements.map_or(Ok(Polynomial::default()), |elements| Ok(self.points(&elements)?.scale(&size)))
    }

    fn total(&self, mut parts: impl Iterator<Item = Result<Polynomial>>) -> Result<Figure> {
        let sum = parts.try_fold(Polynomial::default(), |sum, part| Ok::<_, Error>(&sum + &part?))?.tidy();
        let named = |atom: &Atom| match atom {
            Atom::Parameter(name) => self.names.get(name).map(|name| Polynomial::parameter(name)),
            _ => None,
        };
        let value = sum.evaluate(&self.values).and_then(|value| value.to_f64()).unwrap_or(0.0);
        Ok(Figure { formula: sum.substitute(&named), value })
    }
}

fn union(sets: Vec<Set>) -> Result<Option<Set>> {
    sets.into_iter().map(Ok).reduce(|all, set| all?.union(&set?)?.coalesce()).transpose()
}
