//! The sizes at which costs are compared.

use isl::{Dim, Result, Set};
use num_traits::ToPrimitive;
use region::{Kernel, names};

/// A value for each parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes(pub Vec<i64>);

impl Sizes {
    /// Those of a profile. Without one, lower limits are zero and the others equal, and such that the deepest
    /// statement runs about a hundred million times.
    pub fn plausible(kernel: &Kernel) -> Sizes {
        let likely = |(k, parameter): (usize, &region::Parameter)| match parameter.measured {
            Some(value) => value,
            None if is_lower_limit(kernel, k) == Ok(true) => 0,
            None => Sizes::plausible_length(kernel),
        };
        Sizes(kernel.parameters.iter().enumerate().map(likely).collect())
    }

    pub fn plausible_length(kernel: &Kernel) -> i64 {
        let deepest = kernel.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(1);
        1e8f64.powf(1.0 / deepest.max(1) as f64).round() as i64
    }

    /// By names like `p2`.
    pub fn values(&self) -> count::Values {
        self.0.iter().enumerate().map(|(k, value)| (format!("p{k}"), *value)).collect()
    }

    /// The value of a name like `p2`.
    pub fn value(&self, name: &str) -> Option<i64> {
        self.0.get(names::parameter(name).ok()?).copied()
    }

    /// The exact number of points in a set whose only parameters are the kernel's.
    pub fn points(&self, set: &Set) -> Result<f64> {
        Ok(count::points(set)?.evaluate(&self.values()).and_then(|points| points.to_f64()).unwrap_or(0.0))
    }
}

/// Whether raising a parameter only takes instances and elements away.
fn is_lower_limit(kernel: &Kernel, parameter: usize) -> Result<bool> {
    let (name, mut factors) = (format!("p{parameter}"), Vec::new());
    for statement in &kernel.statements {
        let may = statement.accesses.iter().filter(|access| !access.must).map(|access| access.relation.range());
        for set in [Ok(statement.domain.clone())].into_iter().chain(may) {
            for part in set?.remove_divs()?.basic_sets()? {
                let position = (0..part.dim(Dim::Param)?).find(|&k| part.dim_name(Dim::Param, k).as_ref() == Ok(&name));
                let Some(position) = position else { continue };
                for constraint in part.constraints()? {
                    let factor = constraint.coefficient(Dim::Param, position)?.to_i64()?;
                    factors.push(if constraint.is_equality()? { factor.abs() } else { factor });
                }
            }
        }
    }
    Ok(factors.iter().any(|&factor| factor < 0) && factors.iter().all(|&factor| factor <= 0))
}
