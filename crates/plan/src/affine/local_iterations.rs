//! The instances that fall to a rank, as bounds that stand at the corners of its box.

use super::dimension::ScheduleDim;
use super::function::Affine;
use std::collections::BTreeMap;

/// The parameter that holds the greatest number of time steps in a time tile.
pub const TIME_TILE_STEPS: &str = "depth";

/// `function <= hi + slope * name` on an upper bound, and `function >= lo + slope * name` on a lower one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub function: Affine,
    pub grid_axis: usize,
    pub upper: bool,
    /// The slope and the name of a parameter.
    pub moves: Option<(i64, String)>,
}

/// The bounds around each statement. The outermost ranks have their outer corners far away, so boxes cover everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalIterations(pub BTreeMap<usize, Vec<Bound>>);

impl LocalIterations {
    /// The instances whose virtual processors lie in the rank's box.
    pub fn home(grid: &[ScheduleDim]) -> LocalIterations {
        let mut home = LocalIterations::default();
        for (grid_axis, axis) in grid.iter().enumerate() {
            home.add(axis, grid_axis, false, None);
            home.add(axis, grid_axis, true, None);
        }
        home
    }

    pub(crate) fn add(&mut self, axis: &ScheduleDim, grid_axis: usize, upper: bool, moves: Option<(i64, &str)>) {
        for (statement, function) in &axis.0 {
            let moves = moves.filter(|moves| moves.0 != 0).map(|(slope, name)| (slope, name.to_owned()));
            self.0.entry(*statement).or_default().push(Bound { function: function.clone(), grid_axis, upper, moves });
        }
    }

    /// What falls to all ranks together that differ from this one only along some axes of the grid.
    pub fn without(&self, grid_axes: &[usize]) -> LocalIterations {
        let mut wider = self.clone();
        wider.0.values_mut().for_each(|bounds| bounds.retain(|bound| !grid_axes.contains(&bound.grid_axis)));
        wider
    }

    /// The function that the lower bound along a grid axis measures.
    pub(crate) fn lower_axis(&self, grid_axis: usize) -> ScheduleDim {
        let lower = |bounds: &[Bound]| {
            bounds.iter().find(|bound| bound.grid_axis == grid_axis && !bound.upper).map(|bound| bound.function.clone())
        };
        ScheduleDim(self.0.iter().filter_map(|(s, bounds)| Some((*s, lower(bounds)?))).collect())
    }
}
