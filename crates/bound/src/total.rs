//! A region's bounds, from those of its kernels.
//!
//! Code between kernels is taken to run where it stands, so the kernels run one after another and their loads add up.
//! Each but the first may find some of its inputs in fast memory already. Where loops are left out, the whole
//! region is also bounded at once from what is certain about it, and the higher bound counts.

use crate::certificate::Certificate;
use crate::formula::{Formula, Term};
use crate::graph::Graph;
use crate::report::{Bound, KernelBounds, Options, Statement, among};
use crate::sizes::{Naming, name_scalars, parameter_texts};
use crate::source::Code;
use count::{Polynomial, Values};
use region::{Kernel, Node, NodeKind, Region, Remark};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Serialize)]
pub struct RegionBounds {
    pub function: String,
    pub line: u32,
    pub loads: Bound,
    /// Of the busiest rank, in the kernel where that is most.
    pub received: Bound,
    /// False if a search was cut short or a kernel left out. The bounds still hold.
    pub complete: bool,
    pub kernels: Vec<KernelBounds>,
    pub remarks: Vec<Remark>,
}

/// The `kernels`, and after them the whole region if some loop of it is in none.
fn codes(region: &Region, kernels: &[&Kernel]) -> Vec<Code> {
    let mut codes: Vec<Code> = kernels.iter().map(|&kernel| kernel.into()).collect();
    let is_loop = |node: &Node| matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. });
    let left_out = |node: &Node| is_loop(node) && !codes.iter().any(|kernel| holds(kernel, node));
    if kernels.is_empty() || region.body.iter().any(|node| node.any(&left_out)) {
        codes.extend(Code::whole(region));
    }
    codes
}

fn holds(kernel: &Code, node: &Node) -> bool {
    kernel.span.start <= node.span.start && node.span.end <= kernel.span.end
}

fn names_of(kernels: &[&Code]) -> BTreeSet<String> {
    let scalars = name_scalars(kernels);
    kernels.iter().flat_map(|kernel| Naming::new(kernel, &scalars).names()).collect()
}

/// The names that [`Options::sizes`] may give values to.
pub fn size_names(region: &Region, kernels: &[&Kernel]) -> BTreeSet<String> {
    names_of(&Vec::from_iter(&codes(region, kernels)))
}

/// The bounds for one run of `region`, given its `kernels`.
pub fn region(region: &Region, kernels: &[&Kernel], options: &Options) -> RegionBounds {
    let codes = codes(region, kernels);
    let all = Vec::from_iter(&codes);
    let (scalars, names) = (name_scalars(&all), names_of(&all));
    let bound = |kernel: &Code| among(kernel, &scalars, &names, options);
    let (kernels, whole) = all.split_at(kernels.len());
    let (mut bounds, weight) = add_up(region, kernels, &bound);
    let (mut other, other_weight) = add_up(region, whole, &bound);
    if other_weight <= weight {
        return bounds;
    }
    other.kernels.append(&mut bounds.kernels);
    other.remarks.append(&mut bounds.remarks);
    RegionBounds { complete: other.complete && bounds.complete, ..other }
}

impl Certificate {
    /// Whether its graph and its parameters are those of one of the `kernels`, or of the whole `region`.
    pub fn is_about(&self, region: &Region, kernels: &[&Kernel]) -> bool {
        let same = |code: &Code| -> isl::Result<bool> {
            let graph = Graph::of_code(code)?;
            Ok(self.edges.is_equal(&graph.edges()?)? && self.inputs.is_equal(&graph.inputs)?)
        };
        codes(region, kernels).iter().any(|code| self.parameters == parameter_texts(code) && same(code) == Ok(true))
    }
}

/// By which bounds on loads are compared: the value at the given sizes, and then at large ones. A machine that is not
/// given is taken to be typical.
fn weight(loads: &Statement) -> (Option<f64>, Option<f64>) {
    let here = |given: &Values| loads.formula.evaluate(&loads.large.clone().into_iter().chain(given.clone()).collect());
    (loads.given.as_ref().and_then(here), loads.asymptotic.evaluate(&loads.large))
}

