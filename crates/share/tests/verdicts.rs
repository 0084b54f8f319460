//! Each file in `cases` is a program. The line of a loop says what becomes of it, after `// `, and whether it is left to
//! a kernel. Other loops may get any verdict.

use share::{Finding, Member, Options, Outside, Verdict, Wanted};
use std::path::Path;

fn describe(finding: &Finding) -> String {
    match &finding.verdict {
        Verdict::Shared { wavefront, in_order, scratch, reductions, .. } => {
            let lists = [("copies", scratch), ("reduces", reductions)].into_iter().filter(|(_, all)| !all.is_empty());
            let lists: String = lists.map(|(verb, all)| format!(", {verb} {}", all.join(" "))).collect();
            format!(
                "{}{lists}",
                if *wavefront {
                    "wavefront"
                } else if in_order.is_empty() {
                    "shared"
                } else {
                    "split"
                }
            )
        }
        Verdict::Inside => "inside".into(),
        Verdict::Small => "small".into(),
        Verdict::Sequential(why) => why.split(", at ").next().unwrap().into(),
    }
}

fn check(name: &str, outside: &Outside) {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)).unwrap();
    let unit = front_c::procedures(format!("# 1 \"{name}\"\n{text}").as_bytes(), &["-O2".into()]).unwrap().0;
    let member = Member {
        hot: &[],
        local_kernels: &[],
        unit: &unit,
        wanted: Wanted::All,
        is_editable: true,
        is_loose: false,
        clones: false,
        nests_procedures: true,
        reassociates: false,
        checksum: "",
    };
    let (plan, kernels) = (share::plan(&[member], outside, Options::default()), share::kernel_lines(&unit));
    let (mut checked, mut wrong) = (0, String::new());
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| text.trim_start().starts_with("for (")) {
        let Some((_, expected)) = text.split_once("// ") else { continue };
        let found = match expected {
            "kernel" | "no kernel" if kernels.iter().any(|own| own.contains(&line)) => "kernel".into(),
            "kernel" | "no kernel" => "no kernel".into(),
            _ => plan.findings.iter().find(|own| own.position.line == line).map_or("nothing".into(), describe),
        };
        checked += 1;
        if found != expected {
            wrong += &format!("{name}:{line}: {found}, and not: {expected}\n");
        }
    }
    assert!(checked > 0 && wrong.is_empty(), "\n{wrong}");
}

#[test]
fn dependences() {
    check("dependences.c", &Outside { is_open: true, ..Outside::default() });
}

#[test]
fn scratch() {
    check("scratch.c", &Outside::default());
}

#[test]
fn calls() {
    check("calls.c", &Outside::default());
}

#[test]
fn kernels() {
    check("kernels.c", &Outside::default());
}

#[test]
fn notes_cannot_pile_up() {
    check("notes.c", &Outside::default());
}
