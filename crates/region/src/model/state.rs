//! What the passes over one run of nodes share.

use super::Options;
use super::inspect::Inspected;
use super::linear::{Atom, Linear};
use super::liveness::Variables;
use super::parameters::Parameters;
use super::rotation::Samples;
use crate::{Access, Expr, ExprKind, Home, Loop, Memory, Node, Remark, Span, Type, VarId, Variable};
use isl::Set;
use std::collections::BTreeMap;

/// Why something is not modelled.
#[derive(Debug)]
pub enum Refusal {
    /// An expression is not affine. The caller treats it as data, or says why it cannot.
    NotAffine,
    /// The remark's span is that of the node to blame.
    Because(Box<Remark>),
    /// Likewise, for a subscript whose range is not known.
    Unbounded(Box<Remark>),
    /// It has too many statements.
    TooLarge,
    OverBudget,
    Isl(isl::Error),
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl From<isl::Error> for Refusal {
    fn from(error: isl::Error) -> Refusal {
        if error == isl::Error::Budget { Refusal::OverBudget } else { Refusal::Isl(error) }
    }
}

impl From<Remark> for Refusal {
    fn from(remark: Remark) -> Refusal {
        Refusal::Because(Box::new(remark))
    }
}

/// The loops and conditions around a node. The sets of a scope have no names.
#[derive(Clone)]
pub struct Scope {
    pub domain: Set,
    /// For each dimension, the loop's counter and its value.
    pub counters: Vec<(VarId, Linear)>,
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

    pub fn counter(&self, variable: VarId) -> Option<&Linear> {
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

pub struct State {
    pub variables: Vec<Variable>,
    pub written: Variables,
    pub parameters: Parameters,
    /// For each local of the run, the number of modelled loops around its declaration.
    pub declared: BTreeMap<VarId, usize>,
    /// Flat arrays whose subscripts were computed in 32 unsigned bits, with the number of dimensions that came of them.
    pub narrow: BTreeMap<VarId, usize>,
    pub loop_count: usize,
    pub options: Options,
    pub inspected: Vec<Inspected>,
    /// For each array whose length is guessed, the scalar for that length and the places that rely on it.
    pub speculated: BTreeMap<VarId, (VarId, Vec<Span>)>,
    pub origins: BTreeMap<VarId, VarId>,
    pub memory: Memory,
    /// The pointers that the run changes.
    pub moving: Variables,
    /// The local arrays that begin as zeros.
    pub zeroed: Variables,
    /// The conditions on the later copies of the bodies of unrolled loops.
    pub copies: Vec<Expr>,
    /// The tests of which copy ran last.
    pub endings: Vec<Expr>,
    /// For each cycle of integers in those loops.
    pub samples: Vec<Samples>,
    /// For each array, its different first subscripts; `None` once one of them is not invariant.
    pub planes: BTreeMap<VarId, Option<Vec<Linear>>>,
}

impl State {
    pub fn new(variables: Vec<Variable>, memory: Memory, options: Options) -> Result<State> {
        Ok(State {
            variables,
            written: Variables::new(),
            parameters: Parameters::new()?,
            declared: BTreeMap::new(),
            narrow: BTreeMap::new(),
            loop_count: 0,
            options,
            inspected: Vec::new(),
            speculated: BTreeMap::new(),
            origins: BTreeMap::new(),
            memory,
            moving: Variables::new(),
            zeroed: Variables::new(),
            copies: Vec::new(),
            endings: Vec::new(),
            samples: Vec::new(),
            planes: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, variable: Variable) -> VarId {
        self.variables.push(variable);
        VarId(self.variables.len() - 1)
    }

    /// A new variable like `model`, which the user's program cannot see.
    pub fn add_like(&mut self, model: VarId, home: Home) -> VarId {
        let model = self.variables[model.0].clone();
        self.add(Variable { home, spelling: None, may_alias: false, record: None, observed: false, ..model })
    }

    /// A new scalar, which the user's program cannot see.
    pub fn add_scalar(&mut self, name: String, ty: Type, home: Home) -> VarId {
        self.add(Variable::hidden(name, ty, home))
    }

    /// A new variable for which the user's code passes `origin`.
    pub fn add_alias(&mut self, origin: VarId, variable: Variable) -> VarId {
        let alias = self.add(variable);
        self.origins.insert(alias, origin);
        alias
    }

    pub fn name(&self, variable: VarId) -> &str {
        &self.variables[variable.0].name
    }

    pub fn is_fixed(&self, variable: VarId) -> bool {
        let known = &self.variables[variable.0];
        known.dimensions.is_empty() && known.home == Home::Program && !self.written.contains(&variable)
    }

    pub fn is_invariant(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            ExprKind::Load(place) => !self.is_fixed(place.variable),
            kind => matches!(kind, ExprKind::Counter(_)),
        })
    }

    /// `value` as an expression, given one for each dimension.
    pub fn expr(&self, value: &Linear, dimension: &dyn Fn(usize) -> Expr) -> Expr {
        value.expr(&|atom| match atom {
            Atom::Parameter(k) => self.parameters.list[*k].value.clone(),
            Atom::Dimension(d) => dimension(*d),
            _ => unreachable!("only dimensions and parameters are leaves"),
        })
    }

    /// Runs `work`, and takes back its parameters and assumptions if it meets something that is not affine.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<Option<T>> {
        let before = self.parameters.clone();
        match work(self) {
            Err(Refusal::NotAffine) => {
                self.parameters = before;
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
