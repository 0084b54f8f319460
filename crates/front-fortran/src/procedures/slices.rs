//! Cuts the array operands of an elementwise statement along one dimension: the last, unless that is short.
//!
//! Each operand becomes a name. That name is the text of a chunk's part of the operand, as in `a(2:n, from1:to1)`, and
//! it is bound to the part that one pass of the loop has. So the same statement can be both spelled and lowered.

use super::assignment::reads_elements;
use super::intrinsics::modulo;
use super::reductions::transformational_keywords;
use super::types::Type;
use super::value::{Form, Reference, Value};
use super::{Lowered, Lowering};
use crate::scope::{Role, is_intrinsic_function, is_listed};
use crate::tree::{Argument, Term, Triplet};
use ir::{Expr, Kind, Op, Statement};

/// The intrinsics that are asked about operands, which must not hide a name of the user's.
pub const SHAPE_INQUIRIES: [&str; 3] = ["lbound", "size", "allocated"];

/// Where the subscripts of an operand's cut dimension begin.
#[derive(Clone, PartialEq)]
pub enum Start {
    Given(String),
    /// At the lower bound of this array, in this dimension from 1.
    Lower(String, usize),
}

#[derive(Clone, PartialEq)]
pub struct Cut {
    pub start: Start,
    pub step: Option<String>,
    /// By `CSHIFT`.
    pub shift: Option<String>,
}

/// The variables that hold the first and the last subscript of cut `k` in a chunk.
pub fn cut_bounds(row: usize, k: usize) -> [String; 2] {
    ["from", "to"].map(|end| format!("stayput_row{row}_{end}{k}"))
}

/// The loops over the elements of a statement's operands, whose subscripts are `from + position * step`.
pub struct Elements {
    pub row: usize,
    pub cuts: Vec<Cut>,
    /// An operand, and the rank of all.
    pub first: String,
    pub rank: usize,
}

/// The variable that counts the elements of dimension `k`, from 0.
fn position(row: usize, k: usize) -> String {
    format!("stayput_row{row}_position{k}")
}

impl Elements {
    pub fn position(&self, k: usize) -> String {
        position(self.row, k)
    }
}

pub struct Cutter {
    pub row: usize,
    /// The names are the texts of single elements, and not of a chunk's parts.
    by_elements: bool,
    /// The number of the pass, from 0.
    pass: Expr,
    /// The dimensions after the one that is cut.
    pub later: usize,
    /// Of each `CSHIFT` along that one around the current operand: its text, and its value.
    pub shifts: Vec<(String, Expr)>,
    /// Operands that are cut alike share one, so that gfortran still sees that they are the same elements.
    pub cuts: Vec<Cut>,
    /// Each as the user wrote it.
    pub operands: Vec<(String, Value)>,
    pub bindings: Vec<(String, Value)>,
    /// For each, the names of its variable and of its components.
    pub paths: Vec<Vec<String>>,
}

impl Cutter {
    pub fn new(row: usize, pass: Expr) -> Cutter {
        let (shifts, cuts, operands, bindings, paths) = Default::default();
        Cutter { row, by_elements: false, pass, later: 0, shifts, cuts, operands, bindings, paths }
    }

    pub fn by_elements(row: usize, pass: Expr) -> Cutter {
        Cutter { by_elements: true, ..Cutter::new(row, pass) }
    }

    /// The dimension of an operand that is cut, from 0.
    pub fn axis(&self, operand: &Value) -> Lowered<usize> {
        Ok(operand.axes.len().checked_sub(self.later + 1).ok_or("operands of different ranks")?)
    }

    /// None if it has met no array.
    pub fn elements(&self) -> Option<Elements> {
        let (first, value) = self.operands.first()?;
        Some(Elements { row: self.row, cuts: self.cuts.clone(), first: first.clone(), rank: value.axes.len() })
    }
}

pub fn spelled(term: &Term) -> Lowered<String> {
    Ok(term.spelled().ok_or("a term that cannot be spelled")?)
}

pub fn require(holds: bool) -> Lowered<()> {
    Ok(holds.then_some(()).ok_or("an array statement that is not elementwise")?)
}

