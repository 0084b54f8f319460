//! `memcpy`, and `memset` to zero, as loops over whole elements.

use super::build::{self, constant, index};
use super::library::{callee, is_of_library};
use super::path::{Path, Step, is_pointer};
use super::shape::Shape;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use clang_sys::*;
use region::{BinaryOp, Expr, ExprKind, Heap, Precision, Type};

/// A product that does not wrap.
struct Factors {
    number: i128,
    others: Vec<Expr>,
}

/// A size that is negative, or that overflows 64 bits, is a fault of the program.
fn is_exact(ty: Type) -> bool {
    matches!(ty, Type::Int { bits, signed } if signed || bits == 64)
}

impl Factors {
    fn of(expr: &Expr) -> Factors {
        let mut factors = Factors { number: 1, others: Vec::new() };
        factors.take(expr);
        factors
    }

    fn take(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Int(value) => self.number = self.number.saturating_mul(*value),
            ExprKind::Convert(inner) if inner.ty.is_integer() && expr.ty.bytes() == 8 => self.take(inner),
            ExprKind::Binary(BinaryOp::Mul, a, b) if is_exact(expr.ty) => {
                [a, b].into_iter().for_each(|part| self.take(part))
            }
            _ => self.others.push(expr.clone()),
        }
    }

    fn divided(mut self, by: &Factors) -> Option<Factors> {
        for factor in &by.others {
            self.others.remove(self.others.iter().position(|other| other == factor)?);
        }
        let number = self.number.checked_div(by.number).filter(|number| number * by.number == self.number)?;
        (0..=i64::MAX.into()).contains(&number).then_some(Factors { number, ..self })
    }

    fn expr(self) -> Expr {
        self.others.into_iter().map(|factor| build::convert(factor, Type::INDEX)).fold(index(self.number), build::times)
    }
}

/// None if its numbers do not fill it: `long double` has padding too.
fn bytes_of(shape: &Shape) -> Option<Expr> {
    match *shape.innermost() {
        Shape::Number(Type::Real(Precision::Extended) | Type::Complex(Precision::Extended)) => None,
        Shape::Number(ty) => Some(build::times(shape.size_in(ty)?, index(ty.bytes() as i128))),
        _ => None,
    }
}

/// How many objects like the one at `path` have these bytes.
fn count(path: &Path, bytes: &Expr) -> Option<Factors> {
    Factors::of(bytes).divided(&Factors::of(&bytes_of(&path.shape)?))
}

fn is_first(step: &Step) -> bool {
    matches!(step, Step::Element(element) if element.subscript.as_ref().is_none_or(|k| constant(k) == Some(0)))
}

/// `path` as the start of the largest rows that the bytes are a whole number of.
fn by_rows<'t>(path: Path<'t>, bytes: &Expr) -> Path<'t> {
    let [outer @ .., Step::Element(row), last @ Step::Element(element)] = &path.steps[..] else { return path };
    let rows = Path { steps: path.steps[..=outer.len()].to_vec(), shape: row.shape.clone(), root: path.root };
    if is_first(last) && !element.indirect && count(&rows, bytes).is_some() { by_rows(rows, bytes) } else { path }
}

/// Whether the elements from `path` on are likely to lie in one row. Rows of a table often follow each other in memory.
fn is_one_row(path: &Path, count: &Factors) -> bool {
    let [.., row @ Step::Element(_), last @ Step::Element(_)] = &path.steps[..] else { return true };
    !(is_first(row) && is_first(last)) && (count.others.is_empty() || count.others.len() == 1 && count.number == 1)
}

