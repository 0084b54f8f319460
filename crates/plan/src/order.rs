//! The tree that says when, and on which thread, each statement instance runs.

use crate::axis::Axis;
use crate::ranks::Phase;
use isl::Set;
use region::VarId;

#[derive(Clone, Debug)]
pub enum Order {
    /// The instances of one statement that are left, in source order.
    Statement(usize),
    Sequence(Vec<Order>),
    /// Threads take these in turn, and each waits only for those that it follows.
    Tasks(Vec<Task>),
    /// The body, for each value of the axis in turn. With `vector` set, the values may overlap in time.
    Loop {
        axis: Axis,
        vector: bool,
        body: Box<Order>,
    },
    /// The body, for each box that the strips cut out.
    Tiles {
        strips: Vec<Strip>,
        sharing: Sharing,
        body: Box<Order>,
    },
    /// Gives a temporary its storage for the time of the body. Whichever thread gets here owns it.
    Scratch {
        variable: VarId,
        body: Box<Order>,
    },
    /// `then` where the parameters and corners lie in `condition`.
    Choice {
        condition: Set,
        then: Box<Order>,
        otherwise: Box<Order>,
    },
    Product(Product),
    /// Like [`Order::Statement`], for one that is a [`Sum`](region::Sum). Its terms are added as one list, which uses them up.
    Sum(usize),
    /// Each rank computes its part, and then passes on what others will read.
    Phase(Box<Phase>),
}

#[derive(Clone, Debug)]
pub struct Task {
    pub body: Order,
    /// The places of earlier tasks in the list.
    pub after: Vec<usize>,
}

/// An axis cut into pieces. Any size is correct, and the one used is chosen at run time.
#[derive(Clone, Debug)]
pub struct Strip {
    pub axis: Axis,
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
    /// Threads take the pieces of one strip in order. Each waits for the piece before it only at [`Order::sums_in_turn`].
    InTurn,
    /// Every rank takes all pieces of one strip in turn. Their size is the parameter `depth`.
    Epochs,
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

impl Order {
    pub fn sequence(mut parts: Vec<Order>) -> Order {
        if parts.len() == 1 { parts.remove(0) } else { Order::Sequence(parts) }
    }

    pub fn each(axis: &Axis, body: Order) -> Order {
        Order::Loop { axis: axis.clone(), vector: false, body: Box::new(body) }
    }

    pub fn tiles(strips: &[Strip], sharing: Sharing, body: Order) -> Order {
        Order::Tiles { strips: strips.to_vec(), sharing, body: Box::new(body) }
    }

    pub fn children(&self) -> Vec<&Order> {
        match self {
            Order::Statement(_) | Order::Product(_) | Order::Sum(_) => Vec::new(),
            Order::Sequence(parts) => parts.iter().collect(),
            Order::Tasks(tasks) => tasks.iter().map(|task| &task.body).collect(),
            Order::Loop { body, .. } | Order::Tiles { body, .. } | Order::Scratch { body, .. } => vec![body],
            Order::Choice { then, otherwise, .. } => vec![then, otherwise],
            Order::Phase(phase) => vec![&phase.body],
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Order> {
        match self {
            Order::Statement(_) | Order::Product(_) | Order::Sum(_) => Vec::new(),
            Order::Sequence(parts) => parts.iter_mut().collect(),
            Order::Tasks(tasks) => tasks.iter_mut().map(|task| &mut task.body).collect(),
            Order::Loop { body, .. } | Order::Tiles { body, .. } | Order::Scratch { body, .. } => vec![body],
            Order::Choice { then, otherwise, .. } => vec![then, otherwise],
            Order::Phase(phase) => vec![&mut phase.body],
        }
    }

    /// Whether `test` holds for this node or any below it.
    pub fn any(&self, test: &dyn Fn(&Order) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The statements below, each once, in source order.
    pub fn statements(&self) -> Vec<usize> {
        let mut all = match self {
            Order::Statement(statement) | Order::Sum(statement) | Order::Product(Product { statement, .. }) => {
                vec![*statement]
            }
            _ => self.children().into_iter().flat_map(Order::statements).collect(),
        };
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The sums that each run of this node comes to exactly once, in their order.
    pub fn sums_in_turn(&self) -> Vec<usize> {
        match self {
            Order::Sum(statement) => vec![*statement],
            Order::Sequence(_) | Order::Scratch { .. } => {
                self.children().into_iter().flat_map(Order::sums_in_turn).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn has_loops(&self) -> bool {
        self.any(&|order| matches!(order, Order::Loop { .. }))
    }

    pub fn uses_threads(&self) -> bool {
        self.any(&|order| {
            matches!(
                order,
                Order::Tasks(_) | Order::Tiles { sharing: Sharing::Parallel | Sharing::Pipeline | Sharing::InTurn, .. }
            )
        })
    }

    /// Gives all tiles to one thread.
    pub(crate) fn unshare(&mut self) {
        if let Order::Tiles { sharing, .. } = self {
            *sharing = Sharing::Serial;
        }
        self.children_mut().into_iter().for_each(Order::unshare);
    }
}
