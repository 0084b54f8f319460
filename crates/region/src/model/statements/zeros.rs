//! Fills memory from `calloc` with zeros, as far as the kernel reads it.

use crate::integers::{counter, index};
use crate::model::context::refusal::Result;
use crate::model::context::scope::Draft;
use crate::model::context::state::State;
use crate::{Access, Node, NodeKind, Place};
use isl::{Dim, Set};

/// Completes each draft whose body is the declaration of such an array.
pub fn fill(state: &mut State, drafts: &mut Vec<Draft>) -> Result<()> {
    for k in (0..drafts.len()).rev() {
        let [Node { kind: NodeKind::Declare(variable), span }] = drafts[k].body[..] else { continue };
        let (outer, array) = (drafts[k].loops.len(), state.variables[variable.0].clone());
        let around = drafts[k].domain.add_dims(Dim::SET, array.dimensions.len())?;
        let mut read: Set = around.space()?.empty()?;
        for draft in drafts[k..].iter().filter(|draft| draft.shared_loops(&drafts[k]) == outer) {
            for access in draft.accesses.iter().filter(|access| access.variable == variable && !access.write) {
                let elements = access.relation.project_out(Dim::In, outer, draft.loops.len() - outer)?;
                read = read.union(&elements.wrap()?.flatten()?.remove_divs()?)?.coalesce()?;
            }
        }
        if read.is_empty()? {
            drafts.remove(k);
            continue;
        }
        let hull = read.simple_hull()?.to_set()?.intersect(&around)?;
        let draft = &mut drafts[k];
        draft.domain = if hull.is_bounded()? { hull } else { read.intersect(&around)? };
        for _ in &array.dimensions {
            draft.loops.push(state.add_loop(format!("element of {}", array.name), span));
        }
        let target = Place { variable, subscripts: (outer..draft.loops.len()).map(counter).collect(), span };
        draft.body = vec![Node { span, kind: NodeKind::Assign { target, value: index(0).convert(array.ty) } }];
        let relation = draft.domain.identity()?.project_out(Dim::Out, 0, outer)?;
        draft.accesses = vec![Access { variable, write: true, relation, must: true, span }];
    }
    Ok(())
}
