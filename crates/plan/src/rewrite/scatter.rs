//! Lets the owner of each block of targets apply the writes of a scatter, in their own order.
//!
//! Before: `for i { y[p[i]] += f(i) }`.
//! After: `for o { for i in members of o { if (p[i] / 256 == o) y[p[i]] += f(i) } }`, where `o` is parallel.
//! The members of a block are the instances that write into it. They are listed once, on entry: see
//! [`ScatterInspector`].

use super::loops::{is_independent, may_leave, substitute};
use super::pass::{Pass, Rewrite};
use crate::affine::Scope;
use crate::analysis::Nest;
use isl::{Dim, Map, Result, Set};
use region::integers::counter;
use region::{
    Access, BinaryOp, Dimension, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Scatter, ScatterInspector,
    Stride, Type, VarId, Variable,
};

pub const REWRITE: Rewrite = Rewrite {
    name: "scatter",
    needs: "a loop that repeats writes at subscripts which depend on unchanging data",
    run: rewrite,
};

fn rewrite(kernel: &Kernel, pass: &mut Pass) -> Result<Option<Kernel>> {
    let mut better: Option<Kernel> = None;
    let mut s = 0;
    while s < better.as_ref().unwrap_or(kernel).statements.len() {
        let current = better.as_ref().unwrap_or(kernel);
        match current.scatter(s)? {
            Some(scatter) if gains(current, s, pass)? => (better, s) = (Some(by_owner(current, s, scatter)?), 0),
            _ => s += 1,
        }
    }
    Ok(better)
}

fn gains(kernel: &Kernel, s: usize, pass: &mut Pass) -> Result<bool> {
    let span = kernel.statements[s].span;
    let (whole, last) = (Nest::whole(Scope::new(kernel, 0))?, kernel.statements[s].loops.len() - 1);
    for level in 0..=last {
        // An outer loop that only this statement carries nothing along is parallel already, or as good as.
        if is_independent(&whole, s, level)? && may_leave(&whole, s, level)? {
            pass.note(span, "a loop around the scatter is parallel already");
            return Ok(false);
        }
    }
    let is_free = may_leave(&whole, s, last)?;
    if !is_free {
        pass.note(span, "another statement of its loop waits for the scatter");
    }
    Ok(is_free)
}

