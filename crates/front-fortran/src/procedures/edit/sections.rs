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

impl Sections {
    /// The variables that each thread needs, for the statement of this row.
    pub(super) fn variables(&self, row: usize) -> Vec<String> {
        (0..self.cuts.len()).flat_map(|k| cut_bounds(row, k)).collect()
    }

    /// Sets those for the chunk whose first and last pass begin the array `bounds`.
    pub(super) fn subscripts(&self, row: usize, bounds: &str) -> Vec<String> {
        let statements = |(k, Cut { start, step }): (usize, &Cut)| {
            let [from, to] = cut_bounds(row, k);
            let step = step.as_ref().map_or(String::new(), |step| format!(" * ({step})"));
            let start = start.assigned_to(&from);
            [start, format!("{to} = {from} + {bounds}(2){step}"), format!("{from} = {from} + {bounds}(1){step}")]
        };
        self.cuts.iter().enumerate().flat_map(statements).collect()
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
