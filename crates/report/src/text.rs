//! The report's sentences, and their arrangement for a terminal.

use crate::format::{bytes, section};
use crate::{Bound, Kernel, Measured, Memory, Ranks, Remark, Report, Sharing, Step, Traffic, Verdict};

/// The rows of [`Kernel::comparison`].
pub(crate) const ROWS: [&str; 4] = ["bytes in", "bytes inside", "bytes out", "messages"];

fn place(line: u32) -> String {
    if line == 0 { String::new() } else { format!("Line {line}: ") }
}

fn steps(all: &[Step]) -> Vec<String> {
    all.iter().flat_map(|step| section(&step.what, steps(&step.inside))).collect()
}

impl Report {
    pub fn text(&self) -> String {
        let mut lines: Vec<String> = self.remarks.iter().flat_map(Remark::lines).collect();
        for region in &self.regions {
            let verdict = if region.stays_as_written() { " stays as written" } else { "" };
            let heading = format!("{}:{}: the region in `{}`{verdict}", self.file, region.line, region.function);
            let kernels = region.kernels.iter().flat_map(Kernel::lines);
            lines.extend(section(heading, kernels.chain(region.remarks.iter().flat_map(Remark::lines))));
        }
        for the_loop in self.loops.iter().filter(|the_loop| the_loop.sharing != Sharing::Inside) {
            lines.extend(section(
                format!("{}: {}", the_loop.place(), the_loop.words()),
                the_loop.measured.iter().flat_map(Measured::facts_of_loop),
            ));
        }
        lines.extend(self.fetches.iter().map(|fetch| format!("{}:{}: {}", fetch.file, fetch.line, fetch.words())));
        if !self.advice.is_empty() {
            let advice = self.advice.iter().flat_map(|advice| {
                section(format!("{}{}", place(advice.line), advice.change), [advice.because.clone()])
            });
            lines.extend(section("Most worth changing", advice));
        }
        lines.join("\n")
    }
}

impl Remark {
    pub(crate) fn more(&self) -> Vec<String> {
        self.details.iter().cloned().chain(self.help.iter().map(|help| format!("help: {help}"))).collect()
    }

    fn lines(&self) -> Vec<String> {
        section(format!("{}{}", place(self.line), self.message), self.more())
    }
}

impl Verdict {
    pub(crate) fn words(&self) -> String {
        format!("`{}`: {}", self.counter, if self.uses.is_empty() { "in order".into() } else { self.uses.join(", ") })
    }
}

impl Kernel {
    pub(crate) fn heading(&self) -> String {
        format!(
            "The kernel at line {}{}",
            self.line,
            String::from_iter(self.sizes.iter().map(|size| format!(", {size}")))
        )
    }

    /// Predicted and measured for each of [`ROWS`], if a run on the same number of ranks sent anything.
    pub(crate) fn comparison(&self) -> Option<[[String; 2]; 4]> {
        let (run, ranks) = self.measured.as_ref().zip(self.ranks.as_ref())?;
        let predicted = if run.forced { &ranks.forced } else { &ranks.chosen }.clone().unwrap_or_default();
        let each = |total: u64| total as f64 / run.parallel_calls.max(1) as f64;
        let row = |predicted: u64, total: u64| [bytes(predicted as f64), bytes(each(total))];
        (run.messages > 0 && run.ranks == ranks.count).then(|| {
            [
                row(predicted.bytes.entry, run.bytes.entry),
                row(predicted.bytes.inside, run.bytes.inside),
                row(predicted.bytes.exit, run.bytes.exit),
                [predicted.messages.to_string(), format!("{:.0}", each(run.messages))],
            ]
        })
    }

    fn lines(&self) -> Vec<String> {
        let mut lines =
            section("Loops", self.loops.iter().map(|verdict| format!("line {}, {}", verdict.line, verdict.words())));
        lines.extend(section("Tested on each call", self.tests.clone()));
        lines.extend(section("On threads", steps(&self.threads)));
        let cache = bytes(self.memory.cache_bytes as f64);
        lines.extend(section(format!("Main memory, with {cache} of cache"), self.memory.facts()));
        if let Some(ranks) = &self.ranks {
            lines.extend(section("Cells", ranks.cells.clone()));
            lines.extend(section("On ranks", steps(&ranks.plan)));
            lines.extend(section("Network", ranks.network()));
        }
        if let Some(run) = &self.measured {
            let rows = ROWS.iter().zip(self.comparison().into_iter().flatten());
            let rows =
                rows.map(|(what, [predicted, measured])| format!("{what}: {measured} a call, predicted {predicted}"));
            lines.extend(section("Measured", run.facts().into_iter().chain(rows)));
        }
        section(self.heading(), lines)
    }
}

