//! Vectors and cones in two dimensions.

use crate::vector::{degrees_between, primitive};
use crate::{Int, Vector};

pub(crate) type Point = [Int; 2];

pub(crate) fn point(vector: &[Int]) -> Point {
    [vector[0], vector[1]]
}

/// Positive if `b` lies anticlockwise of `a`.
pub(crate) fn cross(a: Point, b: Point) -> Int {
    a[0] * b[1] - a[1] * b[0]
}

pub(crate) fn inner(a: Point, b: Point) -> Int {
    a[0] * b[0] + a[1] * b[1]
}

/// `a + times·b`.
pub(crate) fn plus(a: Point, times: Int, b: Point) -> Point {
    [a[0] + times * b[0], a[1] + times * b[1]]
}

/// The angle from `a` to `b`, anticlockwise, between −180° and 180°.
pub(crate) fn turn(a: Point, b: Point) -> f64 {
    (cross(a, b) as f64).atan2(inner(a, b) as f64).to_degrees()
}

/// The cone from `low` anticlockwise to `high`, of less than 180°.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sector {
    pub low: Point,
    pub high: Point,
}

impl Sector {
    /// The narrowest sector around the vectors, or the first axis if all are zero. `None` if they span 180° or more.
    pub fn around(vectors: impl IntoIterator<Item = Point>) -> Option<Self> {
        let mut moving = vectors.into_iter().filter(|&vector| vector != [0, 0]);
        let first = moving.next().unwrap_or([1, 0]);
        let sector = moving.try_fold(Self { low: first, high: first }, |sector, vector| {
            match (cross(sector.low, vector).signum(), cross(sector.high, vector).signum()) {
                _ if sector.holds(vector) => Some(sector),
                (1, 1) => Some(Self { high: vector, ..sector }),
                (-1, -1) => Some(Self { low: vector, ..sector }),
                _ => None,
            }
        })?;
        Some(Self { low: point(&primitive(&sector.low)), high: point(&primitive(&sector.high)) })
    }

    pub fn is_flat(self) -> bool {
        cross(self.low, self.high) == 0
    }

    pub fn holds(self, vector: Point) -> bool {
        let between = cross(self.low, vector) >= 0 && cross(vector, self.high) >= 0;
        between && (!self.is_flat() || inner(self.low, vector) >= 0)
    }

    pub fn covers(self, other: Self) -> bool {
        self.holds(other.low) && self.holds(other.high)
    }

    pub fn degrees(self) -> f64 {
        degrees_between(&self.low, &self.high)
    }

    /// The inward normals of the sides. A flat sector has one side, and an axis for its other face.
    pub fn normals(self) -> Vec<Vector> {
        let second = match self.low {
            _ if !self.is_flat() => vec![self.high[1], -self.high[0]],
            [0, y] => vec![0, y.signum()],
            [x, _] => vec![x.signum(), 0],
        };
        vec![vec![-self.low[1], self.low[0]], second]
    }
}
