//! Coalescing that keeps its promise.
//!
//! isl 0.25 turns `{ [i] : 0 <= i <= 1; [i] : i mod 2 = 0 and 0 <= i <= 4 }` into `{ [i] : 0 <= i <= 5 }`. So where
//! pieces with integer divisions are merged, the result is held against the original, which stays if they differ.

use crate::{Dim, Map, Result, Set, UnionMap, UnionSet};

macro_rules! checked {
    ($single:ident: $function:ident, $pieces:ident; $union:ident: $members:ident) => {
        impl $single {
            /// Whether it has several pieces, and one of them has an integer division.
            pub(crate) fn mixes_strides(&self) -> Result<bool> {
                let pieces = self.$pieces()?;
                let divisions = pieces.iter().map(|piece| piece.dim(Dim::Div)).sum::<Result<usize>>()?;
                Ok(pieces.len() > 1 && divisions > 0)
            }

            /// The same elements, perhaps in fewer pieces.
            pub fn coalesce(&self) -> Result<$single> {
                // isl coalesces in place, even what others refer to, so it gets pieces of its own.
                let Some(copy) = self.mixes_strides()?.then(|| self.rebuilt()).transpose()? else {
                    let this = self;
                    return call!($function(take this: &$single) -> $single);
                };
                let copy = &copy;
                let merged = call!($function(take copy: &$single) -> $single)?;
                let is_same = merged.$pieces()?.len() == self.$pieces()?.len() || merged.is_equal(self)?;
                Ok(if is_same { merged } else { self.clone() })
            }
        }

        impl $union {
            /// The same elements, perhaps in fewer pieces.
            pub fn coalesce(&self) -> Result<$union> {
                self.$members()?.iter().try_fold($union::empty()?, |all, one| all.union(&one.coalesce()?.to_union()?))
            }
        }
    };
}

checked!(Set: isl_set_coalesce, basic_sets; UnionSet: sets);
checked!(Map: isl_map_coalesce, basic_maps; UnionMap: maps);

impl Set {
    fn rebuilt(&self) -> Result<Set> {
        self.basic_sets()?.iter().try_fold(self.space()?.empty()?, |all, piece| all.union(&piece.to_set()?))
    }
}

impl Map {
    fn rebuilt(&self) -> Result<Map> {
        self.basic_maps()?.iter().try_fold(self.space()?.empty_map()?, |all, piece| all.union(&piece.to_map()?))
    }
}
