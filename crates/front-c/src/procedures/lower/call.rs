//! Calls, and the built-in functions that only look like calls.

use super::arithmetic::{convert, operation};
use super::initialiser::with_literal;
use super::object::Object;
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD};
use crate::clang::Cursor;
use crate::procedures::anchors::Anchor;
use clang_sys::*;
use ir::{Class, Effect, Expr, Kind, Place, RealOp};

/// The beginnings of the built-in functions that only compute a value from their arguments, in a few cycles.
const PLAIN: [&str; 21] = [
    "isnan",
    "isinf",
    "isfinite",
    "isnormal",
    "issubnormal",
    "iszero",
    "isgreater",
    "isless",
    "isunordered",
    "signbit",
    "fpclassify",
    "inf",
    "huge_val",
    "nan",
    "complex",
    "popcount",
    "clz",
    "ctz",
    "ffs",
    "parity",
    "bswap",
];

/// The beginnings of those that the C library has no function for.
const COMPILERS_OWN: [&str; 12] = [
    "ia32_", "aarch64_", "cpu_", "frame_", "return", "extract_", "apply", "eh_", "unwind_", "stack_", "va_", "longjmp",
];

/// The bytes of a `va_list` that stand for all of it.
const LIST_BYTES: u64 = 8;

impl<'t> Lowering<'t> {
    pub(super) fn call(&mut self, call: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        let (written, shape, tokens) = (call.operands(), Type::of(call).shape, self.tokens(call));
        let (&callee, arguments) = written.split_first().ok_or(NOT_UNDERSTOOD)?;
        let named = Some(callee.bare()).filter(|name| name.kind() == CXCursor_DeclRefExpr).and_then(Cursor::referenced);
        let name =
            named.filter(|function| function.kind() == CXCursor_FunctionDecl).map(Cursor::name).unwrap_or_default();
        let built_in = name.strip_prefix("__builtin_");
        if let Some(value) = built_in.map(|name| self.built_in(name, call, arguments)).transpose()?.flatten() {
            return Ok(value);
        }
        let has_body = |name: &str| self.globals.get(name).is_some_and(|global| global.has_body());
        let is_own = has_body(&name);
        let library = match built_in {
            Some(name) => Some(name).filter(|name| !COMPILERS_OWN.iter().any(|start| name.starts_with(start))),
            None => self.globals.get(&name).is_some_and(|global| global.is_system()).then_some(&*name),
        };
        let library = library.filter(|name| !has_body(name));
        let mut values = self.values(if built_in.is_some() { arguments } else { &written })?;
        let target =
            if built_in.is_some() { Expr::Procedure(library.unwrap_or(&name).into()) } else { values.remove(0) };
        match library {
            Some("fmin" | "fminf" | "fminl") => {
                return Ok(Expr::Real { op: RealOp::Minimum, operands: values, cycles: 2 });
            }
            Some("fmax" | "fmaxf" | "fmaxl") => {
                return Ok(Expr::Real { op: RealOp::Maximum, operands: values, cycles: 2 });
            }
            _ => {}
        }
        let position = self.position;
        self.move_to(tokens.start);
        let site = self.anchors.add(Anchor::Call(tokens));
        let may_point = |argument: &Cursor| matches!(Type::of(*argument).shape.class(), Class::Pointer | Class::Bytes);
        if library.is_some() && !arguments.iter().any(may_point) {
            self.quiet_calls.insert(site);
        }
        // What `va_arg` gives may point at all that has escaped.
        let named_count = Type::of(callee).target().and_then(|function| function.raw.named_parameters());
        for k in named_count.filter(|_| library.is_none()).unwrap_or(values.len())..values.len() {
            if may_point(&arguments[k]) && values[k] != Expr::Constant {
                self.saved(Expr::Escape(values[k].clone().into()), Shape::SIZE);
            }
        }
        if is_own {
            let literal = |(value, argument): (Expr, &Cursor)| with_literal(value, *argument, Type::of(*argument));
            values = values.into_iter().zip(arguments).map(literal).collect();
        }
        let result = (is_used && shape.form != Form::Void).then(|| self.temporary(shape));
        self.emit(Kind::Call { callee: target, arguments: values, result: result.clone(), site: Some(site) });
        self.position = position;
        Ok(result.map_or(0.into(), Place::load))
    }

