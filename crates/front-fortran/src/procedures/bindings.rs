//! Calls of type-bound procedures, on objects whose type is the declared one.

use super::arguments::Actual;
use super::calls::Callee;
use super::value::Value;
use super::{Lowered, Lowering};
use crate::scope::{Binding, Found};
use crate::tree::{Argument, ScopeId, Term, TypeSpec};
use std::collections::BTreeSet;

const UNKNOWN: &str = "a call of a type-bound procedure whose object is polymorphic or an array";

impl Lowering<'_> {
    /// The procedure that `designator` means, and all its arguments. The value of its `object` may be at hand.
    pub(super) fn bound_call(
        &mut self,
        designator: &Term,
        object: Option<Value>,
        arguments: &[Argument],
    ) -> Lowered<(Callee, Vec<Actual>)> {
        let Term::Component(outer, name) = designator else { return Err(UNKNOWN.into()) };
        let object = object.map_or_else(|| self.value(outer), Ok)?;
        let is_plain = object.axes.is_empty() && !self.may_be_polymorphic(outer);
        let members = object.ty.record().filter(|_| is_plain).ok_or(UNKNOWN)?.scope;
        let (actuals, specifics) = (self.actuals(arguments)?, self.generic_bindings(members, name));
        if specifics.is_empty() {
            let (callee, passed) = self.bound_callee(members, name)?;
            return Ok((callee, with_object(actuals, passed, object)));
        }
        let mut fitting = Vec::new();
        for specific in specifics {
            let (callee, passed) = self.bound_callee(members, &specific)?;
            let actuals = with_object(actuals.clone(), passed, object.clone());
            fitting.extend(self.fits(callee.interface.ok_or(UNKNOWN)?, &actuals)?.then_some((callee, actuals)));
        }
        only(fitting).ok_or_else(|| format!("a call of `{name}`, of which not just one procedure fits"))
    }

    /// The one procedure that the type of an operand binds to an operator.
    pub(super) fn bound_operator(&mut self, key: &str, operands: &[Value]) -> Lowered<Option<Callee>> {
        let (actuals, mut fitting) = (Vec::from_iter(operands.iter().cloned().map(Actual::of)), Vec::new());
        for (k, members) in operands.iter().enumerate().filter_map(|(k, own)| Some((k, own.ty.record()?.scope))) {
            for specific in self.generic_bindings(members, key) {
                let (callee, passed) = self.bound_callee(members, &specific)?;
                let is_passed = passed.is_some_and(|(at, _)| at == k);
                fitting.extend((is_passed && self.fits(callee.interface.ok_or(UNKNOWN)?, &actuals)?).then_some(callee));
            }
        }
        Ok(only(fitting))
    }

    /// Whether some value so far in this procedure may be of another type than its declared one.
    pub(super) fn names_polymorphic(&self) -> bool {
        self.frame.named.iter().any(|(_, entity)| matches!(entity.found.symbol.ty, Some(TypeSpec::Derived(_, true))))
    }

    /// With the position and the name of the dummy that gets the object.
    fn bound_callee(&mut self, members: ScopeId, name: &str) -> Lowered<(Callee, Option<(usize, String)>)> {
        let (found, passed) = self.binding(members, name).ok_or(UNKNOWN)?;
        let callee = self.callee_of(found.into())?;
        let dummies = &self.scopes[callee.interface.ok_or(UNKNOWN)?].dummies;
        let position = |name: String| Some((dummies.iter().position(|dummy| name.is_empty() || *dummy == name)?, name));
        let passed = passed.map(|name| position(name).ok_or(UNKNOWN)).transpose()?;
        Ok((callee, passed))
    }

    /// A type and its ancestors.
    fn lineage(&self, members: ScopeId) -> impl Iterator<Item = ScopeId> {
        let parent = |own: &ScopeId| self.scopes.members(*own, self.scopes[*own].extends.as_ref()?).ok();
        std::iter::successors(Some(members), parent).take(self.scopes.ids().count())
    }

    fn generic_bindings(&self, members: ScopeId, key: &str) -> BTreeSet<String> {
        self.lineage(members).filter_map(|own| self.scopes[own].generics.get(key)).flatten().cloned().collect()
    }

    /// Of a type, or of the nearest ancestor that has one of this name.
    fn binding(&self, members: ScopeId, name: &str) -> Option<(Found, Option<String>)> {
        let scope = self.lineage(members).map(|own| &self.scopes[own]).find(|own| own.bindings.contains_key(name))?;
        let Binding { procedure, passed } = &scope.bindings[name];
        Some((self.scopes.find(scope.host?, procedure).ok()?, passed.clone()))
    }
}

fn only<T>(mut all: Vec<T>) -> Option<T> {
    all.pop().filter(|_| all.is_empty())
}

fn with_object(mut actuals: Vec<Actual>, passed: Option<(usize, String)>, object: Value) -> Vec<Actual> {
    match passed {
        Some((at, _)) if at <= actuals.iter().take_while(|actual| actual.keyword.is_none()).count() => {
            actuals.insert(at, Actual::of(object))
        }
        Some((_, name)) => actuals.push(Actual { keyword: Some(name), ..Actual::of(object) }),
        None => {}
    }
    actuals
}
