//! The shared copy of a loop, as [`ir::Edits`] lays it out. It is C89 with GNU's keywords.

use super::editor::{Editor, Patch, Rank, around, mismatch};
use super::updates;
use crate::Error;
use crate::procedures::anchors::LoopText;
use crate::procedures::tokens::{Directive, Line, Token};
use ir::{Constant, Input, Private, SharedLoop, Split, VarId};
use std::collections::BTreeSet;

pub const RUNTIME: &str = "void stayput_turn(void), stayput_loop_start(void *, int, void *), stayput_loop_enter(void *), \
    stayput_loop_private(int, void *), *stayput_loop_buffer(int), stayput_loop_seed(int, void *), \
    stayput_loop_partial(int, void *), stayput_loop_ended(void); \
    int stayput_loop_threads(void *), stayput_loop_next(long *), stayput_loop_result(void *, int, void *); \
    int stayput_loop_batch(void *, long *), stayput_loop_recall(void *, long *); \
    char *stayput_loop_row(void *, long), *stayput_loop_note(int, int); void *stayput_loop_notes(void); \
    void stayput_loop_fork(void *), stayput_loop_join(void *); \
    long stayput_loop_close(void *); void stayput_loop_escape(__const__ __volatile__ void *), \
    *stayput_loop_apart(__const__ __volatile__ void *) __attribute__((__malloc__));";

/// Whether the copy may use `name` for something of its own.
pub fn is_reserved(name: &str) -> bool {
    name.trim_start_matches('_').starts_with("stayput_loop") || name == "stayput_turn"
}

pub fn variable(private: Private) -> VarId {
    let (Private::Variable(id) | Private::Target(id)) = private;
    id
}

/// The variables whose addresses the copy takes.
pub fn addressed(shared: &SharedLoop) -> impl Iterator<Item = VarId> {
    let inputs = shared.inputs.iter().filter_map(|input| if let Input::Address(id) = input { Some(*id) } else { None });
    let handed = shared
        .split
        .iter()
        .flat_map(|split| split.shared.iter().chain(&split.after))
        .flat_map(|segment| &segment.handed);
    inputs.chain(shared.scratch.iter().map(|scratch| variable(scratch.private))).chain(handed.map(|own| own.variable))
}

