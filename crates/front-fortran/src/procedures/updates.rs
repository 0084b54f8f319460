//! Finds the sums and selections that a shared loop can put off.

use super::assignment::Showing;
use super::loops::has_effects;
use super::operators::promoted;
use super::slices::{Cutter, Elements, require, spelled};
use super::types::Type;
use super::value::{Value, computed};
use super::{Lowered, Lowering};
use crate::scope::{Role, generic_key, is_listed};
use crate::tree::{self, ScopeId, Statement, Term};
use ir::{Expr, Kind, MOST_TERMS, Method, Place, Update};
use std::ops::Range;

/// What `edit` needs to write an [`Update`] anew.
pub struct UpdateAnchor {
    pub scope: ScopeId,
    pub rows: Range<usize>,
    pub is_inline: bool,
    /// Its first.
    pub target: Place,
    pub method: Method,
    /// For a sum its target, and for a selection each of them.
    pub targets: Vec<String>,
    /// The terms of a sum, each with whether it is subtracted. For a selection, each target's new value.
    pub values: Vec<(String, bool)>,
    /// A sum as it was written. For a selection, the comparison of its new value, on the left, with its target.
    pub original: String,
    /// A sum of arrays has those texts for one element.
    pub elements: Option<Elements>,
}

/// For `target = target + a - b`: each term, and whether it is subtracted.
fn terms_of<'t>(target: &Term, value: &'t Term) -> Option<Vec<(&'t Term, bool)>> {
    let Term::Binary(operator, left, right) = value else { return None };
    let is_target = |term: &Term| {
        term.last_name() == target.last_name() && term.spelled().is_some() && term.spelled() == target.spelled()
    };
    match &operator[..] {
        "+" | "-" if is_target(left) => Some(vec![(right, operator == "-")]),
        "+" if is_target(right) => Some(vec![(left, false)]),
        "+" | "-" => Some([terms_of(target, left)?, vec![(&**right, operator == "-")]].concat()),
        _ => None,
    }
}

/// How terms of these types are added to a target.
pub fn sum_of(target: &Type, terms: &[Type]) -> Option<Method> {
    let common = promoted(target, terms.first()?)?;
    let is_rounded = |term| promoted(target, term).is_some_and(|wider| wider.spelling() == target.spelling());
    let (parts, bytes) = match (target, common) {
        (Type::Integer(..=8), Type::Integer(_)) => (1, 8),
        (Type::Real(4 | 8), Type::Real(kind @ (4 | 8))) => (1, kind),
        (Type::Complex(4 | 8), Type::Complex(kind @ (4 | 8))) => (2, kind),
        _ => return None,
    };
    let has_terms = terms.len() == 1 || (terms.len() <= MOST_TERMS && terms.iter().all(is_rounded));
    has_terms.then_some(Method::Sum { terms: terms.len() as u32, parts, bytes: bytes.into() })
}

/// Whether computing it can neither fault nor raise a flag, if its names are those of scalars.
fn is_harmless(value: &Term, is_integer: bool) -> bool {
    match value {
        Term::Name(_) | Term::Number(..) => true,
        Term::Binary(operator, ..) if !is_listed("+ - *", operator) => false,
        Term::Binary(..) | Term::Parentheses(_) => {
            is_integer && value.parts().iter().all(|term| is_harmless(term, true))
        }
        _ => false,
    }
}

