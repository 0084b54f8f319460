//! The table of a run's hot loops, and the advice on them.

use crate::explain::in_browser;
use crate::support::Folder;
use serde_json::Value;

/// It runs for a fixed amount of processor time, so that a busy machine does not change what is sampled.
const MAIN: &str = r#"#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
void orbit(int n, double *a), smooth(int n, double *to, const double *from);
static double a[20000], b[20000];
int main(int argc, char **argv) {
    for (int k = 1; k < NSIG; k++) signal(k, SIG_DFL);
    for (int step = 0; clock() < CLOCKS_PER_SEC * 0.6; step++) {
        orbit(20000, a);
        smooth(20000, b, a);
    }
    if (argc > 1) raise(atoi(argv[1]));
    return usleep(30000) || chdir("/");
}
"#;

const LOOPS: &str = r#"#include <math.h>
double next(void);
void orbit(int n, double *a) {
    for (int i = 0; i < n; i++) {
        a[i] = next();
    }
}
void smooth(int n, double *to, const double *from) {
    for (int i = 0; i < n; i++)
        to[i] = sqrt(from[i] + 2);
}
"#;

const NEXT: &str = "#include <math.h>\nstatic double state = 0.3;\ndouble next(void) {\n    \
                    return state = sin(exp(state) * 9); /* <b>\u{1b}[2J é */\n}\n";

fn built() -> Folder {
    let folder = Folder::new();
    folder.write("src/main.c", MAIN).write("src/loops.c", LOOPS).write("src/next.c", NEXT);
    folder.shell("cd src; stayput cc --auto -O2 -c *.c; stayput cc *.o -lm -o ../program").succeeds_silently();
    folder
}

fn hot(folder: &Folder, words: &str) -> Value {
    serde_json::from_str::<Value>(&folder.shell(&format!("stayput explain --json {words}")).succeeds().out).unwrap()["hot"].take()
}

const MEASURED: &str = "src/*.c --measured run.json";

