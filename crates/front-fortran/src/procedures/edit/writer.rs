//! Writes the user's statements again, each on lines of its own, with additions between them.
//!
//! No character of the user's changes its column. A word is replaced on a continuation line of its own:
//!
//! ```fortran
//!       IF (A(I) .LT. 0) GO TO 10        IF (A(I) .LT. 0) GO TO
//!                                       &99999
//! ```
//!
//! Labelled loops become blocks, so that statements can follow one that shares its last statement with another.

use crate::Form;
use crate::procedures::includes::marker;
use crate::source::{Action, Location};
use crate::syntax::{File, action_at, construct_name, keyword_of, label_references};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The most characters of a new statement on one line, in either form.
const WIDTH: usize = 64;

/// What takes the place of part of a statement.
pub type Change = (Range<usize>, String);

/// By rows: the lines that replace a statement, or else the action of its logical `IF`.
pub type Instead = HashMap<usize, (Vec<String>, bool)>;

pub enum Piece {
    /// New statements and directives. One string may hold several, on lines of their own.
    Lines(Vec<String>),
    /// These rows again, with new labels and names, and with changes to some.
    Copy(Range<usize>, Alterations),
    /// The next line counts as that of this row.
    LineOf(usize),
}

/// Of a copy, by rows.
#[derive(Clone, Default)]
pub struct Alterations {
    pub replaced: HashMap<usize, Change>,
    pub instead: Instead,
    /// Before a row, which may be among those that are left out.
    pub inserted: HashMap<usize, Vec<String>>,
    pub skipped: BTreeSet<usize>,
    /// Its one row is a logical `IF`, of which only the action is copied.
    pub is_action: bool,
}

/// All by the rows of the user's statements.
#[derive(Default)]
pub struct Additions {
    /// They go before the row's label, while all others go after it.
    pub declarations: HashMap<usize, Vec<String>>,
    /// Internal procedures, before the row that ends their host.
    pub procedures: HashMap<usize, Vec<Piece>>,
    pub turns: HashMap<usize, Vec<String>>,
    /// Before the action of a logical `IF`.
    pub inside: HashMap<usize, Vec<String>>,
    pub deferrable: Instead,
    /// A copy has none of these five. The changes are by the index of a statement, and of bytes of the whole text.
    pub instead: Instead,
    pub changes: HashMap<usize, Vec<Change>>,
    pub before: HashMap<usize, Vec<Piece>>,
    pub before_action: HashMap<usize, Vec<String>>,
    pub after: HashMap<usize, Vec<String>>,
}

#[derive(Default)]
struct Renaming {
    labels: HashMap<u32, u32>,
    names: HashMap<String, String>,
    /// By the index of a statement.
    changes: HashMap<usize, Change>,
    /// None for the original.
    instead: Option<Instead>,
    is_action: bool,
}

pub struct Writer<'w> {
    file: &'w File<'w>,
    text: &'w [u8],
    additions: &'w Additions,
    out: Vec<u8>,
    /// The index of the line that the compiler takes the next one for.
    expected: Option<usize>,
    /// The labels that the user has, and the least one that has been given out.
    labels: BTreeSet<u32>,
    least: u32,
    copies: usize,
}

