//! The vectors by which the searches move nodes: those that are short as the faces measure them.

use crate::checked::{Inverse, combine};
use crate::vector::{length, primitive, real_dot, unit};
use crate::{Error, Int, Vector};

/// Short vectors, one of each opposite pair, and the edges of the cone, along which a node can slide on a face.
pub(super) fn moves(normals: &[Vector]) -> Result<Vec<Vector>, Error> {
    let basis = reduced_basis(normals)?;
    let factors: &[(Int, Int)] =
        if normals.len() == 2 { &[(1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)] } else { &[(1, 1), (1, -1)] };
    let mut moves = basis.clone();
    for (index, first) in basis.iter().enumerate() {
        for second in &basis[index + 1..] {
            for &(p, q) in factors {
                moves.push(combine(p, first, q, second)?);
            }
        }
    }
    for edge in Inverse::of(normals)?.columns.iter().map(|column| primitive(column)) {
        if !moves.iter().any(|known| *known == edge || known.iter().zip(&edge).all(|(x, y)| *x == -y)) {
            moves.push(edge);
        }
    }
    Ok(moves)
}

/// A basis of the integer vectors in which none gets shorter by adding another, as in Gauss's reduction.
fn reduced_basis(normals: &[Vector]) -> Result<Vec<Vector>, Error> {
    const PASSES: usize = 64;
    let dimensions = normals.len();
    let product = |a: &Vector, b: &Vector| -> f64 {
        normals.iter().map(|normal| real_dot(normal, a) * real_dot(normal, b) / length(normal).powi(2)).sum()
    };
    let mut basis: Vec<Vector> = (0..dimensions).map(|axis| unit(dimensions, axis)).collect();
    for _ in 0..PASSES {
        let before = basis.clone();
        for (a, b) in (0..dimensions).flat_map(|a| (0..dimensions).map(move |b| (a, b))).filter(|(a, b)| a != b) {
            let ratio = product(&basis[a], &basis[b]) / product(&basis[b], &basis[b]);
            if ratio.abs() > 0.51 {
                basis[a] = combine(1, &basis[a], (-ratio).round() as Int, &basis[b])?;
            }
        }
        if basis == before {
            break;
        }
    }
    Ok(basis)
}
