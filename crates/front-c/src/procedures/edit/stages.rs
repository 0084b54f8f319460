//! The copies of a split loop's body, one for each stage. Each has the whole text, so that all declarations stay in scope,
//! and jumps over the segments of the other stages:
//!
//! ```c
//! do { double r = drand48(); SAVE r; goto stayput_loop_skip1; y[i] = f(r); stayput_loop_skip1:; } while (0);
//! ```

use super::editor::{Editor, Patch, Rank, mismatch};
use crate::Error;
use crate::procedures::anchors::LoopText;
use ir::{Segment, Split, Stage};

impl Editor<'_> {
    /// A stage's loop over the bounds, in a block that is left open. `deferred` are the patches of its updates.
    pub(super) fn stage(
        &self,
        text: &LoopText,
        split: &Split,
        stage: Stage,
        deferred: &[Patch],
    ) -> Result<Vec<u8>, Error> {
        let first_row = "{ char *stayput_loop_rows = stayput_loop_row(stayput_loop, stayput_loop_bounds[0]); ";
        let skipped = (0..split.segments.len()).filter(|k| split.segments[*k].stage != stage);
        let labels = String::from_iter(skipped.map(|k| format!("__label__ stayput_loop_skip{k}; ")));
        let row = format!("char *const stayput_loop_values = (stayput_loop_rows += {0}) - {0}; ", split.row_bytes);
        let (mut patches, mut blocks) = (deferred.to_vec(), 0);
        // What stands before the steps of the loop's head, and after them.
        let mut ends = [String::new(), String::new()];
        let (mut first, mut label) = (String::new(), String::new());
        let insert = |token: usize, text: String| {
            let at = self.source.tokens[token - 1].end;
            Patch { bytes: at..at, whole: at..at + 1, rank: Rank::Opening, text: text.into() }
        };
        for (k, segment) in split.segments.iter().enumerate() {
            let mut added = std::mem::take(&mut label) + &self.handing(text, segment, stage, &mut blocks)?;
            if segment.stage != stage {
                added += &format!(" goto stayput_loop_skip{k}; ");
                label = format!(" stayput_loop_skip{k}:; ");
            }
            match text.cuts.get(segment.cut) {
                // A pragma may have to begin the body.
                _ if k == 0 => first = added,
                Some(&token) if token < text.tokens.end => patches.push(insert(token, added)),
                found => ends[usize::from(found.is_none())] += &added,
            }
        }
        patches.extend((blocks > 0).then(|| self.replacing(text.tokens.end - 1, " }".repeat(blocks + 1))));
        let steps =
            text.others.iter().flat_map(|other| [self.copy(other.clone(), deferred.into()), b"; ".into()]).flatten();
        let [before_steps, after_steps] = ends;
        let opening =
            [first_row.into(), self.head(text, 0, None)?, format!("{{ {labels}{row}{first}do ").into_bytes()].concat();
        let between = format!(" while (0); {before_steps}").into_bytes();
        Ok([opening, self.body(text, patches), between, steps.collect(), (after_steps + &label + " } }").into()]
            .concat())
    }

    /// The copying where a segment begins. A constant is declared anew, in one more of the `blocks` that end with the body.
    fn handing(&self, text: &LoopText, segment: &Segment, stage: Stage, blocks: &mut usize) -> Result<String, Error> {
        let mut all = String::new();
        for handed in segment.handed_in(stage) {
            let name = self.anchors.spellings.get(&handed.variable).ok_or_else(mismatch)?;
            let (slot, bytes) = (format!("stayput_loop_values + {}", handed.offset), handed.bytes);
            all += &if segment.stage != stage {
                format!(" __builtin_memcpy({slot}, &{name}, {bytes}); ")
            } else if text.constants.contains(&handed.variable) {
                *blocks += 1;
                let ty = format!("struct __attribute__((__packed__, __may_alias__)) {{ __typeof__({name}) own; }}");
                format!(" {{ __typeof__({name}) {name} = (({ty} *)({slot}))->own; ")
            } else {
                format!(" __builtin_memcpy(&{name}, {slot}, {bytes}); ")
            };
        }
        Ok(all)
    }
}