impl Editor<'_> {
    /// The name of a variable that is declared before a loop.
    pub(super) fn name(&self, text: &LoopText, id: VarId) -> Result<&str, Error> {
        self.anchors.spellings.get(&id).filter(|_| text.outer.contains(&id)).map(String::as_str).ok_or_else(mismatch)
    }

    fn input(&self, text: &LoopText, input: Input) -> Result<String, Error> {
        Ok(match input {
            Input::Address(id) => format!("&{}", self.name(text, id)?),
            Input::Value(id) => match text.outer.iter().find_map(|&array| self.anchors.lengths.get(&(array, id))) {
                Some(length) => length.clone(),
                None => self.name(text, id)?.into(),
            },
        })
    }

    /// The names in [`SharedLoop::constants`], and their values.
    fn constants(&self, shared: &SharedLoop, text: &LoopText) -> Vec<(&str, String)> {
        let spell = |&(private, value): &(Private, Constant)| {
            let Private::Variable(id) = private else { return None };
            let value = match value {
                Constant::Integer(value) => value.to_string(),
                Constant::Real(bits) => format!("{:e}", f64::from_bits(bits)),
            };
            self.name(text, id).ok().map(|name| (name, format!("(__typeof__({name})){value}")))
        };
        shared.constants.iter().filter_map(spell).collect()
    }

    fn hints(&self, token: usize) -> impl Iterator<Item = &Directive> {
        self.source.directives_before(token).iter().filter(|directive| directive.is_hint())
    }

    /// Where a statement begins with its pragmas.
    pub(super) fn start_of(&self, token: usize) -> (usize, Line) {
        let Token { start, line, .. } = self.source.tokens[token];
        self.hints(token).next().map_or((start, line), |directive| (directive.bytes.start, directive.line))
    }

    /// The patches that put the copy in front of its original.
    pub(super) fn share(&self, shared: &SharedLoop) -> Result<Vec<Patch>, Error> {
        let (source, text) = (self.source, self.anchors.loop_text(shared.site).ok_or_else(mismatch)?);
        let (start, line) = self.start_of(text.tokens.start);
        let (mut opening, mut patches) = (b"{ ".to_vec(), Vec::new());
        if let Some(prelude) = text.prelude.clone() {
            opening.extend(self.copy(prelude.clone(), Vec::new()));
            let rest = [b";", &source.marker(source.tokens[prelude.end - 1].line)[..]].concat();
            // It must come before a patch that opens its first token, to hide that one too.
            let bytes = source.tokens[prelude.start - 1].start..source.bytes(prelude).end;
            patches.push(Patch {
                whole: bytes.clone(),
                bytes,
                rank: Rank::Replacing,
                text: [b"(", &rest[..]].concat(),
            });
        }
        let outlined = self.outlined(shared, text)?;
        if let Some(outlined) = &outlined {
            opening.extend(&outlined.definition);
            patches.extend(self.calls_in_original(text, outlined)?);
        }
        let (inspector, count) = (&shared.inspector, shared.inputs.len().max(1));
        let mut test = format!(
            "{{ extern void *{inspector}(const long *); long stayput_loop_inputs[{count}]; void *stayput_loop = 0; "
        );
        for (k, &input) in shared.inputs.iter().enumerate() {
            test += &format!("stayput_loop_inputs[{k}] = (long){}; ", self.input(text, input)?);
        }
        let tests = self.constants(shared, text).into_iter().map(|(name, value)| format!("if ({name} == {value}) "));
        let guard = String::from_iter(tests);
        test += &format!("{guard}stayput_loop = {inspector}(stayput_loop_inputs); ");
        // The copy becomes a function of its own, but a compiler gives an original that seems rare no vectors.
        opening.extend(format!("{test}if (__builtin_expect(stayput_loop != 0, 0)) {{ ").bytes());
        let counter = if text.declares_counter {
            String::new()
        } else {
            format!("{} = ({})", self.name(text, text.counter)?, text.ty)
        };
        opening.extend(match &shared.split {
            Some(split) => {
                [self.batches(shared, text, split)?, format!("{counter}stayput_loop_bounds[0];").into()].concat()
            }
            None => {
                let team = self.team(shared, text, outlined.as_ref().map(|outlined| &outlined.call[..]))?;
                [team, format!("{counter}stayput_loop_close(stayput_loop);").into()].concat()
            }
        });
        opening.extend(b" } else {");
        opening.extend(source.marker(line));
        let check = if shared.marks_end { format!(" {guard}stayput_loop_ended();") } else { String::new() };
        patches.extend(around(start..source.bytes(text.tokens.clone()).end, opening, check + " } } }"));
        Ok(patches)
    }

    fn batches(&self, shared: &SharedLoop, text: &LoopText, split: &Split) -> Result<Vec<u8>, Error> {
        let first = (!split.before.is_empty()).then(|| self.first_stage(text, split)).transpose()?;
        let last = (!split.after.is_empty()).then(|| self.last_stage(text, split)).transpose()?;
        let opening = b"long stayput_loop_bounds[6]; while (stayput_loop_batch(stayput_loop, stayput_loop_bounds)) { ";
        let team = [
            b"stayput_loop_fork(stayput_loop); ",
            &self.team(shared, text, None)?[..],
            b"stayput_loop_join(stayput_loop); ",
        ];
        Ok([opening.into(), first.unwrap_or_default(), team.concat(), last.unwrap_or_default(), b"} ".into()].concat())
    }

    /// The parallel region, with what comes before and after it on the calling thread. A `call` does for each chunk.
    fn team(&self, shared: &SharedLoop, text: &LoopText, call: Option<&str>) -> Result<Vec<u8>, Error> {
        let inner = shared
            .wavefront
            .then(|| self.anchors.loop_text(text.inner?))
            .map(|text| text.ok_or_else(mismatch))
            .transpose()?;
        let counters = [Some(text), inner].into_iter().flatten().map(|level| level.counter);
        let private = shared.private.iter().map(|&private| variable(private)).chain(counters);
        let private: BTreeSet<_> = private.filter(|id| text.outer.contains(id)).collect();
        let read_only = shared.read_only.iter().map(|&private| variable(private));
        let read_only: BTreeSet<_> = read_only.filter(|id| text.outer.contains(id) && !private.contains(id)).collect();
        let (mut before, mut clauses, mut inside) = (String::new(), String::new(), String::new());
        for &id in private.iter().chain(&read_only) {
            let name = self.name(text, id)?;
            // OpenMP does not let a clause name a variable that is `__thread`.
            match (self.thread_private.contains(&id), private.contains(&id)) {
                (false, true) => clauses += &format!(" private({name})"),
                (false, false) => clauses += &format!(" firstprivate({name})"),
                (true, true) => inside += &format!("__typeof__({name}) {name}; "),
                (true, false) => {
                    before += &format!("__typeof__({name}) stayput_loop_{} = {name}; ", id.0);
                    inside += &format!("__typeof__({name}) {name} = stayput_loop_{}; ", id.0);
                }
            }
        }
        inside += "long stayput_loop_bounds[6]; stayput_loop_enter(stayput_loop); ";
        for &id in shared.apart.iter().filter(|id| read_only.contains(id) && call.is_none()) {
            inside += &format!("stayput_loop_escape({0} = stayput_loop_apart({0})); ", self.name(text, id)?);
        }
        for scratch in &shared.scratch {
            let (name, k) = (self.name(text, variable(scratch.private))?, scratch.number);
            inside += &match scratch.private {
                Private::Variable(_) => format!("stayput_loop_private({k}, (void *)&{name}); "),
                Private::Target(_) => format!("{name} = stayput_loop_buffer({k}); "),
            };
        }
        let (mut seeds, mut partials, mut after) = (String::new(), String::new(), String::new());
        for (k, reduction) in shared.reductions.iter().enumerate() {
            // The runtime gets the address of a copy, so that the variable itself can stay in a register.
            let (name, v) = (self.name(text, variable(reduction.private))?, "stayput_loop_value");
            let copy = format!("{{ __typeof__({name}) {v}");
            before += &format!("{copy} = {name}; stayput_loop_start(stayput_loop, {k}, &{v}); }} ");
            seeds += &format!("{copy}; stayput_loop_seed({k}, &{v}); {name} = {v}; }} ");
            partials += &format!("{copy} = {name}; stayput_loop_partial({k}, &{v}); }} ");
            after += &format!("{copy}; if (stayput_loop_result(stayput_loop, {k}, &{v})) {name} = {v}; }} ");
        }
        let [opening, closing] = updates::around_chunk(&shared.lanes);
        let hide = |(name, value)| format!("__typeof__({name}) {name} = {value}; ");
        let known = String::from_iter(self.constants(shared, text).into_iter().map(hide));
        (seeds, partials) = (known + &opening + &seeds, closing + &partials);
        let mut totals = String::new();
        for (k, (private, offset)) in shared.lanes.iter().enumerate().filter_map(|(k, lane)| Some((k, lane.total?))) {
            let (name, total) =
                (self.name(text, variable(private))?, format!("stayput_loop_total{}", variable(private).0));
            if offset == 0 {
                totals += &format!("__typeof__({name}) {total} = {name}; ");
            }
            before += &format!("stayput_loop_aim(stayput_loop, {k}, (char *)&{total} + {offset}); ");
            after += &format!("if (stayput_loop_gathered(stayput_loop, {k})->count) {name} = {total}; ");
        }
        let marker = self.source.marker(self.source.tokens[text.tokens.start].line);
        let pragma = format!("#pragma omp parallel num_threads(stayput_loop_threads(stayput_loop)){clauses}");
        let mut team = [totals.as_bytes(), before.as_bytes(), &marker, pragma.as_bytes(), &marker].concat();
        team.extend(format!("{{ {inside}while (stayput_loop_next(stayput_loop_bounds)) {{ {seeds}").bytes());
        let deferred = shared.deferred.iter().map(|(site, first)| self.defer(&shared.lanes, *site, *first as usize));
        let deferred: Vec<_> = deferred.collect::<Result<_, _>>()?;
        let body = match (&shared.split, call) {
            (Some(split), _) => self.shared_stage(text, split, deferred)?,
            (None, Some(call)) => format!("{{ {call}").into(),
            (None, None) => {
                team.extend(self.head(text, 0, Some(&deferred))?);
                self.body(inner.unwrap_or(text), deferred)
            }
        };
        team.extend(match inner {
            Some(inner) => {
                let [before, after] = [text.body..inner.tokens.start, inner.tokens.end..text.tokens.end]
                    .map(|tokens| if tokens.is_empty() { Vec::new() } else { self.copy(tokens, Vec::new()) });
                [before, self.head(inner, 3, None)?, body, b" }".to_vec(), after].concat()
            }
            None => body,
        });
        team.extend(marker);
        team.extend(format!("}} {partials}}} }} ").bytes());
        team.extend(self.selections(shared)?);
        team.extend(after.bytes());
        Ok(team)
    }

    /// A block that is left open, with the head of a loop over the bounds from the `k`th on. The comparison is strict
    /// and in the counter's own type, so that the compiler can count the passes as it could before. It has the
    /// head's other steps only if there are patches for those `others`.
    pub(super) fn head(&self, text: &LoopText, k: usize, others: Option<&[Patch]>) -> Result<Vec<u8>, Error> {
        let (counter, ty) = (self.anchors.spellings.get(&text.counter).ok_or_else(mismatch)?, &text.ty);
        let [first, last, step] = [k, k + 1, k + 2].map(|k| format!("stayput_loop_bounds[{k}]"));
        let (before, next) = if text.is_upward { ('<', '+') } else { ('>', '-') };
        let mut head =
            format!("{{ const {ty} stayput_loop_end{k} = {last} {before} {first} ? {first} : {last} {next} 1; ");
        head += &format!("const {ty} stayput_loop_step{k} = {step}; ");
        if text.declares_counter {
            head += &format!("{ty} {counter}; ");
        }
        let mut head = head.into_bytes();
        for hint in self.hints(text.tokens.start) {
            head.extend([b"\n", &self.text[hint.bytes.clone()]].concat());
        }
        head.extend(self.source.marker(self.source.tokens[text.tokens.start].line));
        let step = text.step.map_or(format!("stayput_loop_step{k}"), |step| step.to_string());
        head.extend(
            format!("for ({counter} = {first}; {counter} {before} stayput_loop_end{k}; {counter} += {step}").bytes(),
        );
        for (other, patches) in text.others.iter().filter_map(|other| Some((other, others?))) {
            head.extend([b", ", &self.copy(other.clone(), patches.to_vec())[..]].concat());
        }
        head.extend(b") ");
        Ok(head)
    }

    /// The inspector has made sure that no jump out of the copy is reached. OpenMP lets none stand, so they trap.
    pub(super) fn body(&self, text: &LoopText, mut patches: Vec<Patch>) -> Vec<u8> {
        for &keyword in &text.exits {
            let word = self.source.word(keyword);
            patches.push(
                self.replacing(
                    keyword,
                    if word == "return" { "for (__builtin_trap();;) " } else { "__builtin_trap()" },
                ),
            );
            patches.extend((word == "goto").then(|| self.replacing(keyword + 1, "")));
        }
        let labels: String = text.labels.iter().map(|label| format!("__label__ {label}; ")).collect();
        // The pragmas before a body that is a loop belong to it.
        let hints: Vec<u8> =
            self.hints(text.body).flat_map(|hint| [b"\n", &self.text[hint.bytes.clone()]].concat()).collect();
        [b"{ ", labels.as_bytes(), &hints, &self.copy(text.body..text.tokens.end, patches), b" }"].concat()
    }
}
