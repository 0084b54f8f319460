//! Which cones of the plane to try when that of the faces is out of reach.
//!
//! The sides of a retimed graph's cone are delays, and delays are short. So only the directions of short vectors count.

use crate::checked::dot;
use crate::cycles::Cycles;
use crate::faces::least_crossing;
use crate::plane::{Point, Sector, cross, inner, plus, point, turn};
use crate::{Error, Int, Tile, Vector};
use num_integer::Integer;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many directions are considered on each side, and how many steps may be spent on finding them.
const DIRECTIONS: usize = 14;
const STEPS: usize = 4000;
/// The largest component of the normals that are tried for the least cost.
const SHORT: Int = 7;

/// A sector around `least` that is narrower than `reached`, and not within one that has failed.
///
/// Only those that no other candidate covers are worth a try. The one with the most even margins goes first.
pub(super) fn next_to_try(least: Sector, reached: Sector, failed: &[Sector]) -> Option<Sector> {
    let room = reached.degrees() - least.degrees();
    let mirror = |[x, y]: Point| [x, -y];
    let lows: Vec<Point> = beyond(mirror(least.low), room).into_iter().map(mirror).chain([reached.low]).collect();
    let highs: Vec<Point> = beyond(least.high, room).into_iter().chain([reached.high]).collect();
    let margins = |sector: &Sector| (turn(sector.low, least.low), turn(least.high, sector.high));
    let all = lows.iter().flat_map(|&low| highs.iter().map(move |&high| Sector { low, high }));
    let narrower: Vec<Sector> = all.filter(|sector| margins(sector).0 + margins(sector).1 < room - 1e-9).collect();
    let open = narrower.iter().filter(|sector| {
        let is_widest = !narrower.iter().any(|other| other != *sector && other.covers(**sector));
        is_widest && !failed.iter().any(|failed| failed.covers(**sector))
    });
    let unevenness = |sector: &Sector| (margins(sector).0 - margins(sector).1).abs();
    open.min_by(|a, b| unevenness(a).total_cmp(&unevenness(b))).copied()
}

/// `side`, and the shortest primitive vectors less than `room` degrees anticlockwise of it, from the Stern-Brocot tree.
fn beyond(side: Point, room: f64) -> Vec<Point> {
    let is_wanted = |vector: Point| cross(side, vector) > 0 && turn(side, vector) < room;
    let entry = |low: Point, high: Point| Reverse((inner(plus(low, 1, high), plus(low, 1, high)), low, high));
    let axes = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0]];
    let mut found: Vec<Point> = axes[..4].iter().copied().filter(|&axis| is_wanted(axis)).chain([side]).collect();
    let mut heap: BinaryHeap<_> = axes.windows(2).map(|pair| entry(pair[0], pair[1])).collect();
    for _ in 0..STEPS {
        let Some(Reverse((_, low, high))) = heap.pop().filter(|_| found.len() <= DIRECTIONS) else { break };
        if is_wanted(low) || (Sector { low, high }).holds(side) && cross(side, high) > 0 {
            let middle = plus(low, 1, high);
            found.extend(is_wanted(middle).then_some(middle));
            heap.extend([entry(low, middle), entry(middle, high)]);
        }
    }
    found
}

/// Pairs of short legal normals with a lower bound on their cost, the most promising first.
///
/// Whole vectors lose the more against the faces the larger the determinant is, so that counts against a pair.
pub(super) fn cheap_cones(cycles: &Cycles, gradients: &[Vector]) -> Result<Vec<(f64, Vec<Vector>)>, Error> {
    let mut faces: Vec<(Vector, Int)> = vec![];
    for normal in (-SHORT..=SHORT).flat_map(|x| (-SHORT..=SHORT).map(move |y| vec![x, y])) {
        let is_legal = cycles.normals.bounds().iter().all(|sum| dot(&normal, sum).is_ok_and(|product| product >= 0));
        if is_legal && normal[0].gcd(&normal[1]) == 1 {
            faces.push((normal.clone(), least_crossing(gradients, &normal)?));
        }
    }
    let pairs = faces.iter().flat_map(|first| faces.iter().map(move |second| (first, second)));
    let mut cones: Vec<(f64, Vec<Vector>)> = pairs
        .filter(|(first, second)| cross(point(&first.0), point(&second.0)) > 0)
        .map(|(first, second)| Tile {
            normals: vec![first.0.clone(), second.0.clone()],
            crossings: vec![first.1, second.1],
        })
        .map(|tile| (tile.cost(), tile.normals))
        .collect();
    let promise = |(bound, normals): &(f64, Vec<Vector>)| {
        bound * (1.0 + 0.02 * (cross(point(&normals[0]), point(&normals[1])) as f64).ln())
    };
    cones.sort_by(|a, b| promise(a).total_cmp(&promise(b)));
    Ok(cones)
}
