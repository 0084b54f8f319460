//! What all searches share: the problem, a budget of steps, and random numbers.

use crate::bound::Margins;
use crate::graph::{Graph, Time};
use crate::schedule::Machine;
use rand::Rng;

pub(super) type Random = rand_chacha::ChaCha8Rng;

/// The steps that a search may still take.
pub(super) struct Fuel(pub(super) u64);

impl Fuel {
    pub(super) fn spend(&mut self, steps: usize) {
        self.0 = self.0.saturating_sub(steps as u64);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0 == 0
    }

    pub(super) fn left(&self) -> u64 {
        self.0
    }

    /// Splits off up to `steps`.
    pub(super) fn take(&mut self, steps: u64) -> Self {
        let taken = steps.min(self.0);
        self.0 -= taken;
        Self(taken)
    }
}

/// Roughly -log2 of a uniform number. It avoids the system's logarithm, whose last bit may differ between machines.
pub(super) fn exponential(random: &mut Random) -> f64 {
    let uniform = random.random::<u32>() | 1;
    let zeros = uniform.leading_zeros();
    f64::from(zeros) + 2.0 - f64::from(uniform << zeros) / f64::from(1u32 << 31)
}

/// What all searches know.
pub(super) struct Problem<'g> {
    pub(super) graph: &'g Graph,
    pub(super) machine: Machine,
    pub(super) margins: Margins,
    pub(super) lower_bound: Time,
    /// Makespans differ by multiples of this.
    pub(super) grain: Time,
    /// The scale of noise and temperature.
    pub(super) typical_time: Time,
}
