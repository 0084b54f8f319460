//! The instances that fall to a rank, as walls that stand at the corners of its box.

use crate::axis::{Axis, Linear};
use std::collections::BTreeMap;

/// The parameter that holds the greatest number of time steps in an epoch.
pub const DEPTH: &str = "depth";

/// `function <= hi + slope * name` on an upper wall, and `function >= lo + slope * name` on a lower one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wall {
    pub function: Linear,
    pub grid_axis: usize,
    pub upper: bool,
    /// The slope and the name of a parameter.
    pub moves: Option<(i64, String)>,
}

/// The walls around each statement. The outermost ranks have their outer corners far away, so boxes cover everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Territory(pub BTreeMap<usize, Vec<Wall>>);

impl Territory {
    /// The instances whose cells lie in the rank's box.
    pub fn home(grid: &[Axis]) -> Territory {
        let mut home = Territory::default();
        for (grid_axis, axis) in grid.iter().enumerate() {
            home.add(axis, grid_axis, false, None);
            home.add(axis, grid_axis, true, None);
        }
        home
    }

    pub(crate) fn add(&mut self, axis: &Axis, grid_axis: usize, upper: bool, moves: Option<(i64, &str)>) {
        for (statement, function) in &axis.0 {
            let moves = moves.filter(|moves| moves.0 != 0).map(|(slope, name)| (slope, name.to_owned()));
            self.0.entry(*statement).or_default().push(Wall { function: function.clone(), grid_axis, upper, moves });
        }
    }

    /// What falls to all ranks together that differ from this one only along some axes of the grid.
    pub fn without(&self, grid_axes: &[usize]) -> Territory {
        let mut wider = self.clone();
        wider.0.values_mut().for_each(|walls| walls.retain(|wall| !grid_axes.contains(&wall.grid_axis)));
        wider
    }

    /// The function that the lower wall along a grid axis measures.
    pub(crate) fn lower_axis(&self, grid_axis: usize) -> Axis {
        let lower = |walls: &[Wall]| {
            walls.iter().find(|wall| wall.grid_axis == grid_axis && !wall.upper).map(|wall| wall.function.clone())
        };
        Axis(self.0.iter().filter_map(|(s, walls)| Some((*s, lower(walls)?))).collect())
    }
}
