//! Minima and maxima in vectors, which C compilers leave alone for the sake of NaNs and signed zeros.
//!
//! Each lane keeps the first of its best, as the source does of all. So the lanes' best is the source's, unless two
//! lanes tie with different bits, as zeros can. Then the row is taken again one by one, which its statement must allow.
//! So it is if `fmax` or `fmin` meets a NaN or ends on a zero of unknown sign: those are up to the library.

use crate::c::{
    self, Block, Head, Name, Pragma, Stmt, advance, assign, call, chain, ge, le, long, name, ne, not, prefix, select,
    token, var,
};
use crate::emitter::Emitter;
use crate::source::{as_choice, function_name, type_name};
use region::{BinaryOp, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Precision, Statement, Type};

const LANES: usize = 8;

#[derive(PartialEq)]
enum Method<'k> {
    /// `total = total | x`.
    Bits,
    /// `if (x op total) total = x`.
    Best(BinaryOp),
    /// `total = found ? name(total, x) : x; found = 1`. The lanes of `found` say whether they have met a NaN.
    Function { name: &'k str, found: &'k Place, is_swapped: bool, is_magnitude: bool },
}

struct Gathered<'k> {
    total: &'k Place,
    method: Method<'k>,
}

fn read(expr: &Expr) -> Option<&Place> {
    if let ExprKind::Load(place) = &expr.kind { Some(place) } else { None }
}

fn is_real(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Real(Precision::Single | Precision::Double))
}

fn is_magnitude(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(name, _) if name == "fabs" || name == "fabsf")
}

/// The nodes that begin `nodes`, if they gather some value `x`: how, `x`, and as many nodes for a lane in their place.
fn update(nodes: &[Node]) -> Option<(Gathered<'_>, &Expr, Vec<Node>)> {
    let NodeKind::Assign { target: total, value } = &nodes[0].kind else {
        let (condition, total, x) = as_choice(&nodes[0])?;
        let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Gt), new, old) = &condition.kind else { return None };
        let fits = is_real(x) && **new == *x && read(old) == Some(total);
        return fits.then(|| (Gathered { total, method: Method::Best(*op) }, x, nodes[..1].to_vec()));
    };
    if let ExprKind::Binary(BinaryOp::BitOr, old, x) = &value.kind {
        return (read(old) == Some(total))
            .then(|| (Gathered { total, method: Method::Bits }, &**x, nodes[..1].to_vec()));
    }
    let ExprKind::Select(flag, call, x) = &value.kind else { return None };
    let (ExprKind::Call(name, both), NodeKind::Assign { target: found, value: one }) =
        (&call.kind, &nodes.get(1)?.kind)
    else {
        return None;
    };
    let op = match name.as_str() {
        "fmax" | "fmaxf" => BinaryOp::Gt,
        "fmin" | "fminf" => BinaryOp::Lt,
        _ => return None,
    };
    let is_swapped = read(&both[1]) == Some(total);
    let (old, new) = (&both[usize::from(is_swapped)], &both[usize::from(!is_swapped)]);
    (read(old) == Some(total) && new == &**x && read(flag) == Some(found) && one.kind == ExprKind::Int(1))
        .then_some(())?;
    let of_x = |role: &str, ty| Expr {
        ty,
        kind: ExprKind::Call(format!("stayput_{role}_{}", type_name(x.ty)), vec![new.clone()]),
    };
    let (number, is_nan) = (of_x("number", x.ty), of_x("is_nan", Type::INT));
    let beats = Expr::binary(op, number.clone(), old.clone(), Type::INT);
    let best = Expr { ty: x.ty, kind: ExprKind::Select(Box::new(beats), Box::new(number), Box::new(old.clone())) };
    let in_lane = [(total, best), (found, Expr::binary(BinaryOp::BitOr, (**flag).clone(), is_nan, flag.ty))]
        .map(|(target, value)| Node { span: target.span, kind: NodeKind::Assign { target: target.clone(), value } });
    let method = Method::Function { name, found, is_swapped, is_magnitude: is_magnitude(x) };
    Some((Gathered { total, method }, x, in_lane.into()))
}

impl<'k> Gathered<'k> {
    fn places(&self) -> impl Iterator<Item = &'k Place> + use<'k> {
        let found = if let Method::Function { found, .. } = self.method { Some(found) } else { None };
        [self.total].into_iter().chain(found)
    }
}

