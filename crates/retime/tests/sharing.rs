//! Offsets for shared values, against trying them all.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use retime::sharing::{Dependence, Offsets, forward_offsets, halo_offsets};
use std::collections::BTreeMap;

const STATEMENTS: usize = 3;

/// The crossing and the sum of magnitudes, if the offsets are legal.
fn judge(dependences: &[Dependence], offsets: &[i64], both_ways: bool) -> Option<(i64, i64)> {
    let mut reach = BTreeMap::new();
    for edge in dependences {
        let shift = offsets[edge.to] - offsets[edge.from];
        if !both_ways && edge.least + shift < 0 {
            return None;
        }
        if let Some(value) = edge.value {
            let (back, forth) = reach.entry((edge.from, value)).or_insert((0, 0));
            (*back, *forth) = ((edge.least + shift).min(*back), (edge.greatest + shift).max(*forth));
        }
    }
    Some((reach.values().map(|(back, forth)| forth - back).sum(), offsets.iter().map(|offset| offset.abs()).sum()))
}

#[test]
fn offsets_are_the_best_and_then_the_smallest() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut illegal, mut shifted) = (0, 0);
    for _ in 0..200 {
        let dependences: Vec<Dependence> = (0..random.random_range(0..7))
            .map(|_| {
                let (from, to) = (random.random_range(0..STATEMENTS), random.random_range(0..STATEMENTS));
                let (least, value) = (random.random_range(-2..4), random.random_range(0..3usize).checked_sub(1));
                Dependence { from, to, least, greatest: least + random.random_range(0..3), value }
            })
            .collect();
        let answers = [forward_offsets(STATEMENTS, &dependences), halo_offsets(STATEMENTS, &dependences)];
        for (answer, both_ways) in answers.into_iter().zip([false, true]) {
            let all = (0..17 * 17 * 17).map(|code| [code % 17 - 8, code / 17 % 17 - 8, code / 289 - 8]);
            let best = all.filter_map(|offsets| judge(&dependences, &offsets, both_ways)).min();
            assert_eq!(answer.as_ref().map(|answer| answer.crossing), best.map(|best| best.0), "{dependences:?}");
            match answer {
                Some(Offsets { offsets, .. }) => {
                    assert_eq!(judge(&dependences, &offsets, both_ways), best, "{dependences:?}");
                    shifted += usize::from(offsets != [0; STATEMENTS]);
                }
                None => illegal += 1,
            }
        }
    }
    assert!(illegal > 20 && shifted > 100, "{illegal} illegal, {shifted} shifted");
}

#[test]
fn an_answer_past_64_bits_is_none() {
    let wide = Dependence { from: 0, to: 1, least: i64::MIN, greatest: i64::MAX, value: Some(0) };
    assert_eq!(forward_offsets(2, &[wide]), None);
    assert_eq!(halo_offsets(0, &[]), Some(Offsets { offsets: vec![], crossing: 0 }));
}
