//! The memory that temporaries take.
//!
//! A temporary has a copy for each iteration that it is private to, and its storage holds all the copies in a tile.
//! So that is at most what a tile of one point needs, times the sizes of the strips around it. A window that slides
//! with a strip grows along a second side, which is counted at its full length from the start.

use crate::affine::{Range, ScheduleDim, Scope};
use crate::schedule::{Amount, Schedule, Strip, Term};
use isl::{Dim, Formula, Result, Set};
use region::{Dimension, VarId, names};

/// The storage of one temporary, on one thread.
pub struct Buffer {
    pub variable: VarId,
    /// Its bytes if each strip around it has one value.
    pub least: Amount,
    /// The bytes of one copy.
    pub copy: Amount,
    /// The strips on the way down to it.
    strips: Vec<Strip>,
}

impl Buffer {
    /// How many times its least bytes it takes if all strips have their full sizes. None outside all tiles.
    pub fn growth(&self) -> Option<f64> {
        self.strips.iter().map(|strip| strip.size as f64).reduce(|all, size| all * size)
    }

    /// Its bytes for each value of a strip along `dim`, if the other strips on the way to it have their full sizes.
    pub fn for_each(&self, dim: &ScheduleDim) -> Amount {
        let (mut bytes, mut seen) = (self.least.clone(), vec![dim]);
        for strip in &self.strips {
            if !seen.contains(&&strip.dim) {
                seen.push(&strip.dim);
                bytes.0.iter_mut().for_each(|term| term.factor *= strip.size as f64);
            }
        }
        bytes
    }
}

/// Those of the temporaries that get their storage within `schedule`.
pub fn buffers(scope: &Scope, schedule: &Schedule) -> Result<Vec<Buffer>> {
    let (inside, strips) = match schedule {
        Schedule::Loop { dim, .. } => (scope.step(dim), &[][..]),
        Schedule::Tiles { strips, .. } => (strips.iter().try_fold(scope.clone(), within)?, &strips[..]),
        _ => (scope.clone(), &[][..]),
    };
    let mut found = Vec::new();
    for child in schedule.children() {
        found.extend(buffers(&inside, child)?);
    }
    found.iter_mut().for_each(|buffer| _ = buffer.strips.splice(..0, strips.iter().cloned()));
    if let Schedule::Scratch { variable, body } = schedule {
        let (temporary, sides) = (&scope.kernel.variables[variable.0], sides(scope, &body.statements(), *variable)?);
        let bytes = |sides: &[Range]| {
            let sides = sides.iter().filter(|side| side.last != Formula::Int(0)).cloned().collect();
            Amount(vec![Term { factor: temporary.ty.bytes() as f64, sides }])
        };
        let copy =
            bytes(&sides[temporary.dimensions.iter().take_while(|each| **each == Dimension::of_copies()).count()..]);
        found.push(Buffer { variable: *variable, least: bytes(&sides), copy, strips: Vec::new() });
    }
    Ok(found)
}

fn within<'k>(scope: Scope<'k>, strip: &Strip) -> Result<Scope<'k>> {
    let (k, size) = (scope.level(), strip.size);
    scope.strip(&strip.dim).given(&format!("[lo{k}, hi{k}] -> {{ : hi{k} - lo{k} < {size} }}").parse()?)
}

/// The sides of the storage, of which each strip will stretch one.
fn sides(scope: &Scope, users: &[usize], variable: VarId) -> Result<Vec<Range>> {
    let arity = scope.kernel.variables[variable.0].dimensions.len();
    let measure = |scope: Scope| {
        let touched = scope.touched(users, variable)?;
        (0..arity).map(|d| widest(&touched, d)).collect::<Result<Vec<Range>>>()
    };
    let mut sides = measure(scope.thinnest())?;
    if (1..arity).contains(&scope.strips()) {
        let full = measure(scope.everywhere())?;
        let mut growing: Vec<usize> = (0..arity).filter(|&d| full[d].last != sides[d].last).collect();
        growing.sort_by_key(|&d| sides[d].last != Formula::Int(0));
        growing.into_iter().skip(scope.strips()).for_each(|d| sides[d] = full[d].clone());
    }
    Ok(sides)
}

/// From zero to the most by which two subscripts differ in one dimension, in any iteration of the loops around.
fn widest(touched: &[Set], dimension: usize) -> Result<Range> {
    let mut all: Set = "{ [x] : false }".parse()?;
    for set in touched {
        let line = set.project_out(Dim::SET, dimension + 1, set.dim(Dim::SET)? - dimension - 1)?;
        all = all.union(&line.project_out(Dim::SET, 0, dimension)?.reset_name()?.remove_divs()?)?.coalesce()?;
    }
    let mut distances = all.to_all(&all)?.wrap()?.flatten()?.apply(&"{ [a, b] -> [b - a] : b >= a }".parse()?)?;
    for k in (0..distances.dim(Dim::Param)?).rev() {
        if names::parameter(&distances.dim_name(Dim::Param, k)?).is_err() {
            distances = distances.project_out(Dim::Param, k, 1)?;
        }
    }
    let last = match distances.dim_max_val(0).and_then(|most| most.to_i64()) {
        Ok(most) => Formula::Int(most),
        Err(_) => Range::of(&[distances], 0)?.last,
    };
    Ok(Range { first: Formula::Int(0), last })
}
