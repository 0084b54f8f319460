//! The form of trees and variables, which later stages rely on beyond what a program prints.

mod common;

use common::{print, region};
use region::{NodeKind, Region};

fn variable(region: &Region, name: &str) -> String {
    let found: Vec<_> = region.variables.iter().filter(|variable| variable.name == name).collect();
    assert_eq!(found.len(), 1, "{name} in {:?}", region.variables);
    print::variable(region, found[0])
}

fn region_amid(before: &str, parameters: &str, prologue: &str, statements: &str, epilogue: &str) -> Region {
    let source = format!(
        "{before}\nvoid f({parameters}) {{ {prologue}\n#pragma scop\n{statements}\n#pragma endscop\n{epilogue} }}"
    );
    common::parse_with(source, &[]).unwrap().regions.remove(0)
}

#[test]
fn loops_and_conversions_are_explicit() {
    let found =
        region("", "int n, float *a, unsigned char *c", "for (int i = n - 1; i >= 0; i -= 2) a[i] *= c[i] + 0.5;");
    assert_eq!(print::tree(&found), "for new i = n - 1, i >= 0, -2 {a[i] = f32(f64(a[i]) * (f64(i32(c[i])) + 0.5))}");
    assert_eq!(variable(&found, "a"), "f32[?:1] as a, alias, observed");
}

#[test]
fn a_real_operand_stays_real() {
    let found = region("#include <complex.h>", "float complex z, int n", "z = z * n + 2.0 * I;");
    assert_eq!(print::tree(&found), "z = c32(c64(z * f32(n)) + (2.0 * c64(<0.0f, 1.0f>)))");
}

#[test]
fn flags_decide_types() {
    let source = "void f(char c, int n) {\n#pragma scop\nn = c + N;\n#pragma endscop\n}";
    for (flag, ty) in [("-funsigned-char", "u8 as c"), ("-fsigned-char", "i8 as c")] {
        let unit = common::parse_with(source, &[flag, "-DN=4", "-fno-such-flag-in-clang", "-Werror", "-Wall"]).unwrap();
        assert_eq!(variable(&unit.regions[0], "c"), ty);
        assert_eq!(print::tree(&unit.regions[0]), "n = i32(c) + 4");
    }
}

#[test]
fn a_bound_is_measured_once_its_variable_may_have_changed() {
    let kept = region_amid("", "int n, int m, double a[n][m]", "n++;", "a[1][2] = 0;", "");
    assert_eq!(variable(&kept, "a"), "f64[?:m][m:1] as a, alias, observed");
    let changed = region_amid("", "int n, int m, double a[n][m]", "m++;", "a[1][2] = 0;", "");
    assert_eq!(variable(&changed, "a"), "f64[?:length of a[0]][length of a[0]:1] as a, alias, observed");
    assert_eq!(variable(&changed, "length of a[0]"), "i64 as ((long)sizeof a[0] / (long)sizeof a[0][0])");
}

#[test]
fn a_callee_sees_arrays_by_its_own_sizes() {
    let callee = "static void g(int m, double a[][m]) { a[1][2] = 0; }";
    let same = region(callee, "int m, double a[][m]", "g(m, a); a[0][0] = 1;");
    assert_eq!(variable(&same, "a"), "f64[?:m][m:1] as a, alias, observed");
    let other = region(callee, "int m, int k, double a[][m]", "g(k, a);");
    assert_eq!(variable(&other, "a"), "f64[?:k][k:1] as a, alias, observed");
}

#[test]
fn functions_of_returns_become_expressions() {
    let clamp = "static int clamp(int v, int top) { if (v < 0) return 0; if (v > top) return top; return v; }";
    let found = region(clamp, "int i, int n, int *a", "i = i && a[clamp(i, n)];");
    assert_eq!(print::tree(&found), "i = i && a[(i < 0) ? 0 : ((i > n) ? n : i)]");
}

#[test]
fn side_effects_keep_their_condition() {
    let found = region("", "int c, int k", "c = c && k++;");
    assert_eq!(
        print::tree(&found),
        "pieces {new choice; if c {new k; k = k; k = k + 1; choice = k != 0} else {choice = 0}; c = choice}"
    );
}

#[test]
fn only_the_librarys_functions_are_pure() {
    let statement = "x = cbrt(x);";
    assert_eq!(print::tree(&region("#include <math.h>", "double x", statement)), "x = cbrt(x)");
    assert_eq!(
        print::tree(&region("static double cbrt(double x) { return x / 3; }", "double x", statement)),
        "x = x / f64(3)"
    );
    let declared = region("double cbrt(double);", "double x", statement);
    assert_eq!(print::tree(&declared), "opaque \"the call to `cbrt` may have side effects\"");
}

