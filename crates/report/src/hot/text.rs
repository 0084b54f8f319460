//! The sentences for a run's hot loops, and their table for a terminal.

use super::{Declined, Hint, Hot, Kind, Obstacle, Quote, Row, Scope};
use crate::format::{bytes, section};

pub(crate) const COLUMNS: [&str; 6] = ["share", "seconds", "threads", "ranks", "moved", "to gain"];

fn percent(part: f64) -> String {
    format!("{:.1}%", 100.0 * part)
}

/// Nothing in a name or a line of source may steer the terminal.
fn printable(line: &str) -> String {
    line.chars().map(|character| if character.is_control() { ' ' } else { character }).collect()
}

impl Declined {
    pub fn words(self) -> &'static str {
        match self {
            Declined::Short => "its calls are too short for threads",
            Declined::Excluded => "its calls take a path that cannot be shared",
            Declined::Unproved => "the test on entry did not prove its iterations independent",
            Declined::Slower => "the original was timed, and was quicker",
        }
    }
}

fn place(file: &str, line: u32) -> String {
    if line == 0 { file.into() } else { format!("{file}:{line}") }
}

impl Scope {
    pub(crate) fn place(&self) -> String {
        place(&self.file, self.line)
    }

    fn subject(&self) -> String {
        let kind = match (self.kind, &self.counter) {
            (Kind::Library, _) => return "a library".into(),
            (Kind::Function | Kind::Unseen, _) => return format!("`{}`", self.function),
            (Kind::Kernel, _) => "a kernel".into(),
            (_, Some(counter)) => format!("loop `{counter}`"),
            (_, None) => "a loop".to_owned(),
        };
        if self.function.is_empty() { kind } else { format!("{kind} in `{}`", self.function) }
    }
}

impl Row {
    pub(crate) fn cells(&self) -> [String; 6] {
        let moved = if self.calls.bytes == 0 { "-".into() } else { bytes(self.calls.bytes as f64) };
        let [threads, ranks] = [self.threads, self.ranks].map(|busy| format!("{busy:.1}"));
        [percent(self.share), format!("{:.3}", self.calls.seconds), threads, ranks, moved, percent(self.gain)]
    }

    /// What became of it.
    pub(crate) fn words(&self) -> String {
        let (subject, calls) = (self.scope.subject(), &self.calls);
        match self.scope.kind {
            Kind::Kernel | Kind::Shared if calls.calls > 0 && calls.parallel_calls == calls.calls => {
                format!("{subject}: parallel")
            }
            Kind::Kernel | Kind::Shared => {
                // A few calls run as written just to be timed.
                let is_rare = calls.parallel_calls > calls.calls - calls.calls / 8;
                let why = calls.declined.filter(|_| !is_rare).map_or(String::new(), |why| format!("; {}", why.words()));
                format!("{subject}: parallel in {} of {} calls{why}", calls.parallel_calls, calls.calls)
            }
            Kind::Inside | Kind::Small => format!("{subject}: sequential, and judged too light to share"),
            Kind::Sequential => format!("{subject}: sequential"),
            Kind::Function => format!("{subject}, outside its loops"),
            Kind::Unseen => format!("{subject}, which Stayput has not seen"),
            Kind::Library => subject,
        }
    }
}

impl Quote {
    pub(crate) fn place(&self) -> String {
        place(&self.file, self.line)
    }

    fn line(&self) -> String {
        Vec::from_iter([self.place(), self.text.clone()].into_iter().filter(|part| !part.is_empty())).join(": ")
    }
}

impl Hint {
    pub(crate) fn words(&self, is_measured: bool) -> String {
        let amount = if is_measured { "time" } else { "estimated work" };
        let place = if self.scope.line == 0 { String::new() } else { format!(" at {}", self.scope.place()) };
        format!("{}{place}, with {:.0}% of the {amount}", self.scope.subject(), 100.0 * self.share)
    }

    fn lines(&self, is_measured: bool) -> Vec<String> {
        let one = |(k, obstacle): (usize, &Obstacle)| {
            let subject = if k == 0 { self.words(is_measured) } else { "the same loop".into() };
            let calls = obstacle.calls.iter().map(|call| format!("reached through {}", call.line()));
            let remedy = obstacle.remedy.iter().map(|remedy| format!("help: {remedy}"));
            section(
                obstacle.at.line(),
                [format!("holds back {subject}: {}", obstacle.why)].into_iter().chain(calls).chain(remedy),
            )
        };
        self.obstacles.iter().enumerate().flat_map(one).collect()
    }
}

impl Hot {
    pub(crate) fn heading(&self) -> String {
        let count = |number: u32, what: &str| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
        let ranks = if self.run.ranks > 1 { format!("{} of ", count(self.run.ranks, "rank")) } else { String::new() };
        let means = format!("{:.2} s on {ranks}{}", self.run.seconds, count(self.run.threads, "thread"));
        match (self.run.has_finished, self.rows.is_empty()) {
            (true, false) => format!("Where the time went: {means}"),
            (true, true) => format!("The run was too short to measure: {means}"),
            (false, false) => format!("The run did not finish. Where its first {means} went"),
            (false, true) => "The run did not finish, and had measured nothing".into(),
        }
    }

    /// What the first rows leave out.
    pub(crate) fn rest(&self, shown: usize) -> Option<String> {
        let (all, rest): (f64, f64) =
            (self.rows.iter().map(|row| row.share).sum(), self.rows.iter().skip(shown).map(|row| row.share).sum());
        let more =
            (self.rows.len() > shown).then(|| format!("{} in {} more rows", percent(rest), self.rows.len() - shown));
        let idle =
            (all < 0.95).then(|| format!("{} while the main thread waited, or was not seen", percent(1.0 - all)));
        more.into_iter().chain(idle).reduce(|more, idle| format!("{more}, and {idle}"))
    }

    /// With at most so many rows. It is empty if there is nothing to say.
    pub fn text(&self, most: usize) -> String {
        let line =
            |cells: [String; 6], rest: String| format!("{}  {rest}", cells.map(|cell| format!("{cell:>8}")).concat());
        let mut lines = Vec::from_iter(self.run.is_measured.then(|| self.heading()));
        if self.run.is_measured && !self.rows.is_empty() {
            lines.push(line(COLUMNS.map(String::from), "where".into()));
            let place = |row: &Row| if row.scope.file.is_empty() { String::new() } else { row.scope.place() + ", " };
            lines.extend(self.rows.iter().take(most).map(|row| line(row.cells(), place(row) + &row.words())));
            lines.extend(self.rest(most).map(|rest| format!("  and {rest}")));
        }
        if !self.advice.is_empty() {
            lines.extend(section(
                "Most worth changing",
                self.advice.iter().flat_map(|hint| hint.lines(self.run.is_measured)),
            ));
        }
        Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
    }
}
