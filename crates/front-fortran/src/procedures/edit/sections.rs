//! The statements that the copy of an array statement needs besides those of any shared loop.

use super::shared_loop::Sharing;
use super::writer::Piece;
use crate::procedures::array_sites::Sections;
use crate::procedures::slices::{Cut, Elements, Start, cut_bounds};

impl Start {
    fn assigned_to(&self, variable: &str) -> String {
        match self {
            Start::Given(start) => format!("{variable} = {start}"),
            Start::Lower(array, k) => {
                format!("block\nintrinsic lbound\n{variable} = lbound({array}, {k}, 8)\nend block")
            }
        }
    }
}

impl Sharing<'_> {
    /// Runs `body` for each element, or for those whose last position lies within the array `bounds`.
    pub(super) fn over_elements(
        &mut self,
        elements: &Elements,
        bounds: Option<&str>,
        body: Vec<String>,
    ) -> Vec<String> {
        let (mut before, mut heads, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for (k, cut) in elements.cuts.iter().enumerate() {
            let [from, _] = cut_bounds(elements.row, k);
            before.push(cut.start.assigned_to(&from));
            variables.push(from);
        }
        for k in (0..elements.rank).rev() {
            let (position, last) = (elements.position(k), format!("{}_last", elements.position(k)));
            before.push(format!(
                "block\nintrinsic size\n{last} = size({}, {}, 8) - 1\nend block",
                elements.first,
                k + 1
            ));
            heads.push(match bounds.filter(|_| k + 1 == elements.rank) {
                Some(bounds) => format!("do {position} = {bounds}(1), {bounds}(2)"),
                None => format!("do {position} = 0, {last}"),
            });
            variables.extend([position, last]);
        }
        variables.iter().for_each(|name| self.add_variable(name, format!("integer(8) :: {name}")));
        [before, heads, body, vec!["end do".into(); elements.rank]].concat()
    }
}

/// The first and the last pass of a run, the passes of the whole statement, and where a shifted run begins.
fn run_variables(row: usize) -> [String; 4] {
    ["run", "end", "extent", "moved"].map(|name| format!("stayput_row{row}_{name}"))
}

impl Sections {
    fn has_shifts(&self) -> bool {
        self.cuts.iter().any(|cut| cut.shift.is_some())
    }

    /// The variables that each thread needs, for the statement of this row.
    pub(super) fn variables(&self, row: usize) -> Vec<String> {
        let of_runs = run_variables(row).into_iter().filter(|_| self.has_shifts());
        (0..self.cuts.len()).flat_map(|k| cut_bounds(row, k)).chain(of_runs).collect()
    }

    /// The statement on the chunk whose first and last pass begin the array `bounds`. With shifts, it is repeated for each
    /// run of passes in which none of them wraps around.
    pub(super) fn on_chunk(&self, row: usize, bounds: &str) -> Vec<String> {
        let [first, last] = [1, 2].map(|k| format!("{bounds}({k})"));
        if !self.has_shifts() {
            return self.on_passes(row, &first, &last);
        }
        let ([run, end, extent, _], (operand, dimension)) = (run_variables(row), &self.first);
        let mut all = vec![
            format!("block\nintrinsic size\n{extent} = size({operand}, {dimension}, 8)\nend block"),
            format!("{run} = {first}\ndo while ({run} <= {last})\n{end} = {last}"),
        ];
        for (k, shift) in self.cuts.iter().enumerate().filter_map(|(k, cut)| Some((k, cut.shift.as_ref()?))) {
            let [_, moved] = cut_bounds(row, k);
            let ends =
                format!("{moved} = modulo({moved}, {extent})\n{end} = min({end}, {run} + {extent} - 1 - {moved})");
            all.extend([
                format!("{moved} = {run} + {shift}"),
                format!("block\nintrinsic min, modulo\n{ends}\nend block"),
            ]);
        }
        [all, self.on_passes(row, &run, &end), vec![format!("{run} = {end} + 1\nend do")]].concat()
    }

    /// The `to` of a shifted cut holds the position that `first` is moved to.
    fn on_passes(&self, row: usize, first: &str, last: &str) -> Vec<String> {
        let [.., position] = run_variables(row);
        let subscripts = |(k, Cut { start, step, shift }): (usize, &Cut)| {
            let [from, to] = cut_bounds(row, k);
            let step = step.as_ref().map_or(String::new(), |step| format!(" * ({step})"));
            let ends = |first: &str, last: &str| {
                [format!("{to} = {from} + {last}{step}"), format!("{from} = {from} + {first}{step}")]
            };
            let ends = match shift {
                Some(_) => ends(&position, &format!("({position} + {last} - {first})")),
                None => ends(first, last),
            };
            shift
                .iter()
                .map(|_| format!("{position} = {to}"))
                .chain([start.assigned_to(&from)])
                .chain(ends)
                .collect::<Vec<_>>()
        };
        self.cuts.iter().enumerate().flat_map(subscripts).chain(self.statements.iter().cloned()).collect()
    }

    /// All that takes the place of the statement, and whether that is inline, unless the user's text can stay.
    pub(super) fn written_anew(&self, before: &[Piece], after: &[String]) -> Option<(Vec<String>, bool)> {
        let before = before.iter().flat_map(|piece| if let Piece::Lines(lines) = piece { &lines[..] } else { &[] });
        let mut all: Vec<_> = before.chain(self.original.as_ref()?).chain(after).cloned().collect();
        if !self.associations.is_empty() {
            all.insert(0, format!("associate ({})", self.associations.join(", ")));
            all.push("end associate".into());
        }
        Some((all, self.is_inline))
    }

    /// Sets `flag` to whether the target keeps its memory, if it might not.
    pub(super) fn test_of_shape(&self, flag: &str) -> Option<String> {
        let (target, operand, rank) = self.reallocation.as_ref()?;
        let tests: Vec<_> = (1..=*rank).map(|k| format!("size({target}, {k}, 8) == size({operand}, {k}, 8)")).collect();
        let tests = tests.join(" .and. ");
        Some(format!(
            "block\nintrinsic allocated, size\n{flag} = allocated({target})\nif ({flag}) {flag} = {tests}\nend block"
        ))
    }
}
