//! Sites for `SUM`, `DOT_PRODUCT`, `MAXVAL`, `MINVAL`, `MAXLOC`, `MINLOC`, `COUNT`, `ANY` and `ALL` of whole arrays.
//!
//! Each becomes a loop before its statement, over the elements in their order, as gfortran makes it:
//!
//! ```text
//! r = sqrt(sum(a**2))      for p = 0 to n - 1: total = total + a(1 + p)**2
//!                          r = sqrt(total)
//! ```

use super::entities::Entity;
use super::intrinsics::arranged;
use super::reductions::transformational_keywords;
use super::sites::{Copying, LoopAnchor, Part, Spelling};
use super::slices::{Cutter, Elements, Node, require, spelled, with_operands};
use super::types::Type;
use super::updates::{UpdateAnchor, sum_of};
use super::value::FEW_ELEMENTS;
use super::value::{Axis, Value, difference, size};
use super::{Lowered, Lowering};
use crate::scope::{Found, Symbol, is_listed};
use crate::source::is_name_byte;
use crate::tree::{Argument, Kind, Statement, Term};
use ir::{Class, Counted, Expr, Loop, Method, Op, SiteId};
use std::ops::Range;
use std::rc::Rc;

/// What `edit` needs to write the copy of such a loop.
pub struct Reduction {
    pub intrinsic: String,
    /// The call, and its bytes in the text.
    pub original: String,
    pub bytes: Range<usize>,
    pub elements: Elements,
    pub mask: Option<String>,
    pub step: Step,
    /// The names and types of the value, and for a position then of its subscripts.
    pub totals: Vec<(String, Type)>,
    pub is_array: bool,
    /// Its statement is the action of a logical `IF`.
    pub is_inline: bool,
}

/// What is done with each element that the mask selects.
pub enum Step {
    /// Its targets are the totals.
    Deferred(SiteId),
    AtOnce(String),
}

/// For `ANY` and `ALL`: what makes an element one that ends the search, and how the result compares the finds with zero.
pub fn search(intrinsic: &str) -> Option<(&'static str, &'static str)> {
    match intrinsic {
        "any" => Some(("", "/=")),
        "all" => Some((".not. ", "==")),
        _ => None,
    }
}

/// The elements that a call reduces, its mask, and whether it names a dimension.
type Operands = (Term, Option<Term>, bool);

const REDUCTIONS: &str = "sum dot_product maxval minval maxloc minloc count any all";

fn has_reduction(term: &Term) -> bool {
    REDUCTIONS.split(' ').any(|name| term.mentions(name))
}

