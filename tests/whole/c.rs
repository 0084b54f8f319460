//! Cases as a C program of several files.

use crate::case::{Case, Home, SIDE, Shape, Variable, respell};
use crate::program::{HOT, Program, indented};
use crate::steps::{Next, Step};

const HEADER: &str = "#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define SIDE 24
#define half 0.5
#define quarter 0.25
#define mod(a, b) ((a) % (b))
#define abs(x) _Generic(x, int: abs, default: fabs)(x)
#define min(a, b) _Generic(a, int: (a) < (b) ? (a) : (b), default: fmin(a, b))
#define max fmax
typedef struct { int stride; double *data; } view;
extern int zero;
void fill(double *, int), shuffle(int *, int), note(double), note_all(const double *, int), begin(int), show(int);
void add(int, const double *, double *);
double slow(double, int);
";

/// How a grid that is not declared as an array is reached.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Flat,
    Rows,
    VariableLength,
    View,
}

struct Writer<'c> {
    case: &'c Case,
    layout: Layout,
    header: String,
    callees: String,
    labels: usize,
    callee_count: usize,
}

pub fn program(cases: &[Case]) -> Program {
    let include = || "#include \"cases.h\"\n".to_owned();
    let (mut header, mut callees, mut hot, mut main) = (HEADER.to_owned(), include(), include(), include());
    let (mut program, mut calls) = (Program::default(), String::new());
    for case in cases {
        let layout = case.style(0, &[Layout::Flat, Layout::Rows, Layout::VariableLength, Layout::View]);
        let mut writer =
            Writer { case, layout, header: String::new(), callees: String::new(), labels: 0, callee_count: 0 };
        main += &writer.globals();
        program.add_hot(&mut hot, &writer.hot());
        main += &writer.driver();
        calls += &format!("  run{}();\n", case.seed);
        header += &writer.header;
        callees += &writer.callees;
    }
    main += &format!(
        "int main(int count, char **words) {{\n  zero = count - 1;\n  setvbuf(stdout, 0, _IOLBF, 0);\n{calls}}}\n"
    );
    let support = include_str!("support.c").into();
    let files = [("a-support", support), ("c-callees", callees), (HOT, hot), ("e-main", main)];
    program.files = files.map(|(name, text)| (format!("{name}.c"), text)).into();
    program.files.push(("cases.h".into(), header));
    program
}