fn add_up(
    region: &Region,
    kernels: &[&Code],
    bound: &dyn Fn(&Code) -> isl::Result<KernelBounds>,
) -> (RegionBounds, (Option<f64>, Option<f64>)) {
    let (mut bounded, mut remarks) = (Vec::new(), Vec::new());
    for &kernel in kernels {
        match bound(kernel) {
            Ok(bounds) => {
                remarks.extend(bounds.remarks.clone());
                bounded.push((kernel, bounds));
            }
            Err(why) => remarks.push(Remark::missed(kernel.span, format!("this code is left out of the bound: {why}"))),
        }
    }
    let mut counted: Vec<_> = bounded.iter().filter(|(kernel, _)| always_runs(&region.body, kernel)).collect();
    let heft = |bounds: &KernelBounds| weight(&bounds.of_loads);
    let heaviest = bounded.iter().reduce(|best, next| if heft(&next.1) > heft(&best.1) { next } else { best });
    let mut proviso = String::new();
    if let Some(entry) = heaviest.filter(|(kernel, _)| !always_runs(&region.body, kernel)) {
        proviso = format!("the code at line {} runs, ", entry.0.span.line);
        counted.push(entry);
    }
    let statements = counted.iter().map(|(kernel, bounds)| warmed(bounds, &region.body, kernel));
    let mut loads = statements.reduce(add).unwrap_or_else(nothing);
    if counted.iter().any(|(kernel, _)| stores_before(&region.body, kernel) != Some(0)) {
        proviso += "the code that is left out runs where it stands, each kernel is reached with the sizes given, ";
    }
    loads.assumes.insert_str(0, &proviso);
    let busiest = counted.iter().map(|(_, bounds)| bounds).reduce(|best, next| {
        if (next.received.value, heft(next)) > (best.received.value, heft(best)) { next } else { best }
    });
    let mut received = busiest.map_or_else(|| nothing().write(), |bounds| bounds.received.clone());
    received.assumes.insert_str(0, &proviso);
    let bounds = RegionBounds {
        function: region.function.clone(),
        line: region.span.line,
        loads: loads.write(),
        received,
        complete: bounded.len() == kernels.len() && bounded.iter().all(|(_, bounds)| bounds.complete),
        kernels: bounded.into_iter().map(|(_, bounds)| bounds).collect(),
        remarks,
    };
    (bounds, if kernels.is_empty() { (None, None) } else { weight(&loads) })
}

fn nothing() -> Statement {
    Statement { assumes: "nothing".into(), ..Statement::default() }
}

/// Whether `kernel` is among `nodes`, and not within a loop or a branch that is left out.
fn always_runs(nodes: &[Node], kernel: &Code) -> bool {
    nodes.iter().any(|node| match &node.kind {
        _ if holds(kernel, node) => true,
        NodeKind::Block(inner) => always_runs(inner, kernel),
        _ => false,
    })
}

/// The most values that the region can compute before `kernel`, if that is a constant.
fn stores_before(nodes: &[Node], kernel: &Code) -> Option<i64> {
    let unbounded =
        |node: &Node| matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. } | NodeKind::Opaque { .. });
    let mut stores = 0;
    for node in nodes.iter().filter(|node| node.span.start < kernel.span.start) {
        if node.any(&unbounded) {
            return None;
        }
        node.walk_places(&mut |_, write| stores += i64::from(write));
    }
    Some(stores)
}

/// The loads of a kernel, less the inputs that earlier code may have left in fast memory.
fn warmed(bounds: &KernelBounds, nodes: &[Node], kernel: &Code) -> Statement {
    let warm = |formula: &Formula| match stores_before(nodes, kernel) {
        Some(stores) => Formula { plain: &formula.plain - &stores.into(), ..formula.clone() },
        None if formula.plain.is_zero() => formula.clone(),
        None => {
            let inputs = vec![Term::of(&formula.plain), Term::symbol(&bounds.fast_words).negated()];
            Formula {
                plain: Polynomial::default(),
                parts: [&[inputs], formula.parts.as_slice()].concat(),
                ..formula.clone()
            }
        }
    };
    let cold = &bounds.of_loads;
    Statement { formula: warm(&cold.formula), asymptotic: warm(&cold.asymptotic), ..cold.clone() }
}

fn add(first: Statement, second: Statement) -> Statement {
    Statement {
        formula: first.formula.plus(second.formula),
        asymptotic: first.asymptotic.plus(second.asymptotic),
        given: first.given.zip(second.given).map(|(first, second)| first.into_iter().chain(second).collect()),
        large: first.large.into_iter().chain(second.large).collect(),
        ..first
    }
}
