//! What is most worth changing, read off the findings.

use crate::format::bytes;
use crate::{Advice, Kernel, Region, Remark, Report};

/// As many as a reader acts on.
const MOST: usize = 3;

impl Report {
    /// The most urgent first: code that gained nothing, calls that did not pay, and then what limits the rest.
    pub fn advise(&self) -> Vec<Advice> {
        let mut all: Vec<(u8, Advice)> = self.remarks.iter().map(|remark| (0, remark.advice())).collect();
        all.extend(self.regions.iter().flat_map(Region::advice));
        all.sort_by_key(|(urgency, _)| *urgency);
        let mut chosen: Vec<Advice> = Vec::new();
        for (_, advice) in all {
            if chosen.len() < MOST
                && chosen.iter().all(|known| (&known.change, &known.because) != (&advice.change, &advice.because))
            {
                chosen.push(advice);
            }
        }
        chosen
    }
}

impl Remark {
    fn advice(&self) -> Advice {
        let change = self.help.clone().unwrap_or_else(|| "rewrite this, or move it out of the region".into());
        Advice { line: self.line, change, because: self.message.clone() }
    }
}

impl Region {
    fn advice(&self) -> Vec<(u8, Advice)> {
        let urgency = if self.stays_as_written() { 0 } else { 2 };
        let remarks = self.remarks.iter().map(|remark| (urgency, remark.advice()));
        remarks.chain(self.kernels.iter().flat_map(Kernel::advice)).collect()
    }
}

impl Kernel {
    fn advice(&self) -> Vec<(u8, Advice)> {
        let mut all = Vec::new();
        let mut add = |urgency, change: &str, because: String| {
            all.push((urgency, Advice { line: self.line, change: change.into(), because }));
        };
        if let Some(run) = self.measured.as_ref().filter(|run| 2 * run.parallel_calls < run.calls) {
            let because = format!("only {} of {} calls ran in parallel", run.parallel_calls, run.calls);
            add(1, "give each call more work, and arrays that do not overlap", because);
        }
        let assumed: Vec<_> = self.sizes.iter().filter(|size| size.assumed).map(|size| size.name.as_str()).collect();
        if !assumed.is_empty() {
            let because = format!("the figures rest on guesses for `{}`", assumed.join("`, `"));
            add(3, "give real sizes, with `--param` or `--measured`", because);
            return all;
        }
        let regular = self.ranks.as_ref().filter(|ranks| ranks.irregular.is_empty());
        if let Some((ranks, forced)) = regular.and_then(|ranks| Some((ranks, ranks.forced.as_ref()?))) {
            let (ends, inside) = (forced.bytes.entry + forced.bytes.exit, forced.bytes.inside);
            let [shown_ends, shown_inside] = [ends, inside].map(|amount| bytes(amount as f64));
            if ranks.chosen.is_none() && ends > inside {
                let because = format!("ranks do not pay while {shown_ends} pass through rank 0 on every call");
                add(4, "if a caller's loop repeats this, move the markers out around that loop", because);
            } else if ranks.chosen.is_none() {
                let because = format!("{} ranks would send each other {shown_inside}, which does not pay", ranks.count);
                add(4, "use fewer ranks with more threads each, or a larger problem", because);
            }
        }
        let memory = &self.memory;
        if let Some(highest) = memory.highest_intensity.filter(|&highest| highest < memory.machine_intensity) {
            let because = format!("in any order it waits for memory, at {highest:.2} operations a byte at most");
            add(5, "take in the code that makes or uses these arrays, or store them in narrower types", because);
        }
        all
    }
}
