//! The table of a program's static variables, for the runtime of arrays that live on ranks.

use crate::code::literal;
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
    /// It may look at the floating-point flags, other than by one of the `stops`.
    pub reads_flags: bool,
    /// The functions of Fortran's library that it calls to stop, which tell the flags. It calls each with `stayput_`
    /// in front.
    pub stops: BTreeSet<String>,
}

/// A `COMMON` block may be listed many times, and is as long as the longest.
pub(crate) fn table(all: &[Static], observers: &Observers) -> String {
    let mut longest = BTreeMap::new();
    for own in all {
        let known = longest.entry((&own.symbol, own.offset)).or_insert((own.bytes, own.kind));
        *known = (own.bytes, own.kind).max(*known);
    }
    let (mut declarations, mut rows) = (String::new(), String::new());
    for (k, ((symbol, offset), (bytes, kind))) in longest.iter().enumerate() {
        let kind = ["READ_ONLY", "SMALL", "LARGE"][*kind as usize];
        declarations += &format!("extern char static_{k}[] __asm__({});\n", literal(symbol));
        rows += &format!("    {{static_{k} + {offset}, {bytes}, STAYPUT_{kind}}},\n");
    }
    for stop in &observers.stops {
        declarations += &format!(
            "\nextern void {stop}(long, long, long);\n\
             void stayput_{stop}(long a, long b, long c) {{ stayput_before_stop(), {stop}(a, b, c); }}\n"
        );
    }
    format!(
        "{declarations}\nstatic const stayput_static statics[] = {{\n{rows}    {{0, 0, 0}},\n}};\n\n\
         const struct stayput_program stayput_program = {{statics, {}, {}, {}}};\n",
        longest.len(),
        u8::from(observers.has_late_readers),
        u8::from(observers.reads_flags)
    )
}
