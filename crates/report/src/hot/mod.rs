//! Where the time of a whole run goes: one row for each loop nest, whatever became of it.
//!
//! A sample belongs to the loop that would have to be shared for it to run in parallel. That is the outermost one that is
//! shared already, or else the outermost of the nest around it. A nest ends at a time loop, and at a call of a procedure
//! that has long loops of its own.

mod text;

pub(crate) use text::COLUMNS;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::iter::successors;

/// A shared loop with fewer threads and ranks busy has gained nothing.
const LEAST_BUSY: f64 = 1.2;
/// The least part of the run that a loop must be able to save, to get advice.
const LEAST_GAIN: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Kernel,
    #[default]
    Shared,
    /// A loop within a kernel or a shared loop.
    Inside,
    Small,
    Sequential,
    Function,
    /// A function of the executable that Stayput has not seen.
    Unseen,
    Library,
}

/// A loop, a kernel, a function or a library.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub kind: Kind,
    pub file: String,
    /// The checksum of the file that was compiled.
    pub source: String,
    pub line: u32,
    pub function: String,
    pub counter: Option<String>,
    /// A loop's counter leads to an address or an argument.
    pub steps: bool,
    /// The counter of the loop around it leads to one of its own addresses or bounds.
    pub follows: bool,
}

/// A scope in one calling context, with the time that was in none within it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Sample {
    /// An earlier one.
    pub parent: Option<usize>,
    pub seconds: f64,
    /// In calls of kernels and shared loops, which [`Calls`] has exactly.
    pub call_seconds: f64,
    #[serde(flatten)]
    pub scope: Scope,
}

/// Why the original of a shared loop last ran.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Declined {
    Short,
    Excluded,
    Unproved,
    Slower,
}

/// Those of one kernel or shared loop. The last two times are summed over threads and over ranks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Calls {
    pub calls: u64,
    pub parallel_calls: u64,
    pub declined: Option<Declined>,
    pub bytes: u64,
    pub seconds: f64,
    #[serde(skip)]
    pub thread_seconds: f64,
    #[serde(skip)]
    pub rank_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    /// Otherwise the times are guesses, in any unit.
    pub is_measured: bool,
    pub has_finished: bool,
    pub seconds: f64,
    pub threads: u32,
    pub ranks: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub calls: Calls,
    /// Of the run's time, like `gain`.
    pub share: f64,
    /// How many were busy, on average.
    pub threads: f64,
    pub ranks: f64,
    /// What it would save if all were.
    pub gain: f64,
    /// The loop to look at for more.
    #[serde(skip)]
    blamed: Option<Scope>,
}

/// What keeps one loop from gaining.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hint {
    #[serde(flatten)]
    pub scope: Scope,
    pub share: f64,
    pub declined: Option<Declined>,
    pub obstacles: Vec<Obstacle>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Obstacle {
    #[serde(flatten)]
    pub at: Quote,
    pub why: String,
    pub remedy: Option<String>,
    /// The calls that lead there from the loop.
    pub calls: Vec<Quote>,
}

/// A line of the user's. It has no text if the file cannot be read.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Quote {
    pub file: String,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Hot {
    #[serde(flatten)]
    pub run: Run,
    /// The longest first. Together they leave out the time in which the main thread did not run.
    pub rows: Vec<Row>,
    pub advice: Vec<Hint>,
}

type Key = (String, String, u32, Option<String>);

impl Scope {
    pub fn is_loop(&self) -> bool {
        self.kind < Kind::Function
    }

    fn key(&self) -> Key {
        (self.source.clone(), self.file.clone(), self.line, (!self.is_loop()).then(|| self.function.clone()))
    }
}

struct Tree<'t> {
    samples: &'t [Sample],
    /// For each sample, whether a call within it was shared.
    holds_calls: Vec<bool>,
    rows: &'t BTreeMap<Key, Row>,
}

impl Tree<'_> {
    /// Outermost first.
    fn chain(&self, last: usize) -> Vec<usize> {
        let mut chain =
            Vec::from_iter(successors(Some(last), |&k| self.samples[k].parent.filter(|parent| *parent < k)));
        chain.reverse();
        chain
    }

    fn scope(&self, k: usize) -> &Scope {
        &self.samples[k].scope
    }

    fn is_light(&self, k: usize) -> bool {
        match (self.scope(k).kind, self.rows.get(&self.scope(k).key())) {
            (Kind::Shared | Kind::Kernel, Some(Row { calls, .. })) => {
                calls.declined.is_none_or(|why| why == Declined::Short) && calls.are_mostly_alone()
            }
            (kind, _) => matches!(kind, Kind::Small | Kind::Inside),
        }
    }

    /// The loop around `chain[at]` in the same nest.
    fn around(&self, chain: &[usize], at: usize) -> Option<usize> {
        let outer = (0..at).rfind(|&k| self.scope(chain[k]).is_loop())?;
        let is_nested = match outer + 1 == at {
            true => self.scope(chain[at]).follows,
            false => self.is_light(chain[at]) && self.scope(chain[outer]).steps,
        };
        is_nested.then_some(outer)
    }

    /// The place in `chain` of the row's scope.
    fn row_of(&self, chain: &[usize]) -> usize {
        let is_shared = |&k: &usize| self.scope(k).kind <= Kind::Shared && !self.is_light(k);
        if let Some(shared) = chain.iter().position(is_shared) {
            return shared;
        }
        let last = chain.len() - 1;
        let Some(mut at) = chain.iter().rposition(|&k| self.scope(k).is_loop()) else { return last };
        if at < last && (self.holds_calls[chain[at]] || !self.scope(chain[at]).steps) {
            return at + 1;
        }
        at = chain.iter().position(|&k| self.scope(k).kind <= Kind::Shared).unwrap_or(at);
        while let Some(outer) = self.around(chain, at).filter(|&outer| !self.holds_calls[chain[outer]]) {
            at = outer;
        }
        at
    }

    /// A shared loop may only stand in for one around it.
    fn blamed(&self, chain: &[usize], at: usize) -> Option<&Scope> {
        let scope = self.scope(chain[at]);
        let nest = successors(self.around(chain, at), |&at| self.around(chain, at)).map(|at| self.scope(chain[at]));
        match scope.kind {
            Kind::Function | Kind::Library => None,
            Kind::Sequential => (scope.steps || !self.holds_calls[chain[at]]).then_some(scope),
            _ => nest.filter(|outer| outer.kind == Kind::Sequential).last().or(Some(scope)),
        }
    }
}

