//! The instances within some loops and conditions, and a statement that is still being built.

use super::quasi_affine::QuasiAffine;
use super::refusal::Result;
use crate::{Access, Loop, Node, Remark, Span, VarId};
use isl::Set;

/// The loops and conditions around a node. The sets of a scope have no names.
#[derive(Clone)]
pub struct Scope {
    pub domain: Set,
    /// For each dimension, the loop's counter and its value.
    pub counters: Vec<(VarId, QuasiAffine)>,
    /// The loops with a number that tells them apart.
    pub loops: Vec<(usize, Loop)>,
}

impl Scope {
    pub fn outermost() -> Result<Scope> {
        Ok(Scope { domain: "{ [] }".parse()?, counters: Vec::new(), loops: Vec::new() })
    }

    pub fn depth(&self) -> usize {
        self.counters.len()
    }

    pub fn counter(&self, variable: VarId) -> Option<&QuasiAffine> {
        self.counters.iter().find(|(counter, _)| *counter == variable).map(|(_, value)| value)
    }

    /// The scopes in which a condition `holds` and in which it does not.
    pub fn split(&self, holds: &Set) -> Result<[Scope; 2]> {
        let [then, otherwise] = [self.domain.intersect(holds)?, self.domain.subtract(holds)?];
        Ok([then.coalesce()?, otherwise.coalesce()?].map(|domain| Scope { domain, ..self.clone() }))
    }
}

/// A statement that has no number yet, so its sets and maps have no names.
#[derive(Clone)]
pub struct Draft {
    pub span: Span,
    pub loops: Vec<(usize, Loop)>,
    pub domain: Set,
    pub body: Vec<Node>,
    pub accesses: Vec<Access>,
    /// Set if a smaller kernel would see more of this statement, with what to say about it.
    pub coarse: Option<Remark>,
}

impl Draft {
    pub fn touches(&self, variable: VarId, write: bool) -> bool {
        self.accesses.iter().any(|access| access.variable == variable && access.write == write)
    }

    /// The number of loops that it shares with `other`.
    pub fn shared_loops(&self, other: &Draft) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a.0 == b.0).count()
    }
}