#[test]
fn a_remark_stands_at_the_call_and_points_at_the_cause() {
    let found = region("int rand(void);\nstatic int noise(void) { return rand(); }", "int x", "x = noise();");
    let NodeKind::Opaque { reason, .. } = &found.body[0].kind else { panic!("{found:?}") };
    assert_eq!(reason.message, "in `noise`, the call to `rand` may have side effects");
    assert_eq!((reason.span.line, reason.span.column, reason.labels[0].span.line), (5, 5, 2));
}

#[test]
fn tables_structs_and_pointers_are_spelled_safely() {
    let types = "struct body { char kind; double at[2]; float mass; }; struct world { int n; struct body *all; };
        static int pick(int k) { static const int primes[4] = {2, 3, 5}; return primes[k]; }";
    let found =
        region(types, "struct world *w, double **rows", "rows[pick(w->n)][1] = w->all[2].at[1] + w->all[3].mass;");
    assert_eq!(variable(&found, "rows"), "f64[?:*][?:1] as rows, alias, observed");
    assert_eq!(variable(&found, "primes"), "i32[4:1] = 2 3 5 0");
    assert_eq!(variable(&found, "w->n"), "i32 as (w ? w->n : 0), alias, observed");
    assert_eq!(
        variable(&found, "w->all[].at"),
        "f64[?:4][2:1] as (w && w->all ? &w->all[0].at[0] : 0), record 0, alias, observed"
    );
    assert_eq!(
        variable(&found, "w->all[].mass"),
        "f32[?:8] as (w && w->all ? &w->all[0].mass : 0), record 0, alias, observed"
    );
}

#[test]
fn a_local_pointer_becomes_an_offset() {
    let found = region("", "int i, int n, double *a", "double *row = a + i * n; row[1] = 0.0;");
    assert_eq!(print::tree(&found), "pieces {new offset of row; offset of row = i * n}; a[offset of row + 1] = 0.0");
}

#[test]
fn a_variable_is_unobserved_only_when_that_is_certain() {
    let found = region_amid(
        "void show(int); void keep(int *); int shared; static int own; static void set(int *p) { *p = 1; }",
        "int parameter",
        "int quiet, later, printed, pointed, passed; static int kept; keep(&pointed);",
        "quiet = later = printed = pointed = kept = shared = own = parameter = 0; set(&passed); show(printed);",
        "show(later + sizeof quiet);",
    );
    for (name, flags) in [
        ("quiet", ""),
        ("parameter", ""),
        ("passed", ""),
        ("later", ", observed"),
        ("printed", ", observed"),
        ("kept", ", observed"),
        ("own", ", observed"),
        ("pointed", ", alias, observed"),
        ("shared", ", alias, observed"),
    ] {
        assert_eq!(variable(&found, name), format!("i32 as {name}{flags}"));
    }
}

#[test]
fn loops_that_a_live_pragma_collapses_stay() {
    let source = "void f(int *a) {\n#pragma omp for collapse(2)\nfor (int i = 0; i < 4; i++)\n#pragma scop\n\
                  for (int j = 0; j < 4; j++) a[j] = i;\n#pragma endscop\n}";
    let tree = |flags| print::tree(&common::parse_with(source, flags).unwrap().regions[0]);
    for flags in [["-fopenmp"], ["-fopenmp-simd"], ["-fopenacc"]].iter() {
        assert_eq!(tree(flags), "opaque \"`#pragma omp` already directs this code\"");
    }
    assert_eq!(tree(&[]), "for new j = 0, j < 4, 1 {a[j] = i}");
}

#[test]
fn code_past_the_limits_stays() {
    let sum = region("", "int x", &format!("x = x{};", " + x".repeat(3000)));
    assert_eq!(print::tree(&sum), "opaque \"this code is nested more than 1000 levels deep\"");
    let doubling: String = (1..40).map(|k| format!("static void g{k}(void) {{ g{0}(); g{0}(); }}\n", k - 1)).collect();
    let calls = region(&format!("int x; static void g0(void) {{ x++; }}\n{doubling}"), "void", "g39();");
    assert!(print::tree(&calls).contains("the region's calls expand to more than"));
}

#[test]
fn a_pointer_is_not_held_if_another_name_might_mean_it() {
    let types = "struct grid { double *now, *next, *weight; };";
    let is_held = |other: &str| {
        let statements = format!("g->now = g->next; g->now[0] = {other}[1];");
        !region(types, "struct grid *g, struct grid *h, double **p", &statements).memory.pointers.is_empty()
    };
    assert_eq!(["g->weight", "h->weight", "h->now", "(*p)"].map(is_held), [true, true, false, false]);
}
