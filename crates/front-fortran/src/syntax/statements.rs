//! Reads executable statements.

use super::File;
use super::nodes::{child, children, rows_of};
use crate::scope::{Role, ScopeKind};
use crate::source::Action;
use crate::tree::{Case, Control, Header, Kind, ScopeId, Statement, Term};
use tree_sitter::Node;

/// The deepest nesting of constructs. An `ELSE IF` counts as one.
const DEEPEST: usize = 300;

fn other(why: &str) -> Kind {
    Kind::Action(Action::Other(why.into()))
}

impl File<'_> {
    /// The statements among `nodes`, which belong to the construct `around`. Declarations go to `scope`.
    pub(super) fn list(&mut self, nodes: &[Node], around: Node, scope: ScopeId, depth: usize) -> Vec<Statement> {
        let mut list = Vec::new();
        for &node in nodes {
            let is_part = ["_clause", "_expression", "selector", "association_list", "triplet_spec", "block_label"];
            let is_frame = node.kind().starts_with("end_") || node.kind() == "do_statement";
            if is_frame || is_part.iter().any(|part| node.kind().ends_with(part)) || self.declaration(node, scope) {
                continue;
            }
            let rows = rows_of(node);
            let kind = if depth > DEEPEST { None } else { self.kind(node, scope, depth + 1) };
            let is_inline = rows.start == around.start_position().row && around.kind() != "program";
            list.push(Statement { rows, is_inline, kind: kind.unwrap_or_else(|| other("it is not modelled")) });
        }
        list
    }

    fn body(&mut self, node: Node, scope: ScopeId, depth: usize) -> Vec<Statement> {
        self.list(&children(node), node, scope, depth)
    }

    /// The body of a case, whose first row holds no statement.
    fn later_rows(&mut self, node: Node, scope: ScopeId, depth: usize) -> Vec<Statement> {
        let mut nodes = children(node);
        nodes.retain(|part| part.start_position().row > node.start_position().row);
        self.list(&nodes, node, scope, depth)
    }

    fn condition(&self, node: Node) -> Option<Term> {
        child(node, "parenthesized_expression").map(|inner| self.term(inner.named_child(0)))
    }

    fn kind(&mut self, node: Node, scope: ScopeId, depth: usize) -> Option<Kind> {
        let (field, parts) = (|name| node.child_by_field_name(name), children(node));
        let of_kind = |kind: &'static str| parts.iter().copied().filter(move |part| part.kind() == kind);
        Some(match node.kind() {
            "keyword_statement" => Kind::Action(self.rows.rows.get(node.start_position().row)?.action.clone()),
            "assignment_statement" => Kind::Assign(self.term(field("left")), self.term(field("right"))),
            "pointer_association_statement" => other("it sets a pointer"),
            "subroutine_call" => {
                let arguments = child(node, "argument_list").map(|list| self.arguments(list)).unwrap_or_default();
                match self.term(field("subroutine")) {
                    Term::Name(name) if name == "$allocate" => {
                        self.allocations.extend(arguments.into_iter().map(|argument| argument.term));
                        other("ALLOCATE is not modelled")
                    }
                    Term::Apply(callee, arguments, _) => Kind::Call(*callee, arguments),
                    callee => Kind::Call(callee, arguments),
                }
            }
            "do_loop" => {
                let name = child(node, "block_label_start_expression").map_or("", |label| self.text(label));
                let name = name.trim_end_matches([':', ' ']).to_owned();
                Kind::Do {
                    name,
                    control: self.control(child(node, "do_statement")?)?,
                    body: self.body(node, scope, depth),
                }
            }
            "if_statement" => {
                let (then, mut otherwise) = (self.body(node, scope, depth), Vec::new());
                let clauses: Vec<_> = of_kind("elseif_clause").chain(of_kind("else_clause")).collect();
                (depth + clauses.len() < DEEPEST).then_some(())?;
                for clause in clauses.into_iter().rev() {
                    let then = self.body(clause, scope, depth);
                    let rows = rows_of(clause).start..rows_of(node).end - 1;
                    otherwise = match self.condition(clause) {
                        Some(condition) => {
                            vec![Statement { rows, is_inline: true, kind: Kind::If { condition, then, otherwise } }]
                        }
                        None => then,
                    };
                }
                Kind::If { condition: self.condition(node)?, then, otherwise }
            }
            "select_case_statement" => {
                let case = |part| Case {
                    values: child(part, "case_value_range_list").map(|list| self.arguments(list)).unwrap_or_default(),
                    body: self.later_rows(part, scope, depth),
                };
                let cases = of_kind("case_statement").map(case).collect();
                Kind::Select(self.term(child(node, "selector")?.named_child(0)), cases)
            }
            "where_statement" => {
                let arms = [node].into_iter().chain(of_kind("elsewhere_clause"));
                Kind::Where(arms.map(|arm| (self.condition(arm), self.body(arm, scope, depth))).collect())
            }
            "forall_statement" => {
                let indices = of_kind("triplet_spec").map(|index| self.counter(&children(index))).collect();
                let mask = of_kind("logical_expression").next().map(|mask| self.term(Some(mask)));
                Kind::Forall(Header { ty: None, indices, mask }, self.body(node, scope, depth))
            }
            "block_construct" => {
                let inner = self.scopes.add(ScopeKind::Block, "", Some(scope), rows_of(node));
                Kind::Scoped(inner, vec![self.body(node, inner, depth)])
            }
            "associate_statement" => {
                let inner = self.scopes.add(ScopeKind::Associate, "", Some(scope), rows_of(node));
                for association in children(child(node, "association_list")?) {
                    let name = self.text(association.child_by_field_name("name")?).to_owned();
                    let selector = self.term(association.child_by_field_name("selector"));
                    self.scopes.declare(inner, &name).role = Role::Associated(selector);
                }
                self.share_head(node, scope);
                Kind::Scoped(inner, vec![self.body(node, inner, depth)])
            }
            "select_type_statement" | "select_rank_statement" => {
                let inner = self.scopes.add(ScopeKind::Associate, "", Some(scope), rows_of(node));
                let selector = child(node, "selector")?.named_child(0)?;
                let name = self.text(selector.named_child(0).unwrap_or(selector)).to_owned();
                self.scopes.declare(inner, &name).role = Role::Unknown("its type or rank is chosen at run time");
                self.share_head(node, scope);
                let cases = of_kind("type_statement").chain(of_kind("rank_statement"));
                Kind::Scoped(inner, cases.map(|case| self.later_rows(case, inner, depth)).collect())
            }
            _ => return None,
        })
    }

    /// Notes that the variables in the first row of `node` get other names.
    fn share_head(&mut self, node: Node, scope: ScopeId) {
        let procedure = self.scopes.procedure(scope);
        self.scopes[procedure].shared.extend(self.rows.rows[node.start_position().row].names.iter().cloned());
    }

    fn control(&self, head: Node) -> Option<Control> {
        let Some(control) = head.named_child(0) else { return Some(Control::While(Term::Logical(true))) };
        Some(match control.kind() {
            "while_statement" => Control::While(self.condition(control)?),
            "loop_control_expression" => {
                let (name, triplet) = self.counter(&children(control));
                Control::Counted(name, triplet.into())
            }
            _ if child(control, "concurrent_locality").is_some() => return None,
            _ => {
                let header = child(control, "concurrent_header")?;
                let indices = children(header).into_iter().filter(|part| part.kind() == "concurrent_control");
                Control::Concurrent(Header {
                    ty: header.child_by_field_name("type").map(|ty| self.type_spec(ty)),
                    indices: indices.map(|index| self.counter(&children(index))).collect(),
                    mask: child(header, "concurrent_mask").map(|mask| self.term(mask.named_child(0))),
                })
            }
        })
    }
}
