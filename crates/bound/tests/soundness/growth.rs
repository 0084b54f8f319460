//! The growth that a stencil is said to have, against every set of points in a 4 by 4 square.

use crate::programs::Program;
use bound::Options;
use bound::certificate::Argument;

/// The least ratio of the growth that some set has to the growth that is claimed.
fn least_slack(offsets: &[(i32, i32)]) -> f64 {
    let reads: Vec<_> = offsets.iter().map(|(i, j)| format!("T[t][i + {i}][j + {j}]")).collect();
    let loops = "for (int t = 0; t < m; t++) for (int i = 0; i < n; i++) for (int j = 0; j < q; j++)";
    let program = Program::new(&format!("{loops}\nT[t + 1][i + 1][j + 1] = {};", reads.join(" + ")));
    let certificate = program.proof(&Options::default()).certificate;
    let Argument::Layers(layers) = &certificate.claims[0].arguments[0] else { panic!("no layers: {offsets:?}") };
    let claimed: Vec<_> = (0..=16).map(|points| layers.least_reads(points) - points as f64).collect();
    let slack = |mask: u64| {
        let cells = (0..4).fold(0, |cells, row| cells | (mask >> (4 * row) & 15) << (8 * row));
        let read = offsets.iter().fold(0, |read, (i, j)| read | cells << (8 * i + j));
        f64::from(read.count_ones() - cells.count_ones()) / claimed[cells.count_ones() as usize]
    };
    (1..1 << 16).map(slack).fold(f64::INFINITY, f64::min)
}

#[test]
fn stencils_grow_as_claimed_and_hardly_more() {
    let cross = [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)];
    let diamond = [(0, 1), (1, 0), (1, 2), (2, 1)];
    let square: Vec<_> = (0..9).map(|cell| (cell / 3, cell % 3)).collect();
    for offsets in [&cross[..], &diamond, &square, &square[..6]] {
        let slack = least_slack(offsets);
        assert!((1.0..1.3).contains(&slack), "{slack}: {offsets:?}");
    }
}
