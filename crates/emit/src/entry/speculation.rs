//! Entry to a kernel that speculates on the lengths of arrays. Each is taken to reach as far as it safely could.

use crate::c::{Block, Expr, array_of, call, long};
use crate::emitter::Emitter;
use region::{Speculation, VarId};

impl Emitter<'_> {
    /// Declares each length: an array ends before the next one in memory that it must not overlap.
    pub fn speculate_lengths(&self, out: &mut Block, speculation: &Speculation) {
        for &(variable, length) in &speculation.lengths {
            let array = &self.kernel.variables[variable.0];
            let matters = |other: &VarId| {
                let interleaves = array.record.is_some() && self.kernel.variables[other.0].record == array.record;
                *other != variable && !interleaves && (self.is_written(variable) || self.is_written(*other))
            };
            let others = self.arrays.iter().copied().chain(self.exposed()).filter(matters);
            let others = others.map(|other| self.source.address(other).into()).chain(["NULL".into()]).collect();
            let (size, stride) = (&Expr::from(array.ty.bytes()), self.strides(variable).remove(0));
            let row = if array.dimensions.len() > 1 && array.record.is_none() { size * &stride } else { size.clone() };
            let (base, others) = (self.source.address(variable), array_of("const volatile void *", others));
            let value = call!("stayput_speculated_length", base, size * stride, row, others);
            out.declare(long(self.source.name(length), value).constant());
        }
    }
}
