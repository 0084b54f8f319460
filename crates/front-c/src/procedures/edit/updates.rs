//! Updates that are put off: what takes their place, and what a shared loop needs for their lanes.

use super::editor::{Editor, Patch, Rank, around, mismatch};
use crate::Error;
use crate::procedures::anchors::{Anchors, Operands, Term, UpdateText};
use ir::{Class, Entry, Expr, Lane, MARK_MASK, MARK_SHIFT, Method, Op, SharedLoop, SiteId, VarId};
use std::ops::Range;

pub const RUNTIME: &str = "struct stayput_loop_lane { long count, room; void *at; signed char *marks; long limit; } \
    *stayput_loop_lane(int), *stayput_loop_gathered(void *, int); struct stayput_loop_entry { long to, term; }; \
    void stayput_loop_aim(void *, int, void *), stayput_loop_spill(int), stayput_loop_defer_long(long, long, int), \
    stayput_loop_defer_float(long, float, int), stayput_loop_defer_double(long, double, int); \
    __attribute__((__pure__)) int stayput_loop_defers(int);";

fn type_of(class: Class, bytes: u64) -> String {
    let size = ["char", "short", "int", "long"][bytes.ilog2() as usize];
    match class {
        Class::Signed => format!("signed {size}"),
        Class::Unsigned => format!("unsigned {size}"),
        _ => if bytes == 4 { "float" } else { "double" }.into(),
    }
}

fn entry_type(lane: &Lane) -> String {
    if let Entry::Number(class, bytes) = lane.entry {
        type_of(class, bytes)
    } else {
        "struct stayput_loop_entry".into()
    }
}

/// The next free entry of lane `k`, by the count of lane `counter`.
fn next_entry(lanes: &[Lane], k: usize, counter: usize) -> String {
    format!("(({} *)stayput_loop_at{k})[{}]", entry_type(&lanes[k]), count(lanes, counter))
}

fn count(lanes: &[Lane], k: usize) -> String {
    if lanes[k].is_checked { format!("stayput_loop_lane{k}->count") } else { format!("stayput_loop_count{k}") }
}

fn check(lanes: &[Lane], k: usize) -> String {
    let test = format!(
        "if (__builtin_expect({} >= stayput_loop_lane{k}->room, 0)) stayput_loop_spill({k}); ",
        count(lanes, k)
    );
    if lanes[k].is_checked { test } else { String::new() }
}

/// The declarations that begin a chunk, and the statements that end it.
pub fn around_chunk(lanes: &[Lane]) -> [String; 2] {
    let (mut opening, mut closing) = (String::new(), String::new());
    for (k, lane) in lanes.iter().enumerate() {
        let name = format!("stayput_loop_lane{k}");
        opening += &format!("struct stayput_loop_lane *const {name} = stayput_loop_lane({k}); ");
        opening += &format!("void *const stayput_loop_at{k} = {name}->at; ");
        if lane.entry == Entry::Addition {
            opening += &format!("const signed char *const stayput_loop_marks = {name}->marks; ");
            opening += &format!("const long stayput_loop_limit = {name}->limit; ");
        }
        if !lane.is_checked {
            opening += &format!("long stayput_loop_count{k} = {name}->count; ");
            closing += &format!("{name}->count = stayput_loop_count{k}; ");
        }
    }
    [opening, closing]
}

/// The variables whose addresses the sums of a loop take.
pub fn logged(anchors: &Anchors, shared: &SharedLoop) -> impl Iterator<Item = VarId> {
    let sites = shared.deferred.iter().filter(|(_, first)| shared.lanes[**first as usize].total.is_none());
    sites.filter_map(|(site, _)| {
        let text = anchors.update_text(*site).filter(|update| matches!(update.method, Method::Sum { .. }))?;
        let mut address = &text.target.address;
        while let Expr::Binary(Op::Offset, base, _) = address {
            address = base;
        }
        if let Expr::Address(id) = address { Some(*id) } else { None }
    })
}

/// One part of one term, in the variable or expression `value`.
struct Part {
    number: usize,
    value: String,
    subtracts: bool,
}

