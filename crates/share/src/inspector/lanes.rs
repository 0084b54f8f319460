//! The rows of `stayput_lane`, and how much a loop appends to its lanes.

use super::nodes::Node;
use super::steps::{Leaf, Pace, Tree};
use super::{Tables, or_none};
use crate::deferral::{Lane, Purpose};
use crate::shape::{Shape, loops_of};
use analyse::Obstacle;
use ir::Entry;

/// With more cycles than this for each entry, additions in order do not hold a loop back.
const MOST_CYCLES_TO_GAIN_ALONE: f64 = 24.0;

pub struct Lanes {
    pub rows: Vec<String>,
    /// Its cycles are bytes.
    pub appended: Tree,
    /// A bit for each of the [`ir::Edits::deferrable`] that the loop defers.
    pub called: u64,
    pub regroups: bool,
    /// The copy may beat the original on one thread.
    pub gains_alone: bool,
}

fn bytes_of(lane: &Lane) -> u64 {
    if let Entry::Number(_, bytes) = lane.written.entry { bytes } else { 16 }
}

impl Tables<'_> {
    pub(super) fn lanes(&mut self, called: u64) -> Result<Lanes, Obstacle> {
        let (deferral, trace) = (&self.sharing.deferral, self.trace);
        let regroups =
            deferral.has(Purpose::Terms) && self.candidate.whole.members[self.candidate.procedure.unit].reassociates;
        let (mut rows, mut leaves, mut entries) = (Vec::new(), Vec::new(), 0.0);
        for lane in &deferral.lanes {
            let purpose = match lane.purpose {
                Purpose::Terms if regroups => "REGROUPED",
                Purpose::Terms => "TERMS",
                Purpose::Log => "LOG",
                Purpose::Least => "LOWEST",
                Purpose::Greatest => "HIGHEST",
                Purpose::Follower => "FOLLOWER",
            };
            if lane.address.iter().any(|address| !self.nodes.can_reach_all(address)) {
                return Err(Obstacle::new("the address of one of its sums cannot be read from here"));
            }
            let address = or_none(lane.address.as_ref().map(|address| self.nodes.poly(address)));
            let most = or_none((!lane.written.is_checked).then(|| self.most_entries(lane)));
            rows.push(format!("{{STAYPUT_{purpose}, {}, {}, {most}, {address}}}", bytes_of(lane), lane.sum_bytes));
            for (deferrable, count) in &lane.sources {
                leaves.push((self.simplified(&deferrable.path), Leaf::Cycles(count * bytes_of(lane) as u32)));
                entries += loops_of(&deferrable.path).last().map_or(1.0, |id| trace.passes(id));
            }
        }
        let cycles: f64 = trace.live_loops().into_iter().map(|id| trace.cycles(id)).sum();
        let gains_alone =
            deferral.lanes.iter().all(|lane| !lane.written.is_checked) && cycles < MOST_CYCLES_TO_GAIN_ALONE * entries;
        Ok(Lanes {
            rows,
            appended: self.steps.add(&mut self.nodes, &leaves, Pace::Whole),
            called,
            regroups,
            gains_alone,
        })
    }

    /// In one pass of the shared loop.
    fn most_entries(&mut self, lane: &Lane) -> Node {
        lane.sources.iter().fold(self.nodes.constant(0), |others, (deferrable, count)| {
            let loops = self.candidate.passes_around(deferrable).expect("the lane is not checked");
            let entries = loops.iter().fold(self.nodes.constant((*count).into()), |inner, (distance, step)| {
                let passes = self.nodes.passes(distance, *step);
                self.nodes.product(inner, passes)
            });
            self.nodes.sum(others, entries)
        })
    }
}
