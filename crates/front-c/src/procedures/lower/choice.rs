//! Expressions that evaluate only some of their operands: `?:`, `&&`, `||`, `_Generic` and `__builtin_choose_expr`.

use super::arithmetic::{condition, convert, truth};
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, operands};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Expr, Kind, Statement};

/// The effects of an operand, and its value.
type Arm = (Vec<Statement>, Expr);

/// The words of a type's name, in an order and a spelling that is the same for most ways to write an arithmetic type.
fn normalised<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut words: Vec<_> = words.collect();
    let is_sized = words.iter().any(|word| matches!(*word, "long" | "short" | "unsigned"));
    words.retain(|word| !(is_sized && *word == "int"));
    if !words.contains(&"*") {
        words.sort_unstable();
    }
    words
}

impl<'t> Lowering<'t> {
    /// Evaluates one of two arms. With `shape`, it gives that one's value.
    fn choose(&mut self, test: Expr, [then, otherwise]: [Arm; 2], shape: Option<Shape>) -> Lowered<Expr> {
        let shape = shape.filter(|shape| shape.form != Form::Void);
        // Only a plain load shows that the pointers in a record are copied.
        if then.0.is_empty() && otherwise.0.is_empty() && shape.is_none_or(|shape| shape.form != Form::Record) {
            return Ok(test.select(then.1, otherwise.1));
        }
        let result = shape.map(|shape| self.temporary(shape));
        let mut finish = |(list, value): Arm| {
            self.apart(|this| {
                this.out = list;
                match &result {
                    Some(place) => this.emit(Kind::Store(place.clone(), value)),
                    None => this.discard(value),
                }
                Ok(())
            })
        };
        let (then, otherwise) = (finish(then)?.0, finish(otherwise)?.0);
        self.emit(Kind::If(test, then, otherwise));
        Ok(result.map_or(0.into(), |place| place.load()))
    }

    /// With `shape`, its value is used.
    fn arm(&mut self, expression: Cursor<'t>, shape: Option<Shape>) -> Lowered<Arm> {
        self.apart(|this| match shape.filter(|shape| shape.form != Form::Void) {
            Some(shape) => Ok(convert(this.value(expression)?, Type::of(expression).shape, shape)),
            None => this.effects(expression).map(|()| 0.into()),
        })
    }

    pub(super) fn conditional(&mut self, expression: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        let ([test, then, otherwise], shape) = (operands(expression)?, is_used.then(|| Type::of(expression).shape));
        let test = self.condition(test)?;
        let arms = [self.arm(then, shape)?, self.arm(otherwise, shape)?];
        self.choose(test, arms, shape)
    }

    /// GNU C's `first ?: second`.
    pub(super) fn or_else(&mut self, expression: Cursor<'t>, first: Cursor<'t>, second: Cursor<'t>) -> Lowered<Expr> {
        let (first_shape, shape) = (Type::of(first).shape, Type::of(expression).shape);
        let value = self.value(first)?;
        let value = self.saved(value, first_shape);
        let arms = [(Vec::new(), convert(value.clone(), first_shape, shape)), self.arm(second, Some(shape))?];
        self.choose(condition(value, first_shape), arms, Some(shape))
    }

    pub(super) fn logical(
        &mut self,
        left: Cursor<'t>,
        right: Cursor<'t>,
        is_and: bool,
        is_used: bool,
    ) -> Lowered<Expr> {
        let test = self.condition(left)?;
        let rest = if is_used { self.apart(|this| this.condition(right).map(truth))? } else { self.arm(right, None)? };
        let arms = if is_and { [rest, (Vec::new(), 0.into())] } else { [(Vec::new(), 1.into()), rest] };
        self.choose(test, arms, is_used.then_some(Shape::INT))
    }

    /// The operand that `expression` is just another spelling of.
    pub(super) fn stands_for(&self, expression: Cursor<'t>) -> Option<Cursor<'t>> {
        match expression.kind() {
            CXCursor_ParenExpr => expression.operands().pop(),
            CXCursor_UnaryOperator if expression.unary_operator() == CXUnaryOperator_Extension => {
                expression.operands().pop()
            }
            CXCursor_GenericSelectionExpr => <[_; 1]>::try_from(self.associations(expression)).ok().map(|[only]| only),
            CXCursor_UnexposedExpr if self.source.word(self.first_token(expression)) == "__builtin_choose_expr" => {
                let [test, then, otherwise] = operands(expression).ok()?;
                Some(if test.integer()? != 0 { then } else { otherwise })
            }
            _ => None,
        }
    }

    /// The operands that a `_Generic` may choose. libclang does not say which it does, but gives it that one's type.
    fn associations(&self, selection: Cursor<'t>) -> Vec<Cursor<'t>> {
        let (source, all) = (self.source, selection.operands());
        let open = self.first_token(selection) + 1;
        let commas = source.outermost(open + 1..source.skip(open)).filter(|&at| source.word(at) == ",");
        let commas: Vec<_> = commas.collect();
        let (control, all) = all.split_at(all.len().saturating_sub(commas.len()));
        let name = control.first().map(|control| control.ty().unqualified_name().replace('*', " * "));
        let name = name.as_ref().map(|name| normalised(name.split_whitespace()));
        let is_named = |(comma, choice): &(usize, &Cursor)| {
            name.as_ref() == Some(&normalised(source.words(comma + 1..self.first_token(**choice) - 1)))
        };
        match std::iter::zip(commas, all).find(is_named) {
            Some((_, &chosen)) => vec![chosen],
            None => all.iter().copied().filter(|choice| choice.ty() == selection.ty()).collect(),
        }
    }

    /// A `_Generic` of which several operands may be the chosen one.
    pub(super) fn any_association(&mut self, selection: Cursor<'t>) -> Lowered<Expr> {
        let (mut all, shape) = (self.associations(selection), Some(Type::of(selection).shape));
        let mut rest = self.arm(all.pop().ok_or(super::NOT_UNDERSTOOD)?, shape)?;
        for association in all {
            let arms = [self.arm(association, shape)?, rest];
            rest = self.apart(|this| this.choose(Expr::unknown(), arms, shape))?;
        }
        self.out.extend(rest.0);
        Ok(rest.1)
    }
}
