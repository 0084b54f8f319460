//! The tree that says when, and on which thread, each statement instance runs.

use crate::axis::ScheduleDim;
use crate::ranks::Phase;
use isl::Set;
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

/// A statement `x = x ± term` in register tiles: `x` depends on the `row` and `column` dimensions, the sum runs
/// along `summed` in its own order, and the term combines factors that each lack the row or the column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub statement: usize,
    pub row: usize,
    pub column: usize,
    pub summed: usize,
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
