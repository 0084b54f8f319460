//! Gives each path its variable: what it is called, how its elements lie, and how the source can name it.

use super::path::{Element, Path, Step};
use super::pointer_variables::ADDRESS;
use super::shape::Shape;
use super::spelling::{Spelling, base_length, dimensions, elements, is_safe};
use super::{Binding, Lowered, Lowering, Occurrence, build};
use crate::clang::Cursor;
use crate::splice_points::{Passing, Probe};
use crate::usage::Use;
use clang_sys::*;
use region::{BinaryOp, Dimension, Expr, Home, NodeKind, Place, Span, Type, VarId, Variable};
use std::ops::Range;

/// A declared object. A struct gives several variables, and so does an array that is seen in several shapes.
pub struct Root<'t> {
    /// Missing from temporaries.
    pub declaration: Option<Cursor<'t>>,
    pub name: String,
    pub home: Home,
    /// Whether the region's own function declares it or can name it.
    pub visible: bool,
    /// Whether it is automatic, and its address is never taken.
    pub private: bool,
    /// Whether a pointer variable may point into it.
    pub pointed_to: bool,
    pub register: Option<Range<usize>>,
    pub variables: Vec<VarId>,
}

impl Root<'_> {
    /// Whether the region creates it, so that it has no address on entry.
    pub fn is_created(&self) -> bool {
        self.home != Home::Program
    }
}

/// A variable, with what is needed to set its flags once the whole region is known.
#[derive(Clone)]
pub struct Entry {
    pub variable: Variable,
    pub passing: Passing,
    /// Missing from sizes and tests that the call works out.
    pub root: Option<usize>,
    /// Whether it lies behind a pointer.
    pub indirect: bool,
    pub reshaped: bool,
    /// With its type and strides, this tells it from the other variables of its root.
    route: String,
    /// The array of structs that it is a field of.
    pub record: Option<String>,
    /// The declarations whose array bounds rely on it to stay the same.
    pub sizes: Vec<Occurrence>,
    /// The variables whose values say which object it is.
    pub choosers: Vec<VarId>,
}

