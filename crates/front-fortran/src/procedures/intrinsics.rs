//! The elemental intrinsic functions.

use super::operators::{LIBRARY, SLOW, promoted, wrapped};
use super::types::Type;
use super::value::{Value, computed};
use super::{Lowered, Lowering};
use crate::scope::is_listed;
use crate::tree::{Argument, Term};
use ir::{Expr, Op, RealOp};

/// Those whose result has the type of their first argument, by their cost.
const QUICK: &str = "abs dabs sign dsign dim ddim conjg dconjg fraction spacing rrspacing scale set_exponent nearest \
    ishftc merge_bits dshiftl dshiftr";
const ROOTS: &str = "sqrt dsqrt csqrt zsqrt cdsqrt mod amod dmod modulo";
const FUNCTIONS: &str = "exp dexp cexp zexp cdexp log alog dlog clog zlog cdlog log10 alog10 dlog10 sin dsin csin zsin \
    cdsin cos dcos ccos zcos cdcos tan dtan asin dasin acos dacos atan datan atan2 datan2 sinh dsinh cosh dcosh tanh \
    dtanh asinh acosh atanh erf derf erfc derfc erfc_scaled gamma dgamma hypot bessel_j0 bessel_j1 bessel_y0 bessel_y1 \
    sind cosd tand asind acosd atand atan2d cotan";
const MINIMA: &str = "min min0 amin1 dmin1";
const MAXIMA: &str = "max max0 amax1 dmax1";

/// The arguments with these keywords, in this order.
pub fn arranged<'t, const N: usize>(arguments: &'t [Argument], keywords: [&str; N]) -> Lowered<[Option<&'t Term>; N]> {
    let mut slots = [None; N];
    for (k, Argument { keyword, term, .. }) in arguments.iter().enumerate() {
        let slot = keyword.as_ref().map_or(Some(k), |keyword| keywords.iter().position(|known| known == keyword));
        *slot.and_then(|slot| slots.get_mut(slot)).ok_or("an argument that is not modelled")? = Some(term);
    }
    Ok(slots)
}

fn magnitude(value: Expr) -> Expr {
    value.clone().with(Op::Maximum, Expr::from(0).with(Op::Subtract, value))
}

fn shifted_right(value: Expr, by: Expr, kind: u8) -> Expr {
    let unsigned = match value {
        Expr::Integer(0..) => value,
        value => value.wrapped(8 * kind, false),
    };
    by.clone().with(Op::Less, i64::from(8 * kind)).select(wrapped(unsigned.with(Op::ShiftRight, by), kind), 0)
}

fn shifted_left(value: Expr, by: Expr, kind: u8) -> Expr {
    by.clone().with(Op::Less, i64::from(8 * kind)).select(wrapped(value.with(Op::ShiftLeft, by), kind), 0)
}

/// The exact value of a function of integers of this kind.
fn of_integers(name: &str, operands: &[Expr], kind: u8) -> Option<Expr> {
    let (a, second) = (operands.first()?.clone(), || operands.get(1).cloned());
    let bit = || Some(shifted_left(1.into(), second()?, kind));
    let all = |op| operands.iter().cloned().reduce(|a, b| a.with(op, b));
    Some(match name {
        "abs" | "iabs" => magnitude(a),
        "min" | "min0" => all(Op::Minimum)?,
        "max" | "max0" => all(Op::Maximum)?,
        "mod" => a.with(Op::Remainder, second()?),
        "modulo" => modulo(a, second()?),
        "sign" | "isign" => {
            second()?.with(Op::Less, 0).select(Expr::from(0).with(Op::Subtract, magnitude(a.clone())), magnitude(a))
        }
        "dim" | "idim" => a.with(Op::Subtract, second()?).with(Op::Maximum, 0),
        "iand" | "and" => all(Op::And)?,
        "ior" | "or" => all(Op::Or)?,
        "ieor" | "xor" => all(Op::Xor)?,
        "not" => a.with(Op::Xor, -1),
        "ibset" => a.with(Op::Or, bit()?),
        "ibclr" => a.with(Op::And, bit()?.with(Op::Xor, -1)),
        "btest" => a.with(Op::ShiftRight, second()?).with(Op::And, 1),
        "ibits" => {
            let mask = shifted_left((-1).into(), operands.get(2)?.clone(), kind).with(Op::Xor, -1);
            shifted_right(a, second()?, kind).with(Op::And, mask)
        }
        "shiftl" | "lshift" => shifted_left(a, second()?, kind),
        "shiftr" => shifted_right(a, second()?, kind),
        "shifta" | "rshift" => a.with(Op::ShiftRight, second()?.with(Op::Minimum, 63)),
        "ishft" => {
            let right = shifted_right(a.clone(), Expr::from(0).with(Op::Subtract, second()?), kind);
            second()?.with(Op::Less, 0).select(right, shifted_left(a, second()?, kind))
        }
        _ => return None,
    })
}

