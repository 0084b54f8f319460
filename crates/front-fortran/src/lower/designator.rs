//! Variables, components, elements and sections.
//!
//! Each numeric component that a designator can end in is a variable of the region, with the dimensions of all the
//! arrays on the way to it.

use super::build::{constant, index, place, reads};
use super::constants::Declared;
use super::linear::{difference, product, sum, trips};
use super::value::{Axis, Sort, Value, dense};
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, ScopeKind};
use crate::splice_points::Condition;
use crate::tree::{Argument, ScopeId, Term, TypeSpec};
use region::{Expr, Format, Home, Span, Type, VarId};

#[derive(Clone)]
pub enum Entity {
    Value(Value),
    Record(Box<Path>, ScopeId),
}

/// What a subscript picks, in positions that are counted from zero.
#[derive(Clone)]
enum Selector {
    At(Expr),
    Range {
        start: Expr,
        step: Expr,
        axis: Axis,
    },
    /// With the lower bound that its values count from.
    Vector(Value, Expr),
}

/// A designator of the program's, as far as it has been read.
#[derive(Clone, Default)]
pub struct Path {
    /// The same for all spellings.
    pub key: String,
    pub name: String,
    /// The variable that it begins with. None once a subscript of that has picked one of many arrays.
    root: Option<String>,
    /// The variable or component that it ends in.
    last: String,
    /// Its first element, and for each axis the next one along that.
    pub first: String,
    pub neighbours: Vec<String>,
    pub axes: Vec<Axis>,
    /// What must hold before it can be spelled, in order.
    pub conditions: Vec<Condition>,
    /// Whether it lies behind a pointer, and whether its last part is polymorphic.
    is_indirect: bool,
    is_polymorphic: bool,
    selectors: Vec<Selector>,
    /// It with the user's own subscripts, and the conditions for that.
    written: String,
    ranges: Vec<String>,
    /// The scalars whose values its spelling depends on.
    frozen: Vec<VarId>,
    /// The key of the array of records that it lies in.
    record: Option<String>,
}

fn axes_of(selectors: &[Selector]) -> Vec<Axis> {
    let axis = |selector: &Selector| match selector {
        Selector::At(_) => None,
        Selector::Range { axis, .. } => Some(axis.clone()),
        Selector::Vector(values, _) => Some(Axis::counting(values.axes[0].count.clone())),
    };
    selectors.iter().filter_map(axis).collect()
}

impl Entity {
    pub fn axes(&self) -> Vec<Axis> {
        match self {
            Entity::Value(value) => value.axes.clone(),
            Entity::Record(path, _) => axes_of(&path.selectors),
        }
    }
}