/// An operation or a call, with `each` of its operands in their place.
pub fn with_operands(term: &Term, each: &mut dyn FnMut(&Term) -> Lowered<Term>) -> Lowered<Term> {
    Ok(match term {
        Term::Unary(operator, operand) => Term::Unary(operator.clone(), each(operand)?.into()),
        Term::Binary(operator, left, right) => Term::Binary(operator.clone(), each(left)?.into(), each(right)?.into()),
        Term::Parentheses(inner) => Term::Parentheses(each(inner)?.into()),
        Term::Apply(name, arguments, span) => {
            let argument = |given: &Argument| Ok(Argument { term: each(&given.term)?, ..given.clone() });
            Term::Apply(name.clone(), arguments.iter().map(argument).collect::<Lowered<_>>()?, *span)
        }
        other => other.clone(),
    })
}

fn path(designator: &Term) -> Vec<String> {
    match designator {
        Term::Apply(base, ..) => path(base),
        Term::Component(base, name) => [path(base), vec![name.clone()]].concat(),
        other => other.last_name().into_iter().map(String::from).collect(),
    }
}

pub fn has_loops(statements: &[Statement]) -> bool {
    let mut found = false;
    statements.iter().for_each(|statement| statement.walk(&mut |inner| found |= matches!(inner.kind, Kind::Loop(_))));
    found
}

/// What a term is to an elementwise statement.
#[derive(PartialEq)]
pub enum Node {
    /// Each element of its value comes from the same element of its operands, unless it is a defined operation.
    Elementwise,
    /// Any other reference to a function.
    Function,
    Leaf,
}

