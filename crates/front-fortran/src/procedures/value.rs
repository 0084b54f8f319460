//! The values of expressions, scalar or not.
//!
//! An element of an array is written in terms of the procedure's *positions*: one counter for each dimension, from 0.
//! So `a(2:n) + b` is `real(r8[a + 8 + p1 * 8], r8[b + p1 * 8])`, and whatever uses it puts the loops around that.

use super::descriptor::Handle;
use super::types::Type;
use super::{Lowered, Lowering};
use ir::{Class, Counted, Expr, Kind, Loop, Op, Place, RealOp};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// A statement on at most this many elements is never worth threads.
pub const FEW_ELEMENTS: u64 = 64;

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub axes: Vec<Axis>,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    Stored(Reference),
    Computed(Expr),
    /// A short list of integer constants.
    Table(Rc<[i64]>),
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub lower: Expr,
    pub extent: Expr,
    /// In bytes.
    pub stride: Expr,
    /// Programs keep within its bounds. They often do not where the last one is a dummy's constant.
    pub is_trusted: bool,
}

#[derive(Clone, Debug)]
pub struct Reference {
    /// Of its first element.
    pub address: Expr,
    pub field: Option<u64>,
    pub aliases_all: bool,
    /// The compiler knows that it has no gaps.
    pub is_contiguous: bool,
    /// It has a vector subscript, or is a part of each element of an array. It is copied when it is passed.
    pub is_scattered: bool,
    /// Set if it is the whole of an allocatable or a pointer.
    pub handle: Option<Rc<Handle>>,
}

pub fn size(bytes: &Expr) -> Option<u64> {
    if let Expr::Integer(bytes) = *bytes { bytes.try_into().ok() } else { None }
}

pub fn is_constant(value: &Expr) -> bool {
    match value {
        Expr::Real { op, operands, .. } => operands.is_empty() && *op != RealOp::Other(0),
        other => matches!(other, Expr::Integer(_)),
    }
}

/// The result of an operation that is not modelled further. Of constants it is a constant.
pub fn computed(operation: impl Hash, operands: Vec<Expr>, cycles: u32) -> Expr {
    let mut hasher = DefaultHasher::new();
    operation.hash(&mut hasher);
    let is_folded = operands.iter().all(is_constant);
    if is_folded {
        format!("{operands:?}").hash(&mut hasher);
    }
    let (operands, cycles) = if is_folded { (Vec::new(), 0) } else { (operands, cycles) };
    Expr::Real { op: RealOp::Other(hasher.finish() | 1), operands, cycles }
}

/// `a - b + by`.
pub fn difference(a: Expr, b: Expr, by: i64) -> Expr {
    match b {
        Expr::Integer(b) if b >= by => a.with(Op::Subtract, b.saturating_sub(by)),
        Expr::Integer(b) => a.with(Op::Add, by.saturating_sub(b)),
        b => a.with(Op::Subtract, b).with(Op::Add, by),
    }
}

/// How many values there are from `first` to `last`, `step` apart.
pub fn trips(first: Expr, last: Expr, step: Expr) -> Expr {
    let count = match step {
        Expr::Integer(1) => difference(last, first, 1),
        step => difference(last, first, 0).with(Op::Add, step.clone()).with(Op::Divide, step),
    };
    count.with(Op::Maximum, 0)
}

impl Axis {
    pub fn counting(extent: Expr) -> Axis {
        Axis { lower: 1.into(), extent, stride: 0.into(), is_trusted: true }
    }

    pub fn upper(&self) -> Expr {
        match self.lower {
            Expr::Integer(lower) => difference(self.extent.clone(), 1.into(), lower),
            _ => self.lower.clone().with(Op::Add, self.extent.clone()).with(Op::Subtract, 1),
        }
    }

    /// The bytes from its first element to the one with this subscript.
    pub fn offset(&self, subscript: Expr) -> Expr {
        let subscript = if self.is_trusted { subscript.within(self.lower.clone(), self.upper()) } else { subscript };
        difference(subscript, self.lower.clone(), 0).with(Op::Multiply, self.stride.clone())
    }
}

/// Gives `axes` the strides of an array without gaps. The result is its bytes.
pub fn pack(axes: &mut [Axis], ty: &Type) -> Expr {
    axes.iter_mut().fold(ty.bytes(), |stride, axis| {
        axis.stride = stride.clone();
        stride.with(Op::Multiply, axis.extent.clone())
    })
}

impl Reference {
    pub fn at(address: Expr) -> Reference {
        Reference { address, field: None, aliases_all: false, is_contiguous: true, is_scattered: false, handle: None }
    }
}

impl Value {
    pub fn scalar(ty: Type, value: impl Into<Expr>) -> Value {
        Value { ty, axes: Vec::new(), form: Form::Computed(value.into()) }
    }

    /// One whose loads are done, and of whose elements nothing is known.
    pub fn unknown(ty: Type, axes: Vec<Axis>) -> Value {
        Value { ty, axes, form: Form::Computed(Expr::unknown()) }
    }

    /// An array without gaps, or a scalar.
    pub fn dense(ty: Type, mut axes: Vec<Axis>, address: Expr) -> Value {
        pack(&mut axes, &ty);
        Value { ty, axes, form: Form::Stored(Reference::at(address)) }
    }

    pub fn reference(&self) -> Option<&Reference> {
        if let Form::Stored(reference) = &self.form { Some(reference) } else { None }
    }

