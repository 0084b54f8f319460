//! The idle gaps of one processor, for list scheduling with insertion.
//!
//! A linear scan for the first gap that is long enough makes such a scheduler quadratic. Here the gaps sit in a
//! treap, ordered by time, in which each node knows the longest gap below it.

use crate::graph::Time;

/// The index of a node that stands for every empty subtree.
const NIL: usize = 0;

#[derive(Clone, Copy, Default)]
struct Gap {
    from: Time,
    until: Time,
    longest: Time,
    children: [usize; 2],
}

/// A place where a task fits.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    pub start: Time,
    /// When the processor falls idle before `start`.
    pub idle_since: Time,
}

#[derive(Clone)]
pub(crate) struct Timeline {
    gaps: Vec<Gap>,
    root: usize,
    end: Time,
}

impl Timeline {
    pub fn new() -> Self {
        Self { gaps: vec![Gap::default()], root: NIL, end: 0 }
    }

    /// The earliest opening of `length` that starts no sooner than `ready`. Tasks that run back to back have no gap
    /// between them, even for a task that takes no time.
    #[inline]
    pub fn opening(&self, ready: Time, length: Time) -> Opening {
        let inside = if ready + length <= self.end { self.first_fit(self.root, ready, length) } else { None };
        let idle_since = inside.unwrap_or(self.end);
        Opening { start: ready.max(idle_since), idle_since }
    }

    fn first_fit(&self, node: usize, ready: Time, length: Time) -> Option<Time> {
        let gap = &self.gaps[node];
        if node == NIL || gap.longest < length {
            return None;
        }
        if ready + length > gap.until {
            return self.first_fit(gap.children[1], ready, length);
        }
        self.first_fit(gap.children[0], ready, length)
            .or_else(|| (gap.until - gap.from >= length).then_some(gap.from))
            .or_else(|| self.first_fit(gap.children[1], ready, length))
    }

    /// Fills an opening that [`opening`](Self::opening) has just returned.
    pub fn occupy(&mut self, opening: Opening, length: Time) {
        let Opening { start, idle_since } = opening;
        let finish = start + length;
        if idle_since == self.end && finish >= self.end {
            self.end = finish;
            self.add(idle_since, start);
        } else {
            let until = self.cut(self.root, opening, finish);
            self.add(finish, until);
        }
    }

    /// Ends at the opening's start the gap that holds it, and returns where that gap ended.
    fn cut(&mut self, node: usize, opening: Opening, finish: Time) -> Time {
        let gap = self.gaps[node];
        let until = if node == NIL {
            return finish;
        } else if gap.from == opening.idle_since && finish <= gap.until {
            self.gaps[node].until = opening.start;
            gap.until
        } else {
            self.cut(gap.children[usize::from(opening.idle_since >= gap.from)], opening, finish)
        };
        self.refresh(node);
        until
    }

    fn add(&mut self, from: Time, until: Time) {
        if from < until {
            self.gaps.push(Gap { from, until, longest: until - from, children: [NIL; 2] });
            self.root = self.insert(self.root, self.gaps.len() - 1);
        }
    }

    fn insert(&mut self, node: usize, new: usize) -> usize {
        if node == NIL {
            return new;
        }
        let side = usize::from(self.gaps[new].from >= self.gaps[node].from);
        let child = self.insert(self.gaps[node].children[side], new);
        self.gaps[node].children[side] = child;
        let rotate = priority(child) > priority(node);
        if rotate {
            self.gaps[node].children[side] = self.gaps[child].children[1 - side];
            self.gaps[child].children[1 - side] = node;
        }
        self.refresh(node);
        self.refresh(child);
        if rotate { child } else { node }
    }

    fn refresh(&mut self, node: usize) {
        let Gap { from, until, children: [left, right], .. } = self.gaps[node];
        self.gaps[node].longest = (until - from).max(self.gaps[left].longest).max(self.gaps[right].longest);
    }
}

/// A scrambled index, which keeps the treap shallow whatever the order of insertion.
fn priority(node: usize) -> u64 {
    let mixed = (node as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn openings_are_those_of_a_scan_over_every_instant() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (mut timeline, mut busy) = (Timeline::new(), vec![false; 6000]);
        for _ in 0..600 {
            let (ready, length) = (random.random_range(0..2000), random.random_range(1..7));
            let expected = (ready..).find(|&start| !busy[start..start + length].contains(&true)).unwrap();
            let opening = timeline.opening(ready as Time, length as Time);
            assert_eq!(opening.start, expected as Time);
            timeline.occupy(opening, length as Time);
            busy[expected..expected + length].fill(true);
        }
    }
}
