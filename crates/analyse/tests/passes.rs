//! What the passes find in small programs.

use analyse::{Outside, Program};

fn dump(text: &str) -> String {
    let unit = front_c::procedures(format!("# 1 \"test.c\"\n{text}").as_bytes(), &["-O2".into()]).unwrap().0;
    analyse::dump(&Program::new(vec![&unit], &Outside::default()))
}

#[track_caller]
fn assert_has(text: &str, lines: &[&str]) {
    let found = dump(text);
    for line in lines {
        assert!(found.lines().any(|own| own.trim() == *line), "no `{line}` in\n{found}");
    }
}

#[test]
fn swapped_buffers_stay_starts_of_objects() {
    let text = "void *malloc(unsigned long); double *unseen(void); static double fixed[9];
        static void step(double *from, double *part, double *other) {}
        int main(void) { double *a = malloc(8), *b = fixed, *t = a; a = b, b = t; step(a, b + 1, unseen()); }";
    assert_has(
        text,
        &[
            "from points at the start of fixed, the heap",
            "part points into fixed, the heap",
            "other points into what has escaped",
        ],
    );
}

#[test]
fn calls_are_inlined_and_integers_propagated() {
    let text = "static void scale(int m, double *row) { for (int k = 0; k < m; k++) row[k] = 0; }
        void all(int n, int m, double *a) { for (int i = 0; i < n; i++) { int at = i * m; scale(m, a + at); } }";
    assert_has(text, &["write a[8*#0*m + 8*#1] in #0 in #1"]);
}

#[test]
fn a_pointer_that_walks_follows_from_the_counter() {
    let text = "void f(int n, float *a) { for (int i = 0; i < n; i++) { float *p = a + 9 * i; for (int k = 2; k < 9; k++) *p++ = 0; } }";
    assert_has(text, &["write a[36*#0 + 4*#1 + -8] in #0 in #1"]);
}

#[test]
fn a_load_that_the_loop_may_change_is_unknown() {
    let text = "void f(int n, int *next, int *fixed, float *a) { for (int i = 0; i < n; i++) a[fixed[i]] = a[next[i]], next[i + 1] = 0; }";
    assert_has(text, &["read a[4*?] in #0", "write a[4*[4*#0 + fixed]] in #0"]);
}

#[test]
fn a_loop_of_writes_covers_the_reads_within_its_bounds() {
    let text = "void f(int n, int m, float *a) { float t[99]; for (int i = 0; i < n; i++) {
        for (int k = 0; k < m; k++) t[k] = i;
        for (int k = 1; k < m; k++) a[i] += t[k - 1] + t[k + 1]; } }";
    assert_has(text, &["read &t[4*#2 + -4] in #0 in #2 (covered)", "read &t[4*#2 + 4] in #0 in #2"]);
}

#[test]
fn jumps_backwards_are_loops_and_keep_variables_live() {
    let text = "float f(int n, float *a) { float dead, back = 0;
        again: a[0] = back;
        for (int i = 0; i < n; i++) dead = back = a[i];
        if (n--) goto again;
        return 0; }";
    assert_has(text, &["loop at line 3, and then live: [n a back]"]);
}

#[test]
fn an_unseen_call_behind_a_flag_is_left_to_the_entry_test() {
    let text = "void tick(void); void f(int n, int on, float *a) { for (int i = 0; i < n; i++) { if (on) tick(); a[i] = 0; } }";
    assert_has(text, &["not if on", "write a[4*#0] in #0"]);
}

#[test]
fn a_constant_is_one_in_all_callers_and_never_changed() {
    let text = "void unseen(int *); static void twice(int *at) { *at *= 2; }
        static void inner(int passed_on) {}
        static void outer(int same, int other, int changed, int lent) { inner(same + 1); }
        int main(void) { int a = 3, b = 3, c = 3; twice(&b), unseen(&c); outer(a, 1, b, c), outer(3, 2, b, c); }";
    let found = dump(text);
    let constants = Vec::from_iter(found.lines().map(str::trim).filter(|line| line.contains(" is ")));
    assert_eq!(constants, ["passed_on is 4", "same is 3"]);
}

#[test]
fn what_is_set_before_a_time_loop_is_unchanged_within_it() {
    let text = "void unseen(int *); static int before[9], within[9], lent[9], after[9], out[9];
        static void sweep(void) { for (int i = 0; i < 9; i++) out[i] = before[i] + within[i] + lent[i] + after[i]; }
        static void solve(void) { before[1] = 1; for (;;) sweep(), within[1]++; }
        int main(void) { unseen(lent), before[0] = 1; solve(); after[0] = 1; }";
    assert_has(text, &["unchanged between its runs: [after before]"]);
}
