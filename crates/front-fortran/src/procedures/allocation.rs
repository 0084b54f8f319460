//! `ALLOCATE`, `DEALLOCATE`, `MOVE_ALLOC` and pointer assignment.

use super::descriptor::Handle;
use super::intrinsics::arranged;
use super::value::{Axis, Form, Reference, Value, pack, trips};
use super::{Lowered, Lowering};
use crate::tree::{Argument, Term};
use ir::{Class, Expr, Op};

fn option<'t>(arguments: &'t [Argument], keyword: &str) -> Option<&'t Term> {
    arguments.iter().find(|argument| argument.keyword.as_deref() == Some(keyword)).map(|argument| &argument.term)
}

fn objects(arguments: &[Argument]) -> impl Iterator<Item = &Term> {
    arguments.iter().filter(|argument| argument.keyword.is_none()).map(|argument| &argument.term)
}

impl Lowering<'_> {
    /// `axes` must not depend on `handle`.
    pub(super) fn allocate(&mut self, handle: &Handle, mut axes: Vec<Axis>) -> Lowered<()> {
        let (bytes, data) = (pack(&mut axes, &handle.ty), self.temporary("allocation", Class::Pointer, 8));
        self.library_call("malloc", bytes, Some(data.clone()));
        self.describe(handle, data.load(), &axes);
        self.initialise(&handle.clone().value())
    }

    pub(super) fn release(&mut self, handle: &Handle) -> Lowered<()> {
        if handle.ty.record().is_some_and(|record| record.has_allocatables) {
            self.unknown("a record whose components are freed", vec![handle.data().load()], true);
        }
        self.library_call("free", handle.data().load(), None);
        self.set_data(handle, 0.into());
        Ok(())
    }

    /// Lowers what may fail without ending the program, if there is a `STAT=`.
    fn with_status(&mut self, arguments: &[Argument], lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let status = option(arguments, "stat");
        self.when(status.map_or(1.into(), |_| Expr::unknown()), lower)?;
        for (term, is_masked) in [(status, false), (option(arguments, "errmsg"), true)] {
            if let Some(target) = term.map(|term| self.value(term)).transpose()? {
                self.assign(&target, &Value::unknown(target.ty.clone(), Vec::new()), is_masked)?;
            }
        }
        Ok(())
    }

    pub(super) fn allocate_statement(&mut self, arguments: &[Argument]) -> Lowered<()> {
        let source = option(arguments, "source");
        let model = source.or(option(arguments, "mold")).map(|term| self.value(term)).transpose()?;
        self.with_status(arguments, |this| {
            for object in objects(arguments) {
                let (handle, axes) = match object {
                    Term::Apply(array, bounds, _) => (this.value(array)?.handle()?, this.new_bounds(bounds)?),
                    whole => (
                        this.value(whole)?.handle()?,
                        model.as_ref().map(|model| model.axes.clone()).unwrap_or_default(),
                    ),
                };
                (axes.len() == handle.rank).then_some(()).ok_or("an ALLOCATE that is not modelled")?;
                this.allocated_shapes.insert(object.last_name().unwrap_or_default().into(), axes.clone());
                let axes = this.settled(&axes);
                this.allocate(&handle, axes)?;
                if let Some(value) = model.as_ref().filter(|_| source.is_some()) {
                    this.assign(&(*handle).clone().value(), value, false)?;
                }
            }
            Ok(())
        })
    }

    fn new_bounds(&mut self, bounds: &[Argument]) -> Lowered<Vec<Axis>> {
        let axis = |Argument { term, .. }: &Argument| {
            let (lower, upper) = match term {
                Term::Triplet(range) => (range.first.as_ref(), range.last.as_ref()),
                upper => (None, Some(upper)),
            };
            let lower = lower.map_or(Ok(1.into()), |lower| self.integer(lower))?;
            let extent = upper.map(|upper| self.integer(upper)).transpose()?;
            Ok(Axis {
                lower: lower.clone(),
                ..Axis::counting(extent.map_or(Expr::unknown(), |upper| trips(lower, upper, 1.into())))
            })
        };
        bounds.iter().map(axis).collect()
    }

    pub(super) fn deallocate(&mut self, arguments: &[Argument]) -> Lowered<()> {
        self.with_status(arguments, |this| {
            objects(arguments)
                .try_for_each(|object| this.value(object)?.handle().and_then(|handle| this.release(&handle)))
        })
    }

    pub(super) fn move_allocation(&mut self, arguments: &[Argument]) -> Lowered<()> {
        let [Some(from), Some(to)] = arranged(arguments, ["from", "to"])? else {
            return Err("a MOVE_ALLOC that is not modelled".into());
        };
        let (from, to) = (self.value(from)?.handle()?, self.value(to)?.handle()?);
        self.release(&to)?;
        self.copy_handle((*from).clone(), &to);
        self.set_data(&from, 0.into());
        Ok(())
    }

    pub(super) fn point(&mut self, pointer: &Term, target: &Term) -> Lowered<()> {
        let (pointer, bounds) = match pointer {
            Term::Apply(array, bounds, _) => (&**array, self.new_bounds(bounds)?),
            whole => (whole, Vec::new()),
        };
        let handle = self.value(pointer)?.handle()?;
        if *target == Term::NULL {
            self.set_data(&handle, 0.into());
            return Ok(());
        }
        let Value { mut axes, form: Form::Stored(Reference { address, .. }), ty } = self.value(target)? else {
            return Err("a pointer to an expression".into());
        };
        if bounds.iter().any(|axis| axis.extent != Expr::unknown()) {
            let mut stride = axes.first().map_or(ty.bytes(), |axis| axis.stride.clone());
            axes = bounds.clone();
            for axis in &mut axes {
                axis.stride = stride.clone();
                stride = stride.with(Op::Multiply, axis.extent.clone());
            }
        }
        axes.iter_mut().zip(bounds).for_each(|(axis, new)| axis.lower = new.lower);
        let (address, axes) = (self.saved("target", address, Class::Pointer), self.settled(&axes));
        self.describe(&handle, address, &axes);
        Ok(())
    }
}
