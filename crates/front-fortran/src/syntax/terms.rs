//! Reads expressions.

use super::nodes::children;
use crate::source::{Lines, Row};
use crate::tree::{Argument, Term, Triplet};
use tree_sitter::Node;

/// The deepest nesting of operators. A sum of this many terms counts as that deep.
const DEEPEST: usize = 500;

const UNKNOWN: Term = Term::Other("a kind of expression that is not modelled");

/// Reads the nodes of a parse of these rows.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub rows: &'a [Row],
    pub lines: &'a Lines,
}

impl<'a> Reader<'a> {
    pub(super) fn text(self, node: Node) -> &'a str {
        let (start, end) = (node.start_position(), node.end_position());
        let row = self.rows.get(start.row).map_or("", |row| &row.text.string);
        row.get(start.column..if end.row == start.row { end.column } else { row.len() }).unwrap_or_default().trim()
    }

    pub(super) fn term(&self, node: Option<Node>) -> Term {
        node.and_then(|node| self.term_at(node, 0)).unwrap_or(UNKNOWN)
    }

    pub(super) fn arguments(&self, list: Node) -> Vec<Argument> {
        children(list).into_iter().map(|node| self.argument(node, 0)).collect()
    }

    /// The name that `node` begins with, and the two or three expressions after it.
    pub(super) fn counter(&self, parts: &[Node]) -> (String, Triplet) {
        let part = |k: usize| parts.get(k).map(|node| self.term(Some(*node)));
        let name = parts.first().map_or("", |name| self.text(*name));
        (name.into(), Triplet { first: part(1), last: part(2), step: part(3) })
    }

    fn argument(&self, node: Node, depth: usize) -> Argument {
        let keyword = node.child_by_field_name("name").filter(|_| node.kind() == "keyword_argument");
        let value = keyword.and(node.child_by_field_name("value")).unwrap_or(node);
        let term = self.term_at(value, depth + 1).unwrap_or(UNKNOWN);
        Argument { keyword: keyword.map(|name| self.text(name).into()), term, text: self.text(value).into() }
    }

    fn term_at(&self, node: Node, depth: usize) -> Option<Term> {
        if depth > DEEPEST {
            return Some(Term::Other("an expression that is nested too deeply"));
        }
        let parts = children(node);
        let part = |node: &Node| self.term_at(*node, depth + 1).map(Box::new);
        let all = |nodes: &[Node]| nodes.iter().map(|node| self.term_at(*node, depth + 1)).collect::<Option<Vec<_>>>();
        Some(match node.kind() {
            "identifier" => Term::Name(self.text(node).into()),
            "number_literal" => Term::Number(self.text(node).split('_').next()?.into(), parts.first().and_then(part)),
            "boolean_literal" => Term::Logical(self.text(node).starts_with(".t")),
            "string_literal" => Term::STRING,
            "null_literal" => Term::NULL,
            "assumed_size" => Term::Star,
            "parenthesized_expression" => Term::Parentheses(part(parts.first()?)?),
            "complex_literal" => Term::Complex(part(parts.first()?)?, part(parts.get(1)?)?),
            "derived_type_member_expression" => {
                Term::Component(part(parts.first()?)?, self.text(*parts.get(1)?).into())
            }
            "array_literal" if node.child_by_field_name("type").is_none() => Term::List(all(&parts)?),
            "implied_do_loop_expression" if node.child_by_field_name("type").is_none() => {
                let (control, items) = parts.split_last()?;
                let (name, triplet) = self.counter(&children(*control));
                Term::ImpliedDo(all(items)?, name, triplet.into())
            }
            "call_expression" => {
                let row = &self.rows.get(node.start_position().row)?.text;
                let span = self.lines.span(row.origin(node.start_position().column..node.end_position().column));
                let mut term = *part(parts.first()?)?;
                for list in parts.iter().skip(1) {
                    let arguments = children(*list).into_iter().map(|node| self.argument(node, depth));
                    term = Term::Apply(term.into(), arguments.collect(), span);
                }
                term
            }
            "extent_specifier" => {
                let (mut slots, mut k) = ([None, None, None], 0);
                for token in node.children(&mut node.walk()) {
                    if token.is_named() {
                        *slots.get_mut(k)? = Some(*part(&token)?);
                    } else {
                        k += self.text(token).len();
                    }
                }
                let [first, last, step] = slots;
                Term::Triplet(Triplet { first, last, step }.into())
            }
            "unary_expression"
            | "concatenation_expression"
            | "logical_expression"
            | "relational_expression"
            | "math_expression" => {
                let field = |name| part(&node.child_by_field_name(name)?);
                let operator = self.text(node.child_by_field_name("operator")?).to_owned();
                match node.child_by_field_name("argument") {
                    Some(argument) => Term::Unary(operator, part(&argument)?),
                    None => binary(operator, *field("left")?, field("right")?),
                }
            }
            _ => return None,
        })
    }
}

/// Mends two groupings in which the grammar differs from gfortran.
fn binary(operator: String, left: Term, right: Box<Term>) -> Term {
    let is_compound = matches!(&*right, Term::Unary(_, operand) if matches!(**operand, Term::Binary(..)));
    if is_compound && ["*", "/", "**"].contains(&&*operator) {
        return Term::Other("a sign right after an operator, which needs parentheses");
    }
    match left {
        Term::Binary(inner, base, exponent) if inner == "**" && operator == "**" => {
            Term::Binary(inner, base, binary(operator, *exponent, right).into())
        }
        left => Term::Binary(operator, left.into(), right),
    }
}
