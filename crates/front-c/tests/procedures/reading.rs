//! What a printed unit does not show: symbols, sites, aliasing, and what is refused.

use crate::{compilers, flags, preprocess};
use ir::{Effect, Expr, Kind, Linkage, Loop, Statement, Storage, Symbol, Unit, VarId};
use std::collections::BTreeSet;

fn try_read(source: &str, line: &str) -> Result<Unit, front_c::Error> {
    front_c::procedures(&preprocess("gcc", source.as_bytes(), line), &flags(line)).map(|(unit, _)| unit)
}

fn read(source: &str, line: &str) -> Unit {
    try_read(source, line).unwrap()
}

pub fn statements(unit: &Unit) -> Vec<&Statement> {
    let mut all = Vec::new();
    unit.procedures.iter().flat_map(|own| &own.body).for_each(|statement| statement.walk(&mut |own| all.push(own)));
    all
}

fn loops(unit: &Unit) -> Vec<&Loop> {
    statements(unit)
        .into_iter()
        .filter_map(|own| if let Kind::Loop(own) = &own.kind { Some(&**own) } else { None })
        .collect()
}

fn unknowns(unit: &Unit) -> Vec<&str> {
    let all = statements(unit).into_iter().map(|own| &own.kind);
    all.filter_map(|kind| if let Kind::Effect(Effect::Unknown { what, .. }, _) = kind { Some(&**what) } else { None })
        .collect()
}

fn symbol<'u>(unit: &'u Unit, name: &str) -> &'u Symbol {
    let Storage::Static(symbol) = &unit.variables.iter().find(|own| own.name == name).unwrap().storage else {
        panic!()
    };
    symbol
}

#[test]
fn the_headers_of_each_compiler_are_read() {
    let names = "assert complex errno fenv math pthread signal stdatomic stdio stdlib string tgmath unistd sys/socket";
    let names = names.split(' ').chain(cfg!(target_arch = "x86_64").then_some("immintrin"));
    let includes: String = names.map(|name| format!("#include <{name}.h>\n")).collect();
    let source = includes + "void f(double *a, int n) { assert(n); memset(a, 0, n); if (isnan(*a)) puts(\"\"); }";
    for compiler in compilers() {
        let line = "-O2 -D_GNU_SOURCE -D_FORTIFY_SOURCE=2";
        let unit = front_c::procedures(&preprocess(&compiler, source.as_bytes(), line), &flags(line)).unwrap().0;
        assert_eq!((unit.procedures.len(), unknowns(&unit)), (1, vec![]), "{compiler}");
    }
}

#[test]
fn symbols_have_their_linkage_and_say_what_can_be_edited() {
    let source = r#"static int own, pinned, *p = &pinned; int shown; __attribute__((weak)) int weak;
        __attribute__((visibility("hidden"))) int hidden; int named asm("other"); __thread int each;
        static struct { int x; } first, second;
        inline int small(void) { return 1; } __attribute__((destructor)) static void last(void) { static int local; }
        static void target(void) {} void alias(void) __attribute__((alias("target")));"#;
    let unit = read(source, "");
    let linkages = ["own", "shown", "weak", "hidden"].map(|name| symbol(&unit, name).linkage);
    assert_eq!(linkages, [Linkage::Internal, Linkage::External, Linkage::Weak, Linkage::Hidden]);
    let can_be_private = |unit: &Unit, name| symbol(unit, name).can_be_thread_private;
    assert!(["own", "shown", "local"].iter().all(|name| can_be_private(&unit, name)));
    assert!(!["pinned", "weak", "second"].iter().any(|name| can_be_private(&unit, name)));
    assert!(!can_be_private(&read(source, "-fcommon"), "shown"));
    assert_eq!(symbol(&read(source, "-fvisibility=hidden"), "shown").linkage, Linkage::Hidden);
    assert_eq!(symbol(&unit, "named").name, "other");
    assert!(unit.variables.iter().any(|own| own.name == "each" && own.storage == Storage::ThreadLocal));
    let procedures: Vec<_> = unit.procedures.iter().map(|own| (&*own.name, own.linkage, own.is_entry)).collect();
    assert_eq!(procedures[..2], [("small", Linkage::Weak, false), ("last", Linkage::Internal, true)]);
    assert!(unit.has_exit_handler && unit.to_string().contains("escape(target)"));
}

