//! `stayput explain`: its predictions against real runs, its bounds, and its page in a browser.

use crate::support::{Folder, repository};
use serde_json::Value;

const SCAN: &str = "void scan(int n, double *a) {\n#pragma scop\n  for (int i = 1; i < n; i++)\n    a[i] += a[i - 1];\n\
                    #pragma endscop\n}\n";

fn with_example(name: &str) -> Folder {
    let folder = Folder::new();
    for (from, to) in [("common.h".to_owned(), "common.h"), (format!("{name}.c"), "x.c")] {
        folder.write(to, std::fs::read(repository().join("examples").join(from)).unwrap());
    }
    folder
}

fn explain(folder: &Folder, options: &str) -> Value {
    folder.shell(&format!("stayput explain x.c --json {options}")).succeeds().out.parse().unwrap()
}

fn kernel(folder: &Folder, options: &str) -> Value {
    explain(folder, options)["regions"][0]["kernels"][0].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn predicts_a_forced_run(name: &str, ranks: u32, arguments: &str, sizes: &str) {
    let folder = with_example(name);
    folder.shell("stayput cc --mpi x.c -o x -lm").succeeds();
    let (done, report) = folder.launch(&folder.path("x"), ranks, "STAYPUT_FORCE=1 OMP_NUM_THREADS=1", arguments);
    done.succeeds();
    let (found, run) = (kernel(&folder, &format!("--ranks {ranks} {sizes}")), &report.regions[0]);
    let predicted = &found["ranks"]["forced"];
    for (part, measured) in [("entry", run.bytes.entry), ("inside", run.bytes.inside), ("exit", run.bytes.exit)] {
        let ratio = number(&predicted["bytes"][part]) / measured as f64;
        assert!((0.97..=1.03).contains(&ratio), "{part}: {predicted} against {run:?}");
    }
    for bound in [&found["memory"]["bound"], &found["ranks"]["bound"]].into_iter().filter(|bound| !bound.is_null()) {
        assert!(number(&bound["bytes"]) > 0.0 && number(&bound["ratio"]) >= 1.0, "{bound}");
    }
}

#[test]
fn predicts_the_bytes_of_halos() {
    predicts_a_forced_run("jacobi-2d", 4, "300 9", "--param n=300 --param steps=9");
}

#[test]
fn predicts_the_bytes_of_an_elimination() {
    predicts_a_forced_run("lu", 2, "800", "--param n=800");
}

#[test]
#[ignore = "slow"]
fn predicts_the_bytes_of_tasks() {
    predicts_a_forced_run("filter-bank", 3, "5000", "--param n=5000");
}

#[test]
fn a_window_that_loop_bounds_give_goes_only_to_its_rank() {
    let folder = Folder::new();
    folder.write(
        "x.c",
        "void sums(int n, double *a, double *x) {\n#pragma scop\n  for (int i = 0; i < n; i++)\n    \
         for (int r = 32 * i; r < 32 * i + 32; r++)\n      a[i] += x[r];\n#pragma endscop\n}\n",
    );
    let entry = number(&kernel(&folder, "--ranks 4 --param n=1e5")["ranks"]["forced"]["bytes"]["entry"]);
    assert!((entry / (0.75 * 33.0 * 8e5) - 1.0).abs() < 0.01, "{entry}");
}

#[test]
fn the_largest_change_of_a_sweep_is_picked_where_the_sweep_runs() {
    let folder = Folder::new();
    folder.write(
        "x.c",
        "void damp(int n, int steps, double u[n][n], double *log) {\n#pragma scop\n  for (int t = 0; t < steps; t++) {\n    \
         double worst = 0;\n    for (int i = 0; i < n; i++)\n      for (int j = 0; j < n; j++) {\n        \
         double change = 0.1 * u[i][j];\n        u[i][j] -= change;\n        if (change > worst) worst = change;\n      \
         }\n    log[t] = worst;\n  }\n#pragma endscop\n}\n",
    );
    let found = kernel(&folder, "--ranks 2 --param n=1000 --param steps=10");
    let inside = number(&found["ranks"]["forced"]["bytes"]["inside"]);
    assert!(inside <= 10.0 * 1000.0 * 8.0, "{inside} bytes are more than one value for each row and step");
}

#[test]
fn a_product_whose_columns_have_a_loop_of_their_own_gets_packed_panels() {
    let told = with_example("doitgen").shell("stayput explain x.c").succeeds().out;
    assert!(told.contains("in register tiles of"), "{told}");
}

#[test]
fn a_product_stands_beside_its_bounds_and_can_be_compute_bound() {
    let folder = with_example("matmul");
    let found = kernel(&folder, "--param n=4096 --ranks 64 --cache 1M");
    let (memory, n) = (&found["memory"], 4096f64);
    assert!((number(&memory["bound"]["bytes"]) / (8.0 * 2.0 * n.powi(3) / 131_072f64.sqrt()) - 1.0).abs() < 0.01);
    assert!((1.0..4.0).contains(&number(&memory["bound"]["ratio"])), "{memory}");
    assert_eq!(number(&memory["highest_intensity"]), number(&memory["operations"]) / number(&memory["bound"]["bytes"]));
    assert_eq!(number(&found["ranks"]["bound"]["bytes"]), 8.0 * (3.0 * n * n / 16.0 - 3.0 * n * n / 64.0));
    let text = folder.shell("stayput explain x.c --param n=4096").succeeds().out;
    for words in ["so it can be compute-bound", "name the same memory", "computed once", "in register tiles"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_stream_is_bound_by_memory_and_needs_no_message() {
    let folder = Folder::new();
    folder
        .write("x.c", SCAN.replace("int n,", "int from, int n,").replace("i = 1", "i = from").replace("a[i - 1]", "2"));
    let text = folder.shell("stayput explain x.c --ranks 4 --param n=1e7").succeeds().out;
    for words in
        ["from = 0 (assumed)", "at least 80.0 MB, and the plan 1.0 times", "cannot be compute-bound", "give real sizes"]
    {
        assert!(text.contains(words), "{text}");
    }
    let given = folder.shell("stayput explain x.c --ranks 4 --param n=1e7 --param from=0").succeeds().out;
    assert!(given.contains("move the markers out") && !text.contains("move the markers out"), "{given}");
    assert!(!text.contains("at least 0 B") && !text.contains("in any plan"), "{text}");
}

#[test]
fn a_window_that_slides_is_loaded_once() {
    let found = kernel(&with_example("filter-bank"), "--param n=1e7");
    // Four signals in, and four that are written, read again and mixed into one.
    let words = number(&found["memory"]["predicted_bytes"]) / 4e7;
    assert!((9.0..=14.0).contains(&words), "{words}");
}

#[test]
fn a_loop_that_stays_sequential_leads_the_advice() {
    let folder = Folder::new();
    let found = explain(folder.write("x.c", SCAN), "");
    assert_eq!(found["regions"][0]["kernels"], serde_json::json!([]));
    assert_eq!(found["advice"][0]["line"], 3);
    assert_eq!(found["advice"][0]["because"], found["regions"][0]["remarks"][0]["message"]);
}

#[test]
fn failures_name_their_cause() {
    let folder = with_example("matmul");
    folder.write("plain.c", "int x;\n").write("wrong.c", SCAN.replace("a[i - 1]", "b"));
    folder.shell("stayput explain x.c --param m=3").fails_saying("the sizes are `n`");
    folder.shell("stayput explain x.c --html x.c").fails_saying("would overwrite");
    folder.shell("stayput explain x.c --measured x.c").fails_saying("is no profile or report");
    folder.shell("stayput explain plain.c").fails_saying("has no region");
    folder.shell("stayput explain wrong.c --html out.html").fails_saying("undeclared");
    assert!(!folder.path("out.html").exists());
}

#[test]
fn fortran_arrays_are_drawn_in_their_own_order() {
    let (folder, source) = (Folder::new(), repository().join("examples/fortran/adi.f90"));
    let options = ["--ranks", "2", "--param", "n=100", "--html", "page.html"];
    folder.run(["stayput", "explain", source.to_str().unwrap()].into_iter().chain(options)).succeeds_silently();
    // Its directive gives each rank a block of columns.
    assert!(folder.read("page.html").contains("rank 1: [1 to 100][51 to 100]"));
}

/// Shows the page at two widths, and writes what the browser made of it into the title.
const PROBE: &str = r#"<body><script>
const found = {};
for (const width of [360, 1200]) {
    const frame = Object.assign(document.createElement("iframe"), {width, srcdoc: PAGE});
    frame.onload = () => {
        const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
        found[width] = {
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            injected: all("script, marquee, link, [onerror]").length,
            headings: all("h1, h2, h4").map(node => node.textContent),
            lines: all(".text > code").map(node => node.textContent),
            table: all(".measured tr").map(row => [...row.cells].map(cell => cell.textContent)),
            drawn: all("svg, img").filter(node => node.clientWidth > 100 && node.naturalWidth !== 0).length,
            broken: all("svg").filter(node => /NaN|inf/.test(node.innerHTML)).length,
            dangling: all("a[href^='#']").filter(node => !page.querySelector(node.getAttribute("href"))).length,
        };
        document.title = encodeURIComponent(JSON.stringify(found));
    };
    document.body.append(frame);
}
</script>"#;

pub fn in_browser(folder: &Folder, page: &str) -> Value {
    let literal = serde_json::to_string(page).unwrap().replace('<', "\\u003c");
    folder.write("probe.html", PROBE.replace("PAGE", &literal));
    let browser = "chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                   --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=browser --dump-dom \"file://$PWD/probe.html\"";
    let dom = folder.shell(browser).succeeds().out;
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).expect(&dom).0;
    let mut parts = title.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn the_page_fits_a_phone_and_text_stays_text() {
    let (folder, name) = (with_example("jacobi-2d"), "<img src=x onerror=\"a\">&amp;.c");
    let comment = "// </script></style></pre><marquee><script>document.title = 'x'</script> &lt; é";
    let source = folder.read("x.c").replace("#pragma scop\n", &format!("#pragma scop\n{comment}\n"));
    folder
        .write(name, &source)
        .run(["stayput", "cc", "--mpi", name, "--profile-generate=run.json", "-o", "x"])
        .succeeds();
    folder.launch(&folder.path("x"), 4, "STAYPUT_FORCE=1 OMP_NUM_THREADS=1", "200 5").0.succeeds();
    folder.run(["stayput", "explain", name, "--measured", "run.json", "--html", "page.html"]).succeeds_silently();

    let found = in_browser(&folder, &folder.read("page.html"));
    for seen in [&found["360"], &found["1200"]] {
        assert_eq!(["overflow", "injected", "broken", "dangling"].map(|count| number(&seen[count])), [0.0; 4]);
        assert_eq!((&seen["headings"][0], &seen["headings"][1]), (&name.into(), &"Most worth changing".into()));
        assert_eq!(seen["lines"], Value::from_iter(source.lines()));
        // The roofline, the links, the scaling, two arrays, the timeline and the delays.
        assert_eq!(seen["drawn"], 7, "{}", seen["headings"]);
        let inside = &seen["table"][2];
        assert!(inside[0] == "bytes inside" && inside[1] == inside[2], "{inside}");
    }
}
