//! Moves every node along one vector `t`, each by its own multiple `k(v)`, and finds the best multiples exactly.
//!
//! An edge with slack `σ` on a face with `h·t > 0` stays legal while `k(to) − k(from) ≤ ⌊σ / h·t⌋`, and the other way
//! round if `h·t < 0`. These are difference constraints, so shortest paths decide them and a flow minimises over them.

use super::moves::moves;
use crate::checked::{combine, dot, unimodular_columns};
use crate::faces::Face;
use crate::network::{Arc, minimise};
use crate::vector::negated;
use crate::{Error, Graph, Int, Retiming, Tile, Vector};

/// A polish solves flows over about this many edges in all, but at least and at most this many flows.
const POLISH_EDGES: usize = 400_000;
const POLISH_FLOWS: (usize, usize) = (3, 100);

/// In the plane, the retiming that has the very offsets of one face, and is the best for the other face given that.
pub(super) fn keeping_one_face(graph: &Graph, faces: &[Face]) -> Option<Retiming> {
    let [first, second] = faces else { return None };
    [(first, second), (second, first)].into_iter().find_map(|(kept, other)| {
        let [across, along] = <[Vector; 2]>::try_from(unimodular_columns(&kept.normal).ok()?).ok()?;
        let along = if dot(&other.normal, &along).ok()? > 0 { along } else { negated(&along) };
        let start = slide(&graph.identity(), &across, &kept.offsets).ok()?;
        let arcs = constraints(&[slacks(graph, &other.normal, &start).ok()?], &[dot(&other.normal, &along).ok()?]);
        slide(&start, &along, &minimise(&arcs, &graph.imbalances()).ok()?.potential).ok()
    })
}

/// Lowers the cost of a retiming within the cone of `normals`, until it reaches `bound` or no move helps.
///
/// Each move minimises `Σ f_k / F_k`, where `F` are the crossings so far. That sum is at least `n·(Π f_k / F_k)^(1/n)`,
/// so the cost falls whenever the sum does.
pub(super) fn polish(graph: &Graph, normals: &[Vector], start: &Retiming, bound: f64) -> Result<Retiming, Error> {
    let (moves, imbalances) = (moves(normals)?, graph.imbalances());
    let flows = (POLISH_EDGES / graph.edges().len().max(1)).clamp(POLISH_FLOWS.0, POLISH_FLOWS.1);
    let (mut retiming, mut fruitless) = (start.clone(), 0);
    for step in moves.iter().cycle().take(flows) {
        let faces: Vec<_> = normals.iter().map(|normal| slacks(graph, normal, &retiming)).collect::<Result<_, _>>()?;
        let crossings = faces.iter().map(|arcs| arcs.iter().map(|arc| arc.length).sum()).collect();
        let tile = Tile { normals: normals.to_vec(), crossings };
        if fruitless == moves.len() || (bound > 0.0 && tile.cost() <= bound) {
            break;
        }
        let effects: Vector = normals.iter().map(|normal| dot(normal, step)).collect::<Result<_, _>>()?;
        let share = |(&effect, &crossing): (&Int, &Int)| effect as f64 / (crossing as f64).max(1e-30);
        let sign = effects.iter().zip(&tile.crossings).map(share).sum::<f64>().signum() as i64;
        let weights: Vec<i64> = imbalances.iter().map(|imbalance| sign * imbalance).collect();
        let Ok(best) = minimise(&constraints(&faces, &effects), &weights) else { break };
        fruitless += 1;
        if weights.iter().zip(&best.potential).map(|(&weight, times)| Int::from(weight) * times).sum::<Int>() < 0 {
            (retiming, fruitless) = (slide(&retiming, step, &best.potential)?, 1);
        }
    }
    Ok(retiming)
}

/// An arc for each edge, as long as its retimed delay is across the face.
pub(super) fn slacks(graph: &Graph, normal: &[Int], retiming: &Retiming) -> Result<Vec<Arc>, Error> {
    const MAX_OFFSET: u128 = 1 << 84;
    let offsets: Vector = retiming.iter().map(|shift| dot(normal, shift)).collect::<Result<_, _>>()?;
    if offsets.iter().any(|offset| offset.unsigned_abs() > MAX_OFFSET) {
        return Err(Error::Overflow);
    }
    Ok(graph.arcs_across(normal)?.into_iter().map(|arc| Arc { length: arc.slack(&offsets), ..arc }).collect())
}

/// The constraints on the multiples of a step that changes each face by its effect: at most two arcs for each edge.
fn constraints(faces: &[Vec<Arc>], effects: &[Int]) -> Vec<Arc> {
    let mut arcs = Vec::with_capacity(faces[0].len());
    for (edge, &Arc { from, to, .. }) in faces[0].iter().enumerate() {
        for (sign, from, to) in [(1, from, to), (-1, to, from)] {
            let limiting = faces.iter().zip(effects).filter(|(_, effect)| effect.signum() == sign);
            let room = limiting.map(|(face, effect)| face[edge].length.div_euclid(effect.abs())).min();
            arcs.extend(room.map(|length| Arc { from, to, length }));
        }
    }
    arcs
}

fn slide(retiming: &Retiming, step: &[Int], multiples: &[Int]) -> Result<Retiming, Error> {
    retiming.iter().zip(multiples).map(|(shift, &times)| combine(1, shift, times, step)).collect()
}
