//! Keeps the memory for temporaries small: tiles shrink to fit, and where no tile is to blame the source runs.

use crate::code::{Code, amount};
use crate::writer::Writer;
use isl::Result;
use plan::cost::{Amount, Buffer, Term, buffers};
use plan::{Distribution, Range, Schedule, Scope, Strip};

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
pub(crate) fn strip_size(strips: &[Strip], body: &Schedule, scope: &Scope) -> Result<String> {
    let (strip, mut size) = (&strips[0], strips[0].size.to_string());
    if body.any(&|node| matches!(node, Schedule::Scratch { .. })) {
        for buffer in buffers(scope, &Schedule::tiles(strips, plan::Sharing::Serial, body.clone()))? {
            let bytes = buffer.for_each(&strip.dim);
            if !is_at_most(&bytes, TILE_BYTES / strip.size as f64) {
                size = format!("stayput_fit({size}, {})", amount(&bytes));
            }
        }
    }
    Ok(size)
}

/// `size` for the `strip` of `tiles`, or less, so that the terms of a tile are still in the cache when they are added.
pub(crate) fn within_cache(size: String, tiles: &Schedule, strip: &Strip, scope: &Scope) -> Result<String> {
    let whole = buffers(scope, tiles)?.into_iter().filter(|buffer| buffer.growth() == Some(strip.size as f64));
    let bytes = Amount(whole.flat_map(|buffer| buffer.least.0).collect());
    Ok(format!("stayput_fit({size}, {} * ({}))", TILE_BYTES / TERMS_BYTES, amount(&bytes)))
}

/// C for the bytes that temporaries take once, and for each thread. `outside` gives those of a buffer outside all tiles.
fn bytes_of(
    buffers: &[Buffer],
    schedule: &Schedule,
    outside: impl Fn(&Buffer) -> Result<String>,
) -> Result<Option<(String, String)>> {
    let (mut once, mut each) = (vec!["0".to_owned()], vec!["0".to_owned()]);
    for buffer in buffers.iter().filter(|buffer| buffer.growth().is_some() || !is_at_most(&buffer.least, 16.0)) {
        match buffer.growth() {
            Some(growth) => each.push(format!("stayput_tile_bytes({}, {growth:e})", amount(&buffer.least))),
            None => once.push(outside(buffer)?),
        }
    }
    each.extend(schedule.any(&|node| matches!(node, Schedule::Product(_))).then(|| "STAYPUT_TILE_BYTES".into()));
    Ok((once.len() + each.len() > 2).then(|| (once.join(" + "), each.join(" + "))))
}

impl Writer<'_> {
    /// Writes the function that bounds a rank's temporaries, and gives the field of the kernel's description for it.
    pub(crate) fn temporaries(&mut self, distribution: &Distribution) -> Result<String> {
        let (kernel, axes) = (self.kernel, distribution.grid.len());
        let (scope, statements) =
            (Scope::new(kernel, axes).on_rank(&distribution.reach), distribution.schedule.statements());
        // One is no larger than on all ranks together, nor than all that this rank ever touches of it.
        let on_rank = |buffer: &Buffer| {
            let (own, touched) = (&kernel.variables[buffer.variable.0], scope.touched(&statements, buffer.variable)?);
            let sides = (0..own.dimensions.len()).map(|d| Range::tight(&touched, d)).collect::<Result<_>>()?;
            let hull = Amount(vec![Term { factor: own.ty.bytes() as f64, sides }]);
            Ok(format!("fmin({}, {})", amount(&buffer.least), amount(&hull)))
        };
        let all = buffers(&Scope::new(kernel, axes), &distribution.schedule)?;
        let Some((once, each)) = bytes_of(&all, &distribution.schedule, on_rank)? else { return Ok(String::new()) };
        let (visible, mut out) = (self.visible.len(), Code::default());
        self.own_box(&mut out, axes);
        out.line(format!("*once = {once};\n*each = {each};"));
        self.visible.truncate(visible);
        let name = self.callback("temporaries", "const stayput_ranks *ranks, double *once, double *each", &out);
        Ok(format!(" .temporaries = {name},"))
    }

    /// Leaves the entry function if a temporary would have many large copies even in the smallest tiles, or if
    /// the memory cannot be had. Once the kernel has begun to store, it is too late for the source.
    pub(crate) fn require_little_scratch(&self, out: &mut Code, schedule: &Schedule) -> Result<()> {
        let mut large = buffers(&Scope::new(self.kernel, 0), schedule)?;
        if let Some((once, each)) = bytes_of(&large, schedule, |buffer| Ok(amount(&buffer.least)))? {
            out.line(format!("if (!stayput_has_room({once},\n    {each}))\n    return 0;"));
        }
        large.retain(|buffer| !is_at_most(&buffer.least, TILE_BYTES) && amount(&buffer.least) != amount(&buffer.copy));
        for buffer in large {
            let mut arrays = vec!["0".to_owned()];
            for &variable in self.arrays.iter().filter(|variable| !self.is_list(**variable)) {
                let elements = Amount::around(&self.elements(variable, |access| access.must)?)?;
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
