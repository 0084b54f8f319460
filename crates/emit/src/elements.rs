//! Loops over a set of array elements, in runs along the last subscript.
//!
//! A union is not cut into disjoint parts, which would take exponential time with the corners of two ranks as
//! parameters. Each part gives an interval in each row, and the intervals are merged as the program runs.

use crate::code::{Code, formula, list};
use crate::scan::{Visitor, write};
use isl::{Ast, Dim, Formula, Result, Set};
use plan::{Range, holds, is_convex};

/// Elements that follow each other along the last dimension: at least one.
pub(crate) struct Run {
    /// Of the first element. Each can stand beside `*`.
    pub subscripts: Vec<String>,
    pub count: String,
}

/// Visits every element once, in an order that depends on nothing but the set.
pub(crate) fn runs(out: &mut Code, elements: &Set, each: &dyn Fn(Run) -> String) -> Result<()> {
    by_rows(out, elements, each, false)
}

/// Gives runs whose counts add up to the same, and whose places mean nothing: one row stands for many like it.
pub(crate) fn counted_runs(out: &mut Code, elements: &Set, each: &dyn Fn(Run) -> String) -> Result<()> {
    by_rows(out, elements, each, true)
}

/// For each part, the ends of its first dimension, as a C array.
fn intervals(name: &str, parts: &[Set]) -> Result<String> {
    let interval = |part: &Set| {
        Range::of(std::slice::from_ref(part), 0)
            .map(|range| format!("\n    {{{}, {}}}", formula(&range.first), formula(&range.last)))
    };
    Ok(format!("long {name}[][2] = {{{}}};", list(parts.iter().map(interval).collect::<Result<Vec<_>>>()?)))
}

fn by_rows(out: &mut Code, elements: &Set, each: &dyn Fn(Run) -> String, counting: bool) -> Result<()> {
    let mut parts: Vec<Set> = elements.basic_sets()?.iter().map(|part| part.to_set()).collect::<Result<_>>()?;
    let rank = elements.dim(Dim::SET)?;
    if parts.is_empty() {
        return Ok(());
    }
    if parts.iter().map(is_convex).collect::<Result<Vec<bool>>>()?.contains(&false) {
        return one_by_one(out, elements, each);
    }
    let Some(last) = rank.checked_sub(1) else {
        let tests = parts.iter().map(|part| Ok(format!("({})", formula(&holds(&part.params()?)?))));
        out.open(format!("if ({})", tests.collect::<Result<Vec<_>>>()?.join(" || ")));
        out.line(each(Run { subscripts: Vec::new(), count: "1".into() }));
        out.close();
        return Ok(());
    };
    let leaping = last.checked_sub(1).filter(|_| counting);
    for d in 0..last {
        let Range { first, last } = Range::of(&parts, 0)?;
        let (first, last) = (formula(&first), formula(&last));
        if leaping == Some(d) {
            out.open("");
            out.line(intervals("spans", &parts)?);
            out.line(format!("const long last_row = {last};"));
            out.open(format!("for (stayput_leap leap = {{.row = {first}}}; leap.row <= last_row;)"));
            out.line(format!("const long c{d} = leap.row;"));
        } else {
            out.open(format!("for (long c{d} = {first}, last = {last}; c{d} <= last; c{d}++)"));
        }
        let fixed =
            |part: &Set| part.set_dim_name(Dim::SET, 0, &format!("c{d}"))?.move_dims(Dim::Param, 0, Dim::SET, 0, 1);
        parts = parts.iter().map(fixed).collect::<Result<_>>()?;
    }
    let mut count = format!("last - c{last} + 1");
    out.open("");
    out.line(intervals("row", &parts)?);
    if leaping.is_some() {
        out.line(format!("const long rows = stayput_weigh(&leap, row, spans, {});", parts.len()));
        count = format!("({count}) * rows");
    }
    out.open(format!("for (long c{last}, last; stayput_run_of(row, {}, &c{last}, &last);)", parts.len()));
    out.line(each(Run { subscripts: (0..rank).map(|d| format!("c{d}")).collect(), count }));
    (0..rank + 1 + usize::from(leaping.is_some())).for_each(|_| out.close());
    Ok(())
}

/// For sets with strides.
fn one_by_one(out: &mut Code, elements: &Set, each: &dyn Fn(Run) -> String) -> Result<()> {
    let anything: Set = "{ : }".parse()?;
    for part in elements.compute_divs()?.make_disjoint()?.basic_sets()? {
        let schedule = part.to_set()?.identity()?.reset_name(Dim::Out)?.to_union()?;
        write(out, &Ast::scan(&schedule, &anything)?, &mut Elements(each));
    }
    Ok(())
}

struct Elements<'a>(&'a dyn Fn(Run) -> String);

fn subscripts(coordinates: &[Formula]) -> Vec<String> {
    coordinates.iter().map(|coordinate| format!("({})", formula(coordinate))).collect()
}

impl Visitor for Elements<'_> {
    fn visit(&mut self, out: &mut Code, _: &str, coordinates: &[Formula]) {
        out.line(self.0(Run { subscripts: subscripts(coordinates), count: "1".into() }));
    }

    fn before_loop(&mut self, out: &mut Code, counter: &str, first: &Formula, last: &Formula, body: &Ast) -> bool {
        let Ast::Visit { coordinates, .. } = body else { return false };
        // The loop over the last dimension is the only one whose counter no other subscript can hold.
        if counter != format!("c{}", coordinates.len() - 1)
            || coordinates.last() != Some(&Formula::Name(counter.into()))
        {
            return false;
        }
        out.open(format!(
            "for (long {counter} = {}, last = {}; {counter} <= last; {counter} = last + 1)",
            formula(first),
            formula(last)
        ));
        out.line(self.0(Run { subscripts: subscripts(coordinates), count: format!("last - {counter} + 1") }));
        out.close();
        true
    }
}