/// What passes along the statement's innermost loop, and the body for a lane, if nothing else does and it may run twice.
fn gathered<'k>(kernel: &Kernel, statement: &'k Statement) -> Option<(Vec<Gathered<'k>>, Vec<Node>)> {
    let (mut all, mut body, mut values, mut written) = (Vec::<Gathered>::new(), Vec::new(), Vec::new(), Vec::new());
    let (home, innermost) =
        (|place: &Place| &kernel.variables[place.variable.0].home, statement.loops.len().checked_sub(1)?);
    let is_fixed = |place: &Place| {
        let is_outer = |subscript: &Expr| matches!(subscript.kind, ExprKind::Counter(d) if d < innermost);
        *home(place) == Home::Temporary && place.subscripts.iter().all(is_outer)
    };
    while let Some(node) = statement.body.get(body.len()) {
        if let Some((next, x, in_lane)) =
            update(&statement.body[body.len()..]).filter(|found| found.0.places().all(is_fixed))
        {
            written.extend(next.places().map(|place| place.variable));
            all.push(next);
            values.push(x);
            body.extend(in_lane);
            continue;
        }
        match &node.kind {
            NodeKind::Assign { target, .. } if *home(target) != Home::Local => {
                let mut accesses = statement.accesses.iter().filter(|access| access.variable == target.variable);
                accesses
                    .all(|access| access.write && access.must && access.relation.is_injective() == Ok(true))
                    .then_some(())?;
                written.push(target.variable);
            }
            NodeKind::Assign { .. } | NodeKind::Declare(_) => {}
            _ => return None,
        }
        values.extend(node.expressions());
        body.push(node.clone());
    }
    let hinders = |part: &Expr| match read(part) {
        Some(place) => all.iter().flat_map(Gathered::places).any(|known| known.variable == place.variable),
        None => matches!(part.kind, ExprKind::Call(..)) && !is_magnitude(part),
    };
    let is_free = !values.iter().any(|value| value.any(&hinders));
    let is_written_once = (0..written.len()).all(|k| !written[..k].contains(&written[k]));
    (is_free && is_written_once && all.iter().any(|known| known.method != Method::Bits)).then_some((all, body))
}

impl Emitter<'_> {
    /// Takes the whole vectors of a loop `at` from `first0` to `last0`, if it is such. The rest then begins at `rest`.
    pub fn in_lanes(&mut self, out: &mut Block, at: &Name, statement: usize, counters: &[c::Expr]) -> bool {
        let (kernel, Some((innermost, outer))) = (self.kernel, counters.split_last()) else { return false };
        let is_row = !outer.iter().any(|counter| counter.names().contains(at));
        let is_plain = is_row && !self.complex && self.source.irregular.0.is_empty();
        let Some((all, body)) = gathered(kernel, &kernel.statements[statement]).filter(|_| is_plain) else {
            return false;
        };
        self.source.statement = statement;
        let (mut vectors, mut each_lane, mut each_vector) = (Block::new(), Block::new(), Block::new());
        vectors.constants(self.named_counters(outer));
        let mut stores = Block::new();
        let tests = Vec::from_iter(all.iter().flat_map(|result| self.lanes_of(result, &mut vectors, &mut stores)));
        each_lane
            .constants([(at.clone(), name("rest") + "lane"), (self.source.counter(outer.len()), innermost.clone())]);
        self.source.in_lanes = all.iter().flat_map(Gathered::places).map(|place| place.variable).collect();
        each_lane.append(self.source.nodes(&body));
        self.source.in_lanes.clear();
        each_vector.repeat_with(Pragma::Simd(None), Head::times("long", "lane", LANES), each_lane);
        vectors.repeat(
            Head::new(Vec::new(), le(name("rest") + (LANES - 1), "last0"), advance("rest", LANES)),
            each_vector,
        );
        vectors.either(chain(BinaryOp::And, tests), stores, assign("rest", "first0"));
        out.declare(long("rest", "first0"));
        out.when(ge(name("last0") - "first0", 2 * LANES), vectors);
        true
    }

    /// Declares the lanes in `before`. Gives the tests of whether their result stands, which `stores` then stores.
    fn lanes_of(&self, result: &Gathered, before: &mut Block, stores: &mut Block) -> Vec<c::Expr> {
        let mut declare = |place: &Place, first: c::Expr| {
            let (name, ty) = (self.source.name(place.variable), self.source.type_of(place.variable));
            let (lanes, all) = (name.suffixed("lanes"), name.suffixed("all"));
            before.push(Stmt::Declare(vec![var(&ty, &lanes).sized(LANES), var(&ty, &all).init(first)]));
            before.eval(call!("STAYPUT_FILL_LANES", &lanes, &all));
            (lanes, all)
        };
        let total = &self.source.place(result.total);
        match result.method {
            Method::Bits => {
                let (lanes, all) = &declare(result.total, total.clone());
                stores.assign(total, all);
                vec![call!("STAYPUT_BITS_OF_LANES", lanes, all)]
            }
            Method::Best(op) => {
                let (lanes, all) = &declare(result.total, total.clone());
                stores.assign(total, all);
                vec![call!("STAYPUT_BEST_OF_LANES", lanes, token(op.symbol()), all)]
            }
            Method::Function { name, found, is_swapped, is_magnitude } => {
                let is_maximum = matches!(name, "fmax" | "fmaxf");
                let (beats, worst) = if is_maximum { (">", prefix("-", "INFINITY")) } else { ("<", "INFINITY".into()) };
                let ((lanes, all), (nans, any_nan)) = &(declare(result.total, worst), declare(found, 0.into()));
                let (found, function) = (&self.source.place(found), function_name(name));
                let both = if is_swapped { call!(function, all, total) } else { call!(function, total, all) };
                stores.assign(total, select(found, both, all));
                stores.assign(found, 1);
                let best = call!("STAYPUT_BEST_OF_LANES", lanes, token(beats), all);
                let tests = [call!("STAYPUT_BITS_OF_LANES", nans, any_nan), not(any_nan), best];
                tests.into_iter().chain((!is_magnitude).then(|| ne(all, 0))).collect()
            }
        }
    }
}
