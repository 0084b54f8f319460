//! One kernel's bounds in the user's names, as formulas and as values.

use crate::certificate::{Certificate, Quantity};
use crate::derive::{Derived, LEAST_BUDGET, Samples, derive};
use crate::formula::{Formula, Style};
use crate::graph::Graph;
use crate::sizes::{Naming, Sample, name_scalars};
use crate::source::Code;
use crate::symbols::{Symbols, TYPICAL_MACHINE};
use crate::theorem::{FAST_WORDS, RANK_WORDS, RANKS};
use count::{Values, rational};
use isl::{Result, with_budget};
use region::{Remark, VarId};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Takes the place of those memories where all sizes are constants, which might fit in them.
const SMALL_MEMORY: i64 = 64;

const AS_WRITTEN: &str = "both sides of each test of data run, and each loop that is not affine runs once";

/// Whatever is left out stays a symbol.
#[derive(Clone, Debug)]
pub struct Options {
    /// By the names of [`size_names`](crate::size_names). Other names are ignored.
    pub sizes: Values,
    /// `S`: the words of registers and of all caches on the fast side.
    pub fast_words: Option<i64>,
    /// `P`.
    pub ranks: Option<i64>,
    /// `M`: the most words that one rank ever holds.
    pub rank_words: Option<i64>,
    /// The steps of isl for each piece of the search.
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { sizes: Values::new(), fast_words: None, ranks: None, rank_words: None, budget: 3_000_000 }
    }
}

/// A lower bound in words, or a count of operations. `formula`, `leading` and `valid_if` are for SymPy.
#[derive(Clone, Debug, Serialize)]
pub struct Bound {
    pub formula: String,
    /// What dominates at large sizes. It is a summary, and may exceed the truth at small ones.
    pub leading: String,
    /// The sizes for which the formula holds. The given ones are among them.
    pub valid_if: Vec<String>,
    pub assumes: String,
    /// `None` unless all sizes are given, and the figures of the machine that the formula uses.
    pub value: Option<f64>,
    pub text: Written,
    pub latex: Written,
}

/// The formulas of a [`Bound`] in another notation.
#[derive(Clone, Debug, Serialize)]
pub struct Written {
    pub formula: String,
    pub leading: String,
    pub valid_if: Vec<String>,
}

/// For one run of a kernel, whose inputs start in slow memory.
#[derive(Clone, Debug, Serialize)]
pub struct KernelBounds {
    pub line: u32,
    pub loads: Bound,
    /// Of the busiest rank: the larger of the next two.
    pub received: Bound,
    pub received_balanced: Bound,
    pub received_limited: Bound,
    /// Arithmetic operators, comparisons of data and calls, as the source has them. A multiply-add is two.
    /// It is zero and has no value if they cannot be counted.
    pub operations: Bound,
    /// The size of the smallest value. A word is one value, so a bound times this is a bound in bytes.
    pub word_bytes: usize,
    /// False if the search was cut short. The bounds still hold.
    pub complete: bool,
    #[serde(skip)]
    pub remarks: Vec<Remark>,
    /// The derivation, for a reader.
    #[serde(skip)]
    pub steps: Vec<String>,
    #[serde(skip)]
    pub certificate: Certificate,
    #[serde(skip)]
    pub(crate) of_loads: Statement,
    /// The user's symbol for the words of fast memory.
    #[serde(skip)]
    pub(crate) fast_words: String,
    #[serde(skip)]
    of_balanced: Statement,
    /// And for the number of ranks.
    #[serde(skip)]
    ranks: String,
}

impl KernelBounds {
    /// The value of `received_balanced` on another number of ranks, if its formula holds there too.
    pub fn received_on(&self, ranks: i64) -> Option<f64> {
        let (formula, mut values) = (&self.of_balanced.formula, self.of_balanced.given.clone()?);
        values.insert(self.ranks.clone(), ranks);
        let holds = formula.conditions.iter().all(|condition| condition.holds(&values) == Some(true));
        formula.evaluate(&values).filter(|_| holds)
    }
}

/// A bound in the user's symbols, before it is written out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Statement {
    pub formula: Formula,
    pub asymptotic: Formula,
    /// Of the symbols; `None` if the sizes do not settle which formula applies.
    pub given: Option<Values>,
    pub large: Values,
    pub machine: Vec<String>,
    pub assumes: String,
}

impl Statement {
    pub fn write(&self) -> Bound {
        let leading = self.asymptotic.leading(&self.large, &self.machine);
        let open = self.formula.conditions.iter().filter(|condition| !condition.expression.atoms().is_empty());
        let written = |style: Style| Written {
            formula: style.formula(&self.formula),
            leading: style.sum(&leading),
            valid_if: open.clone().map(|condition| style.condition(condition)).collect(),
        };
        let Written { formula, leading, valid_if } = written(Style::Sympy);
        let value = self.given.as_ref().and_then(|given| self.formula.evaluate(given));
        let (text, latex) = (written(Style::Text), written(Style::Latex));
        Bound { formula, leading, valid_if, assumes: self.assumes.clone(), value, text, latex }
    }
}

/// The bounds for one run of `kernel`. It fails only if even the inputs cannot be counted.
pub fn kernel(kernel: &region::Kernel, options: &Options) -> Result<KernelBounds> {
    let kernel = &Code::from(kernel);
    let scalars = name_scalars(&[kernel]);
    among(kernel, &scalars, &Naming::new(kernel, &scalars).names(), options)
}

