//! One kernel's bounds, in its own parameters: search, choose, verify, conclude.

use crate::certificate::{Certificate, Claim, Quantity, Text};
use crate::formula::{Formula, Style};
use crate::graph::Graph;
use crate::search::combine::{Candidate, choose};
use crate::search::{Search, uneven};
use crate::source::Code;
use crate::theorem::{FAST_WORDS, Measures, conclude};
use crate::verify::{Checker, Flaw};
use count::{Count, Values};
use isl::{Error, Result, with_budget};
use num_traits::ToPrimitive;

/// Of the pieces of the search, each of which gets the whole budget.
const MOST_TASKS: usize = 200;
/// The search stops when this many pieces have spent theirs.
const MOST_OVERRUNS: usize = 4;
/// The graph and the inputs get at least this budget: without them there is no bound at all.
pub(crate) const LEAST_BUDGET: u64 = 20_000_000;

const QUANTITIES: [Quantity; 3] = [Quantity::Loads, Quantity::ReceivedBalanced, Quantity::ReceivedLimited];

/// Values for every parameter and every figure of the machine.
pub(crate) struct Samples {
    /// Those that the user gave, and large ones for the rest.
    pub focus: Values,
    pub large: Values,
}

pub(crate) struct Derived {
    pub quantity: Quantity,
    pub parts: Vec<Candidate>,
    /// In the pieces around the two samples.
    pub formula: Formula,
    pub asymptotic: Formula,
}

pub(crate) struct Derivation {
    pub graph: Graph,
    pub inputs: Count,
    /// In the order of [`Quantity`].
    pub bounds: Vec<Derived>,
    /// Whether every part of the search ended within its budget.
    pub complete: bool,
    /// Faults of the search, whose arguments are left out.
    pub faults: Vec<String>,
}

pub(crate) fn derive(graph: Graph, samples: &Samples, budget: u64) -> Result<Derivation> {
    let inputs = with_budget(budget.max(LEAST_BUDGET), || count::union_points(&graph.inputs))?;
    let mut derivation = Derivation { graph, inputs, bounds: Vec::new(), complete: true, faults: Vec::new() };
    let candidates = derivation.search(samples, budget);
    let mut verified = Vec::new();
    for quantity in QUANTITIES {
        let base = |at| {
            derivation.inputs.evaluate(at).and_then(|count| count.to_f64()).filter(|_| quantity == Quantity::Loads)
        };
        let bases = [&samples.focus, &samples.large].map(|at| (at, base(at).unwrap_or(0.0)));
        let mut parts = Vec::new();
        let mut candidates = candidates.clone();
        if quantity == Quantity::ReceivedBalanced {
            let divide = |candidate| uneven::variants(candidate, &samples.focus, &derivation.graph.inputs);
            let divided: Result<Vec<_>> = with_budget(budget, || candidates.iter().map(divide).collect());
            candidates.extend(derivation.note(divided).into_iter().flatten().flatten());
        }
        let outcome =
            with_budget(budget, || choose(&candidates, quantity, &bases, &derivation.graph.inputs, &mut parts));
        derivation.note(outcome);
        parts.retain(|part| derivation.accepts(part, budget, &mut verified));
        let outcome = with_budget(budget, || derivation.conclude(quantity, parts, samples));
        let bound = match derivation.note(outcome) {
            Some(bound) => bound,
            None => with_budget(budget.max(LEAST_BUDGET), || derivation.conclude(quantity, Vec::new(), samples))?,
        };
        derivation.bounds.push(bound);
    }
    Ok(derivation)
}

impl Derivation {
    /// Something that isl cannot do ends a piece of the search just as a spent budget does.
    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        self.complete &= outcome.is_ok();
        if let Err(Error::Invalid(why)) = &outcome {
            self.faults.push(why.clone());
        }
        outcome.ok()
    }

    fn search(&mut self, samples: &Samples, budget: u64) -> Vec<Candidate> {
        let graph = self.graph.clone();
        let prepared = with_budget(budget, || {
            let search = Search::new(&graph, &samples.large, &samples.focus, samples.focus[FAST_WORDS])?;
            Ok((search.tasks()?, search))
        });
        let (mut found, mut overruns) = (Vec::new(), 0);
        let Some((tasks, search)) = self.note(prepared) else { return found };
        for (index, task) in tasks.iter().enumerate() {
            if index == MOST_TASKS || overruns == MOST_OVERRUNS {
                self.complete = false;
                break;
            }
            overruns += usize::from(self.note(with_budget(budget, || search.run(task, &mut found))).is_none());
        }
        found
    }

    /// `verified` remembers arguments, which the quantities often have in common.
    fn accepts(&mut self, part: &Candidate, budget: u64, verified: &mut Vec<String>) -> bool {
        let text = format!("{:?}", part.argument);
        if verified.contains(&text) {
            return true;
        }
        let check = || Checker { edges: &self.graph.edges()?, inputs: &self.graph.inputs }.argument(&part.argument);
        let outcome = with_budget(budget, check).map_err(|flaw| match flaw {
            Flaw::Undecided(error) => error,
            _ => Error::Invalid(flaw.to_string()),
        });
        self.note(outcome).map(|()| verified.push(text)).is_some()
    }

    fn conclude(&self, quantity: Quantity, parts: Vec<Candidate>, samples: &Samples) -> Result<Derived> {
        let measures: Vec<Measures> = parts.iter().map(|part| part.measures.clone()).collect();
        let formula = conclude(quantity, &self.inputs, &measures, &samples.focus)?;
        let asymptotic = match formula.conditions.iter().all(|condition| condition.holds(&samples.large) == Some(true))
        {
            true => formula.clone(),
            false => conclude(quantity, &self.inputs, &measures, &samples.large)?,
        };
        Ok(Derived { quantity, parts, formula, asymptotic })
    }

    pub fn certificate(&self, kernel: &Code, sizes: Values) -> Result<Certificate> {
        let claim = |bound: &Derived| Claim {
            quantity: bound.quantity,
            formula: Style::Text.formula(&bound.formula),
            conditions: bound.formula.conditions.iter().map(|condition| Style::Text.condition(condition)).collect(),
            arguments: bound.parts.iter().map(|part| part.argument.clone()).collect(),
        };
        Ok(Certificate {
            line: kernel.span.line,
            parameters: crate::sizes::parameter_texts(kernel),
            sizes,
            inputs: Text(self.graph.inputs.clone()),
            edges: Text(self.graph.edges()?),
            claims: self.bounds.iter().map(claim).collect(),
        })
    }
}
