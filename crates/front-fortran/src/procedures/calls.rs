//! Calls: which procedure a name means, and what it returns.

use super::arguments::{Actual, Passed, Returning};
use super::descriptor::descriptor_bytes;
use super::entities::constant_axes;
use super::types::Type;
use super::value::{Axis, Value};
use super::{Lowered, Lowering};
use crate::scope::{Found, Interface, Role, external_symbol, is_intrinsic_function, is_intrinsic_subroutine, type_key};
use crate::tree::{Argument, ScopeId, Term, TypeSpec};
use ir::{Class, Expr, Kind, Op, Place};
use std::rc::Rc;

/// How deeply statement functions may call each other, and interfaces may name each other.
const DEEPEST: usize = 8;

pub struct Callee {
    pub address: Expr,
    found: Rc<Found>,
    pub interface: Option<ScopeId>,
}

impl Lowering<'_> {
    pub(super) fn callee(&mut self, name: &str) -> Lowered<Callee> {
        let found = self.find(name)?;
        let mut callee = self.callee_of(found.clone())?;
        // An external procedure knows its own interface.
        let outermost = self.scopes.chain(self.scope).last().filter(|id| self.scopes[*id].name == name);
        if let Some(id) = outermost.filter(|_| found.symbol.is("undeclared")) {
            (callee.address, callee.interface) = (Expr::Procedure(self.scopes[id].symbol.clone()), Some(id));
        }
        Ok(callee)
    }

    pub(super) fn callee_of(&mut self, found: Rc<Found>) -> Lowered<Callee> {
        let (symbol, unknown) = (&found.symbol, || format!("a call of `{}`, which is not modelled", found.symbol.name));
        let interface = self.interface_of(&found, 0).ok_or_else(unknown)?;
        let own_body = interface.filter(|_| matches!(symbol.interface, Some(Interface::Body(_))));
        let label = own_body.map(|body| self.scopes[body].symbol.clone()).or(symbol.label.clone());
        let is_known = matches!(symbol.role, Role::Variable) || interface.is_some() || symbol.is("procedure");
        let address = match label {
            _ if !is_known || symbol.is("pointer intrinsic") => return Err(unknown()),
            _ if symbol.is("dummy") => {
                self.anchors.guessed.insert(symbol.identity.clone());
                self.entity(&symbol.name)?.argument.clone().ok_or_else(unknown)?
            }
            Some(label) if label.is_empty() => return Err(unknown()),
            None if interface.is_some_and(|model| self.scopes[model].is("bind")) => {
                Expr::Procedure(symbol.name.clone())
            }
            label => Expr::Procedure(label.unwrap_or_else(|| external_symbol(&symbol.name))),
        };
        Ok(Callee { address, found, interface })
    }

    /// The scope of a procedure's dummies, if it has an explicit interface. It fails if that cannot be found.
    fn interface_of(&self, found: &Found, depth: usize) -> Option<Option<ScopeId>> {
        match &found.symbol.interface {
            None => Some(None),
            Some(Interface::Body(body)) => self.scopes[*body].unread.is_none().then_some(Some(*body)),
            Some(Interface::Named(_)) if depth > DEEPEST => None,
            Some(Interface::Named(name)) => {
                self.interface_of(&self.scopes.find(found.scope, name).ok()?, depth + 1)?.map(Some)
            }
        }
    }

    pub(super) fn means_intrinsic(&self, found: &Found, is_one: fn(&str) -> bool) -> bool {
        let symbol = &found.symbol;
        let is_plain = matches!(symbol.role, Role::Variable) && !symbol.is("external dummy result");
        (is_plain || symbol.is("intrinsic"))
            && is_one(&symbol.name)
            && !self.file.options.withheld_intrinsics.contains(&symbol.name)
    }

    pub(super) fn function(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        let found = self.find(name)?;
        if let Role::StatementFunction(dummies, body) = &found.symbol.role {
            return self.statement_function(&found, dummies, body, arguments);
        }
        if self.means_intrinsic(&found, is_intrinsic_function) {
            return self.intrinsic(&found.symbol.name, arguments);
        }
        let (actuals, calls) = self.capture(|this| this.actuals(arguments));
        let (actuals, is_generic) = (actuals?, matches!(found.symbol.role, Role::Unknown(_)));
        let specific = if is_generic { self.specific(name, &actuals)? } else { None };
        let members = self.scopes.find(self.scope, &type_key(name)).ok().map(|found| found.symbol.role);
        if specific.is_none()
            && !found.symbol.specifics.is_empty()
            && members.as_ref().is_none_or(|role| !matches!(role, Role::Type(_)))
        {
            return self.intrinsic(name, arguments);
        }
        self.out.extend(calls);
        match (specific, members) {
            (None, Some(Role::Type(members))) if is_generic => {
                let ty = Type::Record(self.record(members)?);
                actuals.iter().try_for_each(|actual| self.read(actual.data().ok_or("a procedure in a record")?))?;
                let record = Value::unknown(ty, Vec::new());
                self.read(&record).map(|()| record)
            }
            (specific, _) => {
                specific.map_or_else(|| self.callee(name), Ok).and_then(|callee| self.invoke(&callee, actuals))
            }
        }
    }

    fn statement_function(
        &mut self,
        found: &Found,
        dummies: &[String],
        body: &Term,
        arguments: &[Argument],
    ) -> Lowered<Value> {
        let mut bindings = Vec::new();
        for (name, argument) in dummies.iter().zip(arguments) {
            let value = self.value(&argument.term)?;
            let ty = self.within(found.scope, |this| this.find(name).and_then(|dummy| this.outward_type(&dummy)))?;
            let (slot, value) = (ty.place(0.into())?, self.converted(&value, &ty)?);
            let slot = self.temporary(name, slot.class, slot.bytes);
            self.store(&slot, value);
            bindings.push((name.clone(), Value::dense(ty, Vec::new(), slot.address)));
        }
        (self.frame.depth < DEEPEST).then_some(()).ok_or("statement functions that are nested too deeply")?;
        self.frame.depth += 1;
        let value = self.within(found.scope, |this| {
            this.frame.bindings = bindings;
            this.value(body)
        });
        self.frame.depth -= 1;
        let ty = self.outward_type(found)?;
        self.convert(&value?, ty)
    }

    pub(super) fn subroutine(&mut self, callee: &Term, arguments: &[Argument]) -> Lowered<()> {
        let Term::Name(name) = callee else {
            let (callee, actuals) = self.bound_call(callee, None, arguments)?;
            return self.call(&callee, actuals, None);
        };
        let found = self.find(name)?;
        if self.means_intrinsic(&found, is_intrinsic_subroutine) {
            return match name.as_str() {
                "exit" | "abort" => self.stop(arguments),
                "random_number" if let [harvest] = arguments => {
                    let target = self.value(&harvest.term)?;
                    self.emit(Kind::Effect(ir::Effect::Draw, None));
                    self.store_all(&target, Expr::unknown(), false)
                }
                "move_alloc" => self.move_allocation(arguments),
                _ => Err(format!("a call of {}", name.to_uppercase())),
            };
        }
        let actuals = self.actuals(arguments)?;
        let callee = match found.symbol.specifics[..] {
            [] => self.callee(name)?,
            _ => self
                .specific(name, &actuals)?
                .ok_or_else(|| format!("a call of `{name}`, of which no procedure fits"))?,
        };
        self.call(&callee, actuals, None)
    }

    /// The procedure that a generic name means for these arguments.
    pub(super) fn specific(&mut self, name: &str, actuals: &[Actual]) -> Lowered<Option<Callee>> {
        for level in self.scopes.specifics(self.scope, name).map_err(|_| format!("`{name}`, which is not known"))? {
            let mut fitting = Vec::new();
            for found in level {
                let callee = self.callee_of(found.into())?;
                let interface = callee.interface.ok_or("a generic procedure without an interface")?;
                if self.fits(interface, actuals)? {
                    fitting.push((self.scopes[interface].is_elemental, callee));
                }
            }
            fitting.sort_by_key(|pair| pair.0);
            match &fitting[..] {
                [] => {}
                [(a, _), (b, _), ..] if a == b => {
                    return Err(format!("a call of `{name}`, of which several procedures fit"));
                }
                _ => return Ok(Some(fitting.remove(0).1)),
            }
        }
        Ok(None)
    }

    pub(super) fn fits(&mut self, interface: ScopeId, actuals: &[Actual]) -> Lowered<bool> {
        let Some(pairs) = self.paired(interface, actuals) else { return Ok(false) };
        for (dummy, actual) in pairs {
            let Some(actual) = actual else { continue };
            let is_procedure = dummy.symbol.is("external procedure");
            let fits = match actual.data() {
                None => is_procedure,
                Some(_) if is_procedure => false,
                Some(value)
                    if value.ty.record().is_none() && matches!(dummy.symbol.ty, Some(TypeSpec::Derived(..))) =>
                {
                    false
                }
                Some(value) => {
                    let has_rank = value.axes.len() == dummy.symbol.shape.len() || self.scopes[interface].is_elemental;
                    let (scope, spec) = self.scopes.type_of(&dummy);
                    let is_extension = value.ty.record().is_some_and(|own| self.scopes[own.scope].extends.is_some());
                    let (ty, takes_extensions) = match spec {
                        TypeSpec::Derived(name, true) => {
                            (self.specified(scope, &TypeSpec::Derived(name, false), None)?, true)
                        }
                        _ => (self.outward_type(&dummy)?, false),
                    };
                    if takes_extensions
                        && (self.names_polymorphic() || (is_extension && ty.spelling() != value.ty.spelling()))
                    {
                        return Err("a generic procedure with a polymorphic argument".into());
                    }
                    ty.spelling() == value.ty.spelling() && has_rank
                }
            };
            if !fits {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each dummy with its argument, if they can be paired.
    fn paired<'v>(&self, interface: ScopeId, actuals: &'v [Actual]) -> Option<Vec<(Found, Option<&'v Actual>)>> {
        let pair = |(k, name): (usize, &String)| {
            let by_name = || actuals.iter().find(|actual| actual.keyword.as_ref() == Some(name));
            (self.found_in(interface, name), actuals.get(k).filter(|actual| actual.keyword.is_none()).or_else(by_name))
        };
        let pairs: Vec<_> = self.scopes[interface].dummies.iter().enumerate().map(pair).collect();
        let are_all_used = pairs.iter().filter(|pair| pair.1.is_some()).count() == actuals.len();
        (are_all_used && pairs.iter().all(|(dummy, actual)| actual.is_some() || dummy.symbol.is("optional")))
            .then_some(pairs)
    }

    /// Whether `name` means an elemental procedure of the user's, for these arguments.
    pub(super) fn is_elemental(&mut self, name: &str, arguments: &[Argument]) -> Lowered<bool> {
        let found = self.find(name)?;
        let interface = if found.symbol.specifics.is_empty() {
            self.interface_of(&found, 0).flatten()
        } else {
            let actuals = self.capture(|this| this.actuals(arguments)).0?;
            self.specific(name, &actuals)?.and_then(|callee| callee.interface)
        };
        Ok(interface.is_some_and(|id| self.scopes[id].is_elemental))
    }

    /// The shape of the arrays that an elemental procedure is given.
    fn elemental_shape(&self, callee: &Callee, actuals: &[Actual]) -> Vec<Axis> {
        let is_elemental = callee.interface.is_some_and(|id| self.scopes[id].is_elemental);
        let array = actuals.iter().filter_map(Actual::data).find(|value| is_elemental && !value.axes.is_empty());
        array.map(Value::shape).unwrap_or_default()
    }

    /// Calls a function.
    pub(super) fn invoke(&mut self, callee: &Callee, actuals: Vec<Actual>) -> Lowered<Value> {
        let declared = callee.interface.map(|id| self.found_in(id, &self.scopes[id].result));
        let declared = declared.as_ref().unwrap_or(&callee.found);
        if matches!(declared.symbol.ty, Some(TypeSpec::Intrinsic(_, Some(Term::Triplet(_))))) {
            // gfortran keeps the length in a static variable of the caller's.
            return Err("a call of a function whose length is deferred".into());
        }
        let (ty, rank) = (self.outward_type(declared)?, declared.symbol.shape.len());
        let implied = if self.is_character(declared) { Returning::Buffer } else { Returning::Value };
        let length = if let Type::Character(length) = &ty { Some(length.clone()) } else { None };
        let (value, result) = match callee.interface.map_or(implied, |id| self.returning(id)) {
            Returning::Value => {
                let value = self.array_buffer(&callee.found.symbol.name, &ty, Vec::new());
                (value.clone(), Outcome::Stored(self.place(&value)?))
            }
            Returning::Descriptor => {
                let descriptor = self.buffer("result", (descriptor_bytes(rank) as i64).into());
                let value = Self::handle_of(declared, ty).described_at(descriptor.clone()).value();
                (value, Outcome::Passed([descriptor].into_iter().chain(length).collect()))
            }
            Returning::Buffer => {
                let extents = (rank > 0).then(|| self.buffer("extents", (8 * rank as i64).into()));
                let known = self.constant_bounds(declared.scope, &declared.symbol.shape).map(constant_axes);
                let unknown = vec![Axis::counting(Expr::unknown()); rank];
                let data = self.array_buffer("result", &ty, known.clone().unwrap_or(unknown)).stored()?.address.clone();
                let stored = |k| {
                    Place::new(extents.clone().unwrap_or(0.into()).with(Op::Offset, 8 * k as i64), Class::Signed, 8)
                };
                let axes = known.unwrap_or_else(|_| (0..rank).map(|k| Axis::counting(stored(k).load())).collect());
                let value = Value::dense(ty, axes, data.clone());
                let value = Value::dense(value.ty.clone(), value.shape(), data.clone());
                (value, Outcome::Passed([data].into_iter().chain(extents).chain(length).collect()))
            }
        };
        let shape = self.elemental_shape(callee, &actuals);
        self.call(callee, actuals, Some(result))?;
        if !shape.is_empty() {
            let array = Value::unknown(value.ty, shape);
            return self.read(&array).map(|()| array);
        }
        Ok(value)
    }

    pub(super) fn call(&mut self, callee: &Callee, actuals: Vec<Actual>, result: Option<Outcome>) -> Lowered<()> {
        let interface = callee.interface.map(|id| &self.scopes[id]);
        let is_pure = interface.is_some_and(|scope| scope.is_pure);
        self.frame.calls.impure += usize::from(!is_pure);
        self.frame.calls.not_elemental += usize::from(!is_pure || !interface.is_some_and(|scope| scope.is_elemental));
        let shape = self.elemental_shape(callee, &actuals);
        let mut elements = actuals.clone();
        for (actual, element) in actuals.iter().zip(&mut elements).filter(|_| !shape.is_empty()) {
            if let Some(array) = actual.data().filter(|value| !value.axes.is_empty()) {
                // gfortran first copies what a subroutine would overwrite before it reads it.
                if result.is_none() && !array.ty.has_pointers() {
                    self.read(array)?;
                }
                *element = Actual { keyword: actual.keyword.clone(), ..Actual::of(self.scalarised(array)) };
            }
        }
        let has_open_length = |value: &Value| value.bytewise().is_some() && !value.is_plain_string();
        let pairs = callee.interface.filter(|_| !shape.is_empty()).and_then(|id| self.paired(id, &actuals));
        for (dummy, actual) in pairs.into_iter().flatten() {
            let may_be_absent = |value: &Value| dummy.symbol.is("optional") && !value.axes.is_empty();
            if actual.and_then(Actual::data).is_some_and(|value| has_open_length(value) || may_be_absent(value)) {
                return Err("an elemental call with an optional array, or with strings of any length".into());
            }
        }
        self.for_each(&shape, |this| this.scalar_call(callee, &elements, result))
    }

    fn scalar_call(&mut self, callee: &Callee, actuals: &[Actual], result: Option<Outcome>) -> Lowered<()> {
        let implicit = || Found { scope: self.scope, symbol: Default::default() };
        let pairs = match callee.interface {
            Some(id) if self.scopes[id].is("bind") && self.has_c_descriptors(id) => {
                return Err("a descriptor of C's".into());
            }
            Some(id) => self.paired(id, actuals).ok_or("a call whose arguments do not fit")?,
            None => actuals.iter().map(|actual| (implicit(), Some(actual))).collect(),
        };
        let (mut passed, mut place) = (Passed::default(), None);
        match result {
            Some(Outcome::Stored(stored)) => place = Some(stored),
            Some(Outcome::Passed(words)) => passed.words = words,
            None => {}
        }
        for (dummy, actual) in pairs {
            if matches!(dummy.symbol.role, Role::Unknown(_))
                && !dummy.symbol.is("external procedure")
                && actual.is_none_or(|actual| actual.data().is_some())
            {
                return Err(format!("a call of `{}`, whose interface is not modelled", callee.found.symbol.name));
            }
            self.pass(actual, &dummy, &mut passed)?;
        }
        let is_bound = callee.interface.is_some_and(|id| self.scopes[id].is("bind"));
        let arguments = passed.words.into_iter().chain(passed.lengths.into_iter().filter(|_| !is_bound)).collect();
        let site = self.turn();
        self.emit(Kind::Call { callee: callee.address.clone(), arguments, result: place, site });
        self.copy_out(passed.copies)
    }
}

/// Where a function leaves its result.
pub enum Outcome {
    Stored(Place),
    /// The hidden arguments that say so.
    Passed(Vec<Expr>),
}
