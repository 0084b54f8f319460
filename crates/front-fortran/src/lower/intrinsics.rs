//! The elemental intrinsic functions, each as gfortran computes it.

use super::build::{self, binary, bits, call, common, convert, extreme, negated, part_type, select, whole, with};
use super::value::{Sort, Value};
use super::{Lowered, Lowering};
use crate::tree::{Argument, Term};
use region::BinaryOp::*;
use region::{Expr, ExprKind, Type, UnaryOp};

/// Specific names, each list after the generic name that it stands for.
const SPECIFIC: [(&str, &str); 19] = [
    ("abs", "iabs cabs cdabs zabs"),
    ("sqrt", "csqrt cdsqrt zsqrt"),
    ("exp", "cexp cdexp zexp"),
    ("log", "alog clog cdlog zlog"),
    ("log10", "alog10"),
    ("sin", "csin cdsin zsin"),
    ("cos", "ccos cdcos zcos"),
    ("max", "max0 amax1 dmax1"),
    ("min", "min0 amin1 dmin1"),
    ("mod", "amod"),
    ("sign", "isign"),
    ("dim", "idim"),
    ("aint", "dint"),
    ("anint", "dnint"),
    ("int", "ifix idint"),
    ("nint", "idnint"),
    ("real", "float sngl"),
    ("dble", "dfloat dreal"),
    ("aimag", "imag dimag"),
];
/// These have a specific name with a `d` in front.
const WITH_DOUBLE: &str =
    "abs sqrt exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc mod sign dim conjg";
/// C has these under the same name, and for complex numbers with a `c` in front.
const LIBRARY: &str = "sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh";

pub fn listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn generic(name: &str) -> &str {
    let specific = SPECIFIC.iter().find(|(_, names)| listed(name, names)).map(|pair| pair.0);
    specific.or(name.strip_prefix('d').filter(|rest| listed(rest, WITH_DOUBLE))).unwrap_or(name)
}

/// The arguments in the order of `names`.
pub fn arrange<'t, const N: usize>(arguments: &'t [Argument], names: [&str; N]) -> Lowered<[Option<&'t Term>; N]> {
    let mut terms = [None; N];
    for (k, argument) in arguments.iter().enumerate() {
        let k = argument.keyword.as_ref().map_or(Some(k), |keyword| names.iter().position(|name| name == keyword));
        *k.and_then(|k| terms.get_mut(k)).ok_or("an argument of an intrinsic is not modelled")? = Some(&argument.term);
    }
    Ok(terms)
}

