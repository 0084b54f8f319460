//! Why a file cannot be read.

use region::Span;

/// Why a file gave no [`Unit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "libclang 17 or later is needed to read C: install it, on Debian with `apt install libclang1-19 libclang-common-19-dev`"
    )]
    NoLibclang,
    /// Markers that are unmatched, nested, or not in the same block.
    #[error("{message}")]
    Marker { span: Span, message: String },
    /// libclang could not compile the file. The real C compiler has the last word on it.
    #[error("libclang could not compile this file: {0}")]
    Rejected(String),
}

/// Gives up the whole unit. `what` completes "it has …".
pub(crate) fn refuse<T>(what: impl std::fmt::Display) -> Result<T, Error> {
    Err(Error::Rejected(format!("it has {what}")))
}
