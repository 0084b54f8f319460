//! From statements to a [`Region`].
//!
//! An expression becomes a [`Value`]. Whatever must run before it, such as the loop of a `SUM`, is emitted to the
//! list that is being built. A statement whose lowering fails becomes an opaque node, with the reason.
//!
//! What only gfortran knows, such as the bounds of an allocatable array, is a variable of the region whose spelling is
//! an inquiry. What is likely but not certain about those is a guard, which each call tests.

mod assignment;
mod bounds;
mod build;
mod constants;
mod designator;
mod expression;
mod finish;
mod folding;
mod hazard;
mod inline;
mod inquiry;
mod intrinsics;
mod linear;
mod loops;
mod power;
mod reductions;
mod shifts;
mod statement;
mod value;

use crate::hpf::Directives;
use crate::markers::Marked;
use crate::splice_points::{Passing, SplicePoints};
use crate::syntax::{File, untangle};
use crate::tree::ScopeId;
use build::{is_constant, load, place};
use designator::Entity;
use region::{Dimension, Expr, ExprKind, Home, Node, NodeKind, Region, Span, VarId, Variable};
use std::collections::{BTreeMap, BTreeSet};
use value::{Sort, Value};

/// A result, or why the statement stays as written.
type Lowered<T> = Result<T, String>;

/// The operands and inlined statements that one statement of the region may take.
const FUEL: usize = 200_000;
/// How many constants, bounds and procedures may lead to each other.
const DEEPEST: usize = 64;
/// An expression of at most this many operations is repeated, rather than kept in a variable.
const LARGEST_REPEATED: usize = 40;

/// A `BLOCK` or an inlined procedure, whose variables are locals of the region.
#[derive(Default)]
struct Frame {
    scope: ScopeId,
    /// Its variables so far. `None` is an absent argument.
    entities: BTreeMap<String, Option<Entity>>,
    declared: Vec<VarId>,
}

struct Lowering<'a> {
    file: &'a File<'a>,
    directives: &'a Directives,
    layouts: Vec<region::Layout>,
    /// The scope of the user's statement, in which variables are spelled.
    site: ScopeId,
    /// The scope whose text is being lowered.
    scope: ScopeId,
    /// Names that hide those of the scope: indices, and the arguments of a statement function.
    indices: Vec<(String, Value)>,
    frames: Vec<Frame>,
    variables: Vec<Variable>,
    /// The program's variables, by the identity of what they stand for.
    known: BTreeMap<String, VarId>,
    constants: BTreeMap<String, Value>,
    bounds: bounds::Bounds,
    splice_points: SplicePoints,
    /// The list that is being built, and the span of new nodes.
    out: Vec<Node>,
    span: Span,
    /// The construct name and the counters of each loop around.
    loops: Vec<(String, Vec<String>)>,
    /// The last names of all that the region's statements assign.
    assigned: BTreeSet<String>,
    /// The program's variables that end in one of those.
    varying: BTreeSet<VarId>,
    /// The names that opaque statements may read.
    exposed: BTreeSet<String>,
    /// The variables that only this procedure's own statements can reach, with their names.
    private: BTreeMap<VarId, String>,
    is_inlining: bool,
    is_conditional: bool,
    depth: usize,
    fuel: usize,
}

pub fn region(file: &File, directives: &Directives, marked: &Marked) -> (Region, SplicePoints) {
    let statements = untangle(file, marked.scope, marked.statements);
    let mut lowering = Lowering {
        file,
        directives,
        layouts: Vec::new(),
        site: marked.scope,
        scope: marked.scope,
        indices: Vec::new(),
        frames: Vec::new(),
        variables: Vec::new(),
        known: BTreeMap::new(),
        constants: BTreeMap::new(),
        bounds: bounds::Bounds::default(),
        splice_points: SplicePoints::default(),
        out: Vec::new(),
        span: marked.span,
        loops: Vec::new(),
        assigned: crate::usage::assigned(&statements),
        varying: BTreeSet::new(),
        exposed: BTreeSet::new(),
        private: BTreeMap::new(),
        is_inlining: false,
        is_conditional: false,
        depth: 0,
        fuel: FUEL,
    };
    let body = lowering.own_list(&statements);
    lowering.finish(marked, body)
}

impl Lowering<'_> {
    fn spend(&mut self) -> Lowered<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or("it is too large")?;
        Ok(())
    }

    fn node(&self, kind: NodeKind) -> Node {
        Node { span: self.span, kind }
    }

    fn emit(&mut self, kind: NodeKind) {
        self.out.push(self.node(kind));
    }

    /// The result of `work`, and the nodes that it emits.
    fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, Vec<Node>)> {
        let outer = std::mem::take(&mut self.out);
        let result = work(self);
        let nodes = std::mem::replace(&mut self.out, outer);
        Ok((result?, nodes))
    }

    fn nodes(&mut self, work: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Vec<Node>> {
        Ok(self.capture(work)?.1)
    }

    /// Runs `work` among the names of `scope`, with only these indices.
    fn within<T>(
        &mut self,
        scope: ScopeId,
        indices: Vec<(String, Value)>,
        work: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        if self.depth >= DEEPEST {
            return Err("its definitions are nested too deeply".into());
        }
        let outer = (std::mem::replace(&mut self.scope, scope), std::mem::replace(&mut self.indices, indices));
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        (self.scope, self.indices) = outer;
        result
    }

    fn add(&mut self, name: &str, sort: Sort, dimensions: Vec<Dimension>, home: Home) -> VarId {
        let (name, ty) = (name.into(), sort.ty);
        let (spelling, may_alias, record, observed, firsts) = Default::default();
        self.variables.push(Variable { name, ty, dimensions, home, spelling, may_alias, record, observed, firsts });
        self.splice_points.passing.push(Passing { logical: sort.logical, ..Passing::default() });
        VarId(self.variables.len() - 1)
    }

    fn load(&self, variable: VarId) -> Expr {
        load(place(variable, self.span), self.variables[variable.0].ty)
    }

    /// A new local with this first value.
    fn local(&mut self, name: &str, value: Expr) -> Expr {
        let variable = self.add(name, Sort::number(value.ty), Vec::new(), Home::Local);
        self.emit(NodeKind::Declare(variable));
        self.emit(NodeKind::Assign { target: place(variable, self.span), value });
        self.load(variable)
    }

    /// `value` in a form that may be repeated.
    fn shared(&mut self, value: Expr) -> Expr {
        if build::size(&value) <= LARGEST_REPEATED || is_constant(&value) { value } else { self.local("value", value) }
    }

    fn store(&mut self, target: &Expr, value: Expr) -> Lowered<()> {
        let ExprKind::Load(place) = &target.kind else { return Err("it assigns to a part of a number".into()) };
        self.emit(NodeKind::Assign { target: place.clone(), value: build::convert(value, target.ty) });
        Ok(())
    }

    fn when(&mut self, condition: Expr, then: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let then = self.nodes(then)?;
        self.emit(NodeKind::If { condition, then, otherwise: Vec::new() });
        Ok(())
    }
}

/// The variables that `nodes` write or declare, if `written`, and otherwise those that they read.
fn variables_in(nodes: &[Node], written: bool) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    for node in nodes {
        node.walk_variables(&mut |variable, write| found.extend((write == written).then_some(variable)));
    }
    found
}

/// The locals whose lives lie within `nodes`.
fn declared_in(nodes: &[Node]) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    for node in nodes {
        node.walk(&mut |node| {
            if let NodeKind::Declare(variable) | NodeKind::For { counter: variable, declares: true, .. } = node.kind {
                found.insert(variable);
            }
        });
    }
    found
}
