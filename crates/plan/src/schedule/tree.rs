//! The schedule tree, which says when each statement instance runs, and on which thread and rank.

use super::amount::Amount;
use super::product::Product;
use crate::affine::{LocalIterations, ScheduleDim, Scope};
use isl::{Result, Set};
use region::VarId;

#[derive(Clone, Debug)]
pub enum Schedule {
    /// The instances of one statement that are left, in source order.
    Statement(usize),
    Sequence(Vec<Schedule>),
    /// Threads take these in turn, and each waits only for those that it follows.
    Tasks(Vec<Task>),
    /// The body, for each value of the dimension in turn. With `vector` set, the values may overlap in time.
    Loop {
        dim: ScheduleDim,
        vector: bool,
        body: Box<Schedule>,
    },
    /// The body, for each box that the strips cut out.
    Tiles {
        strips: Vec<Strip>,
        sharing: Sharing,
        body: Box<Schedule>,
    },
    /// Gives a temporary its storage for the time of the body. Whichever thread gets here owns it.
    Scratch {
        variable: VarId,
        body: Box<Schedule>,
    },
    /// `then` where the parameters and corners lie in `condition`.
    Choice {
        condition: Set,
        then: Box<Schedule>,
        otherwise: Box<Schedule>,
    },
    Product(Product),
    /// Like [`Schedule::Statement`], for one that is a [`Sum`](region::Sum). Its terms are added as one list, which
    /// uses them up.
    Sum(usize),
    /// Each rank computes its part, and then passes on what others will read.
    Phase(Box<Phase>),
}

impl Schedule {
    pub fn sequence(mut parts: Vec<Schedule>) -> Schedule {
        if parts.len() == 1 { parts.remove(0) } else { Schedule::Sequence(parts) }
    }

    pub fn each(dim: &ScheduleDim, body: Schedule) -> Schedule {
        Schedule::Loop { dim: dim.clone(), vector: false, body: Box::new(body) }
    }

    pub fn tiles(strips: &[Strip], sharing: Sharing, body: Schedule) -> Schedule {
        Schedule::Tiles { strips: strips.to_vec(), sharing, body: Box::new(body) }
    }

