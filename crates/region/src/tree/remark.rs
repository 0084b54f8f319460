//! Places in the source, and what there is to say about them.

use serde::Serialize;

/// Bytes `start..end` of the region's file, which begin at `line` and `column`, both counted from one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Code that stays as written, or a loop that stays sequential.
    Missed,
    /// About the build as a whole, so it is shown even for a file without markers.
    Notice,
    /// A fault of Stayput's own, which cost speed but changed no result.
    Bug,
}

/// A piece of source that a remark points at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// One finding, in the user's own names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remark {
    pub level: Level,
    pub span: Span,
    /// A headline that stands alone.
    pub message: String,
    pub labels: Vec<Label>,
    pub note: Option<String>,
    /// What the user can change.
    pub help: Option<String>,
}

impl Remark {
    pub fn missed(span: Span, message: impl Into<String>) -> Remark {
        Remark { level: Level::Missed, span, message: message.into(), labels: Vec::new(), note: None, help: None }
    }
}
