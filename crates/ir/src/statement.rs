//! Statements, and the places in the user's text that a front end can edit.

use crate::ids::SiteId;
use crate::{Expr, Place, Position, Update, VarId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement {
    pub kind: Kind,
    pub position: Position,
    /// Set on the first of those for one of the user's statements, if a [`crate::Split`] can move that.
    pub cut: Option<Cut>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cut {
    /// Unique in its unit.
    pub id: u32,
    /// How many statements of the list stand for the user's.
    pub length: u32,
    /// It is the further steps in a loop's head. Any other follows the cut before it in the text too.
    pub is_in_head: bool,
}

/// Unique in its procedure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(pub u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Store(Place, Expr),
    /// Only its loads count.
    Evaluate(Expr),
    /// From here on, an automatic variable is a new one, without a value, and has this many bytes. It is needed for
    /// what a block declares: each pass of a loop around it, and each thread, then has its own.
    Declare(VarId, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Loop(Box<Loop>),
    /// A library function is called by its name in C. So `ALLOCATE` calls `malloc`, and a run of bytes whose length is
    /// not a constant is copied by `memmove` and set by `memset`. With a `site`, [`crate::Edits::turns`] can name it.
    Call {
        callee: Expr,
        arguments: Vec<Expr>,
        result: Option<Place>,
        site: Option<SiteId>,
    },
    /// What a statement of the language does besides its loads and stores, which stand before it.
    Effect(Effect, Option<SiteId>),
    /// `break` and `EXIT` go to a label just after their loop, `continue` and `CYCLE` to one that ends its body.
    Label(Label),
    Goto(Label),
    Return,
    /// Statements with the call of a kernel before them, which has their effects or none.
    Kernel(Vec<Statement>),
    /// The statements for one of the user's.
    Update(Update, Vec<Statement>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Effect {
    /// It writes to a stream or a file, and changes nothing that the program can read without an [`Effect::Unknown`].
    Print,
    /// It moves a generator of random numbers on, whose state nothing else reads or writes.
    Draw,
    /// It ends the process.
    Stop,
    /// It may do anything to static variables, and to what `handed` points at. With `escapes`, it may also keep or call
    /// those pointers and store others, as unseen code may. `what` completes "it has …".
    Unknown { what: String, handed: Vec<Expr>, escapes: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loop {
    /// Without it, the loop runs until its body jumps out.
    pub counted: Option<Counted>,
    pub body: Vec<Statement>,
    /// Set if the front end can write a shared copy of this loop.
    pub site: Option<Site>,
    /// A dormant directive says that it is parallel.
    pub has_directive: bool,
    /// It stands for an operation on whole arrays.
    pub is_implied: bool,
}

/// `counter` takes the values from `first` on, `step` apart, that do not pass `last`, and is left with the next.
/// The body may store to it, as C allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counted {
    /// A signed or unsigned integer.
    pub counter: Place,
    pub first: Expr,
    pub last: Expr,
    pub step: Expr,
    /// Set for C, where `last` and `step` are evaluated again in each pass, and the comparison gives the direction:
    /// 1 upwards, and -1 downwards. In Fortran the sign of the step does.
    pub direction: Option<i8>,
}

/// A loop in the user's text. Its head must have no effects, since the shared copy does not evaluate it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub id: SiteId,
    pub last_line: u32,
    /// The variables for which [`crate::Input::Value`] can be spelled just before the loop, without any risk. It must
    /// hold those of the loop's own text where it can, and those of a host that a callee may use.
    pub values: BTreeSet<VarId>,
    /// Likewise for [`crate::Input::Address`].
    pub addresses: BTreeSet<VarId>,
    /// Those that can be a [`crate::Private::Variable`], and the pointers that can be a [`crate::Private::Target`].
    /// All of the loop's own text must then mean the copy: no other name may reach the original.
    pub privatisable: BTreeSet<VarId>,
    pub privatisable_targets: BTreeSet<VarId>,
    /// Those of both whose copy is an array or a record, however small. Such a one cannot be assigned as a number.
    pub aggregates: BTreeSet<VarId>,
    /// The last statement of its body is a loop with a site, and the two can be a [`crate::SharedLoop::wavefront`].
    pub ends_in_loop: bool,
    /// Its copy can be a [`crate::Split`].
    pub can_be_split: bool,
    /// The variables that its text declares, and that can be [`crate::Handed`] on.
    pub declared: BTreeSet<VarId>,
    /// The variables that its copy adds are automatic, so several of the program's threads may run it at once.
    pub is_reentrant: bool,
    /// Its copy does nothing more once it has found an element, and later ones could raise exceptions. So it keeps its order.
    pub is_search: bool,
}

impl Statement {
    pub fn new(kind: Kind, position: Position) -> Statement {
        Statement { kind, position, cut: None }
    }

    /// The lists of statements directly within this one.
    pub fn lists(&self) -> Vec<&[Statement]> {
        match &self.kind {
            Kind::If(_, then, otherwise) => vec![then, otherwise],
            Kind::Loop(the_loop) => vec![&the_loop.body],
            Kind::Kernel(body) | Kind::Update(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The place that this statement itself stores to.
    pub fn target(&self) -> Option<&Place> {
        match &self.kind {
            Kind::Store(place, _) => Some(place),
            Kind::Call { result, .. } => result.as_ref(),
            Kind::Loop(the_loop) => the_loop.counted.as_ref().map(|counted| &counted.counter),
            _ => None,
        }
    }

    /// The expressions of this statement itself, but for the address of its target.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Store(_, value) | Kind::Evaluate(value) | Kind::Declare(_, value) | Kind::If(value, ..) => {
                vec![value]
            }
            Kind::Loop(the_loop) => {
                the_loop.counted.iter().flat_map(|counted| [&counted.first, &counted.last, &counted.step]).collect()
            }
            Kind::Call { callee, arguments, .. } => [callee].into_iter().chain(arguments).collect(),
            Kind::Effect(Effect::Unknown { handed, .. }, _) => handed.iter().collect(),
            Kind::Effect(..) | Kind::Label(_) | Kind::Goto(_) | Kind::Return => Vec::new(),
            Kind::Kernel(_) | Kind::Update(..) => Vec::new(),
        }
    }

    /// Calls `each` on this statement and on all within it.
    pub fn walk<'a>(&'a self, each: &mut dyn FnMut(&'a Statement)) {
        each(self);
        self.lists().into_iter().flatten().for_each(|statement| statement.walk(each));
    }
}
