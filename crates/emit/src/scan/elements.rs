//! Loops over a set of array elements, in runs along the last subscript.
//!
//! A union is not cut into disjoint parts, which would take exponential time with the corners of two ranks as
//! parameters. Each part gives an interval in each row, and the intervals are merged as the program runs.

use super::ast::{Visitor, once_unless_empty, write};
use crate::c::{
    Block, Expr, Head, Name, Stmt, Variable, address, call, chain, dot, fields, le, list, name, record, select, var,
};
use crate::formula::test_given;
use isl::{Ast, Dim, Formula, Result, Set};
use plan::{Range, holds, is_convex};
use region::BinaryOp;

/// Elements that follow each other along the last dimension: at least one.
pub(crate) struct Run {
    /// Of the first element.
    pub subscripts: Vec<Expr>,
    pub count: Expr,
}

/// Visits every element once, in an order that depends on nothing but the set.
pub(crate) fn runs(out: &mut Block, elements: &Set, each: &dyn Fn(Run) -> Block) -> Result<()> {
    by_rows(out, elements, each, false)
}

/// Gives runs whose counts add up to the same, and whose places mean nothing: one row stands for many like it.
pub(crate) fn counted_runs(out: &mut Block, elements: &Set, each: &dyn Fn(Run) -> Block) -> Result<()> {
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

    /// The ends of its first dimension. With `rows`, that must be the only dimension.
    fn interval(&self) -> Result<Expr> {
        let Range { first, last } = &Range::of(std::slice::from_ref(&self.hull), 0)?;
        let first = match &self.rows {
            Some(rows) => select(test_given(&rows.params()?, &self.hull.params()?)?, first, "STAYPUT_FAR"),
            None => first.into(),
        };
        Ok(list([first, last.into()]))
    }
}

fn intervals(name: &str, parts: &[Part]) -> Result<Variable> {
    let ends = parts.iter().map(Part::interval).collect::<Result<Vec<_>>>()?;
    Ok(var("long", name).unsized_array().sized(2).init(list(ends)))
}

/// What isl calls a subscript.
fn subscript(dimension: usize) -> String {
    format!("c{dimension}")
}

fn by_rows(out: &mut Block, elements: &Set, each: &dyn Fn(Run) -> Block, counting: bool) -> Result<()> {
    let (mut parts, dimensions) = (Vec::new(), elements.dim(Dim::SET)?);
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
    if dimensions == 0 {
        let tests = parts.iter().map(|part| Ok((&holds(&part.hull.params()?)?).into()));
        let any = chain(BinaryOp::Or, tests.collect::<Result<Vec<_>>>()?);
        out.when(any, each(Run { subscripts: Vec::new(), count: 1.into() }));
    } else {
        out.scope(Rows { dimensions, each, leaps: counting && dimensions > 1 }.along(0, &parts)?);
    }
    Ok(())
}

struct Rows<'a> {
    dimensions: usize,
    each: &'a dyn Fn(Run) -> Block,
    /// Whether one row stands for many like it.
    leaps: bool,
}

impl Rows<'_> {
    /// The loops from dimension `d` inwards, which is the first of the `parts`.
    fn along(&self, d: usize, parts: &[Part]) -> Result<Block> {
        let (counter, mut out) = (&Name::from(subscript(d)), Block::new());
        if d + 1 == self.dimensions {
            let mut count = name("last") - counter + 1;
            out.declare(intervals("row", parts)?);
            if self.leaps {
                let rows = call!("stayput_weigh", address("leap"), "row", "spans", parts.len());
                out.declare(var("const long", "rows").init(rows));
                count = count * "rows";
            }
            let next = call!("stayput_run_of", "row", parts.len(), address(counter), address("last"));
            let run = Run { subscripts: (0..self.dimensions).map(|d| subscript(d).into()).collect(), count };
            out.repeat(Head::new(vec![var("long", counter), var("long", "last")], next, None), (self.each)(run));
            return Ok(out);
        }
        let Range { first, last } = &Range::of(&Vec::from_iter(parts.iter().map(|part| part.hull.clone())), 0)?;
        let inner = self.along(d + 1, &parts.iter().map(|part| part.at(&subscript(d))).collect::<Result<Vec<_>>>()?)?;
        if !self.leaps || d + 2 < self.dimensions {
            return Ok(inner.within(Head::counted(counter, first, last)));
        }
        let (leap, mut body) = (var("stayput_leap", "leap").init(record(fields! { row: first })), Block::new());
        out.declare(intervals("spans", parts)?);
        out.constants(fields! { last_row: last });
        body.constants([(counter.clone(), dot("leap", "row"))]);
        body.append(inner);
        out.repeat(Head::new(vec![leap], le(dot("leap", "row"), "last_row"), None), body);
        Ok(out)
    }
}

/// For sets with strides along their rows.
fn one_by_one(out: &mut Block, elements: &Set, each: &dyn Fn(Run) -> Block) -> Result<()> {
    let anything: Set = "{ : }".parse()?;
    for part in elements.compute_divs()?.make_disjoint()?.basic_sets()? {
        let schedule = part.to_set()?.identity()?.reset_name(Dim::Out)?.to_union()?;
        out.append(write(&Ast::scan(&schedule, &anything)?, &mut Elements(each)));
    }
    Ok(())
}

struct Elements<'a>(&'a dyn Fn(Run) -> Block);

impl Elements<'_> {
    fn run(&self, coordinates: &[Formula], count: Expr) -> Block {
        self.0(Run { subscripts: coordinates.iter().map(Expr::from).collect(), count })
    }
}

impl Visitor for Elements<'_> {
    fn visit(&mut self, out: &mut Block, _: &str, coordinates: &[Formula]) {
        out.scope(self.run(coordinates, 1.into()));
    }

    fn whole_loop(&mut self, counter: &str, first: &Formula, last: &Formula, body: &Ast) -> Option<Stmt> {
        let Ast::Visit { coordinates, .. } = body else { return None };
        // The loop over the last dimension is the only one whose counter no other subscript can hold.
        let is_last =
            counter == subscript(coordinates.len() - 1) && coordinates.last() == Some(&Formula::Name(counter.into()));
        is_last.then(|| Stmt::Loop {
            pragma: None,
            head: once_unless_empty([&counter.into(), &"last".into()], first, last).into(),
            body: self.run(coordinates, name("last") - counter + 1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::c::{File, cast, string};
    use std::process::Command;

    /// The elements that the written loops visit, in their order, with `n` at 5.
    fn visited(set: &str) -> String {
        let (mut loops, mut file, folder) = (Block::new(), File::default(), tempfile::tempdir().unwrap());
        loops.constants(fields! { n: 5 });
        runs(&mut loops, &format!("[n] -> {{ {set} }}").parse().unwrap(), &|Run { subscripts, count }| {
            let [row, first] = &subscripts[..] else { panic!("two subscripts") };
            let print = call!("__builtin_printf", string("%ld%ld "), cast("long", row), first + "k");
            Block::from(print).within(Head::times("long", "k", count))
        })
        .unwrap();
        file.define("Prints the elements.", "int", "main", Vec::new(), loops);
        let program = format!("{}{file}", crate::unit(&[]));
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
