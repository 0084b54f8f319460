//! A leaf of a region in polyhedral form.
//!
//! In every set and map, statement `k` is `Sk`, variable `k` is `Vk`, and parameter `k` is `pk`.

use super::site::Argument;
use crate::analysis::loops::is_long_loop;
use crate::{Expr, ExprKind, Layout, Node, Place, Span, VarId, Variable};
use isl::{Map, Set, UnionMap, UnionSet};
use std::collections::BTreeMap;

/// A run of neighbouring statements, modelled as a whole. Running its statement instances in any order that keeps
/// [`Dataflow::all`] has the effect of the source in `span`, provided that
///
/// - the parameters satisfy `assumptions`,
/// - no written variable shares memory with another variable, and
/// - different subscripts of a written array mean different elements.
///
/// Generated code tests all three on entry, and otherwise runs the source.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub span: Span,
    /// The region's variables at their old indices, perhaps with new dimensions, and then new ones.
    pub variables: Vec<Variable>,
    /// Empty unless [`Options::inspect`](crate::Options::inspect) is set. Sequential code to run first of all, which
    /// finds the ranges of indirect subscripts. It writes only its own locals, and parameters read some of these.
    pub inspection: Vec<Node>,
    /// Missing unless [`Options::speculate`](crate::Options::speculate) is set.
    pub speculation: Option<Speculation>,
    /// Empty in a kernel that is fresh from a region.
    pub scatter_inspectors: Vec<ScatterInspector>,
    /// For some new [`Home::Program`](crate::Home::Program) variables, the region's variable to pass in their place.
    /// Such a variable is one time level of an array, or the value on entry of a scalar that the kernel writes.
    pub origins: BTreeMap<VarId, VarId>,
    /// The region's.
    pub layouts: Vec<Layout>,
    pub parameters: Vec<Parameter>,
    /// A set of parameter values.
    pub assumptions: Set,
    /// In source order. None has an empty domain.
    pub statements: Vec<Statement>,
    /// Whether a rewrite has used a [`Reduction`] that rounds otherwise.
    pub is_reassociated: bool,
    pub dataflow: Dataflow,
}

impl Kernel {
    /// `argument` in the variables of the region.
    pub fn passed(&self, argument: Argument) -> Argument {
        let origin = |variable| self.origins.get(&variable).copied().unwrap_or(variable);
        match argument {
            Argument::Value(variable) => Argument::Value(origin(variable)),
            Argument::Address(variable) => Argument::Address(origin(variable)),
        }
    }

    /// Whether it has so few instances, whatever its parameters, that threads could never pay.
    pub fn is_tiny(&self) -> bool {
        const FEW: i64 = 1000;
        let instances = |statement: &Statement| {
            let length = |d| {
                let [first, last] = [statement.domain.dim_min_val(d), statement.domain.dim_max_val(d)];
                last.ok()?.to_i64().ok()?.checked_sub(first.ok()?.to_i64().ok()?)?.checked_add(1)
            };
            let is_simple = !statement.body.iter().any(|node| node.any(&is_long_loop));
            (0..statement.loops.len()).try_fold(1i64, |count, d| count.checked_mul(length(d)?)).filter(|_| is_simple)
        };
        self.statements
            .iter()
            .try_fold(0i64, |all, next| all.checked_add(instances(next)?))
            .is_some_and(|all| all < FEW)
    }

    /// The instances of all statements.
    pub fn domain(&self) -> isl::Result<UnionSet> {
        self.statements.iter().try_fold(UnionSet::empty()?, |all, next| all.union(&next.domain.to_union()?))
    }

    /// From each instance to its time in the source: positions and dimensions in turn, padded with zeros to one
    /// unnamed space.
    pub fn source_schedule(&self) -> isl::Result<UnionMap> {
        let depth = self.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0);
        let mut order = UnionMap::empty()?;
        for (k, statement) in self.statements.iter().enumerate() {
            let map = source_time(k, &statement.position, depth)?;
            order = order.union(&map.intersect_domain(&statement.domain)?.to_union()?)?;
        }
        Ok(order)
    }
}

