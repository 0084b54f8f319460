//! Shows what the link makes of each loop, and the remarks that wait for that.

use crate::link::{self, Payload};
use crate::output;
use crate::remarks::{Note, one_line, show};
use region::Span;
use report::Sharing;
use share::{Finding, Outside, Verdict};

/// Prints what can be said of a file by itself, and gives the notes that are left for the link to decide on.
pub fn show_before_link(notes: &[Note], payload: &Payload, all: bool) -> Vec<Note> {
    let plan = || link::plan(&[payload], &Outside { is_open: true, ..Outside::default() }, Default::default()).ok();
    let findings = notes.iter().any(|note| note.lines.is_some()).then(plan).flatten().unwrap_or_default().findings;
    let shared = payload.shared_lines(0, &findings);
    let depends = |note: &Note| note.lines.as_ref().is_some_and(|lines| payload.depends_on_others(lines));
    if all {
        show(notes, &shared);
        if notes.iter().any(|note| note.lines.is_some() && note.holds(&shared)) {
            let more =
                "these remarks are about kernels: the link may still share such loops, as `--remarks` there says";
            output::diagnostic(one_line(&payload.recipe.path.to_string_lossy(), Span::default(), more));
        }
        return Vec::new();
    }
    let (later, now): (Vec<_>, Vec<_>) = notes.iter().cloned().partition(|note| !note.holds(&shared) || depends(note));
    show(&now, &[]);
    later
}

/// What became of a loop of `unit`, in the report's terms.
pub fn outcome(unit: &ir::Unit, finding: &Finding) -> report::Loop {
    let Finding { procedure, counter, position, has_directive, verdict, migrates, .. } = finding.clone();
    let sharing = match verdict {
        Verdict::Shared { wavefront, in_order, scratch, reductions, ranks } => {
            let (on_ranks, off_ranks) = (ranks == Some(Ok(())), ranks.and_then(Result::err));
            let in_order = in_order.iter().map(|position| position.line).collect();
            Sharing::Shared { wavefront, in_order, private: scratch, reductions, on_ranks, off_ranks }
        }
        Verdict::Inside => Sharing::Inside,
        Verdict::Small => Sharing::Small,
        Verdict::Sequential(reason) => Sharing::Sequential { reason },
    };
    let file = unit.files.get(position.file as usize).cloned().unwrap_or_default();
    report::Loop {
        file,
        line: position.line,
        is_included: position.file != 0,
        function: procedure,
        counter,
        has_directive,
        sharing,
        migrates,
        measured: None,
    }
}

/// Prints what became of each loop, or only of those that a dormant directive marks and that are not shared.
pub fn show_findings(units: &[&Payload], findings: &[Finding], all: bool) {
    let outcomes = findings.iter().map(|finding| outcome(&units[finding.member].unit, finding));
    for outcome in outcomes.filter(|outcome| {
        (outcome.has_directive && !outcome.is_parallel()) || (all && outcome.sharing != Sharing::Inside)
    }) {
        output::diagnostic(one_line(&outcome.file, Span { line: outcome.line, ..Span::default() }, &outcome.words()));
    }
}

/// A statement of `unit` for which an array comes back, in the report's terms.
pub fn fetch(unit: &ir::Unit, share::Fetch { position, array, .. }: &share::Fetch) -> report::Fetch {
    let file = unit.files.get(position.file as usize).cloned().unwrap_or_default();
    report::Fetch { file, line: position.line, array: array.clone() }
}

pub fn show_fetches(units: &[Payload], fetches: &[share::Fetch]) {
    for found in fetches.iter().map(|found| fetch(&units[found.member].unit, found)) {
        output::diagnostic(one_line(&found.file, Span { line: found.line, ..Span::default() }, &found.words()));
    }
}
