//! A kernel as text for people.

use super::types::{Access, Kernel};
use crate::{Home, Variable};
use std::fmt;
use std::fmt::{Display, Formatter};

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "  assuming {}", self.assumptions)?;
        for node in &self.inspection {
            writeln!(out, "  {}", node.text(&self.variables))?;
        }
        for (k, parameter) in self.parameters.iter().enumerate() {
            writeln!(out, "  p{k} = {}", parameter.text)?;
        }
        for statement in &self.statements {
            let counters: Vec<&str> = statement.loops.iter().map(|each| each.counter.as_str()).collect();
            writeln!(out, "  {} in ({}) at {:?}", statement.domain, counters.join(", "), statement.position)?;
            for node in &statement.body {
                writeln!(out, "      {}", node.text(&self.variables))?;
            }
            for access in &statement.accesses {
                writeln!(out, "    {}", access.text(&self.variables))?;
            }
        }
        writeln!(out, "  dependences: {}", self.dataflow.all)?;
        writeln!(out, "  live in: {}", self.dataflow.live_in)?;
        writeln!(out, "  live out: {}", self.dataflow.live_out)
    }
}

impl Access {
    /// On one line, in the names of `variables`.
    pub fn text(&self, variables: &[Variable]) -> String {
        let variable = &variables[self.variable.0];
        let (mode, verb) = (if self.must { "must" } else { "may" }, if self.write { "write" } else { "read" });
        let home = if variable.home == Home::Temporary { "the temporary " } else { "" };
        format!("{mode} {verb} {home}{}: {}", variable.name, self.relation)
    }
}