pub fn modulo(a: Expr, b: Expr) -> Expr {
    let rest = a.with(Op::Remainder, b.clone());
    let mended = |has_other_sign: Expr| has_other_sign.select(rest.clone().with(Op::Add, b.clone()), rest.clone());
    let [is_below, is_above] = [rest.clone().with(Op::Less, 0), Expr::from(0).with(Op::Less, rest.clone())];
    Expr::from(0).with(Op::Less, b.clone()).select(mended(is_below), mended(is_above))
}

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        if let Some(value) = self.inquiry(name, arguments)? {
            return Ok(value);
        }
        if let Some(value) = self.transformation(name, arguments)? {
            return Ok(value);
        }
        if name == "merge" {
            return self.merge(arguments);
        }
        let kind_at = match name {
            "cmplx" => 2,
            "index" | "scan" | "verify" => 3,
            _ if is_listed("int nint floor ceiling real aint anint logical ichar iachar len_trim char achar", name) => {
                1
            }
            _ => usize::MAX,
        };
        let (mut kind, mut operands, mut has_keywords) = (None, Vec::new(), false);
        for (k, Argument { keyword, term, .. }) in arguments.iter().enumerate() {
            if keyword.as_ref().map_or(k == kind_at, |keyword| keyword == "kind") {
                kind = Some(self.constant_in(self.scope, term)?);
            } else {
                has_keywords |= keyword.is_some() && arguments.len() > 1;
                operands.push(self.value(term)?);
            }
        }
        // The order of the operands is not known then, or an absent one is left out.
        let is_exact = !has_keywords && !arguments.iter().skip(2).any(|argument| self.is_optional(&argument.term));
        self.elemental(name, operands, kind, is_exact)?.ok_or_else(|| format!("a call of {}", name.to_uppercase()))
    }

    fn elemental(
        &mut self,
        name: &str,
        mut operands: Vec<Value>,
        kind: Option<i64>,
        is_exact: bool,
    ) -> Lowered<Option<Value>> {
        let Some(first) = operands.first().map(|first| first.ty.clone()) else { return Ok(None) };
        let is_extreme = is_listed(MINIMA, name) || is_listed(MAXIMA, name);
        let is_mixed = is_extreme || is_listed("mod modulo dim", name);
        let common = operands.iter().filter(|_| is_mixed).try_fold(first.clone(), |ty, next| promoted(&ty, &next.ty));
        let Some(common) = common else { return Ok(None) };
        if is_mixed {
            operands = operands.iter().map(|operand| self.convert(operand, common.clone())).collect::<Lowered<_>>()?;
        }
        if let Type::Integer(kind) = common
            && of_integers(name, &[0.into(), 0.into(), 0.into()], kind).is_some()
        {
            let ty = if name == "btest" { self.default_logical() } else { common };
            let exact = |all: Vec<Expr>| {
                of_integers(name, &all, kind).filter(|_| is_exact).unwrap_or_else(|| Expr::real(all, 1))
            };
            return self.elementwise(ty, &operands, exact).map(Some);
        }
        if is_extreme && is_exact {
            let op = if is_listed(MINIMA, name) { RealOp::Minimum } else { RealOp::Maximum };
            let extreme = |operands: Vec<Expr>| Expr::Real { op, cycles: operands.len() as u32, operands };
            return self.elementwise(common, &operands, extreme).map(Some);
        }
        let own_kind = first.kind().map(i64::from);
        let part_kind = own_kind.filter(|_| matches!(first, Type::Complex(_)));
        let (ty, cycles) = match name {
            "int" | "ifix" | "idint" => {
                return self.convert(&operands[0], self.numeric_type("integer", kind)?).map(Some);
            }
            "real" | "float" | "sngl" | "realpart" => {
                return self.convert(&operands[0], self.numeric_type("real", kind.or(part_kind))?).map(Some);
            }
            "dble" | "dfloat" | "dreal" => {
                return self.convert(&operands[0], self.numeric_type("doubleprecision", None)?).map(Some);
            }
            "logical" => return self.convert(&operands[0], self.numeric_type("logical", kind)?).map(Some),
            "abs" | "cabs" | "zabs" | "cdabs" if part_kind.is_some() => {
                (self.numeric_type("real", part_kind)?, LIBRARY)
            }
            "aimag" | "dimag" | "imag" | "imagpart" => (self.numeric_type("real", part_kind)?, 0),
            "aint" | "anint" | "dint" | "dnint" => (self.numeric_type("real", kind.or(own_kind))?, 4),
            "dprod" => (self.numeric_type("doubleprecision", None)?, 1),
            "cmplx" => (self.numeric_type("complex", kind)?, 1),
            "dcmplx" => (self.numeric_type("doublecomplex", None)?, 1),
            "char" | "achar" if kind.is_none() => (Type::Character(1.into()), 1),
            "adjustl" | "adjustr" => (first, SLOW),
            _ if is_listed("nint idnint floor ceiling exponent popcnt poppar leadz trailz", name) => {
                (self.numeric_type("integer", kind)?, 4)
            }
            _ if is_listed("ichar iachar len_trim index scan verify", name) => {
                (self.numeric_type("integer", kind)?, SLOW)
            }
            _ if is_listed("isnan lge lgt lle llt bge bgt ble blt is_iostat_end is_iostat_eor", name) => {
                (self.default_logical(), 1)
            }
            _ if is_extreme || is_listed(QUICK, name) => (common, 1),
            _ if is_listed(ROOTS, name) => (common, SLOW),
            _ if is_listed(FUNCTIONS, name) => (common, LIBRARY),
            _ => return Ok(None),
        };
        let tag = (name, ty.spelling());
        self.elementwise(
            ty,
            &operands,
            |all| if is_exact { computed(tag, all, cycles) } else { Expr::real(all, cycles) },
        )
        .map(Some)
    }

    fn merge(&mut self, arguments: &[Argument]) -> Lowered<Value> {
        let [Some(then), Some(otherwise), Some(mask)] = arranged(arguments, ["tsource", "fsource", "mask"])? else {
            return Err("a MERGE that is not modelled".into());
        };
        let (then, otherwise) = self.when(Expr::unknown(), |this| (this.value(then), this.value(otherwise)));
        let operands = [self.value(mask)?, then?, otherwise?];
        self.elementwise(operands[1].ty.clone(), &operands, |mut values| {
            values.remove(0).select(values.remove(0), values.remove(0))
        })
    }
}
