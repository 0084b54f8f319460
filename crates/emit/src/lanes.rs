//! Minima and maxima in vectors, which C compilers leave alone for the sake of NaNs and signed zeros.
//!
//! Each lane keeps the first of its best, as the source does of all. So the lanes' best is the source's, unless two
//! lanes tie with different bits, as zeros can. Then the row is taken again one by one, which its statement must allow.
//! So it is if `fmax` or `fmin` meets a NaN or ends on a zero of unknown sign: those are up to the library.

use crate::code::{Code, list};
use crate::statement::type_name;
use crate::stores::as_choice;
use crate::writer::Writer;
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
fn gathered<'k>(kernel: &Kernel, own: &'k Statement) -> Option<(Vec<Gathered<'k>>, Vec<Node>)> {
    let (mut all, mut body, mut values, mut written) = (Vec::<Gathered>::new(), Vec::new(), Vec::new(), Vec::new());
    let (home, innermost) = (|place: &Place| &kernel.variables[place.variable.0].home, own.loops.len().checked_sub(1)?);
    let is_fixed = |place: &Place| {
        let is_outer = |subscript: &Expr| matches!(subscript.kind, ExprKind::Counter(d) if d < innermost);
        *home(place) == Home::Temporary && place.subscripts.iter().all(is_outer)
    };
    while let Some(node) = own.body.get(body.len()) {
        if let Some((next, x, in_lane)) = update(&own.body[body.len()..]).filter(|found| found.0.places().all(is_fixed))
        {
            written.extend(next.places().map(|place| place.variable));
            all.push(next);
            values.push(x);
            body.extend(in_lane);
            continue;
        }
        match &node.kind {
            NodeKind::Assign { target, .. } if *home(target) != Home::Local => {
                let mut accesses = own.accesses.iter().filter(|access| access.variable == target.variable);
                accesses.all(|own| own.write && own.must && own.relation.is_injective() == Ok(true)).then_some(())?;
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

impl Writer<'_> {
    /// Takes the whole vectors of a loop `at` from `first0` to `last0`, if it is such. The rest then begins at `rest`.
    pub(crate) fn in_lanes(&mut self, out: &mut Code, at: &str, statement: usize, counters: &[String]) -> bool {
        let (kernel, Some((innermost, outer))) = (self.kernel, counters.split_last()) else { return false };
        let is_row = !outer.iter().any(|counter| counter.contains(at));
        let is_plain = is_row && !self.complex && self.printer.irregular.0.is_empty();
        let Some((all, body)) = gathered(kernel, &kernel.statements[statement]).filter(|_| is_plain) else {
            return false;
        };
        self.printer.statement = statement;
        out.line("long rest = first0;");
        out.open(format!("if (last0 - first0 >= {})", 2 * LANES));
        if !outer.is_empty() {
            let named = outer.iter().enumerate().map(|(d, value)| format!("{} = {value}", self.printer.counter(d)));
            out.line(format!("const long {};", list(named)));
        }
        let (tests, stores): (Vec<String>, Vec<String>) = all.iter().map(|own| self.lanes_of(out, own)).unzip();
        out.open(format!("for (; rest + {} <= last0; rest += {LANES})", LANES - 1));
        out.line("#pragma omp simd");
        out.open(format!("for (long lane = 0; lane < {LANES}; lane++)"));
        out.line(format!("const long {at} = rest + lane, {} = {innermost};", self.printer.counter(outer.len())));
        self.printer.in_lanes = all.iter().flat_map(Gathered::places).map(|place| place.variable).collect();
        self.printer.nodes(out, &body);
        self.printer.in_lanes.clear();
        out.close();
        out.close();
        out.open(format!("if ({})", tests.join(" && ")));
        out.line(stores.join("\n"));
        out.otherwise();
        out.line("rest = first0;");
        out.close();
        out.close();
        true
    }

    /// Declares the lanes. Gives the test of whether their result stands, and the statement that then stores it.
    fn lanes_of(&self, out: &mut Code, own: &Gathered) -> (String, String) {
        let mut declare = |place: &Place, first: &str| {
            let (name, ty) = (self.printer.name(place.variable), type_name(self.kernel.variables[place.variable.0].ty));
            out.line(format!(
                "{ty} {name}_lanes[{LANES}], {name}_all = {first};\nSTAYPUT_FILL_LANES({name}_lanes, {name}_all);"
            ));
            (format!("{name}_lanes"), format!("{name}_all"))
        };
        let total = self.printer.place(own.total);
        match own.method {
            Method::Bits => {
                let (lanes, all) = declare(own.total, &total);
                (format!("STAYPUT_BITS_OF_LANES({lanes}, {all})"), format!("{total} = {all};"))
            }
            Method::Best(op) => {
                let (lanes, all) = declare(own.total, &total);
                (format!("STAYPUT_BEST_OF_LANES({lanes}, {}, {all})", op.symbol()), format!("{total} = {all};"))
            }
            Method::Function { name, found, is_swapped, is_magnitude } => {
                let (beats, worst) = if name.starts_with("fmax") { (">", "-INFINITY") } else { ("<", "INFINITY") };
                let ((lanes, all), (nans, any_nan)) = (declare(own.total, worst), declare(found, "0"));
                let (found, signed) =
                    (self.printer.place(found), if is_magnitude { String::new() } else { format!(" && {all} != 0") });
                let both = list(if is_swapped { [&all, &total] } else { [&total, &all] });
                (
                    format!(
                        "STAYPUT_BITS_OF_LANES({nans}, {any_nan}) && !{any_nan} && STAYPUT_BEST_OF_LANES({lanes}, {beats}, {all}){signed}"
                    ),
                    format!("{total} = {found} ? stayput_{name}({both}) : {all}, {found} = 1;"),
                )
            }
        }
    }
}
