//! Whole procedures: preprocessed text to an [`ir::Unit`], and [`ir::Edits`] back into that text.
//!
//! The text is the output of the user's own compiler's `-E`, so its macros and `#if`s are that compiler's. `tokens`
//! splits it up, `outline` has libclang parse it and finds the declarations that can be trusted, `lower` builds the
//! unit, and `edit` writes into the text at the places that `lower` noted.
//!
//! ```
//! let (unit, _) = front_c::procedures(b"void clear(int n, int *a) { for (int i = 0; i < n; i++) a[i] = 0; }", &[])?;
//! assert!(unit.to_string().contains("for i = 0 to (n - 1) by 1"));
//! # Ok::<(), front_c::Error>(())
//! ```

mod anchors;
mod dialect;
mod edit;
mod lower;
mod nesting;
mod outline;
mod pragmas;
mod tokens;

use crate::Error;
use crate::stack::with_large_stack;
pub use anchors::Anchors;
use dialect::Dialect;
use pragmas::Pragmas;
use std::ffi::OsString;
use tokens::Source;

/// Reads every procedure of preprocessed `text`, which is compiled with `flags`. It fails if the layouts or the names
/// that it would give might not be the compiler's.
pub fn procedures(text: &[u8], flags: &[OsString]) -> Result<(ir::Unit, Anchors), Error> {
    with_tokens(text, flags, |source, dialect, pragmas| {
        let parsed = outline::parse(source, dialect)?;
        lower::unit(source, dialect, pragmas, &parsed.declarations(source)?)
    })
}

/// Writes `edits` into the text for which [`procedures`] gave `anchors`. The result is to be compiled as preprocessed C,
/// with `flags` and `-fopenmp`.
pub fn edit(text: &[u8], flags: &[OsString], anchors: &Anchors, edits: &ir::Edits) -> Result<Vec<u8>, Error> {
    with_tokens(text, flags, |source, _, pragmas| edit::apply(source, pragmas, anchors, edits))
}

fn with_tokens<T: Send>(
    text: &[u8],
    flags: &[OsString],
    finish: impl FnOnce(&Source, &Dialect, &Pragmas) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let work = || {
        let (dialect, source) = (Dialect::new(flags)?, Source::new(text)?);
        let renamed = source.with_plain_names();
        let source = renamed.as_deref().map_or(Ok(source), Source::new)?;
        finish(&source, &dialect, &Pragmas::new(&source, &dialect)?)
    };
    with_large_stack(work)
}
