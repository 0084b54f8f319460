//! The instances that are left inside some loops and tiles.
//!
//! The value of an enclosing loop and the corners of an enclosing tile are parameters, named by their level:
//! `at2`, `lo3`, `hi3`. So no tile size or rank count ever enters a set, and all can be chosen at run time.
//! The corners of a rank's box are such parameters too.

use super::dimension::ScheduleDim;
use super::function::{Affine, coordinates, independent, notation};
use super::local_iterations::LocalIterations;
use super::range::{Range, affine};
use crate::statements::depth;
use isl::{Formula, Result, Set};
use region::{Kernel, VarId};

#[derive(Clone, Debug)]
enum Level {
    /// An axis of the grid of ranks. What its corners mean for a statement is up to the local iterations.
    Grid,
    Step(ScheduleDim),
    Strip(ScheduleDim),
}

#[derive(Clone)]
pub struct Scope<'k> {
    pub kernel: &'k Kernel,
    levels: Vec<Level>,
    iterations: LocalIterations,
    /// Put before the names of the corners of the rank's box.
    prefix: &'static str,
    /// What is known of the parameters here.
    facts: Option<Set>,
}

impl<'k> Scope<'k> {
    /// All instances. The first levels are kept for the `axes` of a grid of ranks.
    pub fn new(kernel: &'k Kernel, axes: usize) -> Scope<'k> {
        Scope {
            kernel,
            levels: vec![Level::Grid; axes],
            iterations: LocalIterations::default(),
            prefix: "",
            facts: None,
        }
    }

    /// The number in the names of the next level.
    pub fn level(&self) -> usize {
        self.levels.len()
    }

    /// The number of axes of the grid of ranks.
    pub fn axes(&self) -> usize {
        self.levels.iter().filter(|level| matches!(level, Level::Grid)).count()
    }

    /// The number of axes along which there are enclosing strips.
    pub(crate) fn strips(&self) -> usize {
        let is_last =
            |(k, level): &(usize, &Level)| matches!(level, Level::Strip(dim) if self.strip_level(dim) == Some(*k));
        self.levels.iter().enumerate().filter(is_last).count()
    }

    pub fn given(&self, facts: &Set) -> Result<Scope<'k>> {
        let facts = self.facts.as_ref().map_or(Ok(facts.clone()), |known| known.intersect(facts))?;
        Ok(Scope { facts: Some(facts), ..self.clone() })
    }

    /// The innermost level that is a strip along `dim`.
    pub fn strip_level(&self, dim: &ScheduleDim) -> Option<usize> {
        self.levels.iter().rposition(|level| matches!(level, Level::Strip(known) if known == dim))
    }