#[test]
fn a_site_offers_the_variables_of_its_own_text() {
    let unit = read(
        "int g, unused; void f(int n, int m, double (*a)[m], double *const b) { double t[3]; volatile int v = 0;
           for (int i = 0; i < n; i++) { extern int unused; int own = unused; a[i][own] = b[g] + t[v]; } }",
        "",
    );
    let site = loops(&unit)[0].site.as_ref().unwrap();
    let names = |ids: &BTreeSet<VarId>| ids.iter().map(|&id| &*unit[id].name).collect::<Vec<_>>().join(" ");
    assert_eq!(names(&site.values), "g n a b t.4");
    assert_eq!(names(&site.addresses), "g n a b t v");
    assert_eq!(names(&site.privatisable), "g n a t i");
    assert_eq!(names(&site.privatisable_targets), "a");
}

#[test]
fn only_loops_that_can_be_copied_have_sites() {
    let has_site = |text: &str, line| {
        let unit = read(&format!("int g(void); void f(int n, unsigned u, int *a) {{ int i, j;\n{text} }}"), line);
        loops(&unit).first().is_some_and(|own| own.site.is_some())
    };
    for text in [
        "for (i = g(), j = 0; n > i; i = 2 + i) a[i] = j;",
        "for (unsigned k = u; k > 0; k--) a[k] = 0;",
        "for (i = 0; i < u; i++) { if (a[i]) goto next; if (n) return; next:; }",
        "for (i = 0; i + 1 < n; i++) a[i] = 0;",
        "for (i = 0; i < n; i++, j++) a[i] = 0;",
    ] {
        assert!(has_site(text, ""), "{text}");
    }
    for text in [
        "for (i = 0; i < g(); i++) a[i] = 0;",
        "for (i = 0; i < n && a[i]; i++) a[i] = 0;",
        "for (i = n; i < u; i++) a[i] = 0;",
        "for (i = 0; i < n / 2.0; i++) a[i] = 0;",
        "for (char c = 0; c < n; c++) a[c] = 0;",
        "for (i = 0; i < n; i++) { static int s; a[i] = s; }",
        "goto in; for (i = 0; i < n; i++) { in: a[i] = 0; }",
        "switch (n) for (i = 0; i < n; i++) { case 1: a[i] = 0; }",
    ] {
        assert!(!has_site(text, ""), "{text}");
    }
    assert!(!has_site("for (i = 0; i < n; i += 3) a[i] = 0;", "-fwrapv"));
}

#[test]
fn directives_are_comments_without_their_flag() {
    let source = "void f(int *a) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) for (int j = 0; j < 9; j++) a[i] = j; }";
    let dormant = read(source, "");
    let marks: Vec<_> =
        loops(&dormant).iter().map(|own| (own.has_directive, own.site.as_ref().unwrap().ends_in_loop)).collect();
    assert_eq!((marks, dormant.has_threads), (vec![(true, true), (false, false)], false));
    let live = read(source, "-fopenmp");
    assert_eq!((unknowns(&live), live.has_threads), (vec!["OpenMP or OpenACC directives of its own"], true));
}

#[test]
fn stores_say_what_they_may_overlap_and_where_subscripts_lie() {
    let source =
        "union u { int i; }; struct s { int a[4], last[4]; }; void f(int k, int p[4], char *c, union u *u, struct s *s)
        { p[k] = 0; *c = 0; u->i = 0; s->a[k] = 0; s->last[k] = 0; *(float *)p = 0; }";
    let stores = |line| {
        let describe = |place: &ir::Place| {
            let mut is_bounded = false;
            place.address.walk(&mut |part| is_bounded |= matches!(part, Expr::Within(..)));
            (place.aliases_all, place.field, is_bounded)
        };
        statements(&read(source, line)).iter().filter_map(|own| own.target()).map(describe).collect::<Vec<_>>()
    };
    let (plain, any) = ((false, None, false), (true, None, false));
    assert_eq!(
        stores("-O2"),
        [plain, any, (true, Some(0), false), (false, Some(0), true), (false, Some(16), false), any]
    );
    assert!(["-O1", "-O2 -fno-strict-aliasing"].into_iter().flat_map(stores).all(|store| store.0));
}

