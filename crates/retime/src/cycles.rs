//! The cone of a graph's cycle sums, found without enumerating cycles.
//!
//! No retiming changes a cycle's sum, so a face with normal `h` is legal only if `h·sum ≥ 0` for every cycle. That is
//! a test for a negative cycle under the lengths `h·d`. Each cycle that fails a normal cuts down the cone of normals
//! still in question, until all its rays pass. In the plane this turns `h` perpendicular to each new cycle in turn.

use crate::checked::{Inverse, combine, dot, unimodular_columns};
use crate::cone::Cone;
use crate::network::{CycleArcs, feasible, tight_cycle};
use crate::vector::{degrees_between, is_zero, primitive};
use crate::witness::Cycle;
use crate::{Error, Graph, Int, Vector};
use num_integer::Integer;
use std::collections::HashSet;

/// The number of faces can grow exponentially with the dimensions. These limits are never reached in the plane.
const RAYS_TO_DECIDE_LEGALITY: usize = 5000;
const RAYS_TO_FIND_OUTERMOST: usize = 300;

impl Cycle {
    fn new(graph: &Graph, mut edges: CycleArcs) -> Self {
        let first = (0..edges.len()).min_by_key(|&place| edges[place]).unwrap_or(0);
        edges.rotate_left(first);
        let members = || edges.iter().map(|&edge| &graph.edges()[edge]);
        let sum = (0..graph.dimensions()).map(|axis| members().map(|edge| edge.delay[axis]).sum()).collect();
        Self { nodes: members().map(|edge| graph.names()[edge.from].clone()).collect(), sum, edges }
    }
}

/// What is known of the cycles of a legal graph.
pub(crate) struct Cycles {
    /// The normals that the known cycles allow. Its bounds are their sums, in order.
    pub normals: Cone,
    known: Vec<Cycle>,
    /// A primitive normal with a positive product with the sum of every cycle, known or not.
    time: Vector,
}

impl Cycles {
    pub fn of_legal(graph: &Graph) -> Result<Self, Error> {
        let mut cycles = Self { normals: Cone::new(graph.dimensions(), [])?, known: vec![], time: vec![] };
        loop {
            cycles.time = cycles.normals.interior()?;
            let arcs = graph.arcs_across(&cycles.time)?;
            let found = feasible(graph.nodes(), &arcs).map_or_else(Some, |potential| tight_cycle(&arcs, &potential));
            let Some(cycle) = found.map(|edges| Cycle::new(graph, edges)) else { return Ok(cycles) };
            if is_zero(&cycle.sum) {
                return Err(Error::ZeroCycle(cycle));
            }
            cycles.add(cycle)?;
            if !cycles.normals.has_interior() {
                return Err(Error::OpposedCycles(fewest_opposed(graph.dimensions(), cycles.known)?));
            }
            if cycles.normals.ray_count() > RAYS_TO_DECIDE_LEGALITY {
                return Err(Error::TooManyFaces);
            }
        }
    }

    fn add(&mut self, cycle: Cycle) -> Result<(), Error> {
        self.normals.add(primitive(&cycle.sum))?;
        self.known.push(cycle);
        Ok(())
    }

    /// Adds cycles until they span the cone of all cycle sums. False if that cone has too many faces to finish.
    pub fn find_outermost(&mut self, graph: &Graph) -> Result<bool, Error> {
        let mut legal = HashSet::new();
        while self.normals.ray_count() <= RAYS_TO_FIND_OUTERMOST {
            let Some(normal) = self.normals.generators().find(|normal| !legal.contains(normal)) else {
                return Ok(true);
            };
            match feasible(graph.nodes(), &graph.arcs_across(&normal)?) {
                Ok(_) => _ = legal.insert(normal),
                Err(edges) => self.add(Cycle::new(graph, edges))?,
            }
        }
        Ok(false)
    }

    pub fn outermost(&self) -> Vec<Cycle> {
        self.normals.essential_bounds().into_iter().map(|index| self.known[index].clone()).collect()
    }

    /// The widest angle between two outermost cycles, in degrees.
    pub fn spread(&self) -> f64 {
        let sums: Vec<&Vector> = self.normals.essential_bounds().iter().map(|&index| &self.known[index].sum).collect();
        sums.iter().flat_map(|a| sums.iter().map(|b| degrees_between(a, b))).fold(0.0, f64::max)
    }

    /// Legal normals of determinant ±1, for which any integer face offsets are a whole-vector retiming.
    ///
    /// They complete the time direction to a basis, with each other member tilted towards it until it is legal.
    pub fn unimodular_normals(&self, graph: &Graph) -> Result<Vec<Vector>, Error> {
        let mut normals = Inverse::of(&unimodular_columns(&self.time)?)?.columns;
        for normal in &mut normals[1..] {
            let tilt = |sum: &[Int], normal: &[Int]| Ok(Integer::div_ceil(&-dot(normal, sum)?, &dot(&self.time, sum)?));
            let tilts = self.known.iter().map(|cycle| tilt(&cycle.sum, normal)).collect::<Result<Vec<_>, Error>>()?;
            *normal = combine(1, normal, tilts.into_iter().max().unwrap_or(0), &self.time)?;
            while let Err(edges) = feasible(graph.nodes(), &graph.arcs_across(normal)?) {
                *normal = combine(1, normal, tilt(&Cycle::new(graph, edges).sum, normal)?, &self.time)?;
            }
        }
        Ok(normals)
    }
}

/// Drops every cycle without which the others still fit in no open half-space.
fn fewest_opposed(dimensions: usize, mut cycles: Vec<Cycle>) -> Result<Vec<Cycle>, Error> {
    for index in (0..cycles.len()).rev() {
        let dropped = cycles.remove(index);
        if Cone::new(dimensions, cycles.iter().map(|cycle| primitive(&cycle.sum)))?.has_interior() {
            cycles.insert(index, dropped);
        }
    }
    cycles.sort_by_key(|cycle| cycle.edges[0]);
    Ok(cycles)
}
