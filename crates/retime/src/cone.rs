//! The cone `{h : h·b ≥ 0 for every bound b}`, kept as lines and rays by the double description method.
//!
//! With cycle sums as the bounds, its members are the normals of the legal tile faces, and its rays the tightest ones.

use crate::checked::{combine, dot};
use crate::vector::{length, negated, primitive, unit};
use crate::{Error, Int, Vector};

#[derive(Clone)]
struct Ray {
    direction: Vector,
    /// The indices of the bounds perpendicular to it, in rising order.
    tight: Vec<usize>,
}

impl Ray {
    fn touches(&self, bound: usize) -> bool {
        self.tight.binary_search(&bound).is_ok()
    }
}

#[derive(Clone)]
pub(crate) struct Cone {
    dimensions: usize,
    bounds: Vec<Vector>,
    lines: Vec<Vector>,
    rays: Vec<Ray>,
}

impl Cone {
    pub fn new(dimensions: usize, bounds: impl IntoIterator<Item = Vector>) -> Result<Self, Error> {
        let lines = (0..dimensions).map(|axis| unit(dimensions, axis)).collect();
        let mut cone = Self { dimensions, bounds: vec![], lines, rays: vec![] };
        bounds.into_iter().try_for_each(|bound| cone.add(bound))?;
        Ok(cone)
    }

    pub fn bounds(&self) -> &[Vector] {
        &self.bounds
    }

    /// The number of dimensions that the bounds span.
    pub fn rank(&self) -> usize {
        self.dimensions - self.lines.len()
    }

    pub fn ray_count(&self) -> usize {
        self.rays.len()
    }

    /// The rays, and each line both ways.
    pub fn generators(&self) -> impl Iterator<Item = Vector> {
        let lines = self.lines.iter().flat_map(|line| [line.clone(), negated(line)]);
        lines.chain(self.rays.iter().map(|ray| ray.direction.clone()))
    }

    /// Whether some member has a positive product with every bound, so that the bounds lie in an open half-space.
    pub fn has_interior(&self) -> bool {
        (0..self.bounds.len()).all(|bound| self.rays.iter().any(|ray| !ray.touches(bound)))
    }

    /// A short member with a positive product with every bound, given that there is one.
    pub fn interior(&self) -> Result<Vector, Error> {
        if self.bounds.is_empty() {
            return Ok(unit(self.dimensions, 0));
        }
        let directions = || self.rays.iter().map(|ray| &ray.direction);
        let component = |axis: usize| directions().map(|ray| ray[axis] as f64 / length(ray)).sum();
        let centre: Vec<f64> = (0..self.dimensions).map(component).collect();
        let largest = centre.iter().fold(f64::MIN_POSITIVE, |largest, x| x.abs().max(largest));
        for bits in 0..40 {
            let rounded: Vector = centre.iter().map(|x| (x / largest * 2f64.powi(bits)).round() as Int).collect();
            if self.bounds.iter().all(|bound| dot(&rounded, bound).is_ok_and(|product| product > 0)) {
                return Ok(primitive(&rounded));
            }
        }
        Ok(primitive(&directions().try_fold(vec![0; self.dimensions], |sum, ray| combine(1, &sum, 1, ray))?))
    }

    /// The indices of the bounds that the others do not imply, given that the cone has an interior.
    pub fn essential_bounds(&self) -> Vec<usize> {
        let implies =
            |other: usize, bound: usize| self.rays.iter().all(|ray| !ray.touches(bound) || ray.touches(other));
        let gives_way = |bound, other| implies(other, bound) && (other < bound || !implies(bound, other));
        let all = 0..self.bounds.len();
        all.clone().filter(|&bound| !all.clone().any(|other| gives_way(bound, other))).collect()
    }

    /// Adds a bound. On overflow the cone stays as it was.
    pub fn add(&mut self, bound: Vector) -> Result<(), Error> {
        let products: Vec<Int> = self.lines.iter().map(|line| dot(line, &bound)).collect::<Result<_, _>>()?;
        match (0..products.len()).filter(|&line| products[line] != 0).min_by_key(|&line| products[line].abs()) {
            Some(line) => self.halve_line(line, products[line], &bound)?,
            None => self.cut_rays(&bound)?,
        }
        self.bounds.push(bound);
        Ok(())
    }

    /// Keeps the half of a line that the bound allows, and slides all else along that line onto the bound's plane.
    fn halve_line(&mut self, line: usize, product: Int, bound: &[Int]) -> Result<(), Error> {
        let half = if product > 0 { self.lines[line].clone() } else { negated(&self.lines[line]) };
        let slide = |x: &Vector| Ok(primitive(&combine(product.abs(), x, -dot(x, bound)?, &half)?));
        let others = (0..self.lines.len()).filter(|&other| other != line);
        let lines = others.map(|other| slide(&self.lines[other])).collect::<Result<_, Error>>()?;
        let index = self.bounds.len();
        let slide_ray = |ray: &Ray| Ok(Ray { direction: slide(&ray.direction)?, tight: with(&ray.tight, index) });
        self.rays = self.rays.iter().map(slide_ray).collect::<Result<_, Error>>()?;
        self.rays.push(Ray { direction: half, tight: (0..index).collect() });
        self.lines = lines;
        Ok(())
    }

    /// Drops the rays that the bound forbids, and adds one wherever it separates two neighbours.
    fn cut_rays(&mut self, bound: &[Int]) -> Result<(), Error> {
        let index = self.bounds.len();
        let products: Vec<Int> = self.rays.iter().map(|ray| dot(&ray.direction, bound)).collect::<Result<_, _>>()?;
        let mut rays = vec![];
        for (ray, &product) in self.rays.iter().zip(&products) {
            if product == 0 {
                rays.push(Ray { direction: ray.direction.clone(), tight: with(&ray.tight, index) });
            } else if product > 0 {
                rays.push(ray.clone());
                for (lost, &deficit) in self.rays.iter().zip(&products).filter(|(_, product)| **product < 0) {
                    let Some(shared) = self.shared_by_neighbours(ray, lost) else { continue };
                    let direction = primitive(&combine(product, &lost.direction, -deficit, &ray.direction)?);
                    rays.push(Ray { direction, tight: with(&shared, index) });
                }
            }
        }
        self.rays = rays;
        Ok(())
    }

    /// The bounds that both rays touch, unless a third ray touches them all too.
    fn shared_by_neighbours(&self, first: &Ray, second: &Ray) -> Option<Vec<usize>> {
        let shared: Vec<usize> = first.tight.iter().copied().filter(|&bound| second.touches(bound)).collect();
        let mut touching = self.rays.iter().filter(|ray| shared.iter().all(|&bound| ray.touches(bound)));
        (shared.len() + 2 >= self.rank() && touching.nth(2).is_none()).then_some(shared)
    }
}

fn with(tight: &[usize], bound: usize) -> Vec<usize> {
    [tight, &[bound]].concat()
}
