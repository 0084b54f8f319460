//! From a kernel to a plan that has passed its check: the planner for threads, and then that for ranks.

use crate::affine::Scope;
use crate::analysis::Nest;
use crate::check::Violation;
use crate::options::Options;
use crate::ranks::directives;
use crate::schedule::{Distribution, Plan, Schedule};
use crate::threads::{blame, storage};
use crate::{check, ranks, threads};
use region::{Dump, Kernel, Level, Remark};

/// Without a plan the kernel stays as written, and the remarks say why.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub plan: Option<Plan>,
    pub remarks: Vec<Remark>,
}

/// The name of the pass that makes [`Plan::local`].
pub const THREADS: &str = "threads";

/// The name of the pass that makes [`Plan::distribution`].
pub const RANKS: &str = "ranks";

/// Schedules `kernel` for threads and then for ranks, and checks each. `dump` gets the reasons of what is given up.
pub fn plan(kernel: &Kernel, options: &Options, dump: &Dump) -> Outcome {
    let mut planner = Planner { kernel, options, dump, remarks: Vec::new() };
    let plan = planner.for_threads().map(|local| {
        let distribution = if options.ranks { planner.for_ranks() } else { None };
        let alternative = distribution.as_ref().and_then(|first| planner.alternative_to(first));
        Plan { local, distribution, alternative }
    });
    Outcome { plan, remarks: planner.remarks }
}

struct Planner<'a> {
    kernel: &'a Kernel,
    options: &'a Options,
    dump: &'a Dump,
    remarks: Vec<Remark>,
}

impl Planner<'_> {
    fn for_threads(&mut self) -> Option<Schedule> {
        let Planner { kernel, options, .. } = *self;
        let local = self.first_sound(THREADS, [*options, Options { simple: true, ..*options }], |options| {
            let mut schedule = threads::arrange(&Nest::whole(Scope::new(kernel, 0))?, &options)?;
            storage::place(kernel, &mut schedule)?;
            check::check_local(kernel, &schedule).map(|()| schedule)
        })?;
        if !local.uses_threads() {
            let unexplained = |_| Remark::missed(kernel.span, "no loop here can be shared among threads");
            let why = isl::with_budget(options.budget, || blame::sequential(kernel)).unwrap_or_else(unexplained);
            return self.decline(THREADS, why);
        }
        Some(local)
    }

    fn for_ranks(&mut self) -> Option<Distribution> {
        let Planner { kernel, options, dump, .. } = *self;
        let attempts = [(3, *options), (1, *options), (1, Options { simple: true, ..*options })];
        let found = self.first_sound(RANKS, attempts, |(most_axes, options)| {
            let decline = |why: std::fmt::Arguments| dump.declined(RANKS, kernel.span, why);
            let found = ranks::distribute(kernel, most_axes, &options, &decline)?;
            found
                .map(|distribution| check::check_distribution(kernel, &distribution).map(|()| distribution))
                .transpose()
        })?;
        let Some(distribution) = found else {
            let why = "this runs on rank 0 alone: no layout of its arrays lets ranks work side by side";
            return self.decline(RANKS, Remark::missed(kernel.span, why));
        };
        self.remarks.extend(directives::remark(kernel, &distribution));
        Some(distribution)
    }

    fn alternative_to(&mut self, first: &Distribution) -> Option<Distribution> {
        let Planner { kernel, options, .. } = *self;
        let attempt = || {
            let found = ranks::alternative(kernel, first, options)?;
            found.map(|other| check::check_distribution(kernel, &other).map(|()| other)).transpose()
        };
        match isl::with_budget(options.budget, attempt) {
            Ok(found) => found,
            Err(Violation::Undecided(isl::Error::Budget)) => None,
            Err(violation) => self.decline(RANKS, bug(kernel, &violation)),
        }
    }

    /// The result of the first attempt that fits the budget. One that fails its check ends the search, as our bug.
    fn first_sound<A, T>(
        &mut self,
        pass: &'static str,
        attempts: impl IntoIterator<Item = A>,
        attempt: impl Fn(A) -> Result<T, Violation>,
    ) -> Option<T> {
        let span = self.kernel.span;
        for arguments in attempts {
            match isl::with_budget(self.options.budget, || attempt(arguments)) {
                Ok(found) => return Some(found),
                Err(Violation::Undecided(isl::Error::Budget)) => {
                    self.dump.declined(pass, span, "an attempt has spent its budget")
                }
                Err(violation) => return self.decline(pass, bug(self.kernel, &violation)),
            }
        }
        self.decline(pass, Remark::missed(span, "planning this would take more than the analysis budget"))
    }

    fn decline<T>(&mut self, pass: &'static str, why: Remark) -> Option<T> {
        let labels = why.labels.iter().map(|label| format!("; line {}: {}", label.span.line, label.text));
        let details = String::from_iter(labels.chain(why.note.iter().map(|note| format!("; {note}"))));
        self.dump.declined(pass, why.span, format_args!("{}{details}", why.message));
        self.remarks.push(why);
        None
    }
}

/// The warning for a plan that was dropped.
pub fn bug(kernel: &Kernel, violation: &Violation) -> Remark {
    Remark {
        level: Level::Bug,
        note: Some(violation.to_string()),
        help: Some("your program is not affected, except in speed; please report this".into()),
        ..Remark::missed(
            kernel.span,
            "a plan for these loops failed its check and was dropped: this is a bug in Stayput",
        )
    }
}
