//! Calls of type-bound procedures, on objects whose type is the declared one.

use super::arguments::Actual;
use super::calls::Callee;
use super::value::Value;
use super::{Lowered, Lowering};
use crate::scope::{Binding, Found};
use crate::tree::{Argument, ScopeId, Term};

const UNKNOWN: &str = "a call of a type-bound procedure that is generic, or whose object is polymorphic or an array";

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
        let (found, passed) = self.binding(members, name).ok_or(UNKNOWN)?;
        let (callee, mut actuals) = (self.callee_of(found.into())?, self.actuals(arguments)?);
        let dummies = &self.scopes[callee.interface.ok_or(UNKNOWN)?].dummies;
        if let Some(passed) = passed {
            let at = dummies.iter().position(|dummy| passed.is_empty() || *dummy == passed).ok_or(UNKNOWN)?;
            if at <= actuals.iter().take_while(|actual| actual.keyword.is_none()).count() {
                actuals.insert(at, Actual::of(object));
            } else {
                actuals.push(Actual { keyword: Some(passed), ..Actual::of(object) });
            }
        }
        Ok((callee, actuals))
    }

    /// Of a type, or of the nearest ancestor that has one of this name.
    fn binding(&self, mut members: ScopeId, name: &str) -> Option<(Found, Option<String>)> {
        for _ in self.scopes.ids() {
            let scope = &self.scopes[members];
            if let Some(Binding { procedure, passed }) = scope.bindings.get(name) {
                return Some((self.scopes.find(scope.host?, procedure).ok()?, passed.clone()));
            }
            members = self.scopes.members(members, scope.extends.as_ref()?).ok()?;
        }
        None
    }
}
