//! Keeps the memory for temporaries small: tiles shrink to fit, and where no tile is to blame the source runs.

use crate::code::{Code, amount};
use crate::writer::Writer;
use isl::Result;
use plan::cost::{Amount, Buffer, buffers};
use plan::{Order, Scope, Strip};

/// The runtime's `STAYPUT_TILE_BYTES`.
const TILE_BYTES: f64 = (8 << 20) as f64;
/// What the terms of a tile may take of the second-level cache.
const TERMS_BYTES: f64 = (128 << 10) as f64;
/// Partial results, such as one for each row, may also take the bytes of the program's arrays divided by this.
const ARRAYS_PER_BUFFER: u32 = 8;

fn is_at_most(bytes: &Amount, most: f64) -> bool {
    bytes.evaluate(&|_| None).is_some_and(|bytes| bytes <= most)
}

/// C for the size of the first of `strips`, which lie around `body` in this order.
pub(crate) fn strip_size(strips: &[Strip], body: &Order, scope: &Scope) -> Result<String> {
    let (strip, mut size) = (&strips[0], strips[0].size.to_string());
    if body.any(&|node| matches!(node, Order::Scratch { .. })) {
        for buffer in buffers(scope, &Order::tiles(strips, plan::Sharing::Serial, body.clone()))? {
            let bytes = buffer.for_each(&strip.axis);
            if !is_at_most(&bytes, TILE_BYTES / strip.size as f64) {
                size = format!("stayput_fit({size}, {})", amount(&bytes));
            }
        }
    }
    Ok(size)
}

/// `size` for the `strip` of `tiles`, or less, so that the terms of a tile are still in the cache when they are added.
pub(crate) fn within_cache(size: String, tiles: &Order, strip: &Strip, scope: &Scope) -> Result<String> {
    let whole = buffers(scope, tiles)?.into_iter().filter(|buffer| buffer.growth() == Some(strip.size as f64));
    let bytes = Amount(whole.flat_map(|buffer| buffer.least.0).collect());
    Ok(format!("stayput_fit({size}, {} * ({}))", TILE_BYTES / TERMS_BYTES, amount(&bytes)))
}

fn require_room(buffers: &[Buffer], order: &Order) -> String {
    let (mut once, mut each) = (vec!["0".to_owned()], vec!["0".to_owned()]);
    for buffer in buffers.iter().filter(|buffer| buffer.growth().is_some() || !is_at_most(&buffer.least, 16.0)) {
        match buffer.growth() {
            Some(growth) => each.push(format!("stayput_tile_bytes({}, {growth:e})", amount(&buffer.least))),
            None => once.push(amount(&buffer.least)),
        }
    }
    each.extend(order.any(&|node| matches!(node, Order::Product(_))).then(|| "STAYPUT_TILE_BYTES".into()));
    if once.len() + each.len() == 2 {
        return String::new();
    }
    format!("if (!stayput_has_room({},\n    {}))\n    return 0;", once.join(" + "), each.join(" + "))
}

impl Writer<'_> {
    /// Leaves the entry function if a temporary would have many large copies even in the smallest tiles, or if
    /// the memory cannot be had. Once the kernel has begun to store, it is too late for the source.
    pub(crate) fn require_little_scratch(&self, out: &mut Code, order: &Order) -> Result<()> {
        let mut large = buffers(&Scope::new(self.kernel, 0), order)?;
        out.line(require_room(&large, order));
        large.retain(|buffer| !is_at_most(&buffer.least, TILE_BYTES) && amount(&buffer.least) != amount(&buffer.copy));
        for buffer in large {
            let mut arrays = vec!["0".to_owned()];
            for &variable in self.arrays.iter().filter(|variable| !self.is_list(**variable)) {
                let elements = Amount::around(&self.elements(variable, |access| access.certain)?)?;
                arrays.push(format!("{} * ({})", self.kernel.variables[variable.0].ty.bytes(), amount(&elements)));
            }
            out.line(format!(
                "if ({} > {} + STAYPUT_TILE_BYTES + ({}) / {ARRAYS_PER_BUFFER})\n    return 0;",
                amount(&buffer.least),
                amount(&buffer.copy),
                arrays.join("\n    + ")
            ));
        }
        Ok(())
    }
}