impl Writer<'_> {
    fn is_pointer(&self, variable: &Variable) -> bool {
        !variable.is_scalar()
            && (variable.home == Home::Heap || (variable.home == Home::Passed && !variable.is_local()))
    }

    fn declaration(&self, variable: &Variable, name: &str, is_pointer: bool) -> String {
        let ty =
            if matches!(variable.shape, Shape::Subscripts | Shape::Counts | Shape::Integer) { "int" } else { "double" };
        match (variable.shape, self.layout) {
            (Shape::Grid, _) if !is_pointer => format!("double {name}[SIDE][SIDE]"),
            (Shape::Grid, Layout::Rows) => format!("double **{name}"),
            (Shape::Grid, Layout::View) => format!("view *{name}"),
            (Shape::Grid, Layout::VariableLength) if variable.home == Home::Passed => {
                format!("double {name}[][stride]")
            }
            (Shape::Grid, Layout::VariableLength) => format!("double (*{name})[SIDE]"),
            _ if is_pointer => format!("{ty} *{name}"),
            _ if variable.is_scalar() => format!("{ty} {name}"),
            _ => format!("{ty} {name}[{}]", variable.length()),
        }
    }

    fn name(&self, variable: &Variable) -> String {
        match variable.home {
            Home::Passed => variable.lowercase().into(),
            Home::Global | Home::Heap => format!("{}{}", variable.lowercase(), self.case.seed),
            Home::Record => format!("record{}.{}", self.case.seed, variable.lowercase()),
        }
    }

    fn has_global_counters(&self) -> bool {
        self.case.style(1, &[false, false, false, false, true])
    }

    /// Declares the case's global variables in the header, and gives their definitions.
    fn globals(&mut self) -> String {
        let (seed, mut members, mut all) = (self.case.seed, String::new(), Vec::new());
        for variable in &self.case.variables {
            match variable.home {
                Home::Passed => {}
                Home::Record => {
                    members += &format!("{}; ", self.declaration(variable, &variable.lowercase().to_string(), false))
                }
                _ => all.push(self.declaration(variable, &self.name(variable), self.is_pointer(variable))),
            }
        }
        self.header += &format!("struct record{seed} {{ {members}int unused; }};\n");
        all.extend([format!("struct record{seed} record{seed}"), format!("int i_{seed}, j_{seed}")]);
        self.header.extend(all.iter().map(|declaration| format!("extern {declaration};\n")));
        all.iter().map(|declaration| format!("{declaration};\n")).collect()
    }

    /// The macros for the elements of arrays, which `spell` relies on.
    fn macros(&self) -> String {
        let define = |variable: &Variable| {
            let (letter, name) = (variable.name, self.name(variable));
            let element = match (variable.shape, self.layout) {
                (Shape::Grid, Layout::Flat) if self.is_pointer(variable) => {
                    format!("(j, i) {name}[(i) * stride + (j)]")
                }
                (Shape::Grid, Layout::View) if self.is_pointer(variable) => {
                    format!("(j, i) {name}->data[(i) * {name}->stride + (j)]")
                }
                (Shape::Grid, _) => format!("(j, i) {name}[i][j]"),
                _ => format!("(k) {name}[k]"),
            };
            format!("#undef {letter}\n#define {letter}{element}\n")
        };
        self.case.variables.iter().filter(|own| !own.is_scalar()).map(define).collect::<String>()
            + "#define U(k) u[k]\n"
    }

    fn spell(&self, text: &str, in_callee: bool) -> String {
        respell(text, |letter| match self.case.variable(letter) {
            Some(variable) if !variable.is_scalar() => letter.into(),
            Some(variable) if in_callee && variable.home == Home::Passed => format!("(*{})", self.name(variable)),
            Some(variable) => self.name(variable),
            None if letter == 'U' => letter.into(),
            None if "IJ".contains(letter) && self.has_global_counters() => {
                format!("{}_{}", letter.to_ascii_lowercase(), self.case.seed)
            }
            None => letter.to_ascii_lowercase().into(),
        })
    }

    fn passed(&self, to_callee: bool) -> impl Iterator<Item = &Variable> {
        self.case.variables.iter().filter(move |own| own.home == Home::Passed && (to_callee || !own.is_local()))
    }

    /// Declares a procedure in the header, and gives the beginning of its definition.
    fn head(&mut self, name: &str, is_callee: bool) -> String {
        let parameters: String =
            self.passed(is_callee).map(|own| format!(", {}", self.declaration(own, &self.name(own), true))).collect();
        let head = format!(
            "void {name}(int n, int m, int flag, int stride{parameters}{})",
            if is_callee { ", int i" } else { "" }
        );
        self.header += &format!("{head};\n");
        let own = match is_callee {
            true if self.case.saves => "static double u[SIDE], x",
            true => "double u[SIDE], x",
            false => "double u[SIDE] = {0}, x = 0",
        };
        format!("{}{head} {{\n  {own};\n  int j{};\n", self.macros(), if is_callee { "" } else { ", i, l" })
    }

    fn hot(&mut self) -> String {
        let mut text = self.head(&format!("hot{}", self.case.seed), false);
        let mut ending = String::new();
        for variable in self.case.variables.iter().filter(|own| own.is_local()) {
            let name = self.name(variable);
            text += &format!("  {};\n", self.declaration(variable, &name, false));
            text += &if variable.is_scalar() { format!("  {name} = 0;\n") } else { format!("  fill({name}, SIDE);\n") };
            ending.extend(variable.is_live.then(|| self.noting(variable, &name)));
        }
        ending.extend(self.case.style(2, &[None, None, Some("  note(x);\n"), Some("  note(u[2]);\n")]));
        ending.extend(self.case.style(3, &[false, true]).then(|| self.spell("  note(I);\n", false)));
        let body = self.spell("K = 0;\nR = half;\n", false) + &self.list(&self.case.body, false, Next::Return);
        format!("{text}{}{ending}}}\n", indented(&body))
    }

    fn noting(&self, variable: &Variable, name: &str) -> String {
        match variable.is_scalar() {
            true => format!("  note({name});\n"),
            false if variable.shape == Shape::Counts => format!("  for (int k = 0; k < SIDE; k++) note({name}[k]);\n"),
            false => format!("  note_all((double *){name}, {});\n", variable.length()),
        }
    }

    fn list(&mut self, steps: &[Step], in_callee: bool, next: Next) -> String {
        steps.iter().map(|step| self.step(step, in_callee, next)).collect()
    }

    fn step(&mut self, step: &Step, in_callee: bool, next: Next) -> String {
        let text = match step {
            Step::Set(target, value) if let Some(rest) = value.strip_prefix(&format!("{target} + ")) => {
                format!("{target} += {rest};")
            }
            Step::Set(target, value) => format!("{target} = {value};"),
            Step::If(test, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|steps| indented(&self.list(steps, in_callee, next)));
                let otherwise = if otherwise.is_empty() { otherwise } else { format!(" else {{\n{otherwise}}}") };
                format!("if ({test}) {{\n{then}}}{otherwise}")
            }
            Step::For(counter, first, last, step, body) => {
                self.labels += 1;
                let next = self.case.style(4, &[Next::Pass, Next::Pass, Next::Label(self.labels)]);
                let label = if let Next::Label(label) = next { format!("next{label}:;\n") } else { String::new() };
                let (test, body) = (if *step > 0 { "<=" } else { ">=" }, indented(&self.list(body, in_callee, next)));
                format!("for ({counter} = {first}; {counter} {test} {last}; {counter} += {step}) {{\n{body}{label}}}")
            }
            Step::While(test, body) => {
                format!("while ({test}) {{\n{}}}", indented(&self.list(body, in_callee, Next::Pass)))
            }
            Step::Call(body) => {
                self.callee_count += 1;
                let name = format!("part{}_{}", self.case.seed, self.callee_count);
                let definition = self.head(&name, true) + &indented(&self.list(body, true, Next::Return));
                self.callees += &format!("{definition}}}\n");
                let sign = |own: &Variable| if own.is_scalar() && !in_callee { "&" } else { "" };
                let arguments: String =
                    self.passed(true).map(|own| format!(", {}{}", sign(own), self.name(own))).collect();
                format!("{name}(n, m, flag, stride{arguments}, I);")
            }
            Step::Continue | Step::Break if matches!(next, Next::Return) => "return;".into(),
            Step::Continue if let Next::Label(label) = next => format!("goto next{label};"),
            Step::Continue => "continue;".into(),
            Step::Break => "break;".into(),
            Step::Warn(value) => format!("printf(\"case {}: warning %d\\n\", {value});", self.case.seed),
            Step::Assert(test) if self.case.style(5, &[false, true]) => format!("assert({test});"),
            Step::Assert(test) => format!("if (!({test})) fprintf(stderr, \"stopped at %d\\n\", I), exit(3);"),
            // A run may only pass the end of a row if the rows are not arrays.
            Step::Add(from, to, length) => {
                let is_flat = |name: &char| self.case.variable(*name).is_some_and(|own| self.is_pointer(own));
                let may_pass = [from, to].into_iter().all(is_flat) && self.layout != Layout::VariableLength;
                format!("add(min({length}, {}), &{from}(2,I), &{to}(2,I));", if may_pass { 2 * SIDE } else { SIDE - 2 })
            }
            Step::Copy(from, to) => format!("memmove(&{to}(2,I), &{from}(2,I), m * sizeof(double));"),
        };
        self.spell(&text, in_callee) + "\n"
    }

    /// Sets up the data, calls the hot procedure several times, and shows a digest of what is live.
    fn driver(&self) -> String {
        let (seed, pool) = (self.case.seed, 7 * SIDE * SIDE);
        let mut text = format!(
            "static void run{seed}(void) {{\n  enum {{ stride = SIDE }};\n  double *pool = malloc({pool} * sizeof *pool), *rows[3][SIDE];\n"
        );
        text += &format!("  view views[3];\n  begin({seed});\n  fill(pool, {pool});\n");
        let mut ending = format!("  note_all(pool, {pool});\n");
        for variable in self.case.variables.iter().filter(|own| !own.is_local()) {
            let (name, is_pointer) = (self.name(variable), self.is_pointer(variable));
            if variable.home == Home::Passed {
                let declaration =
                    self.declaration(variable, &name, true).replace(&format!("{name}[]"), &format!("(*{name})"));
                text += &format!("  {declaration};\n");
            }
            if is_pointer && variable.shape == Shape::Grid {
                continue;
            }
            text.extend(is_pointer.then(|| format!("  {name} = malloc({} * sizeof *{name});\n", variable.length())));
            if variable.shape != Shape::Subscripts {
                text += &match variable.shape {
                    Shape::Real | Shape::Integer => String::new(),
                    Shape::Counts => format!("  memset({name}, 0, SIDE * sizeof *{name});\n"),
                    _ => format!("  fill((double *){name}, {});\n", variable.length()),
                };
                ending.extend(variable.is_live.then(|| self.noting(variable, &name)));
            }
        }
        for call in &self.case.calls {
            for (k, grid) in self.case.variables[..3].iter().enumerate().filter(|(_, grid)| self.is_pointer(grid)) {
                let (name, start) = (self.name(grid), format!("pool + {}", call.offsets[k]));
                let rows = if call.has_duplicates && k == 0 { 10 } else { SIDE };
                text += &match self.layout {
                    Layout::Flat | Layout::VariableLength => format!("  {name} = (void *)({start});\n"),
                    Layout::Rows => format!(
                        "  for (int k = 0; k < SIDE; k++) rows[{k}][k] = {start} + k % {rows} * SIDE;\n  {name} = rows[{k}];\n"
                    ),
                    Layout::View => format!("  views[{k}] = (view){{SIDE, {start}}};\n  {name} = &views[{k}];\n"),
                };
            }
            let arguments: String = self.passed(false).map(|own| format!(", {}", self.name(own))).collect();
            let (subscripts, hide) = (self.name(&self.case.variables[4]), self.case.style(6, &["", " + zero"]));
            text += &format!("  shuffle({subscripts}, {});\n", u8::from(call.has_duplicates));
            text += &format!(
                "  hot{seed}({}{hide}, {}{hide}, {}{hide}, SIDE{hide}{arguments});\n",
                call.n, call.m, call.flag
            );
        }
        format!("{text}{ending}  show({seed});\n}}\n")
    }
}