    pub fn stored(&self) -> Lowered<&Reference> {
        Ok(self.reference().ok_or("an expression where a variable belongs")?)
    }

    pub fn handle(&self) -> Lowered<Rc<Handle>> {
        Ok(self.stored()?.handle.clone().ok_or("a pointer or an allocatable that is not modelled")?)
    }

    /// Whether it is one string that takes no loads to compute, as a literal does.
    pub fn is_plain_string(&self) -> bool {
        let is_plain = matches!(&self.form, Form::Computed(expr) if *expr == Expr::unknown());
        is_plain && self.axes.is_empty() && matches!(self.ty, Type::Character(_))
    }

    /// Its extents, with lower bounds of 1.
    pub fn shape(&self) -> Vec<Axis> {
        self.axes.iter().map(|axis| Axis::counting(axis.extent.clone())).collect()
    }

    /// Whether it is an array of a few elements, whatever the run. gfortran then takes its shape for all that conform.
    pub fn is_short(&self) -> bool {
        !self.axes.is_empty() && size(&self.count()).is_some_and(|count| count <= FEW_ELEMENTS)
    }

    /// Takes the shape of a short one that it conforms to.
    pub fn conform(&mut self, other: &Value) {
        if other.is_short() && !self.is_short() && self.axes.len() == other.axes.len() {
            self.axes.iter_mut().zip(&other.axes).for_each(|(own, known)| own.extent = known.extent.clone());
        }
    }

    pub fn count(&self) -> Expr {
        self.axes.iter().fold(1.into(), |count: Expr, axis| count.with(Op::Multiply, axis.extent.clone()))
    }

    /// Strings whose length is no constant, as an array of their bytes.
    pub fn bytewise(&self) -> Option<Value> {
        let Type::Character(length) = &self.ty else { return None };
        size(length).is_none().then(|| {
            let bytes = Axis { stride: 1.into(), ..Axis::counting(length.clone()) };
            let axes = self.axes.iter().cloned().chain([bytes]).collect();
            Value { ty: Type::Character(1.into()), axes, form: self.form.clone() }
        })
    }
}

impl Lowering<'_> {
    fn position(&mut self, k: usize) -> Place {
        while self.frame.positions.len() <= k {
            let id = self.automatic(&format!("position{}", self.frame.positions.len() + 1), Some(8));
            self.frame.positions.push(id);
        }
        Place::variable(self.frame.positions[k], Class::Signed, 8)
    }

    /// The element at the positions, as a scalar.
    pub(super) fn scalarised(&mut self, value: &Value) -> Value {
        let form = match &value.form {
            Form::Stored(reference) if !value.axes.is_empty() => {
                let mut offset = Expr::from(0);
                for (k, axis) in value.axes.iter().enumerate() {
                    offset = offset.with(Op::Add, self.position(k).load().with(Op::Multiply, axis.stride.clone()));
                }
                let address = reference.address.clone().with(Op::Offset, offset);
                Form::Stored(Reference { address, handle: None, ..*reference })
            }
            Form::Table(_) => Form::Computed(Expr::unknown()),
            form => form.clone(),
        };
        Value { ty: value.ty.clone(), axes: Vec::new(), form }
    }

    /// Of the element at the positions.
    pub(super) fn place(&mut self, value: &Value) -> Lowered<Place> {
        let element = self.scalarised(value);
        let Reference { address, field, aliases_all, .. } = element.stored()?;
        let place = value.ty.place(address.clone())?;
        Ok(Place { field: *field, aliases_all: place.aliases_all || *aliases_all, ..place })
    }

    /// The value of the element at the positions. It must be asked for outside the loops over those.
    pub(super) fn element(&mut self, value: &Value) -> Lowered<Expr> {
        match (&value.form, value.bytewise()) {
            (Form::Computed(element), _) => Ok(element.clone()),
            (Form::Table(_), _) => Ok(Expr::unknown()),
            (Form::Stored(_), Some(bytes)) => self.read(&bytes).map(|()| Expr::unknown()),
            (Form::Stored(_), None) => self.place(value).map(Place::load),
        }
    }

    /// Does all the loads of a value, which is then forgotten. So it must hold no pointers.
    pub(super) fn read(&mut self, value: &Value) -> Lowered<()> {
        if value.ty.has_pointers() {
            return Err("an expression of records that hold pointers".into());
        }
        let element = self.element(value)?;
        self.for_each(&value.axes, |this| this.evaluate(element));
        Ok(())
    }

    /// Puts what `body` adds into loops over the positions.
    pub(super) fn for_each<T>(&mut self, axes: &[Axis], body: impl FnOnce(&mut Self) -> T) -> T {
        let Some((outermost, inner)) = axes.split_last() else { return body(self) };
        let (result, list) = self.capture(|this| this.for_each(inner, body));
        if !list.is_empty() {
            let (counter, last) = (self.position(inner.len()), difference(outermost.extent.clone(), 1.into(), 0));
            self.emit(Kind::Declare(self.frame.positions[inner.len()], 8.into()));
            self.implied_loop(Counted { counter, first: 0.into(), last, step: 1.into(), direction: None }, list);
        }
        result
    }

    pub(super) fn implied_loop(&mut self, counted: Counted, body: Vec<ir::Statement>) {
        let the_loop = Loop { counted: Some(counted), body, site: None, has_directive: false, is_implied: true };
        self.emit(Kind::Loop(the_loop.into()));
    }
}
