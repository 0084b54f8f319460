//! The least Brascamp-Lieb exponents, by the simplex method in exact arithmetic.

use crate::subspace::{Demand, eliminate, normalised};
use count::{Rational, rational};
use num_traits::{Signed, Zero};

/// Exponents that meet the `demands` at the least total cost. Of several such choices it takes a central one,
/// since even exponents give the best constant. `None` if there are none. Costs are positive.
pub(super) fn least(demands: &[Demand], costs: &[Rational]) -> Option<Vec<Rational>> {
    let mut corners = Vec::new();
    for (index, tilt) in (0..costs.len()).flat_map(|index| [(index, 999), (index, 1001)]) {
        let mut tilted = costs.to_vec();
        tilted[index] *= rational(tilt) / rational(1000);
        let corner = solve(demands, &tilted)?;
        if !corners.contains(&corner) {
            corners.push(corner);
        }
    }
    let mean = |index| corners.iter().map(|corner| &corner[index]).sum::<Rational>() / rational(corners.len() as i64);
    Some((0..costs.len()).map(mean).collect())
}

/// Solves the dual problem, for which zero is feasible, with Bland's rule. The prices of its slacks are the exponents.
fn solve(demands: &[Demand], costs: &[Rational]) -> Option<Vec<Rational>> {
    let (count, width) = (costs.len(), demands.len() + costs.len());
    let row = |index: usize| -> Vec<Rational> {
        let images = demands.iter().map(|demand| rational(demand.images[index] as i64));
        let slacks = (0..count).map(|slack| rational((slack == index).into()));
        images.chain(slacks).chain([costs[index].clone()]).collect()
    };
    let mut rows: Vec<_> = (0..count).map(row).collect();
    let mut basis: Vec<usize> = (demands.len()..width).collect();
    let mut prices: Vec<_> = demands.iter().map(|demand| rational(-(demand.dimension as i64))).collect();
    prices.resize(width + 1, Rational::zero());
    while let Some(column) = prices[..width].iter().position(Signed::is_negative) {
        let limiting = (0..count).filter(|&index| rows[index][column].is_positive());
        let leaving = limiting.min_by_key(|&index| (&rows[index][width] / &rows[index][column], basis[index]))?;
        let pivot = normalised(&rows[leaving], column);
        rows.iter_mut().chain([&mut prices]).for_each(|row| eliminate(row, &pivot, column));
        (rows[leaving], basis[leaving]) = (pivot, column);
    }
    Some(prices[demands.len()..width].to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subspace::{Subspace, demands};

    fn exponents(kernels: &[&[[i64; 3]]]) -> Option<String> {
        let span = |vectors: &&[[i64; 3]]| {
            Subspace::span(3, &vectors.iter().map(|vector| vector.to_vec()).collect::<Vec<_>>())
        };
        let demands = demands(3, &kernels.iter().map(span).collect::<Vec<_>>())?;
        least(&demands, &vec![rational(1); kernels.len()]).map(|all| crate::notation::join(all, " "))
    }

    #[test]
    fn known_inequalities_come_out() {
        assert_eq!(exponents(&[&[[1, 0, 0]], &[[0, 1, 0]], &[[1, 1, 2]]]).unwrap(), "1/2 1/2 1/2");
        assert_eq!(exponents(&[&[[1, 0, 0]], &[[0, 1, 0]], &[[1, 1, 0]]]).unwrap(), "2/3 2/3 2/3");
        assert_eq!(exponents(&[&[[1, 0, 0]], &[[0, 1, 0], [0, 0, 1]]]).unwrap(), "1 1");
    }

    #[test]
    fn a_shared_direction_or_an_endless_lattice_gives_nothing() {
        assert_eq!(exponents(&[&[[1, 0, 0]], &[[1, 0, 0], [0, 1, 0]]]), None);
        assert_eq!(exponents(&[&[[1, 0, 0]], &[[0, 1, 0]], &[[0, 0, 1]], &[[1, 1, 1]]]), None);
    }
}
