//! Loops over a set of array elements, in runs along the last subscript.
//!
//! A union is not cut into disjoint parts, which would take exponential time with the corners of two ranks as
//! parameters. Each part gives an interval in each row, and the intervals are merged as the program runs.

use crate::code::{Code, formula, list};
use crate::scan::{Visitor, write};
use isl::{Ast, Dim, Formula, Op, Result, Set};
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

/// A convex set. If it has `rows`, only those of its rows count, as with a buffer whose subscript is `t % 2`.
struct Part {
    hull: Set,
    rows: Option<Set>,
}

impl Part {
    /// None if strides leave gaps within a row.
    fn of(set: Set) -> Result<Option<Part>> {
        if is_convex(&set)? {
            return Ok(Some(Part { hull: set, rows: None }));
        }
        let Some(last) = set.dim(Dim::SET)?.checked_sub(1) else { return Ok(None) };
        let set = set.reset_name()?;
        let (hull, rows) = (set.remove_divs()?, set.project_out(Dim::SET, last, 1)?);
        Ok(hull.intersect(&rows.add_dims(Dim::SET, 1)?)?.is_subset(&set)?.then_some(Part { hull, rows: Some(rows) }))
    }

    /// With the parameter `counter` for its first subscript.
    fn at(&self, counter: &str) -> Result<Part> {
        let fixed = |set: &Set| set.set_dim_name(Dim::SET, 0, counter)?.move_dims(Dim::Param, 0, Dim::SET, 0, 1);
        Ok(Part { hull: fixed(&self.hull)?, rows: self.rows.as_ref().map(fixed).transpose()? })
    }

    /// The ends of its first dimension, in C. With `rows`, that must be the only dimension.
    fn interval(&self) -> Result<String> {
        let Range { mut first, last } = Range::of(std::slice::from_ref(&self.hull), 0)?;
        if let Some(rows) = &self.rows {
            let counts = Formula::of_set(&rows.params()?, &self.hull.params()?)?;
            first = Formula::Apply(Op::Select, vec![counts, first, Formula::Name("STAYPUT_FAR".into())]);
        }
        Ok(format!("\n    {{{}, {}}}", formula(&first), formula(&last)))
    }
}

fn intervals(name: &str, parts: &[Part]) -> Result<String> {
    Ok(format!("long {name}[][2] = {{{}}};", list(parts.iter().map(Part::interval).collect::<Result<Vec<_>>>()?)))
}

fn by_rows(out: &mut Code, elements: &Set, each: &dyn Fn(Run) -> String, counting: bool) -> Result<()> {
    let (mut parts, rank) = (Vec::new(), elements.dim(Dim::SET)?);
    for part in elements.basic_sets()? {
        // Counting leaps over rows, so none may be missing.
        match Part::of(part.to_set()?)?.filter(|part| !counting || part.rows.is_none()) {
            Some(part) => parts.push(part),
            None => return one_by_one(out, elements, each),
        }
    }
    if parts.is_empty() {
        return Ok(());
    }
    let Some(last) = rank.checked_sub(1) else {
        let tests = parts.iter().map(|part| Ok(format!("({})", formula(&holds(&part.hull.params()?)?))));
        out.open(format!("if ({})", tests.collect::<Result<Vec<_>>>()?.join(" || ")));
        out.line(each(Run { subscripts: Vec::new(), count: "1".into() }));
        out.close();
        return Ok(());
    };
    let leaping = last.checked_sub(1).filter(|_| counting);
    for d in 0..last {
        let Range { first, last } = Range::of(&Vec::from_iter(parts.iter().map(|part| part.hull.clone())), 0)?;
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
        parts = parts.iter().map(|part| part.at(&format!("c{d}"))).collect::<Result<_>>()?;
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

/// For sets with strides along their rows.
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    /// The elements that the written loops visit, in their order, with `n` at 5.
    fn visited(set: &str) -> String {
        let (mut loops, folder) = (Code::default(), tempfile::tempdir().unwrap());
        runs(&mut loops, &format!("[n] -> {{ {set} }}").parse().unwrap(), &|Run { subscripts, count }| {
            let [row, first] = &subscripts[..] else { panic!("two subscripts") };
            format!("for (long k = 0; k < {count}; k++) __builtin_printf(\"%ld%ld \", (long){row}, {first} + k);")
        })
        .unwrap();
        let program = format!("{}int main(void) {{ const long n = 5; {} }}", crate::unit(&[]), loops.text());
        std::fs::write(folder.path().join("visit.c"), program).unwrap();
        let done = Command::new("sh").args(["-c", "cc visit.c && ./a.out"]).current_dir(&folder).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap().trim_end().to_owned()
    }

    #[test]
    fn strides_leave_out_rows_and_elements() {
        assert_eq!(visited("A[i, j] : i = n mod 2 and 0 <= j < 3"), "10 11 12");
        assert_eq!(visited("A[i, j] : 0 <= i < n and i mod 2 = 0 and i <= j <= i + 1"), "00 01 22 23 44 45");
        assert_eq!(visited("A[i, j] : 0 <= i < 2 and 0 <= j < n and (i + j) mod 2 = 0"), "00 02 04 11 13");
        assert_eq!(visited("A[i, j] : n mod 2 = 0 and 0 <= i < 2 and 0 <= j < n"), "");
    }

    #[test]
    fn parts_that_overlap_are_visited_once() {
        let both = "A[i, j] : 0 <= i < n and i mod 3 = 0 and 0 <= j < 2; A[i, j] : 2 <= i < n and 1 <= j < 3";
        assert_eq!(visited(both), "00 01 21 22 30 31 32 41 42");
    }
}
