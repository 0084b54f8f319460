//! The true least number of loads of a tiny graph, by searching all executions.

use crate::programs::{self, Program, sizes};
use crate::trace::Trace;
use std::collections::{HashSet, VecDeque};

/// A breadth-first search over what is computed and what is resident, in which only loads cost.
pub fn optimum(trace: &Trace, fast_words: usize) -> usize {
    let mask = |vertices: &[usize]| vertices.iter().fold(0u32, |mask, vertex| mask | 1 << vertex);
    let all = 0..trace.vertices.len();
    let operands: Vec<_> = trace.vertices.iter().map(|vertex| mask(&vertex.operands)).collect();
    let readers: Vec<_> = trace.readers().iter().map(|readers| mask(readers)).collect();
    let mut pending = VecDeque::from([(mask(&Vec::from_iter(trace.inputs.values().copied())), 0u32, 0)]);
    let mut seen = HashSet::new();
    while let Some((made, resident, loads)) = pending.pop_front() {
        if made.count_ones() as usize == all.len() {
            return loads;
        }
        if !seen.insert((made, resident)) {
            continue;
        }
        for vertex in all.clone().filter(|vertex| resident >> vertex & 1 == 0) {
            let is_load = made >> vertex & 1 == 1;
            if if is_load { readers[vertex] & !made == 0 } else { operands[vertex] & !resident != 0 } {
                continue;
            }
            let made = made | 1 << vertex;
            let held =
                all.clone().filter(|&other| (resident | 1 << vertex) >> other & 1 == 1 && readers[other] & !made != 0);
            let held: Vec<_> = held.collect();
            let victims =
                if held.len() > fast_words { held.iter().map(|victim| 1u32 << victim).collect() } else { vec![0] };
            for state in victims.iter().map(|victim| (made, mask(&held) & !victim, loads + usize::from(is_load))) {
                if is_load { pending.push_back(state) } else { pending.push_front(state) }
            }
        }
    }
    panic!("{fast_words} words are too few")
}

#[test]
fn bounds_stay_below_the_known_optima() {
    let cases = [
        (programs::SCALE, sizes(3, 3, 0), 2, [10, 8, 6]),
        (programs::PRODUCT, sizes(2, 2, 2), 3, [17, 14, 13]),
        (programs::JACOBI_1D, sizes(1, 6, 0), 3, [11, 10, 8]),
    ];
    for (body, sizes, least_words, optima) in cases {
        let program = Program::new(body);
        for (words, expected) in (least_words..).zip(optima) {
            assert_eq!(optimum(&Trace::literal(&program, &sizes), words), expected);
            assert!(program.loads(&sizes, words as i64) <= expected);
        }
    }
}

#[test]
fn cuts_beat_the_inputs_and_stay_below_the_optimum() {
    for (body, sizes) in [(programs::NORMALISE, sizes(3, 4, 0)), (programs::POWER_ITERATION, sizes(4, 2, 0))] {
        let program = Program::new(body);
        let trace = Trace::literal(&program, &sizes);
        let (bound, least) =
            (program.loads(&sizes, trace.most_operands() as i64), optimum(&trace, trace.most_operands()));
        assert!(trace.inputs.len() < bound && bound <= least, "{bound} and {least}: {body}");
    }
}