impl Lowering<'_> {
    /// `term` with names for its reductions, whose loops this adds. The names last until `bindings` is cut back.
    pub(super) fn with_totals(&mut self, statement: &Statement, term: &Term) -> Term {
        let (calls, is_else_if) = (self.frame.calls, statement.is_inline && matches!(statement.kind, Kind::If { .. }));
        // The order of a function with effects would change.
        if !has_reduction(term)
            || is_else_if
            || !self.frame.can_have_sites
            || !self.is_reentrant()
            || self.probe(term).is_err()
            || self.frame.calls.impure != calls.impure
        {
            return term.clone();
        }
        self.name_totals(statement, term).unwrap_or_else(|_| term.clone())
    }

    /// Likewise for the items of a `PRINT` or `WRITE`, if nothing in the statement has effects or a counter.
    pub(super) fn items_with_totals(
        &mut self,
        statement: &Statement,
        controls: &[Argument],
        items: &[Term],
    ) -> Vec<Term> {
        let [Term::List(items)] = items else { return items.to_vec() };
        let (impure, controls) = (self.frame.calls.impure, controls.iter().map(|argument| &argument.term));
        let mut all = controls.filter(|term| **term != Term::Star).chain(items);
        let is_plain = items.iter().any(has_reduction)
            && all.all(|term| !matches!(term, Term::ImpliedDo(..)) && self.probe(term).is_ok())
            && self.frame.calls.impure == impure;
        items.iter().map(|term| if is_plain { self.with_totals(statement, term) } else { term.clone() }).collect()
    }

    /// The bytes of a call in a statement that was parsed apart from its text, if it stands there just once.
    fn bytes_of(&self, row: usize, intrinsic: &str, call: &Term) -> Option<Range<usize>> {
        let (text, wanted) = (self.file.original(row), call.spelled()?);
        let starts = text.string.match_indices(intrinsic).map(|(at, _)| at);
        let starts = starts.filter(|at| {
            !text.string[..*at].trim_end().ends_with('%')
                && !text.string.as_bytes()[..*at].last().is_some_and(|byte| is_name_byte(*byte))
        });
        let ranges = starts.filter_map(|at| Some(at..text.after_group(at + intrinsic.len())?));
        let is_it = |range: &Range<usize>| {
            let parsed =
                self.file.parse_arguments(&text.string[range.clone()]).and_then(|mut arguments| arguments.pop());
            parsed.and_then(|argument| argument.term.spelled()).is_some_and(|spelling| spelling == wanted)
        };
        let [only] = Vec::from_iter(ranges.filter(is_it)).try_into().ok()?;
        Some(text.origin(only))
    }

    fn name_totals(&mut self, statement: &Statement, term: &Term) -> Lowered<Term> {
        let function = if let Term::Apply(name, ..) = term { name.last_name().unwrap_or_default() } else { "" };
        let is_lazy =
            function == "merge" || matches!(term, Term::Binary(operator, ..) if is_listed(".and. .or.", operator));
        Ok(match self.node(term)? {
            Node::Elementwise if !is_lazy => with_operands(term, &mut |operand| self.name_totals(statement, operand))?,
            Node::Function => {
                let bindings = self.frame.bindings.len();
                let (result, list) = self.capture(|this| this.reduction_site(statement, term));
                self.frame.bindings.truncate(bindings);
                let Ok((name, value)) = result else { return Ok(term.clone()) };
                self.out.extend(list);
                self.frame.bindings.push((name.clone(), value));
                Term::Name(name)
            }
            _ => term.clone(),
        })
    }

    fn reduced(&mut self, intrinsic: &str, arguments: &[Argument]) -> Lowered<Operands> {
        require(self.is_intrinsic_named(intrinsic) && is_listed(REDUCTIONS, intrinsic))?;
        let [Some(first), second, mask, None, None] =
            arranged(arguments, transformational_keywords(intrinsic).ok_or("")?)?
        else {
            return Err(String::new());
        };
        // The third argument of COUNT is its kind.
        require(mask.is_none() || intrinsic != "count")?;
        let Some(second) = second else { return Ok((first.clone(), mask.cloned(), false)) };
        require(!is_listed("count any all", intrinsic))?;
        let (one, other) = (self.probe(first)?.0, self.probe(second)?.0);
        if intrinsic == "dot_product" {
            let [mut left, right] = [first, second].map(|term| Term::Parentheses(term.clone().into()));
            if let Type::Complex(_) = one.ty {
                require(self.is_intrinsic_named("conjg"))?;
                let argument = Argument { keyword: None, term: first.clone(), text: String::new() };
                left = Term::Apply(Term::Name("conjg".into()).into(), vec![argument], Default::default());
            }
            return Ok((Term::Binary("*".into(), left.into(), right.into()), None, false));
        }
        match other.ty {
            Type::Logical(_) if mask.is_none() => Ok((first.clone(), Some(second.clone()), false)),
            _ => require(one.axes.len() == 1 && *second == Term::integer(1))
                .map(|()| (first.clone(), mask.cloned(), true)),
        }
    }

    /// A variable that `edit` declares.
    fn total(&mut self, name: String, intrinsic: &str, ty: &Type) -> Lowered<(ir::VarId, Spelling)> {
        let value = self.array_buffer(intrinsic, ty, Vec::new());
        let Expr::Address(id) = value.stored()?.address else { return Err(String::new()) };
        let place = self.place(&value)?;
        self.store(&place, Expr::unknown());
        let symbol = Symbol { name: name.clone(), identity: name.clone(), ..Symbol::default() };
        let found = Rc::new(Found { scope: self.scope, symbol });
        let entity = Rc::new(Entity { found, value: Ok(value), parts: vec![(id, Part::Whole)], argument: None });
        Ok((id, Spelling { name, entity, part: Part::Whole }))
    }

    /// Gives a name for the result, and its value.
    fn reduction_site(&mut self, statement: &Statement, call: &Term) -> Lowered<(String, Value)> {
        let Term::Apply(function, arguments, span) = call else { return Err(String::new()) };
        let (intrinsic, row, named) =
            (function.last_name().unwrap_or_default(), statement.rows.start, self.frame.named.len());
        let (array, mask, has_dimension) = self.reduced(intrinsic, arguments)?;
        let bytes = match statement.kind {
            Kind::Action(_) => self.bytes_of(row, intrinsic, call).ok_or("")?,
            _ => span.start..span.end,
        };
        // An absent mask selects all elements.
        require(!mask.as_ref().is_some_and(|term| self.is_optional(term)))?;
        let (calls, counter) = (self.frame.calls, self.temporary("section", Class::Signed, 8));
        let mut cutter = Cutter::by_elements(row, counter.clone().load());
        let (array, mask) =
            (self.cut(&array, &mut cutter)?, mask.map(|term| self.cut(&term, &mut cutter)).transpose()?);
        let (elements, (_, first)) = (cutter.elements().ok_or("")?, cutter.operands[0].clone());
        require(size(&first.count()).is_none_or(|count| count > FEW_ELEMENTS))?;
        self.frame.bindings.extend(cutter.bindings);
        let ty = self.probe(&array)?.0.ty;
        let (method, ty) = match (intrinsic, &ty) {
            ("sum" | "dot_product", Type::Real(_) | Type::Complex(_)) => {
                (Some(sum_of(&ty, std::slice::from_ref(&ty)).ok_or("")?), ty)
            }
            (_, Type::Real(4 | 8)) => (Some(Method::Selection { is_greatest: intrinsic.starts_with("max") }), ty),
            ("sum" | "dot_product", Type::Integer(4 | 8)) => (None, ty),
            ("count", Type::Logical(_)) => (None, self.default_integer()),
            ("any" | "all", Type::Logical(kind)) if self.default_integer().kind() == Some(*kind) => {
                (None, self.default_integer())
            }
            _ => return Err(String::new()),
        };
        let rank = if intrinsic.ends_with("loc") { first.axes.len() } else { 0 };
        let prefix = format!("stayput_row{row}_total{}", bytes.start);
        let totals = Vec::from_iter(
            (0..=rank).map(|k| (format!("{prefix}_{k}"), if k == 0 { ty.clone() } else { self.default_integer() })),
        );
        let variables =
            totals.iter().map(|(name, ty)| self.total(name.clone(), intrinsic, ty)).collect::<Lowered<Vec<_>>>()?;
        let values = Vec::from_iter(variables.iter().filter_map(|(_, spelling)| spelling.entity.value.clone().ok()));
        let places = values.iter().map(|value| self.place(value)).collect::<Lowered<Vec<_>>>()?;
        let new = [spelled(&array)?].into_iter().chain((0..rank).map(|k| format!("{} + 1", elements.position(k))));
        let (scope, rows, original) = (self.scope, row..row + 1, spelled(call)?);
        let update = method.map(|method| {
            self.update_site(UpdateAnchor {
                scope,
                rows: 0..0,
                is_inline: false,
                target: places[0].clone(),
                method,
                targets: totals.iter().map(|total| total.0.clone()).collect(),
                values: new.map(|text| (text, false)).collect(),
                original: String::new(),
                elements: None,
            })
        });
        let (total, element) = (&totals[0].0, spelled(&array)?);
        let step = match (&update, search(intrinsic)) {
            (Some(update), _) => Step::Deferred(update.site),
            (_, Some((found, _))) => {
                Step::AtOnce(format!("if ({total} == 0) then\nif ({found}({element})) {total} = 1\nend if"))
            }
            _ if intrinsic == "count" => Step::AtOnce(format!("if ({element}) {total} = {total} + 1")),
            _ => Step::AtOnce(format!("{total} = {total} + ({element})")),
        };
        let reduction = Reduction {
            intrinsic: intrinsic.into(),
            original,
            bytes,
            elements,
            mask: mask.as_ref().map(spelled).transpose()?,
            step,
            totals,
            is_array: rank > 0 && !has_dimension,
            is_inline: statement.is_inline,
        };
        let total = places[0].clone().load();
        let (result, body) = self.capture(|this| {
            // Each chunk asks the first operand for its shape.
            first.axes.iter().for_each(|axis| this.evaluate(axis.extent.clone()));
            let value = this.value(&array)?;
            let (element, test) = (this.element(&value)?, mask.as_ref().map(|term| this.value(term)).transpose()?);
            let test = test.map_or(Ok(1.into()), |mask| this.element(&mask))?;
            let step = |this: &mut Self| match update {
                Some(update) => this.emit_update(ir::Update { can_be_called: false, ..update }, places, element),
                None => {
                    this.evaluate(element);
                    this.store(&places[0], places[0].clone().load().with(Op::Add, Expr::unknown()));
                }
            };
            this.for_each(&value.axes, |this| this.when(test, step));
            require(this.frame.calls.not_elemental == calls.not_elemental)
        });
        result?;
        let result = match &values[..] {
            _ if reduction.is_array => {
                Value::unknown(self.default_integer(), vec![Axis::counting((rank as i64).into())])
            }
            _ if search(intrinsic).is_some() => {
                Value::scalar(Type::Logical(ty.kind().unwrap_or(4)), Expr::real(vec![total], 1))
            }
            [value] | [_, value] => value.clone(),
            _ => return Err(String::new()),
        };
        let mut spellings = self.spellings_since(named);
        let ids = Vec::from_iter(variables.iter().map(|variable| variable.0));
        spellings.extend(variables);
        let copying = Copying::Reduction(reduction.into());
        let mut site =
            self.site(LoopAnchor { scope, rows, copying, inner: None, spellings, counters: Default::default() });
        site.privatisable.extend(ids);
        site.is_search = search(intrinsic).is_some();
        let last = difference(first.axes[first.axes.len() - 1].extent.clone(), 1.into(), 0);
        let counted = Some(Counted { counter, first: 0.into(), last, step: 1.into(), direction: None });
        self.emit(ir::Kind::Loop(
            Loop { counted, body, site: Some(site), has_directive: false, is_implied: true }.into(),
        ));
        Ok((prefix, result))
    }
}
