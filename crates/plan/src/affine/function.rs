//! Affine functions of one statement's counters.

use crate::statements::depth;
use isl::{Dim, Map, Result};
use region::{Kernel, names};
use std::collections::BTreeMap;

/// An affine function of one statement's dimensions and the kernel's parameters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    /// One coefficient for each dimension of the statement.
    pub counters: Vec<i64>,
    /// The coefficients that are not zero, by parameter.
    pub parameters: BTreeMap<usize, i64>,
    pub constant: i64,
}

impl Affine {
    pub fn zero(depth: usize) -> Affine {
        Affine { counters: vec![0; depth], ..Affine::default() }
    }

    pub fn counter(depth: usize, dimension: usize) -> Affine {
        let mut function = Affine::zero(depth);
        function.counters[dimension] = 1;
        function
    }

    /// Output `position` of `map`, if that is one affine function with integer coefficients.
    pub fn of_output(map: &Map, position: usize) -> Result<Option<Affine>> {
        let outputs = map.dim(Dim::Out)?;
        let single =
            map.project_out(Dim::Out, position + 1, outputs - position - 1)?.project_out(Dim::Out, 0, position)?;
        // The affine hull drops the domain's bounds; of its equalities, one that holds the output defines it.
        let (hull, depth) = (single.remove_divs()?.affine_hull()?.wrap()?, map.dim(Dim::In)?);
        for equality in hull.remove_divs()?.constraints()? {
            let sign = -equality.coefficient(Dim::SET, depth)?.to_i64()?;
            if sign.abs() != 1 {
                continue;
            }
            let mut function = Affine { constant: sign * equality.constant()?.to_i64()?, ..Affine::zero(depth) };
            for (dimension, coefficient) in function.counters.iter_mut().enumerate() {
                *coefficient = sign * equality.coefficient(Dim::SET, dimension)?.to_i64()?;
            }
            for position in 0..hull.dim(Dim::Param)? {
                let coefficient = sign * equality.coefficient(Dim::Param, position)?.to_i64()?;
                match (coefficient, names::parameter(&hull.dim_name(Dim::Param, position)?)) {
                    (0, _) => {}
                    (_, Ok(parameter)) => drop(function.parameters.insert(parameter, coefficient)),
                    _ => return Ok(None),
                }
            }
            return Ok(Some(function));
        }
        Ok(None)
    }

    /// The innermost dimension that this function depends on.
    pub fn innermost_counter(&self) -> Option<usize> {
        self.counters.iter().rposition(|coefficient| *coefficient != 0)
    }

    pub fn plus(&self, factor: i64, other: &Affine) -> Affine {
        let mut sum = self.clone();
        sum.counters.iter_mut().zip(&other.counters).for_each(|(coefficient, added)| *coefficient += factor * added);
        for (parameter, coefficient) in &other.parameters {
            *sum.parameters.entry(*parameter).or_default() += factor * coefficient;
        }
        sum.parameters.retain(|_, coefficient| *coefficient != 0);
        sum.constant += factor * other.constant;
        sum
    }

    /// Such as `2*t + i - 1`, in the given names.
    pub fn spell(&self, counter: &dyn Fn(usize) -> String, parameter: &dyn Fn(usize) -> String) -> String {
        let counters = self.counters.iter().enumerate().map(|(k, factor)| (*factor, counter(k)));
        let parameters = self.parameters.iter().map(|(k, factor)| (*factor, parameter(*k)));
        let mut text = String::new();
        for (factor, name) in
            counters.chain(parameters).chain([(self.constant, String::new())]).filter(|term| term.0 != 0)
        {
            text += match (text.is_empty(), factor < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &match (factor.abs(), name.is_empty()) {
                (size, true) => size.to_string(),
                (1, false) => name,
                (size, false) => format!("{size}*{name}"),
            };
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// In the user's names, as a function on this statement.
    pub fn text(&self, kernel: &Kernel, statement: usize) -> String {
        let loops = &kernel.statements[statement].loops;
        self.spell(&|d| loops[d].counter.clone(), &|p| kernel.parameters[p].text.clone())
    }

    /// In the notation of [`notation`].
    pub(crate) fn to_isl(&self) -> String {
        self.spell(&|k| format!("i{k}"), &|k| format!("p{k}"))
    }
}

/// The start of a set or map over a statement in isl's notation: `[p0, extra] -> { S3[i0, i1]`.
pub fn notation(kernel: &Kernel, statement: usize, extra: &[String]) -> String {
    let parameters: Vec<String> =
        (0..kernel.parameters.len()).map(|k| format!("p{k}")).chain(extra.iter().cloned()).collect();
    let counters: Vec<String> = (0..depth(kernel, statement)).map(|k| format!("i{k}")).collect();
    format!("[{}] -> {{ S{statement}[{}]", parameters.join(", "), counters.join(", "))
}

/// The map from a statement's instances to the tuple of `coordinates`.
pub fn coordinates(kernel: &Kernel, statement: usize, coordinates: &[Affine]) -> Result<Map> {
    let outputs: Vec<String> = coordinates.iter().map(Affine::to_isl).collect();
    format!("{} -> [{}] }}", notation(kernel, statement, &[]), outputs.join(", ")).parse()
}

/// How many of `functions` are linearly independent in their counters.
pub fn independent<'a>(functions: impl IntoIterator<Item = &'a Affine>) -> usize {
    let mut basis: Vec<Vec<i128>> = Vec::new();
    for function in functions {
        let mut row: Vec<i128> = function.counters.iter().map(|&c| c.into()).collect();
        for known in &basis {
            let pivot = known.iter().position(|&c| c != 0).expect("rows of the basis are not zero");
            let (scale, excess) = (known[pivot], row[pivot]);
            row.iter_mut().zip(known).for_each(|(entry, other)| *entry = *entry * scale - other * excess);
        }
        if row.iter().any(|&c| c != 0) {
            basis.push(row);
        }
    }
    basis.len()
}
