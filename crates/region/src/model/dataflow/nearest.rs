//! For each access, the nearest write of the same element, before it or after it.
//!
//! The search goes outwards from the access: through its own iteration, then through the other iterations of each
//! loop around it. It stops as soon as every access has its write, so in a long run of statements it meets only a
//! few. isl's own dataflow analysis compares every pair, and its results come in more pieces.

use crate::model::context::parameters::simplified;
use isl::{Dim, Map, Result, Set};

/// A statement that writes the variable.
pub struct Writer<'a> {
    pub statement: usize,
    pub position: &'a [usize],
    /// From elements to the instances that write them.
    pub instances: Map,
}

/// With this many writers in a loop, trying the neighbouring iteration first saves looking at all of them.
const MANY_WRITERS: usize = 3;

/// No set or map here has a name. An event is an instance, followed by those subscripts that it does not determine.
struct Nearest {
    ahead: bool,
    /// From events to elements.
    element: Map,
    /// The events that have no write yet.
    open: Set,
    /// For a statement, from events to its instances.
    found: Vec<(usize, Map)>,
}

/// The statements that write one variable, nearest first.
pub struct Writers<'a> {
    list: Vec<Writer<'a>>,
    ahead: bool,
    /// If they are many, a superset of what they write: the search for anything else would meet them all.
    reach: Option<Set>,
}

impl<'a> Writers<'a> {
    /// `list` is in source order. The search is for later writes if `ahead` is set.
    pub fn new(mut list: Vec<Writer<'a>>, ahead: bool) -> Result<Writers<'a>> {
        if !ahead {
            list.reverse();
        }
        let mut reach = None;
        if list.len() >= MANY_WRITERS {
            let add = |all: Set, writer: &Writer| all.union(&writer.instances.domain()?.remove_divs()?)?.coalesce();
            let all = list.iter().try_fold(list[0].instances.domain()?.space()?.empty()?, add)?;
            reach = Some(all).filter(|all| all.basic_set_count() == Ok(1));
        }
        Ok(Writers { list, ahead, reach })
    }

    /// For `relation`, an access of the statement at `position`: the maps from its instances to those of each
    /// writer, and the part of it that meets no write.
    pub fn nearest(&self, relation: &Map, position: &[usize]) -> Result<(Vec<(usize, Map)>, Map)> {
        let (depth, ahead, writers) = (position.len() - 1, self.ahead, &self.list);
        let reachable = self.reach.as_ref().map_or(Ok(relation.clone()), |reach| relation.intersect_range(reach))?;
        let element = events(&reachable)?;
        let mut search = Nearest { ahead, open: element.domain()?.coalesce()?, element, found: Vec::new() };
        let same = search.open.space()?.universe()?.identity()?;
        let count = same.dim(Dim::Out)?;
        for level in (0..=depth).rev() {
            let near: Vec<&Writer> =
                writers.iter().filter(|writer| writer.position.starts_with(&position[..level])).collect();
            if near.is_empty() || search.open.is_empty()? {
                continue;
            }
            let beyond = |writer: &&Writer| match ahead {
                true => writer.position[level] > position[level],
                false => writer.position[level] < position[level],
            };
            let iteration = same.project_out(Dim::Out, level, count - level)?;
            search.in_iteration(&near.iter().copied().filter(beyond).collect::<Vec<_>>(), &iteration)?;
            if level > 0 {
                if near.len() >= MANY_WRITERS {
                    search.in_iteration(&near, &iteration.apply_range(&search.moved(level, "=")?)?)?;
                }
                search.in_loop(&near, &iteration.apply_range(&search.moved(level, ">=")?)?)?;
            }
        }
        let instance = |map: &Map| map.project_out(Dim::In, depth, count - depth);
        let alone =
            instance(&search.element.intersect_domain(&search.open)?)?.union(&relation.subtract(&reachable)?)?;
        let found = search.found.iter().map(|(statement, map)| Ok((*statement, instance(map)?)));
        Ok((found.collect::<Result<_>>()?, alone))
    }
}

impl Nearest {
    /// From an iteration of `level` loops to those whose distance in the last loop has this `relation` to one.
    fn moved(&self, level: usize, relation: &str) -> Result<Map> {
        let outer: String = (1..level).map(|d| format!("i{d}, ")).collect();
        let distance = if self.ahead { "y - x" } else { "x - y" };
        format!("{{ [{outer}x] -> [{outer}y] : {distance} {relation} 1 }}").parse()
    }

    /// From open events to the instances of `writer` that write their element in the `allowed` iterations.
    fn candidates(&self, writer: &Writer, allowed: &Map) -> Result<Map> {
        let inner = writer.position.len() - 1 - allowed.dim(Dim::Out)?;
        let conflicts = self.element.apply_range(&writer.instances)?;
        conflicts.intersect(&allowed.add_dims(Dim::Out, inner)?)?.intersect_domain(&self.open)
    }

    fn nearest(&self, candidates: &Map) -> Result<Map> {
        if candidates.plain_is_single_valued()? {
            return Ok(candidates.clone());
        }
        if self.ahead { candidates.lexmin() } else { candidates.lexmax() }?.detect_equalities()
    }

    /// Searches one `iteration` of the loops that `writers` share, statement by statement.
    fn in_iteration(&mut self, writers: &[&Writer], iteration: &Map) -> Result<()> {
        let level = iteration.dim(Dim::Out)?;
        for group in writers.chunk_by(|a, b| a.position[level] == b.position[level]) {
            if self.open.is_empty()? {
                break;
            }
            match group {
                [writer] => self.take(writer, iteration)?,
                _ => self.in_loop(group, &iteration.add_dims(Dim::Out, 1)?)?,
            }
        }
        Ok(())
    }

    /// Searches the nearest of the `allowed` iterations that has a write. They differ only in the last loop.
    fn in_loop(&mut self, writers: &[&Writer], allowed: &Map) -> Result<()> {
        if let [writer] = writers {
            return self.take(writer, allowed);
        }
        let level = allowed.dim(Dim::Out)?;
        let mut iterations = allowed.space()?.empty_map()?;
        for writer in writers {
            let inner = writer.position.len() - 1 - level;
            iterations = iterations.union(&self.candidates(writer, allowed)?.project_out(Dim::Out, level, inner)?)?;
        }
        if iterations.is_empty()? {
            return Ok(());
        }
        let nearest = simplified(&self.nearest(&iterations.coalesce()?)?)?;
        self.in_iteration(writers, &nearest)
    }

    fn take(&mut self, writer: &Writer, allowed: &Map) -> Result<()> {
        let candidates = self.candidates(writer, allowed)?;
        if !candidates.is_empty()? {
            let nearest = simplified(&self.nearest(&candidates.coalesce()?)?)?;
            self.open = self.open.subtract(&nearest.domain()?)?.coalesce()?;
            self.found.push((writer.statement, nearest));
        }
        Ok(())
    }
}

/// From the events of `relation` to their elements.
fn events(relation: &Map) -> Result<Map> {
    if relation.plain_is_single_valued()? {
        return Ok(relation.clone());
    }
    let (depth, subscripts) = (relation.dim(Dim::In)?, relation.dim(Dim::Out)?);
    let mut element = relation.wrap()?.flatten()?.identity()?.project_out(Dim::Out, 0, depth)?;
    for k in (0..subscripts).rev() {
        let alone = relation.project_out(Dim::Out, k + 1, subscripts - k - 1)?.project_out(Dim::Out, 0, k)?;
        if alone.is_single_valued()? {
            element = element.project_out(Dim::In, depth + k, 1)?;
        }
    }
    Ok(element)
}