/// The time of statement `k` among statements of at most `depth` loops.
fn source_time(k: usize, position: &[usize], depth: usize) -> isl::Result<Map> {
    let counters: Vec<String> = (1..position.len()).map(|d| format!("i{}", d - 1)).collect();
    let mut time = vec![position[0].to_string()];
    for (counter, place) in counters.iter().zip(&position[1..]) {
        time.extend([counter.clone(), place.to_string()]);
    }
    time.resize(2 * depth + 1, "0".into());
    format!("{{ S{k}[{}] -> [{}] }}", counters.join(", "), time.join(", ")).parse()
}

/// The kernel reads arrays of unknown length at subscripts that only running it can tell.
///
/// Whoever runs it chooses a length for each, and sets `failed` to zero. The bodies test each such subscript, and set
/// `failed` if it is negative or not below the length. Then all that the kernel wrote must be undone, and the source
/// run instead. Until then nothing traps or hangs, provided that each instance sees what those that it depends on did
/// to `failed`.
#[derive(Clone, Debug)]
pub struct Speculation {
    /// Each array, and a [`Home::Program`](crate::Home::Program) scalar for the length of its first dimension, which
    /// the user's code does not pass. The length must not be negative.
    pub lengths: Vec<(VarId, VarId)>,
    /// A [`Home::Local`](crate::Home::Local) `int` that all instances share. No node declares it, and no access lists
    /// it.
    pub failed: VarId,
}

/// Two [`Home::Program`](crate::Home::Program) arrays that the user's code does not pass. Whoever runs the kernel
/// fills them first: from `starts[o]` up to `starts[o + 1]`, `members` holds in rising order the instances of the
/// scatter that write into block `o` of any target. If they are too many, the source must run instead.
#[derive(Clone, Debug)]
pub struct ScatterInspector {
    pub scatter: Scatter,
    /// The dimension by which the slice knows an instance.
    pub dimension: usize,
    pub starts: VarId,
    pub members: VarId,
}

impl ScatterInspector {
    /// The rows of a target in a block.
    pub const BLOCK: i64 = 256;
    /// `members` has room for each instance to write into this many blocks.
    pub const MOST_PER_INSTANCE: i64 = 8;
}

/// An integer that stays the same throughout a kernel.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// As the user would write it, such as `n` or `n / 2`.
    pub text: String,
    /// Of type [`Type::INDEX`](crate::Type::INDEX), in scalars that the kernel never writes. Evaluating it never traps.
    pub value: Expr,
    /// Its value in a profile. This steers choices, and proves nothing.
    pub measured: Option<i64>,
}

/// A loop of the source around a statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// For people to read.
    pub counter: String,
    pub span: Span,
    /// Set if a rewrite has made it count chunks of so many iterations. Any next loop counts within a chunk.
    pub chunk: Option<i64>,
}

impl Loop {
    pub fn new(counter: impl Into<String>, span: Span) -> Loop {
        Loop { counter: counter.into(), span, chunk: None }
    }
}

/// What one instance does is never split: it may be several assignments, with branches and loops of its own.
#[derive(Clone, Debug)]
pub struct Statement {
    pub span: Span,
    /// Outermost first, one for each dimension of `domain`. Each dimension rises as its loop runs, and by steps
    /// of one: it is the counter, the negated counter, or the number of the iteration.
    pub loops: Vec<Loop>,
    /// One more than `loops`. Instances run in the lexicographic order of `position[0]`, dimension 0,
    /// `position[1]`, and so on. Statements share loop `d` when their positions agree up to and including `d`.
    pub position: Vec<usize>,
    pub domain: Set,
    /// Refers to the dimensions as [`ExprKind::Counter`]. Affine subscripts are pure
    /// [`Type::INDEX`](crate::Type::INDEX) arithmetic. Its only [`Home::Local`](crate::Home::Local) variables are
    /// those that it declares itself, and it holds no opaque node.
    pub body: Vec<Node>,
    /// All that it touches, except its own locals, tables, and scalars that the kernel never writes. A read of what
    /// the same instance has certainly written is left out. A may-write comes with a read of the same elements.
    pub accesses: Vec<Access>,
    /// Another way to run it, if it only accumulates in the scalars that it both reads and writes.
    pub reduction: Option<Reduction>,
    /// Missing in a kernel that is fresh from a region.
    pub sum: Option<Sum>,
}

