//! The tables of a loop as C, with the function that the user's text calls.

use super::lanes::Lanes;
use super::nodes::{Node, Source};
use super::steps::Tree;
use super::{Inspectors, Tables, or_none};
use crate::scratch::Scratch;
use crate::shape::FEW_PASSES;
use analyse::LoopId;
use ir::{Class, Input, Position, Reducer};
use std::collections::BTreeMap;
use std::fmt::Write;

/// A string literal that holds only ASCII, and no trigraph.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn tree(Tree { first, count, around }: Tree) -> String {
    format!("{{{first}, {count}, STAYPUT_{}}}", around.name())
}

/// A field of the plan that points at a table, in lines of about a hundred characters.
fn table(field: &str, ty: &str, rows: impl IntoIterator<Item = String>) -> String {
    let (mut text, mut line) = (format!("    .{field} = (const {ty}[]){{"), usize::MAX / 2);
    for row in rows {
        if line + row.len() > 108 {
            (text, line) = (text + "\n       ", 0);
        }
        line += row.len() + 2;
        let _ = write!(text, " {row},");
    }
    if line == usize::MAX / 2 { String::new() } else { text + "\n    },\n" }
}

/// The rows of `stayput_nest`, with the pairs that they carry.
struct Nests {
    rows: BTreeMap<LoopId, String>,
    carried: Vec<(LoopId, usize, [Node; 2])>,
}

impl Tables<'_> {
    /// Bounds and carried values may use further ones.
    fn nests(&mut self) -> Nests {
        let (mut heads, mut pairs) = (BTreeMap::new(), BTreeMap::new());
        self.shared_loops().into_iter().for_each(|id| _ = self.nodes.carried.entry(id).or_default());
        let mut before = None;
        while before.replace(self.nodes.carried.clone()).is_none_or(|before| before != self.nodes.carried) {
            for (id, numbers) in self.nodes.carried.clone() {
                let nest = &self.trace.nests[id.0];
                let bounds = nest.bounds.as_ref().map(|bounds| bounds.each_ref().map(|bound| self.nodes.poly(bound)));
                let exit = (!nest.exits.is_empty()).then(|| self.nodes.any_of(nest.exits.iter().map(Vec::as_slice)));
                heads.insert(id, (bounds, exit));
                for k in numbers {
                    pairs.insert((id, k), nest.carried[k].each_ref().map(|value| self.nodes.poly(value)));
                }
            }
        }
        let row = |(id, (bounds, exit)): (LoopId, (Option<[Node; 3]>, _))| {
            let [first, last, step] = [0, 1, 2].map(|k| or_none(bounds.map(|bounds| bounds[k])));
            let (before, count) = (pairs.range(..(id, 0)).count(), pairs.range((id, 0)..=(id, usize::MAX)).count());
            (id, format!("{{{first}, {last}, {step}, {}, {before}, {count}}}", or_none(exit)))
        };
        Nests {
            rows: heads.into_iter().map(row).collect(),
            carried: pairs.iter().map(|((id, k), pair)| (*id, *k, *pair)).collect(),
        }
    }

    /// Loops are numbered anew, without those that nothing uses.
    fn expressions(&self, nests: &Nests) -> String {
        let number = |id: LoopId| nests.rows.range(..id).count();
        let nodes = self.nodes.rows.iter().map(|row| {
            let is_it = |(id, k, _): &(LoopId, usize, _)| Some(*id) == row.nest && *k as i64 == row.c;
            let c =
                if row.op == "CARRIED" { or_none(nests.carried.iter().position(is_it)) } else { row.c.max(-i64::MAX) };
            format!("{{STAYPUT_{}, {}, {}, {}, {c}}}", row.op, or_none(row.nest.map(number)), row.a, row.b)
        });
        let steps = self.steps.0.iter().map(|&(kind, length, subject)| {
            let subject = if kind == "RANGE" || kind.starts_with("EACH") { number(LoopId(subject)) } else { subject };
            format!("{{STAYPUT_{kind}, {length}, {subject}}}")
        });
        let pairs = nests.carried.iter().map(|(.., [first, next])| format!("{first}, {next}"));
        table("nodes", "stayput_node", nodes)
            + &table("nests", "stayput_nest", nests.rows.values().cloned())
            + &table("carried", "int", pairs)
            + &table("steps", "stayput_step", steps)
    }

    fn accesses(&self) -> String {
        let mut terms = 0;
        let sections = self.sections.iter().map(|section| {
            let [is_write, is_stable, is_start] = [section.is_write, section.is_stable, section.is_start].map(u8::from);
            let [outer, inner] = [0, 1].map(|k| or_none(section.moves.map(|moves| moves[k])));
            terms += section.terms.len();
            let place = format!(
                "{}, {}, {}, {}, {}",
                section.base,
                section.offset,
                section.bytes,
                terms - section.terms.len(),
                section.terms.len()
            );
            format!(
                "{{{place}, {is_write}, {is_stable}, {}, {is_start}, {{{outer}, {inner}}}, {:#x}}}",
                section.group, section.meets
            )
        });
        let pairs =
            self.sections.iter().flat_map(|section| &section.terms).map(|[stride, range]| format!("{stride}, {range}"));
        table("sections", "stayput_section", sections)
            + &table("terms", "int", pairs)
            + &table("trees", "stayput_tree", self.trees.iter().copied().map(tree))
    }

    fn reductions(&mut self) -> Vec<String> {
        let row = |scratch: &Scratch| {
            let (reduction, mut inductions) = (scratch.reduction?, self.trace.inductions.iter());
            let growth = inductions.find(|own| own.base == scratch.base).filter(|_| !self.sharing.migrates);
            let growth = growth.map(|own| self.nodes.poly(&own.growth));
            let name = match reduction.reducer {
                Reducer::Sum => "SUM",
                Reducer::Least => "LEAST",
                Reducer::Greatest => "GREATEST",
                Reducer::Minimum => "FMIN",
                Reducer::Maximum => "FMAX",
                Reducer::Flag => "FLAG",
                Reducer::Induction | Reducer::Carried => "INDUCTION",
            };
            let kind = match reduction.class {
                Class::Signed => 'i',
                Class::Unsigned | Class::Pointer => 'u',
                _ => 'f',
            };
            let (takes_later, growth) = (u8::from(reduction.takes_later), or_none(growth));
            Some(format!("{{STAYPUT_{name}, {}, {takes_later}, {growth}, '{kind}'}}", reduction.bytes))
        };
        self.sharing.scratch.iter().filter_map(row).collect()
    }
}

