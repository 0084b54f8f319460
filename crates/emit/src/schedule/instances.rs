//! One instance of a statement: its counters, its body, and the note of its `errno`.

use crate::c::{Block, Expr, apply};
use crate::emitter::Emitter;
use crate::source::errno::{Errors, gather_roots_in, may_set_errno};

impl Emitter<'_> {
    /// The instance with these counters. It needs a scope of its own.
    pub fn instance(&mut self, statement: usize, counters: &[Expr]) -> Block {
        self.source.statement = statement;
        let (statement, errors, mut out) = (&self.kernel.statements[statement], Errors::of(self.kernel), Block::new());
        out.comment(format!("line {}", statement.span.line));
        out.constants(self.named_counters(counters));
        let mut body = statement.body.clone();
        if errors == Errors::Roots {
            gather_roots_in(&mut body);
        }
        out.append(self.source.nodes(&body));
        if errors == Errors::Ordered && may_set_errno(&body) {
            let places = statement.position.iter().enumerate();
            let position = places.flat_map(|(d, &place)| [place.into()].into_iter().chain(counters.get(d).cloned()));
            out.eval(apply("STAYPUT_NOTE_ERRNO", position));
        }
        out
    }

    /// Values for the outermost counters of the current statement, with the names of those.
    pub fn named_counters(&self, values: &[Expr]) -> crate::c::Fields {
        values.iter().enumerate().map(|(d, value)| (self.source.counter(d), value.clone())).collect()
    }
}
