//! A loop as a function of its own, nested in the user's so that it sees the same types and declarations. It names no
//! variable of that one's, and so needs neither a static chain nor a trampoline.

use super::editor::{Editor, Patch, around, mismatch};
use super::shared::variable;
use crate::Error;
use crate::procedures::anchors::{Declared, LoopText};
use ir::{Passing, SharedLoop, VarId};

const FUNCTION: &str = "__stayput_loop_body";
/// gcc would otherwise make a copy for each of the two calls after all. And gcc 12 may take an optimised loop to have no
/// effects, and drop its calls.
const ONCE: &str = "__attribute__((__noinline__, __noclone__, __noipa__))";

/// These would mean something else in another function, or could tell that an argument has lost its qualifiers.
const OWN_WORDS: [&str; 7] = [
    "__func__",
    "__FUNCTION__",
    "__PRETTY_FUNCTION__",
    "__builtin_return_address",
    "__builtin_frame_address",
    "__builtin_types_compatible_p",
    "_Generic",
];
/// These tell an array from a pointer.
const INQUIRIES: [&str; 6] =
    ["sizeof", "typeof", "alignof", "Alignof", "builtin_object_size", "builtin_dynamic_object_size"];

pub struct Outlined {
    pub definition: Vec<u8>,
    /// A statement that runs the passes in `stayput_loop_bounds`.
    pub call: String,
}

/// The parts of the function, and of a call of it.
#[derive(Default)]
struct Parts {
    parameters: String,
    on_entry: String,
    on_return: String,
    arguments: String,
    before_call: String,
    after_call: String,
}

impl Parts {
    fn add(&mut self, name: &str, id: VarId, passing: Passing, is_restrict: bool) {
        let (ty, copy) = (format!("__typeof__({name})"), format!("stayput_loop_passed{}", id.0));
        match passing {
            Passing::Local => {
                self.on_entry += &format!("__attribute__((__aligned__(__alignof__({name})))) {ty} {name}; ")
            }
            Passing::ValueResult => {
                self.parameters += &format!(", {ty} *__restrict {copy}");
                self.on_entry += &format!("{ty} {name} = *{copy}; ");
                self.on_return += &format!("*{copy} = {name}; ");
                self.arguments += &format!(", &{copy}");
                self.before_call += &format!("{ty} {copy} = {name}; ");
                self.after_call += &format!("{name} = {copy}; ");
            }
            // The comma makes an array a pointer, and drops a `restrict` that other arguments may be based on.
            Passing::Value | Passing::Reference => {
                let restrict = if is_restrict { "__restrict " } else { "" };
                self.parameters += &format!(", __typeof__((void)0, {name}) {restrict}{name}");
                self.arguments += &format!(", {name}");
            }
        }
    }
}

impl Editor<'_> {
    /// None if the loop is to stay in its function.
    pub(super) fn outlined(&self, shared: &SharedLoop, text: &LoopText) -> Result<Option<Outlined>, Error> {
        let Some(parts) = self.parts(shared, text) else { return Ok(None) };
        let Parts { parameters, on_entry, on_return, arguments, before_call, after_call } = parts;
        let marker = self.source.marker(self.source.tokens[text.tokens.start].line);
        let head = format!("{ONCE} void {FUNCTION}(const long *stayput_loop_bounds{parameters}) {{ {on_entry}");
        let (the_loop, body) = (self.head(text, 0, None)?, self.body(text, Vec::new()));
        Ok(Some(Outlined {
            definition: [head.into(), the_loop, body, marker, format!("}} {on_return}}} ").into()].concat(),
            call: format!("{{ {before_call}{FUNCTION}(stayput_loop_bounds{arguments}); {after_call}}} "),
        }))
    }

    fn parts(&self, shared: &SharedLoop, text: &LoopText) -> Option<Parts> {
        let outlined = shared.outlined.as_ref().filter(|outlined| outlined.replaces_original)?;
        let has_own_word = self.source.words(text.tokens.clone()).any(|word| OWN_WORDS.contains(&word));
        if has_own_word || !text.others.is_empty() || !text.exits.is_empty() || self.has_own_options() {
            return None;
        }
        let mut parts = Parts::default();
        for &id in &text.outer {
            let is_private = shared.private.iter().any(|private| variable(*private) == id);
            let is_read_only = shared.read_only.iter().any(|private| variable(*private) == id);
            let (name, declared) = (self.name(text, id).ok()?, *self.anchors.types.get(&id)?);
            let is_apart = outlined.stays_apart && shared.apart.contains(&id);
            let passing = match (outlined.passing.get(&id).copied(), declared) {
                (passing, _) if id == text.counter => passing.and(Some(Passing::Local))?,
                (Some(Passing::Value), Declared::Plain | Declared::Restrict) if is_read_only => Passing::Value,
                _ if !is_private && !text.automatic.contains(&id) => continue,
                (Some(Passing::Reference | Passing::Value), Declared::Array) if self.only_decays(name, text) => {
                    Passing::Reference
                }
                (Some(Passing::Local), Declared::Array) => Passing::Local,
                (None | Some(Passing::Reference), _) | (_, Declared::Array | Declared::Immovable) => return None,
                (Some(passing), _) => passing,
            };
            // The original would be the quicker one.
            if declared == Declared::Restrict && passing == Passing::Value && !is_apart {
                return None;
            }
            parts.add(name, id, passing, is_apart || passing == Passing::Reference);
        }
        Some(parts)
    }

    /// Whether a pointer to its first element can stand for an array throughout a loop.
    fn only_decays(&self, name: &str, text: &LoopText) -> bool {
        let source = self.source;
        let is_addressed = |at: usize| {
            let before = (0..at).map(|back| source.word(at - 1 - back)).find(|word| *word != "(");
            source.word(at) == name && before == Some("&") && source.word(at + 1) != "["
        };
        !text.tokens.clone().any(|at| INQUIRIES.contains(&source.word(at).trim_matches('_')) || is_addressed(at))
    }

    /// The original keeps its head, and calls the function for each pass. Its body stays as dead code.
    pub(super) fn calls_in_original(&self, text: &LoopText, outlined: &Outlined) -> Result<[Patch; 2], Error> {
        let counter = self.anchors.spellings.get(&text.counter).ok_or_else(mismatch)?;
        let (step, (start, line)) = (if text.is_upward { 1 } else { -1 }, self.start_of(text.body));
        let bounds = format!("const long stayput_loop_bounds[3] = {{ (long){counter}, (long){counter}, {step} }};");
        let opening = [format!("{{ if (1) {{ {bounds} {}}} else", outlined.call).into(), self.source.marker(line)];
        Ok(around(start..self.source.bytes(text.tokens.clone()).end, opening.concat(), " }"))
    }
}
