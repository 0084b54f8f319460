//! The file as trees and scopes, read from tree-sitter's parse of the rows.

mod actions;
mod declarations;
mod jumps;
mod nodes;
mod statements;
mod storage;
mod terms;
mod units;

pub use actions::{Simple, action_at, construct_name, keyword_of, label_references};
pub use jumps::untangle;

use crate::scope::Scopes;
use crate::source::{
    Action, Class, Lines, Location, Row, Rows, Sentinel, Source, Text, assignment_at, separate_operators,
};
use crate::tree::{Argument, ScopeId, Term, Triplet};
use crate::{Error, Options};
use nodes::{child, children};
use region::Span;
use std::cell::RefCell;
use std::ops::Range;
use terms::Reader;
use tree_sitter::{Node, Parser, Tree};

pub struct File<'a> {
    pub options: &'a Options,
    pub lines: &'a Lines,
    pub source: Source,
    pub rows: Rows,
    pub scopes: Scopes,
    /// The objects of all `ALLOCATE` statements.
    pub allocations: Vec<Term>,
    /// The rows of interface blocks and of `BLOCK DATA`, which only repeat what is declared elsewhere.
    pub repeats: Vec<Range<usize>>,
    parser: RefCell<Parser>,
}

impl<'a> File<'a> {
    pub fn parse(lines: &'a Lines, source: Source, options: &'a Options) -> Result<File<'a>, Error> {
        File::parse_into(Scopes::default(), lines, source, options)
    }

    pub fn parse_into(
        scopes: Scopes,
        lines: &'a Lines,
        source: Source,
        options: &'a Options,
    ) -> Result<File<'a>, Error> {
        let mut rows = Rows::new(&source, options.form);
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_fortran::LANGUAGE.into())
            .map_err(|error| Error::Rejected(error.to_string()))?;
        let mut parse =
            |text: &str| parser.parse(text, None).ok_or_else(|| Error::Rejected("the parser gave up".into()));
        let whole = |rows: &Rows| rows.rows.iter().map(|row| masked(&row.text) + "\n").collect::<String>();
        let mut tree = parse(&whole(&rows))?;
        if tree.root_node().has_error() {
            for k in 0..rows.rows.len() {
                if let Some(alone) = on_its_own(&rows, k)
                    && parse(&alone)?.root_node().has_error()
                {
                    rows.give_up(k);
                }
            }
            tree = parse(&whole(&rows))?;
        }
        let (allocations, repeats) = Default::default();
        let mut file = File { options, lines, source, rows, scopes, allocations, repeats, parser: parser.into() };
        file.require_no_error(&tree)?;
        children(tree.root_node()).into_iter().for_each(|unit| file.unit(unit, None));
        file.apply_notes();
        file.read_storage();
        Ok(file)
    }

    fn require_no_error(&self, tree: &Tree) -> Result<(), Error> {
        let mut node = tree.root_node();
        if !node.has_error() {
            return Ok(());
        }
        while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
            node = child;
        }
        let row = node.start_position().row.min(self.rows.rows.len().saturating_sub(1));
        let line = self.location(row).map_or(String::new(), |at| format!(" near line {}", at.span.line));
        Err(Error::Rejected(format!("Stayput cannot parse it{line}")))
    }

    pub fn location(&self, row: usize) -> Option<&Location> {
        self.source.statements[self.rows.rows.get(row)?.statement].location.as_ref()
    }

    /// `None` if the first or the last row comes from another file.
    pub fn span(&self, rows: &Range<usize>) -> Option<Span> {
        Some(Span { end: self.location(rows.end.checked_sub(1)?)?.span.end, ..self.location(rows.start)?.span })
    }

    /// The first row of the source's statement number `statement`, or of a later one.
    pub fn row_of(&self, statement: usize) -> usize {
        self.rows.rows.partition_point(|row| row.statement < statement)
    }

    /// Whether an OpenMP or OpenACC directive of the user's may govern the statement that begins at `row`.
    pub fn is_governed(&self, scope: ScopeId, row: usize) -> bool {
        let within = &self.scopes[self.scopes.procedure(scope)].rows;
        let mut opened = false;
        for directive in self.source.directives.iter().filter(|directive| directive.sentinel == Sentinel::Parallel) {
            let at = self.row_of(directive.before);
            if !within.contains(&at) || ["threadprivate", "declare"].iter().any(|word| directive.text.starts_with(word))
            {
                continue;
            }
            let ends = directive.text.starts_with("end");
            let is_landing = matches!(self.rows.rows[at].action, Action::Landing(_));
            if if ends { opened && at > row } else { at == row || (is_landing && at + 1 == row) } {
                return true;
            }
            opened |= at <= row;
        }
        false
    }

    /// Parses a list of arguments that is no part of any row.
    pub fn parse_arguments(&self, list: &str) -> Option<Vec<Argument>> {
        let mut text = Text::default();
        text.insert(0, &format!("call p({list})"));
        separate_operators(&mut text);
        let tree = self.parser.borrow_mut().parse(format!("{}\nend\n", text.string), None)?;
        let call =
            child(tree.root_node().named_child(0)?, "subroutine_call").filter(|_| !tree.root_node().has_error())?;
        let reader = Reader { rows: &[Row::new(text, 0, Class::Executable)], lines: self.lines };
        Some(reader.arguments(child(call, "argument_list")?))
    }

    fn reader(&self) -> Reader<'_> {
        Reader { rows: &self.rows.rows, lines: self.lines }
    }

    fn text(&self, node: Node) -> &str {
        self.reader().text(node)
    }

    fn term(&self, node: Option<Node>) -> Term {
        self.reader().term(node)
    }

    fn arguments(&self, list: Node) -> Vec<Argument> {
        self.reader().arguments(list)
    }

    fn counter(&self, parts: &[Node]) -> (String, Triplet) {
        self.reader().counter(parts)
    }
}

/// What the parser is shown of a row. It would take a variable such as `class` for a keyword, where one may stand.
fn masked(text: &Text) -> String {
    let mut shown = text.string.clone();
    if let Some(at) = assignment_at(text) {
        shown.replace_range(at..=at, "z");
    }
    shown
}

/// A program of the simple statement in row `k` alone. `None` for other statements.
fn on_its_own(rows: &Rows, k: usize) -> Option<String> {
    let row = &rows.rows[k];
    let is_binding =
        ["procedure", "generic", "final", "enumerator"].iter().any(|word| row.text.string.starts_with(word));
    let is_simple = match row.class {
        Class::Type => !row.names.iter().any(|name| name == "function"),
        Class::Specification => !is_binding && row.text.string.trim() != "sequence",
        class => class == Class::Executable,
    };
    is_simple.then(|| format!("program p\n{}\nend\n", masked(&row.text)))
}