pub fn required(term: Option<&Term>) -> Lowered<&Term> {
    term.ok_or_else(|| "an argument of an intrinsic is missing".into())
}

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        let name = generic(name);
        for family in [Self::inquire, Self::reduction, Self::rearrangement, Self::conversion] {
            if let Some(value) = family(self, name, arguments)? {
                return Ok(value);
            }
        }
        let terms: Vec<&Term> = match name {
            "max" | "min" => arguments.iter().map(|argument| &argument.term).collect(),
            "merge" => arrange(arguments, ["tsource", "fsource", "mask"])?.into_iter().flatten().collect(),
            _ if arguments.len() > 1 && arguments.iter().any(|argument| argument.keyword.is_some()) => {
                let names = match name {
                    "mod" | "modulo" => ["a", "p"],
                    "atan2" | "atan" => ["y", "x"],
                    "sign" => ["a", "b"],
                    "dim" | "hypot" => ["x", "y"],
                    _ => ["i", if name.contains("sh") { "shift" } else { "pos" }],
                };
                arrange(arguments, names)?.into_iter().flatten().collect()
            }
            _ => arguments.iter().map(|argument| &argument.term).collect(),
        };
        let unknown = format!("the intrinsic {} is not modelled", name.to_uppercase());
        let operands = terms.into_iter().map(|term| self.value(term)).collect::<Lowered<Vec<_>>>();
        let operands = operands.ok().filter(|operands| !operands.is_empty()).ok_or_else(|| unknown.clone())?;
        if name != "merge" && operands.iter().any(|operand| operand.sort.logical) {
            return Err(unknown);
        }
        let (name, logical) = (name.to_owned(), operands[0].sort.logical || listed(name, "btest isnan"));
        self.elementwise(operands, logical, move |this, x| this.elemental(&name, x).ok_or_else(|| unknown.clone()))
    }

    fn elemental(&mut self, name: &str, x: Vec<Expr>) -> Option<Expr> {
        let ty = x.iter().map(|x| x.ty).reduce(common)?;
        let is_real = matches!(ty, Type::Real(_));
        Some(match (name, &x[..], ty) {
            ("merge", [a, b, mask], _) => select(mask.clone(), a.clone(), b.clone()),
            (_, [_], Type::Complex(_)) if listed(name, LIBRARY) => call(&format!("c{name}"), x, ty),
            (_, [_], Type::Real(_)) if listed(name, LIBRARY) || listed(name, "log10 erf erfc") => call(name, x, ty),
            ("gamma", [_], Type::Real(_)) => call("tgamma", x, ty),
            ("atan2" | "atan", [_, _], Type::Real(_)) => call("atan2", x, ty),
            ("hypot", [_, _], Type::Real(_)) => call(name, x, ty),
            ("abs", [_], Type::Real(_)) => call("fabs", x, ty),
            ("abs", [_], Type::Complex(_)) => call("cabs", x, part_type(ty)),
            ("abs", [a], _) => absolute(a.clone()),
            ("conjg", [_], Type::Complex(_)) => call("conj", x, ty),
            ("aimag", [_], Type::Complex(_)) => call("cimag", x, part_type(ty)),
            ("isnan", [a], Type::Real(_)) => {
                let a = self.shared(a.clone());
                binary(Ne, a.clone(), a)
            }
            ("max" | "min", [_, _, ..], _) if is_real || ty.is_integer() => {
                let op = if name == "max" { Gt } else { Lt };
                let pick = |best: Expr, next: Expr| extreme(op, self.shared(best), self.shared(next));
                x.into_iter().map(|x| convert(x, ty)).reduce(pick)?
            }
            ("mod" | "modulo" | "sign" | "dim", [a, b], _) if is_real || ty.is_integer() => {
                self.of_two(name, convert(a.clone(), ty), convert(b.clone(), ty))
            }
            ("not", [a], Type::Int { .. }) => Expr { ty, kind: ExprKind::Unary(UnaryOp::BitNot, a.clone().into()) },
            (_, [a, b], Type::Int { .. }) => self.bitwise(name, a.clone(), b.clone())?,
            _ => return None,
        })
    }

    fn of_two(&mut self, name: &str, a: Expr, b: Expr) -> Expr {
        let ty = a.ty;
        match (name, ty.is_integer()) {
            ("mod", true) => binary(Rem, a, b),
            ("mod", false) => call("fmod", vec![a, b], ty),
            ("sign", false) => call("copysign", vec![a, b], ty),
            ("sign", true) => {
                let size = self.shared(absolute(a));
                select(with(Lt, &b, 0), negated(size.clone()), size)
            }
            ("dim", _) => {
                let excess = self.shared(binary(Sub, a, b));
                select(with(Le, &excess, 0), whole(0, ty), excess)
            }
            (_, true) => self.modulo(a, b),
            (_, false) => {
                let (a, b) = (self.shared(a), self.shared(b));
                let rest = self.shared(call("fmod", vec![a.clone(), b.clone()], ty));
                let moved = select(
                    binary(Ne, with(Lt, &a, 0), with(Lt, &b, 0)),
                    binary(Add, rest.clone(), b.clone()),
                    rest.clone(),
                );
                select(with(Ne, &rest, 0), moved, call("copysign", vec![whole(0, ty), b], ty))
            }
        }
    }

    /// The remainder that has the sign of `period`.
    pub(super) fn modulo(&mut self, a: Expr, period: Expr) -> Expr {
        let period = self.shared(period);
        let rest = self.shared(binary(Rem, a, period.clone()));
        let is_positive = with(Gt, &period, 0);
        let is_positive = if self.assume(is_positive.clone()) { build::truth(true) } else { is_positive };
        select(select(is_positive, with(Lt, &rest, 0), with(Gt, &rest, 0)), binary(Add, rest.clone(), period), rest)
    }

    fn bitwise(&mut self, name: &str, a: Expr, b: Expr) -> Option<Expr> {
        let (ty, b) = (a.ty, self.shared(b));
        let (a, unsigned) = (self.shared(a), Type::Int { bits: bits(ty) as u8, signed: false });
        let shifted = |op, by: Expr| {
            select(with(Lt, &by, bits(ty)), convert(binary(op, convert(a.clone(), unsigned), by), ty), whole(0, ty))
        };
        let bit = convert(binary(Shl, whole(1, unsigned), b.clone()), ty);
        Some(match name {
            "iand" => binary(BitAnd, a, b),
            "ior" => binary(BitOr, a, b),
            "ieor" => binary(BitXor, a, b),
            "shiftl" | "lshift" => shifted(Shl, b),
            "shiftr" => shifted(Shr, b),
            "ishft" => select(with(Ge, &b, 0), shifted(Shl, b.clone()), shifted(Shr, negated(b))),
            "shifta" | "rshift" => binary(Shr, a, extreme(Lt, b, build::index(bits(ty) - 1))),
            "btest" => with(Ne, &binary(BitAnd, a, bit), 0),
            "ibset" => binary(BitOr, a, bit),
            "ibclr" => binary(BitAnd, a, with(BitXor, &bit, -1)),
            _ => return None,
        })
    }

    /// The functions whose result has a kind of their own.
    fn conversion(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let (base, rounding) = match name {
            "int" => ("integer", None),
            "nint" => ("integer", Some("round")),
            "floor" => ("integer", Some("floor")),
            "ceiling" => ("integer", Some("ceil")),
            "real" => ("real", None),
            "aint" => ("real", Some("trunc")),
            "anint" => ("real", Some("round")),
            "dble" => ("doubleprecision", None),
            "cmplx" | "dcmplx" => return self.cmplx(name, arguments).map(Some),
            _ => return Ok(None),
        };
        let [operand, kind] = arrange(arguments, ["a", "kind"])?;
        let (operand, kind) = (self.value(required(operand)?)?, kind.map(|kind| self.constant(kind)).transpose()?);
        let keeps_kind = base == "real" && (rounding.is_some() || matches!(operand.sort.ty, Type::Complex(_)));
        let ty = if keeps_kind && kind.is_none() { part_type(operand.sort.ty) } else { self.sort(base, kind)?.ty };
        let function = move |_: &mut Lowering, mut x: Vec<Expr>| {
            let from = x[0].ty;
            Ok(convert(if let Some(rounding) = rounding { call(rounding, x, from) } else { x.remove(0) }, ty))
        };
        self.elementwise(vec![operand], false, function).map(Some)
    }

    fn cmplx(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        let [x, y, kind] = arrange(arguments, ["x", "y", "kind"])?;
        let kind = kind.map(|kind| self.constant(kind)).transpose()?;
        let Sort { ty, .. } = self.sort(if name == "cmplx" { "complex" } else { "doublecomplex" }, kind)?;
        let parts =
            [Some(required(x)?), y].into_iter().flatten().map(|term| self.value(term)).collect::<Lowered<_>>()?;
        self.elementwise(parts, false, move |_, mut x| match (build::precision(ty), x.len()) {
            (Some(precision), 2) => Ok(build::complex(x.remove(0), x.remove(0), precision)),
            _ => Ok(x.remove(0).convert(ty)),
        })
    }
}

fn absolute(a: Expr) -> Expr {
    let (ty, (name, wide)) = (a.ty, if a.ty.bytes() > 4 { ("labs", Type::INDEX) } else { ("abs", Type::INT) });
    build::constant(&a)
        .map_or_else(|| call(name, vec![a.convert(wide)], wide).convert(ty), |value| whole(value.abs(), ty))
}
