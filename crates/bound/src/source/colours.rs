//! Gives the sweep over one colour of a grid coordinates in which its subscripts are affine.
//!
//! Before: `a[i][1 + i % 2 + 2 * j]`, or `if ((i + j) % 2 == 1) a[i][j]`.  After: `a[i][i + 2 * k + 1]`.
//!
//! Instances only get other names, in the same order.

use super::assignments::Assignment;
use crate::notation::{join, tuple};
use isl::{Dim, Map, Result, Set};

const MOST_COLOURS: i64 = 8;

pub(super) fn straighten(assignments: &mut [Assignment]) -> Result<()> {
    for index in 0..assignments.len() {
        let Some(change) = change(&assignments[index])? else { continue };
        let (depth, covered) = (assignments[index].counters.len(), change.domain()?);
        let position = assignments[index].position[..depth].to_vec();
        let in_loop = |other: &&mut Assignment| other.counters.len() >= depth && other.position[..depth] == position;
        let members: Vec<_> = assignments.iter_mut().filter(in_loop).collect();
        let is_covered = |member: &&mut Assignment| {
            let outer = member.domain.project_out(Dim::SET, depth, member.counters.len() - depth);
            outer.and_then(|outer| outer.is_subset(&covered)) == Ok(true)
        };
        if members.iter().all(is_covered) {
            members.into_iter().try_for_each(|member| rename(member, &change))?;
        }
    }
    Ok(())
}

/// From the old coordinates to the new, if a subscript that is written has a stride whose start depends on outer loops.
fn change(assignment: &Assignment) -> Result<Option<Map>> {
    let (Some((_, write)), true, depth @ 2..) = (&assignment.write, assignment.exact, assignment.counters.len()) else {
        return Ok(None);
    };
    if write.remove_divs()?.is_equal(write)? {
        return Ok(None);
    }
    let (outer, rank) = (tuple('x', depth - 1), write.dim(Dim::Out)?);
    let loops: Map = format!("{{ [{outer}, last] -> [{outer}] }}").parse()?;
    let itself = assignment.domain.identity()?;
    for subscript in (0..rank).rev() {
        let only: Map = format!("{{ [{}] -> [y{subscript}] }}", tuple('y', rank)).parse()?;
        let cells = loops.flat_range_product(&write.reset_name(Dim::Out)?.apply_range(&only)?)?;
        let Some((stride, slopes)) = lattice(&cells.range()?)? else { continue };
        let start = join(slopes.iter().enumerate().map(|(axis, slope)| format!("{slope} * x{axis}")), " + ");
        for rest in 0..stride {
            let packed = format!("{{ [{outer}, cell] -> [{outer}, k] : cell = {stride} * k + {start} + {rest} }}");
            let change = cells.apply_range(&packed.parse()?)?;
            if itself.lex_lt(&itself)?.is_subset(&change.lex_lt(&change)?)?
                && assignment.domain.is_subset(&change.domain()?)?
            {
                return Ok(Some(change));
            }
        }
    }
    Ok(None)
}

/// The stride of the last coordinate, and how far a step along each other one moves its start.
fn lattice(cells: &Set) -> Result<Option<(i64, Vec<i64>)>> {
    let (moves, last) = (cells.to_all(cells)?.deltas()?, cells.dim(Dim::SET)? - 1);
    let least = |along: Option<usize>| -> Result<Option<i64>> {
        let outer = join((0..last).map(|axis| u8::from(Some(axis) == along)), ", ");
        let ahead = format!("{{ [{outer}, step] : {} <= step <= {MOST_COLOURS} }}", u8::from(along.is_none()));
        let steps = moves.intersect(&ahead.parse()?)?;
        (!steps.is_empty()?).then(|| steps.dim_min_val(last)?.to_i64()).transpose()
    };
    let Some(stride @ 2..) = least(None)? else { return Ok(None) };
    let slopes = (0..last).map(|axis| Ok(least(Some(axis))?.unwrap_or(0))).collect::<Result<Vec<_>>>()?;
    Ok(slopes.iter().any(|&slope| slope != 0).then_some((stride, slopes)))
}

fn rename(assignment: &mut Assignment, change: &Map) -> Result<()> {
    let (depth, inner) = (change.dim(Dim::In)?, assignment.counters.len() - change.dim(Dim::In)?);
    let widened = change.add_dims(Dim::In, inner)?.add_dims(Dim::Out, inner)?;
    let change = (depth..depth + inner).try_fold(widened, |map, axis| map.equate(Dim::In, axis, Dim::Out, axis))?;
    assignment.domain = without_divisions(assignment.domain.apply(&change)?)?;
    for (_, access) in assignment.reads.iter_mut().chain(&mut assignment.write) {
        let exact = access.apply_domain(&change)?;
        let affine = exact.affine_hull()?.to_map()?.remove_divs()?;
        let affine = affine.intersect_domain(&without_divisions(exact.domain()?)?)?;
        *access = if affine.is_equal(&exact)? { affine } else { exact };
    }
    Ok(())
}

fn without_divisions(set: Set) -> Result<Set> {
    let filled = set.detect_equalities()?.remove_divs()?.coalesce()?;
    Ok(if filled.is_equal(&set)? { filled } else { set })
}
