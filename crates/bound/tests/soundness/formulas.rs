//! The formulas that users see.

use crate::programs::{self, Program, sizes};
use crate::replay::replay;
use crate::trace::Trace;
use bound::Options;

fn bounds(body: &str) -> bound::RegionBounds {
    Program::new(body).bounds(&Options::default())
}

#[test]
fn leading_terms_are_the_known_ones() {
    let cases = [
        (programs::SCALE, "m*n/S"),
        (programs::PRODUCT, "2*m*n*q/sqrt(S)"),
        (programs::CHOLESKY, "sqrt(2)*n^3/(6*sqrt(S))"),
        (programs::RANK_UPDATE, "sqrt(2)*m*n^2/(2*sqrt(S))"),
        (programs::LU, "2*n^3/(3*sqrt(S))"),
        (programs::SHORTEST_PATHS, "2*n^3/sqrt(S)"),
        (programs::JACOBI_1D, "2*m*n/S"),
        (programs::JACOBI_2D, "2*sqrt(6)*m*n^2/(3*sqrt(S))"),
        (programs::POWER_ITERATION, "3*m*n"),
        (programs::SWEEPS, "m*n^2"),
        (programs::FOLDING, "n^3/6"),
        (programs::GAUSS_SEIDEL, "2*sqrt(3)*m*n^2/(3*sqrt(S))"),
        (programs::SCANS, "2*m*n^2/sqrt(S)"),
        (programs::TILED, "2*m^2*n/sqrt(S)"),
    ];
    for (body, leading) in cases {
        let bounds = bounds(body);
        assert_eq!((bounds.loads.text.leading.as_str(), bounds.loads.value, bounds.complete), (leading, None, true));
    }
}

#[test]
fn a_formula_has_three_notations() {
    let loads = bounds(programs::SCALE).loads;
    assert_eq!(loads.text.formula, "m + n + max(0, m*n/S - S - (m + n))");
    assert_eq!(loads.formula, "m + n + Max(0, m*n/Symbol('S') - Symbol('S') - (m + n))");
    assert_eq!(loads.latex.leading, r"\frac{m \cdot n}{S}");
    assert_eq!(loads.valid_if, ["m >= 1", "n >= 1"]);
}

#[test]
fn limited_memory_gives_the_larger_bound_for_ranks() {
    let options =
        Options { sizes: sizes(4096, 4096, 4096), ranks: Some(4096), rank_words: Some(16384), ..Options::default() };
    let received = Program::new(programs::PRODUCT).bounds(&options).received;
    assert_eq!(received.text.formula, "max(0, 2*m*n*q/(sqrt(M)*P) - 2*M)");
    assert_eq!(received.value, Some(2.0 * 4096.0 * 4096.0 / 128.0 - 2.0 * 16384.0));
}

#[test]
fn a_quotient_among_the_sizes_follows_from_its_dividend() {
    let program = Program::new("for (int i = 0; i < n / 2; i++)\ny[i] += x[i];");
    assert_eq!(program.bounds(&Options::default()).loads.text.formula, "2*floor(n/2)");
    assert_eq!([9, -9].map(|n| program.loads(&sizes(0, n, 0), 4)), [8, 0]);
}

/// Both chains are in one statement, but a program may run one loop for each, in two words.
#[test]
fn a_statement_is_not_taken_as_a_whole() {
    let program = Program::new(
        "for (int t = 0; t < m; t++) { for (int i = 0; i < n; i++) {\ndouble s = 2;\nz[0] += s;\nx[i] += s; }
         for (int i = 0; i < n; i++) {\ndouble s = 3;\ny[i] = z[0] * s;\nx[i] *= s; } }",
    );
    let sizes = sizes(30, 30, 0);
    assert!(!program.bounds(&Options::default()).loads.text.leading.ends_with("m*n"));
    assert!(
        program.loads(&sizes, 16)
            <= replay(&Trace::literal(&program, &sizes), 16, &|vertex| vec![vertex.counters[1] / 6])
    );
}

/// Every `s` can be computed at the start, and then one load stands for `x[i]` and `y[i]`.
#[test]
fn a_temporary_is_not_tied_to_the_phase_that_uses_it() {
    let program = Program::new(
        "for (int t = 0; t < m; t++) for (int i = 0; i < n; i++) {\ndouble s = x[i] * y[i];\nz[0] = z[0] * s + 1; }",
    );
    let sizes = sizes(20, 60, 0);
    let trace = Trace::literal(&program, &sizes);
    let first = trace.vertices.iter().map(|vertex| vertex.line).find(|&line| line > 0).unwrap();
    let early =
        replay(&trace, 4, &|vertex| vec![vertex.line.into(), i64::from(vertex.line == first) * vertex.counters[1]]);
    assert!(early < 20 * 70 && program.loads(&sizes, 4) <= early);
}

#[test]
fn a_minimum_that_also_keeps_its_place_is_still_a_chain() {
    let body = "for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
        if (A[i][k] + A[k][j] < A[i][j]) { B[i][j] = k; A[i][j] = A[i][k] + A[k][j]; }";
    assert_eq!(bounds(body).loads.text.leading, "2*n^3/sqrt(S)");
}

#[test]
fn code_that_is_not_affine_still_has_its_inputs() {
    let program = Program::new("for (int i = 0; i < n; i++) for (int k = at[i]; k < at[i + 1]; k++)\ny[i] += x[k];");
    assert_eq!(program.bounds(&Options::default()).loads.text.formula, "n");
}

#[test]
fn a_kernel_in_a_loop_of_unknown_length_counts_once() {
    let program = Program::new("while (z[0] > 0) { for (int i = 0; i < n; i++)\nz[0] -= x[i]; }");
    let loads = program.bounds(&Options { sizes: sizes(0, 100_000, 0), ..Options::default() }).loads;
    assert_eq!(loads.text.formula, "max(0, n + 1 - S)");
    assert!(loads.assumes.starts_with("the code at line 3 runs"), "{}", loads.assumes);
}

#[test]
fn strides_give_a_leading_term_without_floors() {
    let body = "for (int i = 0; i < n; i += 3) for (int j = 0; j < m; j++)\nA[i][j] *= 2;
        for (int i = 1; i < n; i += 2) for (int j = 1; j < m; j += 4)\nA[i][j] *= 2;";
    assert_eq!(bounds(body).loads.text.leading, "5*m*n/12");
}

#[test]
fn a_spent_budget_leaves_the_inputs() {
    let options = Options { sizes: sizes(90, 90, 90), fast_words: Some(100), budget: 100, ..Options::default() };
    let bounds = Program::new(programs::PRODUCT).bounds(&options);
    assert_eq!((bounds.loads.value, bounds.complete), (Some(3.0 * 90.0 * 90.0), false));
    assert!(bounds.remarks[0].message.contains("cut short"));
}

#[test]
fn operations_are_counted_as_written() {
    let operations = |body| {
        let options = Options { sizes: sizes(2, 5, 3), budget: 1, ..Options::default() };
        let operations = Program::new(body).proof(&options).operations;
        (operations.text.leading, operations.value)
    };
    assert_eq!(operations(programs::PRODUCT), ("2*m*n*q".into(), Some(60.0)));
    assert_eq!(operations(programs::SHORTEST_PATHS), ("2*n^3".into(), Some(250.0)));
    assert_eq!(operations(programs::JACOBI_1D), ("4*m*n".into(), Some(24.0)));
}
