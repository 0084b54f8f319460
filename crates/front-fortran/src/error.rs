//! Why a file cannot be read.

use region::Span;

/// Why a file gave no [`Unit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Misplaced markers, or a malformed directive.
    #[error("{message}")]
    Directive { span: Span, message: String },
    /// The parser could not read the file, which may still be valid.
    #[error("{0}")]
    Rejected(String),
}

impl Error {
    pub(crate) fn at(span: Span, message: &str) -> Error {
        Error::Directive { span, message: message.into() }
    }
}
