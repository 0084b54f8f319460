//! Writes [`Edits`] into preprocessed text. Line markers keep each of the user's tokens on its own line.

mod editor;
mod outlined;
mod shared;
mod stages;
mod updates;

pub use shared::is_reserved;

use super::anchors::{Anchor, Anchors, Declarator};
use super::pragmas::Pragmas;
use super::tokens::{Source, blank};
use crate::Error;
use editor::{Editor, Patch, Rank, around, mismatch, sort};
use ir::Edits;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub fn apply(source: &Source, pragmas: &Pragmas, anchors: &Anchors, edits: &Edits) -> Result<Vec<u8>, Error> {
    let mut text = source.text.to_vec();
    pragmas.dormant.iter().for_each(|bytes| blank(&mut text[bytes.clone()]));
    let mut editor = Editor { source, anchors, text, patches: Vec::new(), thread_private: BTreeSet::new() };
    for site in &edits.turns {
        let Some(Anchor::Call(tokens)) = anchors.sites.get(site.0 as usize) else { return Err(mismatch()) };
        editor.patches.extend(around(source.bytes(tokens.clone()), "(stayput_turn(), ", ")"));
    }
    editor.make_thread_private(&edits.thread_private);
    let addressed = edits.loops.iter().flat_map(|edit| shared::addressed(edit).chain(updates::logged(anchors, edit)));
    let registers: BTreeSet<_> = addressed.filter_map(|id| anchors.registers.get(&id)).collect();
    registers.into_iter().for_each(|&keyword| editor.remove_register(keyword));
    sort(&mut editor.patches);
    let deferrable = edits.deferrable.iter().map(|(site, number)| editor.make_deferrable(*site, *number));
    editor.patches.extend(deferrable.collect::<Result<Vec<_>, Error>>()?.concat());
    sort(&mut editor.patches);
    let mut patches = editor.patches.clone();
    for shared in &edits.loops {
        patches.extend(editor.share(shared)?);
    }
    // Pragmas before the first token may be meant for its declaration.
    let first = source.directives_before(0).iter().find(|directive| !directive.words.is_empty());
    let first = first
        .map(|directive| (directive.bytes.start, directive.line))
        .or(source.tokens.first().map(|token| (token.start, token.line)));
    if let Some((at, line)) = first {
        let text = [shared::RUNTIME.as_bytes(), updates::RUNTIME.as_bytes(), &source.marker(line)].concat();
        patches.push(Patch { bytes: at..at, whole: at..usize::MAX, rank: Rank::Opening, text });
    }
    sort(&mut patches);
    let mut output = editor.render(0..editor.text.len(), &patches);
    for (function, id) in &edits.exports {
        let name = anchors.spellings.get(id).ok_or_else(mismatch)?;
        let head = format!("__attribute__((__visibility__(\"hidden\"))) void *{function}(void)");
        output.extend(format!("\n{head} {{ return (void *)&{name}; }}\n").bytes());
    }
    if !edits.inlined.is_empty() && !editor.has_own_options() {
        let declaration =
            |name| format!("\nstatic __inline__ __attribute__((__always_inline__)) __typeof__({name}) {name};\n");
        output.extend(edits.inlined.iter().flat_map(|name| declaration(name).into_bytes()));
    }
    Ok(output)
}

impl Editor<'_> {
    /// Whether some function may have a target or an optimisation of its own, which those in it and around it lack.
    fn has_own_options(&self) -> bool {
        let has_word = |word: &[u8]| self.text.windows(word.len()).any(|window| window == word);
        [&b"target("[..], b"target (", b"target__", b"optimize"].into_iter().any(has_word)
    }

    fn replacing(&self, token: usize, text: impl Into<Vec<u8>>) -> Patch {
        let bytes = self.source.bytes(token..token + 1);
        Patch { whole: bytes.clone(), bytes, rank: Rank::Replacing, text: text.into() }
    }

    /// `bytes` of the text with `patches`, which are in order. One that replaces text hides those within it.
    fn render(&self, bytes: Range<usize>, patches: &[Patch]) -> Vec<u8> {
        let (mut output, mut copied, mut hidden) = (Vec::new(), bytes.start, 0..0);
        for patch in patches {
            // What closes at the end of replaced text may have opened within it.
            if patch.bytes.start >= copied
                && !(hidden.start <= patch.whole.start && patch.whole.end <= hidden.end && patch.whole != hidden)
            {
                hidden = if patch.rank == Rank::Replacing { patch.bytes.clone() } else { hidden };
                output.extend(&self.text[copied..patch.bytes.start]);
                output.extend(&patch.text);
                copied = patch.bytes.end;
            }
        }
        output.extend(&self.text[copied..bytes.end]);
        output
    }

    /// A second copy of `tokens`, on their own lines, with `more` patches.
    fn copy(&self, tokens: Range<usize>, mut more: Vec<Patch>) -> Vec<u8> {
        let bytes = self.source.bytes(tokens.clone());
        let before = |offset: usize| self.patches.partition_point(|patch| patch.bytes.start < offset);
        more.extend(self.patches[before(bytes.start)..before(bytes.end + 1)].iter().cloned());
        more.retain(|patch| bytes.start <= patch.whole.start && patch.whole.end <= bytes.end);
        sort(&mut more);
        [self.source.marker(self.source.tokens[tokens.start].line), self.render(bytes, &more)].concat()
    }

    /// In old code, the keyword may stand for `register int`.
    fn remove_register(&mut self, keyword: usize) {
        let source = self.source;
        let is_before_declarator = source.word(keyword + 1) == "*" || ",;=)[".contains(source.word(keyword + 2));
        let is_alone = is_before_declarator && ";{}(,)".contains(source.word(keyword - 1));
        self.patches.push(self.replacing(keyword, if is_alone { "int" } else { "" }));
    }

    /// Adds `__thread` to the declarators of `symbols`. A declaration with several is parted:
    /// `static int a, b;` becomes `static int a; static int __thread b;`.
    fn make_thread_private(&mut self, symbols: &BTreeSet<String>) {
        let mut declarations: BTreeMap<usize, (&Declarator, BTreeSet<usize>)> = BTreeMap::new();
        for (id, declarators) in symbols.iter().filter_map(|name| self.anchors.statics.get(name)) {
            self.thread_private.insert(*id);
            for declarator in declarators {
                declarations
                    .entry(declarator.specifiers.start)
                    .or_insert((declarator, BTreeSet::new()))
                    .1
                    .insert(declarator.number);
            }
        }
        for (Declarator { specifiers, commas, .. }, chosen) in declarations.into_values() {
            let keyword = |number: usize| if chosen.contains(&number) { " __thread " } else { " " };
            let at = self.source.tokens[specifiers.end].start;
            self.patches.push(Patch { bytes: at..at, whole: at..at + 1, rank: Rank::Opening, text: keyword(0).into() });
            let repeated = self.source.words(specifiers.clone()).collect::<Vec<_>>().join(" ");
            for (k, &comma) in commas.iter().enumerate().filter(|&(k, _)| keyword(k) != keyword(k + 1)) {
                self.patches.push(self.replacing(comma, format!("; {repeated}{}", keyword(k + 1))));
            }
        }
    }
}
