//! What is asked of a scheduler, and what it gives.

use crate::graph::Time;
use crate::schedule::Schedule;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Heuristics, local search and branch and bound. Never worse than BDSC, HEFT or one processor.
    #[default]
    Best,
    /// Dominant sequence clustering. It opens as many clusters as it likes, whatever the machine's processors.
    Dsc,
    /// Bounded dominant sequence clustering.
    Bdsc,
    /// List scheduling by bottom level, with insertion into gaps.
    Heft,
}

impl Method {
    pub const ALL: [Self; 4] = [Self::Best, Self::Dsc, Self::Bdsc, Self::Heft];

    pub fn name(self) -> &'static str {
        match self {
            Self::Best => "best",
            Self::Dsc => "dsc",
            Self::Bdsc => "bdsc",
            Self::Heft => "heft",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub method: Method,
    /// The steps that [`Method::Best`] may search for after its heuristics. A step takes a nanosecond or two.
    pub effort: u64,
    pub seed: u64,
}

impl Options {
    pub const DEFAULT_EFFORT: u64 = 200_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Best, effort: Self::DEFAULT_EFFORT, seed: 0 }
    }
}

impl From<Method> for Options {
    fn from(method: Method) -> Self {
        Self { method, ..Self::default() }
    }
}

/// A checked schedule, and how far from the best it can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub schedule: Schedule,
    /// No schedule on this machine is shorter. If DSC opens more clusters than there are processors, the bound is for
    /// that many.
    pub lower_bound: Time,
}

impl Outcome {
    pub fn makespan(&self) -> Time {
        self.schedule.makespan()
    }

    /// Whether the schedule is proved to be as short as any.
    pub fn is_optimal(&self) -> bool {
        self.makespan() == self.lower_bound
    }

    /// The makespan's excess over the lower bound, as a fraction of the makespan: the most that could be saved.
    pub fn gap(&self) -> f64 {
        (self.makespan() - self.lower_bound) as f64 / self.makespan().max(1) as f64
    }
}