    /// The value of `__builtin_NAME`, unless it is a call.
    fn built_in(&mut self, name: &str, call: Cursor<'t>, arguments: &[Cursor<'t>]) -> Lowered<Option<Expr>> {
        let shape = Type::of(call).shape;
        Ok(Some(match (name, arguments) {
            ("expect" | "expect_with_probability" | "assume_aligned" | "unpredictable", [first, ..]) => {
                let mut values = self.values(arguments)?;
                values.drain(1..).for_each(|hint| self.discard(hint));
                convert(values.remove(0), Type::of(*first).shape, shape)
            }
            // These do not evaluate their arguments, and the optimiser decides their values.
            ("constant_p" | "object_size" | "dynamic_object_size" | "classify_type" | "assume", _) => Expr::unknown(),
            ("prefetch" | "va_end", _) => Expr::real(self.values(arguments)?, 0),
            ("trap" | "unreachable", []) => {
                let site = self.anchors.add(Anchor::Call(self.tokens(call)));
                self.emit(Kind::Effect(Effect::Stop, Some(site)));
                0.into()
            }
            ("va_start" | "c23_va_start" | "va_copy", [list, rest @ ..]) => {
                // The arguments belong to this function, and not to one that is made of a loop in it.
                self.frame.allows_sites = false;
                let place = self.argument_list(*list)?;
                let source = rest.first().filter(|_| name == "va_copy").map(|other| self.argument_list(*other));
                self.emit(Kind::Store(
                    place,
                    Expr::real(source.transpose()?.into_iter().map(Place::load).collect(), 1),
                ));
                0.into()
            }
            (_, [_, _, result]) if name.ends_with("_overflow") => {
                let ty = Type::of(*result).target().ok_or(NOT_UNDERSTOOD)?;
                let mut values = self.values(arguments)?;
                let address = values.pop().ok_or(NOT_UNDERSTOOD)?;
                let overflows = self.saved(Expr::real(values.clone(), 1), shape);
                self.write(&Object::at(address, ty), Expr::real(values, 1));
                overflows
            }
            _ if PLAIN.iter().any(|start| name.starts_with(start)) => {
                let shapes: Vec<_> = arguments.iter().map(|&argument| Type::of(argument).shape).collect();
                let values = self.values(arguments)?;
                // Only a string tells `nan("1")` from `nan("2")`.
                if name.starts_with("nan") { Expr::real(values, 1) } else { operation((name, shapes), values, 1) }
            }
            _ => return Ok(None),
        }))
    }

    /// The state of a `va_list`, which is an array on some targets and a record on others.
    fn argument_list(&mut self, list: Cursor<'t>) -> Lowered<Place> {
        let address =
            if Type::of(list).shape.is_address() { self.value(list)? } else { self.object(list, true)?.address };
        Ok(Place::new(address, Class::Bytes, LIST_BYTES))
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, expression: Cursor<'t>, list: Cursor<'t>) -> Lowered<Expr> {
        let place = self.argument_list(list)?;
        let next = Expr::real(vec![place.clone().load()], 2);
        let value = self.saved(next.clone(), Type::of(expression).shape);
        self.emit(Kind::Store(place, next));
        Ok(value)
    }

    /// Emits something of which only the addresses that it is `handed` are known, and gives its value.
    pub(super) fn unknown_effect(&mut self, what: &str, handed: Vec<Expr>, shape: Shape) -> Expr {
        self.emit(Kind::Effect(Effect::Unknown { what: what.into(), handed, escapes: true }, None));
        self.saved(Expr::unknown(), shape)
    }

    /// The addresses of the variables and the functions that are named within `cursor`.
    pub(super) fn mentioned_in(&mut self, cursor: Cursor<'t>) -> Vec<Expr> {
        let (mut addresses, mut rest) = (Vec::new(), vec![cursor]);
        while let Some(cursor) = rest.pop() {
            let named = (cursor.kind() == CXCursor_DeclRefExpr).then(|| cursor.referenced()).flatten();
            addresses.extend(named.and_then(|declaration| self.address_of(declaration).ok()));
            rest.extend(cursor.children());
        }
        addresses
    }
}
