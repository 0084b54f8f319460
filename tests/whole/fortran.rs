//! Cases as a Fortran program of several files.

use crate::arrays::array_statements;
use crate::case::{Case, Home, SIDE, Shape, Variable, respell};
use crate::program::{HOT, Program, indented};
use crate::steps::{Next, Step};

/// How a grid is passed.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Explicit,
    AssumedSize,
    AssumedShape,
    /// Only these may overlap.
    Pointer,
}

struct Writer<'c> {
    case: &'c Case,
    layout: Layout,
    /// Each callee comes after those that it calls.
    callees: String,
    labels: usize,
    callee_count: usize,
}

pub fn program(cases: &[Case]) -> Program {
    let [mut data, mut callees, mut hot, mut main, mut calls] = [(); 5].map(|()| String::new());
    let mut program = Program::default();
    for case in cases {
        let layout = case.style(0, &[Layout::Explicit, Layout::AssumedSize, Layout::AssumedShape, Layout::Pointer]);
        let (mut writer, seed) =
            (Writer { case, layout, callees: String::new(), labels: 0, callee_count: 0 }, case.seed);
        data += &writer.data();
        let procedure = writer.hot();
        let (inside, outside) = if writer.has_externals() { ("", &*writer.callees) } else { (&*writer.callees, "") };
        callees += &format!("module parts{seed}\ncontains\n{inside}end module\n{outside}");
        program.add_hot(&mut hot, &format!("module work{seed}\n  use parts{seed}\ncontains\n{procedure}end module\n"));
        main += &writer.driver();
        calls += &format!("  call run{seed}\n");
    }
    main += &format!("program cases\n  use support\n  zero = command_argument_count()\n{calls}end program\n");
    let support = include_str!("support.f90").into();
    let files = [("a-support", support), ("b-data", data), ("c-callees", callees), (HOT, hot), ("e-main", main)];
    program.files = files.map(|(name, text)| (format!("{name}.f90"), text)).into();
    program
}

fn base_type(variable: &Variable) -> &'static str {
    if matches!(variable.shape, Shape::Subscripts | Shape::Counts | Shape::Integer) { "integer" } else { "real(8)" }
}

fn bounds(variable: &Variable) -> String {
    match variable.shape {
        Shape::Grid => format!("(0:{0}, 0:{0})", SIDE - 1),
        Shape::Real | Shape::Integer => String::new(),
        _ => format!("(0:{})", variable.length() - 1),
    }
}

fn declaration(variable: &Variable) -> String {
    format!("  {} :: {}{}\n", base_type(variable), variable.lowercase(), bounds(variable))
}

fn name(variable: &Variable) -> String {
    format!("{}{}", if variable.home == Home::Record { "g%" } else { "" }, variable.lowercase())
}

fn noting(variable: &Variable) -> String {
    match variable.is_scalar() {
        true => format!("  call note(dble({}))\n", name(variable)),
        false if variable.shape == Shape::Counts => format!("  call note_all(dble({}), {SIDE})\n", name(variable)),
        false => format!("  call note_all({}, {})\n", name(variable), variable.length()),
    }
}

fn filling(variable: &Variable) -> String {
    match variable.shape {
        Shape::Subscripts => String::new(),
        Shape::Real | Shape::Integer | Shape::Counts => format!("  {} = 0\n", name(variable)),
        _ => format!("  call fill({}, {})\n", name(variable), variable.length()),
    }
}

