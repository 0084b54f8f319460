//! `SUM` and its kin, as loops over the elements in their order.

use super::build::{self, binary, call, common, convert, index, negated, select, truth, whole, with};
use super::intrinsics::{arrange, listed, required};
use super::value::{Axis, Sort, Value};
use super::{Lowered, Lowering};
use crate::tree::{Argument, Term};
use region::BinaryOp::{self, *};
use region::{Expr, ExprKind, Type};

/// Beyond every position.
const FAR: i128 = 1 << 40;

/// The elements that make one result.
struct Run<'r> {
    array: &'r Value,
    mask: Option<&'r Value>,
    /// The axes that are reduced. `outer` holds the positions along the others, which these go into at `dim`.
    axes: &'r [Axis],
    outer: &'r [Expr],
    dim: usize,
}

impl Lowering<'_> {
    pub(super) fn reduction(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let [array, mut dim, mut mask] = match name {
            "dot_product" => return self.dot_product(arguments).map(Some),
            "matmul" => return Err("MATMUL rounds as gfortran's library does on each machine; write its loops".into()),
            _ if listed(name, "sum product maxval minval maxloc minloc") => {
                arrange(arguments, ["array", "dim", "mask"])?
            }
            _ if listed(name, "count any all") => {
                arrange(arguments, ["mask", "dim"]).map(|[mask, dim]| [mask, dim, None])?
            }
            _ => return Ok(None),
        };
        let is_list = matches!(array, Some(Term::List(_)));
        let array = self.value(required(array)?)?;
        if is_list && !array.sort.ty.is_integer() {
            return Err("gfortran rewrites a reduction of an array constructor".into());
        }
        if let Some(term) = dim
            && self.probe(|this| this.value(term))?.sort.logical
        {
            mask = dim.take();
        }
        let dim = dim.map(|dim| self.dimension(dim, array.rank())).transpose()?;
        let mask = mask.map(|mask| self.mask(mask)).transpose()?;
        let result = self.reduce(name, array, mask, dim)?;
        if name.ends_with("loc") && dim.is_none() {
            return Ok(Some(result.view(vec![Axis::counting(index(1))], |_, _| Ok(Vec::new()))));
        }
        Ok(Some(result))
    }

    fn dot_product(&mut self, arguments: &[Argument]) -> Lowered<Value> {
        let [a, b] = arrange(arguments, ["vector_a", "vector_b"])?;
        let (a, b) = (self.value(required(a)?)?, self.value(required(b)?)?);
        let ty = common(a.sort.ty, b.sort.ty);
        let products = self.elementwise(vec![a.clone(), b], a.sort.logical, move |_, mut x| {
            let a = convert(x.remove(0), ty);
            Ok(binary(Mul, if matches!(ty, Type::Complex(_)) { call("conj", vec![a], ty) } else { a }, x.remove(0)))
        })?;
        self.reduce(if a.sort.logical { "any" } else { "sum" }, products, None, None)
    }

    fn reduce(&mut self, name: &str, array: Value, mask: Option<Value>, dim: Option<usize>) -> Lowered<Value> {
        let mut kept = self.conform(&array.axes, mask.as_ref().map_or(&[], |mask| &mask.axes))?;
        let axes: Vec<Axis> = kept.drain(dim.map_or(0..array.rank(), |dim| dim..dim + 1)).collect();
        let is_ordered = !listed(name, "sum product") && matches!(array.sort.ty, Type::Complex(_));
        if axes.is_empty() || is_ordered || array.sort.logical != listed(name, "count any all") {
            return Err(format!("the argument of {} is not modelled", name.to_uppercase()));
        }
        if name.ends_with("loc") && axes.len() > 1 {
            return Err(format!("{} is modelled along one dimension only", name.to_uppercase()));
        }
        let sort = match name {
            "count" | "maxloc" | "minloc" => self.sort("integer", None)?,
            "any" | "all" => Sort::TRUTH,
            _ => array.sort,
        };
        let name = name.to_owned();
        let result = Value::new(sort, kept, move |this, outer| {
            let run = Run { array: &array, mask: mask.as_ref(), axes: &axes, outer, dim: dim.unwrap_or(0) };
            match &*name {
                "sum" | "count" => this.accumulate(&name, &run, Add, whole(0, sort.ty)),
                "product" => this.accumulate(&name, &run, Mul, whole(1, sort.ty)),
                "any" => this.accumulate(&name, &run, BitOr, truth(false)),
                "all" => this.accumulate(&name, &run, BitAnd, truth(true)),
                _ if name.ends_with("loc") => Ok(convert(this.best_place(&name, &run)?, sort.ty)),
                _ => this.best_value(&name, &run),
            }
        });
        result.settled(self, false)
    }

    /// Emits loops that run `each` on every element under the mask, with its positions along the reduced axes.
    fn each_of(&mut self, run: &Run, each: impl Fn(&mut Self, Expr, &[Expr]) -> Lowered<()>) -> Lowered<()> {
        self.each_position(run.axes, &mut |this, inner| {
            let at = [&run.outer[..run.dim], inner, &run.outer[run.dim..]].concat();
            let visit = |this: &mut Self| run.array.at(this, &at).and_then(|element| each(this, element, inner));
            match run.mask {
                Some(mask) => mask.at(this, &at).and_then(|holds| this.when(holds, visit)),
                None => visit(this),
            }
        })
    }

    fn accumulate(&mut self, name: &str, run: &Run, op: BinaryOp, start: Expr) -> Lowered<Expr> {
        let total = self.local(name, start);
        self.each_of(run, |this, element, _| this.store(&total, binary(op, total.clone(), element)))?;
        Ok(total)
    }

    /// The comparison that a better element passes, and a new local that no element is worse than.
    fn worst(&mut self, name: &str, ty: Type) -> (BinaryOp, Expr) {
        let largest =
            if ty.is_integer() { whole(build::largest(ty), ty) } else { Expr { ty, kind: ExprKind::Infinity } };
        match (name.starts_with("max"), ty.is_integer()) {
            (false, _) => (Lt, self.local(name, largest)),
            (true, false) => (Gt, self.local(name, negated(largest))),
            (true, true) => (Gt, self.local(name, with(Sub, &negated(largest), 1))),
        }
    }

    /// NaNs do not count unless there is nothing else, and the best of no reals is `-HUGE` or `HUGE`.
    fn best_value(&mut self, name: &str, run: &Run) -> Lowered<Expr> {
        let ty = run.array.sort.ty;
        let (op, best) = self.worst(name, ty);
        let Some(huge) = build::model_number("huge", ty).filter(|_| !ty.is_integer()) else {
            self.each_of(run, |this, x, _| {
                let x = this.shared(x);
                this.store(&best, build::extreme(op, best.clone(), x))
            })?;
            return Ok(best);
        };
        let seen = self.local("seen", truth(false));
        self.each_of(run, |this, x, _| {
            let x = this.local("element", x);
            this.store(&best, build::extreme(op, best.clone(), x.clone()))?;
            this.store(&seen, binary(BitOr, seen.clone(), with(Add, &binary(Eq, x.clone(), x), 2)))
        })?;
        let of_none = if op == Gt { negated(huge) } else { huge };
        let otherwise = select(with(Eq, &seen, 0), of_none, Expr { ty, kind: ExprKind::NotANumber });
        Ok(select(with(Eq, &seen, 3), best, otherwise))
    }

    /// The first of the best. If none beats the start, the first that is no NaN, or else the first, or else zero.
    fn best_place(&mut self, name: &str, run: &Run) -> Lowered<Expr> {
        let (op, best) = self.worst(name, run.array.sort.ty);
        let (place, first) = (self.local("place", index(0)), self.local("first", index(2 * FAR)));
        self.each_of(run, |this, x, at| {
            let (x, here) = (this.local("element", x), with(Add, &at[0], 1));
            this.when(binary(op, x.clone(), best.clone()), |this| {
                this.store(&best, x.clone())?;
                this.store(&place, here.clone())
            })?;
            let rank = binary(Add, here, select(binary(Eq, x.clone(), x), index(0), index(FAR)));
            this.store(&first, build::extreme(Lt, first.clone(), rank))
        })?;
        Ok(select(with(Gt, &place, 0), place.clone(), with(Rem, &first, FAR)))
    }
}
