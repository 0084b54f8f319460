//! Pointers that change, which the tree holds in scalars of their own: see [`region::Pointer`].
//!
//! Such a pointer only ever gets the value of another, the start of an array, or new memory. Places go on naming what
//! lies behind it, wherever that is at the time.

use super::build::{self, constant};
use super::path::{Element, Path, Step};
use super::shape::Shape;
use super::spelling::{Spelling, elements};
use super::{Binding, Lowered, Lowering};
use crate::clang::{Cursor, Key};
use clang_sys::CXCursor_DeclRefExpr;
use region::{Expr, Home, Node, NodeKind, Place, Pointer, Type, VarId};

pub const ADDRESS: Type = Type::Int { bits: 64, signed: false };

pub struct PointerVariable<'t> {
    pub address: VarId,
    /// The first element behind it.
    pub target: Path<'t>,
    pub family: usize,
    /// Whether it is the result of an allocation.
    pub is_block: bool,
}

fn is_first(element: &Element) -> bool {
    element.subscript.as_ref().is_none_or(|subscript| constant(subscript) == Some(0))
}

/// Whether `path` leads to an element of the array that begins at `target`, or to a part of one.
fn lies_behind(path: &Path, target: &Path) -> bool {
    let same = |(k, steps): (usize, (&Step, &Step))| match steps {
        (Step::Field(a), Step::Field(b)) => a == b,
        (Step::Element(a), Step::Element(b)) => {
            a.indirect == b.indirect && (k + 1 == target.steps.len() || is_first(a))
        }
        _ => false,
    };
    path.root == target.root
        && path.steps.len() >= target.steps.len()
        && path.steps.iter().zip(&target.steps).enumerate().all(same)
}

