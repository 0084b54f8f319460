//! Makes a variable of each time level that rotating indices pick.
//!
//! Before: `u[(cur + 1) % 2][i] = u[cur][i - 1]; u[(cur + 2) % 2][i] = u[(cur + 1) % 2][i - 1];`
//! After:  `v[(cur + 1) % 2][i] = w[cur][i - 1]; w[cur][i] = v[(cur + 1) % 2][i - 1];`, where `v` and `w` are both `u`.
//!
//! Subscripts that agree on all likely values are assumed to be equal. That the others differ is what the test for
//! overlap on entry finds.

use super::rotation::Samples;
use crate::analysis::liveness::written_in;
use crate::analysis::substitute::substitute;
use crate::integers::{apply, constant};
use crate::model::context::reasons;
use crate::model::context::refusal::Result;
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, Home, Node, VarId, Variable};
use std::collections::BTreeMap;

/// The cycle that alone decides `subscript`, and its value for each of that cycle's samples.
fn signature(samples: &[Samples], subscript: &Expr) -> Option<(usize, Vec<i128>)> {
    let value = |sample| {
        let mut value = subscript.clone();
        substitute(&mut value, sample);
        constant(&value)
    };
    let mut cycles = samples.iter().enumerate().filter(|_| constant(subscript).is_none());
    cycles.find_map(|(k, samples)| Some((k, samples.iter().map(value).collect::<Option<_>>()?)))
}

/// `samples` has the likeliest values for each cycle of integers.
pub fn separate(state: &mut State, samples: &[Samples], nodes: &mut [Node]) -> Result<()> {
    if samples.is_empty() {
        return Ok(());
    }
    let mut firsts: BTreeMap<VarId, Vec<Expr>> = BTreeMap::new();
    for node in nodes.iter() {
        node.walk_places(&mut |place, _| {
            if let ([first, _, ..], true) = (&place.subscripts[..], state.written.contains(&place.variable)) {
                let known = firsts.entry(place.variable).or_default();
                known.extend((!known.contains(first)).then(|| first.clone()));
            }
        });
    }
    for (array, subscripts) in firsts {
        let signatures: Vec<_> = subscripts.iter().map(|subscript| signature(samples, subscript)).collect();
        let whole = state.variables[array.0].clone();
        let splits = signatures.iter().all(Option::is_some) && whole.home == Home::Program && whole.record.is_none();
        let mut levels: Vec<(VarId, &Expr)> = Vec::new();
        for (k, subscript) in subscripts.iter().enumerate() {
            let agrees = |other: &Option<(usize, Vec<i128>)>| {
                let pair = signatures[k].as_ref().zip(other.as_ref());
                pair.is_some_and(|(a, b)| a.0 == b.0 && a.1.iter().zip(&b.1).any(|(a, b)| a == b))
            };
            levels.push(match signatures[..k].iter().position(agrees) {
                Some(same) if signatures[same] == signatures[k] => {
                    state.assume(apply(BinaryOp::Eq, subscript.clone(), subscripts[same].clone()))?;
                    levels[same]
                }
                Some(_) => return Err(reasons::unclear_time_levels(&whole, nodes[0].span).into()),
                None if splits => (state.add_alias(array, Variable { may_alias: true, ..whole.clone() }), subscript),
                None => (array, subscript),
            });
        }
        for node in nodes.iter_mut() {
            node.rewrite_places(&mut |place, _| {
                if place.variable == array
                    && let Some(k) = subscripts.iter().position(|subscript| *subscript == place.subscripts[0])
                {
                    (place.variable, place.subscripts[0]) = (levels[k].0, levels[k].1.clone());
                }
            });
        }
    }
    state.written = written_in(nodes);
    Ok(())
}
