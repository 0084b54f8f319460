//! Under flags that leave the rounding open, no choice by the clock, the threads or the ranks changes a bit.

use crate::support::Folder;

/// Makes the same short call often enough for it to be timed both ways, and prints how many results differ.
const REPEATED: &str = r#"#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
enum { N = 64 };
static double a[N][N], b[N][N], c[N][N], first[N][N];
__attribute__((noinline)) static void work(int n) {
#pragma scop
    LOOPS
#pragma endscop
}
int main(int argc, char **argv) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = 1.0 / (1 + i + j), b[i][j] = 1.0 / (3 + i * j);
#ifdef ROUNDING
    fesetround(ROUNDING);
#endif
    int others = 0;
    for (int call = 0; call < 150; call++) {
        work(N * argc - 1);
        if (!call)
            memcpy(first, c, sizeof c);
        others += memcmp(first, c, sizeof c) != 0;
    }
    unsigned hash = 0;
    for (unsigned k = 0; k < sizeof c; k++)
        hash = hash * 31 + ((unsigned char *)c)[k];
    printf("%d differ, %x\n", others, hash);
}
"#;

#[track_caller]
fn assert_one_answer(flags: &str, loops: &str) -> String {
    let folder = Folder::new();
    let loops = format!("for (int i = 0; i < n; i++) {loops}");
    folder.write("work.c", REPEATED.replace("LOOPS", &loops));
    folder.shell(&format!("stayput cc -O3 -march=native {flags} work.c -lm")).succeeds_silently();
    let answer = |settings: &str| folder.launch(&folder.path("a.out"), 1, settings, "");
    let (forced, report) = answer("OMP_NUM_THREADS=3 STAYPUT_FORCE=1 STAYPUT_TILE=3");
    assert!(forced.out.starts_with("0 differ") && report.ran_in_parallel(), "{forced:?}");
    for settings in
        [1, 2].into_iter().flat_map(|k| [0, 1].map(|force| format!("OMP_NUM_THREADS={k} STAYPUT_FORCE={force}")))
    {
        assert_eq!(answer(&settings).0.out, forced.out, "{settings}");
    }
    forced.out
}

#[test]
fn a_product_fuses_in_no_variant() {
    let sum = "{ double s = 0; for (int k = 0; k < n; k++) s += a[i][k] * b[k][j]; c[i][j] = s; }";
    assert_one_answer("", &format!("for (int j = 0; j < n; j++) {sum}"));
}

#[test]
fn a_product_fuses_in_every_variant_on_request() {
    let loops = "for (int j = 0; j < n; j++) { c[i][j] = 1; for (int k = 0; k < n; k++) UPDATE; }";
    let fused = assert_one_answer("-ffp-contract=fast", &loops.replace("UPDATE", "c[i][j] -= a[i][k] * b[k][j]"));
    let spelled = "\n#ifdef __FP_FAST_FMA\nc[i][j] = fma(-a[i][k], b[k][j], c[i][j])\n\
                   #else\nc[i][j] -= a[i][k] * b[k][j]\n#endif\n";
    assert_eq!(fused, assert_one_answer("", &loops.replace("UPDATE", spelled)));
}

#[test]
fn an_emitted_file_fuses_in_no_variant() {
    let sum = "{ double s = 0; for (int k = 0; k < n; k++) s += a[i][k] * b[k][j]; c[i][j] = s; }";
    let loops = format!("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {sum}");
    let folder = Folder::new();
    folder.write("work.c", REPEATED.replace("LOOPS", &loops));
    let wanted = folder.shell("cc work.c; ./a.out").succeeds().out;
    let script = "stayput emit work.c -o out.c; cc -O2 -march=native -fopenmp out.c -lm; ./a.out";
    assert_eq!(folder.shell(script).succeeds().out, wanted);
}

#[test]
fn a_regrouped_sum_never_gives_way_to_the_source() {
    let sum = "for (int k = 0; k < 8; k++) for (int j = 0; j < n; j++) c[0][0] += a[i][j] * b[k][j] + 1.0 / (j + 7)";
    assert_one_answer("--reassociate", &format!("c[i][0] = 0; for (int i = 0; i < n; i++) {sum};"));
}

#[test]
fn products_with_a_matrix_and_its_transpose_have_one_answer() {
    let update = "for (int j = 0; j < n; j++) c[i][j] = a[i][j] + a[0][i] * b[1][j] + a[1][i] * b[2][j];";
    let each = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)";
    let products =
        format!("{each} c[N - 1][i] += 1.2 * c[j][i] * b[3][j]; {each} c[i][N - 1] += 1.5 * c[i][j] * c[N - 1][j];");
    assert_one_answer("", &format!("{{ c[N - 1][i] = c[i][N - 1] = 0; {update} }} {products}"));
}

#[test]
fn constants_that_only_one_variant_folds_round_alike_in_every_call() {
    let body =
        "{ c[i][j] = 0; for (int k = 0; k < 4; k++) { double w = 0.83; c[i][j] += 0.35 * w * w / (k + a[i][j]); } }";
    assert_one_answer("-O0 -ffp-contract=off -DROUNDING=FE_TOWARDZERO", &format!("for (int j = 0; j < n; j++) {body}"));
}

#[test]
fn fast_maths_stays_out_of_kernels() {
    assert_one_answer("-ffast-math", "for (int j = 0; j < n; j++) c[i][j] = exp(a[i][j]) / 3 + b[i][j] / n;");
}

#[test]
fn alternating_lanes_are_not_fused() {
    let real = "c[i][2 * j] = a[i][2 * j] * b[k][2 * j] - c[i][2 * j];";
    let imaginary = "c[i][2 * j + 1] = a[i][2 * j + 1] * b[k][2 * j + 1] + c[i][2 * j + 1];";
    let sums = format!("for (int k = 0; k < 9; k++) for (int j = 0; j < n / 2; j++) {{ {real} {imaginary} }}");
    assert_one_answer("", &format!("{{ for (int j = 0; j < n; j++) c[i][j] = 0; {sums} }}"));
}