/// Whether `path` leads to the start of an array, and by no subscript.
fn is_start(path: &Path) -> bool {
    matches!(&path.steps[..], [base @ .., Step::Element(last)]
        if is_first(last) && elements(base).all(|element| element.subscript.is_none() && !element.reshaped))
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn is_pointer_variable(&self, pointer: Cursor) -> bool {
        self.given_up.pointer_variables.contains(&pointer.key()) && !self.given_up.pointers
    }

    /// The pointer variable whose value `path` is.
    pub(super) fn pointer_at(&self, path: &Path) -> Option<usize> {
        let is_at = |pointer_variable: &PointerVariable| {
            pointer_variable.target.steps.len() == path.steps.len() && lies_behind(path, &pointer_variable.target)
        };
        self.pointer_variables.iter().position(is_at).filter(|_| is_start(path))
    }

    /// Whether the region's own function reaches `path` through a pointer that it has no name for.
    pub(super) fn is_nameless(&self, path: &Path) -> bool {
        let is_pointer_variable =
            self.pointer_variables.iter().any(|pointer_variable| pointer_variable.target.root == path.root);
        self.calls.is_empty() && is_pointer_variable && !self.roots[path.root].visible
    }

    pub(super) fn address(&self, pointer_variable: usize) -> Expr {
        let place = Place {
            variable: self.pointer_variables[pointer_variable].address,
            subscripts: Vec::new(),
            span: self.here,
        };
        build::load(place, ADDRESS)
    }

    pub(super) fn add_holder(&mut self, address: VarId, target: Path<'t>, is_block: bool) -> usize {
        self.pointer_variables.push(PointerVariable {
            address,
            target,
            family: self.pointer_variables.len(),
            is_block,
        });
        self.pointer_variables.len() - 1
    }

    /// The pointer variable whose value `path` is, made if need be.
    fn pointer_variable(&mut self, cursor: Cursor<'t>, path: &Path<'t>) -> Lowered<usize> {
        if let Some(known) = self.pointer_at(path) {
            return Ok(known);
        }
        let (root, name) = (&self.roots[path.root], self.name_of(path));
        let is_possible = is_start(path) && !root.is_created() && !self.given_up.pointers;
        let (Some((Step::Element(last), base)), true) = (path.steps.split_last(), is_possible) else {
            return self.refuse(cursor, format!("a pointer that changes is given an address within `{name}`"));
        };
        let address = if last.indirect {
            let pointer = Path { root: path.root, steps: base.to_vec(), shape: Shape::Number(ADDRESS) };
            self.place(cursor, &pointer)?.variable
        } else {
            let spelling = Spelling::of(&root.name, base);
            self.roots[path.root].pointed_to = true;
            self.synthetic(format!("address of {name}"), spelling.guarded(""), spelling.probes(false), ADDRESS);
            VarId(self.entries.len() - 1)
        };
        let spelling = &mut self.entries[address.0].variable.spelling;
        *spelling = spelling.take().map(|pointer| format!("(__UINT64_TYPE__){pointer}"));
        Ok(self.add_holder(address, path.clone(), false))
    }

    /// Declares a pointer, which has a name if `declaration` is given. The result is its target.
    pub(super) fn new_holder(
        &mut self,
        cursor: Cursor<'t>,
        declaration: Option<Cursor<'t>>,
        shape: Shape<'t>,
    ) -> Lowered<Path<'t>> {
        // What lies behind it is the program's, so only its address is a local.
        let name = declaration.map_or_else(|| "pointer".into(), Cursor::name);
        let pointer = self.root(declaration, &name, Home::Program, shape);
        let Some(target) = pointer.clone().target() else { return self.unusable(cursor, &pointer) };
        let pointer_variable = self.pointer_variable(cursor, &target)?;
        let address = self.pointer_variables[pointer_variable].address;
        self.entries[address.0].variable.home = Home::Local;
        self.emit(self.span(cursor), NodeKind::Declare(address));
        self.bindings.extend(declaration.map(|declaration| (declaration.key(), Binding::Object(pointer))));
        Ok(target)
    }

    pub(super) fn declare_holder(&mut self, declaration: Cursor<'t>, shape: Shape<'t>) -> Lowered<Path<'t>> {
        self.new_holder(declaration, Some(declaration), shape)
    }

    /// Gives the pointer to `target` the value `source`, or null.
    pub(super) fn set_pointer_variable(
        &mut self,
        cursor: Cursor<'t>,
        target: &Path<'t>,
        source: Option<Path<'t>>,
    ) -> Lowered<()> {
        if let Some(block) = self
            .pointer_variables
            .iter()
            .rfind(|pointer_variable| pointer_variable.is_block)
            .map(|block| block.target.root)
            && source.as_ref().is_some_and(|source| self.is_nameless(source))
        {
            self.roots[block].name = self.name_of(target).replace("(*", "").replace(')', "");
        }
        let value = match source {
            Some(source) => self.pointer_variable(cursor, &source).map(|source| self.address(source))?,
            None => Expr::int(0, ADDRESS),
        };
        let pointer_variable = self.pointer_variable(cursor, target)?;
        self.give(cursor, pointer_variable, value);
        Ok(())
    }

    /// Assigns an address. The pointers that were replaced by its old value must be variables from the next round on.
    pub(super) fn give(&mut self, cursor: Cursor<'t>, pointer_variable: usize, value: Expr) {
        let (old_family, span) = (self.pointer_variables[pointer_variable].family, self.span(cursor));
        let sources =
            self.pointer_variables.iter().filter(|source| build::reads(&value, &|read| read == source.address));
        let families: Vec<usize> = sources.map(|source| source.family).collect();
        self.pointer_variables
            .iter_mut()
            .filter(|other| families.contains(&other.family))
            .for_each(|other| other.family = old_family);
        let target = &self.pointer_variables[pointer_variable].target;
        let is_stale = |pointer: &Key| match self.bindings.get(pointer) {
            Some(Binding::Pointer(path)) => lies_behind(path, target) || self.may_pass(path, target),
            _ => false,
        };
        let stale: Vec<Key> = self.pointers.iter().copied().filter(is_stale).collect();
        self.new_pointer_variables.extend(stale);
        self.assign(
            span,
            Place { variable: self.pointer_variables[pointer_variable].address, subscripts: Vec::new(), span },
            value,
        );
    }

    /// `pointer = source`, for a pointer that is not to be replaced.
    pub(super) fn store_pointer(&mut self, pointer: Cursor<'t>, source: Option<Path<'t>>) -> Lowered<()> {
        let pointer = pointer.bare();
        let changed = |this: &Self| this.refuse(pointer, format!("the pointer `{}` is changed", this.quote(pointer)));
        if !source.as_ref().is_none_or(is_start) {
            return changed(self);
        }
        if let Some(key) = pointer.referenced().filter(|_| pointer.kind() == CXCursor_DeclRefExpr).map(Cursor::key)
            && self
                .bindings
                .get(&key)
                .map_or(self.late_pointers.contains(&key), |bound| matches!(bound, Binding::Pointer(_)))
        {
            self.new_pointer_variables.extend(source.map(|_| key));
            return changed(self);
        }
        let object = self.object(pointer)?;
        let target = Some(object).filter(|object| matches!(object.shape, Shape::Pointer(_))).and_then(Path::target);
        match target.filter(|target| is_start(target) && (source.is_some() || self.pointer_at(target).is_some())) {
            Some(target) if !self.given_up.pointers => self.set_pointer_variable(pointer, &target, source),
            _ => changed(self),
        }
    }

    /// `condition ? a : b`, for the starts of two arrays.
    pub(super) fn chosen_pointer(
        &mut self,
        cursor: Cursor<'t>,
        condition: Cursor<'t>,
        sides: [Cursor<'t>; 2],
    ) -> Lowered<Path<'t>> {
        let condition = self.truth(condition)?;
        let (effects, (a, b)) = self.under(cursor, &condition, |this| {
            this.apart(|this| Ok((this.pointer(sides[0])?, this.pointer(sides[1])?)))
        })?;
        let is_flat = a.shape == b.shape && is_start(&a) && is_start(&b);
        if !effects.is_empty() || !is_flat || self.given_up.pointers {
            return self.refuse(cursor, "a condition chooses between pointers");
        }
        let [first, second] = [self.pointer_variable(cursor, &a)?, self.pointer_variable(cursor, &b)?]
            .map(|pointer_variable| self.address(pointer_variable));
        let target = self.new_holder(cursor, None, Shape::Pointer(Box::new(a.shape)))?;
        let test = self.saved("choice", condition, self.span(cursor));
        self.give(cursor, self.pointer_variables.len() - 1, build::select(test, first, second));
        Ok(target)
    }

    /// The pointers of the finished tree; `None` if it relies on something behind one that a change would make stale.
    pub(super) fn pointer_variables_in(&mut self, body: &[Node]) -> Option<Vec<Pointer>> {
        let (written, mut used) = (build::written(body), build::touched(body));
        used.extend((0..self.entries.len()).filter(|id| !self.entries[*id].sizes.is_empty()).map(VarId));
        let (mut pointers, routes) = (Vec::<Pointer>::new(), self.routes.clone());
        let mut members: Vec<usize> =
            (0..self.pointer_variables.len()).filter(|k| used.contains(&self.pointer_variables[*k].address)).collect();
        members.sort_by_key(|k| self.pointer_variables[*k].family);
        let families: Vec<Vec<usize>> = members
            .chunk_by(|a, b| self.pointer_variables[*a].family == self.pointer_variables[*b].family)
            .map(Vec::from)
            .collect();
        for (family, members) in families.iter().enumerate() {
            let first = pointers.len();
            pointers.extend(members.iter().map(|k| Pointer {
                address: self.pointer_variables[*k].address,
                family,
                targets: Vec::new(),
            }));
            if !members.iter().any(|k| written.contains(&self.pointer_variables[*k].address)) {
                continue;
            }
            // Kernels test on entry that the pointers of a family which they store are different ones.
            let is_tested = |path: &Path| {
                let mut members = members.iter().map(|k| &self.pointer_variables[*k]);
                !members.clone().any(|member| member.is_block)
                    && members.any(|member| written.contains(&member.address) && lies_behind(path, &member.target))
            };
            for member in
                members.iter().map(|k| &self.pointer_variables[*k]).filter(|member| written.contains(&member.address))
            {
                let mut paths = routes.iter().filter(|(id, _)| used.contains(id)).map(|(_, path)| path);
                if paths.any(|path| self.may_pass(path, &member.target) && !is_tested(path)) {
                    return None;
                }
            }
            for (position, &member) in members.iter().enumerate() {
                let target = self.pointer_variables[member].target.clone();
                for (variable, path) in
                    routes.iter().filter(|(id, path)| used.contains(id) && lies_behind(path, &target))
                {
                    let entry = &self.entries[variable.0];
                    if entry.root.is_none()
                        || !entry.sizes.is_empty()
                        || self.pointer_variables.iter().any(|other| other.address == *variable)
                    {
                        return None;
                    }
                    if pointers[first + position].targets.contains(variable) {
                        continue;
                    }
                    for (pointer, &other) in pointers[first..].iter_mut().zip(members) {
                        let behind = &path.steps[target.steps.len() - 1..];
                        pointer.targets.push(if other == member {
                            *variable
                        } else {
                            self.sibling(other, behind, &path.shape)?
                        });
                    }
                }
            }
        }
        Some(pointers)
    }

    /// Whether `path` reads a pointer that is written otherwise than the one to `target`, but might be that one.
    fn may_pass(&self, path: &Path, target: &Path) -> bool {
        let Some((Step::Element(last), leading)) = target.steps.split_last() else { return false };
        let is_reachable = |root: usize, base: &[Step]| !self.roots[root].private || elements(base).any(|e| e.indirect);
        let might_be = |k: usize| {
            let (base, Step::Element(element)) = (&path.steps[..k], &path.steps[k]) else { return false };
            let is_itself = k == leading.len() && lies_behind(path, target);
            let can_meet = match (base.last(), leading.last()) {
                (Some(Step::Field(a)), Some(Step::Field(b))) => {
                    a == b && elements(base).chain(elements(leading)).any(|e| e.indirect)
                }
                (Some(Step::Element(_)), _) | (_, Some(Step::Element(_))) => {
                    element.reshaped || last.reshaped || element.shape == last.shape
                }
                _ => false,
            };
            element.indirect
                && !is_itself
                && can_meet
                && is_reachable(path.root, base)
                && is_reachable(target.root, leading)
        };
        last.indirect && (0..path.steps.len()).any(might_be)
    }

    /// The variable that `steps` lead to from the pointer in `pointer_variable`.
    fn sibling(&mut self, pointer_variable: usize, steps: &[Step<'t>], shape: &Shape<'t>) -> Option<VarId> {
        let mut path = self.pointer_variables[pointer_variable].target.clone();
        let (Some(Step::Element(element)), [Step::Element(first), rest @ ..]) = (path.steps.pop(), steps) else {
            return None;
        };
        let extent = element.extent.filter(|_| element.shape == first.shape);
        path.steps.push(Step::Element(Element { indirect: element.indirect, extent, ..first.clone() }));
        path.steps.extend_from_slice(rest);
        path.shape = shape.clone();
        self.place(self.marked.function, &path).ok().map(|place| place.variable)
    }

    /// Whether `condition` tests a pointer that may come from an allocation in the region.
    pub(super) fn tests_allocation(&self, condition: &Expr) -> bool {
        let is_read = |pointer_variable: &usize| {
            build::reads(condition, &|read| read == self.pointer_variables[*pointer_variable].address)
        };
        (0..self.pointer_variables.len()).filter(is_read).any(|pointer_variable| self.may_be_block(pointer_variable))
    }

    pub(super) fn may_be_block(&self, pointer_variable: usize) -> bool {
        self.pointer_variables
            .iter()
            .any(|other| other.is_block && other.family == self.pointer_variables[pointer_variable].family)
    }
}
