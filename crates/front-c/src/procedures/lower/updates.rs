//! Finds the sums and selections that a shared loop can put off, in statements that have been lowered as any other.

use super::object::Object;
use super::types::{Form, Shape, Type};
use super::{Lowering, operands};
use crate::clang::Cursor;
use crate::procedures::anchors::{Anchor, Operands, Term, UpdateText};
use clang_sys::*;
use ir::{Class, Expr, Kind, MOST_TERMS, Method, Place, Statement, Update};
use std::ops::Range;

/// A variable, and the expressions that stand for its new value.
type Choice<'t> = (Cursor<'t>, Vec<Cursor<'t>>);

fn binary(expression: Cursor<'_>) -> Option<(CXBinaryOperatorKind, [Cursor<'_>; 2])> {
    let bare = Some(expression.bare()).filter(|bare| bare.kind() == CXCursor_BinaryOperator)?;
    Some((bare.binary_operator(), operands(bare).ok()?))
}

fn shape(expression: Cursor) -> Shape {
    Type::of(expression).shape
}

fn is_variable(expression: Cursor) -> bool {
    let bare = expression.bare();
    bare.kind() == CXCursor_DeclRefExpr
        && bare.referenced().is_some_and(Cursor::is_variable)
        && !Type::of(bare).is_volatile()
}

/// The parts of a floating number, and the bytes of each.
fn parts(shape: Shape) -> Option<(u32, u64)> {
    match (shape.form, shape.bytes) {
        (Form::Real, bytes @ (4 | 8)) => Some((1, bytes)),
        (Form::Complex, bytes @ (8 | 16)) => Some((2, bytes / 2)),
        _ => None,
    }
}

fn is_number(shape: Shape) -> bool {
    matches!(shape.form, Form::Signed | Form::Unsigned) && shape.bytes <= 8
}

/// Whether computing it can neither fault nor raise a flag.
fn is_harmless(value: Cursor, target: Shape) -> bool {
    match binary(value) {
        Some((CXBinaryOperator_Add | CXBinaryOperator_Sub | CXBinaryOperator_Mul, both)) => {
            is_number(target) && both.iter().all(|operand| is_harmless(*operand, target))
        }
        _ if is_number(target) => {
            is_number(shape(value.bare())) && (is_variable(value) || value.bare().kind() == CXCursor_IntegerLiteral)
        }
        _ => is_variable(value) && shape(value.bare()) == target && parts(target).is_some_and(|parts| parts.0 == 1),
    }
}

/// Its assignments to variables, if it has nothing else.
fn assignments(statement: Cursor<'_>) -> Option<Vec<[Cursor<'_>; 2]>> {
    let inner = match binary(statement) {
        Some((CXBinaryOperator_Assign, both)) => return is_variable(both[0]).then(|| vec![both]),
        Some((CXBinaryOperator_Comma, both)) => both.into(),
        _ => (statement.kind() == CXCursor_CompoundStmt).then(|| statement.children())?,
    };
    Some(inner.into_iter().map(assignments).collect::<Option<Vec<_>>>()?.concat())
}

/// The operand that a comparison holds to be the greater, and the other.
fn compared(test: Cursor<'_>) -> Option<[Cursor<'_>; 2]> {
    match binary(test)? {
        (CXBinaryOperator_GT | CXBinaryOperator_GE, [a, b]) | (CXBinaryOperator_LT | CXBinaryOperator_LE, [b, a]) => {
            Some([a, b])
        }
        _ => None,
    }
}

impl<'t> Lowering<'t> {
    fn is_same(&self, a: Cursor, b: Cursor) -> bool {
        self.source.words(self.tokens(a.bare())).eq(self.source.words(self.tokens(b.bare())))
    }

