//! Follows pointers to the arrays that they reach, and turns allocated memory into local arrays.
//!
//! Before: `p = malloc(bytes); q = p; q[i] = 0; free(p);`
//! After:  `local block; block[i] = 0;`
//!
//! The known value of a pointer is one that the kernel never changes, an allocation, or a choice among such.

use crate::analysis::liveness::{Variables, used_in, written_in};
use crate::analysis::substitute::Known;
use crate::integers::{apply, constant, index};
use crate::model::context::reasons;
use crate::model::context::refusal::Result;
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Heap, Node, NodeKind, Place, Pointer, Remark, Stride, Type, VarId};
use std::collections::BTreeMap;

/// Memory that the run allocates.
struct Block {
    /// The number of loops and of branches around the allocation.
    depth: Depth,
    /// If it is invariant.
    bytes: Option<Expr>,
    /// The targets that places have named.
    used: Variables,
    /// Whether any has since the allocation.
    touched: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Depth {
    pub loops: usize,
    pub branches: usize,
}

#[derive(Default)]
pub struct Blocks {
    /// The pointers that the run changes.
    pub moving: Variables,
    /// The local arrays that begin as zeros.
    zeroed: Variables,
    blocks: BTreeMap<VarId, Block>,
    /// How many of those that are allocated outside all loops and branches have been freed there.
    freed: usize,
}

/// What a choice among pointers can give; `None` for a null pointer.
fn choices(value: &Expr) -> Vec<Option<VarId>> {
    match &value.kind {
        ExprKind::Select(_, a, b) => [choices(a), choices(b)].concat(),
        ExprKind::Load(place) => vec![Some(place.variable)],
        _ => vec![None],
    }
}

/// Whether a test holds, if its constant parts decide that.
pub fn decided(test: &Expr) -> Option<bool> {
    match &test.kind {
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            let enough = Some(*op == BinaryOp::Or);
            let [a, b] = [a, b].map(|side| decided(side));
            if a == enough || b == enough { enough } else { a.and(b) }
        }
        _ => constant(test).map(|value| value != 0),
    }
}

/// Assumes that the pointers which `test` reads are not null, if that avoids a side that stays as written.
pub fn assume_allocated(state: &mut State, test: &mut Expr, sides: [&[Node]; 2]) -> Result<()> {
    let is_opaque =
        sides.map(|side| side.iter().any(|node| node.any(&|part| matches!(part.kind, NodeKind::Opaque { .. }))));
    if is_opaque[0] == is_opaque[1] || decided(test).is_some() {
        return Ok(());
    }
    let (mut settled, mut pointers) = (test.clone(), Vec::new());
    settled.rewrite(&mut |part| {
        if let ExprKind::Load(place) = &part.kind
            && state.is_fixed(place.variable)
            && state.memory.pointer(state.origins.get(&place.variable).copied().unwrap_or(place.variable)).is_some()
        {
            pointers.push(std::mem::replace(part, Expr::int(1, part.ty)));
        }
    });
    if decided(&settled) == Some(is_opaque[1]) {
        *test = settled;
        pointers.into_iter().try_for_each(|p| state.assume(apply(BinaryOp::Ne, Expr::int(0, p.ty), p)))?;
    }
    Ok(())
}

impl Blocks {
    pub fn new(state: &State) -> Blocks {
        let addresses = state.memory.pointers.iter().map(|pointer| pointer.address);
        Blocks { moving: addresses.filter(|address| state.written.contains(address)).collect(), ..Blocks::default() }
    }

    pub fn holds(&self, address: VarId) -> bool {
        self.blocks.contains_key(&address)
    }

    /// Makes `place` name the array that its pointer reaches now, and says whether that is known.
    pub fn resolve(&mut self, state: &State, place: &mut Place, known: &Known) -> bool {
        let Some((pointer, k)) = state.memory.owner(place.variable) else { return true };
        if !self.moving.contains(&pointer.address) {
            // One that changes might be this very pointer, and only those that a kernel stores are tested for that.
            let is_exposed = |pointer: &Pointer| state.variables[pointer.address.0].may_alias;
            let mut family = state.memory.pointers.iter().filter(|other| other.family == pointer.family);
            return !(is_exposed(pointer)
                && family.any(|other| is_exposed(other) && self.moving.contains(&other.address)));
        }
        let Some(ExprKind::Load(value)) = known.get(&pointer.address).map(|value| &value.kind) else { return false };
        let address = state.origins.get(&value.variable).copied().unwrap_or(value.variable);
        let Some(source) = state.memory.pointer(address) else { return false };
        place.variable = source.targets[k];
        if let Some(block) = self.blocks.get_mut(&address) {
            block.used.insert(place.variable);
            block.touched = true;
        }
        true
    }