impl Lowering<'_> {
    /// The value of a term, and the statements that it would take.
    pub(super) fn probe(&mut self, term: &Term) -> Lowered<(Value, Vec<Statement>)> {
        let (value, list) = self.capture(|this| this.value(term));
        Ok((value?, list))
    }

    pub(super) fn node(&mut self, term: &Term) -> Lowered<Node> {
        let (name, arguments) = match term {
            Term::Unary(..) | Term::Binary(..) | Term::Parentheses(_) => return Ok(Node::Elementwise),
            Term::Apply(base, arguments, _) if let Term::Name(name) = &**base => (name, arguments),
            _ => return Ok(Node::Leaf),
        };
        let found = self.find(name)?;
        if self.has_subscripts(name, arguments)? || matches!(found.symbol.role, Role::StatementFunction(..)) {
            return Ok(Node::Leaf);
        }
        if self.means_intrinsic(&found, is_intrinsic_function) {
            let (inquiry, _) = self.capture(|this| this.inquiry(&found.symbol.name, arguments));
            return Ok(match transformational_keywords(&found.symbol.name) {
                _ if inquiry?.is_some() => Node::Leaf,
                Some(_) => Node::Function,
                None => Node::Elementwise,
            });
        }
        Ok(if self.is_elemental(name, arguments)? { Node::Elementwise } else { Node::Function })
    }

    /// `term` with names for its array operands.
    pub(super) fn cut(&mut self, term: &Term, cutter: &mut Cutter) -> Lowered<Term> {
        if self.node(term)? == Node::Elementwise {
            require(!self.may_lack_operand(term))?;
            return with_operands(term, &mut |operand| self.cut(operand, cutter));
        }
        if let Some(shift) = self.shift(term, cutter.later).filter(|_| !cutter.by_elements) {
            return self.cut_shifted(term, shift, cutter);
        }
        let (value, list) = self.probe(term)?;
        if value.axes.is_empty() {
            return require(!has_loops(&list)).map(|()| term.clone());
        }
        let is_strided = value.axes.iter().all(|axis| axis.stride != Expr::Integer(0));
        let has_rank = cutter.operands.iter().all(|(_, other)| other.axes.len() == value.axes.len());
        require(list.is_empty() && is_strided && has_rank && !matches!(value.ty, Type::Character(_)))?;
        require(!SHAPE_INQUIRIES.iter().any(|name| term.mentions(name) && !self.is_intrinsic_named(name)))?;
        let (reference, mut axes) = (value.stored()?, value.axes.clone());
        let axis = axes.remove(cutter.axis(&value)?);
        let moved = cutter.shifts.iter().fold(cutter.pass.clone(), |pass, shift| pass.with(Op::Add, shift.1.clone()));
        let pass = if cutter.shifts.is_empty() { moved } else { modulo(moved, axis.extent) };
        let part = Reference {
            address: reference.address.clone().with(Op::Offset, pass.with(Op::Multiply, axis.stride)),
            is_contiguous: axes.is_empty(),
            is_scattered: false,
            handle: None,
            ..*reference
        };
        let name = self.section(term, cutter)?;
        cutter.bindings.push((name.clone(), Value { ty: value.ty.clone(), axes, form: Form::Stored(part) }));
        cutter.paths.push(path(term));
        cutter.operands.push((spelled(term)?, value));
        Ok(Term::Name(name))
    }

    /// Like [`Self::cut`], for what may be stored to. Its subscripts must not be among what is stored.
    pub(super) fn cut_target(&mut self, term: &Term, cutter: &mut Cutter) -> Lowered<Term> {
        let (value, _) = self.probe(term)?;
        let holds_integers = matches!(value.ty, Type::Integer(_) | Type::Record(_));
        require(!holds_integers || matches!(term, Term::Name(_)) || !reads_elements(&value))?;
        self.cut(term, cutter)
    }

    pub(super) fn is_intrinsic_named(&mut self, name: &str) -> bool {
        self.find(name).is_ok_and(|found| {
            let is_variable = found.symbol.ty.is_some() || !found.symbol.shape.is_empty();
            !is_variable && self.means_intrinsic(&found, is_intrinsic_function)
        })
    }

    /// Whether an operand of a call may be an absent array, which has no sections.
    fn may_lack_operand(&self, term: &Term) -> bool {
        let Term::Apply(name, arguments, _) = term else { return false };
        is_listed("min max min0 max0 amin1 amax1 dmin1 dmax1", name.last_name().unwrap_or_default())
            && arguments.iter().skip(2).any(|argument| self.is_optional(&argument.term))
    }

    /// The text of a chunk's part of an array.
    fn section(&mut self, array: &Term, cutter: &mut Cutter) -> Lowered<String> {
        let is_range = |argument: &Argument| matches!(argument.term, Term::Triplet(_));
        let (whole, subscripts) = match array {
            Term::Apply(whole, subscripts, _) if subscripts.iter().any(is_range) => {
                (&**whole, subscripts.iter().map(|argument| argument.term.clone()).collect())
            }
            Term::Apply(member, subscripts, _) if let Term::Component(records, name) = &**member => {
                let subscripts =
                    subscripts.iter().map(|argument| spelled(&argument.term)).collect::<Lowered<Vec<_>>>()?;
                return Ok(format!("{}%{name}({})", self.section(records, cutter)?, subscripts.join(", ")));
            }
            Term::Component(records, name) if !self.probe(records)?.0.axes.is_empty() => {
                require(self.probe(records)?.0.ty.record().is_some())?;
                return Ok(format!("{}%{name}", self.section(records, cutter)?));
            }
            Term::Name(_) | Term::Component(..) => {
                (array, vec![Term::Triplet(Triplet::default().into()); self.probe(array)?.0.axes.len()])
            }
            _ => return Err("an array that has no sections".into()),
        };
        let range =
            |(k, term): (usize, &Term)| if let Term::Triplet(range) = term { Some((k, range.clone())) } else { None };
        let (ranges, whole) = (Vec::from_iter(subscripts.iter().enumerate().filter_map(range)), spelled(whole)?);
        let axis = ranges.len().checked_sub(cutter.later + 1).ok_or("an array without dimensions")?;
        let shift = cutter.shifts.iter().map(|shift| format!("({})", shift.0)).reduce(|a, b| format!("{a} + {b}"));
        let mut subscripts = subscripts.iter().map(spelled).collect::<Lowered<Vec<_>>>()?;
        let by_elements = cutter.by_elements;
        for (dimension, (k, range)) in ranges.into_iter().enumerate().filter(|(own, _)| by_elements || *own == axis) {
            let start =
                range.first.as_ref().map(spelled).transpose()?.map_or(Start::Lower(whole.clone(), k + 1), Start::Given);
            let cut = Cut { start, step: range.step.as_ref().map(spelled).transpose()?, shift: shift.clone() };
            let known = cutter.cuts.iter().position(|known| *known == cut);
            let [from, to] = cut_bounds(cutter.row, known.unwrap_or(cutter.cuts.len()));
            subscripts[k] = match (cutter.by_elements, &cut.step) {
                (true, Some(step)) => format!("{from} + {} * ({step})", position(cutter.row, dimension)),
                (true, None) => format!("{from} + {}", position(cutter.row, dimension)),
                (false, step) => [from, to].into_iter().chain(step.clone()).collect::<Vec<_>>().join(":"),
            };
            cutter.cuts.extend(known.is_none().then_some(cut));
        }
        Ok(format!("{whole}({})", subscripts.join(", ")))
    }
}
