//! Candidate grids. The owner computes: an instance's virtual processor is made of the subscripts of what it writes.

use crate::affine::{Affine, ScheduleDim, Scope};
use crate::analysis::{Direction, Edge, Nest, find_product, longest, retimed, source_nests};
use crate::options::Options;
use crate::statements::{depth, shared_depth, touches};
use isl::{Dim, Result};
use region::{Access, Home, Kernel, Statement, VarId};

/// A grid to try.
pub struct Mapping {
    pub grid: Vec<ScheduleDim>,
    /// The next subscript after the grid's: a likely grain for a pipeline.
    pub across: Option<ScheduleDim>,
    /// Whether loop nests have chosen different axes.
    pub redistributes: bool,
}

impl Mapping {
    pub fn new(grid: Vec<ScheduleDim>, across: Option<ScheduleDim>) -> Mapping {
        Mapping { grid, across, redistributes: false }
    }
}

/// Grids with more axes come first, as they move fewer bytes; so do grids of whole rows, and retimed ones.
pub fn candidates(kernel: &Kernel, most_axes: usize, options: &Options) -> Result<Vec<Mapping>> {
    let mut axes = axes(kernel)?;
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    if axes.len() == 2 {
        axes.extend(sum_of_product(&whole, &axes)?);
    }
    let mut shifted = axes.clone();
    if options.retime && options.may_skew(&whole) && whole.components().iter().any(|cycle| cycle.len() > 1) {
        for axis in &mut shifted {
            let forward = retimed(&whole, axis, true)?;
            *axis =
                forward.map_or_else(|| retimed(&whole, axis, false), |found| Ok(Some(found)))?.unwrap_or(axis.clone());
        }
    }
    let mut candidates: Vec<Mapping> = Vec::new();
    for first in (0..axes.len().min(2)).filter(|_| options.loops) {
        for count in (1..=most_axes.min(axes.len() - first)).rev() {
            for variant in [&shifted, &axes] {
                candidates.push(Mapping::new(variant[first..first + count].to_vec(), axes.get(first + count).cloned()));
            }
        }
    }
    candidates.dedup_by(|a, b| a.grid == b.grid);
    Ok(candidates)
}

/// The sum of a product as a further axis, if the product outweighs all else and no value of its target crosses the
/// others. It is a pipeline, so the sum keeps its order. Earlier statements join the first term, and later ones the last.
fn sum_of_product(whole: &Nest, axes: &[ScheduleDim]) -> Result<Option<ScheduleDim>> {
    let ([_], Some(product)) = (&whole.deepest()[..], find_product(whole)) else { return Ok(None) };
    let (kernel, alone) = (whole.kernel(), whole.part(&[product.statement]));
    // A temporary total would need room for the whole box, and not just for a tile.
    if writes_temporaries(kernel, product.statement)
        || alone.direction(&axes[0])?.max(alone.direction(&axes[1])?) != Direction::Level
    {
        return Ok(None);
    }
    let mut axis = ScheduleDim::counter(kernel, &[product.statement], product.summed);
    let terms = kernel.statements[product.statement].domain.apply(&axis.map(kernel, product.statement)?)?;
    for &s in whole.statements.iter().filter(|&&s| s != product.statement) {
        let end = if s < product.statement { terms.lexmin()? } else { terms.lexmax()? };
        let instances = kernel.statements[s].domain.space()?.universe()?;
        let Some(place) = Affine::of_output(&instances.to_all(&end)?, 0)? else { return Ok(None) };
        axis.0.insert(s, place);
    }
    // A loop around the product would take the total back to the first rank in each iteration.
    Ok(whole.components().iter().all(|cycle| cycle.len() == 1).then_some(axis))
}

/// A grid of one axis that each loop nest chooses for itself, so that none of its values cross. Where two nests
/// choose differently, the transfers between them lay the arrays out anew, as a transposition does.
pub fn turned(kernel: &Kernel) -> Result<Option<Mapping>> {
    let axes = axes(kernel)?;
    let Some(mut chosen) = axes.first().cloned() else { return Ok(None) };
    turn(&Nest::whole(Scope::new(kernel, 0))?, &axes, &mut chosen)?;
    Ok((!axes.contains(&chosen)).then(|| Mapping { redistributes: true, ..Mapping::new(vec![chosen], None) }))
}

fn turn(nest: &Nest, axes: &[ScheduleDim], chosen: &mut ScheduleDim) -> Result<()> {
    for group in source_nests(nest) {
        let part = nest.part(&group);
        let (loops, mut free) = (part.shared_loops(), None);
        for axis in axes.iter().map(|axis| axis.only(&group)).chain(loops.clone()) {
            let is_distributed = part.deepest().iter().all(|&s| part.scope.varies(s, axis.of(s)));
            if free.is_none() && is_distributed && part.direction(&axis)? == Direction::Level {
                free = Some(axis);
            }
        }
        match (free, loops.first()) {
            (Some(axis), _) => chosen.0.extend(axis.0),
            (None, Some(outer)) => turn(&part.step(outer)?, axes, chosen)?,
            (None, None) => {}
        }
    }
    Ok(())
}

