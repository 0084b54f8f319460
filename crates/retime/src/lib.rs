//! Retiming: shifts the statements of a loop nest against each other so that less crosses between tiles.
//!
//! A delay [`Graph`] has a node per statement, and an edge `u → v` with vector `d` when `v` uses in iteration `i + d`
//! what `u` makes in iteration `i`. A [`Retiming`] `r` turns that delay into `d + r(u) − r(v)`. Tiles must have every
//! delay in the cone of their sides, and exchange the less the narrower that cone and the shorter the delays are.
//! The model is that of Sheliga, Passos and Sha, with the tile cost of Boulet, Darte, Risset and Robert.
//!
//! ```
//! let graph = retime::text::read(r#"digraph {
//!     a -> b [delay="1,4"];  b -> a [delay="1,-2"];  b -> b [delay="1,0"];
//! }"#)?;
//! let answer = retime::solve(&graph, retime::Method::Exact(retime::Objective::Spread))?;
//! assert_eq!(answer.before.unwrap().spread.round(), 139.0);
//! assert_eq!(answer.after.spread.round(), 45.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod basis;
mod checked;
mod cone;
mod cycles;
mod error;
mod faces;
mod graph;
mod limits;
mod network;
pub mod paper;
mod plane;
mod shape;
pub mod sharing;
pub mod svg;
pub mod text;
mod tile;
mod vector;
mod whole;
mod witness;

pub use error::Error;
pub use faces::{Face, Objective};
pub use graph::{Edge, Graph, Retiming};
pub use limits::{MAX_DELAY, MAX_DIMENSIONS, MAX_EDGES, MAX_NODES};
pub use shape::Shape;
pub use tile::Tile;
pub use vector::{Int, Vector, show};
pub use witness::Cycle;

use cycles::Cycles;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact(Objective),
    /// The published algorithm, which may look at `budget` edges. It takes two dimensions only.
    Paper {
        heuristic: paper::Heuristic,
        budget: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Answer {
    /// `None` if the given delays fit in no open half-space, so that no tile suits them.
    pub before: Option<Shape>,
    pub retiming: Retiming,
    /// The delays under `retiming`.
    pub after: Shape,
    /// The widest angle between two cycle sums, in degrees. In two dimensions no retiming has a smaller spread.
    pub least_spread: f64,
    /// The cycles on the edges of the cone of all cycle sums.
    pub outermost: Vec<Cycle>,
    /// One for each dimension. The exact method shifts each face by itself, which can beat every whole-vector
    /// retiming. Under the published algorithm, they are the faces of `after`, shifted by `retiming`.
    pub faces: Vec<Face>,
    /// The tile with those faces.
    pub face_tile: Tile,
    /// Whether a counted budget cut the method short. The answer is valid all the same.
    pub out_of_budget: bool,
}

/// Retimes a graph. The same graph always gives the same answer.
pub fn solve(graph: &Graph, method: Method) -> Result<Answer, Error> {
    let mut cycles = Cycles::of_legal(graph)?;
    let complete = cycles.find_outermost(graph)?;
    let before = Shape::of(graph)?;
    let (retiming, after, faces, finished) = match method {
        Method::Exact(objective) => {
            let choice = faces::choose(graph, &cycles, objective)?;
            let found = whole::search(graph, &cycles, &choice, objective, before.as_ref())?;
            (found.retiming, found.shape, choice.best, choice.finished && found.finished)
        }
        Method::Paper { heuristic, budget } => {
            let (retiming, finished) = paper::run(graph, &cycles, heuristic, budget)?;
            let after = Shape::of(&graph.retimed(&retiming)?)?.expect("the heuristics keep the delays in a half-plane");
            let faces = faces::under(&retiming, &after.tile)?;
            (retiming, after, faces, finished)
        }
    };
    Ok(Answer {
        before,
        retiming,
        after,
        least_spread: cycles.spread(),
        outermost: cycles.outermost(),
        face_tile: faces::tile(&faces),
        faces,
        out_of_budget: !(complete && finished),
    })
}
