//! What became of the loops that threads might share as they are written.

use crate::Measured;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    pub file: String,
    pub line: u32,
    /// That file is one that the report's own includes.
    #[serde(skip)]
    pub is_included: bool,
    pub function: String,
    pub counter: Option<String>,
    /// A dormant directive says that it is parallel.
    pub has_directive: bool,
    #[serde(flatten)]
    pub sharing: Sharing,
    /// It is not shared, but ranks run its passes in turn.
    pub migrates: bool,
    pub measured: Option<Measured>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Sharing {
    /// With the names of the arrays that each thread has a copy of, and of the reductions.
    Shared {
        wavefront: bool,
        /// If it is split: the first line of each stretch of statements that is not shared.
        in_order: Vec<u32>,
        private: Vec<String>,
        reductions: Vec<String>,
        on_ranks: bool,
        /// In a program for ranks, why it is not.
        off_ranks: Option<String>,
    },
    /// A loop around it is shared.
    Inside,
    Small,
    Sequential {
        reason: String,
    },
}

/// A statement that rank 0 runs, and that may touch an array which lives on the ranks.
#[derive(Clone, Debug, Serialize)]
pub struct Fetch {
    pub file: String,
    pub line: u32,
    pub array: String,
}

impl Fetch {
    pub fn words(&self) -> String {
        format!("this statement runs on rank 0, which fetches what it touches of `{}`", self.array)
    }
}

impl Loop {
    pub fn is_parallel(&self) -> bool {
        matches!(self.sharing, Sharing::Shared { .. } | Sharing::Inside)
    }

    /// Its file, line and function.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}, in `{}`", self.file, self.line, self.function)
    }

    pub fn words(&self) -> String {
        let subject = self.counter.as_ref().map_or("this loop".into(), |counter| format!("loop `{counter}`"));
        let despite = if self.has_directive { ", despite its directive" } else { "" };
        let migration = if self.migrates { "; it migrates to the ranks that hold its arrays" } else { "" };
        let listing = |what: &str, names: &[String]| {
            if names.is_empty() { String::new() } else { format!("; {what} `{}`", names.join("`, `")) }
        };
        match &self.sharing {
            Sharing::Shared { wavefront, in_order, private, reductions, on_ranks, off_ranks } => format!(
                "{subject} is shared among {}threads{}{}{}{}{}",
                if *on_ranks { "ranks and " } else { "" },
                if *wavefront { ", as a wavefront" } else { "" },
                match Vec::from_iter(in_order.iter().map(u32::to_string)).join(" and from line ") {
                    lines if lines.is_empty() => lines,
                    lines => format!(", but is split to keep the order of what runs from line {lines}"),
                },
                listing("each has its own", private),
                listing("it reduces", reductions),
                off_ranks.as_ref().map_or(String::new(), |why| format!("; it stays on rank 0, since {why}"))
            ),
            Sharing::Inside => format!("{subject} runs within a shared loop"),
            Sharing::Small => format!("{subject} is not shared{despite}: threads would not pay{migration}"),
            Sharing::Sequential { reason } => format!("{subject} is not shared{despite}: {reason}{migration}"),
        }
    }
}