impl Hot {
    pub fn new(run: Run, samples: &[Sample], calls: Vec<(Scope, Calls)>) -> Hot {
        let mut rows = BTreeMap::<Key, Row>::new();
        for (scope, calls) in calls {
            rows.entry(scope.key()).or_insert(Row { scope, ..Row::default() }).calls.add(&calls);
        }
        let mut holds_calls = Vec::from_iter(samples.iter().map(|sample| sample.call_seconds > 0.0));
        for (k, sample) in samples.iter().enumerate().rev() {
            sample
                .parent
                .into_iter()
                .filter(|parent| *parent < k)
                .for_each(|parent| holds_calls[parent] |= holds_calls[k]);
        }
        let (timed, alone) = (rows.clone(), |seconds| Calls {
            seconds,
            thread_seconds: seconds,
            rank_seconds: seconds,
            ..Calls::default()
        });
        let tree = Tree { samples, holds_calls, rows: &timed };
        for (k, sample) in samples.iter().enumerate().filter(|(_, sample)| sample.seconds + sample.call_seconds > 0.0) {
            let chain = tree.chain(k);
            let at = tree.row_of(&chain);
            let row = rows.entry(tree.scope(chain[at]).key()).or_default();
            (row.scope, row.blamed) = (tree.scope(chain[at]).clone(), tree.blamed(&chain, at).cloned());
            row.calls.add(&alone(sample.seconds));
        }
        let mut rows = Vec::from_iter(rows.into_values().filter(|row| row.calls.seconds > 0.0));
        for row in &mut rows {
            let Calls { seconds, thread_seconds, rank_seconds, .. } = row.calls;
            row.share = seconds / run.seconds.max(seconds);
            row.threads = (thread_seconds / seconds).clamp(1.0, run.threads.max(1).into());
            row.ranks = (rank_seconds / seconds).clamp(1.0, run.ranks.max(1).into());
            row.gain = row.gain_on(run.workers());
        }
        rows.sort_by(|a, b| b.share.total_cmp(&a.share));
        Hot { run, rows, advice: Vec::new() }
    }

    /// The loops that could gain, the most first, still without their obstacles.
    pub fn hints(&self) -> Vec<Hint> {
        let mut all = BTreeMap::<Key, (f64, Hint)>::new();
        for (row, scope) in self.rows.iter().filter_map(|row| Some((row, row.blamed.as_ref()?))) {
            let is_declined =
                scope.kind <= Kind::Shared && scope.line == row.scope.line && row.calls.are_mostly_alone();
            let is_idle = self.run.workers() > 1.0 && row.threads * row.ranks < LEAST_BUSY;
            if scope.kind <= Kind::Shared && !is_declined && !is_idle {
                continue;
            }
            let declined = row.calls.declined.filter(|_| is_declined);
            let (gain, hint) =
                all.entry(scope.key()).or_insert((0.0, Hint { scope: scope.clone(), declined, ..Hint::default() }));
            *gain += row.gain_on(self.run.workers().max(2.0));
            hint.share += row.share;
        }
        let mut all = Vec::from_iter(all.into_values().filter(|(gain, _)| *gain >= LEAST_GAIN));
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all.into_iter().map(|(_, hint)| hint).collect()
    }
}

impl Run {
    fn workers(&self) -> f64 {
        f64::from(self.threads.max(1)) * f64::from(self.ranks.max(1))
    }
}

impl Row {
    fn gain_on(&self, workers: f64) -> f64 {
        self.share * (1.0 - self.threads * self.ranks / workers).max(0.0)
    }
}

impl Calls {
    fn are_mostly_alone(&self) -> bool {
        self.parallel_calls < self.calls.div_ceil(2)
    }

    fn add(&mut self, more: &Calls) {
        self.calls = self.calls.saturating_add(more.calls);
        self.parallel_calls = self.parallel_calls.saturating_add(more.parallel_calls);
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.declined = self.declined.or(more.declined);
        self.seconds += more.seconds;
        self.thread_seconds += more.thread_seconds;
        self.rank_seconds += more.rank_seconds;
    }
}
