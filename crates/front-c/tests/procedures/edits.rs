//! Edited programs, run against a mock of the runtime.

use crate::reading::statements;
use crate::{compilers, flags, path, preprocess, run};
use ir::{
    Class, Edits, Expr, Input, Kind, Loop, Private, Reducer, Reduction, Scratch, SharedLoop, SiteId, Storage, Unit,
    VarId,
};

fn share(unit: &Unit, own: &Loop) -> SharedLoop {
    let site = own.site.as_ref().unwrap();
    let named = |name: &'static str| site.privatisable.iter().copied().filter(move |&id| unit[id].name == name);
    let scratch: Vec<_> = named("t").map(Private::Variable).chain(named("target").map(Private::Target)).collect();
    let sums: Vec<_> = named("sum").map(Private::Variable).collect();
    let counters = ["j"].into_iter().flat_map(named).map(Private::Variable);
    let is_marked = |statement: &ir::Statement| matches!(&statement.kind, Kind::Loop(inner) if inner.has_directive);
    let values = site.values.iter().copied();
    SharedLoop {
        site: site.id,
        inspector: "inspect".into(),
        inputs: (values.clone().filter(|&id| unit[id].name.contains('.')).chain(values.clone()).map(Input::Value))
            .chain(site.addresses.iter().copied().map(Input::Address))
            .collect(),
        private: counters.chain(scratch.clone()).chain(sums.clone()).collect(),
        scratch: (0..).zip(scratch).map(|(number, private)| Scratch { private, number }).collect(),
        read_only: values.map(Private::Variable).collect(),
        reductions: (sums.into_iter())
            .map(|private| Reduction {
                private,
                class: Class::Signed,
                bytes: 8,
                reducer: Reducer::Sum,
                takes_later: false,
            })
            .collect(),
        wavefront: site.ends_in_loop && own.body.iter().any(is_marked),
        marks_end: true,
        ..SharedLoop::default()
    }
}

/// Shares the marked loops, gives each call of `through_scratch` a turn, and makes each `tls…` thread-private.
fn edits(unit: &Unit) -> Edits {
    let mut edits = Edits::default();
    for statement in statements(unit) {
        match &statement.kind {
            Kind::Loop(own) if own.has_directive => edits.loops.push(share(unit, own)),
            Kind::Call { callee: Expr::Procedure(name), site, .. } if name == "through_scratch" => {
                edits.turns.extend(*site)
            }
            _ => {}
        }
    }
    for variable in unit.variables.iter().filter(|variable| variable.name.starts_with("tls")) {
        let Storage::Static(symbol) = &variable.storage else { panic!() };
        assert!(symbol.can_be_thread_private);
        edits.thread_private.insert(symbol.name.clone());
    }
    edits
}

/// The program must print what it did before, but for its `counts`.
fn check(name: &str, line: &str, counts: &[&str]) {
    let runtime = [path("edited/runtime.c")];
    for compiler in compilers() {
        let text = preprocess(&compiler, &std::fs::read(path(name)).unwrap(), line);
        let (unit, anchors) = front_c::procedures(&text, &flags(line)).unwrap();
        let edits = edits(&unit);
        let edited = front_c::edit(&text, &flags(line), &anchors, &edits).unwrap();
        let before = run(&compiler, &text, &format!("{line} -Wl,--no-as-needed -l:libgomp.so.1"), &runtime);
        let after = run(&compiler, &edited, &format!("{line} -fopenmp"), &runtime);
        let (counted, rest): (Vec<_>, Vec<_>) = after.lines().partition(|line| line.starts_with("counts"));
        assert_eq!(rest, Vec::from_iter(before.lines().filter(|line| !line.starts_with("counts"))), "{compiler}");
        assert_eq!(counted, counts, "{compiler}");
    }
}

#[test]
fn old_c_runs_shared() {
    check("edited/old.c", "-std=c89 -O2", &["counts: 16 shared, 132 turns, 1 compared"]);
}

#[test]
fn new_c_runs_shared() {
    check("edited/new.c", "-std=c99", &["counts: length 5", "counts: 3 shared, 0 turns, 0 compared"]);
}

#[test]
fn an_export_gives_the_calling_threads_address() {
    let source = "#include <stdio.h>\nstatic int kept, own, last; void *of_kept(void), *of_own(void);
        static void *start(void *first) { printf(\"%d %d\", of_own() == first, of_own() == &own); return &last; }
        #include <pthread.h>
        int main(void) { pthread_t t; pthread_create(&t, 0, start, &own); pthread_join(t, 0); printf(\" %d\", of_kept() == &kept); }";
    let text = preprocess("gcc", source.as_bytes(), "");
    let exports = [("of_kept".into(), VarId(0)), ("of_own".into(), VarId(1))].into();
    let edits = Edits { exports, thread_private: ["own".into()].into(), ..Edits::default() };
    let (_, anchors) = front_c::procedures(&text, &[]).unwrap();
    assert_eq!(run("gcc", &front_c::edit(&text, &[], &anchors, &edits).unwrap(), "-pthread", &[]), "0 1 1");
}

/// Both copies of a statement, and all after them, stay on their lines.
#[test]
fn lines_are_kept() {
    let source = "int line(int);\nvoid f(int n) {\n#pragma omp for\nfor (int i = 0, j = line(4);\ni < n; i++)\nline(6);\nline(7); }";
    let text = preprocess("gcc", source.as_bytes(), "");
    let (unit, anchors) = front_c::procedures(&text, &[]).unwrap();
    let edited = front_c::edit(&text, &[], &anchors, &edits(&unit)).unwrap();
    let (unit, _) = front_c::procedures(&edited, &[]).unwrap();
    let lines = statements(&unit).into_iter().filter_map(|statement| match &statement.kind {
        Kind::Call { callee: Expr::Procedure(name), arguments, .. } if name == "line" => {
            assert_eq!(arguments[0], Expr::Integer(statement.position.line.into()));
            Some(statement.position.line)
        }
        _ => None,
    });
    assert_eq!(lines.collect::<Vec<_>>(), [4, 6, 6, 7]);
}

#[test]
fn an_edit_for_another_text_is_an_error() {
    let edits = Edits { turns: [SiteId(3)].into(), ..Edits::default() };
    assert!(front_c::edit(b"int x;", &[], &Default::default(), &edits).is_err());
}
