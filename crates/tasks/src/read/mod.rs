//! Task graphs from the text of a file: DOT, the Standard Task Graph format, or WfCommons JSON.

mod draft;
mod graphviz;
mod stg;
mod wfcommons;

use draft::{Draft, amount, quoted};
pub use draft::{Format, Rates, ReadError, TaskFile};

/// The longest text that is read.
pub const MAX_BYTES: usize = dot::MAX_BYTES;

/// Reads a task graph. JSON starts with a brace and STG with a number; anything else is taken for DOT.
pub fn parse(text: &str, rates: &Rates) -> Result<TaskFile, ReadError> {
    if text.len() > MAX_BYTES {
        return Err(ReadError::whole(format!("the file is larger than {} MiB, which is the limit", MAX_BYTES >> 20)));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let lines = text.split(['\n', '\r']).map(str::trim_start);
    let first =
        lines.filter(|line| !line.starts_with('#') && !line.starts_with("//")).find_map(|line| line.chars().next());
    match first {
        None => Err(ReadError::whole("the file holds no graph; DOT, STG and WfCommons JSON are read")),
        Some('{') => wfcommons::parse(text, rates),
        Some('0'..='9') => stg::parse(text),
        Some(_) => graphviz::parse(text, rates),
    }
}
