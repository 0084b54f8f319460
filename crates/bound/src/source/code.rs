//! The code that is bounded: a kernel, or a whole region of which some loops are in no kernel.

use super::affine::exact_bits;
use isl::{Result, Set};
use region::{Expr, ExprKind, Home, Kernel, Node, NodeKind, Parameter, Place, Region, Span, Type, VarId, Variable};
use std::collections::BTreeSet;

/// What bounds need of a [`Kernel`].
pub(crate) struct Code {
    pub span: Span,
    pub variables: Vec<Variable>,
    pub parameters: Vec<Parameter>,
    pub assumptions: Set,
    pub statements: Vec<Nest>,
}

/// What they need of a [`region::Statement`]. Its body may hold anything.
pub(crate) struct Nest {
    pub counters: Vec<String>,
    pub position: Vec<usize>,
    pub domain: Set,
    pub body: Vec<Node>,
}

impl From<&Kernel> for Code {
    fn from(kernel: &Kernel) -> Code {
        let nest = |statement: &region::Statement| Nest {
            counters: statement.loops.iter().map(|around| around.counter.clone()).collect(),
            position: statement.position.clone(),
            domain: statement.domain.clone(),
            body: statement.body.clone(),
        };
        Code {
            span: kernel.span,
            variables: kernel.variables.clone(),
            parameters: kernel.parameters.clone(),
            assumptions: kernel.assumptions.clone(),
            statements: kernel.statements.iter().map(nest).collect(),
        }
    }
}

/// The scalars that the region never assigns, in the heads of loops and in subscripts.
fn sizes(region: &Region) -> BTreeSet<VarId> {
    let (mut found, mut written) = (BTreeSet::new(), BTreeSet::new());
    let mut search = |expr: &Expr| {
        expr.walk_places(&mut |place| found.extend(place.subscripts.is_empty().then_some(place.variable)));
    };
    for node in &region.body {
        node.walk_variables(&mut |variable, write| written.extend(write.then_some(variable)));
        node.walk_places(&mut |place, _| place.subscripts.iter().for_each(&mut search));
        node.walk(&mut |inner| {
            if let NodeKind::For { .. } = inner.kind {
                inner.expressions().into_iter().for_each(&mut search);
            }
        });
    }
    let is_size =
        |id: &VarId| region.variables[id.0].home == Home::Program && exact_bits(region.variables[id.0].ty).is_some();
    found.difference(&written).copied().filter(is_size).collect()
}

impl Code {
    /// All of `region` as one statement. Taking that apart keeps only what is certain, so it still finds the affine
    /// reads of code that is not affine.
    pub fn whole(region: &Region) -> Result<Code> {
        let parameter = |variable: VarId| {
            let (Variable { name, ty, .. }, span) = (&region.variables[variable.0], region.span);
            let load = Expr { ty: *ty, kind: ExprKind::Load(Place { variable, subscripts: Vec::new(), span }) };
            Parameter { text: name.clone(), value: load.convert(Type::INDEX), measured: None }
        };
        let nest =
            Nest { counters: Vec::new(), position: vec![0], domain: "{ [] }".parse()?, body: region.body.clone() };
        Ok(Code {
            span: region.span,
            variables: region.variables.clone(),
            parameters: sizes(region).into_iter().map(parameter).collect(),
            assumptions: "{ : }".parse()?,
            statements: vec![nest],
        })
    }
}
