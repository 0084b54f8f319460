//! Records that hold pointers, in an array of which a variable picks one, as in `planes[c].pixel`.
//!
//! A kernel cannot follow a pointer for each element. But one that leaves `c` alone can be given the record that `c`
//! picks when it is called. Once such a pointer is met, the next round treats the record's other fields that way too.

use super::Lowering;
use super::path::{Element, Path, Step};
use super::spelling::elements;
use crate::clang::Key;
use region::integers::{limits, within};
use region::{Expr, ExprKind, VarId};

/// The declarations of an array of records, or of what leads to it, and of the variable that picks one.
pub type Choice = (Key, Key);

impl<'t> Lowering<'_, 't> {
    /// The choice that a subscript makes, if it is a variable that only the region's own function can change.
    fn choice(&self, root: usize, subscript: &Expr) -> Option<(Choice, VarId)> {
        let place = match &subscript.kind {
            ExprKind::Convert(inner)
                if inner.ty.is_integer()
                    && (subscript.ty.bytes() == 8 || within(limits(inner.ty), limits(subscript.ty))) =>
            {
                return self.choice(root, inner);
            }
            ExprKind::Load(place) if place.subscripts.is_empty() && self.is_private(place.variable) => place,
            _ => return None,
        };
        let (array, chooser) = (&self.roots[root], &self.entries[place.variable.0].variable);
        let is_named = array.visible && !array.is_created() && chooser.spelling.as_ref() == Some(&chooser.name);
        is_named.then_some(((array.declaration?.key(), self.declaration_of(place.variable)?.key()), place.variable))
    }

    /// Asks for another round in which the subscripts among these steps are the call's to evaluate.
    pub(super) fn note_choosers(&mut self, root: usize, base: &[Step]) {
        let choices = elements(base).filter_map(|element| Some(self.choice(root, element.subscript.as_ref()?)?.0));
        self.to_choose.extend(Vec::from_iter(choices));
    }

    /// The path with a pointer to the chosen record in the place of each such element.
    pub(super) fn with_choosers(&mut self, path: &Path<'t>) -> Path<'t> {
        let mut chosen = path.clone();
        for k in 1..chosen.steps.len() {
            let [Step::Element(element), Step::Field(_)] = &mut chosen.steps[k - 1..=k] else { continue };
            let choice = element.subscript.as_ref().and_then(|subscript| self.choice(path.root, subscript));
            if let Some((_, variable)) =
                choice.filter(|pair| self.given_up.chosen.contains(&pair.0) && !element.reshaped)
            {
                let chooser = Some((variable, self.entries[variable.0].variable.name.clone()));
                *element = Element { indirect: true, subscript: None, extent: None, chooser, ..element.clone() };
                self.roots[path.root].pointed_to = true;
            }
        }
        chosen
    }
}