    /// `expression` changes `object`, which is its first operand, and has given the statements from `start` on.
    /// Unless the object `is_plain`, finding it has effects.
    pub(super) fn offer_assignment(
        &mut self,
        expression: Cursor<'t>,
        object: &Object<'t>,
        start: usize,
        is_plain: bool,
    ) {
        let (written, target_shape) = (expression.operands(), object.ty.shape);
        let is_counter =
            is_number(target_shape) && matches!(object.address, Expr::Address(id) if self.frame.locals.contains(&id));
        if object.bit_field_bytes.is_some() || object.ty.is_volatile() || is_counter {
            return;
        }
        let terms = match (&written[..], expression.kind() == CXCursor_UnaryOperator) {
            (_, true) => {
                let is_upward = matches!(expression.unary_operator(), CXUnaryOperator_PostInc | CXUnaryOperator_PreInc);
                Some(vec![(None, target_shape, !is_upward)])
            }
            (&[target, value], _) => match expression.binary_operator() {
                CXBinaryOperator_AddAssign => Some(vec![(Some(value), shape(value), false)]),
                CXBinaryOperator_SubAssign => Some(vec![(Some(value), shape(value), true)]),
                CXBinaryOperator_Assign if is_plain => {
                    if let Some((choice, is_greatest)) = self.choice(target, value) {
                        return self.offer_selection(self.tokens(expression), false, vec![choice], is_greatest, start);
                    }
                    self.terms_of(target, value)
                }
                _ => None,
            },
            _ => None,
        };
        let Some((terms, method)) = terms.and_then(|terms| sum_of(target_shape, &terms).map(|method| (terms, method)))
        else {
            return;
        };
        // Compilers differ on whether an integer adds a zero to the imaginary part.
        let is_widened = |(value, term_shape, _): &(Option<Cursor>, Shape, bool)| {
            term_shape.form == Form::Complex && value.is_none_or(|value| shape(value.bare()).form != Form::Complex)
        };
        if terms.iter().any(is_widened) {
            return;
        }
        let term = |(value, shape, mut subtracts): (Option<Cursor<'t>>, Shape, bool)| {
            // Compilers make `s + -x` a subtraction, in which a NaN keeps its sign.
            let is_negation = |cursor: &Cursor| {
                cursor.kind() == CXCursor_UnaryOperator && cursor.unary_operator() == CXUnaryOperator_Minus
            };
            let negated = value
                .map(Cursor::bare)
                .filter(is_negation)
                .filter(|cursor| Type::of(*cursor).shape == shape && !is_number(shape));
            subtracts ^= negated.is_some();
            Term {
                tokens: negated
                    .and_then(|negation| negation.operands().pop())
                    .or(value)
                    .map(|operand| self.tokens(operand)),
                subtracts,
            }
        };
        let operands = Operands::Sum(self.tokens(written[0]), terms.into_iter().map(term).collect());
        self.offer(self.tokens(expression), false, operands, vec![self.place(object)], method, start);
    }

    /// For `target = target + a - b`: each term, its type, and whether it is subtracted.
    fn terms_of(&self, target: Cursor<'t>, value: Cursor<'t>) -> Option<Vec<(Option<Cursor<'t>>, Shape, bool)>> {
        let (operator @ (CXBinaryOperator_Add | CXBinaryOperator_Sub), [left, right]) = binary(value)? else {
            return None;
        };
        let term = |operand: Cursor<'t>| (Some(operand), shape(operand), operator == CXBinaryOperator_Sub);
        if self.is_same(left, target) {
            Some(vec![term(right)])
        } else if operator == CXBinaryOperator_Add && self.is_same(right, target) {
            Some(vec![term(left)])
        } else {
            // A partial sum must be rounded as the target is.
            let is_rounded = shape(left.bare()) == shape(target) && shape(right) == shape(target);
            Some([self.terms_of(target, left).filter(|_| is_rounded)?, vec![term(right)]].concat())
        }
    }

    /// For `target = fmax(target, x)` and `target = x > target ? x : target`, with whether it takes the greatest.
    fn choice(&self, target: Cursor<'t>, value: Cursor<'t>) -> Option<(Choice<'t>, bool)> {
        let (value, parts) = (value.bare(), value.bare().operands());
        let (pair, more, is_greatest) =
            match (value.kind(), &parts[..], self.out.last().map(|statement| &statement.kind)) {
                (CXCursor_CallExpr, &[_, a, b], Some(Kind::Store(_, Expr::Real { op, .. }))) => {
                    matches!(op, ir::RealOp::Minimum | ir::RealOp::Maximum)
                        .then(|| ([a, b], Vec::new(), *op == ir::RealOp::Maximum))?
                }
                (CXCursor_ConditionalOperator, &[test, then, otherwise], _) => {
                    let [greater, less] = compared(test)?;
                    let is_greatest = self.is_same(then, greater) && self.is_same(otherwise, less);
                    (is_greatest || (self.is_same(then, less) && self.is_same(otherwise, greater))).then_some(())?;
                    ([greater, less], vec![then, otherwise], is_greatest)
                }
                _ => return None,
            };
        let new = Vec::from_iter(pair.into_iter().chain(more).filter(|operand| !self.is_same(*operand, target)));
        let has_one_type = shape(value) == shape(target) && pair.iter().all(|operand| shape(*operand) == shape(target));
        let has_target = pair.iter().filter(|operand| self.is_same(**operand, target)).count() == 1;
        (has_one_type && has_target && is_variable(target) && shape(target).form == Form::Real)
            .then_some(((target, new), is_greatest))
    }