impl Editor<'_> {
    fn update(&self, site: SiteId) -> Result<&UpdateText, Error> {
        self.anchors.update_text(site).ok_or_else(mismatch)
    }

    fn text_of(&self, tokens: &Range<usize>) -> Vec<u8> {
        [b"(", &self.copy(tokens.clone(), Vec::new())[..], b")"].concat()
    }

    /// Declares a sum's terms, and then its address, plain and tagged, unless its target `is_scalar` and so
    /// may stay in a register. Gives the terms' type and their parts.
    fn operands(&self, text: &UpdateText, is_scalar: bool, out: &mut Vec<u8>) -> Result<(String, Vec<Part>), Error> {
        let (Operands::Sum(target, terms), Method::Sum { parts, bytes, .. }) = (&text.operands, text.method) else {
            return Err(mismatch());
        };
        let is_floating = matches!(text.target.class, Class::Real | Class::Complex);
        let (ty, mut all) = (type_of(if is_floating { Class::Real } else { Class::Unsigned }, bytes), Vec::new());
        for (k, Term { tokens, subtracts }) in terms.iter().enumerate() {
            out.extend(format!("{}{ty} stayput_loop_term{k} = ", if parts > 1 { "__complex__ " } else { "" }).bytes());
            out.extend(tokens.as_ref().map_or(b"1".into(), |range| self.text_of(range)));
            out.extend(b"; ");
            let prefixes = if parts > 1 { &["__real__ ", "__imag__ "][..] } else { &[""] };
            let part = |(number, prefix)| Part {
                number,
                value: format!("{prefix}stayput_loop_term{k}"),
                subtracts: *subtracts,
            };
            all.extend(prefixes.iter().enumerate().map(part));
        }
        if !is_scalar {
            out.extend([b"__auto_type stayput_loop_sum = &", &self.text_of(target)[..]].concat());
            let tag = text.method.tag(&text.target);
            out.extend(format!("; long stayput_loop_to = (long)stayput_loop_sum + {tag}L; ").bytes());
        } else if target.len() > 1 {
            out.extend([b"(void)", &self.text_of(target)[..], b"; "].concat());
        }
        Ok((ty, all))
    }

    /// The patches that let a sum be put off from within a call.
    pub(super) fn make_deferrable(&self, site: SiteId, number: u32) -> Result<[Patch; 2], Error> {
        let (text, mut opening) =
            (self.update(site)?, format!("(__extension__({{ if (stayput_loop_defers({number})) {{ ").into_bytes());
        let (ty, parts) = self.operands(text, false, &mut opening)?;
        for Part { number, value, subtracts } in parts {
            let (function, offset) = (ty.trim_start_matches("unsigned "), number as u64 * text.target.part_bytes());
            let subtracts = u8::from(subtracts);
            opening.extend(
                format!("stayput_loop_defer_{function}(stayput_loop_to + {offset}, {value}, {subtracts}); ").bytes(),
            );
        }
        opening.extend([b"} else", &self.source.marker(self.source.tokens[text.tokens.start].line)[..]].concat());
        Ok(around(self.source.bytes(text.tokens.clone()), opening, "; 0; }))"))
    }

    /// The patch for the copy of a loop that makes an update append to the lanes from the `first` on. It has a value,
    /// since it may be an operand of `&&`.
    pub(super) fn defer(&self, lanes: &[Lane], site: SiteId, first: usize) -> Result<Patch, Error> {
        let (text, mut out) = (self.update(site)?, b"(__extension__({ ".to_vec());
        match &text.operands {
            Operands::Selection(values) => {
                out.extend(check(lanes, first).bytes());
                for (k, value) in (first..).zip(values) {
                    // The comparison converts an integer to its target's type, which is not the lane's.
                    let cast = format!("({})", type_of(text.target.class, text.target.bytes));
                    out.extend(
                        format!("{} = {}", next_entry(lanes, k, first), if k == first { &cast } else { "" }).bytes(),
                    );
                    out.extend([&self.text_of(&value[0])[..], b"; "].concat());
                }
                out.extend(format!("{}++; ", count(lanes, first)).bytes());
            }
            Operands::Sum(..) => {
                let (ty, parts) = self.operands(text, lanes[first].total.is_some(), &mut out)?;
                let is_logged = lanes[first].entry == Entry::Addition;
                for Part { number, value, subtracts } in parts {
                    let k = if is_logged { first } else { first + number };
                    if is_logged && text.target.class != Class::Complex {
                        let mark = format!("stayput_loop_marks[stayput_loop_to >> {MARK_SHIFT} & {MARK_MASK}]");
                        let operator = if subtracts { '-' } else { '+' };
                        out.extend(format!("if (stayput_loop_marks && {mark} <= stayput_loop_limit) ").bytes());
                        out.extend(format!("*stayput_loop_sum {operator}= {value}; else ").bytes());
                    }
                    let value = if subtracts { format!("{value} == {value} ? -{value} : {value}") } else { value };
                    let (entry, offset) = (next_entry(lanes, k, k), number as u64 * text.target.part_bytes());
                    let stores = match is_logged {
                        true => format!("{entry}.to = stayput_loop_to + {offset}; *({ty} *)&{entry}.term = {value}"),
                        false => format!("{entry} = {value}"),
                    };
                    out.extend(format!("{{ {}{stores}; {}++; }} ", check(lanes, k), count(lanes, k)).bytes());
                }
            }
        }
        out.extend(if text.is_statement { "0; }));" } else { "0; }))" }.bytes());
        out.extend(self.source.marker(self.source.tokens[text.tokens.end - 1].line));
        let bytes = self.source.bytes(text.tokens.clone());
        Ok(Patch { whole: bytes.clone(), bytes, rank: Rank::Replacing, text: out })
    }

    /// What follows the team: each selection, run on the candidates that are left.
    pub(super) fn selections(&self, shared: &SharedLoop) -> Result<Vec<u8>, Error> {
        let mut out = Vec::new();
        for (&site, &first) in &shared.deferred {
            let text = self.update(site)?;
            let Operands::Selection(values) = &text.operands else { continue };
            let mut holes = Vec::new();
            out.extend(b"{ long stayput_loop_k; ");
            for (k, all) in (first as usize..).zip(values) {
                out.extend(
                    format!(
                        "struct stayput_loop_lane *stayput_loop_lane{k} = stayput_loop_gathered(stayput_loop, {k}); "
                    )
                    .bytes(),
                );
                let entry = format!("(({} *)stayput_loop_lane{k}->at)[stayput_loop_k]", entry_type(&shared.lanes[k]));
                let hole = |bytes: Range<usize>| Patch {
                    whole: bytes.clone(),
                    bytes,
                    rank: Rank::Replacing,
                    text: entry.clone().into(),
                };
                holes.extend(all.iter().map(|tokens| hole(self.source.bytes(tokens.clone()))));
            }
            out.extend(
                format!("for (stayput_loop_k = 0; stayput_loop_k < stayput_loop_lane{first}->count; stayput_loop_k++)")
                    .bytes(),
            );
            super::sort(&mut holes);
            out.extend([b" ", &self.render(self.source.bytes(text.tokens.clone()), &holes)[..], b"; } "].concat());
        }
        Ok(out)
    }
}