pub fn axes(kernel: &Kernel) -> Result<Vec<ScheduleDim>> {
    let count = kernel.statements.len();
    // A temporary that no loop makes private is laid out like any array.
    let laid_out = |access: &Access| {
        kernel.variables[access.variable.0].home != Home::Temporary || is_whole(kernel, access.variable)
    };
    let mut places: Vec<Option<Vec<Affine>>> =
        (0..count).map(|s| longest(kernel, s, |access| access.write && laid_out(access))).collect::<Result<_>>()?;
    // A sum into a temporary follows its terms, if their place begins with its own.
    for (s, place) in places.iter_mut().enumerate() {
        if writes_temporaries(kernel, s)
            && let (Some(written), Some(read)) = (&place, longest(kernel, s, laid_out)?)
            && read.starts_with(written)
        {
            *place = Some(read);
        }
    }
    let mut links = Vec::new();
    for (variable, flow) in
        kernel.dataflow.flow.iter().filter(|entry| kernel.variables[entry.0.0].home == Home::Temporary)
    {
        for Edge { from, to, .. } in Edge::split(flow)? {
            links.extend([(from, to), (to, from)]);
            // Partial results that are picked from a sweep stay beside it.
            let is_beside = shared_depth(kernel, from, to) == depth(kernel, to) && !is_whole(kernel, *variable);
            if is_beside && writes_temporaries(kernel, to) && !writes_temporaries(kernel, from) {
                places[to] = places[from]
                    .as_ref()
                    .map(|source| source.iter().map(|l| carried_over(kernel, l, from, to)).collect());
            }
        }
    }
    links.retain(|link| [link.0, link.1].iter().all(|&s| kernel.statements[s].sum.is_none()));
    // The last values of a scratch array leave from wherever they were computed.
    for (s, place) in places.iter_mut().enumerate() {
        let feeds = |&(placed, other): &(usize, usize)| placed == s && shared_depth(kernel, s, other) > 0;
        if links.iter().any(feeds) && copies_last_values(kernel, s)? {
            *place = None;
        }
    }
    // A statement that only writes temporaries goes where they are used, as far as shared loops tell.
    while let Some(&(placed, other)) =
        links.iter().find(|(placed, other)| places[*placed].is_none() && places[*other].is_some())
    {
        places[placed] = places[other]
            .as_ref()
            .map(|place| place.iter().map(|function| carried_over(kernel, function, other, placed)).collect());
    }
    for (statement, place) in places.iter_mut().enumerate().filter(|(_, place)| place.is_none()) {
        *place = longest(kernel, statement, laid_out)?;
    }
    follow_terms(kernel, &mut places);
    let axis = |k: usize| {
        let of = |s: usize| {
            places[s].as_ref().and_then(|place| place.get(k)).cloned().unwrap_or(Affine::zero(depth(kernel, s)))
        };
        ScheduleDim((0..count).map(|s| (s, of(s))).collect())
    };
    Ok((0..places.iter().flatten().map(Vec::len).max().unwrap_or(0)).map(axis).collect())
}

/// Puts the additions of each sum where its terms are, but in whole rows, so that a rank has one stretch of them.
fn follow_terms(kernel: &Kernel, places: &mut [Option<Vec<Affine>>]) {
    for (s, sum) in kernel.statements.iter().enumerate().filter_map(|(s, statement)| Some((s, statement.sum.as_ref()?)))
    {
        let is_row = |function: &Affine| function.innermost_counter() == Some(sum.along);
        let adders = Vec::from_iter((0..s).filter(|&other| touches(kernel, other, sum.terms)));
        for &adder in &adders {
            if writes_temporaries(kernel, adder) && !places[adder].iter().flatten().any(is_row) {
                places[adder] = Some(vec![Affine::counter(depth(kernel, adder), sum.along)]);
            }
        }
        let (mut place, zero) = (vec![], Affine::zero(depth(kernel, s)));
        for function in adders.first().and_then(|&adder| places[adder].as_ref()).into_iter().flatten() {
            let is_kept =
                function.innermost_counter() < Some(sum.along) || (is_row(function) && !place.iter().any(is_row));
            place
                .push(if is_kept && function.counters.len() == zero.counters.len() { function } else { &zero }.clone());
        }
        places[s] = Some(place);
    }
}

/// Whether it writes nothing else.
fn writes_temporaries(kernel: &Kernel, statement: usize) -> bool {
    let mut writes = kernel.statements[statement].accesses.iter().filter(|access| access.write);
    writes.all(|access| kernel.variables[access.variable.0].home == Home::Temporary)
}

/// Whether the statement reads only temporaries, in one iteration of its outermost loop.
fn copies_last_values(kernel: &Kernel, statement: usize) -> Result<bool> {
    let Statement { accesses, domain, loops, .. } = &kernel.statements[statement];
    let is_copy = accesses.iter().all(|each| each.write != (kernel.variables[each.variable.0].home == Home::Temporary));
    Ok(is_copy && !loops.is_empty() && domain.project_out(Dim::SET, 1, loops.len() - 1)?.is_singleton()?)
}

/// Whether the temporary is used in more than one outermost loop.
fn is_whole(kernel: &Kernel, variable: VarId) -> bool {
    let users: Vec<usize> = (0..kernel.statements.len()).filter(|&s| touches(kernel, s, variable)).collect();
    users.iter().any(|&s| shared_depth(kernel, users[0], s) == 0)
}

/// `function` for the statement `own`: a loop that they do not share is taken to be `own`'s loop at the same depth.
fn carried_over(kernel: &Kernel, function: &Affine, other: usize, statement: usize) -> Affine {
    let mut carried = function.clone();
    carried.counters.resize(depth(kernel, statement), 0);
    if function.innermost_counter().is_some_and(|counter| counter >= shared_depth(kernel, statement, other)) {
        carried.parameters.clear();
        carried.counters.iter_mut().for_each(|coefficient| *coefficient = coefficient.abs());
    }
    carried
}
