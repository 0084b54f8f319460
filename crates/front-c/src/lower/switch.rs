//! A `switch` as a chain of branches. Each gets a copy of the statements that it falls through to.

use super::build::{binary, convert};
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::{has_loop, is_loop, substatements};
use clang_sys::*;
use region::{BinaryOp, Expr, NodeKind};

/// With more cases than this, the copies would grow too fast.
const MAX_ARMS: usize = 32;

/// The labels before one statement, and all that runs from there.
struct Arm<'t> {
    values: Vec<i128>,
    is_default: bool,
    statements: Vec<Cursor<'t>>,
}

/// What lowers the statements of one arm.
type EachArm<'f, 'a, 't> = &'f mut dyn FnMut(&mut Lowering<'a, 't>, Vec<Cursor<'t>>) -> Lowered<()>;

/// Whether a `break` within `statement` leaves the `switch` around it.
fn breaks(statement: Cursor) -> bool {
    let is_own = is_loop(statement) || statement.kind() == CXCursor_SwitchStmt;
    statement.kind() == CXCursor_BreakStmt || !is_own && substatements(statement).into_iter().any(breaks)
}

fn is_fallthrough(statement: Cursor) -> bool {
    statement.kind() == CXCursor_UnexposedStmt
        && matches!(statement.children()[..], [only] if only.kind() == CXCursor_NullStmt)
}

/// None unless each label and each `break` stands directly in the body, or the `break` ends a block that does.
fn arms(body: Cursor) -> Option<Vec<Arm>> {
    let (mut arms, mut first_open) = (Vec::<Arm>::new(), 0);
    for mut statement in if body.kind() == CXCursor_CompoundStmt { substatements(body) } else { vec![body] } {
        let mut arm = Arm { values: Vec::new(), is_default: false, statements: Vec::new() };
        while matches!(statement.kind(), CXCursor_CaseStmt | CXCursor_DefaultStmt) {
            match statement.children()[..] {
                [_] => arm.is_default = true,
                [value, _] => arm.values.push(value.integer()?),
                _ => return None,
            }
            statement = substatements(statement).pop()?;
        }
        arms.extend((arm.is_default || !arm.values.is_empty()).then_some(arm));
        let mut of_case = vec![statement];
        if statement.kind() == CXCursor_CompoundStmt && breaks(statement) {
            of_case = substatements(statement);
        }
        let ends = of_case.pop_if(|last| last.kind() == CXCursor_BreakStmt).is_some();
        // A declaration in the body is in scope in later arms, which jump past it.
        if of_case.iter().any(|&part| breaks(part))
            || statement.kind() == CXCursor_DeclStmt
            || first_open == arms.len() && !ends
        {
            return None;
        }
        of_case.retain(|&part| !is_fallthrough(part));
        arms[first_open..].iter_mut().for_each(|arm| arm.statements.extend(&of_case));
        let leaves = |last: &Cursor| matches!(last.kind(), CXCursor_ReturnStmt | CXCursor_ContinueStmt);
        if ends || of_case.last().is_some_and(leaves) {
            first_open = arms.len();
        }
    }
    Some(arms)
}

impl<'a, 't> Lowering<'a, 't> {
    /// `lower` also gets the empty arm that runs when no label fits.
    pub(super) fn switch(&mut self, cursor: Cursor<'t>, lower: EachArm<'_, 'a, 't>) -> Lowered<()> {
        let &[selector, body] = &cursor.children()[..] else { return self.refuse(cursor, "this `switch` has no body") };
        if self.calls.is_empty() && has_loop(body) {
            return self.refuse(cursor, "this `switch` holds loops, which are taken one by one");
        }
        let Some(mut arms) = arms(body).filter(|arms| arms.len() <= MAX_ARMS) else {
            return self.refuse(cursor, "this `switch` is more than a short list of cases that end in `break`");
        };
        let value = self.full_expression(selector, |this| this.value(selector))?;
        let last = arms.extract_if(.., |arm| arm.is_default).next().map_or(Vec::new(), |arm| arm.statements);
        self.chain(cursor, &value, &arms, last, lower)
    }

    /// All tests come before any arm runs, so each may evaluate `value` again.
    fn chain(
        &mut self,
        cursor: Cursor<'t>,
        value: &Expr,
        arms: &[Arm<'t>],
        last: Vec<Cursor<'t>>,
        lower: EachArm<'_, 'a, 't>,
    ) -> Lowered<()> {
        let Some((arm, others)) = arms.split_first() else { return self.arm(last, lower) };
        let is = |label: &i128| binary(BinaryOp::Eq, value.clone(), convert(label_value(*label), value.ty));
        let condition =
            arm.values.iter().map(is).reduce(|a, b| binary(BinaryOp::Or, a, b)).expect("an arm has a label");
        let (then, otherwise) = self.under(cursor, &condition, |this| {
            let then = this.nodes(|this| this.arm(arm.statements.clone(), lower))?;
            Ok((then, this.nodes(|this| this.chain(cursor, value, others, last, lower))?))
        })?;
        self.emit(self.span(cursor), NodeKind::If { condition, then, otherwise });
        Ok(())
    }

    fn arm(&mut self, statements: Vec<Cursor<'t>>, lower: EachArm<'_, 'a, 't>) -> Lowered<()> {
        let open = self.pointers.len();
        let result = lower(self, statements);
        self.close_pointers(open);
        result
    }
}

fn label_value(value: i128) -> Expr {
    Expr::int(value, region::Type::Int { bits: 64, signed: value < 0 })
}
