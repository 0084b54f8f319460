//! Counts the loads of good orders under optimal eviction, and the words that ranks receive under good layouts.

use crate::programs::{self, Program, sizes};
use crate::trace::{Trace, Vertex};
use bound::Options;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};

pub type Key<'a> = &'a dyn Fn(&Vertex) -> Vec<i64>;

/// The computed vertices, each time the one with the least key of those that are ready.
fn order(trace: &Trace, key: Key) -> Vec<usize> {
    let (vertices, readers) = (&trace.vertices, trace.readers());
    let computed = |vertex: &usize| vertices[*vertex].line != 0;
    let mut waiting: Vec<_> =
        vertices.iter().map(|vertex| vertex.operands.iter().copied().filter(computed).count()).collect();
    let entry = |vertex: usize| Reverse((key(&vertices[vertex]), vertex));
    let mut ready: BinaryHeap<_> =
        (0..vertices.len()).filter(computed).filter(|&vertex| waiting[vertex] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, vertex))) = ready.pop() {
        order.push(vertex);
        for &reader in &readers[vertex] {
            waiting[reader] -= 1;
            ready.extend((waiting[reader] == 0).then(|| entry(reader)));
        }
    }
    order
}

/// Belady's rule: the value whose next use is farthest goes first.
pub fn replay(trace: &Trace, fast_words: usize, key: Key) -> usize {
    assert!(trace.most_operands() <= fast_words);
    let order = order(trace, key);
    let mut uses = vec![vec![usize::MAX]; trace.vertices.len()];
    for (time, &vertex) in order.iter().enumerate().rev() {
        trace.vertices[vertex].operands.iter().for_each(|&operand| uses[operand].push(time));
    }
    let (mut resident, mut loads) = (BTreeSet::new(), 0);
    let evict = |resident: &mut BTreeSet<(usize, usize)>| {
        while resident.len() > fast_words {
            resident.pop_last();
        }
    };
    for (time, &vertex) in order.iter().enumerate() {
        let operands = &trace.vertices[vertex].operands;
        loads += operands.iter().filter(|&&operand| resident.insert((time, operand))).count();
        evict(&mut resident);
        for &operand in operands {
            resident.remove(&(time, operand));
            uses[operand].pop();
        }
        resident.extend(operands.iter().chain([&vertex]).map(|&value| (*uses[value].last().unwrap(), value)));
        evict(&mut resident);
    }
    loads
}

/// Blocks of the first two counters, through which the third streams.
pub fn blocks(side: i64) -> impl Fn(&Vertex) -> Vec<i64> {
    move |vertex| vec![vertex.counters[0] / side, vertex.counters[1] / side, *vertex.counters.last().unwrap()]
}

/// The bound is at most the replay, and at least this share of it, so that a wrong constant would show.
fn check(body: &str, sizes: count::Values, fast_words: usize, key: Key, share: f64) {
    let program = Program::new(body);
    let (bound, loads) =
        (program.loads(&sizes, fast_words as i64), replay(&Trace::literal(&program, &sizes), fast_words, key));
    assert!(bound <= loads && bound as f64 >= share * loads as f64, "bound {bound}, replay {loads}: {body}");
}

#[test]
fn tiled_orders_come_close_to_the_bounds_and_never_below() {
    check(programs::SCALE, sizes(150, 150, 0), 16, &|vertex| vec![vertex.counters[1] / 15], 0.8);
    check(programs::PRODUCT, sizes(36, 36, 60), 43, &blocks(6), 0.8);
    check(programs::CHOLESKY, sizes(0, 64, 0), 14, &blocks(3), 0.4);
    check(programs::LU, sizes(0, 48, 0), 14, &blocks(3), 0.6);
    let strips = |vertex: &Vertex| vec![(2 * vertex.counters[0] + i64::from(vertex.line) + vertex.counters[1]) / 14];
    check(programs::JACOBI_1D, sizes(50, 400, 0), 16, &strips, 0.35);
    let columns = |skew: i64, side: i64| {
        move |vertex: &Vertex| {
            Vec::from_iter([1, 2].map(|axis| (vertex.counters[axis] + skew * vertex.counters[0]) / side))
        }
    };
    check(programs::GAUSS_SEIDEL, sizes(30, 40, 0), 14, &columns(1, 3), 0.15);
    check(programs::SCANS, sizes(30, 24, 0), 12, &columns(0, 2), 0.35);
}

#[test]
fn serial_programs_come_close_in_source_order() {
    check(programs::NORMALISE, sizes(20, 100, 0), 8, &|_| Vec::new(), 0.45);
    check(programs::POWER_ITERATION, sizes(20, 100, 0), 8, &|_| Vec::new(), 0.6);
    check(programs::FOLDING, sizes(0, 50, 0), 6, &|_| Vec::new(), 0.25);
    check(programs::SWEEPS, sizes(8, 16, 0), 8, &|_| Vec::new(), 0.15);
}

