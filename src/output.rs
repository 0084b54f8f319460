//! Writing to the terminal. Use these, not `println!`, which panics when the reader has gone, as in `stayput … | head`.

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

/// Writes `text` and a newline to standard output. A closed pipe is no error.
pub fn line(text: impl Display) -> Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes `text` and a newline to standard error in one piece, so that parallel builds do not mix their lines.
pub fn diagnostic(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Whether diagnostics may have colours.
pub fn has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Runs `work`, which must print nothing. Meanwhile a terminal, and only a terminal, shows `what` and the time so far.
pub fn with_progress<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(what);
    // The first frame is drawn here: the work may end before the ticking thread gets a core.
    spinner.tick();
    spinner.enable_steady_tick(Duration::from_millis(250));
    let result = work();
    spinner.finish_and_clear();
    result
}

/// Passes on what a finished subprocess printed.
pub fn forward(child: &std::process::Output) {
    // The subprocess would not have stopped for a closed pipe either.
    let _ = io::stdout().write_all(&child.stdout);
    let _ = io::stderr().write_all(&child.stderr);
}

/// Writes the file at `path`, and leaves no part of it if that fails.
pub fn file(path: &Path, bytes: &[u8]) -> Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    let mut file = std::fs::File::create(path).with_context(cannot)?;
    let written = file.write_all(bytes);
    if written.is_err() && path.is_file() {
        // The failure to write is the one to report.
        let _ = std::fs::remove_file(path);
    }
    written.with_context(cannot)
}

/// Fails if `output` is another name for `input`.
pub fn refuse_overwriting(input: &Path, output: Option<&Path>) -> Result<()> {
    let same = output.is_some_and(|output| input.is_file() && same_file::is_same_file(input, output).unwrap_or(false));
    ensure!(!same, "the output would overwrite the input {}: choose another name for it", input.display());
    Ok(())
}
