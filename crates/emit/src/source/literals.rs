//! The user's types and numbers as C.

use crate::c::{Expr, binary, cast, token};
use crate::formula::number;
use region::{BinaryOp, Precision, Type};

pub(crate) fn type_name(ty: Type) -> String {
    match ty {
        Type::Bool => "_Bool".into(),
        Type::Int { bits, signed } => {
            let base = match bits {
                8 if signed => "signed char",
                8 => "char",
                16 => "short",
                32 => "int",
                64 => "long",
                _ => "__int128",
            };
            if signed { base.into() } else { format!("unsigned {base}") }
        }
        Type::Real(Precision::Single) => "float".into(),
        Type::Real(Precision::Double) => "double".into(),
        Type::Real(Precision::Extended) => "long double".into(),
        Type::Complex(precision) => format!("{} _Complex", type_name(Type::Real(precision))),
    }
}

pub(super) fn integer(value: i128, ty: Type) -> Expr {
    let suffix = match ty {
        Type::INDEX if let Ok(value @ -0x7fff_ffff_ffff_ffff..) = i64::try_from(value) => return number(value, "L"),
        Type::Int { bits: 32, signed: true } => "",
        Type::Int { bits: 32, signed: false } => "u",
        Type::Int { bits: 64, signed: true } => "L",
        Type::Int { bits: 64, signed: false } => "uL",
        Type::Int { bits: 128, .. } => {
            let [high, low] = [value >> 64, value].map(|half| Expr::Int((half as u64).into(), "uL"));
            return cast(type_name(ty), binary(BinaryOp::Shl, cast("unsigned __int128", high), 64) | low);
        }
        _ => return cast(type_name(ty), value),
    };
    // The most negative number is no literal with a minus before it.
    if -value == 1 << (8 * ty.bytes() - 1) { Expr::Int(value + 1, suffix) - 1 } else { Expr::Int(value, suffix) }
}

pub(super) fn real(digits: &str, ty: Type) -> Expr {
    let point = if digits.bytes().all(|byte| byte.is_ascii_digit()) { ".0" } else { "" };
    token(match ty {
        Type::Real(Precision::Single) => format!("{digits}{point}f"),
        Type::Real(Precision::Extended) => format!("{digits}{point}L"),
        _ => format!("{digits}{point}"),
    })
}