impl<'t> Lowering<'_, 't> {
    /// Lowers `call` if it copies or clears whole elements of arrays, and says whether it has.
    pub(super) fn bytes_call(&mut self, call: Cursor<'t>) -> bool {
        let name = callee(call).filter(|function| is_of_library(*function)).map(Cursor::name).unwrap_or_default();
        let is_zero = |byte: Cursor| byte.bare().kind() == CXCursor_IntegerLiteral && byte.integer() == Some(0);
        let (pointers, bytes) = match (name.as_str(), &call.arguments()[..]) {
            ("memcpy", &[target, source, bytes]) => (vec![target, source], bytes),
            ("memset", &[target, byte, bytes]) if is_zero(byte) => (vec![target], bytes),
            _ => return false,
        };
        let (before, effects) = (self.checkpoint(), self.effects.clone());
        let lowered = self.nodes(|this| this.whole_elements(call, &pointers, bytes));
        let is_done = lowered.map(|nodes| self.emitted.extend(nodes)).is_ok();
        if !is_done {
            self.roll_back(before);
            self.effects = effects;
        }
        is_done
    }

    fn whole_elements(&mut self, call: Cursor<'t>, pointers: &[Cursor<'t>], bytes: Cursor<'t>) -> Lowered<()> {
        let (paths, bytes) = self.full_expression(call, |this| {
            let paths = pointers.iter().map(|pointer| this.start(*pointer)).collect::<Lowered<Vec<_>>>()?;
            Ok((paths, this.size(bytes)?))
        })?;
        // Memory that the region allocates begins as zeros instead, and a view in another shape would hide the array.
        let is_fresh = paths.len() == 1
            && self.pointer_at(&paths[0]).is_some_and(|pointer_variable| self.may_be_block(pointer_variable));
        let paths = Vec::from_iter(paths.into_iter().map(|path| by_rows(path, &bytes)));
        let is_plain = |path: &Path, count: &Factors| {
            let is_declared = matches!(path.steps.last(), Some(Step::Element(last)) if !last.reshaped);
            is_declared && path.shape == paths[0].shape && is_one_row(path, count)
        };
        let count = count(&paths[0], &bytes).filter(|count| paths.iter().all(|path| is_plain(path, count)));
        let Some(count) = count.filter(|_| !is_fresh && !bytes.any(&|part| Heap::of(part).is_some())) else {
            return self.refuse(call, "these are no whole elements");
        };
        let paths = Vec::from_iter(paths.into_iter().map(|path| self.pinned(call, path.loosened())));
        let (count, span) = (count.expr(), self.span(call));
        let count = if self.is_steady(&count) { count } else { self.saved("count", count, span) };
        self.each_subscript(call, count, |this, k| {
            match &Vec::from_iter(paths.iter().filter_map(|path| path.clone().moved(k.clone())))[..] {
                [target, source] => this.copy(call, target, source),
                targets => this.clear(call, &targets[0]),
            }
        })
    }

    /// Like [`Lowering::pointer`], but `&a[0][0]` keeps its rows.
    fn start(&mut self, pointer: Cursor<'t>) -> Lowered<Path<'t>> {
        let bare = pointer.bare();
        match bare.operands()[..] {
            [element] if bare.kind() == CXCursor_UnaryOperator && bare.unary_operator() == CXUnaryOperator_AddrOf => {
                self.object(element)
            }
            _ => self.pointer(pointer),
        }
    }

    /// The first value of a variable such as `size_t bytes = n * sizeof *a`, if nothing in it has changed since.
    fn named_size(&mut self, mention: Cursor<'t>) -> Option<Expr> {
        let is_wide = |variable: &Cursor| variable.ty().number().is_some_and(|ty| ty.is_integer() && ty.bytes() == 8);
        let variable = mention.referenced().filter(|variable| variable.kind() == CXCursor_VarDecl).filter(is_wide)?;
        let value = variable.initializer().filter(|_| self.calls.is_empty() && self.usage.never_changes(variable))?;
        let before = self.checkpoint();
        let found = self.deeper(mention, |this| this.apart(|this| this.size(value)));
        self.roll_back(before);
        let changes = |read| !self.is_unchanged(read, variable.start().offset()..usize::MAX);
        let (effects, bytes) = found.ok().filter(|_| variable.is_automatic() && !variable.ty().is_volatile())?;
        (effects.is_empty() && bytes.ty.is_integer() && !build::reads(&bytes, &changes)).then_some(bytes)
    }

    /// A number of bytes, with the lengths of the arrays that `sizeof` measures in it.
    fn size(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        let bare = cursor.bare();
        match (bare.kind(), &bare.operands()[..]) {
            (CXCursor_UnaryExpr, &[array]) if bare.integer().is_none() && is_pointer(array) => {
                let (effects, path) = self.apart(|this| this.object(array))?;
                let bytes = bytes_of(&path.shape).filter(|_| effects.is_empty());
                bytes.map_or_else(|| self.refuse(bare, "its size is not known"), Ok)
            }
            (CXCursor_BinaryOperator, &[a, b])
                if bare.binary_operator() == CXBinaryOperator_Mul && bare.ty().number().is_some_and(is_exact) =>
            {
                let [a, b] = [self.size(a)?, self.size(b)?].map(|factor| build::convert(factor, Type::INDEX));
                Ok(build::times(a, b))
            }
            (CXCursor_DeclRefExpr, _) => self.named_size(bare).map_or_else(|| self.value(cursor), Ok),
            _ => self.value(cursor),
        }
    }
}
