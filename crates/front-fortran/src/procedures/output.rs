//! Statements that only print or stop.

use super::types::Type;
use super::{Lowered, Lowering};
use crate::scope::is_listed;
use crate::tree::{Argument, Term};
use ir::{Effect, Kind};

impl Lowering<'_> {
    pub(super) fn output(&mut self, controls: &[Argument], items: &[Term]) -> Lowered<()> {
        for (k, Argument { keyword, term, .. }) in controls.iter().enumerate() {
            let keyword = keyword.as_deref().unwrap_or(if k == 0 { "unit" } else { "fmt" });
            let mut groups = self.scopes.chain(self.scope).flat_map(|id| self.scopes[id].groups.keys());
            if !is_listed("unit fmt advance", keyword) || groups.any(|group| *term == Term::Name(group.clone())) {
                return Err("output that is more than printing".into());
            }
            if *term != Term::Star {
                let value = self.value(term)?;
                if keyword == "unit" && !matches!(value.ty, Type::Integer(_)) {
                    return Err("a WRITE to a string".into());
                }
                self.read(&value)?;
            }
        }
        self.printed(items)?;
        let site = self.turn();
        self.emit(Kind::Effect(Effect::Print, site));
        Ok(())
    }

    fn printed(&mut self, items: &[Term]) -> Lowered<()> {
        items.iter().try_for_each(|item| match item {
            Term::List(inner) => self.printed(inner),
            // Unlike that of a constructor, this counter is the user's variable.
            Term::ImpliedDo(inner, name, range) => {
                let counted = self.counted(name, range)?.0;
                let (result, body) = self.capture(|this| this.printed(inner));
                result.map(|()| self.implied_loop(counted, body))
            }
            item => match self.value(item)? {
                value if value.ty.record().is_some() => Err("output of a record, which may call a procedure".into()),
                value => self.read(&value),
            },
        })
    }

    pub(super) fn stop(&mut self, arguments: &[Argument]) -> Lowered<()> {
        arguments.iter().try_for_each(|argument| self.value(&argument.term).and_then(|value| self.read(&value)))?;
        let site = self.turn();
        self.emit(Kind::Effect(Effect::Stop, site));
        Ok(())
    }
}