impl Lowering<'_> {
    /// What a designator or any other expression stands for.
    pub(super) fn entity(&mut self, term: &Term) -> Lowered<Entity> {
        let (base, subscripts, span) = match term {
            Term::Apply(base, subscripts, span) if !self.is_inlining => (&**base, Some(&subscripts[..]), *span),
            Term::Apply(base, subscripts, _) => (&**base, Some(&subscripts[..]), self.span),
            _ => (term, None, self.span),
        };
        match base {
            Term::Name(name) => self.named(name, subscripts, span),
            Term::Component(parent, name) => match self.entity(parent)? {
                Entity::Record(path, members) => {
                    let found = self.file.scopes.component(members, name)?;
                    self.component(*path, &found, subscripts, span)
                }
                Entity::Value(value) => self.complex_part(name, value).map(Entity::Value),
            },
            _ if subscripts.is_some() => Err("it has a character string".into()),
            _ => self.value(term).map(Entity::Value),
        }
    }

    fn named(&mut self, name: &str, subscripts: Option<&[Argument]>, span: Span) -> Lowered<Entity> {
        if let Some((_, value)) = self.indices.iter().rfind(|index| index.0 == name) {
            return Ok(Entity::Value(value.clone()));
        }
        let found = self.file.scopes.find(self.scope, name)?;
        let is_array = !found.symbol.shape.is_empty() || matches!(found.symbol.role, Role::Associated(_));
        if let Some(arguments) = subscripts.filter(|_| !is_array) {
            return self.function(name, &found, arguments).map(Entity::Value);
        }
        let whole = if found.symbol.is("parameter") && matches!(found.symbol.role, Role::Variable) {
            Entity::Value(self.parameter(&found)?)
        } else if let Some(frame) = self.frames.iter().rposition(|frame| frame.scope == found.scope) {
            self.local_entity(frame, &found)?
        } else {
            self.require_visible(name, &found)?;
            let path = Path {
                key: found.symbol.identity.clone(),
                root: Some(name.into()),
                last: name.into(),
                ..Path::default()
            };
            return self.step(path, name, &found, subscripts, span);
        };
        match (whole, subscripts) {
            (Entity::Value(value), Some(subscripts)) => {
                let selectors = self.selectors(&value.axes, subscripts)?;
                self.section(&value, selectors).map(Entity::Value)
            }
            (whole, _) => Ok(whole),
        }
    }

    fn require_visible(&self, name: &str, found: &Found) -> Lowered<()> {
        let here = self.file.scopes.find(self.site, name);
        let is_same = here.is_ok_and(|here| here.symbol.identity == found.symbol.identity);
        let is_hidden = self.loops.iter().any(|(_, counters)| counters.contains(&format!("index {name}")));
        if is_same && !is_hidden && !(self.is_inlining && found.symbol.is("undeclared") && self.scope != self.site) {
            Ok(())
        } else {
            Err(format!("`{name}` cannot be named here"))
        }
    }

    fn local_entity(&mut self, frame: usize, found: &Found) -> Lowered<Entity> {
        let name = &found.symbol.name;
        if let Some(known) = self.frames[frame].entities.get(name) {
            return known.clone().ok_or_else(|| format!("the argument `{name}` is absent"));
        }
        let (sort, axes) = self.plain_local(found)?;
        let variable = self.add(name, sort, dense(&axes), Home::Local);
        if self.file.scopes[found.scope].kind == ScopeKind::Block && !self.is_inlining {
            let first: Vec<String> = axes.iter().filter_map(|axis| Some(constant(&axis.first)?.to_string())).collect();
            let spelling = if axes.is_empty() { name.clone() } else { format!("{name}({})", first.join(", ")) };
            self.variables[variable.0].spelling = Some(spelling);
            self.private.insert(variable, name.clone());
        }
        let entity = Entity::Value(Value::variable(place(variable, self.span), sort, axes));
        self.frames[frame].declared.push(variable);
        self.frames[frame].entities.insert(name.clone(), Some(entity.clone()));
        Ok(entity)
    }

    /// The type and the constant shape of a variable that lives only while its scope runs.
    pub(super) fn plain_local(&mut self, found: &Found) -> Lowered<(Sort, Vec<Axis>)> {
        if !self.is_private(found) || found.symbol.is("allocatable") {
            return Err(format!("`{}` is no plain local variable", found.symbol.name));
        }
        let axes = self.declared_axes(found)?;
        if axes.iter().any(|axis| constant(&axis.first).and(constant(&axis.count)).is_none()) {
            return Err(format!("the local array `{}` has no constant bounds", found.symbol.name));
        }
        Ok((self.declared_number(found)?, axes))
    }

    /// Whether only the statements of its scope can reach it, and only by this name.
    fn is_private(&self, Found { scope, symbol }: &Found) -> bool {
        let is_listed = |id: ScopeId| {
            let scope = &self.file.scopes[id];
            scope.saves_all || [&scope.kept, &scope.shared, &scope.common].iter().any(|set| set.contains(&symbol.name))
        };
        let is_plain = |word: &String| ["dimension", "allocatable", "undeclared", "result"].contains(&word.as_str());
        matches!(symbol.role, Role::Variable)
            && self.file.scopes[*scope].kind != ScopeKind::Module
            && symbol.attributes.iter().all(is_plain)
            && !(symbol.value.is_some() || self.file.options.static_locals)
            && !(is_listed(*scope) || is_listed(self.file.scopes.procedure(*scope)))
    }

    fn component(
        &mut self,
        mut path: Path,
        found: &Found,
        subscripts: Option<&[Argument]>,
        span: Span,
    ) -> Lowered<Entity> {
        if found.symbol.is("allocatable pointer") && !path.axes.is_empty() {
            path = self.freeze(path)?;
        }
        if !path.axes.is_empty() {
            path.record.get_or_insert(path.key.clone());
        }
        path.key = format!("{}%{}", path.key, found.symbol.name);
        path.last.clone_from(&found.symbol.name);
        self.step(path, &format!("%{}", found.symbol.name), found, subscripts, span)
    }

    /// In `level(k)%u(i)`, each `k` picks another array. So `level(k)%u` is one variable for as long as `k` stays.
    fn freeze(&mut self, mut path: Path) -> Lowered<Path> {
        for selector in std::mem::take(&mut path.selectors) {
            let is_unnamed = |id: VarId| {
                let variable = &self.variables[id.0];
                variable.spelling.is_none()
                    || !variable.dimensions.is_empty()
                    || !self.splice_points.passing[id.0].conditions.is_empty()
            };
            let lower = |id: VarId| self.bounds.is_lower(id);
            match selector {
                Selector::At(at)
                    if !self.is_inlining && self.depth == 0 && !reads(&at, &|id| is_unnamed(id) && !lower(id)) =>
                {
                    at.walk_places(&mut |place| path.frozen.push(place.variable));
                    path.key += &format!("({})", at.text(&self.variables));
                }
                _ => return Err(format!("a subscript of `{}` picks one of many arrays", path.name)),
            }
        }
        path.conditions.extend(path.ranges.drain(..).map(Condition::Holds));
        path.require_readable(path.written.clone());
        let (name, first) = (path.written.clone(), path.written.clone());
        Ok(Path { name, root: None, first, neighbours: Vec::new(), axes: Vec::new(), record: None, ..path })
    }

    /// Follows `path` to the variable or component `found`, which is spelled by appending `part`.
    fn step(
        &mut self,
        mut path: Path,
        part: &str,
        found: &Found,
        subscripts: Option<&[Argument]>,
        span: Span,
    ) -> Lowered<Entity> {
        let symbol = &found.symbol;
        for text in [&mut path.name, &mut path.first, &mut path.written].into_iter().chain(&mut path.neighbours) {
            *text += part;
        }
        let refused = ["volatile", "asynchronous", "codimension", "external", "intrinsic"]
            .into_iter()
            .find(|word| symbol.is(word));
        match (&symbol.role, refused) {
            (Role::Unknown(why), _) => return Err(format!("`{}` is not modelled: {why}", path.name)),
            (Role::Variable | Role::Associated(_), None) => {}
            (_, word) => return Err(format!("`{}` is {}", path.name, word.unwrap_or("a procedure"))),
        }
        for (attribute, test) in [("optional", "present"), ("allocatable", "allocated"), ("pointer", "associated")] {
            path.conditions.extend(symbol.is(attribute).then(|| Condition::Holds(format!("{test}({})", path.first))));
        }
        let (declared, axes) = self.described(&path, found)?;
        let selectors = match subscripts {
            Some(subscripts) => self.selectors(&axes, subscripts)?,
            None => axes
                .iter()
                .map(|axis| Selector::Range { start: index(0), step: index(1), axis: axis.clone() })
                .collect(),
        };
        let is_dense = path.axes.is_empty();
        let is_whole = subscripts.is_none() && axes_of(&path.selectors).is_empty();
        path.note_subscripts(subscripts.unwrap_or_default());
        self.add_axes(&mut path, axes);
        path.is_indirect |= symbol.is("pointer");
        path.is_polymorphic = matches!(symbol.ty, Some(TypeSpec::Derived(_, true)));
        if symbol.is("allocatable pointer") && path.axes.is_empty() {
            path.require_readable(path.first.clone());
        }
        path.selectors.extend(selectors);
        self.splice_points.frozen.extend(path.frozen.iter().map(|variable| (self.span.start, *variable)));
        let sort = match declared {
            Declared::Record(members) => return Ok(Entity::Record(path.into(), members)),
            Declared::Number(sort) => sort,
        };
        let variable = self.variable(&path, found, sort, is_dense);
        let value = self.section(&Value::variable(place(variable, span), sort, path.axes), path.selectors)?;
        Ok(Entity::Value(Value { is_whole, reallocates: is_whole && symbol.is("allocatable"), ..value }))
    }

    fn variable(&mut self, path: &Path, found: &Found, sort: Sort, is_dense: bool) -> VarId {
        if let Some(&known) = self.known.get(&path.key) {
            return known;
        }
        let dimensions = self.dimensions(path, &found.symbol, sort, is_dense);
        let id = self.add(&path.name, sort, dimensions, Home::Program);
        let scopes = &self.file.scopes;
        let is_private = self.is_private(found) && scopes.procedure(found.scope) == scopes.procedure(self.site);
        let is_private = is_private && !found.symbol.is("result");
        self.private.extend(is_private.then(|| (id, path.name.clone())));
        let record = path.record.as_ref().map(|key| self.known.entry(format!("record {key}")).or_insert(id).0);
        let variable = &mut self.variables[id.0];
        (variable.spelling, variable.record) = (Some(path.first.clone()), record);
        variable.firsts = path.axes.iter().rev().map(|axis| constant(&axis.first)?.try_into().ok()).collect();
        (variable.may_alias, variable.observed) = (!is_private, !is_private);
        let passing = &mut self.splice_points.passing[id.0];
        (passing.conditions, passing.is_undeclared) = (path.conditions.clone(), found.symbol.is("undeclared"));
        self.known.insert(path.key.clone(), id);
        self.varying.extend(self.assigned.contains(&path.last).then_some(id));
        // The fields of an array of records lie where their record does.
        if let Some(root) = &path.root
            && let Some(layout) = self.directives.layout(self.file, self.site, root)
        {
            let whole = |formats: Vec<Format>| formats.into_iter().chain(std::iter::repeat(Format::Whole));
            let formats = layout.formats().map(|formats| whole(formats).take(path.axes.len()).collect());
            self.layouts.push(region::Layout { variable: id, formats, span: layout.span });
            self.splice_points.passing[id.0].records = layout.records(self.file, self.site, root);
        }
        id
    }

    fn selectors(&mut self, axes: &[Axis], subscripts: &[Argument]) -> Lowered<Vec<Selector>> {
        if axes.len() != subscripts.len() {
            return Err("the number of its subscripts is not the rank".into());
        }
        let selector = |(axis, subscript): (&Axis, &Argument)| {
            let Term::Triplet(triplet) = &subscript.term else {
                return match self.value(&subscript.term)? {
                    value if !value.sort.is_integer() || value.rank() > 1 => Err("a subscript is no integer".into()),
                    value if value.rank() == 1 => Ok(Selector::Vector(value, axis.first.clone())),
                    value => Ok(Selector::At(difference(&value.at(self, &[])?, &axis.first))),
                };
            };
            let mut part = |term: &Option<Term>, default: Expr| {
                term.as_ref().map_or(Ok(default), |term| Lowered::Ok(self.integer(term)?.convert(Type::INDEX)))
            };
            let (first, last) = (part(&triplet.first, axis.first.clone())?, part(&triplet.last, axis.last())?);
            let step = sum(&part(&triplet.step, index(1))?, &index(0));
            let counts_from = if constant(&step) == Some(1) { sum(&first, &index(0)) } else { index(1) };
            let picked = Axis { first: counts_from, count: trips(&first, &last, &step) };
            Ok(Selector::Range { start: difference(&first, &axis.first), step, axis: picked })
        };
        axes.iter().zip(subscripts).map(selector).collect()
    }

    fn section(&mut self, whole: &Value, selectors: Vec<Selector>) -> Lowered<Value> {
        let is_fixed = |selector: &Selector| match selector {
            Selector::At(at) => constant(at).is_some(),
            Selector::Range { start, step, .. } => constant(start).and(constant(step)).is_some(),
            Selector::Vector(values, _) => values.is_constant,
        };
        let is_constant = whole.is_constant && selectors.iter().all(is_fixed);
        let picked = whole.view(axes_of(&selectors), move |this, at| {
            let mut at = at.iter();
            let mut next = || at.next().ok_or("its arrays differ in rank");
            let position = |selector: &Selector| match selector {
                Selector::At(position) => Ok(position.clone()),
                Selector::Range { start, step, .. } => Ok(sum(start, &product(step, next()?))),
                Selector::Vector(values, first) => Ok(difference(&values.at(this, &[next()?.clone()])?, first)),
            };
            selectors.iter().map(position).collect()
        });
        picked.settled(self, is_constant)
    }
}

impl Path {
    /// A call loads scalars and the descriptors of arrays from `object`.
    fn require_readable(&mut self, object: String) {
        let condition = if self.is_polymorphic { Condition::Followed(object) } else { Condition::Readable(object) };
        self.conditions.extend(self.is_indirect.then_some(condition));
    }

    fn note_subscripts(&mut self, subscripts: &[Argument]) {
        for (d, Argument { text, .. }) in (1..).zip(subscripts) {
            let array = &self.written;
            self.ranges.push(format!("({text}) >= lbound({array}, {d}) .and. ({text}) <= ubound({array}, {d})"));
        }
        if !subscripts.is_empty() {
            self.written += &format!("({})", subscripts.iter().map(|each| &*each.text).collect::<Vec<_>>().join(", "));
        }
    }
}
