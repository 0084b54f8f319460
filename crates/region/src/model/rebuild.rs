//! A kernel with other statements, for those who rewrite kernels.

use super::context::parameters::Parameters;
use super::context::scope::Draft;
use super::dataflow::{Analysis, named, positions};
use crate::{Access, Kernel, Statement, Variable};
use isl::{Dim, Result};
use std::collections::BTreeMap;

impl Kernel {
    /// Numbers `statements` by their positions, drops those without instances, and finds their dataflow.
    /// The names of their sets and maps do not matter.
    pub fn rebuilt(&self, variables: Vec<Variable>, mut statements: Vec<Statement>) -> Result<Kernel> {
        statements.sort_by(|a, b| a.position.cmp(&b.position));
        let (mut loops, mut drafts, mut kept) = (BTreeMap::new(), Vec::new(), Vec::new());
        for statement in statements {
            if statement.domain.intersect_params(&self.assumptions)?.is_empty()? {
                continue;
            }
            let mut number = |d: usize| {
                let next = loops.len();
                *loops.entry(statement.position[..=d].to_vec()).or_insert(next)
            };
            let (domain, mut accesses) = (statement.domain.reset_name()?, Vec::new());
            for access in &statement.accesses {
                let relation = access.relation.reset_name(Dim::In)?.reset_name(Dim::Out)?.intersect_domain(&domain)?;
                if !relation.is_empty()? {
                    accesses.push(Access { relation, ..access.clone() });
                }
            }
            drafts.push(Draft {
                span: statement.span,
                loops: statement.loops.iter().enumerate().map(|(d, level)| (number(d), level.clone())).collect(),
                domain,
                body: Vec::new(),
                accesses,
                coarse: None,
            });
            kept.push(statement);
        }
        let mut parameters = Parameters::new()?;
        parameters.restrict(&self.assumptions)?;
        let dataflow = Analysis::new(&drafts, &parameters).dataflow(&variables)?;
        for (k, ((statement, draft), position)) in kept.iter_mut().zip(&drafts).zip(positions(&drafts)).enumerate() {
            let name = |access: &Access| Ok(Access { relation: named(access, k)?, ..access.clone() });
            statement.accesses = draft.accesses.iter().map(name).collect::<Result<_>>()?;
            statement.domain = draft.domain.set_name(&format!("S{k}"))?;
            statement.position = position;
        }
        Ok(Kernel { variables, statements: kept, dataflow, ..self.clone() })
    }
}