impl Measured {
    pub(crate) fn facts(&self) -> Vec<String> {
        let Measured { ranks, calls, parallel_calls, seconds, .. } = self;
        let how =
            format!("{ranks} rank{}{}", if *ranks == 1 { "" } else { "s" }, if self.forced { ", forced" } else { "" });
        let mut facts = vec![format!("on {how}: {parallel_calls} of {calls} calls ran in parallel, in {seconds:.6} s")];
        facts.extend((*calls > 1).then(|| "sizes are those of the heaviest call, and measured bytes are means".into()));
        facts
    }

    pub(crate) fn facts_of_loop(&self) -> Vec<String> {
        let each = |all: u64| bytes(all as f64 / self.calls.max(1) as f64);
        let (moved, fetched) = (each(self.bytes.entry), each(self.bytes.exit));
        let traffic = (self.messages > 0).then(|| format!("a call moved {moved}, and rank 0 then fetched {fetched}"));
        let step = |all: u64| format!("from one call to the next, the whole program moved {}", bytes(all as f64));
        self.facts().into_iter().take(1).chain(traffic).chain(self.step_bytes.map(step)).collect()
    }
}

impl Bound {
    fn facts(&self, what: &str) -> Vec<String> {
        let Bound { leading, ratio, assumes, .. } = self;
        let mut facts = vec![
            format!("{what} at least {}, and the plan {ratio:.1} times that", bytes(self.bytes)),
            format!("at large sizes the bound tends to `{leading}` words"),
            format!("it assumes: {assumes}"),
        ];
        facts
            .extend((!self.complete).then(|| "its search was cut short: `stayput bound` may find a higher one".into()));
        facts
    }
}

impl Memory {
    pub(crate) fn facts(&self) -> Vec<String> {
        let Some(predicted) = self.predicted_bytes else { return vec!["the plan is too intricate to estimate".into()] };
        let mut facts = vec![format!("predicted: {} loaded", bytes(predicted))];
        facts.extend(self.bound.iter().flat_map(|bound| bound.facts("any order loads")));
        let Some(planned) = self.intensity else { return facts };
        let limit =
            self.highest_intensity.map_or(String::new(), |highest| format!(", at most {highest:.2} in any order"));
        let needed = self.machine_intensity;
        facts.push(format!("operations for each byte: {planned:.2} in the plan{limit}; the machine needs {needed:.2}"));
        facts.push(
            match self.highest_intensity {
                Some(highest) if highest < needed => "so it cannot be compute-bound in any order",
                _ if self.waits() => "so the plan waits for memory, though the bound does not prove that it must",
                _ => "so it can be compute-bound",
            }
            .into(),
        );
        facts
    }
}

impl Ranks {
    pub(crate) fn network(&self) -> Vec<String> {
        let Some(forced) = &self.forced else {
            return vec!["there is nothing to share out, so rank 0 runs alone".into()];
        };
        let mut facts = vec![
            match &self.chosen {
                Some(chosen) => format!("predicted: {}", chosen.line()),
                None => "ranks would not pay at these sizes, so rank 0 runs this alone".into(),
            },
            format!("with `STAYPUT_FORCE=1`: {}", forced.line()),
            format!("then the busiest rank receives {}", bytes(forced.most_received as f64)),
        ];
        facts.extend(self.bound.iter().flat_map(|bound| bound.facts("in any plan it receives")));
        facts.extend(self.irregular.iter().cloned());
        if self.recomputes {
            facts.push("ranks may recompute values of their neighbours, which leaves the bound's model".into());
        }
        facts
    }
}

impl Traffic {
    fn line(&self) -> String {
        let shape: Vec<String> = self.shape.iter().map(u32::to_string).collect();
        let dealt = if self.rounds > 1 { format!(", dealt in {} rounds", self.rounds) } else { String::new() };
        let anew = if self.redistributes { ", redistributed between loops" } else { "" };
        let [entry, inside, exit] =
            [self.bytes.entry, self.bytes.inside, self.bytes.exit].map(|part| bytes(part as f64));
        format!(
            "a grid of {}{dealt}{anew}, {entry} in, {inside} inside, {exit} out, in {} messages",
            shape.join(" x "),
            self.messages
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bytes_have_three_digits() {
        let shown = [0.0, 999.0, 1234.0, 45_600_000.0, 7e11].map(super::bytes);
        assert_eq!(shown, ["0 B", "999 B", "1.23 kB", "45.6 MB", "700 GB"]);
    }
}
