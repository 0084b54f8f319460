//! What stands for a statement or a procedure that is refused: an unknown effect on all that it names, and its jumps.

use super::entities::Entity;
use super::reach::Reach;
use super::{Lowered, Lowering};
use crate::source::Action;
use crate::syntax::{construct_name, keyword_of};
use crate::tree::ScopeId;
use ir::{Class, Effect, Expr, Kind, Label, Place, Procedure};
use std::ops::Range;
use std::rc::Rc;

impl Lowering<'_> {
    /// Lowers some rows, or else adds what stands for them. Their jumps belong to that if they are `whole` statements.
    pub(super) fn attempt<T>(
        &mut self,
        rows: Range<usize>,
        whole: bool,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Option<T> {
        let turn = self.frame.turn;
        let why = match self.capture(lower) {
            (Ok(result), list) => {
                self.out.extend(list);
                return Some(result);
            }
            (Err(why), _) => why,
        };
        (self.row, self.frame.turn) = (rows.start, turn);
        for row in rows.clone().filter(|_| whole) {
            if let Action::Landing(label) = self.file.rows.rows[row].action {
                self.landing(label);
            }
        }
        self.unknown_rows(&why, rows.clone());
        rows.filter(|_| whole).for_each(|row| self.possible_jumps(row));
        None
    }

    /// Of a statement that is not modelled at all.
    pub(super) fn description(&self, row: usize) -> String {
        let text = self.file.original(row);
        match keyword_of(text) {
            Some(found) => format!("the statement {}", found.words.to_uppercase()),
            None => "a statement that Stayput cannot parse".into(),
        }
    }

    fn possible_jumps(&mut self, row: usize) {
        let text = self.file.original(row);
        let found = keyword_of(text);
        let mut labels: Vec<Label> = self.jumps_of(row).into_iter().map(Label).collect();
        match found.map(|found| (found.words, found.end)) {
            Some(("return", _)) => self.perhaps(Kind::Return),
            Some((words @ ("exit" | "cycle"), _)) => {
                labels.extend(
                    self.target_of(construct_name(text).map_or("", |name| &text.string[name]), words == "exit"),
                );
            }
            // Its label may be a format's.
            Some(("assign", _)) => labels.clear(),
            Some(("go to", end)) if text.after_name(end).is_some() => {
                let scope = &self.scopes[self.frame.scope];
                let rows = self.file.rows.rows[scope.rows.start..scope.contains].iter();
                let landings =
                    rows.filter_map(|row| if let Action::Landing(label) = row.action { Some(label) } else { None });
                labels = landings.filter(|label| self.frame.jumps.contains_key(label)).map(Label).collect();
            }
            _ => {}
        }
        labels.into_iter().for_each(|label| self.perhaps(Kind::Goto(label)));
    }

    fn unknown_rows(&mut self, why: &str, rows: Range<usize>) {
        let mut reach = Reach { escapes: rows.len() > 1, ..Reach::default() };
        rows.for_each(|row| self.reach_row(row, &mut reach));
        let (mut handed, escapes) = self.handed(reach);
        handed.extend(self.frame.bindings.iter().filter_map(|binding| Some(binding.1.reference()?.address.clone())));
        self.unknown(why, handed, escapes);
    }

    pub(super) fn unknown_of(&mut self, what: &str, entities: &[Rc<Entity>]) {
        let (handed, escapes) = self.handed(Reach { entities: entities.into(), escapes: true, ..Reach::default() });
        self.unknown(what, handed, escapes);
    }

    pub(super) fn unknown(&mut self, what: &str, handed: Vec<Expr>, escapes: bool) {
        let site = self.turn();
        self.emit(Kind::Effect(Effect::Unknown { what: what.into(), handed, escapes }, site));
    }

    /// Gives `procedure` a body that may do anything, to all that at most this many `words` point at.
    pub(super) fn unread_procedure(&mut self, id: ScopeId, procedure: Procedure, words: usize) -> Procedure {
        let scope = &self.scopes[id];
        let ranks: usize =
            scope.symbols.values().filter(|symbol| symbol.is("dummy")).map(|dummy| dummy.shape.len()).sum();
        let locals: Vec<_> =
            (0..words + 2 * ranks).map(|k| self.automatic(&format!("argument{}", k + 1), Some(8))).collect();
        let parameters: Vec<_> = locals.iter().map(|id| Place::variable(*id, Class::Pointer, 8)).collect();
        let reach = self.reach_unread(id);
        let handed = parameters.iter().cloned().map(Place::load).chain(self.handed(reach).0).collect();
        let why = self.scopes.chain(id).find_map(|id| self.scopes[id].unread).unwrap_or_default();
        self.frame.turn = None;
        let ((), body) = self.capture(|this| this.unknown(why, handed, true));
        Procedure { parameters, locals, body, ..procedure }
    }
}
