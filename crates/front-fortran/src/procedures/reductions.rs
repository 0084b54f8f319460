//! The intrinsic functions of whole arrays. Each reads all its arguments, and only the shape of its result is kept.

use super::intrinsics::arranged;
use super::operators::promoted;
use super::types::Type;
use super::value::{Axis, Form, Value, size};
use super::{Lowered, Lowering};
use crate::scope::is_listed;
use crate::tree::{Argument, Term};
use ir::{Expr, Op};

const REDUCTIONS: &str = "sum product minval maxval iall iany iparity norm2 all any parity count minloc maxloc";
/// Those that are worked out for a list of constants, since bounds may be written so.
const FOLDED: [(&str, Op); 4] =
    [("sum", Op::Add), ("product", Op::Multiply), ("minval", Op::Minimum), ("maxval", Op::Maximum)];

/// Those of its arguments, if `name` is such a function.
pub fn transformational_keywords(name: &str) -> Option<[&'static str; 5]> {
    Some(match name {
        "all" | "any" | "parity" | "count" => ["mask", "dim", "kind", "", ""],
        "norm2" => ["x", "dim", "", "", ""],
        _ if is_listed(REDUCTIONS, name) => ["array", "dim", "mask", "kind", "back"],
        "dot_product" => ["vector_a", "vector_b", "", "", ""],
        "matmul" => ["matrix_a", "matrix_b", "", "", ""],
        "transpose" => ["matrix", "", "", "", ""],
        "reshape" => ["source", "shape", "pad", "order", ""],
        "spread" => ["source", "dim", "ncopies", "", ""],
        "cshift" => ["array", "shift", "dim", "", ""],
        "eoshift" => ["array", "shift", "boundary", "dim", ""],
        "pack" => ["array", "mask", "vector", "", ""],
        "unpack" => ["vector", "mask", "field", "", ""],
        "transfer" => ["source", "mold", "size", "", ""],
        "trim" | "repeat" => ["string", "ncopies", "", "", ""],
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Nothing if `name` is no such function.
    pub(super) fn transformation(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let Some(keywords) = transformational_keywords(name) else { return Ok(None) };
        let (terms, mut values) = (arranged(arguments, keywords)?, Vec::new());
        for term in terms {
            let value = term.map(|term| self.value(term)).transpose()?;
            // A product of matrices reads each element many times.
            value.iter().filter(|_| name != "matmul").try_for_each(|value| self.read(value))?;
            values.push(value);
        }
        let kind = keywords.iter().position(|keyword| *keyword == "kind").and_then(|k| constant(values[k].as_ref()?));
        let given =
            |k: usize| values[k].as_ref().ok_or_else(|| format!("{} with too few arguments", name.to_uppercase()));
        let (first, unknown) = (given(0)?, || Axis::counting(Expr::unknown()));
        let (mut ty, mut axes) = (first.ty.clone(), first.shape());
        if let (Form::Table(entries), 1) = (&first.form, arguments.len())
            && let Some((_, op)) = FOLDED.iter().find(|entry| entry.0 == name)
        {
            let total = entries.iter().map(|&entry| Expr::from(entry)).reduce(|a, b| a.with(*op, b));
            return Ok(total.map(|total| Value::scalar(ty, total)));
        }
        match name {
            "dot_product" => (ty, axes) = (promoted(&ty, &given(1)?.ty).unwrap_or(ty), Vec::new()),
            "matmul" => return self.matrix_product(first, given(1)?).map(Some),
            "transpose" => axes.reverse(),
            "reshape" => axes = self.listed_extents(terms[1], given(1)?)?,
            "spread" => {
                let at = constant(given(1)?).filter(|at| (1..=axes.len() as i64 + 1).contains(at));
                axes.insert(
                    at.unwrap_or(1) as usize - 1,
                    Axis::counting(self.element(given(2)?)?.with(Op::Maximum, 0)),
                );
                axes.iter_mut().filter(|_| at.is_none()).for_each(|axis| *axis = unknown());
            }
            "cshift" | "eoshift" => {}
            "pack" => axes = vec![unknown()],
            "unpack" => axes = given(1)?.shape(),
            "transfer" => {
                let is_array = values[2].is_some() || !given(1)?.axes.is_empty();
                (ty, axes) = (given(1)?.ty.clone(), is_array.then(unknown).into_iter().collect());
            }
            "trim" | "repeat" => ty = Type::Character(Expr::unknown()),
            _ => {
                let dimension = values[1].as_ref().filter(|second| matches!(second.ty, Type::Integer(_)));
                let is_location = name.ends_with("loc");
                // The kind moves up if the mask takes the place of the dimension.
                let moved = values[2].as_ref().filter(|_| is_location && dimension.is_none()).and_then(constant);
                if is_location || name == "count" {
                    ty = self.numeric_type("integer", kind.or(moved.filter(|kind| *kind > 1)))?;
                }
                axes = match dimension.map(constant) {
                    None if is_location => vec![Axis::counting((axes.len() as i64).into())],
                    None => Vec::new(),
                    Some(Some(k)) if (1..=axes.len() as i64).contains(&k) => {
                        [&axes[..k as usize - 1], &axes[k as usize..]].concat()
                    }
                    Some(_) => vec![unknown(); axes.len().saturating_sub(1)],
                };
            }
        }
        Ok(Some(Value::unknown(ty, axes)))
    }

    fn matrix_product(&mut self, a: &Value, b: &Value) -> Lowered<Value> {
        self.read(a)?;
        self.read(b)?;
        let (left, right) = (a.shape(), b.shape());
        let (rows, columns) = (&left[..left.len().saturating_sub(1)], right.get(1..).unwrap_or_default());
        self.for_each(&[&left, columns].concat(), |this| this.evaluate(Expr::real(Vec::new(), 2)));
        Ok(Value::unknown(promoted(&a.ty, &b.ty).unwrap_or(a.ty.clone()), [rows, columns].concat()))
    }

    /// The extents that the shape of a `RESHAPE` gives.
    fn listed_extents(&mut self, term: Option<&Term>, shape: &Value) -> Lowered<Vec<Axis>> {
        let rank = size(&shape.count()).filter(|rank| *rank < 16).ok_or("a RESHAPE whose rank is not known")? as usize;
        let extents = match (term, &shape.form) {
            (_, Form::Table(entries)) => entries.iter().map(|&extent| extent.into()).collect(),
            (Some(Term::List(items)), _) if items.len() == rank => {
                let extent = |item| match self.capture(|this| this.integer(item)) {
                    (Ok(extent), calls) if calls.is_empty() => extent,
                    _ => Expr::unknown(),
                };
                items.iter().map(extent).collect()
            }
            _ => vec![Expr::unknown(); rank],
        };
        Ok(extents.into_iter().map(Axis::counting).collect())
    }
}

fn constant(value: &Value) -> Option<i64> {
    if let Form::Computed(Expr::Integer(number)) = value.form { Some(number) } else { None }
}