/// The body of a statement that only adds stored terms to a floating total: `total += terms[counters]`.
#[derive(Clone, Debug)]
pub struct Sum {
    pub total: Place,
    /// A temporary that no other statement reads.
    pub terms: VarId,
    /// Another of the same shape, which is 0 for a term to be skipped and otherwise 1.
    pub taken: Option<VarId>,
    /// The terms of an instance. If they are several, they differ in a last subscript.
    pub slots: usize,
    /// The outermost of its loops that walks through arrays, unlike a time loop.
    pub along: usize,
}

/// A way to regroup a statement's instances. [`Dataflow::all`] still orders them as in the source.
///
/// Take instances that follow each other in source order, touch the same element of each of `totals`, and have no
/// other access to it between them. Cut them into contiguous chunks, which may be empty. Each chunk has its own
/// `partials`, and runs `start` once and then `update` for each instance in order. Running `combine` for each chunk,
/// in the order of the chunks, then leaves the same bits in `totals` as the source does. Only under
/// [`Options::reassociate`](crate::Options::reassociate) may a floating sum or product round otherwise.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// Scalars, or temporaries whose subscripts are only counters of outer loops.
    pub totals: Vec<VarId>,
    /// [`Home::Local`](crate::Home::Local) scalars that no node declares: whoever runs a chunk does.
    pub partials: Vec<VarId>,
    /// Assigns a constant to each partial.
    pub start: Vec<Node>,
    /// In place of the statement's body. It has the same accesses, but none to `totals`.
    pub update: Vec<Node>,
    /// Reads only `partials` and `totals`, and writes only `totals`.
    pub combine: Vec<Node>,
    pub rounds_otherwise: bool,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub variable: VarId,
    pub write: bool,
    /// From the instances in the domain to a bounded set of elements.
    pub relation: Map,
    /// Whether every pair in `relation` really happens. If not, some of its elements may not even exist.
    pub must: bool,
    pub span: Span,
}

/// Each map leads from an instance to a later one, except where it says otherwise.
#[derive(Clone, Debug)]
pub struct Dataflow {
    /// For each written variable, from the last write of an element to each read of that value.
    pub flow: Vec<(VarId, UnionMap)>,
    /// Flow, anti- and output dependences: every pair of conflicting accesses is joined by a chain of these.
    pub all: UnionMap,
    /// From an instance to the elements that it reads before any write.
    pub live_in: UnionMap,
    /// From an instance to the elements of the program's variables that it is the last to write.
    pub live_out: UnionMap,
}

/// A statement whose instances matter to each other only through the elements that they assign. Which those are
/// depends on its last loop alone, and on nothing that the kernel writes.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// All that it writes, each with the dimension to cut it along.
    pub targets: Vec<(VarId, usize)>,
    pub slice: Slice,
    /// The values of the last loop, whatever those of the others.
    pub instances: Set,
}

/// The part of a statement that decides which elements of some arrays it touches.
#[derive(Clone, Debug)]
pub struct Slice {
    /// It writes only its own locals. An assignment to an element of a watched array stands for a touch of it.
    pub body: Vec<Node>,
    /// The variables that it loads, of those that the statement has an [`Access`] to.
    pub reads: Vec<VarId>,
}

impl Slice {
    /// Whether it depends on this dimension of the statement.
    pub fn uses(&self, dimension: usize) -> bool {
        let mut used = false;
        for node in &self.body {
            node.walk_expressions(&mut |expr| used |= expr.kind == ExprKind::Counter(dimension));
        }
        used
    }
}