/// Rows `(group, offset)` whose offsets lie on one line modulo a prime form a triangle block (Beaumont and others).
/// It beats the bound that would come from taking the two reads of `A` as different values.
#[test]
fn triangle_blocks_stay_above_the_mirror_bound() {
    const PRIME: i64 = 7;
    let triangle = |vertex: &Vertex| {
        let [(i, u), (j, v)] = [0, 1].map(|axis| (vertex.counters[axis] / PRIME, vertex.counters[axis] % PRIME));
        let slope = (0..PRIME).find(|slope| i != j && (u - v - slope * (i - j)) % PRIME == 0);
        vec![slope.unwrap_or(PRIME), slope.map_or(i, |slope| (u - slope * i).rem_euclid(PRIME)), vertex.counters[2]]
    };
    let (program, sizes) = (Program::new(programs::RANK_UPDATE), sizes(60, PRIME * PRIME, 0));
    let (bound, loads) =
        (program.loads(&sizes, 28) as f64, replay(&Trace::literal(&program, &sizes), 28, &triangle) as f64);
    assert!(bound <= loads && loads < bound * 2f64.sqrt(), "bound {bound}, replay {loads}");
}

/// Each input starts on the first rank that reads it.
fn mean_received(trace: &Trace, rank_of: &dyn Fn(&[i64]) -> i64) -> usize {
    let readers = trace.readers();
    let rank = |vertex: usize| rank_of(&trace.vertices[vertex].counters);
    let owner = |vertex: usize| if trace.vertices[vertex].line == 0 { rank(readers[vertex][0]) } else { rank(vertex) };
    let needs = (0..readers.len()).flat_map(|value| readers[value].iter().map(move |&reader| (rank(reader), value)));
    let received: HashSet<_> = needs.filter(|&(rank, value)| rank != owner(value)).collect();
    let ranks: HashSet<_> = (0..readers.len()).map(owner).collect();
    received.len().div_ceil(ranks.len())
}

/// The busiest rank receives no less than the mean, which these layouts attain.
#[test]
fn the_best_grids_of_ranks_meet_the_bound() {
    let program = Program::new(programs::PRODUCT);
    for (shape, grid) in [([16, 16, 16], [2, 2, 2]), ([32, 32, 4], [2, 2, 1]), ([96, 8, 4], [4, 1, 1])] {
        let sizes = sizes(shape[0], shape[1], shape[2]);
        let options = Options { sizes: sizes.clone(), ranks: Some(grid.iter().product()), ..Options::default() };
        let rank_of =
            |point: &[i64]| (0..3).fold(0, |rank, axis| rank * grid[axis] + point[axis] * grid[axis] / shape[axis]);
        let mean = mean_received(&Trace::literal(&program, &sizes), &rank_of);
        assert_eq!(program.bounds(&options).received.value, Some(mean as f64), "{shape:?}");
    }
}

#[test]
fn few_ranks_of_a_cube_come_close_to_the_bound_and_never_below() {
    let program = Program::new(programs::HEAT_3D);
    let sizes = sizes(8, 16, 0);
    let options = Options { sizes: sizes.clone(), ranks: Some(2), ..Options::default() };
    let (proof, trace) = (program.proof(&options), Trace::literal(&program, &sizes));
    for grid in [[1, 2, 1, 1], [2, 1, 1, 1], [1, 2, 2, 1], [1, 2, 2, 2]] {
        let rank_of =
            |point: &[i64]| (0..4).fold(0, |rank, axis| 2 * rank + point[axis] * grid[axis] / [8, 16, 16, 16][axis]);
        let (bound, mean) = (proof.received_on(grid.iter().product()).unwrap(), mean_received(&trace, &rank_of) as f64);
        assert!(bound <= mean && bound >= 0.1 * mean, "bound {bound}, halos {mean}: {grid:?}");
    }
}

#[test]
fn halos_come_close_to_the_bound_and_never_below() {
    for (body, side, grid, share) in [(programs::JACOBI_1D, 1600, [8, 1], 0.8), (programs::JACOBI_2D, 96, [8, 8], 0.3)]
    {
        let (program, sizes) = (Program::new(body), sizes(4, side + 4, 0));
        let options = Options { sizes: sizes.clone(), ranks: Some(grid[0] * grid[1]), ..Options::default() };
        let block = |at: i64, count: i64| ((at - 2) * count / side).clamp(0, count - 1);
        let rank_of = |point: &[i64]| block(point[1], grid[0]) * grid[1] + block(point[point.len() - 1], grid[1]);
        let mean = mean_received(&Trace::literal(&program, &sizes), &rank_of) as f64;
        let bound = program.bounds(&options).received.value.unwrap();
        assert!(bound <= mean && bound >= share * mean, "bound {bound}, halos {mean}: {body}");
    }
}