    pub fn children(&self) -> Vec<&Schedule> {
        match self {
            Schedule::Statement(_) | Schedule::Product(_) | Schedule::Sum(_) => Vec::new(),
            Schedule::Sequence(parts) => parts.iter().collect(),
            Schedule::Tasks(tasks) => tasks.iter().map(|task| &task.body).collect(),
            Schedule::Loop { body, .. } | Schedule::Tiles { body, .. } | Schedule::Scratch { body, .. } => vec![body],
            Schedule::Choice { then, otherwise, .. } => vec![then, otherwise],
            Schedule::Phase(phase) => vec![&phase.body],
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Schedule> {
        match self {
            Schedule::Statement(_) | Schedule::Product(_) | Schedule::Sum(_) => Vec::new(),
            Schedule::Sequence(parts) => parts.iter_mut().collect(),
            Schedule::Tasks(tasks) => tasks.iter_mut().map(|task| &mut task.body).collect(),
            Schedule::Loop { body, .. } | Schedule::Tiles { body, .. } | Schedule::Scratch { body, .. } => vec![body],
            Schedule::Choice { then, otherwise, .. } => vec![then, otherwise],
            Schedule::Phase(phase) => vec![&mut phase.body],
        }
    }

    /// Whether `test` holds for this node or any below it.
    pub fn any(&self, test: &dyn Fn(&Schedule) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The statements below, each once, in source order.
    pub fn statements(&self) -> Vec<usize> {
        let mut all = match self {
            Schedule::Statement(statement)
            | Schedule::Sum(statement)
            | Schedule::Product(Product { statement, .. }) => {
                vec![*statement]
            }
            _ => self.children().into_iter().flat_map(Schedule::statements).collect(),
        };
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The sums that each run of this node comes to exactly once, in their order.
    pub fn sums_in_turn(&self) -> Vec<usize> {
        match self {
            Schedule::Sum(statement) => vec![*statement],
            Schedule::Sequence(_) | Schedule::Scratch { .. } => {
                self.children().into_iter().flat_map(Schedule::sums_in_turn).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn has_loops(&self) -> bool {
        self.any(&|schedule| matches!(schedule, Schedule::Loop { .. }))
    }

    pub fn uses_threads(&self) -> bool {
        self.any(&|schedule| {
            matches!(
                schedule,
                Schedule::Tasks(_)
                    | Schedule::Tiles { sharing: Sharing::Parallel | Sharing::Pipeline | Sharing::InTurn, .. }
            )
        })
    }

    /// Gives all tiles to one thread.
    pub(crate) fn unshare(&mut self) {
        if let Schedule::Tiles { sharing, .. } = self {
            *sharing = Sharing::Serial;
        }
        self.children_mut().into_iter().for_each(Schedule::unshare);
    }
}

#[derive(Clone, Debug)]
pub struct Task {
    pub body: Schedule,
    /// The places of earlier tasks in the list.
    pub after: Vec<usize>,
}

/// A dimension cut into pieces. Any size is correct, and the one used is chosen at run time.
#[derive(Clone, Debug)]
pub struct Strip {
    pub dim: ScheduleDim,
    /// The largest size that suits the caches.
    pub size: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// One thread takes the tiles in lexicographic order.
    Serial,
    /// Threads take the tiles in any order.
    Parallel,
    /// Of two strips, a thread takes a piece of the first and walks along the second, staying behind its predecessor.
    Pipeline,
    /// Threads take the pieces of one strip in order. Each waits for the piece before it only at
    /// [`Schedule::sums_in_turn`].
    InTurn,
    /// Every rank takes all pieces of one strip in turn. Their size is the parameter `depth`.
    TimeTiles,
}

#[derive(Clone, Debug)]
pub struct Phase {
    /// What a rank computes. Where it is more than it owns, work is repeated to save messages.
    pub computes: LocalIterations,
    /// The instances whose values this rank, and no other, passes on.
    pub owns: LocalIterations,
    /// Whether it spans many virtual processors, unlike the pivot of an elimination.
    pub is_distributed: bool,
    pub pipeline: Option<Pipeline>,
    /// Set if the body is one [`Schedule::Sum`], whose total passes from rank to rank.
    pub chain: Option<Chain>,
    /// Within the rank's local iterations and, in a pipeline, one strip of the grain.
    pub body: Schedule,
    /// Values for later phases, sent when this one is over.
    pub transfers: Vec<Transfer>,
    /// What a rank gets from global arrays before the phase, and puts into them once all ranks have finished it.
    pub gets: Vec<Transfer>,
    pub puts: Vec<Transfer>,
    /// For each axis of the grid, the most virtual processors between the writer of a value here and a reader, if there
    /// is a most.
    pub distances: Vec<Option<i64>>,
    /// Whether a rank may compute its box in parts: the edges, whose values it sends at once, and then the interior.
    pub edges_first: bool,
}

impl Phase {
    /// One that spreads, and has neither a body nor messages yet.
    pub(crate) fn new(computes: LocalIterations, owns: LocalIterations) -> Phase {
        Phase {
            computes,
            owns,
            is_distributed: true,
            pipeline: None,
            chain: None,
            body: Schedule::Sequence(Vec::new()),
            transfers: Vec::new(),
            gets: Vec::new(),
            puts: Vec::new(),
            distances: Vec::new(),
            edges_first: false,
        }
    }

    pub(crate) fn moves(&self, variable: VarId) -> bool {
        let within = self.pipeline.iter().flat_map(|pipeline| &pipeline.transfers);
        self.transfers.iter().chain(within).any(|transfer| transfer.variable == variable)
    }

    /// The scope of the body, given that of the phase.
    pub fn inside<'k>(&self, scope: &Scope<'k>) -> Scope<'k> {
        let local = scope.on_rank(&self.computes);
        self.pipeline.as_ref().map_or(local.clone(), |pipeline| local.strip(&pipeline.grain))
    }
}

/// The additions of a sum cross one axis of the grid, one way, so each rank has one stretch of them. The total is taken
/// from the rank with the first and left on the one with the last. What passes in between is up to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain {
    pub axis: usize,
    pub backward: bool,
}

/// Within a phase, values that cross between ranks one way. Before each strip of the grain a rank receives
/// what others computed in that strip, and after it, it sends its own.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub grain: ScheduleDim,
    /// The axes of the grid that values cross.
    pub crossed: Vec<usize>,
    /// Those of them that values cross downwards.
    pub backward: Vec<usize>,
    /// Whether ranks can work at the same time; otherwise they take turns.
    pub overlaps: bool,
    pub transfers: Vec<Transfer>,
    /// The iterations of the loops around the phase. `time_tiles` of these loops run it only once in a time tile.
    pub runs: Amount,
    pub time_tiles: usize,
    pub between: Between,
    /// Whether a rank computes the lower edge of its last strip first, and then at once sends the ranks upstream their
    /// part of the phase's transfers. They can then begin the next run while it finishes this one.
    pub answers_early: bool,
    /// The least by which an instance's virtual processor on the first axis lies beyond its row of the grain, if there
    /// is a least.
    pub least_offset: Option<i64>,
}

impl Pipeline {
    pub(crate) fn new(grain: ScheduleDim, crossed: Vec<usize>, backward: Vec<usize>, overlaps: bool) -> Pipeline {
        let (transfers, runs) = (Vec::new(), Amount::default());
        Pipeline {
            grain,
            crossed,
            backward,
            overlaps,
            transfers,
            runs,
            time_tiles: 0,
            between: Between::Streams,
            answers_early: false,
            least_offset: None,
        }
    }
}

/// What happens to a pipeline between two of its runs. The longer ranks are idle then, the finer its best grain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Between {
    /// No value flows upstream, so the pipe stays full.
    Streams,
    /// A rank waits for its neighbour downstream.
    Stalls,
    /// Another pipeline runs the other way, so the pipe runs empty.
    Drains,
}

/// Elements that go from the rank with the corners `lo0`, `hi0`, … to the one with `to_lo0`, `to_hi0`, …
/// Both scan the set in the same order, so no indices travel.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub variable: VarId,
    pub elements: Set,
}

impl Pipeline {
    pub(crate) fn drains(&self) -> bool {
        self.overlaps && self.between == Between::Drains
    }

    pub(crate) fn crossings(&self) -> impl Iterator<Item = (usize, bool)> {
        self.crossed.iter().map(|k| (*k, self.backward.contains(k)))
    }
}

/// The instances of a statement, on any rank, that do not belong to this run of the phase.
pub fn outside(phase: &Phase, scope: &Scope, statement: usize) -> Result<Set> {
    let all = scope.outermost().domain(statement)?;
    if phase.body.statements().contains(&statement) { all.subtract(&scope.domain(statement)?) } else { Ok(all) }
}
