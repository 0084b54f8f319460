//! The intrinsics that only move elements: they change subscripts, and copy nothing.

use super::build::{binary, constant, index, select, whole, with};
use super::intrinsics::{arrange, required};
use super::linear::{difference, sum};
use super::value::{Axis, Value};
use super::{Lowered, Lowering};
use crate::tree::{Argument, Term};
use region::BinaryOp::{And, Ge, Le, Lt};
use region::Expr;

fn without(positions: &[Expr], dim: usize) -> Vec<Expr> {
    [&positions[..dim], &positions[dim + 1..]].concat()
}

impl Lowering<'_> {
    pub(super) fn rearrangement(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let (source, result) = match name {
            "transpose" => {
                let source = self.value(required(arrange(arguments, ["matrix"])?[0])?)?;
                let axes = source.axes.iter().rev().cloned().collect();
                (source.clone(), source.view(axes, |_, at| Ok(at.iter().rev().cloned().collect())))
            }
            "spread" => {
                let [source, dim, copies] = arrange(arguments, ["source", "dim", "ncopies"])?;
                let source = self.value(required(source)?).and_then(|source| self.repeatable(source))?;
                let (dim, mut axes) = (self.dimension(required(dim)?, source.rank() + 1)?, source.axes.clone());
                axes.insert(dim, Axis::counting(sum(&self.integer(required(copies)?)?, &index(0))));
                (source.clone(), source.view(axes, move |_, at| Ok(without(at, dim))))
            }
            "cshift" => {
                let [array, shift, dim] = arrange(arguments, ["array", "shift", "dim"])?;
                self.shift(array, shift, dim, None)?
            }
            "eoshift" => {
                let [array, shift, boundary, dim] = arrange(arguments, ["array", "shift", "boundary", "dim"])?;
                let boundary = boundary.map_or(Ok(Value::number(index(0))), |term| self.value(term))?;
                self.shift(array, shift, dim, Some(boundary))?
            }
            "reshape" => return self.reshape(arguments).map(Some),
            _ => return Ok(None),
        };
        result.settled(self, source.is_constant).map(Some)
    }

    /// The array and its shift, which is circular if it has no boundary.
    fn shift(
        &mut self,
        array: Option<&Term>,
        by: Option<&Term>,
        dim: Option<&Term>,
        boundary: Option<Value>,
    ) -> Lowered<(Value, Value)> {
        let (array, by) = (self.value(required(array)?)?, self.value(required(by)?)?);
        let (by, boundary) = (self.repeatable(by)?, boundary.map(|boundary| self.repeatable(boundary)).transpose()?);
        let dim = self.dimension(dim.unwrap_or(&Term::integer(1)), array.rank())?;
        let (source, count) = (array.clone(), array.axes[dim].count.clone());
        let shifted = Value::new(array.sort, array.axes.clone(), move |this, at| {
            let (by, mut from) = (by.at(this, &without(at, dim))?, at.to_vec());
            let moved = sum(&at[dim], &by);
            let is_inside = match constant(&by) {
                Some(0..) => binary(Lt, moved.clone(), count.clone()),
                Some(_) => with(Ge, &moved, 0),
                None => binary(And, with(Ge, &moved, 0), binary(Lt, moved.clone(), count.clone())),
            };
            let Some(boundary) = &boundary else {
                from[dim] = match constant(&by).filter(|by| this.assume(binary(Le, index(by.abs()), count.clone()))) {
                    Some(0..) => select(is_inside, moved.clone(), difference(&moved, &count)),
                    Some(_) => select(is_inside, moved.clone(), sum(&moved, &count)),
                    None => this.modulo(moved, count.clone()),
                };
                return source.at(this, &from);
            };
            from[dim] = moved;
            let outside = boundary.at(this, &without(at, dim))?;
            let (inside, first) = this.capture(|this| source.at(this, &from))?;
            if first.is_empty() {
                return Ok(select(is_inside, inside, outside));
            }
            let result = this.local("shifted", whole(0, inside.ty));
            this.store(&result, outside)?;
            this.when(is_inside, |this| {
                this.out.extend(first);
                this.store(&result, inside)
            })?;
            Ok(result)
        });
        Ok((array, shifted))
    }

    fn reshape(&mut self, arguments: &[Argument]) -> Lowered<Value> {
        let [source, shape] = arrange(arguments, ["source", "shape"])?;
        let (source, shape) = (self.value(required(source)?)?, self.value(required(shape)?)?);
        let counts = shape.entries(self)?;
        if !source.is_constant || counts.iter().any(|count| constant(count).is_none()) {
            return Err("RESHAPE is modelled for constants only".into());
        }
        let axes = counts.iter().map(|count| Axis::counting(sum(count, &index(0)))).collect();
        Ok(Value::table(source.entries(self)?, source.sort, axes))
    }
}