impl<'w> Writer<'w> {
    pub fn new(file: &'w File<'w>, text: &'w [u8], additions: &'w Additions) -> Writer<'w> {
        let labels = file.source.statements.iter().filter_map(|statement| statement.label).collect();
        Writer { file, text, additions, out: Vec::new(), expected: Some(0), labels, least: 100_000, copies: 0 }
    }

    pub fn whole(mut self) -> Vec<u8> {
        let (mut row, plain) = (0, Renaming::default());
        let rows = &self.file.rows.rows;
        for k in 0..self.file.source.statements.len() {
            let statement_rows = row..row + rows[row..].iter().take_while(|row| row.statement == k).count();
            row = statement_rows.end;
            // Hints and directives stay right before their statement, and so after all that is added.
            let hints = self.location(k).lead..self.location(k).first;
            self.comments(self.gap(k).start..hints.start.max(self.gap(k).start));
            if statement_rows.is_empty() {
                self.statement(k, self.file.source.statements[k].label, &plain, None);
            }
            for row in statement_rows.clone() {
                self.new_lines(self.additions.declarations.get(&row));
                self.additions.procedures.get(&row).into_iter().flatten().for_each(|piece| self.added(piece));
            }
            statement_rows.for_each(|row| self.row(row, &plain));
        }
        self.comments(self.gap(self.file.source.statements.len()));
        self.out
    }

    fn location(&self, statement: usize) -> &'w Location {
        self.file.source.statements[statement].location.as_ref().expect("a self-contained text includes nothing")
    }

    /// The lines between a statement and the one before it.
    fn gap(&self, statement: usize) -> Range<usize> {
        let is_last = statement == self.file.source.statements.len();
        let end = if is_last { self.file.lines.lines.len() } else { self.location(statement).first };
        statement.checked_sub(1).map_or(0, |previous| self.location(previous).last + 1).min(end)..end
    }

    fn comments(&mut self, lines: Range<usize>) {
        for k in lines {
            self.mark(k);
            self.out.extend(self.text[self.file.lines.lines[k].range.clone()].iter().chain(b"\n"));
            self.expected = Some(k + 1);
        }
    }

    /// Makes the next line count as this one of the text.
    fn mark(&mut self, k: usize) {
        let line = &self.file.lines.lines[k];
        if let Some(file) = line.file.clone().filter(|_| self.expected != Some(k)) {
            self.out.extend(marker(line.number, &self.text[file]));
        }
        self.expected = Some(k);
    }

    fn row(&mut self, row: usize, renaming: &Renaming) {
        let (current, additions, is_original) = (&self.file.rows.rows[row], self.additions, renaming.instead.is_none());
        let mut label = self.file.source.statements[current.statement].label;
        if !is_original {
            label = label.and_then(|label| renaming.labels.get(&label).copied());
        }
        match current.action {
            Action::Landing(_) => return,
            _ if current.is_added => self.new_line(None, "end do"),
            _ => {
                let instead = renaming.instead.as_ref().unwrap_or(&additions.instead).get(&row);
                let instead = instead.or(additions.deferrable.get(&row));
                if additions.turns.contains_key(&row)
                    || instead.is_some()
                    || (is_original && additions.before.contains_key(&row))
                {
                    label.take().into_iter().for_each(|label| self.new_line(Some(label), "continue"));
                }
                self.new_lines(additions.turns.get(&row));
                for piece in additions.before.get(&row).into_iter().flatten().filter(|_| is_original) {
                    self.mark(self.location(current.statement).first);
                    self.added(piece);
                }
                match instead {
                    Some((lines, is_inline)) => self.replace(row, lines, *is_inline && !renaming.is_action),
                    None => {
                        let inside =
                            [additions.inside.get(&row), additions.before_action.get(&row).filter(|_| is_original)];
                        let inside = Vec::from_iter(inside.into_iter().flatten().flatten().cloned());
                        self.statement(
                            current.statement,
                            label,
                            renaming,
                            Some(&inside).filter(|lines| !lines.is_empty()),
                        );
                    }
                }
            }
        }
        self.new_lines(additions.after.get(&row).filter(|_| is_original));
    }

    fn added(&mut self, piece: &Piece) {
        match piece {
            Piece::Lines(lines) => self.new_lines(Some(lines)),
            Piece::Copy(rows, alterations) => self.copy(rows.clone(), alterations),
            Piece::LineOf(row) => self.mark(self.location(self.file.rows.rows[*row].statement).first),
        }
    }

    fn replace(&mut self, row: usize, lines: &Vec<String>, is_inline: bool) {
        let k = self.file.rows.rows[row].statement;
        self.mark(self.location(k).first);
        if is_inline {
            self.block_if(k, None);
            self.new_lines(self.additions.inside.get(&row));
        }
        self.new_lines(Some(lines));
        if is_inline {
            self.new_line(None, "end if");
        }
    }

    /// The test of a logical `IF`, as the head of a block.
    fn block_if(&mut self, k: usize, label: Option<u32>) {
        let text = &self.file.source.statements[k].text;
        let test = text.origin(0..text.string[..action_at(text)].trim_end().len());
        self.piece(label, test.clone(), &[(test.end..test.end, " then".into())]);
    }

    fn copy(
        &mut self,
        rows: Range<usize>,
        Alterations { replaced, instead, inserted, skipped, is_action }: &Alterations,
    ) {
        let mut renaming = Renaming { instead: Some(instead.clone()), is_action: *is_action, ..Renaming::default() };
        self.copies += 1;
        for row in rows.clone() {
            let current = &self.file.rows.rows[row];
            let statement = &self.file.source.statements[current.statement];
            if let Some(label) =
                statement.label.filter(|label| row > rows.start && !renaming.labels.contains_key(label))
            {
                self.least = (1..self.least).rfind(|label| !self.labels.contains(label)).unwrap_or(1);
                renaming.labels.insert(label, self.least);
            }
            if let Some(name) = construct_name(&statement.text).filter(|name| name.start == 0) {
                let new = format!("stayput_copy_{}_{}", self.copies, renaming.names.len());
                renaming.names.insert(statement.text.string[name].into(), new);
            }
        }
        let statement = |row: &usize| self.file.rows.rows[*row].statement;
        renaming.changes = replaced.iter().map(|(row, change)| (statement(row), change.clone())).collect();
        for row in rows {
            self.new_lines(inserted.get(&row));
            if !skipped.contains(&row) {
                self.row(row, &renaming);
            }
        }
    }

    fn statement(&mut self, k: usize, label: Option<u32>, renaming: &Renaming, inside: Option<&Vec<String>>) {
        let (text, location) = (&self.file.source.statements[k].text, self.location(k));
        let mut changes: Vec<Change> = renaming.changes.get(&k).cloned().into_iter().collect();
        if let Some(found) = keyword_of(text).filter(|found| found.words == "do") {
            let digits =
                text.skip_blanks(found.end)..text.skip(text.skip_blanks(found.end), |byte| byte.is_ascii_digit());
            changes.extend(
                (!digits.is_empty())
                    .then(|| (digits.start..text.after(digits.end, ",").unwrap_or(digits.end), " ".into())),
            );
        }
        if !renaming.labels.is_empty() {
            let renamed = |(label, range)| Some((range, renaming.labels.get(&label)?.to_string()));
            changes.extend(label_references(text).into_iter().filter_map(renamed));
        }
        let name = construct_name(text);
        changes.extend(name.and_then(|name| Some((name.clone(), renaming.names.get(&text.string[name])?.clone()))));
        let mut changes: Vec<_> = changes.into_iter().map(|(range, new)| (text.origin(range), new)).collect();
        let results = self.additions.changes.get(&k).filter(|_| renaming.instead.is_none());
        changes.extend(results.into_iter().flatten().cloned());
        changes.sort_by_key(|change| change.0.start);
        let start = text.origin(0..1).start;
        self.comments(location.lead.max(self.gap(k).start)..location.first);
        self.mark(location.first);
        if inside.is_none() && !renaming.is_action {
            self.piece(label, start..location.range.end, &changes);
            self.expected = (changes.is_empty() && location.ends_line).then_some(location.last + 1);
            return;
        }
        let at = action_at(text);
        let split = text.origin(at..at + 1).start;
        changes.retain(|change| change.0.start >= split);
        if renaming.is_action {
            self.new_line(None, "if (.true.) then");
        } else {
            self.block_if(k, label);
        }
        self.new_lines(inside);
        self.mark(location.first);
        self.piece(None, split..location.range.end, &changes);
        self.new_line(None, "end if");
    }

    /// The column of a byte, from 0. In fixed form a tab among the first six leads to the seventh.
    fn column(&self, at: usize) -> usize {
        let line = &self.text[self.text[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)..at];
        let tab = line.iter().take(6).position(|byte| *byte == b'\t').filter(|_| self.file.options.form == Form::Fixed);
        tab.map_or(line.len(), |tab| {
            let is_continued = line.get(tab + 1).is_some_and(|byte| (b'1'..=b'9').contains(byte));
            line.len() - tab + 5 - usize::from(is_continued)
        })
    }

    /// Some of the user's text as a statement, with `changes` in it.
    fn piece(&mut self, label: Option<u32>, range: Range<usize>, changes: &[Change]) {
        let is_free = self.file.options.form == Form::Free;
        let label = label.map_or(String::new(), |label| label.to_string());
        let column = self.column(range.start);
        self.out.extend(format!("{label:<column$}").bytes());
        if is_free && !label.is_empty() && label.len() >= column {
            self.out.extend(b" &\n");
        }
        let mut copied = range.start;
        for (old, new) in changes {
            self.out.extend(&self.text[copied..old.start]);
            for part in new.split_inclusive([',', ':']) {
                // No line may hold just an ampersand.
                let line = self.out.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
                let is_empty = line.iter().all(|byte| b" \t&".contains(byte));
                let next = if !is_free {
                    "\n     &"
                } else if is_empty {
                    ""
                } else {
                    "&\n&"
                };
                self.out.extend(next.bytes().chain(part.bytes()));
            }
            copied = old.end;
            if copied < range.end {
                let blanks = " ".repeat(self.column(copied).saturating_sub(6));
                let is_done = self.text[copied..].iter().find(|byte| !b" \t".contains(byte)) == Some(&b'&');
                match is_free {
                    true if is_done => {}
                    true => self.out.extend(b"&\n&"),
                    false => self.out.extend(format!("\n     &{blanks}").bytes()),
                }
            }
        }
        self.out.extend(self.text[copied..range.end].iter().chain(b"\n"));
    }

    fn new_lines(&mut self, lines: Option<&Vec<String>>) {
        lines.into_iter().flatten().flat_map(|text| text.lines()).for_each(|line| self.new_line(None, line));
    }

    fn new_line(&mut self, label: Option<u32>, line: &str) {
        let label = format!("{:<6}", label.map_or(String::new(), |label| label.to_string()));
        let (mut start, next, mut line) =
            line.strip_prefix("!$omp ").map_or((&*label, "     &", line), |rest| ("!$omp ", "!$omp&", rest));
        while line.len() > WIDTH {
            // Fixed form would pad a string that is broken.
            let (part, rest) = line.split_at(line[..WIDTH].rfind(", ").map_or(WIDTH, |comma| comma + 1));
            self.out.extend(
                format!("{start}{part}{}\n", if self.file.options.form == Form::Free { "&" } else { "" }).bytes(),
            );
            (start, line) = (next, rest);
        }
        self.out.extend(format!("{start}{line}\n").bytes());
        self.expected = None;
    }
}
