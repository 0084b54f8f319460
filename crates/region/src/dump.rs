//! The program after each pass, and why passes declined, for whoever works on the compiler.

use crate::Span;
use std::cell::RefCell;
use std::fmt;
use std::fmt::{Display, Formatter};

/// What some passes have recorded. The default records nothing.
///
/// Printing a set counts as work of isl's. So nothing is printed until the dump is, outside every budget.
#[derive(Default)]
pub struct Dump {
    passes: Vec<&'static str>,
    entries: RefCell<Vec<Entry>>,
}

struct Entry {
    pass: &'static str,
    line: u32,
    event: Event,
}

enum Event {
    Made(Box<dyn Display>),
    Declined(String),
}

impl Dump {
    pub fn of(passes: Vec<&'static str>) -> Dump {
        Dump { passes, entries: RefCell::default() }
    }

    pub fn wants(&self, pass: &str) -> bool {
        self.passes.contains(&pass)
    }

    /// Records what `pass` has made of the code at `span`. Each line of its text ends in a line break.
    pub fn after<T: Display + 'static>(&self, pass: &'static str, span: Span, program: impl FnOnce() -> T) {
        self.record(pass, span, || Event::Made(Box::new(program())));
    }

    /// Records why `pass` has left the code at `span` as it was.
    pub fn declined(&self, pass: &'static str, span: Span, why: impl Display) {
        self.record(pass, span, || Event::Declined(why.to_string()));
    }

    fn record(&self, pass: &'static str, span: Span, event: impl FnOnce() -> Event) {
        if self.wants(pass) {
            let entry = Entry { pass, line: span.line, event: event() };
            self.entries.borrow_mut().push(entry);
        }
    }
}

impl Display for Dump {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.entries.borrow().iter().try_for_each(|Entry { pass, line, event }| match event {
            Event::Made(program) => write!(out, "== line {line}, after {pass}\n{program}"),
            Event::Declined(why) => writeln!(out, "== line {line}, {pass} declines: {why}"),
        })
    }
}