impl Writer<'_> {
    fn at_home(&self, home: Home) -> impl Iterator<Item = &Variable> {
        self.case.variables.iter().filter(move |own| own.home == home)
    }

    fn passed(&self, to_callee: bool) -> impl Iterator<Item = &Variable> {
        self.at_home(Home::Passed).filter(move |own| to_callee || !own.is_local())
    }

    fn arguments(&self, to_callee: bool) -> String {
        self.passed(to_callee).map(|own| format!(", {}", name(own))).collect()
    }

    /// Whether the callees are outside any module.
    fn has_externals(&self) -> bool {
        matches!(self.layout, Layout::Explicit | Layout::AssumedSize) && self.case.style(1, &[false, true])
    }

    fn is_in_pool(&self, variable: &Variable) -> bool {
        variable.shape == Shape::Grid && variable.home == Home::Passed && self.layout == Layout::Pointer
    }

    /// The module with the case's record and allocatable arrays.
    fn data(&self) -> String {
        let allocatable = |own: &Variable| match own.shape {
            Shape::Real | Shape::Integer => declaration(own),
            shape => format!(
                "  {}, allocatable :: {}(:{})\n",
                base_type(own),
                name(own),
                if shape == Shape::Grid { ",:" } else { "" }
            ),
        };
        let members = indented(&self.at_home(Home::Record).map(declaration).collect::<String>());
        let others: String = self.at_home(Home::Heap).map(allocatable).collect();
        let seed = self.case.seed;
        format!(
            "module data{seed}\n  use support\n  type record\n{members}    integer :: unused\n  end type\n  type(record) :: g\n{others}end module\n"
        )
    }

    /// What each procedure of the case begins with. Reals come first in the block, which then needs no padding.
    fn specification(&self) -> String {
        let mut members: Vec<_> = self.at_home(Home::Global).collect();
        members.sort_by_key(|own| base_type(own) == "integer");
        let seed = self.case.seed;
        let declare = |own: &&Variable| format!("{}  common /block{seed}/ {}\n", declaration(own), name(own));
        format!("  use data{seed}\n  implicit none\n{}", members.iter().map(declare).collect::<String>())
    }

    fn head(&self, procedure: &str, is_callee: bool) -> String {
        let counter = if is_callee { ", i" } else { "" };
        let mut text = format!("subroutine {procedure}(n, m, flag, stride{}{counter})\n", self.arguments(is_callee));
        text += &format!(
            "{}  integer :: n, m, flag, stride, i, j, l\n  real(8) :: u(0:{}), x\n",
            self.specification(),
            SIDE - 1
        );
        for variable in self.at_home(Home::Passed) {
            let name = name(variable);
            text += &match self.layout {
                _ if variable.shape != Shape::Grid => declaration(variable),
                Layout::Explicit => format!("  real(8) :: {name}(0:stride-1, 0:stride-1)\n"),
                Layout::AssumedSize => format!("  real(8) :: {name}(0:stride-1, 0:*)\n"),
                Layout::AssumedShape => format!("  real(8) :: {name}(0:, 0:)\n"),
                Layout::Pointer => format!("  real(8), pointer :: {name}(:,:)\n"),
            };
        }
        text + if is_callee && self.case.saves { "  save u, x\n  data u, x /25*0d0/\n" } else { "" }
    }

    fn spell(&self, text: &str) -> String {
        respell(text, |letter| self.case.variable(letter).map_or(letter.to_ascii_lowercase().into(), name))
    }

    fn hot(&mut self) -> String {
        let mut text = self.head(&format!("hot{}", self.case.seed), false);
        let locals = || self.case.variables.iter().filter(|own| own.is_local());
        text.extend(locals().map(filling));
        let mut ending: String = locals().filter(|own| own.is_live).map(noting).collect();
        ending.extend(self.case.style(2, &[None, None, Some("  call note(x)\n"), Some("  call note(u(2))\n")]));
        ending.extend(self.case.style(3, &[None, Some("  call note(dble(i))\n")]));
        let body = self.spell("K = 0\nR = half\nU = 0\nX = 0\n") + &self.list(&self.case.body, Next::Return);
        let body = body + &self.spell(&array_statements(self.case.seed));
        format!("{text}{}{ending}end subroutine\n", indented(&body))
    }

    fn list(&mut self, steps: &[Step], next: Next) -> String {
        steps.iter().map(|step| self.step(step, next)).collect()
    }

    /// Whether an element of a grid may stand for all that follow it.
    fn is_sequence(&self, grid: char) -> bool {
        let is_passed = self.case.variable(grid).is_some_and(|own| own.home == Home::Passed);
        !is_passed || matches!(self.layout, Layout::Explicit | Layout::AssumedSize)
    }

    fn step(&mut self, step: &Step, next: Next) -> String {
        let text = match step {
            Step::Set(target, value) => format!("{target} = {value}"),
            Step::If(test, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|steps| indented(&self.list(steps, next)));
                format!("if ({test}) then\n{then}{}{otherwise}end if", if otherwise.is_empty() { "" } else { "else\n" })
            }
            Step::For(counter, first, last, step, body) => {
                self.labels += 10;
                let next = self.case.style(4, &[Next::Pass, Next::Pass, Next::Label(self.labels)]);
                let (head, body) = (format!("{counter} = {first}, {last}, {step}"), indented(&self.list(body, next)));
                match next {
                    Next::Label(label) => format!("do {label} {head}\n{body}{label} continue"),
                    _ => format!("do {head}\n{body}end do"),
                }
            }
            Step::While(test, body) => format!("do while ({test})\n{}end do", indented(&self.list(body, Next::Pass))),
            Step::Call(body) => {
                self.callee_count += 1;
                let name = format!("part{}_{}", self.case.seed, self.callee_count);
                let definition = self.head(&name, true) + &indented(&self.list(body, Next::Return));
                self.callees += &format!("{definition}end subroutine\n");
                format!("call {name}(n, m, flag, stride{}, i)", self.arguments(true))
            }
            Step::Continue | Step::Break if matches!(next, Next::Return) => "return".into(),
            Step::Continue if let Next::Label(label) = next => format!("go to {label}"),
            Step::Continue => "cycle".into(),
            Step::Break => "exit".into(),
            Step::Warn(value) => format!("print '(a, i0)', 'case {}: warning ', {value}", self.case.seed),
            Step::Assert(test) if self.case.style(5, &[false, true]) => format!("if (.not. ({test})) stop 3"),
            Step::Assert(test) => format!("if (.not. ({test})) then\n  write (*, *) 'stopped at', i\n  stop\nend if"),
            Step::Add(from, to, length) if self.is_sequence(*from) && self.is_sequence(*to) => {
                format!("call add({length}, {from}(2,I), {to}(2,I))")
            }
            Step::Add(from, to, _) => format!("{to}(2:m+1,I) = half*({to}(2:m+1,I) + {from}(1:m,I))"),
            Step::Copy(from, to) => format!("{to}(2:m+1,I) = {from}(2:m+1,I)"),
        };
        self.spell(&text) + "\n"
    }

    /// Sets up the data, calls the hot procedure several times, and shows a digest of what is live.
    fn driver(&self) -> String {
        let (seed, pool) = (self.case.seed, 7 * SIDE * SIDE);
        let mut text = format!(
            "subroutine run{seed}\n  use work{seed}\n{}  real(8), target :: pool(0:{pool})\n",
            self.specification()
        );
        for variable in self.passed(false) {
            text += &if self.is_in_pool(variable) {
                format!("  real(8), pointer :: {}(:,:)\n", name(variable))
            } else {
                declaration(variable)
            };
        }
        let allocated = self.at_home(Home::Heap).filter(|own| !own.is_scalar());
        text.extend(allocated.map(|own| format!("  allocate ({}{})\n", name(own), bounds(own))));
        text += &format!("  call begin({seed})\n  call fill(pool, {pool})\n");
        let own = || self.case.variables.iter().filter(|own| !own.is_local() && !self.is_in_pool(own));
        text.extend(own().map(filling));
        for call in &self.case.calls {
            for (grid, offset) in
                std::iter::zip(&self.case.variables, call.offsets).filter(|(grid, _)| self.is_in_pool(grid))
            {
                text += &format!("  {}{} => pool({offset}:)\n", name(grid), bounds(grid));
            }
            let (subscripts, hide) = (name(&self.case.variables[4]), self.case.style(6, &["", " + zero"]));
            text += &format!("  call shuffle({subscripts}, {})\n", u8::from(call.has_duplicates));
            text += &format!(
                "  call hot{seed}({}{hide}, {}{hide}, {}{hide}, {SIDE}{hide}{})\n",
                call.n,
                call.m,
                call.flag,
                self.arguments(false)
            );
        }
        text.extend(own().filter(|own| own.is_live && own.shape != Shape::Subscripts).map(noting));
        format!("{text}  call note_all(pool, {pool})\n  call show({seed})\nend subroutine\n")
    }
}
