//! Makes a variable of each plane that rotating indices pick.
//!
//! Before: `u[(cur + 1) % 2][i] = u[cur][i - 1]; u[(cur + 2) % 2][i] = u[(cur + 1) % 2][i - 1];`
//! After:  `v[(cur + 1) % 2][i] = w[cur][i - 1]; w[cur][i] = v[(cur + 1) % 2][i - 1];`, where `v` and `w` are both `u`.
//!
//! Subscripts that agree on all likely values are assumed to be equal. That the others differ is what the test for
//! overlap on entry finds.

use super::integers::{apply, constant};
use super::liveness::written_in;
use super::reasons;
use super::simplify::substitute;
use super::state::{Result, State};
use crate::{BinaryOp, Expr, Home, Node, VarId, Variable};
use std::collections::BTreeMap;

/// The cycle that alone decides `subscript`, and its value for each of that cycle's samples.
fn signature(state: &State, subscript: &Expr) -> Option<(usize, Vec<i128>)> {
    let value = |sample| {
        let mut value = subscript.clone();
        substitute(&mut value, sample);
        constant(&value)
    };
    let mut cycles = state.samples.iter().enumerate().filter(|_| constant(subscript).is_none());
    cycles.find_map(|(k, samples)| Some((k, samples.iter().map(value).collect::<Option<_>>()?)))
}

pub fn separate(state: &mut State, nodes: &mut [Node]) -> Result<()> {
    if state.samples.is_empty() {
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
        let signatures: Vec<_> = subscripts.iter().map(|subscript| signature(state, subscript)).collect();
        let whole = state.variables[array.0].clone();
        let splits = signatures.iter().all(Option::is_some) && whole.home == Home::Program && whole.record.is_none();
        let mut planes: Vec<(VarId, &Expr)> = Vec::new();
        for (k, subscript) in subscripts.iter().enumerate() {
            let agrees = |other: &Option<(usize, Vec<i128>)>| {
                let pair = signatures[k].as_ref().zip(other.as_ref());
                pair.is_some_and(|(a, b)| a.0 == b.0 && a.1.iter().zip(&b.1).any(|(a, b)| a == b))
            };
            planes.push(match signatures[..k].iter().position(agrees) {
                Some(same) if signatures[same] == signatures[k] => {
                    state.assume(apply(BinaryOp::Eq, subscript.clone(), subscripts[same].clone()))?;
                    planes[same]
                }
                Some(_) => return Err(reasons::unclear_planes(&whole, nodes[0].span).into()),
                None if splits => (state.add_alias(array, Variable { may_alias: true, ..whole.clone() }), subscript),
                None => (array, subscript),
            });
        }
        for node in nodes.iter_mut() {
            node.rewrite_places(&mut |place, _| {
                if place.variable == array
                    && let Some(k) = subscripts.iter().position(|subscript| *subscript == place.subscripts[0])
                {
                    (place.variable, place.subscripts[0]) = (planes[k].0, planes[k].1.clone());
                }
            });
        }
    }
    state.written = written_in(nodes);
    Ok(())
}
