//! The memory of temporaries, which is kept small: tiles shrink to fit, and where no tile is to blame the source runs.

use crate::c::{Block, Expr, address, call, gt, name, not, record, sum, var};
use crate::emitter::{Emitter, Mode};
use isl::Result;
use plan::cost::{Amount, Buffer, buffers};
use plan::{Schedule, Scope, Strip};
use region::VarId;

/// The runtime's `STAYPUT_TILE_BYTES`.
const TILE_BYTES: f64 = (8 << 20) as f64;
/// What the terms of a tile may take of the second-level cache.
const TERMS_BYTES: f64 = (128 << 10) as f64;
/// Partial results, such as one for each row, may also take the bytes of the program's arrays divided by this.
const ARRAYS_PER_BUFFER: u32 = 8;

fn is_at_most(bytes: &Amount, most: f64) -> bool {
    bytes.evaluate(&|_| None).is_some_and(|bytes| bytes <= most)
}

/// The size of the first of `strips`, which lie around `body` in this order.
pub(crate) fn strip_size(strips: &[Strip], body: &Schedule, scope: &Scope) -> Result<Expr> {
    let (strip, mut size) = (&strips[0], Expr::from(strips[0].size));
    if body.any(&|node| matches!(node, Schedule::Scratch { .. })) {
        for buffer in buffers(scope, &Schedule::tiles(strips, plan::Sharing::Serial, body.clone()))? {
            let bytes = buffer.for_each(&strip.dim);
            if !is_at_most(&bytes, TILE_BYTES / strip.size as f64) {
                size = call!("stayput_fit", size, &bytes);
            }
        }
    }
    Ok(size)
}

/// `size` for the `strip` of `tiles`, or less, so that the terms of a tile are still in the cache when they are added.
pub(crate) fn within_cache(size: Expr, tiles: &Schedule, strip: &Strip, scope: &Scope) -> Result<Expr> {
    let whole = buffers(scope, tiles)?.into_iter().filter(|buffer| buffer.growth() == Some(strip.size as f64));
    let bytes = Amount(whole.flat_map(|buffer| buffer.least.0).collect());
    Ok(call!("stayput_fit", size, Expr::from(TILE_BYTES / TERMS_BYTES) * &bytes))
}

/// The bytes that temporaries take once, and for each thread. `outside` gives those of a buffer outside all tiles.
pub(crate) fn temporary_bytes(
    buffers: &[Buffer],
    schedule: &Schedule,
    outside: impl Fn(&Buffer) -> Result<Expr>,
) -> Result<Option<(Expr, Expr)>> {
    let (mut once, mut each) = (Vec::new(), Vec::new());
    for buffer in buffers.iter().filter(|buffer| buffer.growth().is_some() || !is_at_most(&buffer.least, 16.0)) {
        match buffer.growth() {
            Some(growth) => each.push(call!("stayput_tile_bytes", &buffer.least, growth)),
            None => once.push(outside(buffer)?),
        }
    }
    each.extend(schedule.any(&|node| matches!(node, Schedule::Product(_))).then(|| name("STAYPUT_TILE_BYTES")));
    Ok((once.len() + each.len() > 0).then(|| (sum(once), sum(each))))
}

impl Emitter<'_> {
    /// `body`, with memory for what it touches of a temporary.
    pub fn temporary(&mut self, variable: VarId, body: &Schedule, scope: &Scope) -> Result<Block> {
        let (touched, mut out) = (scope.touched(&body.statements(), variable)?, Block::new());
        let single = touched[1..].iter().try_fold(touched[0].clone(), |all, set| all.union(set))?.is_singleton()?;
        let (array, is_taken) = (&self.source.name(variable).suffixed("box"), !single && self.mode == Mode::Run);
        if single {
            out.declare(self.scalar(variable).sized(1));
            self.show(self.scalar(variable).restricted());
            self.source.single.insert(variable);
        } else {
            self.source
                .contiguous
                .extend(plan::contiguous_dimension(self.kernel, variable, body).map(|d| (variable, d)));
            out.declare(var("stayput_array", array).init(record(self.box_fields(variable, &touched)?)));
            if is_taken {
                out.eval(call!("stayput_take", address(array)));
            }
            for handle in self.handles(variable, &array.into()) {
                out.constant(handle.clone());
                self.show(handle);
            }
        }
        self.schedule(&mut out, body, scope)?;
        self.source.single.remove(&variable);
        self.source.contiguous.remove(&variable);
        if is_taken {
            out.eval(call!("stayput_give"));
        }
        Ok(out)
    }

    /// Leaves the entry function if a temporary would have many large copies even in the smallest tiles, or if
    /// the memory cannot be had. Once the kernel has begun to store, it is too late for the source.
    pub fn require_little_scratch(&self, out: &mut Block, schedule: &Schedule) -> Result<()> {
        let mut large = buffers(&Scope::new(self.kernel, 0), schedule)?;
        if let Some((once, each)) = temporary_bytes(&large, schedule, |buffer| Ok((&buffer.least).into()))? {
            out.return_if(not(call!("stayput_has_room", once, each)), 0);
        }
        large.retain(|buffer| {
            !is_at_most(&buffer.least, TILE_BYTES) && Expr::from(&buffer.least) != (&buffer.copy).into()
        });
        for buffer in large {
            let mut arrays = Vec::new();
            for &variable in self.arrays.iter().filter(|variable| !self.is_list(**variable)) {
                let elements = Amount::around(&self.elements(variable, |access| access.must)?)?;
                arrays.push(Expr::from(self.kernel.variables[variable.0].ty.bytes()) * &elements);
            }
            let allowed = Expr::from(&buffer.copy) + "STAYPUT_TILE_BYTES" + sum(arrays) / ARRAYS_PER_BUFFER;
            out.return_if(gt(&buffer.least, allowed), 0);
        }
        Ok(())
    }
}
