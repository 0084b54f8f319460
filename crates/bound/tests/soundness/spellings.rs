//! Other spellings of a program get the bound of its plain form.

use crate::enumeration::Instance;
use crate::programs::{self, Program, saved, sizes};
use crate::replay::replay;
use crate::trace::Trace;
use bound::Options;

const INSIDE: &str = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)";
const CROSS: &str = "A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]";

/// The leading term, once the proof has passed the verifier and a check point by point.
fn proved(body: &str) -> String {
    let program = Program::new(body);
    let proof = program.proof(&Options::default());
    let mut certificate = proof.certificate;
    certificate.claims.truncate(1);
    let certificate = saved(&certificate);
    let points = Instance::new(&program, &sizes(3, 7, 2)).check(&certificate);
    assert!(proof.complete && points.is_ok_and(|points| points > 0), "{points:?}: {body}");
    proof.loads.text.leading
}

fn leading(body: &str) -> String {
    Program::new(body).bounds(&Options::default()).loads.text.leading
}

#[test]
fn swapped_buffers_and_periodic_edges() {
    let swapped = "for (int t = 0; t < m; t++) { for (int i = 1; i < n - 1; i++)
        y[i] = x[i - 1] + x[i] + x[i + 1]; double *old = x; x = y; y = old; }";
    let periodic = "for (int t = 0; t < m; t++) { for (int i = 0; i < n; i++)
        y[i] = x[(i + n - 1) % n] + x[i] + x[(i + 1) % n]; for (int i = 0; i < n; i++)
        x[i] = y[i]; }";
    assert_eq!([leading(swapped), proved(periodic)], ["m*n/S"; 2]);
}

#[test]
fn each_field_of_a_sweep_is_a_stencil_of_its_own() {
    let sweep = |to: &str, from: &str| {
        format!(
            "for (int i = 1; i < n - 1; i++) {{\n{to}[0][i] = {from}[0][i - 1] + {from}[0][i + 1];
            {to}[1][i] = {from}[1][i - 1] + {from}[1][i + 1]; }}"
        )
    };
    assert_eq!(
        proved(&format!("for (int t = 0; t < m; t++) {{ {} {} }}", sweep("B", "A"), sweep("A", "B"))),
        "2*m*n/S"
    );
}

#[test]
fn two_colours_with_a_residual() {
    let sweep = |colour: i32| {
        format!(
            "for (int i = 1; i < n - 1; i++) for (int j = 1 + (i + {colour}) % 2; j < n - 1; j += 2) {{
            double residual = {CROSS};\nA[i][j] += residual;\nB[i][j] = 2 * residual; }}"
        )
    };
    let body = format!("for (int t = 0; t < m; t++) {{ {} {} }}", sweep(0), sweep(1));
    assert_eq!(proved(&body), "2*sqrt(3)*m*n^2/(3*sqrt(S))");
}

#[test]
fn neighbours_summed_in_a_loop() {
    let body = format!(
        "for (int t = 0; t < m; t++) {{ {INSIDE} {{
        double sum = 0; for (int a = -1; a <= 1; a++) for (int b = -1; b <= 1; b++)
        sum += A[i + a][j + b];\nB[i][j] = sum / 9; }} {INSIDE}\nA[i][j] = B[i][j]; }}"
    );
    assert_eq!(proved(&body), "4*sqrt(3)*m*n^2/(3*sqrt(S))");
}

#[test]
fn a_padded_convolution() {
    let body = |ty: &str| {
        format!(
            "for ({ty} i = 0; i < m; i++) for ({ty} j = 0; j < n; j++) for ({ty} w = 0; w < 3; w++)
            if (j + w >= 1 && j + w <= n)\nC[i][j] += A[i][w] * x[j + w - 1];"
        )
    };
    let sizes = sizes(5, 7, 0);
    for program in ["int", "unsigned"].map(|ty| Program::new(&body(ty))) {
        assert_eq!(program.loads(&sizes, 1000), Trace::literal(&program, &sizes).inputs.len());
    }
    let layer = "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int k = 0; k < q; k++)
        for (int w = 0; w < 3; w++) if (j + w >= 1 && j + w <= n)\nC[i][j] += A[k][j + w - 1] * T[i][k][w];";
    assert_eq!(proved(layer), "2*sqrt(3)*m*n*q/sqrt(S)");
}

#[test]
fn only_reads_that_are_certain_count() {
    let loads =
        |body: &str| Program::new(&format!("for (int i = 0; i < n; i++) {body}")).loads(&sizes(0, 300, 0), 1000);
    assert_eq!(loads("z[i] = x[i] > 0 ? y[i] : y[i] + z[i];"), 600);
    assert_eq!(loads("if (x[i] > 0) z[i] = y[i] + z[i]; else z[i] = -y[i];"), 600);
    assert!(loads("for (int w = 0; w < 2; w++) if ((unsigned char)(i + w) > 255) z[i] += x[i];") == 0);
    assert!(loads("for (int w = 0; w < 2; w++) if (i + w - 1000u < 500) z[i] += x[i];") == 0);
}

#[test]
fn two_updates_that_share_a_symmetric_matrix() {
    assert_eq!(proved(programs::SYMMETRIC_PRODUCT), "sqrt(2)*m^2*n/sqrt(S)");
    let (program, sizes) = (Program::new(programs::SYMMETRIC_PRODUCT), sizes(48, 24, 0));
    let blocks = |vertex: &crate::trace::Vertex| {
        let (i, k) = (vertex.counters[0], *vertex.counters.get(2).unwrap_or(&vertex.counters[0]));
        let (row, step) = if vertex.line == 4 { (k, i) } else { (i, k) };
        vec![row / 3, vertex.counters[1] / 3, step]
    };
    let (bound, loads) = (program.loads(&sizes, 14), replay(&Trace::literal(&program, &sizes), 14, &blocks));
    assert!(bound <= loads && loads < 2 * bound, "bound {bound}, replay {loads}");
}
