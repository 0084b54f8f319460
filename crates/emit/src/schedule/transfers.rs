//! The functions that move elements between ranks: in messages, or by gets and puts on global arrays.

use crate::c::{Block, Expr, Fields, Head, address, advance, arrow, call, fields, item, le, pointer, var};
use crate::describe;
use crate::emitter::{Emitter, Mode, Role};
use crate::formula::test;
use crate::scan::{Run, counted_runs, runs};
use crate::source::global_offset;
use isl::{Dim, Result, Set};
use plan::{Phase, Range, Scope, Transfer, Way};

/// The corners of a box, as the plan's sets call them, and their values in the array `from`.
pub(crate) fn corners(axes: usize, prefix: &str, from: &Expr) -> Fields {
    (0..2 * axes).map(|k| (format!("{prefix}{}{}", ["lo", "hi"][k % 2], k / 2).into(), item(from, k))).collect()
}

impl Emitter<'_> {
    /// Writes the function that packs these transfers on one side and unpacks them on the other, and gives its call.
    pub fn transfers(&mut self, transfers: &[Transfer], axes: usize) -> Result<Option<Expr>> {
        if transfers.is_empty() || self.mode == Mode::AccessCount {
            return Ok(None);
        }
        // The sender's corners take the place of the rank's own.
        let (outside, mut body) = (self.visible.clone(), Block::new());
        let both = [corners(axes, "", &arrow("exchange", "from")), corners(axes, "to_", &arrow("exchange", "to"))];
        self.visible.retain(|known| both.iter().flatten().all(|corner| corner.0 != known.name));
        self.show(pointer("stayput_exchange", "exchange"));
        both.into_iter().for_each(|corners| body.constants(corners));
        for transfer @ &Transfer { variable, .. } in transfers {
            let (size, stride) = (self.kernel.variables[variable.0].ty.bytes(), &self.source.last_stride(variable));
            self.wanted_runs(&mut body, transfer, &|Run { subscripts, count }| {
                let first = address(self.source.element(variable, &subscripts));
                call!(arrow(arrow("exchange", "ranks"), "transfer"), "exchange", first, count, stride, size).into()
            })?;
        }
        let summary =
            format!("Packs or unpacks the elements of {} that one rank sends to another.", self.moved(transfers));
        let call = self.outline(Role::bookkeeping("transfer", summary), body);
        self.visible = outside;
        Ok(Some(call))
    }

    fn moved(&self, transfers: &[Transfer]) -> String {
        describe::variables(self.kernel, transfers.iter().map(|transfer| transfer.variable))
    }

    /// Visits the elements of a transfer that the receiver will touch.
    fn wanted_runs(&self, out: &mut Block, transfer: &Transfer, each: &dyn Fn(Run) -> Block) -> Result<()> {
        let Some((k, Way::Inspected(dimension))) = self.source.irregular_slot(transfer.variable) else {
            return (if self.mode == Mode::Run { runs } else { counted_runs })(out, &transfer.elements, each);
        };
        let Range { first, last } = Range::of(std::slice::from_ref(&transfer.elements), dimension)?;
        let subscripts = Vec::from_iter((0..transfer.elements.dim(Dim::SET)?).map(|d| format!("s{d}"))).join(", ");
        let window = format!("[want_lo, want_hi] -> {{ [{subscripts}] : want_lo <= s{dimension} <= want_hi }}");
        let mut body = Block::new();
        body.constants(fields! { want_lo: item("want", 0), want_hi: item("want", 1) });
        runs(&mut body, &transfer.elements.reset_name()?.intersect(&window.parse()?)?, each)?;
        let want = pointer("const long", "want").init(call!("stayput_wanted", "exchange", k, &first));
        let variables = vec![want, var("const long", "until").init(&last)];
        out.repeat(Head::new(variables, le(item("want", 0), "until"), advance("want", 2)), body);
        Ok(())
    }

    pub fn gets(&mut self, out: &mut Block, phase: &Phase) -> Result<()> {
        if !phase.gets.is_empty() {
            out.eval(self.copies(&phase.gets, false)?);
            out.eval(call!(arrow("irregular", "complete"), "irregular"));
        }
        Ok(())
    }

    /// All ranks meet before and after, unless none of them has written anything.
    pub fn puts(&mut self, out: &mut Block, phase: &Phase, scope: &Scope) -> Result<()> {
        if phase.puts.is_empty() {
            return Ok(());
        }
        let mut writes: Set = "{ : false }".parse()?;
        for s in phase.body.statements() {
            let is_put =
                |access: &region::Access| access.write && phase.puts.iter().any(|put| put.variable == access.variable);
            if self.kernel.statements[s].accesses.iter().any(is_put) {
                writes = writes.union(&scope.everywhere().domain(s)?.params()?)?;
            }
        }
        let (fence, mut body) = (&call!(arrow("irregular", "fence"), "irregular"), Block::new());
        [fence, &self.copies(&phase.puts, true)?, fence].into_iter().for_each(|call| body.eval(call));
        out.when(test(&writes.coalesce()?)?, body);
        Ok(())
    }

    fn copies(&mut self, transfers: &[Transfer], put: bool) -> Result<Expr> {
        let mut body = Block::new();
        for &Transfer { variable, ref elements } in transfers {
            let (k, _) = self.source.irregular_slot(variable).expect("only global arrays have gets and puts");
            runs(&mut body, elements, &|Run { subscripts, count }| {
                let (local, offset) =
                    (address(self.source.element(variable, &subscripts)), global_offset(k, &subscripts));
                let step = self.source.last_stride(variable);
                call!(arrow("irregular", "copy"), "irregular", k, put, offset, local, step, count).into()
            })?;
        }
        let arrays = self.moved(transfers);
        let role = match put {
            true => Role::bookkeeping("puts", format!("Puts what this rank has written of {arrays} into all copies.")),
            false => Role::bookkeeping("gets", format!("Gets what this rank will read of {arrays}.")),
        };
        Ok(self.outline(role, body))
    }
}
