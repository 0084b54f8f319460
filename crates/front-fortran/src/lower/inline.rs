//! Calls of procedures whose text is in the file, and of statement functions.

use super::build::{convert, index, reads};
use super::constants::Declared;
use super::designator::Entity;
use super::value::{Axis, Value};
use super::{Frame, Lowered, Lowering, declared_in, variables_in};
use crate::scope::{Found, Role, ScopeKind, is_intrinsic};
use crate::source::Action;
use crate::syntax::untangle;
use crate::tree::{Argument, Kind, ScopeId, Statement, Term};
use region::{Expr, ExprKind, Node, Type, VarId};

/// An argument, and whether it is a variable. `None` is an absent one.
type Actual = Option<(Entity, bool)>;

impl Lowering<'_> {
    pub(super) fn function(&mut self, name: &str, found: &Found, arguments: &[Argument]) -> Lowered<Value> {
        if let Role::StatementFunction(dummies, value) = &found.symbol.role {
            return self.statement_function(found, dummies, value, arguments);
        }
        if matches!(found.symbol.role, Role::Variable)
            && !found.symbol.is("external dummy result")
            && self.is_intrinsic(name)
        {
            return self.intrinsic(name, arguments);
        }
        let callee = self.callee(name, found, ScopeKind::Function)?;
        let result = self.file.scopes.find(callee, &self.file.scopes[callee].result)?;
        let sort = self.declared_number(&result)?;
        if matches!(found.symbol.role, Role::Variable)
            && !found.symbol.is("interface")
            && self.declared_number(found)? != sort
        {
            return Err(format!("`{name}` is declared with another type than it has"));
        }
        let actuals = self.actuals(callee, arguments)?;
        if !self.file.scopes[callee].is_elemental {
            return self.result(callee, &result, actuals);
        }
        let value = |actual: &Actual| match actual {
            Some((Entity::Value(value), _)) => Some(value.clone()),
            _ => None,
        };
        let operands: Vec<Value> = actuals.iter().filter_map(value).collect();
        self.elementwise(operands, sort.logical, move |this, elements| {
            let (mut actuals, mut elements) = (actuals.clone(), elements.into_iter());
            for actual in actuals.iter_mut().flatten() {
                if let (Entity::Value(value), is_variable) = actual {
                    *value = Value::scalar(elements.next().unwrap_or(index(0)), value.sort.logical);
                    *is_variable = false;
                }
            }
            this.result(callee, &result, actuals)?.at(this, &[])
        })
    }

    fn is_intrinsic(&self, name: &str) -> bool {
        is_intrinsic(name) && !self.file.options.withheld_intrinsics.contains(name)
    }

    pub(super) fn subroutine(&mut self, callee: &Term, arguments: &[Argument]) -> Lowered<()> {
        let Term::Name(name) = callee else { return Err("it calls a procedure that is bound to a type".into()) };
        let callee = self.callee(name, &self.file.scopes.find(self.scope, name)?, ScopeKind::Subroutine)?;
        let (mut actuals, frame) = (self.actuals(callee, arguments)?, || Frame { scope: callee, ..Frame::default() });
        let mut body = self.inline(callee, frame(), actuals.clone());
        // An array expression is computed where it is used, unless the procedure changes what it is computed from.
        if let Err(why) = &body {
            let mut copies = 0;
            for (entity, is_variable) in actuals.iter_mut().flatten().filter(|actual| !actual.1) {
                if let Entity::Value(value) = entity
                    && value.rank() > 0
                {
                    (*value, *is_variable) = (self.copied("argument", value).map_err(|_| why.clone())?, true);
                    copies += 1;
                }
            }
            if copies > 0 {
                body = self.inline(callee, frame(), actuals);
            }
        }
        body.map(|body| self.out.extend(body))
    }

    fn statement_function(
        &mut self,
        found: &Found,
        dummies: &[String],
        value: &Term,
        arguments: &[Argument],
    ) -> Lowered<Value> {
        let mut indices = Vec::new();
        for (dummy, argument) in dummies.iter().zip(arguments) {
            let sort = self.declared_number(&self.file.scopes.find(found.scope, dummy)?)?;
            let actual = convert(self.scalar(&argument.term)?.0, sort.ty);
            indices.push((dummy.clone(), self.at_run_time(actual, sort.logical)));
        }
        let (sort, outer) = (self.declared_number(found)?, std::mem::replace(&mut self.is_inlining, true));
        let result = self.within(found.scope, indices, |this| this.scalar(value));
        self.is_inlining = outer;
        Ok(Value::scalar(convert(result?.0, sort.ty), sort.logical))
    }

    /// The value of an argument. A real constant is none to the procedure that gets it.
    fn at_run_time(&mut self, value: Expr, logical: bool) -> Value {
        let is_repeatable = value.ty.is_integer() || matches!(value.kind, ExprKind::Load(_));
        Value::scalar(if is_repeatable { self.shared(value) } else { self.local("argument", value) }, logical)
    }

    fn callee(&self, name: &str, Found { symbol, .. }: &Found, kind: ScopeKind) -> Lowered<ScopeId> {
        let scopes = &self.file.scopes;
        let callee = match symbol.role {
            Role::Procedure(callee) => Some(callee),
            Role::Unknown(why) => return Err(format!("`{name}` is not modelled: {why}")),
            Role::Variable if self.is_intrinsic(name) && !symbol.is("external") => {
                return Err(format!("the intrinsic {} is not modelled", name.to_uppercase()));
            }
            Role::Variable if !symbol.is("dummy pointer") => scopes.externals.get(&symbol.name).copied(),
            _ => None,
        };
        let callee = callee.filter(|callee| scopes[*callee].kind == kind);
        let callee = callee.ok_or_else(|| format!("the body of `{name}` is not in this file"))?;
        if scopes.chain(self.site).chain(self.frames.iter().map(|frame| frame.scope)).any(|id| id == callee) {
            return Err(format!("`{name}` is recursive"));
        }
        if scopes[callee].has_state
            || self.directives.prescribes(callee)
            || scopes[callee].body.iter().any(|statement| self.file.is_governed(callee, statement.rows.start))
        {
            return Err(format!("`{name}` keeps values between calls, or has directives"));
        }
        Ok(callee)
    }

    /// In the order of the dummies.
    fn actuals(&mut self, callee: ScopeId, arguments: &[Argument]) -> Lowered<Vec<Actual>> {
        let dummies = &self.file.scopes[callee].dummies;
        let mut actuals = vec![None; dummies.len()];
        for (k, Argument { keyword, term, .. }) in arguments.iter().enumerate() {
            let k = keyword.as_ref().map_or(Some(k), |keyword| dummies.iter().position(|dummy| dummy == keyword));
            let actual = k.and_then(|k| actuals.get_mut(k)).ok_or("its arguments do not fit the procedure")?;
            *actual = Some((self.entity(term)?, self.is_variable(term)));
        }
        Ok(actuals)
    }

    /// Whether `term` names memory. The result of a function does not, even if it is made of the same elements.
    fn is_variable(&self, term: &Term) -> bool {
        let is_array = |Found { symbol, .. }| !symbol.shape.is_empty() || matches!(symbol.role, Role::Associated(_));
        match term {
            Term::Apply(base, ..) if let Term::Name(name) = &**base => {
                self.file.scopes.find(self.scope, name).is_ok_and(is_array)
            }
            _ => term.last_name().is_some(),
        }
    }

    fn result(&mut self, callee: ScopeId, result: &Found, actuals: Vec<Actual>) -> Lowered<Value> {
        let (sort, axes) = self.plain_local(result)?;
        let (name, value) = (&self.file.scopes[callee].name, self.temporary(&result.symbol.name, sort, &axes));
        let added = VarId(self.variables.len() - 1);
        let entities = [(result.symbol.name.clone(), Some(Entity::Value(value.clone())))].into();
        let body = self.inline(callee, Frame { scope: callee, entities, declared: Vec::new() }, actuals)?;
        let is_outer = |variable: &VarId| *variable != added && !declared_in(&body).contains(variable);
        if variables_in(&body, true).iter().any(is_outer) {
            return Err(format!("the function `{name}` changes more than its result"));
        }
        self.out.extend(body);
        Ok(Value { is_whole: false, ..value })
    }

    fn inline(&mut self, callee: ScopeId, frame: Frame, actuals: Vec<Actual>) -> Lowered<Vec<Node>> {
        let scope = &self.file.scopes[callee];
        let outer = (std::mem::replace(&mut self.is_inlining, true), self.loops.len());
        let mut steady = Vec::new();
        let body = self.within(callee, Vec::new(), |this| {
            this.in_frame(frame, |this| {
                this.nodes(|this| {
                    let mut dummies = Vec::new();
                    for (dummy, actual) in scope.dummies.iter().zip(actuals) {
                        dummies.push((this.file.scopes.find(callee, dummy)?, actual));
                    }
                    // The bounds of arrays are written in the scalars.
                    dummies.sort_by_key(|(dummy, _)| dummy.symbol.shape.len());
                    for (dummy, actual) in dummies {
                        let entity = actual.map(|actual| this.bind(&dummy, actual, &mut steady)).transpose()?;
                        this.frames.last_mut().map(|frame| frame.entities.insert(dummy.symbol.name, entity));
                    }
                    this.until_return(&untangle(this.file, callee, &scope.body))
                })
            })
        });
        self.is_inlining = outer.0;
        self.loops.truncate(outer.1);
        let body = body.map_err(|why| format!("in `{}`, {why}", scope.name))?;
        let written = &variables_in(&body, true) - &declared_in(&body);
        if steady.iter().any(|expr| reads(expr, &|variable| written.contains(&variable))) {
            return Err(format!("`{}` changes what one of its arguments is computed from", scope.name));
        }
        Ok(body)
    }

    /// What a dummy stands for. `steady` gets the expressions that must keep their values throughout the call.
    fn bind(
        &mut self,
        dummy: &Found,
        (actual, is_variable): (Entity, bool),
        steady: &mut Vec<Expr>,
    ) -> Lowered<Entity> {
        let unfit = format!("the argument for `{}` has another type or rank, or is not modelled", dummy.symbol.name);
        if dummy.symbol.is("pointer allocatable volatile asynchronous external")
            || actual.axes().len() != dummy.symbol.shape.len()
        {
            return Err(unfit);
        }
        let value = match (self.declared(dummy)?, actual) {
            (Declared::Record(a), Entity::Record(path, b))
                if a == b && path.axes.is_empty() && !dummy.symbol.is("value") =>
            {
                // A dummy with `INTENT(OUT)` gets the default values of its type.
                return if dummy.symbol.is("intent(out)") { Err(unfit) } else { Ok(Entity::Record(path, b)) };
            }
            (Declared::Number(sort), Entity::Value(value))
                if sort == value.sort || (sort.logical && value.sort.logical) =>
            {
                value
            }
            _ => return Err(unfit),
        };
        let anywhere = Expr { ty: Type::INDEX, kind: ExprKind::Counter(0) };
        let (element, before) = self.capture(|this| value.at(this, &vec![anywhere.clone(); value.rank()]))?;
        // A section with a vector subscript is passed as a copy too.
        let is_vector = |part: &Expr| {
            matches!(part.kind, ExprKind::Load(_)) && part.operands().iter().any(|at| at.any(&|x| *x == anywhere))
        };
        let place = match &element.kind {
            ExprKind::Load(place) if is_variable && !place.subscripts.iter().any(|at| at.any(&is_vector)) => {
                Some(place)
            }
            _ => None,
        };
        if value.rank() == 0 && (place.is_none() || dummy.symbol.is("value")) {
            let is_plain = super::build::constant(&element).is_some() && !dummy.symbol.is("value");
            let copy = if is_plain { element } else { self.local(&dummy.symbol.name, element) };
            return Ok(Entity::Value(Value::scalar(copy, value.sort.logical)));
        }
        steady.extend(place.map_or(vec![element.clone()], |place| place.subscripts.clone()));
        before.iter().for_each(|node| node.walk(&mut |node| steady.extend(node.expressions().into_iter().cloned())));
        let mut axes = self.declared_axes(dummy)?;
        for (d, (axis, bounds)) in axes.iter_mut().zip(&dummy.symbol.shape).enumerate() {
            let given: &Axis = &value.axes[d];
            if bounds.last.is_none() {
                axis.count = given.count.clone();
            } else if d + 1 < value.rank() && !self.assume_equal(&axis.count, &given.count) {
                return Err(unfit);
            }
            steady.extend([axis.first.clone(), axis.count.clone()]);
        }
        if dummy.symbol.is("value") && value.rank() > 0 {
            return Err(unfit);
        }
        Ok(Entity::Value(Value { is_whole: true, ..value.view(axes, |_, at| Ok(at.to_vec())) }))
    }

    /// Emits `statements`, which end a procedure. What follows a branch that returns moves into the other branch.
    fn until_return(&mut self, statements: &[Statement]) -> Lowered<()> {
        let returns =
            |list: &[Statement]| list.last().is_some_and(|last| matches!(last.kind, Kind::Action(Action::Return)));
        for (k, statement) in statements.iter().enumerate() {
            let rest = &statements[k + 1..];
            match &statement.kind {
                Kind::Action(Action::Return) => break,
                Kind::If { condition, then, otherwise } if returns(then) || returns(otherwise) || rest.is_empty() => {
                    let side = |list: &[Statement]| {
                        let whole = [list, rest].concat();
                        move |this: &mut Self| this.nodes(|this| this.until_return(&whole))
                    };
                    let condition = self.condition(condition)?;
                    return self.branch(condition, side(then), side(otherwise));
                }
                _ => self.statement(statement)?,
            }
        }
        Ok(())
    }
}
