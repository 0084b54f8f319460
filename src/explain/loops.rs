//! Adds a file's shared loops to its report, and takes out the remarks that they make untrue.

use crate::findings;
use crate::launch::{self, Entry};
use crate::link::Payload;
use crate::profile::Profile;
use report::{Loop, Measured, Report};
use share::Plan;

pub fn add(report: &mut Report, payload: &Payload, member: usize, plan: &Plan, run: Option<&Profile>) {
    let (findings, fetches) = (&plan.findings, plan.fetches.iter().filter(|fetch| fetch.member == member));
    report.fetches = fetches.map(|found| findings::fetch(&payload.unit, found)).collect();
    let outcome = |finding| {
        let found = findings::outcome(&payload.unit, finding);
        let is_own = |entry: &&Entry| entry.source == payload.checksum && entry.kernel_line == found.line;
        let measured = |run: &Profile| Some(measurements(&run.report, run.report.regions.iter().find(is_own)?));
        Loop { measured: run.filter(|_| found.is_parallel()).and_then(measured), ..found }
    };
    report.loops = findings.iter().filter(|finding| finding.member == member).map(outcome).collect();
    let shared = payload.shared_lines(member, findings);
    for region in &mut report.regions {
        region.has_shared_loops = shared.iter().any(|lines| (region.line..=region.last_line).contains(lines.start()));
        region.remarks.retain(|remark| !shared.iter().any(|lines| lines.contains(&remark.line)));
    }
}

pub(super) fn measurements(run: &launch::Report, entry: &Entry) -> Measured {
    let Entry { calls, parallel_calls, seconds, messages, bytes, step_bytes, .. } = *entry;
    Measured { ranks: run.ranks, forced: run.forced, calls, parallel_calls, seconds, messages, bytes, step_bytes }
}
