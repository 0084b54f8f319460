//! A derivation in words.

use crate::certificate::{Argument, Layers, Partition, Quantity};
use crate::derive::Derivation;
use crate::formula::{Style, Term};
use crate::graph::{Graph, Node};
use crate::notation::join;
use crate::search::combine::Candidate;
use crate::source::Code;
use crate::symbols::Symbols;
use crate::theorem::{FAST_WORDS, Measures, RANK_WORDS, RANKS, Sharing, segment_length};
use count::{Count, Monomial, Polynomial, Values, rational};
use isl::{Result, UnionSet};
use num_traits::Signed;

struct Narrator<'a> {
    kernel: &'a Code,
    graph: &'a Graph,
    symbols: &'a Symbols,
    sizes: &'a Values,
    lines: Vec<String>,
}

pub(crate) fn describe(
    kernel: &Code,
    derivation: &Derivation,
    symbols: &Symbols,
    sizes: &Values,
) -> Result<Vec<String>> {
    let mut narrator = Narrator { kernel, graph: &derivation.graph, symbols, sizes, lines: Vec::new() };
    for bound in &derivation.bounds {
        narrator.say(0, format!("For the {}:", bound.quantity));
        if bound.quantity == Quantity::Loads {
            narrator.say(1, format!("Each input is loaded once: {} words.", narrator.count(&derivation.inputs)));
        } else if bound.parts.is_empty() {
            narrator.say(1, "No argument applies.".into());
        }
        bound.parts.iter().try_for_each(|part| narrator.part(part, bound.quantity))?;
        if bound.parts.len() > 1 {
            narrator.say(1, "No two arguments charge for the same value, so they add up.".into());
        }
    }
    Ok(narrator.lines)
}

