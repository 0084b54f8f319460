//! The last values of counters and integer temporaries that nothing in the kernel reads.
//!
//! Before: `for i { for j { ... }  j = m; }`
//! After:  `for i { for j { ... } }  if (n > 0) j = m;`

use crate::analysis::liveness::Variables;
use crate::model::context::refusal::Result;
use crate::model::context::scope::Draft;
use crate::model::context::state::State;
use crate::model::dataflow::{Analysis, statement, written};
use crate::{Access, ExprKind, VarId};
use isl::Dim;

/// Replaces the assignments to each such scalar by their last instances, at the end of the kernel.
pub fn keep_last_values(state: &State, drafts: Vec<Draft>, live: &Variables) -> Result<Vec<Draft>> {
    let only_sets = |draft: &Draft, variable: VarId| draft.accesses.len() == 1 && draft.touches(variable, true);
    let is_final = |variable: &VarId| {
        let mut users = drafts.iter().filter(|draft| draft.accesses.iter().any(|access| access.variable == *variable));
        state.variables[variable.0].dimensions.is_empty() && users.all(|draft| only_sets(draft, *variable))
    };
    let finals: Vec<VarId> = written(&drafts).into_iter().filter(is_final).collect();
    if finals.is_empty() {
        return Ok(drafts);
    }
    let analysis = Analysis::new(&drafts, &state.parameters);
    let mut last_values = Vec::new();
    for variable in finals.iter().filter(|variable| live.contains(variable)) {
        for last in analysis.last_writes(*variable)?.maps()? {
            let k = statement(&last, Dim::In)?;
            let instance = last.domain()?.reset_name()?;
            let coordinates = state.parameters.solve(&instance, 0)?;
            let mut draft = drafts[k].clone();
            for node in &mut draft.body {
                node.rewrite_expressions(&mut |expr| {
                    if let ExprKind::Counter(d) = expr.kind {
                        *expr = coordinates[d].clone();
                    }
                });
            }
            let domain = instance.project_out(Dim::SET, 0, coordinates.len())?.coalesce()?;
            let accesses = vec![Access { relation: domain.identity()?, ..draft.accesses[0].clone() }];
            last_values.push((k, Draft { loops: Vec::new(), domain, accesses, coarse: None, ..draft }));
        }
    }
    last_values.sort_by_key(|(k, _)| *k);
    let is_kept = |draft: &Draft| !finals.iter().any(|variable| draft.touches(*variable, true));
    Ok(drafts.into_iter().filter(is_kept).chain(last_values.into_iter().map(|(_, draft)| draft)).collect())
}
