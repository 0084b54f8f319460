//! Entry to a kernel that guesses the lengths of arrays. Each is taken to reach as far as it safely could.

use crate::code::{Code, list};
use crate::writer::Writer;
use region::{Speculation, VarId};

impl Writer<'_> {
    /// Declares each length: an array ends before the next one in memory that it must not overlap.
    pub(crate) fn lengths(&self, out: &mut Code, speculation: &Speculation) {
        for &(array, length) in &speculation.lengths {
            let own = &self.kernel.variables[array.0];
            let matters = |other: &VarId| {
                let interleaves = own.record.is_some() && self.kernel.variables[other.0].record == own.record;
                *other != array && !interleaves && (self.is_written(array) || self.is_written(*other))
            };
            let others = self.arrays.iter().copied().chain(self.exposed()).filter(matters);
            let (size, stride) = (own.ty.bytes(), &self.strides(array)[0]);
            let row = if own.dimensions.len() > 1 && own.record.is_none() { stride } else { "1" };
            out.line(format!(
                "const long {} = stayput_room({}_at, {size} * ({stride}), {size} * ({row}), (const volatile void *[]){{{}}});",
                self.printer.name(length),
                self.printer.name(array),
                list(others.map(|other| format!("{}_at", self.printer.name(other))).chain(["0".into()])),
            ));
        }
    }
}