    /// Settles the tests for null in `expr`: an allocation of a kernel's own never returns a null pointer.
    pub fn settle(&self, expr: &mut Expr) {
        expr.rewrite(&mut |part| {
            if let ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), pointer, _) = &part.kind
                && choices(pointer).iter().all(|choice| choice.is_some_and(|address| self.holds(address)))
            {
                *part = Expr::int((*op == BinaryOp::Ne).into(), part.ty);
            }
        });
    }

    /// What takes the place of `node`, which allocates, clears or frees.
    pub fn step(&mut self, state: &mut State, node: &Node, depth: Depth, known: &mut Known) -> Result<Vec<Node>> {
        let NodeKind::Assign { target, value: value @ Expr { kind: ExprKind::Call(_, arguments), .. } } = &node.kind
        else {
            return Ok(vec![node.clone()]);
        };
        let (address, declare) =
            (target.variable, |variable| Node { span: node.span, kind: NodeKind::Declare(variable) });
        let targets = |address| state.memory.pointer(address).map_or(Vec::new(), |pointer| pointer.targets.clone());
        let blocks: Option<Vec<VarId>> = choices(&arguments[0]).into_iter().collect();
        let blocks = blocks.filter(|blocks| blocks.iter().all(|block| self.holds(*block)));
        match (Heap::of(value), blocks.as_deref()) {
            (Some(Heap::Allocate), _) => {
                let is_known = |bytes: &Expr| state.is_invariant(bytes) && !bytes.any(&|part| Heap::of(part).is_some());
                let bytes = Some(arguments[0].clone()).filter(is_known);
                let new = Block { depth, bytes: bytes.clone(), used: Variables::new(), touched: false };
                let block = self.blocks.entry(address).or_insert(new);
                (block.depth, block.touched) = (depth, false);
                known.remove(&address);
                block.bytes.take_if(|earlier| Some(&*earlier) != bytes.as_ref());
                Ok(targets(address).into_iter().map(declare).collect())
            }
            (Some(Heap::Clear), Some(&[block]))
                if !self.blocks[&block].touched && self.blocks[&block].depth.loops == depth.loops =>
            {
                self.zeroed.extend(targets(block));
                Ok(Vec::new())
            }
            (Some(Heap::Free), Some(blocks)) => {
                self.freed += usize::from(depth == Depth::default() && self.are_outermost(blocks));
                known.remove(&address);
                Ok(vec![declare(address)])
            }
            _ => Err(reasons::foreign_memory(node.span).into()),
        }
    }

    fn are_outermost(&self, blocks: &[VarId]) -> bool {
        blocks.iter().all(|address| self.blocks.get(address).is_some_and(|block| block.depth == Depth::default()))
    }

    /// The pointers that have no value at the end of the run, because what they point to is freed.
    pub fn dangling(&self, known: &Known) -> Vec<VarId> {
        let all_freed = self.freed == self.blocks.values().filter(|block| block.depth == Depth::default()).count();
        let dangles =
            |value| choices(value).into_iter().collect::<Option<Vec<_>>>().is_some_and(|to| self.are_outermost(&to));
        known.iter().filter(|(_, value)| all_freed && dangles(value)).map(|(pointer, _)| *pointer).collect()
    }

    /// Gives the local arrays their lengths, unless `nodes` keep a trace of pointers that they cannot have. The result
    /// is those that begin as zeros.
    pub fn finish(self, state: &mut State, nodes: &[Node]) -> Result<Variables> {
        let mut refusal = None;
        for node in nodes {
            node.walk(&mut |node| {
                let holds = |test: &dyn Fn(&Expr) -> bool| node.expressions().iter().any(|expr| expr.any(test));
                if let NodeKind::Opaque { reason, .. } = &node.kind {
                    refusal.get_or_insert(Remark { span: node.span, ..(**reason).clone() });
                } else if holds(&|part| Heap::of(part).is_some()) {
                    refusal.get_or_insert(reasons::measures(node.span));
                } else if holds(&|part| matches!(&part.kind, ExprKind::Load(place) if self.holds(place.variable))) {
                    refusal.get_or_insert(reasons::memory_lives_on(node.span));
                }
            });
        }
        // Substitution took these for scalars of their own.
        let is_behind = |variable: &VarId| {
            let moves = |(owner, _): (&Pointer, _)| {
                let mut family = state.memory.pointers.iter().filter(|other| other.family == owner.family);
                family.any(|other| self.moving.contains(&other.address))
            };
            state.variables[variable.0].dimensions.is_empty() && state.memory.owner(*variable).is_some_and(moves)
        };
        let used = used_in(nodes);
        let writes_behind = |node: &&Node| (&written_in(std::slice::from_ref(*node)) & &used).iter().any(is_behind);
        if let Some(node) = nodes.iter().find(writes_behind) {
            refusal.get_or_insert(reasons::moving_scalar(node.span));
        }
        for block in self.blocks.into_values() {
            let variables: Vec<_> = block.used.iter().map(|target| &state.variables[target.0]).collect();
            let are_fields =
                variables.iter().all(|field| field.record.is_some() && field.record == variables[0].record);
            if variables.len() > 1 && !are_fields {
                refusal.get_or_insert(reasons::overlapping(variables[0], nodes[0].span));
            }
            let Some(bytes) = block.bytes else { continue };
            // A size that no machine has is for the source to report.
            if constant(&bytes).is_none() {
                state.parameters.intern(&bytes, &state.variables);
            }
            for target in block.used {
                let size = index(state.variables[target.0].ty.bytes() as i128);
                if let Some(first) = state.variables[target.0].dimensions.first_mut()
                    && let Stride::Elements(stride) = &first.stride
                {
                    let row = apply(BinaryOp::Mul, size, stride.clone());
                    first.extent = Some(apply(BinaryOp::Div, bytes.clone().convert(Type::INDEX), row));
                }
            }
        }
        refusal.map_or(Ok(self.zeroed), |remark| Err(remark.into()))
    }
}
