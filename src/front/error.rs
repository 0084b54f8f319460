//! The error for a marker or a directive that the user must mend.

use region::Span;
use std::path::Path;

/// A mistake in the user's source, in the form that editors jump to.
#[derive(Debug)]
pub struct SourceError(String);

impl SourceError {
    pub fn new(path: &Path, span: Span, message: &str) -> SourceError {
        SourceError(format!("{}:{}:{}: error: {message}", path.display(), span.line, span.column))
    }
}

impl std::fmt::Display for SourceError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for SourceError {}