impl Narrator<'_> {
    fn say(&mut self, level: usize, text: String) {
        self.lines.push("  ".repeat(level) + &text);
    }

    fn count(&self, count: &Count) -> String {
        Style::Text
            .polynomial(&count.formula_at(self.sizes).unwrap_or_default().substitute(&|atom| self.symbols.of(atom)))
    }

    fn terms(&self, terms: &[Term]) -> String {
        let named = terms.iter().map(|term| term.substitute(&|atom| self.symbols.of(atom)));
        Style::Text.sum(&named.filter(|term| !term.is_zero()).collect::<Vec<_>>())
    }

    fn nodes(&self, values: &UnionSet) -> Result<Vec<&Node>> {
        let mut indices: Vec<_> = values.sets()?.iter().filter_map(|set| self.graph.find(&set.name().ok()?)).collect();
        indices.sort();
        Ok(indices.into_iter().map(|index| &self.graph.nodes[index]).collect())
    }

    /// Where some values come from.
    fn origins(&self, values: &UnionSet) -> Result<String> {
        let computed = self.nodes(values)?.into_iter().map(|node| format!("`{}` of line {}", node.target, node.line));
        let variable = |set: &isl::Set| self.kernel.variables.get(region::names::variable(&set.name().ok()?).ok()?.0);
        let mut inputs: Vec<_> =
            values.sets()?.iter().filter_map(variable).map(|input| format!("the input `{}`", input.name)).collect();
        inputs.sort();
        Ok(join(computed.chain(inputs), " and "))
    }

    fn part(&mut self, part: &Candidate, quantity: Quantity) -> Result<()> {
        match &part.argument {
            Argument::Partition(partition) => self.partition(partition)?,
            Argument::Layers(layers) => self.layers(layers)?,
            Argument::Wavefront(wavefront) => {
                let points = wavefront.points.to_union()?;
                let counter = join(self.nodes(&points)?.iter().map(|node| &node.counters[wavefront.depth - 1]), "");
                self.say(1, format!("A wavefront of {}, in each iteration of `{counter}`:", self.origins(&points)?));
                self.say(
                    2,
                    "Each of its values needs all those of the iteration before, and has a walk of its own to one."
                        .into(),
                );
                self.say(2, "Just before the first is computed, every walk holds a value that is still needed.".into());
            }
            Argument::Phases(phases) => {
                self.say(
                    1,
                    format!("Phases between successive values of {}:", self.origins(&phases.barriers.place.range()?)?),
                );
                let values = self.origins(&phases.values.range()?)?;
                self.say(
                    2,
                    format!("Each runs after the one before, and reads values of {values} that are older than it."),
                );
            }
        }
        self.measures(&part.measures, quantity)
    }

    fn partition(&mut self, partition: &Partition) -> Result<()> {
        let values = partition.domain.place.range()?;
        let mut counters = Vec::new();
        if let Some(node) = self.nodes(&values)?.first() {
            let all = node.depth() == partition.domain.points.dim(isl::Dim::SET)?;
            let axes = if all { (0..node.depth()).collect() } else { node.free_axes()? };
            counters.extend(axes.into_iter().map(|axis| node.counters[axis].clone()));
        }
        self.say(1, format!("A partition of {}, at the points ({}):", self.origins(&values)?, counters.join(", ")));
        let coordinate = |row: &Vec<i64>| {
            let term = |(name, &factor): (&String, &i64)| {
                (Monomial::from([(count::Atom::Parameter(name.clone()), 1)]), rational(factor))
            };
            Style::Text.polynomial(&counters.iter().zip(row).map(term).collect::<Polynomial>())
        };
        for path in &partition.paths {
            let source = self.origins(&crate::theorem::walks(&path.stops)?.range()?)?;
            let (image, exponent, weight) =
                (join(path.projection.iter().map(coordinate), ", "), &*path.exponent, &*path.weight);
            self.say(
                2,
                format!("Each ({image}) needs its own value of {source}: exponent {exponent}, weight {weight}."),
            );
        }
        for path in partition.paths.iter().filter(|path| path.reserve.is_positive()) {
            let (image, reserve) = (join(path.projection.iter().map(coordinate), ", "), &*path.reserve);
            self.say(
                2,
                format!("A rank has at least its points over the longest fibre as ({image}): weight {reserve}."),
            );
        }
        for extent in &partition.extents {
            self.say(2, format!("`{}` takes few values: exponent {}.", counters[extent.axis], *extent.exponent));
        }
        if let Some([first, second]) = partition.mirror.map(|axes| axes.map(|axis| &counters[axis])) {
            self.say(2, format!("Exchanging `{first}` and `{second}` doubles the points, and the paths that meet need no more values."));
        }
        Ok(())
    }

    fn layers(&mut self, layers: &Layers) -> Result<()> {
        self.say(1, format!("Layers of the stencil {}:", self.origins(&layers.domain.place.range()?)?));
        let power = rational(1) - layers.flatness();
        let growth = Style::Text.magnitude(&layers.growth().times(&Term::symbol("p").pow(&power)));
        self.say(2, format!("Any p points of a layer read at least p + {growth} values of the layer below."));
        Ok(())
    }

    fn measures(&mut self, measures: &Measures, quantity: Quantity) -> Result<()> {
        let sizes = self.sizes;
        let pick = &mut |count: &Count| Ok(count.formula_at(sizes).unwrap_or_default());
        let [fast, ranks, words] = [FAST_WORDS, RANKS, RANK_WORDS].map(|name| self.symbols.machine(name));
        if let (Measures::Segments { points, ends, sharing, .. }, Some((constant, sigma))) =
            (measures, measures.capacity(pick)?)
        {
            let capacity = self.terms(&[constant.times(&Term::symbol("K").pow(&sigma))]);
            self.say(
                2,
                format!("So K values let at most {capacity} points be computed, out of {}.", self.count(points)),
            );
            self.say(2, format!("The walks end at {} values, whose first use may be free.", self.count(ends)));
            let length =
                |words: &str| Style::Text.polynomial(&Polynomial::parameter(words).scale(&segment_length(&sigma)));
            self.say(
                2,
                match quantity {
                    Quantity::Loads => format!("Cut the run into segments of {} loads.", length(&fast)),
                    Quantity::ReceivedBalanced if matches!(sharing, Sharing::Bisection(_)) => format!(
                        "Each rank computes 1/{ranks} of a box of points, so ranks share many of its rows, and exchange \
                         values in each."
                    ),
                    Quantity::ReceivedBalanced if matches!(sharing, Sharing::Halo(_)) => format!(
                        "Each rank computes 1/{ranks} of the points, in layers no larger than what it owns and receives. \
                         Their rims come from other ranks, except at the border."
                    ),
                    Quantity::ReceivedBalanced => format!(
                        "Each rank computes 1/{ranks} of the points, and owns 1/{ranks} of the ends on average."
                    ),
                    Quantity::ReceivedLimited => {
                        format!("Cut each rank's run into segments of {} words received.", length(&words))
                    }
                },
            );
        }
        if let Measures::Cuts { values, cuts, .. } = measures {
            let (values, cuts) = (self.count(values), self.count(cuts));
            self.say(
                2,
                format!("That makes {values} values at {cuts} moments, and each time only {fast} are in fast memory."),
            );
        }
        self.say(2, format!("This adds {} words, if that is positive.", self.terms(&measures.terms(quantity, pick)?)));
        Ok(())
    }
}
