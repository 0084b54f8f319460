//! Rewrites statements as the rows that the parser reads.
//!
//! Before: `DO10I=1,N` / `10 IF(A(I).LT.0)GOTO20`
//! After:  `do i=1,n` / `continue` (where a jump to 10 lands) / `if (a(i) .lt. 0)continue` (a jump) / `end do`
//!
//! What is never modelled, such as I/O, becomes `continue`, and what only flags names, such as `DATA`, becomes a note.

use super::keywords::{Class, Keyword, is_assignment, keyword, separate, separate_head, separate_operators};
use super::statements::Source;
use super::text::Text;
use crate::Form;

/// What the `continue` of a row stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Nothing,
    /// The next statement has this label.
    Landing(u32),
    GoTo(u32),
    /// With the name of a construct, or an empty one.
    Exit(String),
    Cycle(String),
    Return,
    /// With the reason why it is not modelled.
    Other(String),
}

#[derive(Clone, Debug)]
pub struct Row {
    pub text: Text,
    /// The index of the source's statement.
    pub statement: usize,
    pub class: Class,
    pub action: Action,
    /// The labels that it might jump to.
    pub jumps: Vec<u32>,
    pub names: Vec<String>,
    /// The source does not have it: it is a landing, or the end of a labelled loop.
    pub is_added: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoteKind {
    /// Code that is not shown reads or keeps these variables. No names means all.
    Kept,
    Common,
    Equivalence,
    /// A declaration of these names was not understood.
    Unknown,
    /// Nothing is known of any name in this scope, because of this statement.
    Unread(&'static str),
}

#[derive(Clone, Debug)]
pub struct Note {
    /// The row that follows it.
    pub row: usize,
    pub kind: NoteKind,
    pub names: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub notes: Vec<Note>,
    /// The statements that say where variables are stored, and `ENTRY`, each with the row that follows it.
    pub storage: Vec<(usize, Text)>,
    /// The labels that end the open loops.
    loops: Vec<Option<u32>>,
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The labels after `ERR=` and its kin, and those of alternate returns.
fn side_exits(text: &Text) -> Vec<u32> {
    let starts = (0..text.len()).flat_map(|at| ["err=", "end=", "eor=", "(*", ",*", "&"].map(|w| text.after(at, w)));
    let digits = |at: usize| &text.string[at..text.skip(at, |byte| byte == b' ' || byte.is_ascii_digit())];
    starts.flatten().filter_map(|at| digits(at).trim().parse().ok()).collect()
}

impl Row {
    pub fn new(text: Text, statement: usize, class: Class) -> Row {
        let (jumps, names) = Default::default();
        Row { text, statement, class, action: Action::Nothing, jumps, names, is_added: false }
    }

    /// Puts `continue` in the place of all from `at` on.
    fn stand_for(&mut self, at: usize, action: Action) {
        self.names = self.text.names();
        self.text.replace(at..self.text.len(), "continue");
        self.action = action;
    }
}

impl Rows {
    pub fn new(source: &Source, form: Form) -> Rows {
        let mut all = Rows::default();
        for (k, statement) in source.statements.iter().enumerate() {
            let mut row = Row::new(statement.text.clone(), k, Class::Executable);
            let depth = all.loops.len();
            if !all.rewrite(&mut row, 0, form) {
                continue;
            }
            if row.names.is_empty() {
                row.names = row.text.names();
            }
            let is_declaration = matches!(row.class, Class::Type | Class::Specification | Class::Prefix);
            if let Some(label) = statement.label.filter(|_| !is_declaration && can_be_target(&row)) {
                all.add("continue", &row, Action::Landing(label));
            }
            row.jumps.extend(side_exits(&statement.text));
            separate_operators(&mut row.text);
            all.rows.push(row.clone());
            while all.loops.len() <= depth && statement.label.is_some() && all.loops.last() == Some(&statement.label) {
                all.loops.pop();
                all.add("end do", &row, Action::Nothing);
            }
        }
        all
    }

    /// A row that the source does not have, beside `real`.
    fn add(&mut self, words: &str, real: &Row, action: Action) {
        let mut text = real.text.clone();
        text.replace(0..text.len(), words);
        self.rows.push(Row { action, is_added: true, ..Row::new(text, real.statement, Class::Structure) });
    }

    fn note(&mut self, kind: NoteKind, names: Vec<String>) {
        self.notes.push(Note { row: self.rows.len(), kind, names });
    }

    /// Gives up on a simple statement that the parser refuses.
    pub fn give_up(&mut self, k: usize) {
        let row = &mut self.rows[k];
        if row.class == Class::Executable {
            return row.stand_for(0, Action::Other("Stayput cannot parse it".into()));
        }
        let is_general = ["use", "implicit"].iter().any(|word| row.text.after(0, word).is_some());
        let kind =
            if is_general { NoteKind::Unread("a statement that Stayput cannot parse") } else { NoteKind::Unknown };
        self.notes.push(Note { row: k, kind, names: row.names.clone() });
        row.text = Text::default();
    }

    /// Rewrites the statement at `at`, and says whether the parser is to see it.
    fn rewrite(&mut self, row: &mut Row, mut at: usize, form: Form) -> bool {
        if is_assignment(&row.text, at) {
            return true;
        }
        let named = row.text.after_name(at).and_then(|end| row.text.after(end, ":"));
        at = row.text.skip_blanks(named.filter(|&end| row.text.after(end, ":").is_none()).unwrap_or(at));
        let Some(mut found) = keyword(&row.text, at) else {
            self.note(NoteKind::Unread("a statement that Stayput does not know"), Vec::new());
            return false;
        };
        row.class = found.class;
        if form == Form::Fixed && matches!(found.class, Class::Type | Class::Prefix) {
            separate_head(&mut row.text);
        } else if form == Form::Fixed {
            found.end = separate(&mut row.text, at, found);
        }
        match found.class {
            Class::Structure => self.structure(row, found, form),
            Class::Specification => return self.specification(row, found),
            Class::Executable | Class::Unmodelled => executable(row, at, found),
            Class::Type | Class::Prefix => {}
        }
        true
    }

    fn structure(&mut self, row: &mut Row, Keyword { words, end, .. }: Keyword, form: Form) {
        let text = &mut row.text;
        match (words, text.after_group(end)) {
            ("do", _) => {
                let start = text.skip_blanks(end);
                let digits = text.skip(start, |byte| byte.is_ascii_digit());
                self.loops.push(text.string[start..digits].parse().ok());
                text.replace(start..text.after(digits, ",").unwrap_or(digits), " ");
            }
            ("end do", _) => _ = self.loops.pop(),
            ("if", Some(rest)) if !text.after(rest, "then").is_some_and(|end| text.ends_at(end)) => {
                if text.string[rest..].trim_start().starts_with(|c: char| c.is_ascii_digit()) {
                    row.jumps = numbers(&text.string[rest..]);
                    row.stand_for(rest, Action::Other("it is an arithmetic IF".into()));
                } else if text.after(rest, "if(").is_none() || is_assignment(text, rest) {
                    self.rewrite(row, rest, form);
                }
                row.class = Class::Executable;
            }
            ("forall" | "where", Some(rest)) => {
                row.class = if text.ends_at(rest) { Class::Structure } else { Class::Executable };
                let open = text.skip_blanks(end) + 1;
                let last = text.outermost(open..rest - 1, b',').pop().unwrap_or(open);
                // The parser takes only a mask that has an operator.
                if words == "forall" && text.outermost(last..rest - 1, b':').is_empty() {
                    text.insert(rest - 1, ".and..true.");
                }
            }
            // Nor does it know alternate returns.
            ("subroutine", _) => {
                while let Some(star) = text.string.find('*') {
                    text.replace(star..star + 1, "$label");
                }
            }
            _ => {}
        }
    }

    fn specification(&mut self, row: &mut Row, Keyword { words, end, .. }: Keyword) -> bool {
        let names = |text: &Text| text.names().split_off(1);
        if ["common", "equivalence", "data", "save", "namelist", "bind", "entry"].contains(&words) {
            self.storage.push((self.rows.len(), row.text.clone()));
        }
        match words {
            "format" => {}
            "data" | "namelist" | "save" => self.note(NoteKind::Kept, names(&row.text)),
            "equivalence" => self.note(NoteKind::Equivalence, names(&row.text)),
            "entry" => self.note(NoteKind::Unread("an ENTRY statement"), Vec::new()),
            "include" => self.note(NoteKind::Unread("an INCLUDE whose file is not found"), Vec::new()),
            "pointer" if row.text.after(end, "(").is_some() => {
                self.note(NoteKind::Unread("a Cray pointer"), Vec::new());
            }
            "common" => {
                let text = &mut row.text;
                for pair in text.outermost(end..text.len(), b'/').chunks_exact(2).rev() {
                    let before = text.string[..pair[0]].trim_end();
                    text.replace(
                        pair[0]..pair[1] + 1,
                        if before.len() <= end || before.ends_with(',') { " " } else { "," },
                    );
                }
                text.replace(0..end, "dimension ");
                self.note(NoteKind::Common, names(text));
                return true;
            }
            _ => return true,
        }
        false
    }
}

/// No jump goes to a statement that divides a construct or opens a unit.
fn can_be_target(row: &Row) -> bool {
    let words = keyword(&row.text, 0).filter(|_| row.class == Class::Structure).map_or("", |found| found.words);
    !["else", "case", "contains", "subroutine", "function", "program"].iter().any(|word| words.starts_with(word))
}

fn executable(row: &mut Row, at: usize, Keyword { words, end, .. }: Keyword) {
    let rest = row.text.string[end..].trim().to_owned();
    let action = match words {
        "call" => return,
        "allocate" => return row.text.replace(at..end, "call $allocate"),
        "continue" => Action::Nothing,
        "exit" => Action::Exit(rest),
        "cycle" => Action::Cycle(rest),
        "return" if rest.is_empty() => Action::Return,
        "go to" | "assign" => {
            row.jumps = numbers(&rest);
            rest.parse().map_or_else(|_| Action::Other("its target is computed".into()), Action::GoTo)
        }
        _ => Action::Other(format!("{} is not modelled", words.to_uppercase())),
    };
    row.stand_for(at, action);
}