fn by_owner(kernel: &Kernel, s: usize, scatter: Scatter) -> Result<Kernel> {
    let (mut kernel, block) = (kernel.clone(), ScatterInspector::BLOCK);
    kernel.statements.iter_mut().flat_map(|statement| &mut statement.position).for_each(|place| *place *= 2);
    let mut statement = kernel.statements[s].clone();
    let (last, span) = (statement.loops.len() - 1, statement.span);
    let mut add = |name: &str, home: Home| {
        let dimension = Dimension { extent: None, stride: Stride::Elements(Expr::int(1, Type::INDEX)) };
        let dimensions = Vec::from_iter((home == Home::Program).then_some(dimension));
        let (name, ty) = (name.into(), Type::INDEX);
        kernel.variables.push(Variable {
            name,
            ty,
            dimensions,
            home,
            spelling: None,
            may_alias: false,
            record: None,
            observed: false,
            firsts: Vec::new(),
        });
        VarId(kernel.variables.len() - 1)
    };
    let [starts, members] = ["starts", "members"].map(|name| add(name, Home::Program));
    let [next, member] = ["next", "member"].map(|name| add(name, Home::Local));

    // From the subscripts of a target to their block.
    let block_of = |array: VarId| {
        let &(_, d) = scatter.targets.iter().find(|target| target.0 == array)?;
        let subscripts: Vec<String> =
            (0..kernel.variables[array.0].dimensions.len()).map(|d| format!("s{d}")).collect();
        Some(format!("{{ [{}] -> [o] : {block}o <= s{d} < {block}o + {block} }}", subscripts.join(", ")).parse::<Map>())
    };
    let mut blocks: Set = "{ [o] : false }".parse()?;
    for write in statement.accesses.iter().filter(|access| access.write) {
        let map = block_of(write.variable).expect("all that it writes are targets")?;
        blocks = blocks.union(&write.relation.range()?.reset_name()?.apply(&map)?)?;
    }
    let blocks = blocks.remove_divs()?.coalesce()?;
    let any_member = statement.domain.reset_name()?.identity()?.project_out(Dim::In, last, 1)?.add_dims(Dim::In, 1)?;
    let any_member = any_member.intersect_domain(&blocks.insert_dims(Dim::SET, 0, last)?)?;
    statement.domain = any_member.domain()?.coalesce()?;
    let owner = statement.domain.identity()?.project_out(Dim::Out, 0, last)?;
    let mut accesses = Vec::new();
    for access in &statement.accesses {
        let mut relation =
            any_member.apply_range(&access.relation.reset_name(Dim::In)?.reset_name(Dim::Out)?)?.remove_divs()?;
        if let Some(map) = block_of(access.variable) {
            relation = relation.intersect(&owner.apply_range(&map?.reverse()?)?)?;
        }
        let access = Access { relation: relation.coalesce()?, must: false, ..access.clone() };
        accesses.extend(access.write.then(|| Access { write: false, ..access.clone() }));
        accesses.push(access);
    }
    let most = ScatterInspector::MOST_PER_INSTANCE;
    let distances = scatter.instances.to_all(&scatter.instances)?.deltas()?.remove_divs()?;
    let places = distances.apply(&format!("{{ [d] -> [q] : 0 <= q < {most}d + {most} }}").parse()?)?.coalesce()?;
    let ends = owner.apply_range(&"{ [o] -> [e] : o <= e <= o + 1 }".parse()?)?;
    accesses.push(Access { variable: starts, write: false, relation: ends, must: true, span });
    accesses.push(Access {
        variable: members,
        write: false,
        relation: statement.domain.to_all(&places)?,
        must: false,
        span,
    });
    statement.accesses = accesses;

    let at = |kind| Node { span, kind };
    let place = |variable, subscripts: &[Expr]| Place { variable, subscripts: subscripts.to_vec(), span };
    let load =
        |variable, subscripts: &[Expr]| Expr { ty: Type::INDEX, kind: ExprKind::Load(place(variable, subscripts)) };
    let index = |op, a, b: i64| Expr::binary(op, a, Expr::int(b.into(), Type::INDEX), Type::INDEX);
    substitute(&mut statement.body, &|d| if d == last { load(member, &[]) } else { counter(d) });
    guard(&mut statement.body, &scatter.targets, &index(BinaryOp::Mul, counter(last), block));
    statement
        .body
        .insert(0, at(NodeKind::Assign { target: place(member, &[]), value: load(members, &[load(next, &[])]) }));
    let end = load(starts, &[index(BinaryOp::Add, counter(last), 1)]);
    let each = NodeKind::For {
        counter: next,
        declares: false,
        start: load(starts, &[counter(last)]),
        condition: Expr::binary(BinaryOp::Lt, load(next, &[]), end, Type::INT),
        step: Expr::int(1, Type::INDEX),
        body: statement.body,
    };
    statement.body = [NodeKind::Declare(next), NodeKind::Declare(member), each].map(at).into();
    statement.loops[last].counter = format!("{} / {block}", kernel.variables[scatter.targets[0].0.0].name);
    statement.loops[last].chunk = Some(block);
    statement.position.splice(last.., [statement.position[last] + 1, 0]);
    statement.reduction = None;
    kernel.statements[s] = statement;
    kernel.scatter_inspectors.push(ScatterInspector { scatter, dimension: last, starts, members });
    kernel.rebuilt(kernel.variables.clone(), kernel.statements.clone())
}

/// Lets each assignment to a target happen only within the block that begins at `first`.
fn guard(nodes: &mut [Node], targets: &[(VarId, usize)], first: &Expr) {
    for node in nodes {
        node.lists_mut().into_iter().for_each(|list| guard(list, targets, first));
        let NodeKind::Assign { target, .. } = &node.kind else { continue };
        let Some(&(_, d)) = targets.iter().find(|pair| pair.0 == target.variable) else { continue };
        let unsigned = Type::Int { bits: 64, signed: false };
        let within =
            Expr::binary(BinaryOp::Sub, target.subscripts[d].clone().convert(Type::INDEX), first.clone(), Type::INDEX);
        let condition = Expr::binary(
            BinaryOp::Lt,
            within.convert(unsigned),
            Expr::int(ScatterInspector::BLOCK.into(), unsigned),
            Type::INT,
        );
        node.kind = NodeKind::If { condition, then: vec![node.clone()], otherwise: Vec::new() };
    }
}
