//! The variables and parameters of one run of nodes.

use super::options::Options;
use super::parameters::Parameters;
use super::quasi_affine::{Atom, QuasiAffine};
use super::refusal::{Refusal, Result};
use crate::analysis::liveness::Variables;
use crate::{BinaryOp, Expr, ExprKind, Home, Loop, Memory, Span, Type, VarId, Variable};
use std::collections::BTreeMap;

/// What every stage needs: the variables, and the parameters with all that is assumed of them.
pub struct State {
    pub variables: Vec<Variable>,
    /// Those that the run writes or declares.
    pub written: Variables,
    /// Becomes [`Kernel::origins`](crate::Kernel::origins).
    pub origins: BTreeMap<VarId, VarId>,
    pub memory: Memory,
    pub parameters: Parameters,
    pub options: Options,
    loop_count: usize,
}

impl State {
    pub fn new(variables: Vec<Variable>, memory: Memory, options: Options) -> Result<State> {
        let (written, origins) = Default::default();
        Ok(State { variables, written, origins, memory, parameters: Parameters::new()?, options, loop_count: 0 })
    }

    /// A loop with a number that no other has.
    pub fn add_loop(&mut self, counter: String, span: Span) -> (usize, Loop) {
        self.loop_count += 1;
        (self.loop_count, Loop::new(counter, span))
    }

    /// Assumes an invariant comparison, which the analysis need not understand.
    pub fn assume(&mut self, test: Expr) -> isl::Result<()> {
        let truth = QuasiAffine::from(Atom::Parameter(self.parameters.intern(&test, &self.variables)));
        self.parameters.restrict(&truth.is(BinaryOp::Eq, 1).set(0)?.params()?)
    }

    /// Whether `variable` is small enough to be local to a statement, and need not begin as zeros.
    pub fn can_be_local(&self, variable: VarId, zeroed: &Variables) -> bool {
        let known = &self.variables[variable.0];
        (known.dimensions.is_empty() || known.home == Home::Local && known.is_small()) && !zeroed.contains(&variable)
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
    pub fn expr(&self, value: &QuasiAffine, dimension: &dyn Fn(usize) -> Expr) -> Expr {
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
