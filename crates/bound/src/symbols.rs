//! The user's symbols for a kernel's parameters and the machine's figures.

use crate::certificate::Quantity;
use crate::formula::Formula;
use crate::sizes::Naming;
use crate::theorem::{FAST_WORDS, RANK_WORDS, RANKS};
use count::{Atom, Condition, Polynomial, Values};
use std::collections::{BTreeMap, BTreeSet};

/// The machine that steers the search where the user names none.
pub(crate) const TYPICAL_MACHINE: [(&str, i64); 3] = [(FAST_WORDS, 4096), (RANKS, 64), (RANK_WORDS, 1 << 20)];

const MODEL: &str = "no two arrays or subscripts name the same memory, every assignment is computed once and in one step, and \
     sums keep their order";

/// From a kernel's parameters and the machine's figures to the user's symbols.
pub(crate) struct Symbols {
    meanings: BTreeMap<String, Polynomial>,
    /// Under which those are right.
    conditions: Vec<Condition>,
}

impl Symbols {
    /// The machine's symbols give way to sizes that have their names.
    pub(crate) fn new(naming: &Naming, taken: &BTreeSet<String>, at: &Values) -> Symbols {
        let free = |(name, _): (&str, i64)| {
            let mut symbol = name.to_string();
            while taken.contains(&symbol) {
                symbol.push('_');
            }
            (name.to_string(), Polynomial::parameter(&symbol))
        };
        let mut conditions = Vec::new();
        let meanings = naming.polynomials(at, &mut conditions).into_iter().chain(TYPICAL_MACHINE.map(free)).collect();
        Symbols { meanings, conditions }
    }

    pub(crate) fn translate(&self, formula: &Formula) -> Formula {
        formula.substitute(&|atom| self.of(atom)).plus(Formula::new(
            Polynomial::default(),
            Vec::new(),
            self.conditions.clone(),
        ))
    }

    pub fn of(&self, atom: &Atom) -> Option<Polynomial> {
        let Atom::Parameter(name) = atom else { return None };
        self.meanings.get(name).cloned()
    }

    pub fn machine(&self, name: &str) -> String {
        self.meanings[name].to_string()
    }

    pub(crate) fn assumes(&self, quantity: Quantity) -> String {
        let [fast, ranks, words] = TYPICAL_MACHINE.map(|(name, _)| self.machine(name));
        match quantity {
            Quantity::Loads => format!("fast memory holds {fast} words, inputs start outside it, {MODEL}"),
            Quantity::ReceivedBalanced => {
                format!(
                    "{ranks} ranks share evenly the instances that the proof counts, each input starts on one rank, {MODEL}"
                )
            }
            Quantity::ReceivedLimited => format!("none of {ranks} ranks ever holds more than {words} words, {MODEL}"),
        }
    }
}
