//! Splits a path in two: a base that the call evaluates, and the dimensions that the kernel subscripts.
//!
//! The call evaluates the base even where the source would not have, so it tests each pointer on the way for null,
//! and asks the system about each load through one that the source may not follow.

use super::build::{self, constant};
use super::path::{Element, Step};
use super::shape::Shape;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::splice_points::Probe;
use clang_sys::CXCursor_VarDecl;
use region::{Dimension, Expr, Home, Remark, Stride, Type};

/// C that names an object, and the pointers that must not be null for it to be evaluated.
pub struct Spelling {
    pub text: String,
    pub guards: Vec<String>,
}

impl Spelling {
    pub fn of(name: &str, steps: &[Step]) -> Spelling {
        let mut spelling = Spelling { text: name.into(), guards: Vec::new() };
        let mut steps = steps.iter().peekable();
        while let Some(step) = steps.next() {
            if let Step::Element(Element { chooser: Some((_, chooser)), .. }) = step {
                spelling.text = format!("({} + {chooser})", spelling.text);
            }
            let text = &spelling.text;
            if matches!(step, Step::Element(Element { indirect: true, .. })) {
                spelling.guards.push(text.clone());
            }
            spelling.text = match step {
                Step::Field(name) => format!("{text}.{name}"),
                Step::Element(Element { subscript: Some(subscript), .. }) => {
                    format!("{text}[{}]", constant(subscript).unwrap_or(0))
                }
                Step::Element(_) => match steps.next_if(|next| matches!(next, Step::Field(_))) {
                    Some(Step::Field(name)) => format!("{text}->{name}"),
                    _ => format!("(*{text})"),
                },
            };
        }
        spelling
    }

    /// One for each load through a pointer: of the later pointers, and of the object itself if it `is_loaded`.
    pub fn probes(&self, is_loaded: bool) -> Vec<Probe> {
        let objects = self.guards.iter().skip(1).chain(is_loaded.then_some(&self.text));
        let probe = |(k, (pointer, object)): (usize, (&String, &String))| Probe {
            pointer: pointer.clone(),
            test: format!(
                "(!({}) || stayput_is_readable(&{object}, (long)sizeof {object}))",
                self.guards[..=k].join(" && ")
            ),
        };
        self.guards.iter().zip(objects).enumerate().map(probe).collect()
    }

    pub fn guarded(&self, prefix: &str) -> String {
        let Spelling { text, guards } = self;
        if guards.is_empty() {
            format!("{prefix}{text}")
        } else {
            format!("({} ? {prefix}{text} : 0)", guards.join(" && "))
        }
    }
}

pub fn elements<'p, 't>(steps: &'p [Step<'t>]) -> impl Iterator<Item = &'p Element<'t>> {
    steps.iter().filter_map(|step| if let Step::Element(element) = step { Some(element) } else { None })
}

/// Whether the call can take these steps without a trap, once it has tested their pointers for null.
pub fn is_safe(steps: &[Step]) -> bool {
    elements(steps).all(|element| {
        let length = element.extent.as_ref().and_then(constant).unwrap_or(1);
        !element.reshaped
            && element.subscript.as_ref().is_none_or(|k| constant(k).is_some_and(|k| (0..length).contains(&k)))
    })
}

/// How many steps the call takes. The subscripts after them are the variable's dimensions.
pub fn base_length(steps: &[Step]) -> usize {
    let reads_field = |pair: &[Step]| matches!(pair, [Step::Field(_), Step::Element(Element { indirect: true, .. })]);
    let least = steps.windows(2).rposition(reads_field).unwrap_or(0);
    let subscripted = |step: &Step| matches!(step, Step::Element(Element { subscript: Some(_), .. }));
    steps[least..].iter().position(subscripted).map_or(steps.len(), |position| least + position)
}

pub fn dimensions(steps: &[Step], ty: Type) -> Result<Vec<Dimension>, &'static str> {
    let mut dimensions: Vec<Dimension> = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let stride = match step {
            Step::Field(_) if dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers) => {
                return Err("is a field behind a table of pointers");
            }
            Step::Field(_) => continue,
            _ if matches!(steps.get(position + 1), Some(Step::Element(Element { indirect: true, .. }))) => {
                Stride::Pointers
            }
            Step::Element(element) => {
                Stride::Elements(element.shape.size_in(ty).ok_or(match element.shape.innermost() {
                    Shape::Pointer(_) => "is a table of pointers with several dimensions",
                    _ => "has elements that are not a known, whole number of elements apart",
                })?)
            }
        };
        dimensions.extend(
            elements(std::slice::from_ref(step))
                .map(|e| Dimension { extent: e.extent.clone(), stride: stride.clone() }),
        );
    }
    Ok(dimensions)
}

impl<'t> Lowering<'_, 't> {
    /// Notes the pointers among `guards` that need not be valid unless the program follows them: those that are read
    /// from memory, and locals that begin without a value.
    pub(super) fn note_followed(&mut self, root: usize, guards: Vec<String>) {
        let root = &self.roots[root];
        for pointer in guards.into_iter().filter(|pointer| !self.tested.contains(pointer)) {
            if (pointer != root.name || root.declaration.is_some_and(begins_unset)) && !self.followed.contains(&pointer)
            {
                self.followed.push(pointer);
            }
        }
    }

    /// The objection to a `condition` that may be what says whether a pointer is valid, as in
    /// `if (s->has_bias) y += s->bias->scale`. The pointers after the first `known` were first followed under it.
    pub(super) fn objection(&mut self, cursor: Cursor, condition: &Expr, known: usize) -> Option<Box<Remark>> {
        let pointer = self.followed.get(known)?;
        let varies = |read: region::VarId| {
            let variable = &self.entries[read.0].variable;
            let assigned =
                |declaration| self.is_private(read) && self.usage.written_in(declaration, self.marked.range.clone());
            variable.home != Home::Program
                || !variable.dimensions.is_empty()
                || self.declaration_of(read).is_some_and(assigned)
        };
        if build::reads(condition, &varies) {
            return None;
        }
        let mut remark =
            Remark::missed(self.span(cursor), format!("`{pointer}` may be valid only when this condition holds"));
        remark.help = Some(format!("test `{pointer}` itself, and keep it null when it is not in use"));
        self.followed.truncate(known);
        Some(Box::new(remark))
    }

    /// Lowers code that runs only as `condition` decides.
    pub(super) fn under<T>(
        &mut self,
        cursor: Cursor,
        condition: &Expr,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let known = self.followed.len();
        let result = lower(self)?;
        self.objection(cursor, condition, known).map_or(Ok(result), Err)
    }
}

fn begins_unset(declaration: Cursor) -> bool {
    declaration.kind() == CXCursor_VarDecl && declaration.is_automatic() && declaration.initializer().is_none()
}