    /// For `if (x > most) { most = x; at = i; }`, which has given the statements from `start` on.
    pub(super) fn offer_condition(&mut self, tokens: Range<usize>, test: Cursor<'t>, then: Cursor<'t>, start: usize) {
        let (Some(pair), Some(mut all)) = (compared(test), assignments(then)) else { return };
        let key = |[target, value]: &[Cursor<'t>; 2]| {
            let new = (0..2).find(|&k| self.is_same(pair[k], *value) && self.is_same(pair[1 - k], *target))?;
            (shape(pair[new]) == shape(*target)).then(|| ((*target, vec![pair[new], *value]), new == 0))
        };
        let Some((k, (choice, is_greatest))) =
            all.iter().enumerate().find_map(|(k, assignment)| Some((k, key(assignment)?)))
        else {
            return;
        };
        all.remove(k);
        // A double holds any of these integers. Without followers, their loop runs in vectors as it is.
        let key_shape = shape(choice.0);
        let has_key = parts(key_shape).is_some_and(|key_parts| key_parts.0 == 1)
            || (is_number(key_shape) && key_shape.bytes <= 4 && !all.is_empty());
        if has_key && all.iter().all(|[target, value]| is_harmless(*value, shape(*target))) {
            let choices = [choice].into_iter().chain(all.into_iter().map(|[target, value]| (target, vec![value])));
            self.offer_selection(tokens, true, choices.collect(), is_greatest, start);
        }
    }

    fn offer_selection(
        &mut self,
        tokens: Range<usize>,
        is_statement: bool,
        choices: Vec<Choice<'t>>,
        is_greatest: bool,
        start: usize,
    ) {
        let names = Vec::from_iter(choices.iter().map(|(target, _)| self.source.word(self.first_token(target.bare()))));
        let values = Vec::from_iter(
            choices.iter().map(|(_, all)| Vec::from_iter(all.iter().map(|cursor| self.tokens(*cursor)))),
        );
        let is_free =
            values.iter().flatten().all(|range| self.source.words(range.clone()).all(|word| !names.contains(&word)));
        let Ok(objects) =
            choices.iter().map(|(target, _)| self.object(target.bare(), true)).collect::<Result<Vec<_>, _>>()
        else {
            return;
        };
        let targets = Vec::from_iter(objects.iter().map(|object| self.place(object)));
        let (mut temporaries, mut is_pure, mut stores) = (Vec::new(), true, 0);
        let mut note = |statement: &Statement| match &statement.kind {
            Kind::Declare(id, _) => temporaries.push(Expr::Address(*id)),
            Kind::Store(place, _) if targets.contains(place) => stores += 1,
            Kind::Store(place, _) => is_pure &= temporaries.contains(&place.address),
            Kind::Call { site: Some(site), result: Some(result), .. } => {
                is_pure &= self.quiet_calls.contains(site) && result.class == Class::Real
            }
            kind => is_pure &= matches!(kind, Kind::If(..) | Kind::Evaluate(_)),
        };
        self.out[start..].iter().for_each(|statement| statement.walk(&mut note));
        let are_distinct = names.iter().enumerate().all(|(k, name)| !names[..k].contains(name));
        if is_free && is_pure && are_distinct && stores == targets.len() && targets[0].bytes <= 8 {
            self.offer(
                tokens,
                is_statement,
                Operands::Selection(values),
                targets,
                Method::Selection { is_greatest },
                start,
            );
        }
    }

    fn offer(
        &mut self,
        tokens: Range<usize>,
        is_statement: bool,
        operands: Operands,
        targets: Vec<Place>,
        method: Method,
        start: usize,
    ) {
        let mut is_nested = !is_statement && self.source.words(tokens.clone()).any(|word| word == "{");
        self.out[start..]
            .iter()
            .for_each(|statement| statement.walk(&mut |inner| is_nested |= matches!(inner.kind, Kind::Update(..))));
        if is_nested || self.frame.is_static {
            return;
        }
        let target = targets[0].clone();
        let site =
            self.anchors.add(Anchor::Update(UpdateText { tokens, is_statement, operands, target, method }.into()));
        let body = self.out.split_off(start);
        self.emit(Kind::Update(Update { site, targets, method, can_be_called: true }, body));
    }
}

/// How terms of these types are added to a target.
fn sum_of(target: Shape, terms: &[(Option<Cursor>, Shape, bool)]) -> Option<Method> {
    let (count, shape) = (Some(terms.len()).filter(|count| *count <= MOST_TERMS)? as u32, terms[0].1);
    let (parts, bytes) = match (parts(target), parts(shape)) {
        (None, _) => (is_number(target) && terms.iter().all(|term| term.1.is_integer() && term.1.bytes <= 8))
            .then_some((1, 8))?,
        (Some(_), _) if terms.iter().any(|other| other.1 != shape) => return None,
        (Some((_, bytes)), None) => shape.is_integer().then_some((1, bytes))?,
        (Some((most, bytes)), Some((parts, part_bytes))) => {
            (parts <= most).then_some((parts, bytes.max(part_bytes)))?
        }
    };
    Some(Method::Sum { terms: count, parts, bytes })
}
