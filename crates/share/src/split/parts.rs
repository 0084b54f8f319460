//! The user's statements in the body of a loop, as a tree. Each is a *part*, without the parts within it.

use analyse::{Access, Parts, each_statement};
use ir::{Cut, Kind, Loop, Statement};
use std::collections::HashMap;

pub fn members(parts: Parts) -> impl DoubleEndedIterator<Item = usize> {
    (0..Parts::BITS as usize).filter(move |k| parts >> k & 1 == 1)
}

pub fn set_of(members: impl IntoIterator<Item = usize>) -> Parts {
    members.into_iter().fold(0, |parts, k| parts | 1 << k)
}

pub fn parts_where<T>(all: &[T], test: impl Fn(&T) -> bool) -> Parts {
    set_of((0..all.len()).filter(|k| test(&all[*k])))
}

pub fn parts_of<'a>(accesses: impl IntoIterator<Item = &'a &'a Access>) -> Parts {
    set_of(accesses.into_iter().filter_map(|access| access.part))
}

pub fn writers_of(accesses: &[&Access]) -> Parts {
    parts_of(accesses.iter().filter(|access| access.is_write))
}

pub struct Node<'n> {
    pub cut: Cut,
    pub statements: &'n [Statement],
    pub parent: Option<usize>,
    /// The part whose text it directly follows.
    pub previous: Option<usize>,
    /// The part that holds the outermost loop around it within the body.
    pub repeater: Option<usize>,
}

#[derive(Default)]
pub struct Tree<'t> {
    /// In the order of the text.
    pub nodes: Vec<Node<'t>>,
    /// The part of each statement, but for the labels that end the body.
    pub owners: HashMap<*const Statement, usize>,
}

/// A jump within the body.
pub struct Jump {
    /// The parts of the jump and of its label. The end of the body is in none.
    pub ends: [Option<usize>; 2],
    /// The outermost parts from one to the other, with all within them.
    pub span: Parts,
    pub is_backward: bool,
}

impl<'t> Tree<'t> {
    /// If there are too many, only the outermost statements are parts.
    pub fn new(the_loop: &'t Loop) -> Option<Tree<'t>> {
        [true, false].into_iter().find_map(|is_deep| {
            let mut tree = Tree::default();
            tree.add_list(&the_loop.body, None, None, is_deep)?;
            (2..=Parts::BITS as usize).contains(&tree.nodes.len()).then_some(tree)
        })
    }

    fn add_list(
        &mut self,
        mut list: &'t [Statement],
        parent: Option<usize>,
        repeater: Option<usize>,
        is_deep: bool,
    ) -> Option<()> {
        let mut previous = None;
        while let Some(first) = list.first() {
            let cut =
                first.cut.filter(|cut| cut.length as usize <= list.len() && !(cut.is_in_head && parent.is_some()));
            let statements;
            (statements, list) = list.split_at(cut.map_or(1, |cut| cut.length as usize));
            previous = cut.map(|cut| {
                self.nodes.push(Node {
                    cut,
                    statements,
                    parent,
                    previous: previous.filter(|_| !cut.is_in_head),
                    repeater,
                });
                self.nodes.len() - 1
            });
            let Some(owner) = previous.or(parent) else {
                matches!(first.kind, Kind::Label(_)).then_some(())?;
                continue;
            };
            each_statement(statements, &mut |statement| _ = self.owners.insert(statement, owner));
            for statement in statements.iter().filter(|_| is_deep) {
                let repeater = match &statement.kind {
                    Kind::If(..) => repeater,
                    Kind::Loop(inner) if !inner.is_implied => repeater.or(Some(owner)),
                    _ => continue,
                };
                statement
                    .lists()
                    .into_iter()
                    .try_for_each(|inner| self.add_list(inner, Some(owner), repeater, true))?;
            }
        }
        Some(())
    }

    /// A part and those around it, from the inside out.
    pub fn around(&self, part: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(part), |k| self.nodes[*k].parent)
    }

    /// Some parts, and all within them.
    pub fn within(&self, parts: impl IntoIterator<Item = usize>) -> Parts {
        let parts = set_of(parts);
        set_of((0..self.nodes.len()).filter(|k| set_of(self.around(*k)) & parts != 0))
    }

    pub fn outermost(&self, part: usize) -> usize {
        self.around(part).last().unwrap_or(part)
    }

    /// The parts that may run after this one in the same iteration, and itself.
    pub fn later(&self, part: usize) -> Parts {
        let repeated = self.nodes[part].repeater.map_or(0, |head| self.within([head]));
        Parts::MAX << part | repeated | set_of(self.around(part))
    }

    pub fn jumps(&self, the_loop: &Loop) -> Vec<Jump> {
        let (mut labels, mut gotos, mut last) = (HashMap::new(), Vec::new(), 0);
        each_statement(&the_loop.body, &mut |statement| {
            let owner = self.owners.get(&std::ptr::from_ref(statement)).copied();
            last = owner.unwrap_or(last);
            match statement.kind {
                Kind::Label(label) => _ = labels.insert(label, (owner, last)),
                Kind::Goto(label) => gotos.push((label, last, labels.contains_key(&label))),
                _ => {}
            }
        });
        let jump = |(label, from, is_backward)| {
            let &(to, near) = labels.get(&label)?;
            let [a, b] = [from, near].map(|part| self.outermost(part));
            let span = self.within(a.min(b)..=a.max(b));
            Some(Jump { ends: [Some(from), to], span, is_backward })
        };
        gotos.into_iter().filter_map(jump).collect()
    }

    /// The longest runs of neighbours that `may_join`, among the parts that pass `test`.
    pub fn runs(&self, test: impl Fn(usize) -> bool, may_join: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
        let mut runs = Vec::<Vec<usize>>::new();
        for k in (0..self.nodes.len()).filter(|k| test(*k)) {
            match runs.last_mut() {
                Some(run) if self.nodes[k].previous == run.last().copied() && may_join(run[0], k) => run.push(k),
                _ => runs.push(vec![k]),
            }
        }
        runs
    }
}