#[test]
fn time_in_callees_and_libraries_goes_to_the_loop_that_holds_it_back() {
    let folder = built();
    folder.shell("STAYPUT_FORCE=1 OMP_NUM_THREADS=2 STAYPUT_REPORT=run.json ./program").succeeds_silently();
    let found = hot(&folder, MEASURED);
    let row = |line: u32| {
        found["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["line"] == line && row["file"] == "src/loops.c")
            .unwrap()
    };
    assert_eq!(
        (&row(4)["kind"], &row(4)["threads"], &found["has_finished"]),
        (&"sequential".into(), &1.0.into(), &true.into())
    );
    assert!(row(4)["seconds"].as_f64() > Some(0.2), "{found}");
    assert_eq!((&row(9)["kind"], &row(9)["calls"]), (&"shared".into(), &row(9)["parallel_calls"]));

    let text = folder.shell(&format!("stayput explain {MEASURED}")).succeeds().out;
    let advice = Vec::from_iter(text.lines().skip_while(|line| *line != "Most worth changing").skip(1).map(str::trim));
    assert_eq!(advice[0], "src/next.c:4: return state = sin(exp(state) * 9); /* <b> [2J é */");
    assert!(
        advice[1].contains("loop `i` in `orbit` at src/loops.c:4") && advice[1].contains("`state` may carry a value"),
        "{text}"
    );
    assert_eq!(advice[2], "reached through src/loops.c:5: a[i] = next();");

    folder.write("src/next.c", NEXT.replace("0.3", "0.4"));
    folder.shell(&format!("stayput explain {MEASURED}")).fails_saying("run.json is of another version of src/next.c");
    folder
        .shell("stayput cc --auto --profile-use run.json -c src/next.c")
        .fails_saying("another version of src/next.c");
    folder
        .write("other.c", NEXT.replace("0.3", "0.5"))
        .shell("stayput explain other.c --measured run.json")
        .fails_saying("and not other.c");
}

#[test]
fn a_run_that_is_killed_leaves_what_it_measured() {
    let folder = built();
    assert_ne!(folder.shell("STAYPUT_REPORT=run.json ./program 9").code, Some(0));
    let text = folder.shell(&format!("stayput explain {MEASURED}")).succeeds().out;
    assert!(
        text.contains("The run did not finish. Where its first") && text.contains("loop `i` in `orbit`: sequential"),
        "{text}"
    );

    folder.write("crash.c", "int main(int n, char **v) { for (int i = 0; i < 9; i++) *(volatile char *)v[n] = 1; }\n");
    let done = folder.shell("stayput run --auto crash.c");
    assert!(done.err.contains("SIGSEGV") && done.err.contains("had measured nothing"), "{}", done.err);
}

/// Runs for a quarter of a second of processor time.
const SPIN: &str = "#include <time.h>
static double spin(double x) {
    while (clock() < CLOCKS_PER_SEC / 4)
        for (int i = 0; i < 99999; i++) { STEP; x = x * 0.999 + i; }
    return x;
}
";

#[test]
fn sampling_leaves_odd_stacks_alone() {
    let folder = Folder::new();
    let on_small_stack = "#include <signal.h>
        static struct { char beside[4096], stack[8192]; } all;
        static void handle(int n) { all.beside[0] = spin(n) < 0; }
        int main(void) {
            sigaltstack(&(stack_t){all.stack, 0, sizeof all.stack}, 0);
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
            raise(SIGUSR1);
            for (int k = 0; k < 4096; k++) if (all.beside[k]) return 1;
        }";
    let main = "int main(int n, char **v) { return spin(n) < 0; }";
    let moves_stack =
        if cfg!(target_arch = "x86_64") { r#"__asm__("sub $128, %rsp; pushfq; popfq; add $128, %rsp")"# } else { "" };
    for (step, rest, flags, is_sampled) in
        [("", on_small_stack, "", false), (moves_stack, main, "", true), ("", main, "-static", true)]
    {
        folder.write("a.c", SPIN.replace("STEP", step) + rest);
        folder
            .shell(&format!("rm -f run.json; stayput cc --auto -O2 -w {flags} a.c; STAYPUT_REPORT=run.json ./a.out"))
            .succeeds();
        assert_eq!(
            folder.path("run.json").exists() && folder.read("run.json").contains("\"spin\""),
            is_sampled,
            "{step}{flags}"
        );
    }
}

#[test]
fn files_of_one_name_and_headers_are_told_apart() {
    let folder = Folder::new();
    for name in ["a", "b"] {
        folder.write(&format!("{name}/spin.h"), SPIN.replace("STEP", &format!("/* {name} */")));
        folder.write(
            &format!("{name}/part.c"),
            format!("#include \"spin.h\"\ndouble {name}(int n) {{ return spin(n); }}\n"),
        );
    }
    folder.write("main.c", "double a(int), b(int);\nint main(int n, char **v) { return (n > 1 ? b(n) : a(n)) < 0; }\n");
    folder.shell("stayput cc --auto -O2 main.c */part.c; STAYPUT_REPORT=run.json ./a.out").succeeds_silently();
    let found = hot(&folder, "main.c */part.c --measured run.json");
    assert_eq!(found["rows"][0]["file"], "a/spin.h", "{found}");
    assert_eq!(found["advice"][0]["obstacles"][0]["why"], "`x` may carry a value from one iteration to the next");
    let changed = folder.shell("echo >> a/spin.h; stayput explain main.c */part.c --measured run.json");
    changed.fails_saying("another version of a/spin.h");
}

#[test]
fn the_page_of_many_files_fits_a_phone() {
    let folder = built();
    folder.shell("STAYPUT_REPORT=run.json ./program").succeeds_silently();
    folder.write("src/<marquee>\"&.c", "void idle(double *a) { for (int i = 0; i < 3; i++) a[i] = 0; }\n");
    folder.shell(&format!("stayput explain {MEASURED} --html page.html")).succeeds_silently();
    let page = folder.read("page.html");
    assert!(page.contains(".html#line-4\">src/next.c:4</a>") && page.contains("/* &lt;b&gt;"), "{page}");
    let found = in_browser(&folder, &page);
    assert!(page.contains("src/&lt;marquee&gt;&quot;&amp;.c"), "{page}");
    assert!(found["360"]["overflow"] == 0 && found["360"]["injected"] == 0, "{found}");
}

/// A loop's body with an obstacle and the start of its remedy; and what stands before, in and after the loop once that is applied.
const REMEDIES: [(&str, &str, [&str; 3]); 11] = [
    ("a[i] = f(i); printf(\"%g\", a[i]);", "store the values", ["", "a[i] = f(i);", "EACH printf(\"%g\", a[i]);"]),
    ("if ((a[i] = f(i)) < 0) return;", "set a flag", ["", "if ((a[i] = f(i)) < 0) k = 1;", "if (k) return;"]),
    ("a[i] = (n & 1 ? f : sqrt)(i);", "call the procedure by its name", ["if (n & 1)", "a[i] = f(i);", ""]),
    ("a[i] = f(down(i));", "write the procedure with a loop", ["", "a[i] = f(flat(i));", ""]),
    ("a[i] = f(rand());", "do that in a loop before", ["EACH b[i] = rand();", "a[i] = f(b[i]);", ""]),
    ("a[i] = f(x = x * x - 1);", "compute its values", ["EACH b[i] = x = x * x - 1;", "a[i] = f(b[i]);", ""]),
    ("x += f(i);\nif (b[i] < 0) printf(\"%g\", x);", "use it only after", ["", "x += f(i);", ""]),
    ("a[i] = f(a[i - 1]);", "if your method allows", ["", "b[i] = f(a[i - 1]);", ""]),
    ("a[(int)b[i]] = f(i);", "compute the subscripts", ["EACH at[i] = b[i];", "a[at[i]] = f(i);", ""]),
    ("if ((a[i] = f(i)) > 1) x = a[i] + b[i];", "set an element", ["", "if ((a[i] = f(i)) > 1) b[i] += a[i];", ""]),
    ("a[i] = f(i); n -= a[i] > 9;", "give the loop a counter", ["", "a[i] = f(i);", ""]),
];

fn with_loop([before, body, after]: [&str; 3]) -> String {
    format!(
        "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#define EACH for (int i = 1; i < n; i++)
        static double f(double x) {{ return exp(sin(x)) + log(x + 3) * cos(x); }}
        static int down(int k) {{ return k > 9 ? down(k / 2) : k; }}
        static int flat(int k) {{ for (int j = 0; j < 32; j++) k = k > 9 ? k / 2 : k; return k; }}
        static void work(int n, double *a, double *b, int *at) {{ double x = 0; int k = 0; {before}
        for (int i = 1; i < n; i++) {{\n{body}\n}}\n{after} b[0] = x; }}
        int main(int n, char **v) {{ work(n, calloc(n, 8), calloc(n, 8), calloc(n, 4)); }}\n"
    )
}

#[test]
fn each_remedy_works() {
    let folder = Folder::new();
    for (body, remedy, mended) in REMEDIES {
        let found = hot(folder.write("a.c", with_loop(["", body, ""])), "--auto a.c");
        let first = &found["advice"][0]["obstacles"][0];
        assert!(first["remedy"].as_str().is_some_and(|given| given.starts_with(remedy)), "{body}: {found}");
        assert!(
            first["line"] == 9 || first["text"] == body.lines().last().unwrap() || !first["calls"][0].is_null(),
            "{body}: {first}"
        );
        let text = folder.write("a.c", with_loop(mended)).shell("stayput explain --auto a.c").succeeds().out;
        assert!(
            text.contains("a.c:9, in `work`: loop `i` is shared") || text.contains("kernel at line 9"),
            "{body}: {text}"
        );
    }
}

#[test]
fn all_obstacles_are_listed_and_cold_output_is_not() {
    let folder = Folder::new();
    let body = "x = x * x - 1;\nputs(\"a\");\na[i] = f(x + unseen());";
    let source = with_loop(["int unseen(void);", body, "for (int j = 0; j < n; j++) EACH printf(\"%g\", a[i]);"]);
    let found = hot(folder.write("a.c", source), "--auto a.c");
    let lines = Vec::from_iter(
        found["advice"][0]["obstacles"].as_array().unwrap().iter().map(|obstacle| obstacle["line"].as_u64().unwrap()),
    );
    assert_eq!((lines, found["advice"].as_array().unwrap().len()), (vec![11, 12, 10], 1), "{found}");
}

#[test]
fn a_printed_sum_is_blamed_in_a_nest_with_two_increments() {
    let body = "for (int k = 0, p = i; k < n; k++, p++)\nfor (int j = 0; j < n; j++) {\nif (a[p] < b[j]) continue;\n\
                x += f(a[p] - b[j]);\nprintf(\"%g\", x);\n}";
    let found = hot(Folder::new().write("a.c", with_loop(["", body, ""])), "--auto a.c");
    assert_eq!(
        (&found["advice"][0]["line"], &found["advice"][0]["obstacles"][0]["line"]),
        (&9.into(), &14.into()),
        "{found}"
    );
}

#[test]
fn a_profile_leaves_cold_loops_without_kernels() {
    let folder = Folder::new();
    let product = |name: &str| {
        format!(
            "void {name}(int n, double c[n][n], double a[n][n]) {{
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i][j] += a[i][k] * a[k][j];\n}}\n"
        )
    };
    let main = "#include <time.h>\nstatic double a[200][200], c[200][200];
        int main(int n, char **v) { if (n > 9) cold(n, c, a); while (clock() < CLOCKS_PER_SEC / 4) hot(200, c, a); }\n";
    folder.write("a.c", product("hot") + &product("cold") + main);
    let kernels = |flags: &str| {
        folder.shell(&format!("stayput explain --auto a.c {flags}")).succeeds().out.matches("The kernel at").count()
    };
    folder.shell("stayput cc --auto -O1 a.c --profile-generate=run.json && ./a.out").succeeds_silently();
    assert_eq!((kernels(""), kernels("--profile-use run.json")), (2, 1));
}