impl<'t> Lowering<'_, 't> {
    /// What the variable that `mention` names stands for.
    pub(super) fn binding(&mut self, mention: Cursor<'t>) -> Lowered<Binding<'t>> {
        let Some(declaration) = mention.referenced().filter(|declaration| declaration.is_variable()) else {
            return self.refuse(mention, format!("the function `{}` is used as a pointer", mention.name()));
        };
        self.modelled.push(mention.key());
        let binding = match self.bindings.get(&declaration.key()) {
            Some(binding) => binding.clone(),
            None if self.late_pointers.contains(&declaration.key()) => {
                return self.give_up_pointer(mention, declaration);
            }
            None => {
                let binding = self.existing(mention, declaration)?;
                self.bindings.insert(declaration.key(), binding.clone());
                binding
            }
        };
        if let Binding::Object(path) = &binding
            && !self.calls.is_empty()
            && !self.roots[path.root].is_created()
            && !declaration.is_automatic()
            && !self.can_name(declaration)
        {
            return match self.table(declaration) {
                Some(table) => Ok(table),
                None => self.refuse(mention, format!("`{}` cannot be named where the region stands", mention.name())),
            };
        }
        Ok(binding)
    }

    fn existing(&mut self, mention: Cursor<'t>, declaration: Cursor<'t>) -> Lowered<Binding<'t>> {
        if let Some(value) = self.constant_value(declaration) {
            return Ok(Binding::Value(value));
        }
        if let Some(table) = self.offsets(declaration) {
            return Ok(table);
        }
        let register = self.register_keyword(declaration);
        if declaration.is_register() && register.is_none() {
            return self.refuse(mention, format!("`{}` is bound to a register", declaration.name()));
        }
        let shape = self.existing_shape(declaration);
        let path = self.root(Some(declaration), &declaration.name(), Home::Program, shape);
        self.roots[path.root].visible = true;
        Ok(Binding::Object(path))
    }

    /// The value of a `const` number whose initializer is made of literals.
    fn constant_value(&mut self, declaration: Cursor<'t>) -> Option<Expr> {
        let definition = declaration.definition()?;
        let ty = definition.ty();
        if !ty.is_const() || ty.is_volatile() || definition.has_attribute("weak") {
            return None;
        }
        let (ty, initializer) = (ty.number()?, definition.initializer()?);
        self.peek(initializer).filter(build::is_literal).map(|value| build::convert(value, ty))
    }

    /// Where `register` is written, if it can be taken out.
    pub(super) fn register_keyword(&self, declaration: Cursor) -> Option<Range<usize>> {
        if !declaration.is_register() || declaration.children().iter().any(|c| c.kind() == CXCursor_AsmLabelAttr) {
            return None;
        }
        let before = self.text.tokens_in(0..self.text.reach(declaration).map(|_| declaration.location().offset())?);
        let specifiers = before.iter().rev().take_while(|token| !matches!(token.text.as_str(), ";" | "{" | "}"));
        let mut specifiers = specifiers
            .take_while(|token| declaration.kind() != CXCursor_ParmDecl || token.start >= declaration.start().offset());
        let keyword = specifiers.find(|token| token.text == "register")?;
        // Without a type, the keyword is all that makes it a declaration.
        let typed = self.text.next_token(keyword.end)?.start != declaration.location().offset();
        typed.then_some(keyword.start..keyword.end)
    }

    pub(super) fn root(
        &mut self,
        declaration: Option<Cursor<'t>>,
        name: &str,
        home: Home,
        shape: Shape<'t>,
    ) -> Path<'t> {
        let visible = declaration.is_some() && self.calls.is_empty();
        self.roots.push(Root {
            declaration,
            name: name.into(),
            home,
            visible,
            private: declaration
                .is_none_or(|variable| variable.is_automatic() && !self.usage.has(variable, Use::Escape)),
            pointed_to: false,
            register: declaration.and_then(|variable| self.register_keyword(variable)),
            variables: Vec::new(),
        });
        Path { root: self.roots.len() - 1, steps: Vec::new(), shape }
    }

    /// Whether its name means `declaration` all through the part of the region that is in its scope.
    pub(super) fn can_name(&self, declaration: Cursor) -> bool {
        let (key, region) = (declaration.key(), &self.marked.range);
        let namesakes = self.usage.scoped.get(&declaration.name()).map_or(&[][..], Vec::as_slice);
        let mut present =
            namesakes.iter().filter(|other| other.scope.start < region.end && region.start < other.scope.end);
        let same = present.clone().find(|scoped| scoped.declaration == key).map(|scoped| scoped.scope.clone());
        let function = self.marked.function.key();
        let earlier = self.usage.order.get(&key).is_some_and(|place| Some(place) < self.usage.order.get(&function));
        let Some(scope) = same.or(earlier.then_some(0..usize::MAX)) else { return false };
        present.all(|other| other.declaration == key || !scope.contains(&other.scope.start))
    }

    pub(super) fn name_of(&self, path: &Path) -> String {
        let base = base_length(&path.steps);
        let mut name = Spelling::of(&self.roots[path.root].name, &path.steps[..base]).text;
        if let Some(last) =
            path.steps.iter().rposition(|step| matches!(step, Step::Field(_))).filter(|&last| last >= base)
        {
            for step in &path.steps[base..=last] {
                name += &if let Step::Field(field) = step { format!(".{field}") } else { "[]".into() };
            }
        }
        name
    }

    /// The place of the number at `path`, which `cursor` designates.
    pub(super) fn place(&mut self, cursor: Cursor, path: &Path<'t>) -> Lowered<Place> {
        let Shape::Number(ty) = path.shape else { return self.unusable(cursor, path) };
        let path = &self.with_choosers(path);
        let (base, rest) = path.steps.split_at(base_length(&path.steps));
        let name = self.name_of(path);
        if !is_safe(base) {
            self.note_choosers(path.root, base);
            let pointer =
                base.iter().rev().find_map(|step| if let Step::Field(name) = step { Some(name) } else { None });
            let name = pointer.unwrap_or(&name);
            return self.refuse(cursor, format!("`{name}` is reached through a pointer that depends on a subscript"));
        }
        self.note_followed(path.root, Spelling::of(&self.roots[path.root].name, base).guards);
        let dimensions = dimensions(rest, ty).or_else(|reason| self.refuse(cursor, format!("`{name}` {reason}")))?;
        let subscripts = elements(rest).map(|element| element.subscript.clone().unwrap_or(build::index(0))).collect();
        Ok(Place { variable: self.variable(path, name, ty, dimensions), subscripts, span: self.span(cursor) })
    }

    fn variable(&mut self, path: &Path<'t>, name: String, ty: Type, dimensions: Vec<Dimension>) -> VarId {
        let root = &self.roots[path.root];
        let choosers = Vec::from_iter(elements(&path.steps).filter_map(|element| Some(element.chooser.as_ref()?.0)));
        let same = |entry: &Entry| {
            let strides = entry.variable.dimensions.iter().map(|dimension| &dimension.stride);
            (&entry.route, &entry.choosers) == (&name, &choosers)
                && entry.variable.ty == ty
                && strides.eq(dimensions.iter().map(|d| &d.stride))
        };
        if let Some(&known) = root.variables.iter().find(|known| same(&self.entries[known.0])) {
            if root.is_created() && dimensions.iter().skip(1).any(|dimension| dimension.extent.is_none()) {
                self.walked.push(known);
            }
            // The extent of a created array is its size, whatever is done with pointers into it.
            for (old, new) in std::iter::zip(&mut self.entries[known.0].variable.dimensions, dimensions) {
                old.extent = old.extent.take().filter(|old| root.is_created() || Some(old) == new.extent.as_ref());
            }
            return known;
        }
        let (base, rest) = path.steps.split_at(base_length(&path.steps));
        let in_record = rest.iter().any(|step| matches!(step, Step::Field(_)));
        let spelled = Spelling::of(&root.name, if in_record { &path.steps } else { base });
        let (spelling, address) = if in_record {
            let zeroed = |step: &Step<'_>| match step {
                Step::Field(name) => format!(".{name}"),
                Step::Element(_) => "[0]".into(),
            };
            let text = Spelling::of(&root.name, base).text + &rest.iter().map(zeroed).collect::<String>();
            let first = Spelling { text, guards: spelled.guards.clone() }.guarded("&");
            (first.clone(), first)
        } else {
            (spelled.guarded(""), spelled.guarded(if rest.is_empty() { "&" } else { "" }))
        };
        let is_loaded = !in_record && elements(rest).next().is_none_or(|first| first.indirect);
        let probes = spelled.probes(is_loaded);

        let entry = Entry {
            passing: Passing { address: root.visible.then_some(address), register: root.register.clone(), probes },
            root: Some(path.root),
            indirect: elements(&path.steps).any(|element| element.indirect),
            reshaped: elements(&path.steps).any(|element| element.reshaped),
            route: name.clone(),
            record: in_record.then(|| Spelling::of(&root.name, base).text),
            sizes: Vec::new(),
            choosers,
            variable: unflagged(name, ty, dimensions, root.home.clone(), root.visible.then_some(spelling)),
        };
        self.routes.push((VarId(self.entries.len()), path.clone()));
        self.entries.push(entry);
        self.roots[path.root].variables.push(VarId(self.entries.len() - 1));
        VarId(self.entries.len() - 1)
    }

    /// Reads a scalar that exists only as an argument of the call.
    pub(super) fn synthetic(&mut self, name: String, spelling: String, probes: Vec<Probe>, ty: Type) -> Expr {
        self.entries.push(Entry {
            variable: unflagged(name, ty, Vec::new(), Home::Program, Some(spelling)),
            passing: Passing { probes, ..Passing::default() },
            root: None,
            indirect: false,
            reshaped: false,
            route: String::new(),
            record: None,
            sizes: Vec::new(),
            choosers: Vec::new(),
        });
        build::load(Place { variable: VarId(self.entries.len() - 1), subscripts: Vec::new(), span: self.here }, ty)
    }

    /// Whether a pointer is not null.
    pub(super) fn is_set(&mut self, pointer: Cursor<'t>) -> Lowered<Expr> {
        let path = self.pointer(pointer)?;
        if !elements(&path.steps).any(|element| element.indirect) {
            return Ok(Expr::int(1, Type::INT));
        }
        match &path.steps[..] {
            [base @ .., Step::Element(Element { indirect: true, subscript: None, .. })] if is_safe(base) => {
                let spelling = Spelling::of(&self.roots[path.root].name, base);
                let (probes, Spelling { text, mut guards }) = (spelling.probes(true), spelling);
                self.note_followed(path.root, guards.clone());
                self.tested.insert(text.clone());
                if let Some(pointer_variable) = self.pointer_at(&path) {
                    return Ok(build::binary(BinaryOp::Ne, self.address(pointer_variable), Expr::int(0, ADDRESS)));
                }
                guards.push(text.clone());
                self.routes.push((VarId(self.entries.len()), path.clone()));
                Ok(self.synthetic(
                    format!("{text} != NULL"),
                    format!("({} ? 1 : 0)", guards.join(" && ")),
                    probes,
                    Type::INT,
                ))
            }
            _ => self.refuse(pointer, "a pointer that depends on a subscript is tested"),
        }
    }

    /// Declares a scalar that the source does not have.
    pub(super) fn temporary(&mut self, name: &str, ty: Type, span: Span) -> Place {
        let path = self.root(None, name, Home::Local, Shape::Number(ty));
        let variable = self.variable(&path, name.into(), ty, Vec::new());
        self.emit(span, NodeKind::Declare(variable));
        Place { variable, subscripts: Vec::new(), span }
    }

    /// Evaluates `value` now, for use later.
    pub(super) fn saved(&mut self, name: &str, value: Expr, span: Span) -> Expr {
        let (place, ty) = (self.temporary(name, value.ty, span), value.ty);
        self.assign(span, place.clone(), value);
        build::load(place, ty)
    }

    pub(super) fn temporary_object(&mut self, name: &str, value: Expr, span: Span) -> Path<'t> {
        let ty = self.saved(name, value, span).ty;
        Path { root: self.roots.len() - 1, steps: Vec::new(), shape: Shape::Number(ty) }
    }

    /// Whether it can change only where its own function assigns it by name.
    pub(super) fn is_private(&self, variable: VarId) -> bool {
        let entry = &self.entries[variable.0];
        !entry.indirect && entry.root.is_none_or(|root| self.roots[root].private)
    }

    pub(super) fn declaration_of(&self, variable: VarId) -> Option<Cursor<'t>> {
        self.roots[self.entries[variable.0].root?].declaration
    }

    /// Whether it is a scalar that the region can name, and that nothing in `text` can change.
    pub(super) fn is_unchanged(&self, variable: VarId, text: Range<usize>) -> bool {
        let Entry { variable: Variable { home, dimensions, .. }, indirect, .. } = &self.entries[variable.0];
        let undisturbed = |declaration| {
            let unwritten = self.is_private(variable) && !self.usage.written_in(declaration, text);
            self.can_name(declaration) && (unwritten || self.usage.never_changes(declaration))
        };
        *home == Home::Program
            && dimensions.is_empty()
            && !indirect
            && self.declaration_of(variable).is_some_and(undisturbed)
    }

    /// Notes that `declared` can be modelled only if `length` is the same throughout the region.
    pub(super) fn note_length(&mut self, declared: Cursor, length: &Expr) {
        let declared = self.occurrence(declared);
        length.walk_places(&mut |place| self.entries[place.variable.0].sizes.push(declared));
    }
}

fn unflagged(name: String, ty: Type, dimensions: Vec<Dimension>, home: Home, spelling: Option<String>) -> Variable {
    Variable { dimensions, spelling, ..Variable::hidden(name, ty, home) }
}