impl Lowering<'_> {
    /// Gives an update a site. Its targets are left to be filled in.
    pub(super) fn update_site(&mut self, anchor: UpdateAnchor) -> Update {
        let (site, method, procedure) =
            (self.anchors.next(), anchor.method, &self.scopes[self.scopes.procedure(anchor.scope)]);
        let can_be_called = !procedure.is_pure && anchor.elements.is_none() && self.frame.can_have_sites;
        self.anchors.updates.insert(site, anchor);
        Update { site, targets: Vec::new(), method, can_be_called }
    }

    /// Whether it is the name of a variable, which then means the same outside the constructs around it.
    fn is_variable(&self, term: &Term) -> bool {
        let Term::Name(name) = term else { return false };
        self.scopes.find(self.scope, name).is_ok_and(|found| matches!(found.symbol.role, Role::Variable))
    }

    /// Whether it names something that need not be there.
    fn may_be_missing(&self, term: &Term) -> bool {
        let Term::Name(name) = term else { return term.parts().iter().any(|term| self.may_be_missing(term)) };
        self.scopes.find(self.scope, name).is_ok_and(|found| found.symbol.is("optional pointer allocatable"))
    }

    /// The site of an assignment, if it is a sum.
    pub(super) fn sum_site(&mut self, statement: &Statement) -> Lowered<Update> {
        let tree::Kind::Assign(left, right) = &statement.kind else { return Err(String::new()) };
        let terms = terms_of(left, right).filter(|_| self.frame.can_have_sites).ok_or("")?;
        let (target, finding) = self.probe(left)?;
        let is_counter = matches!((&target.ty, left), (Type::Integer(_), Term::Name(_)))
            && matches!(target.stored()?.address, Expr::Address(id) if self.unit[id].storage == ir::Storage::Automatic);
        let has_own_loc = self.scopes.chain(self.scope).any(|id| self.scopes[id].mentioned.contains("loc"));
        require(!(has_effects(&finding) || has_own_loc || (is_counter && target.axes.is_empty())))?;
        let types = terms.iter().map(|(term, _)| Ok(self.probe(term)?.0.ty)).collect::<Lowered<Vec<_>>>()?;
        let method = sum_of(&target.ty, &types).ok_or("")?;
        let (mut cutter, calls) = (Cutter::by_elements(statement.rows.start, 0.into()), self.frame.calls);
        let mut text =
            |term: &Term| if target.axes.is_empty() { spelled(term) } else { spelled(&self.cut(term, &mut cutter)?) };
        let targets = vec![text(left)?];
        let values = terms.iter().map(|(term, subtracts)| Ok((text(term)?, *subtracts))).collect::<Lowered<_>>()?;
        let elements = cutter.elements();
        // Each element's term is computed just before it is added, and calls would be repeated for each.
        let reads_target = terms.iter().any(|(term, _)| term.mentions(left.last_name().unwrap_or_default()));
        require(
            elements.is_none()
                || (!reads_target
                    && self.frame.calls.not_elemental == calls.not_elemental
                    && !matches!(target.ty, Type::Integer(_))),
        )?;
        let (rows, original) = (statement.rows.clone(), format!("{} = {}", spelled(left)?, spelled(right)?));
        let (scope, is_inline, target) = (self.scope, statement.is_inline, self.place(&target)?);
        let anchor = UpdateAnchor { scope, rows, is_inline, target, method, targets, values, original, elements };
        Ok(self.update_site(anchor))
    }

    /// Lowers the assignment that `update` is the site of.
    pub(super) fn sum(&mut self, update: Update, left: &Term, right: &Term) -> Lowered<()> {
        let target = self.probe(left)?.0;
        if self.anchors.updates[&update.site].elements.is_none() {
            let (result, body) = self.capture(|this| this.assignment(left, right, false));
            result?;
            let targets = vec![self.place(&target)?];
            self.emit(Kind::Update(Update { targets, ..update }, body));
            return Ok(());
        }
        let mut terms = Vec::new();
        for (term, _) in terms_of(left, right).ok_or("a sum that is not modelled")? {
            let mut value = self.value(term)?;
            value.conform(&target);
            self.read(&value)?;
            terms.push(value);
        }
        let mut target = self.value(left)?;
        terms.iter().for_each(|term| target.conform(term));
        if self.frame.showing != Showing::Loads {
            let place = self.place(&target)?;
            self.for_each(&target.axes, |this| this.emit_update(update, vec![place], Expr::unknown()));
        }
        Ok(())
    }

    /// Shows an update of `targets`, of which the first is read, by some operand.
    pub(super) fn emit_update(&mut self, update: Update, targets: Vec<Place>, operand: Expr) {
        let ((), body) = self.capture(|this| {
            this.store(&targets[0], computed("update", vec![targets[0].clone().load(), operand], 1));
            targets[1..].iter().for_each(|follower| this.store(follower, Expr::unknown()));
        });
        self.emit(Kind::Update(Update { targets, ..update }, body));
    }

    /// The site of `if (x > most) then; most = x; at = i; end if`, with its targets.
    pub(super) fn selection_site(
        &mut self,
        statement: &Statement,
        condition: &Term,
        then: &[Statement],
    ) -> Lowered<Update> {
        let Term::Binary(operator, left, right) = condition else { return Err(String::new()) };
        let assignment = |statement: &Statement| match &statement.kind {
            tree::Kind::Assign(target @ Term::Name(_), value) => Some((target.clone(), value.clone())),
            _ => None,
        };
        let (mut all, operator) =
            (then.iter().map(assignment).collect::<Option<Vec<_>>>().ok_or("")?, generic_key(operator));
        let has_label = |row: usize| self.file.source.statements[self.file.rows.rows[row].statement].label.is_some();
        require(self.frame.can_have_sites && !statement.is_inline && !statement.rows.clone().skip(1).any(has_label))?;
        let is_key =
            |(target, value): &(Term, Term), new: &Term, old: &Term| target == old && value.spelled() == new.spelled();
        let k = all.iter().position(|pair| is_key(pair, left, right) || is_key(pair, right, left)).ok_or("")?;
        all.swap(0, k);
        let mirrored = [("<", ">"), (">", "<"), ("<=", ">="), (">=", "<=")]
            .into_iter()
            .find(|pair| pair.0 == operator)
            .ok_or("")?;
        let comparison = if all[0].0 == **right { mirrored.0 } else { mirrored.1 };
        let (mut targets, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (k, (target, value)) in all.iter().enumerate() {
            let ((old, _), (new, effects)) = (self.probe(target)?, self.probe(value)?);
            let is_free = all.iter().all(|(other, _)| !value.mentions(other.last_name().unwrap_or_default()));
            require(is_free && !has_effects(&effects) && is_selected(&old, &new, k == 0, all.len() > 1))?;
            require(self.is_variable(target) && (k == 0 || !self.may_be_missing(value)))?;
            require(
                k == 0
                    || (is_harmless(value, matches!(old.ty, Type::Integer(_))) && !names.contains(&spelled(target)?)),
            )?;
            targets.push(self.place(&old)?);
            names.push(spelled(target)?);
            values.push((spelled(value)?, false));
        }
        let (method, target) = (Method::Selection { is_greatest: comparison.starts_with('>') }, targets[0].clone());
        let (scope, rows, original) = (self.scope, statement.rows.clone(), comparison.into());
        let anchor = UpdateAnchor {
            scope,
            rows,
            is_inline: false,
            target,
            method,
            targets: names,
            values,
            original,
            elements: None,
        };
        Ok(Update { targets, can_be_called: false, ..self.update_site(anchor) })
    }
}

/// Whether lanes can hold the `new` values of a selection's target. Those of integer keys are doubles, and without
/// followers their loop runs in vectors as it is.
fn is_selected(target: &Value, new: &Value, is_key: bool, has_followers: bool) -> bool {
    let has_lane = match target.ty {
        Type::Real(kind) => kind == 4 || kind == 8,
        Type::Integer(kind) => has_followers && kind <= if is_key { 4 } else { 8 },
        _ => false,
    };
    has_lane && target.axes.is_empty() && new.axes.is_empty() && target.ty.spelling() == new.ty.spelling()
}
