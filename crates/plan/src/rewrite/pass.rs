//! What a rewrite is, and how it says why it declines.

use crate::options::Options;
use region::{Kernel, Span};

pub struct Rewrite {
    /// For `--dump-after`.
    pub name: &'static str,
    /// What it looks for. A dump says this if it has found nothing to give a reason about.
    pub needs: &'static str,
    /// Gives a kernel with the same results, or None to leave it as it is.
    pub run: fn(&Kernel, &mut Pass) -> isl::Result<Option<Kernel>>,
}

/// One run of a rewrite.
pub struct Pass<'a> {
    pub options: &'a Options,
    pub reasons: Vec<(Span, &'static str)>,
}

impl Pass<'_> {
    /// Notes why the code at `span` is left as it is, although it has the form that the rewrite looks for.
    pub fn note(&mut self, span: Span, why: &'static str) {
        if !self.reasons.contains(&(span, why)) {
            self.reasons.push((span, why));
        }
    }

    /// [`Pass::note`], as the result of a function that gives up.
    pub fn decline<T>(&mut self, span: Span, why: &'static str) -> isl::Result<Option<T>> {
        self.note(span, why);
        Ok(None)
    }
}
