//! Delay reduction. Pushing a delay through a node with more edges in than out takes it from more edges than it gives
//! it to, so the sum of all delays shrinks. With more edges out than in, the push goes backwards.

use super::work::{STEPS, Work};
use crate::plane::{Point, plus};

pub(super) fn run(work: &mut Work) {
    let (sector, imbalances) = (work.sector(), work.graph.imbalances());
    let mut improved = true;
    while improved && work.budget > 0 {
        improved = false;
        // Forward pushes go first, as in the paper's example.
        for direction in [1, -1] {
            for node in (0..imbalances.len()).filter(|&node| imbalances[node].signum() == -direction) {
                let losing = work.incidence.of(node).iter().filter(|(_, sign)| i64::from(*sign) == -direction);
                let amounts: Vec<Point> = losing.map(|&(edge, _)| work.delays[edge]).chain(STEPS).collect();
                // An amount inside the cone shrinks what crosses one face, and adds nothing to the other.
                for amount in amounts.into_iter().filter(|&amount| amount != [0, 0] && sector.holds(amount)) {
                    let push = plus([0, 0], direction.into(), amount);
                    work.spend(work.incidence.of(node).len());
                    if work.budget > 0 && work.after_push(node, push).all(|delay| sector.holds(delay)) {
                        work.push(node, push);
                        improved = true;
                    }
                }
            }
        }
    }
}
