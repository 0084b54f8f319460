//! The copies of a split loop's body, one for each stage. Each has the whole text, so that all declarations stay in scope.
//! The first two jump over the segments of other stages, and the last jumps into its own:
//!
//! ```c
//! do { double r = drand48(); SAVE r; goto stayput_loop_skip0; y = f(r); s = s / 2 + y; stayput_loop_skip0:; } while (0);
//! do { double r = drand48(); y = f(r); { stayput_loop_at0:; TAKE y; s = s / 2 + y; goto stayput_loop_recalling; } } while (0);
//! ```

use super::editor::{Editor, Patch, around, mismatch};
use crate::Error;
use crate::procedures::anchors::LoopText;
use ir::{Handed, Segment, Split};

/// One copy of a body, and of the steps in the loop's head.
#[derive(Default)]
struct Copy {
    /// The first token of the body.
    body: usize,
    patches: Vec<Patch>,
    /// What stands before the steps, and after them.
    around_steps: [String; 2],
    labels: Vec<String>,
    /// Those that are left open until the body ends.
    blocks: usize,
}

impl Copy {
    fn new_label(&mut self) -> String {
        self.labels.push(format!("stayput_loop_label{}", self.labels.len()));
        self.labels[self.labels.len() - 1].clone()
    }
}

