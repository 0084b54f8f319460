//! Changes to a text, and the order in which those at one place are made.

use crate::Error;
use crate::procedures::anchors::Anchors;
use crate::procedures::tokens::Source;
use ir::VarId;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

/// The order of patches that begin at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// It closes what was opened at this offset.
    Closing(Reverse<usize>),
    Opening,
    Replacing,
}

/// New text in the place of some bytes, which may be none.
#[derive(Clone)]
pub(super) struct Patch {
    pub(super) bytes: Range<usize>,
    /// What it replaces, or opens or closes.
    pub(super) whole: Range<usize>,
    pub(super) rank: Rank,
    pub(super) text: Vec<u8>,
}

pub(super) struct Editor<'e> {
    pub(super) source: &'e Source<'e>,
    pub(super) anchors: &'e Anchors,
    /// The source without its dormant directives.
    pub(super) text: Vec<u8>,
    /// Those that the copy of a loop has too, in order.
    pub(super) patches: Vec<Patch>,
    pub(super) thread_private: BTreeSet<VarId>,
}

pub(super) fn mismatch() -> Error {
    Error::Rejected("an edit names something that this text does not offer".into())
}

/// The patches that put `opening` and `closing` around `bytes`.
pub(super) fn around(bytes: Range<usize>, opening: impl Into<Vec<u8>>, closing: impl Into<Vec<u8>>) -> [Patch; 2] {
    let Range { start, end } = bytes;
    [
        Patch { bytes: start..start, whole: start..end, rank: Rank::Opening, text: opening.into() },
        Patch { bytes: end..end, whole: start..end, rank: Rank::Closing(Reverse(start)), text: closing.into() },
    ]
}

pub(super) fn sort(patches: &mut [Patch]) {
    let is_closing = |patch: &Patch| matches!(patch.rank, Rank::Closing(_));
    patches
        .sort_by_key(|patch| (patch.bytes.start, (!is_closing(patch)).then_some(Reverse(patch.whole.end)), patch.rank));
}