#[test]
fn flags_change_types() {
    let source = "enum e { A }; int f(char c) { return (char)200 + sizeof(enum e); }";
    assert!(read(source, "-fsigned-char").to_string().contains("result = -52"));
    assert!(read(source, "-funsigned-char -fshort-enums").to_string().contains("result = 201"));
    let newer = front_c::procedures(b"bool f(int *p) { return p == nullptr || true; }", &[]).unwrap().0;
    assert_eq!(unknowns(&newer), [""; 0]);
}

#[test]
fn a_function_that_cannot_be_read_costs_only_itself() {
    for body in ["int inner(void) { return 1; }", "void *p = &&l; l: goto *p;", "int x __attribute__((cleanup(h)));"] {
        let unit = read(&format!("void h(int *); void f(void) {{ {body} }} void g(int *p) {{ f(); *p = 1; }}"), "");
        assert_eq!(unknowns(&unit).len(), 1, "{body}");
        assert!(unit.to_string().ends_with("procedure g(p)\n  call f()\n  i4[p] = 1\n"));
    }
    let header = "# 1 \"a.c\"\n# 1 \"b.h\" 1 3\ntypedef _Decimal64 money; typedef money *purse;\n# 2 \"a.c\" 2\n";
    let unit =
        front_c::procedures(format!("{header}void f(void *p) {{ ((purse)p)[1] = 0; }}").as_bytes(), &[]).unwrap().0;
    assert_eq!(unknowns(&unit), ["code that libclang cannot read"]);
}

#[test]
fn a_unit_whose_layouts_or_names_are_in_doubt_is_refused() {
    for (source, line) in [
        (r#"struct __attribute__((scalar_storage_order("big-endian"))) s { int x; };"#, ""),
        ("#pragma weak f\nvoid f(void) {}", ""),
        (r#"asm(".globl f");"#, ""),
        (r#"int a; extern int b __attribute__((alias("a")));"#, ""),
        ("struct s { _Decimal64 x; } v;", ""),
        ("int x;", "-fpack-struct"),
        ("void f(void) { (", ""),
    ] {
        assert!(try_read(source, line).is_err(), "{source}");
    }
}

#[test]
fn what_an_inline_function_of_a_system_header_names_has_escaped() {
    let header = "# 1 \"a.c\"\n# 1 \"b.h\" 1 3\nextern int read, unread; static inline int get(void) { return read; }
        static inline int unused(void) { return unread; }\n# 2 \"a.c\" 2\n";
    let unit =
        front_c::procedures(format!("{header}int f(void) {{ return get(); }}").as_bytes(), &[]).unwrap().0.to_string();
    assert!(unit.contains("escape(&read)") && !unit.contains("unread") && unit.contains("call get()"), "{unit}");
}

#[test]
fn names_may_be_in_any_script() {
    let unit = read("int α2; void f(void) { int inner(void) { return α2; } }", "");
    assert!(unit.to_string().contains("&α2"));
}

#[test]
fn positions_follow_line_markers() {
    let text = b"# 1 \"caf\\303\\251.c\"\nvoid f(int *p) {\r\n/* \xff\n */ *p = 1;\n# 40 \"other.h\"\n*p = 2; }";
    let unit = front_c::procedures(text, &[]).unwrap().0;
    let places = statements(&unit).into_iter().map(|own| (&*unit.files[own.position.file as usize], own.position.line));
    assert_eq!(places.collect::<Vec<_>>(), [("café.c", 3), ("other.h", 40)]);
}

/// Each is read into a shallow unit, or given up.
#[test]
fn deep_nesting_is_safe() {
    fn depth(expr: &Expr) -> usize {
        1 + expr.parts().map(depth).max().unwrap_or(0)
    }
    for piece in ["x + ", "- ", "(int)", "x = ", "x ? 1 : ", "x, ", "if (x) x; else ", "while (x) ", "f(x) + "] {
        for count in [200, 390, 1990, 50_000] {
            let text = format!("int f(int x) {{ {} x; }}", piece.repeat(count));
            let Ok((unit, _)) = front_c::procedures(text.as_bytes(), &[]) else {
                assert!(count > 200, "{piece}");
                continue;
            };
            assert!(statements(&unit).iter().flat_map(|own| own.operands()).all(|own| depth(own) < 400), "{piece}");
        }
    }
}
