//! What delays cost as they stand: their spread, and the best tile for them.

use crate::cycles::Cycles;
use crate::plane::{Sector, point};
use crate::tile::Tile;
use crate::vector::is_zero;
use crate::{Error, Graph, Objective, faces};

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// The widest angle between two outermost delays, in degrees.
    pub spread: f64,
    /// Its faces lie along the outermost delays. Beyond the plane, the choice among them is a heuristic.
    pub tile: Tile,
}

impl Shape {
    /// `None` if the delays that are not zero fit in no open half-space.
    pub fn of(graph: &Graph) -> Result<Option<Self>, Error> {
        if graph.dimensions() == 2 {
            let Some(sector) = Sector::around(graph.delays().map(|delay| point(delay))) else { return Ok(None) };
            let tile = Tile::with_normals(graph, &sector.normals()).ok_or(Error::Overflow)?;
            return Ok(Some(Self { spread: sector.degrees(), tile }));
        }
        // On self-loops, each delay is a cycle sum.
        let loops = Graph::of_loops(graph.dimensions(), graph.delays().filter(|delay| !is_zero(delay)).cloned());
        let mut cycles = match Cycles::of_legal(&loops) {
            Err(Error::OpposedCycles(_)) => return Ok(None),
            other => other?,
        };
        cycles.find_outermost(&loops)?;
        let tile = faces::tile(&faces::choose(&loops, &cycles, Objective::Spread)?.best);
        Ok(Some(Self { spread: cycles.spread(), tile }))
    }

    pub fn cost(&self) -> f64 {
        self.tile.cost()
    }
}
