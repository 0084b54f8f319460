//! What the passes over one run put into a dump.

use super::context::refusal::Result;
use super::context::scope::Draft;
use super::context::state::State;
use crate::dump::Dump;
use crate::tree::listing;
use crate::{Node, Parameter, Span, Variable};
use std::fmt;
use std::fmt::{Display, Formatter};

/// The entries of one run in a [`Dump`].
pub struct Log<'a> {
    pub dump: &'a Dump,
    pub span: Span,
}

impl Log<'_> {
    pub fn unless_refused<T>(&self, pass: &'static str, result: Result<T>) -> Result<T> {
        result.inspect_err(|refusal| self.dump.declined(pass, self.span, refusal))
    }

    pub fn tree(&self, pass: &'static str, nodes: &[Node], variables: &[Variable]) {
        self.dump.after(pass, self.span, || {
            let mut text = String::new();
            listing(&mut text, nodes, variables, 1);
            text
        });
    }

    pub fn drafts(&self, pass: &'static str, drafts: &[Draft], state: &State) {
        self.dump.after(pass, self.span, || Drafts {
            drafts: drafts.to_vec(),
            variables: state.variables.clone(),
            parameters: state.parameters.list.clone(),
        });
    }
}

struct Drafts {
    drafts: Vec<Draft>,
    variables: Vec<Variable>,
    parameters: Vec<Parameter>,
}

impl Display for Drafts {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (k, parameter) in self.parameters.iter().enumerate() {
            writeln!(out, "  p{k} = {}", parameter.text)?;
        }
        for Draft { loops, domain, body, accesses, .. } in &self.drafts {
            let counters = Vec::from_iter(loops.iter().map(|(_, level)| level.counter.as_str()));
            writeln!(out, "  {domain} in ({})", counters.join(", "))?;
            body.iter().try_for_each(|node| writeln!(out, "      {}", node.text(&self.variables)))?;
            accesses.iter().try_for_each(|access| writeln!(out, "    {}", access.text(&self.variables)))?;
        }
        Ok(())
    }
}