impl Inspectors<'_> {
    /// The name of a function that gives the calling thread's address. References are weak, since a loop in a member of
    /// an archive must not draw other members into the link.
    fn getter(&mut self, source: &Source) -> String {
        if let Some(name) = self.declared.get(source) {
            return name.clone();
        }
        let name = format!("stayput_at_{:08x}_{}", self.options.salt as u32, self.declared.len());
        let (declaration, address) = match source {
            Source::Symbol(key, offset) => {
                let storage = if self.whole.thread_private.contains(key) { "__thread " } else { "" };
                (format!("{storage}char {name}[] __asm__({})", quoted(&key.1)), format!("{name} + {offset}"))
            }
            Source::Export(unit, id, offset) => {
                self.edits[*unit].exports.insert(name.clone(), *id);
                (format!("void *{name}(void)"), format!("(char *){name}() - {offset}"))
            }
            Source::Site(_) | Source::BlockSize(_) => unreachable!("the user's text passes those"),
        };
        let _ = writeln!(self.text, "extern {declaration} __attribute__((weak));");
        let _ = writeln!(self.text, "static void *{name}_get(void) {{ return {address}; }}");
        self.declared.entry(source.clone()).or_insert(name + "_get").clone()
    }

    pub(super) fn write(&mut self, name: &str, tables: &mut Tables, lanes: &Lanes, position: Position) {
        let (work, is_excluded, stack_bytes) = (tables.work(), tables.is_excluded(), tables.stack_bytes());
        let (reductions, nests) = (tables.reductions(), tables.nests());
        let mut scratch = Vec::new();
        for row in &tables.scratch {
            let getter = row.original.as_ref().map_or("0".into(), |source| self.getter(source));
            let ([base, bytes, section], flags) =
                ([row.base, row.bytes, row.section].map(or_none), [row.is_live, row.is_buffered].map(u8::from));
            scratch.push(format!(
                "{{{base}, {bytes}, {}, {}, {section}, {}, {}, {getter}}}",
                row.unit,
                tree(row.tree),
                flags[0],
                flags[1]
            ));
        }
        let passed = |input: Input| {
            let mut all = tables.nodes.inputs.iter().filter_map(Source::at_site);
            format!("passed[{}]", all.position(|other| other == input).expect("the text passes it"))
        };
        let inputs = Vec::from_iter(tables.nodes.inputs.iter().map(|source| match source {
            Source::Site(input) => passed(*input),
            Source::BlockSize(id) => format!("stayput_loop_block_size({})", passed(Input::Value(*id))),
            other => format!("(long){}()", self.getter(other)),
        }));
        let (candidate, member) = (tables.candidate, self.whole.members[tables.candidate.procedure.unit]);
        let file = candidate.unit().files.get(position.file as usize).map_or("", String::as_str);
        let numbers = [
            ("line", position.line as usize),
            ("check", tables.is_checked.into()),
            ("marks_end", tables.marks_end().into()),
            ("row_bytes", tables.sharing.split.as_ref().map_or(0, |split| split.row_bytes as usize)),
            (
                "kept_bytes",
                tables.sharing.split.as_ref().and_then(|split| split.kept.last()).map_or(0, |last| last.end() as usize),
            ),
            ("noted_bytes", (tables.sharing.noted_bytes * 1024.0).ceil() as usize),
            ("wavefront", tables.sharing.wavefront.into()),
            ("has_free_strips", (tables.sharing.has_free_strips && !tables.spreads).into()),
            ("has_rare_paths", (!tables.trace.rare_paths.is_empty()).into()),
            ("always_prints", tables.trace.output.is_some().into()),
            ("has_coarse_loops", tables.proof.has_coarse_loops.into()),
            (
                "least_passes",
                if tables.sharing.has_blocks || tables.sharing.split.is_some() { FEW_PASSES as usize + 1 } else { 2 },
            ),
            (
                "rounds_otherwise",
                (tables.trace.has_loose_arithmetic
                    || lanes.regroups
                    || self.whole.members.iter().any(|member| member.is_loose))
                .into(),
            ),
            ("folds_more", tables.known.has_foreign.into()),
            ("gains_alone", lanes.gains_alone.into()),
            ("lane_count", lanes.rows.len()),
            ("is_excluded", is_excluded),
            ("stack_bytes", stack_bytes),
            ("input_count", inputs.len()),
            ("node_count", tables.nodes.rows.len()),
            ("nest_count", nests.rows.len()),
            ("carried_count", nests.carried.len()),
            ("section_count", tables.proof.sections),
            ("tree_count", tables.proof.trees),
            ("has_colours", tables.is_coloured.into()),
            ("spreads", tables.spreads.into()),
            ("stand_in", if tables.spreads { tables.stand_in as usize } else { 0 }),
            ("migrates", tables.sharing.migrates.into()),
            ("scatter_count", tables.scatter_trees),
            ("widest_sum", tables.widest_sum()),
            ("adds_in_place", (tables.scatter_trees > 0 && tables.can_add_in_place()).into()),
            ("needs_owners", tables.sharing.deferral.needs_owners.is_some().into()),
            ("footprint_count", tables.trees.len() - tables.proof.trees - tables.scatter_trees),
            ("calls_libm", tables.trace.has_loose_arithmetic.into()),
            ("may_set_errno", (tables.trace.may_set_errno || tables.trace.has_loose_arithmetic).into()),
            ("has_descriptors", candidate.unit().has_descriptors.into()),
            ("scratch_count", scratch.len()),
            ("reduction_count", reductions.len()),
        ];
        let out = &mut self.text;
        let profile = self.options.record.map_or("0".into(), quoted);
        let _ = writeln!(out, "\nstatic stayput_shared_loop {name}_plan = {{");
        let _ = writeln!(
            out,
            "    .file = {}, .source = {}, .profile = {profile}, .work = {},",
            quoted(file),
            quoted(member.checksum),
            tree(work)
        );
        for line in numbers.chunks(5) {
            let _ = writeln!(
                out,
                "   {}",
                String::from_iter(line.iter().map(|(field, value)| format!(" .{field} = {value},")))
            );
        }
        *out += &(tables.expressions(&nests) + &tables.accesses());
        *out += &(table("scratch", "stayput_scratch", scratch) + &table("reductions", "stayput_reduction", reductions));
        if !lanes.rows.is_empty() {
            let _ = writeln!(out, "    .appended = {}, .called = {:#x},", tree(lanes.appended), lanes.called);
            *out += &table("lanes", "stayput_lane", lanes.rows.iter().cloned());
        }
        let _ = writeln!(out, "}};\n");
        let _ = writeln!(
            out,
            "__attribute__((constructor)) static void {name}_register(void) {{ stayput_loop_register(&{name}_plan); }}\n"
        );
        let inputs = if tables.nodes.inputs.iter().all(|source| source.at_site().is_some()) {
            "passed".into()
        } else {
            format!("(const long[]){{{}}}", inputs.join(", "))
        };
        let _ =
            writeln!(out, "void *{name}(const long *passed) {{ return stayput_loop_open(&{name}_plan, {inputs}); }}");
    }
}
