//! Loops that run a slice of a statement, and mark what it touches.

use super::ast::{Visitor, write_schedule};
use crate::c::{Block, Expr, Stmt, call};
use crate::source::{Mark, Translator};
use isl::{Dim, Formula, Result, Set};
use region::{Node, VarId};
use std::collections::BTreeMap;

pub(crate) struct Slices<'a> {
    pub body: &'a [Node],
    /// The dimension of the translator's statement for each coordinate of a point.
    pub used: &'a [usize],
    /// Whether only the points that `sample` takes are run.
    pub is_sampled: bool,
}

impl Slices<'_> {
    pub fn over(self, points: &Set, source: &Translator, marks: BTreeMap<VarId, Mark>) -> Result<Block> {
        let schedule = points.coalesce()?.set_name("S")?.identity()?.reset_name(Dim::Out)?.to_union()?;
        write_schedule(&schedule, &"{ : }".parse()?, &mut (self, Translator { marks, ..source.clone() }))
    }
}

impl Visitor for (Slices<'_>, Translator<'_>) {
    fn visit(&mut self, out: &mut Block, _: &str, coordinates: &[Formula]) {
        let ((slices, source), mut body) = (&*self, Block::new());
        body.constants(slices.used.iter().zip(coordinates).map(|(&d, value)| (source.counter(d), Expr::from(value))));
        body.append(source.nodes(slices.body));
        if slices.is_sampled {
            out.when(call!("stayput_has_enough", "sample"), Stmt::Return(None));
        }
        out.guarded(slices.is_sampled.then(|| call!("stayput_takes", "sample")), body);
    }
}