    pub fn step(&self, dim: &ScheduleDim) -> Scope<'k> {
        self.with(Level::Step(dim.clone()))
    }

    pub fn strip(&self, dim: &ScheduleDim) -> Scope<'k> {
        self.with(Level::Strip(dim.clone()))
    }

    fn with(&self, level: Level) -> Scope<'k> {
        let mut inner = self.clone();
        inner.levels.push(level);
        inner
    }

    /// The part that falls to the rank whose box has the corners `lo0`, `hi0` and so on.
    pub fn on_rank(&self, iterations: &LocalIterations) -> Scope<'k> {
        Scope { iterations: iterations.clone(), prefix: "", ..self.clone() }
    }

    /// The part that falls to the rank whose box has the corners `to_lo0`, `to_hi0` and so on.
    pub fn on_receiver(&self, iterations: &LocalIterations) -> Scope<'k> {
        Scope { prefix: "to_", ..self.on_rank(iterations) }
    }

    /// With the enclosing loops and tiles, but for all ranks together.
    pub fn everywhere(&self) -> Scope<'k> {
        self.on_rank(&LocalIterations::default())
    }

    /// For all ranks together, and with each enclosing strip cut down to one value.
    pub(crate) fn thinnest(&self) -> Scope<'k> {
        let thin = |level: &Level| match level {
            Level::Strip(dim) => Level::Step(dim.clone()),
            other => other.clone(),
        };
        Scope { levels: self.levels.iter().map(thin).collect(), ..Scope::new(self.kernel, 0) }
    }

    /// For the same rank, outside all loops and tiles.
    pub fn outermost(&self) -> Scope<'k> {
        Scope { levels: vec![Level::Grid; self.axes()], ..self.clone() }
    }

    pub fn domain(&self, statement: usize) -> Result<Set> {
        let (mut names, mut constraints) = (Vec::new(), Vec::new());
        for (k, level) in self.levels.iter().enumerate() {
            match level {
                Level::Grid => {}
                Level::Step(dim) => {
                    names.push(format!("at{k}"));
                    constraints.push(format!("{} = at{k}", dim.of(statement).to_isl()));
                }
                Level::Strip(dim) => {
                    names.extend([format!("lo{k}"), format!("hi{k}")]);
                    constraints.push(format!("lo{k} <= {} <= hi{k}", dim.of(statement).to_isl()));
                }
            }
        }
        for bound in self.iterations.0.get(&statement).into_iter().flatten() {
            let (corner, relation) = if bound.upper { ("hi", "<=") } else { ("lo", ">=") };
            let corner = format!("{}{corner}{}", self.prefix, bound.grid_axis);
            let moved = bound.moves.as_ref().map_or(String::new(), |(slope, name)| format!(" + {slope}*{name}"));
            constraints.push(format!("{} {relation} {corner}{moved}", bound.function.to_isl()));
            names.extend([corner].into_iter().chain(bound.moves.iter().map(|moves| moves.1.clone())));
        }
        names.sort();
        names.dedup();
        let inside: Set =
            format!("{} : {} }}", notation(self.kernel, statement, &names), constraints.join(" and ")).parse()?;
        let domain = inside.intersect(&self.kernel.statements[statement].domain)?;
        self.facts.as_ref().map_or(Ok(domain.clone()), |facts| domain.intersect_params(facts))
    }

    /// What holds of the corners: no strip and no box is empty.
    pub fn context(&self) -> Result<Set> {
        let strips = self.levels.iter().enumerate().filter(|(_, level)| !matches!(level, Level::Step(_)));
        let (names, facts): (Vec<_>, Vec<_>) =
            strips.map(|(k, _)| (format!("lo{k}, hi{k}"), format!("lo{k} <= hi{k}"))).unzip();
        let corners: Set = format!("[{}] -> {{ : {} }}", names.join(", "), facts.join(" and ")).parse()?;
        self.facts.as_ref().map_or(Ok(corners.clone()), |facts| corners.intersect(facts))
    }

    fn steps(&self, statement: usize) -> impl Iterator<Item = &Affine> {
        self.levels.iter().filter_map(move |level| match level {
            Level::Step(dim) => Some(dim.of(statement)),
            Level::Grid | Level::Strip(_) => None,
        })
    }

    /// How many more loops it takes to single out an instance.
    pub fn remaining_depth(&self, statement: usize) -> usize {
        depth(self.kernel, statement) - independent(self.steps(statement))
    }

    /// Whether the enclosing loops leave `function` more than one value.
    pub fn varies(&self, statement: usize, function: &Affine) -> bool {
        independent(self.steps(statement).chain([function])) > independent(self.steps(statement))
    }

    /// Each dimension of a statement in terms of the enclosing loops, if they single out an instance without division.
    pub fn counters(&self, statement: usize) -> Result<Option<Vec<Formula>>> {
        if self.remaining_depth(statement) > 0 {
            return Ok(None);
        }
        let steps: Vec<Affine> = self.steps(statement).cloned().collect();
        let levels: Vec<usize> = (0..self.level()).filter(|&k| matches!(self.levels[k], Level::Step(_))).collect();
        let inverse = coordinates(self.kernel, statement, &steps)?.reverse()?;
        let spell = |function: Affine| {
            let steps = function.counters.iter().zip(&levels).map(|(factor, level)| (*factor, format!("at{level}")));
            let parameters = function.parameters.iter().map(|(k, factor)| (*factor, format!("p{k}")));
            affine(&Vec::from_iter(steps.chain(parameters)), 1, function.constant)
        };
        (0..depth(self.kernel, statement)).map(|d| Ok(Affine::of_output(&inverse, d)?.map(spell))).collect()
    }

    /// Bounds on the values that `dim` takes on these statements.
    pub fn range(&self, statements: &[usize], dim: &ScheduleDim) -> Result<Range> {
        let values = statements.iter().map(|&s| self.domain(s)?.remove_divs()?.apply(&dim.map(self.kernel, s)?));
        Range::of(&values.collect::<Result<Vec<_>>>()?, 0)
    }

    /// The elements of `variable` that these statements touch, a set for each access.
    pub fn touched(&self, statements: &[usize], variable: VarId) -> Result<Vec<Set>> {
        let mut sets = Vec::new();
        for &s in statements {
            let mut accesses =
                self.kernel.statements[s].accesses.iter().filter(|access| access.variable == variable).peekable();
            if accesses.peek().is_some() {
                let domain = self.domain(s)?;
                for access in accesses {
                    sets.push(domain.apply(&access.relation)?);
                }
            }
        }
        Ok(sets)
    }
}