/// `scalars` and `names` are those of the whole region.
pub(crate) fn among(
    kernel: &Code,
    scalars: &BTreeMap<VarId, String>,
    names: &BTreeSet<String>,
    options: &Options,
) -> Result<KernelBounds> {
    let naming = Naming::new(kernel, scalars);

    let generous = options.budget.max(LEAST_BUDGET);
    let graph = with_budget(generous, || Graph::of_code(kernel))?;
    let domains = || crate::notation::union_sets(graph.nodes.iter().map(|node| node.domain.to_union()));
    let work = with_budget(generous, || count::union_points(&domains()?)).unwrap_or_default();
    let (focus, large) = (naming.complete(&options.sizes, &work), naming.complete(&Values::new(), &work));
    let symbols = Symbols::new(&naming, names, &focus);
    let figures = TYPICAL_MACHINE.into_iter().zip([options.fast_words, options.ranks, options.rank_words]);
    let stated: Values = figures.filter_map(|((name, _), value)| Some((name.to_string(), value?))).collect();
    let mut typical: Values = TYPICAL_MACHINE.iter().map(|&(name, value)| (name.to_string(), value)).collect();
    if kernel.parameters.is_empty() {
        typical.extend([FAST_WORDS, RANK_WORDS].map(|name| (name.to_string(), SMALL_MEMORY)));
    }
    let sample = |sizes: &Values, machine: &Values| {
        naming.all_parameters(sizes).into_iter().chain(typical.clone()).chain(machine.clone())
    };
    let samples = Samples { focus: sample(&focus, &stated).collect(), large: sample(&large, &Values::new()).collect() };
    let derivation = derive(graph, &samples, options.budget)?;

    let settled = naming.parameters(&options.sizes);
    let mut remarks = remarks(kernel, derivation.complete, &derivation.faults);
    let mut known = settled.len() == kernel.parameters.len();
    if known && Sample::new(&settled)?.fix(&kernel.assumptions.from_params()?)?.is_empty()? {
        let message =
            "the bound has no value at these sizes, because a counter would overflow or a subscript leave its array";
        remarks.push(Remark::missed(kernel.span, message));
        known = false;
    }
    let inputs = derivation.inputs.evaluate(&settled).filter(|_| known);
    if let Some(((ranks, words), inputs)) = options.ranks.zip(options.rank_words).zip(inputs)
        && rational(ranks) * rational(words) < inputs
    {
        let message = format!("{ranks} ranks of {words} words cannot hold the {inputs} inputs, so no such run exists");
        remarks.push(Remark::missed(kernel.span, message));
    }
    let in_symbols = |sizes: &Values, machine: &Values| -> Values {
        let machine = machine.iter().map(|(name, value)| (symbols.machine(name), *value));
        naming.symbols(sizes).into_iter().chain(machine).collect()
    };
    let state = |bound: &Derived| Statement {
        formula: symbols.translate(&bound.formula),
        asymptotic: symbols.translate(&bound.asymptotic),
        given: (known && is_described(bound.quantity, options)).then(|| in_symbols(&options.sizes, &stated)),
        large: in_symbols(&large, &typical),
        machine: typical.keys().map(|name| symbols.machine(name)).collect(),
        assumes: symbols.assumes(bound.quantity),
    };
    let [loads, balanced, limited] = [0, 1, 2].map(|index| state(&derivation.bounds[index]));
    let (received_balanced, received_limited) = (balanced.write(), limited.write());
    let operations = with_budget(generous, || {
        let count = crate::source::operations(kernel)?;
        let around = |at| count.piece_at(at).map(|piece| Formula::new(piece.value, Vec::new(), piece.conditions));
        isl::Result::Ok(Statement {
            formula: symbols.translate(&around(&samples.focus)?),
            asymptotic: symbols.translate(&around(&samples.large)?),
            assumes: AS_WRITTEN.into(),
            ..loads.clone()
        })
    });
    Ok(KernelBounds {
        line: kernel.span.line,
        loads: loads.write(),
        received: if received_limited.value > received_balanced.value { &received_limited } else { &received_balanced }
            .clone(),
        received_balanced,
        received_limited,
        operations: operations.unwrap_or_default().write(),
        word_bytes: word_bytes(kernel),
        complete: derivation.complete,
        remarks,
        steps: crate::steps::describe(kernel, &derivation, &symbols, &samples.focus)?,
        certificate: derivation.certificate(kernel, naming.all_parameters(&focus))?,
        of_loads: loads,
        fast_words: symbols.machine(FAST_WORDS),
        of_balanced: balanced,
        ranks: symbols.machine(RANKS),
    })
}

/// Loop counters and scalars that never change are no values.
fn word_bytes(kernel: &Code) -> usize {
    let mut sizes = Vec::new();
    for node in kernel.statements.iter().flat_map(|statement| &statement.body) {
        node.walk_places(&mut |place, write| {
            sizes
                .extend((write || !place.subscripts.is_empty()).then(|| kernel.variables[place.variable.0].ty.bytes()));
        });
    }
    sizes.into_iter().min().unwrap_or(1)
}

fn is_described(quantity: Quantity, options: &Options) -> bool {
    match quantity {
        Quantity::Loads => true,
        Quantity::ReceivedBalanced => options.ranks.is_some(),
        Quantity::ReceivedLimited => options.ranks.and(options.rank_words).is_some(),
    }
}

fn remarks(kernel: &Code, complete: bool, faults: &[String]) -> Vec<Remark> {
    let cut_short = Remark {
        help: Some("a larger --budget may give a higher bound".into()),
        ..Remark::missed(kernel.span, "the search for a bound was cut short, so this is the best found so far")
    };
    let fault = |why: &String| Remark::missed(kernel.span, format!("an argument is left out of the bound: {why}"));
    let distinct: BTreeSet<_> = faults.iter().collect();
    (!complete).then_some(cut_short).into_iter().chain(distinct.into_iter().map(fault)).collect()
}
