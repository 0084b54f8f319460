//! How arguments and results are passed, with the copies that gfortran makes for that.

use super::descriptor::{Handle, descriptor_bytes};
use super::types::Type;
use super::value::{Axis, Value, pack};
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, Symbol};
use crate::tree::{Argument, ScopeId, Term, TypeSpec};
use ir::Expr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Value,
    Address,
    /// An assumed-shape array.
    Strided,
    Descriptor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Returning {
    Value,
    /// An array or a string, in the caller's memory.
    Buffer,
    Descriptor,
}

impl Passing {
    pub fn of(dummy: &Symbol) -> Passing {
        match dummy.shape.last() {
            _ if dummy.is("allocatable pointer") => Passing::Descriptor,
            _ if dummy.is("value") => Passing::Value,
            Some(bounds) if bounds.last.is_none() => Passing::Strided,
            _ => Passing::Address,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Actual {
    pub keyword: Option<String>,
    pub operand: Operand,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Data(Value),
    Procedure(Expr),
    /// An alternate return.
    Label,
}

impl Actual {
    pub fn of(value: Value) -> Actual {
        Actual { keyword: None, operand: Operand::Data(value) }
    }

    pub fn data(&self) -> Option<&Value> {
        if let Operand::Data(value) = &self.operand { Some(value) } else { None }
    }
}

/// The words of a call.
#[derive(Default)]
pub struct Passed {
    pub words: Vec<Expr>,
    pub lengths: Vec<Expr>,
    pub copies: Vec<CopyOut>,
}

/// What is copied back after the call.
pub enum CopyOut {
    Elements { from: Box<Value>, to: Box<Value> },
    Descriptor { from: Box<Handle>, to: Box<Handle> },
}

impl Lowering<'_> {
    pub(super) fn returning(&self, function: ScopeId) -> Returning {
        let result = self.found_in(function, &self.scopes[function].result);
        match Passing::of(&result.symbol) {
            Passing::Descriptor => Returning::Descriptor,
            _ if !result.symbol.shape.is_empty() => Returning::Buffer,
            _ if self.is_character(&result) && !self.scopes[function].is("bind") => Returning::Buffer,
            _ => Returning::Value,
        }
    }

    /// Whether C would pass one of this procedure's arguments with a descriptor of its own kind.
    pub(super) fn has_c_descriptors(&self, procedure: ScopeId) -> bool {
        let has_one = |dummy: Found| {
            let is_open = matches!(self.scopes.type_of(&dummy).1, TypeSpec::Intrinsic(_, Some(Term::Star)));
            let has_any_rank = dummy.symbol.shape.iter().any(|bounds| matches!(bounds.last, Some(Term::Other(_))));
            is_open || has_any_rank || matches!(Passing::of(&dummy.symbol), Passing::Strided | Passing::Descriptor)
        };
        self.scopes[procedure].dummies.iter().any(|name| has_one(self.found_in(procedure, name)))
    }

    pub(super) fn actuals(&mut self, arguments: &[Argument]) -> Lowered<Vec<Actual>> {
        let actual = |Argument { keyword, term, text }: &Argument| {
            let operand = match term {
                _ if text.starts_with(['*', '&']) => Operand::Label,
                Term::Name(name) if self.names_procedure(name)? => Operand::Procedure(self.callee(name)?.address),
                term => Operand::Data(self.value(term)?),
            };
            Ok(Actual { keyword: keyword.clone(), operand })
        };
        arguments.iter().map(actual).collect()
    }

    fn names_procedure(&mut self, name: &str) -> Lowered<bool> {
        if self.frame.bindings.iter().any(|binding| binding.0 == name) {
            return Ok(false);
        }
        let symbol = &self.find(name)?.symbol;
        Ok(symbol.is("external intrinsic procedure") || matches!(symbol.role, Role::Procedure(_)))
    }

    pub(super) fn is_optional(&self, term: &Term) -> bool {
        matches!(term, Term::Name(name) if self.scopes.find(self.scope, name).is_ok_and(|found| found.symbol.is("optional")))
    }

    /// Adds one argument. Without an interface, `dummy` is a symbol that has no attributes.
    pub(super) fn pass(&mut self, actual: Option<&Actual>, dummy: &Found, call: &mut Passed) -> Lowered<()> {
        let (symbol, passing) = (&dummy.symbol, Passing::of(&dummy.symbol));
        let value = match actual.map(|actual| &actual.operand) {
            _ if passing == Passing::Value && symbol.is("optional") => return Err("an optional VALUE argument".into()),
            Some(Operand::Data(value)) => value,
            Some(Operand::Procedure(_)) if passing == Passing::Descriptor => {
                return Err("a pointer to a procedure".into());
            }
            Some(Operand::Procedure(address)) => {
                call.words.push(address.clone());
                return Ok(());
            }
            Some(Operand::Label) => return Ok(()),
            None => {
                let more = if passing == Passing::Strided { 2 * symbol.shape.len() } else { 0 };
                call.words.extend(vec![0.into(); 1 + more]);
                call.lengths.extend(self.is_character(dummy).then_some(0.into()));
                return Ok(());
            }
        };
        if let Type::Character(length) = &value.ty {
            call.lengths.push(length.clone());
        }
        match passing {
            Passing::Value => call.words.push(self.element(value)?),
            Passing::Descriptor => self.pass_descriptor(value, symbol, call)?,
            Passing::Address | Passing::Strided => {
                let takes_gaps = passing == Passing::Strided && !symbol.is("contiguous");
                let passed = match value.reference() {
                    Some(reference) if reference.is_contiguous || (takes_gaps && !reference.is_scattered) => {
                        value.clone()
                    }
                    Some(_) if symbol.is("target") => return Err("a section that may be copied, for a TARGET".into()),
                    // It may be found at run time that no copy is needed. The call then does no more than this shows.
                    reference => {
                        let is_written = reference.is_some() && !symbol.is("intent(in)");
                        let copy = self.copy(value)?;
                        let back = || CopyOut::Elements { from: copy.clone().into(), to: value.clone().into() };
                        call.copies.extend(is_written.then(back));
                        copy
                    }
                };
                let address = passed.stored()?.address.clone();
                // What is absent stays so.
                let original =
                    value.reference().filter(|reference| symbol.is("optional") && reference.address != address);
                call.words
                    .push(original.map_or(address.clone(), |original| original.address.clone().select(address, 0)));
                if passing == Passing::Strided {
                    (passed.axes.len() == symbol.shape.len()).then_some(()).ok_or("an argument of the wrong rank")?;
                    call.words.extend(passed.axes.into_iter().flat_map(|axis| [axis.extent, axis.stride]));
                }
            }
        }
        Ok(())
    }

    fn pass_descriptor(&mut self, value: &Value, dummy: &Symbol, call: &mut Passed) -> Lowered<()> {
        let (is_pointer, reference) = (dummy.is("pointer"), value.stored()?);
        let given = reference.handle.as_deref().filter(|handle| handle.is_pointer == is_pointer);
        let descriptor = given.and_then(|handle| handle.descriptor.clone()).unwrap_or_else(|| {
            let (ty, rank) = (value.ty.clone(), value.axes.len());
            let descriptor = self.buffer("descriptor", (descriptor_bytes(rank) as i64).into());
            let new = Handle {
                ty,
                rank,
                is_pointer,
                is_contiguous: false,
                split: None,
                descriptor: Some(descriptor.clone()),
                field: None,
            };
            self.describe(&new, reference.address.clone(), &value.axes);
            descriptor
        });
        if let Some(handle) = given.filter(|handle| handle.split.is_some() && !dummy.is("intent(in)")) {
            let (from, to) = (handle.described_at(descriptor.clone()), Handle { descriptor: None, ..handle.clone() });
            call.copies.push(CopyOut::Descriptor { from: from.into(), to: to.into() });
        }
        call.words.push(descriptor);
        Ok(())
    }

    /// New memory without gaps, of this shape.
    pub(super) fn array_buffer(&mut self, name: &str, ty: &Type, mut axes: Vec<Axis>) -> Value {
        let bytes = pack(&mut axes, ty);
        Value::dense(ty.clone(), axes, self.buffer(name, bytes))
    }

    fn copy(&mut self, value: &Value) -> Lowered<Value> {
        if value.is_plain_string() {
            return Ok(Value::dense(value.ty.clone(), Vec::new(), Expr::Constant));
        }
        let copy = self.array_buffer("argument", &value.ty, value.shape());
        self.assign(&copy, value, false)?;
        Ok(copy)
    }

    pub(super) fn copy_out(&mut self, copies: Vec<CopyOut>) -> Lowered<()> {
        copies.into_iter().try_for_each(|copy| match copy {
            CopyOut::Elements { from, to } => self.assign(&to, &from, true),
            CopyOut::Descriptor { from, to } => {
                self.when(Expr::unknown(), |this| this.copy_handle(*from, &to));
                Ok(())
            }
        })
    }
}
