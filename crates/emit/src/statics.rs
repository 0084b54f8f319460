//! The table of a program's static variables, for the runtime of arrays that live on ranks.

use crate::c::{File, Item, Name, exprs, list, var};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StaticKind {
    ReadOnly,
    /// Any number of small variables side by side.
    Small,
    Large,
}

/// Some bytes at an offset from a symbol.
#[derive(Clone, Debug, PartialEq)]
pub struct Static {
    pub symbol: String,
    pub offset: u64,
    pub bytes: u64,
    pub kind: StaticKind,
}

/// What in a program could tell that its loops run on ranks.
#[derive(Default)]
pub struct Observers {
    /// A destructor or unseen code may look at its arrays after the last exit handler.
    pub has_late_readers: bool,
    /// It may look at the floating-point flags, other than by Fortran's `STOP`.
    pub reads_flags: bool,
    /// The functions of Fortran's library that it calls through the runtime. That names them weakly, since a program in C
    /// lacks them.
    pub fortran_calls: BTreeSet<String>,
}

/// A `COMMON` block may be listed many times, and is as long as the longest.
pub(crate) fn table(all: &[Static], observers: &Observers) -> File {
    let mut longest = BTreeMap::new();
    for each in all {
        let known = longest.entry((&each.symbol, each.offset)).or_insert((each.bytes, each.kind));
        *known = (each.bytes, each.kind).max(*known);
    }
    let (mut file, mut rows) = (File::default(), Vec::new());
    for (k, (&(symbol, offset), &(bytes, kind))) in longest.iter().enumerate() {
        let (name, kind) =
            (Name::from(format!("static_{k}")), ["STAYPUT_READ_ONLY", "STAYPUT_SMALL", "STAYPUT_LARGE"][kind as usize]);
        rows.push(list(exprs![&name + offset, bytes, kind]));
        file.items.push(Item::Symbol(name, symbol.clone()));
    }
    for (k, symbol) in observers.fortran_calls.iter().enumerate() {
        let name = Name::from(format!("function_{k}"));
        file.items.push(Item::Symbol(name.clone(), symbol.clone()));
        file.items.push(Item::Variable(var("char *", format!("stayput_needs_{k}")).init(&name)));
    }
    let program = list(exprs!["statics", rows.len(), observers.has_late_readers, observers.reads_flags]);
    rows.push(list([0, 0, 0]));
    file.items.push(Item::Variable(var("static const stayput_static", "statics").unsized_array().init(list(rows))));
    file.items.push(Item::Variable(var("const struct stayput_program", "stayput_program").init(program)));
    file
}
