//! Trees of steps, made from leaves that each have a path.

use super::nodes::{Node, Nodes};
use analyse::{LoopId, Poly};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Turn {
    If(Poly, bool),
    /// Any conditions that are not followed.
    Maybe,
    Loop(LoopId, Pace),
}

/// How an inspector takes a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Pace {
    #[default]
    Whole,
    /// Whole at first, with the least and the greatest of the elements that it loads.
    EachIfFine,
    /// Pass by pass.
    Each,
}

impl Pace {
    /// The end of its name in C.
    pub fn name(self) -> &'static str {
        ["RANGE", "EACH_IF_FINE", "EACH"][self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    Section(usize),
    Cycles(u32),
}

/// A row of `stayput_tree`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tree {
    pub first: usize,
    pub count: usize,
    pub around: Pace,
}

/// Rows of `stayput_step`: the end of the kind's name in C, the length, and the subject.
#[derive(Default)]
pub struct Steps(pub Vec<(&'static str, usize, Node)>);

impl Steps {
    /// Neighbours share the steps that their paths begin with.
    pub fn add(&mut self, nodes: &mut Nodes, leaves: &[(Vec<Turn>, Leaf)], around: Pace) -> Tree {
        let (first, mut open) = (self.0.len(), Vec::<(&Turn, usize)>::new());
        for (path, leaf) in leaves {
            open.truncate(open.iter().zip(path).take_while(|((opened, _), turn)| opened == turn).count());
            for turn in &path[open.len()..] {
                let (kind, subject) = match turn {
                    Turn::If(condition, holds) => (if *holds { "IF" } else { "UNLESS" }, nodes.poly(condition)),
                    Turn::Maybe => ("IF", nodes.unknown()),
                    Turn::Loop(id, pace) => {
                        nodes.carried.entry(*id).or_default();
                        (pace.name(), id.0)
                    }
                };
                self.push(&open, kind, subject);
                open.push((turn, self.0.len() - 1));
            }
            match leaf {
                Leaf::Section(number) => self.push(&open, "SECTION", *number),
                Leaf::Cycles(cycles) => self.push(&open, "CYCLES", *cycles as usize),
            }
        }
        Tree { first, count: self.0.len() - first, around }
    }

    fn push(&mut self, open: &[(&Turn, usize)], kind: &'static str, subject: usize) {
        open.iter().for_each(|(_, at)| self.0[*at].1 += 1);
        self.0.push((kind, 0, subject));
    }
}
