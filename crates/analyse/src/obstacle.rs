//! What keeps a loop from being shared.

use crate::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// Completes "this loop is not shared: …".
    pub why: String,
    pub place: Option<Place>,
    pub cause: Cause,
}

/// Obstacles of one cause have one remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Output,
    Stop,
    /// A call of code that the link has not seen.
    Unseen,
    /// A call through a pointer.
    Indirect,
    Recursion,
    /// Input, timers, random numbers, and whatever else has a state of its own.
    State,
    /// A jump out of the loop.
    Exit,
    Uncounted,
    /// A variable hands a value to the next iteration.
    Carried,
    /// A sum or a count is read before it is complete.
    PartialSum,
    /// An element of an array does.
    Dependence,
    Subscripts,
    /// Threads cannot have copies of a variable.
    Scratch,
    /// A variable that not each iteration sets is read after the loop.
    LastValue,
    Other,
}

impl Obstacle {
    pub fn at(why: impl Into<String>, place: Place) -> Obstacle {
        Obstacle { why: why.into(), place: Some(place), cause: Cause::Other }
    }

    pub fn new(why: &str) -> Obstacle {
        Obstacle { why: why.into(), place: None, cause: Cause::Other }
    }

    pub fn of(self, cause: Cause) -> Obstacle {
        Obstacle { cause, ..self }
    }
}
