//! The statements that give an inspector its inputs, without reading an element or copying an array.

use crate::procedures::sites::{INQUIRIES, Part, Spelling};
use crate::procedures::types::Type;
use crate::procedures::value::{Value, size};
use crate::scope::Role;

/// `statements` in a block where the inquiry functions are the intrinsic ones, unless one is the variable `name`.
pub fn inquiring(name: &str, statements: &str) -> String {
    let used = INQUIRIES.split(' ').filter(|inquiry| *inquiry != name && statements.contains(&format!("{inquiry}(")));
    let used: Vec<_> = used.collect();
    if used.is_empty() {
        statements.into()
    } else {
        format!("block\nintrinsic {}\n{statements}\nend block", used.join(", "))
    }
}

impl Spelling {
    /// Sets `slot` to the value of the variable, or to its address if it is the entity's own memory and that is wanted.
    pub fn input(&self, slot: &str, wants_address: bool) -> Option<String> {
        let (name, symbol, value) = (&self.name, &self.entity.found.symbol, self.entity.value.as_ref().ok()?);
        let body = match (self.part, wants_address) {
            (Part::Whole, false) if matches!(value.ty, Type::Logical(_)) => {
                format!("{slot} = 0\nif ({name}) {slot} = 1")
            }
            (Part::Whole, false) => format!("{slot} = {name}"),
            (Part::Whole, true) => format!("{slot} = loc({name})"),
            (Part::Union(offset), true) => format!("{slot} = loc({name}) - {offset}"),
            (Part::Length, false) => format!("{slot} = len({name}, 8)"),
            (Part::Lower(k), false) => format!("{slot} = lbound({name}, {}, 8)", k + 1),
            (Part::Extent(k), false) => format!("{slot} = size({name}, {}, 8)", k + 1),
            // LOC would copy an array with gaps. An empty one has no element, but is not null either.
            (Part::Data, false) if self.may_have_gaps(value) => {
                format!("{slot} = 8\nif (size({name}, kind=8) > 0) {slot} = {}", self.element(value, None))
            }
            (Part::Data, false) => format!("{slot} = loc({name})"),
            (Part::Stride(k), false) => self.stride(slot, value, k),
            _ => return None,
        };
        let guards = [("optional", "present"), ("allocatable", "allocated"), ("pointer", "associated")];
        let guards = guards.into_iter().rev().filter(|(attribute, _)| symbol.is(attribute));
        let guarded =
            guards.fold(body, |body, (_, test)| format!("{slot} = 0\nif ({test}({name})) then\n{body}\nend if"));
        // An undeclared name must be met outside the block first.
        let mention = if symbol.is("undeclared") && wants_address {
            format!("if (.false.) print *, {name}\n")
        } else {
            String::new()
        };
        Some(mention + &inquiring(name, &guarded))
    }

    fn may_have_gaps(&self, value: &Value) -> bool {
        let symbol = &self.entity.found.symbol;
        let is_described = symbol.shape.last().is_some_and(|bounds| bounds.last.is_none());
        !value.axes.is_empty() && (is_described || symbol.is("result") || matches!(symbol.role, Role::Associated(_)))
    }

    /// The address of the first element, or of its neighbour in a dimension.
    fn element(&self, value: &Value, along: Option<usize>) -> String {
        let subscript =
            |k| format!("lbound({}, {}, 8){}", self.name, k + 1, if along == Some(k) { " + 1" } else { "" });
        format!("loc({}({}))", self.name, (0..value.axes.len()).map(subscript).collect::<Vec<_>>().join(", "))
    }

    /// A dimension of one element has no neighbours. It gets a stride that passes all other elements.
    fn stride(&self, slot: &str, value: &Value, k: usize) -> String {
        let (name, first) = (&self.name, self.element(value, None));
        let has_two = |k: usize| format!("size({name}, kind=8) > 0 .and. size({name}, {}, 8) > 1", k + 1);
        let distance = |k| format!("({} - {first})", self.element(value, Some(k)));
        let bytes = size(&value.ty.bytes()).map_or(format!("len({name}, 8)"), |bytes| format!("{bytes}_8"));
        let wider =
            (0..k).map(|j| format!("if ({}) {slot} = {} * size({name}, {}, 8)\n", has_two(j), distance(j), j + 1));
        format!("{slot} = {bytes}\n{}if ({}) {slot} = {}", wider.collect::<String>(), has_two(k), distance(k))
    }
}