impl Editor<'_> {
    /// The loop of the first stage.
    pub(super) fn first_stage(&self, text: &LoopText, split: &Split) -> Result<Vec<u8>, Error> {
        let mut copy = Copy { body: text.body, ..Copy::default() };
        for segment in &split.shared {
            self.skip(&mut copy, segment, &self.giving(&segment.handed, "stayput_loop_values")?, "")?;
        }
        Ok([self.over_rows(text, split, copy)?, b" } ".into()].concat())
    }

    /// A chunk's loop, in a block that is left open. `deferred` are the patches of its updates.
    pub(super) fn shared_stage(&self, text: &LoopText, split: &Split, deferred: Vec<Patch>) -> Result<Vec<u8>, Error> {
        let mut copy = Copy { body: text.body, patches: deferred, ..Copy::default() };
        split.before.iter().try_for_each(|segment| self.skip(&mut copy, segment, "", ""))?;
        for segment in &split.shared {
            let (taking, blocks) = self.taking(text, &segment.handed, "stayput_loop_values")?;
            copy.blocks += blocks;
            self.surround(&mut copy, segment, taking, String::new())?;
        }
        for (k, segment) in split.after.iter().enumerate() {
            let (notes, bytes) = ("stayput_loop_own_notes", segment.bytes());
            let noting = format!(
                "{{ char *stayput_loop_noted; if ({notes}->count + {0} > {notes}->room) stayput_loop_noted = stayput_loop_note({k}, {bytes}); \
                 else {{ stayput_loop_noted = (char *){notes}->at + {notes}->count + 8; {notes}->count += {0}; \
                 ((long *)stayput_loop_noted)[-1] = {k}; }} ",
                8 + bytes
            );
            self.skip(&mut copy, segment, &(noting + &self.giving(&segment.handed, "stayput_loop_noted")?), "}")?;
        }
        let notes = "struct stayput_loop_lane *const stayput_loop_own_notes = stayput_loop_notes(); ";
        Ok([notes.into(), self.over_rows(text, split, copy)?].concat())
    }

    /// Runs the segments that the team has noted.
    pub(super) fn last_stage(&self, text: &LoopText, split: &Split) -> Result<Vec<u8>, Error> {
        let (mut copy, mut cases) = (Copy { body: text.body, ..Copy::default() }, String::new());
        let (next, end) = (copy.new_label(), copy.new_label());
        for (k, segment) in split.after.iter().enumerate() {
            let (label, (taking, blocks)) =
                (copy.new_label(), self.taking(text, &segment.handed, "stayput_loop_noted")?);
            cases += &format!("case {k}: stayput_loop_unread += {}; goto {label}; ", 8 + segment.bytes());
            self.surround(
                &mut copy,
                segment,
                format!("{{ {label}:; {taking}"),
                format!(" goto {next}; {}", "} ".repeat(blocks + 1)),
            )?;
        }
        let counter = self.anchors.spellings.get(&text.counter).ok_or_else(mismatch)?;
        let counter = if text.declares_counter { format!("{} {counter}; ", text.ty) } else { String::new() };
        let opening = format!(
            "char *const stayput_loop_kept = stayput_loop_row(stayput_loop, stayput_loop_bounds[0]); \
             char *stayput_loop_unread = 0, *stayput_loop_limit = 0, *stayput_loop_noted; {counter}{}\
             {next}: while (stayput_loop_unread == stayput_loop_limit) {{ \
             if (!stayput_loop_recall(stayput_loop, stayput_loop_bounds)) goto {end}; \
             stayput_loop_unread = (char *)stayput_loop_bounds[3], stayput_loop_limit = (char *)stayput_loop_bounds[4]; }} \
             stayput_loop_noted = stayput_loop_unread + 8; \
             switch (*(long *)stayput_loop_unread) {{ {cases}default: __builtin_unreachable(); }} ",
            self.giving(&split.kept, "stayput_loop_kept")?
        );
        let closing = format!("{end}:; {}", self.taking(text, &split.kept, "stayput_loop_kept")?.0);
        Ok(self.block(text, copy, &opening, &closing))
    }

    fn over_rows(&self, text: &LoopText, split: &Split, copy: Copy) -> Result<Vec<u8>, Error> {
        let first = "{ char *stayput_loop_rows = stayput_loop_row(stayput_loop, stayput_loop_bounds[0]); ";
        let row = format!("char *const stayput_loop_values = (stayput_loop_rows += {0}) - {0}; ", split.row_bytes);
        Ok([first.into(), self.head(text, 0, None)?, self.block(text, copy, &row, ""), b" }".into()].concat())
    }

    fn block(&self, text: &LoopText, mut copy: Copy, opening: &str, closing: &str) -> Vec<u8> {
        let labels = String::from_iter(copy.labels.iter().map(|label| format!("__label__ {label}; ")));
        let steps = text.others.iter().flat_map(|other| [self.copy(other.clone(), copy.patches.clone()), b"; ".into()]);
        let (steps, [before, after]) = (steps.flatten().collect(), &copy.around_steps);
        copy.patches
            .extend((copy.blocks > 0).then(|| self.replacing(text.tokens.end - 1, " }".repeat(copy.blocks + 1))));
        let body = self.body(text, copy.patches);
        let [opening, between, closing] =
            [format!("{{ {labels}{opening}do "), format!(" while (0); {before}"), format!("{after}{closing} }} ")];
        [opening.into_bytes(), body, between.into(), steps, closing.into()].concat()
    }

    fn surround(&self, copy: &mut Copy, segment: &Segment, opening: String, closing: String) -> Result<(), Error> {
        let [first, last] =
            [segment.first, segment.last].map(|cut| self.anchors.cuts.get(cut as usize).ok_or_else(mismatch));
        match first?.as_ref().zip(last?.as_ref()) {
            // The pragmas before a statement belong to it.
            Some((first, last)) => {
                let is_body = first.start == copy.body;
                let start = if is_body {
                    self.source.tokens[first.start].start
                } else {
                    self.source.tokens[first.start - 1].end
                };
                let bytes = start..self.source.tokens[last.end - 1].end;
                copy.patches.extend(around(bytes, opening, closing));
            }
            None => copy.around_steps = [copy.around_steps[0].clone() + &opening, closing + &copy.around_steps[1]],
        }
        Ok(())
    }

    fn skip(&self, copy: &mut Copy, segment: &Segment, opening: &str, closing: &str) -> Result<(), Error> {
        let label = copy.new_label();
        self.surround(copy, segment, format!(" {opening} goto {label}; "), format!(" {label}:; {closing} "))
    }

    fn giving(&self, all: &[Handed], to: &str) -> Result<String, Error> {
        let giving = |Handed { variable, offset, bytes }: &Handed| {
            let name = self.anchors.spellings.get(variable).ok_or_else(mismatch)?;
            Ok(format!(" __builtin_memcpy({to} + {offset}, &{name}, {bytes}); "))
        };
        all.iter().map(giving).collect()
    }

    /// A constant is declared anew, in a block that is left open. It gives their number too.
    fn taking(&self, text: &LoopText, all: &[Handed], from: &str) -> Result<(String, usize), Error> {
        let taking = |Handed { variable, offset, bytes }: &Handed| {
            let name = self.anchors.spellings.get(variable).ok_or_else(mismatch)?;
            let ty = format!("struct __attribute__((__packed__, __may_alias__)) {{ __typeof__({name}) own; }}");
            Ok(match text.constants.contains(variable) {
                true => format!(" {{ __typeof__({name}) {name} = (({ty} *)({from} + {offset}))->own; "),
                false => format!(" __builtin_memcpy(&{name}, {from} + {offset}, {bytes}); "),
            })
        };
        let blocks = all.iter().filter(|handed| text.constants.contains(&handed.variable)).count();
        // The user's text may declare the same name again.
        let inner = usize::from(blocks > 0);
        Ok((all.iter().map(taking).collect::<Result<String, Error>>()? + &"{ ".repeat(inner), blocks + inner))
    }
}
