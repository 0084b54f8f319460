//! A tile, and what crosses its faces.
//!
//! Let the rows of `H` be the face normals `h_k`, and let `f_k` be the total of the delays across face `k`. A tile of
//! volume `V` that spans `t_k` levels of `h_k·i` has `Π t_k = V·|det H|`, and sends `V·Σ f_k/t_k` values. That is least
//! when `t_k` is proportional to `f_k`, and is then `V^(1 − 1/n)` times the cost `n·(Π f_k / |det H|)^(1/n)`.

use crate::checked::dot;
use crate::vector::{cofactors, determinant, to_real};
use crate::{Graph, Int, Vector};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// Independent, one for each dimension.
    pub normals: Vec<Vector>,
    /// The total of the delays across each face.
    pub crossings: Vec<Int>,
}

impl Tile {
    /// The tile with these normals for a graph's delays as they stand. `None` if the normals are no basis, or if a
    /// delay crosses a face backwards.
    pub fn with_normals(graph: &Graph, normals: &[Vector]) -> Option<Self> {
        let dimensions = graph.dimensions();
        let square = normals.len() == dimensions && normals.iter().all(|normal| normal.len() == dimensions);
        if !square || to_real(&determinant(normals)) == 0.0 {
            return None;
        }
        let crossing = |normal: &Vector| {
            let add = |sum: Int, delay: &Vector| sum.checked_add(dot(normal, delay).ok().filter(|&part| part >= 0)?);
            graph.delays().try_fold(0, add)
        };
        Some(Self { normals: normals.to_vec(), crossings: normals.iter().map(crossing).collect::<Option<_>>()? })
    }

    /// Values sent per tile over `volume^(1 − 1/n)`, at the best proportions. In the plane, this is the communication
    /// per square root of area (CPSRA). It is zero if nothing crosses some face, since tiles can then be endless strips.
    pub fn cost(&self) -> f64 {
        let dimensions = self.normals.len() as f64;
        let log_product: f64 = self.crossings.iter().map(|&crossing| (crossing as f64).ln()).sum();
        dimensions * ((log_product - to_real(&determinant(&self.normals)).abs().ln()) / dimensions).exp()
    }

    /// The edge vectors of the best tile of volume 1, each leading across its face. `None` if the cost is zero.
    pub fn sides(&self) -> Option<Vec<Vec<f64>>> {
        let scale = self.normals.len() as f64 / self.cost() / to_real(&determinant(&self.normals));
        let side = |(face, &crossing): (usize, &Int)| {
            cofactors(&self.normals, face).iter().map(|x| to_real(x) * crossing as f64 * scale + 0.0).collect()
        };
        (!self.crossings.contains(&0)).then(|| self.crossings.iter().enumerate().map(side).collect())
    }
}
