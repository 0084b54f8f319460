//! Puts calls into the user's source, and changes nothing else that the compiler or a debugger can see.

use crate::splice_points::{RESULT, SplicePoints};
use crate::text::BYTE_ORDER_MARK;
use crate::{Site, Unit};
use region::{Argument, Precision, Span, Type, VarId, Variable};
use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;

/// Passing memory that has no value yet, or testing a pointer that cannot be null, is harmless in a call.
const QUIET: &str = r#"#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Waddress"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wpointer-bool-conversion"
#pragma GCC diagnostic ignored "-Wconditional-uninitialized"
#else
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wnonnull-compare"
#endif
"#;

/// A site in words.
#[derive(Default)]
struct Call {
    declarations: Vec<String>,
    /// Whether the kernel has run.
    test: String,

    registers: Vec<Range<usize>>,
}

impl Call {
    /// Declares a function, and gives its call.
    fn of(
        &mut self,
        function: &str,
        passed: &[Argument],
        variables: &[Variable],
        splice_points: &SplicePoints,
    ) -> Option<String> {
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for &argument in passed {
            let (Argument::Value(id) | Argument::Address(id)) = argument;
            let (variable, passing) = (variables.get(id.0)?, splice_points.passing.get(id.0)?);
            if let Argument::Value(_) = argument {
                types.push(c_type(variable.ty));
                arguments.push(variable.spelling.clone()?);
            } else {
                types.push("const volatile void *".into());
                arguments.push(format!("(const volatile void *){}", passing.address.as_ref()?));
                self.registers.extend(passing.register.clone());
            }
        }
        let types = if types.is_empty() { "void".into() } else { types.join(", ") };
        self.declarations.push(format!("__extension__ int {function}({types});\n"));
        Some(format!("{function}({})", arguments.join(", ")))
    }
}

/// New text around some of the user's. Of those with the same span, the one with the least `depth` is outermost.
struct Frame {
    span: Span,
    depth: u8,
    prologue: String,
    epilogue: String,
}

/// The texts of frames that nest, each with its offset, in order.
fn insertions(frames: &mut [Frame]) -> Vec<(usize, &str)> {
    frames.sort_by_key(|frame| (frame.span.start, std::cmp::Reverse(frame.span.end), frame.depth));
    let epilogues = frames.iter().rev().map(|frame| (frame.span.end, &*frame.epilogue));
    let mut all = Vec::from_iter(epilogues.chain(frames.iter().map(|frame| (frame.span.start, &*frame.prologue))));
    all.sort_by_key(|(at, _)| *at);
    all
}

pub fn c_type(ty: Type) -> String {
    let real = |precision| match precision {
        Precision::Single => "float",
        Precision::Double => "double",
        Precision::Extended => "long double",
    };
    match ty {
        Type::Bool => "_Bool".into(),
        Type::Int { bits: 32, signed } => if signed { "int" } else { "unsigned" }.into(),
        Type::Int { bits, signed } => format!("__{}INT{bits}_TYPE__", if signed { "" } else { "U" }),
        Type::Real(precision) => real(precision).into(),
        Type::Complex(precision) => format!("{} _Complex", real(precision)),
    }
}

/// A C string literal. `?` is escaped because of trigraphs.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '?' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

impl Unit {
    /// The source with its markers blanked, and with the text of each site turned into
    /// `{ if (!function(arguments)) { { TEXT } afterwards(); } }`. Sites that [`Unit::can_splice`] refuses, or that
    /// overlap an earlier one, stay as written.
    pub fn splice(&self, sites: &[Site], display_path: &str) -> Vec<u8> {
        let mut calls: Vec<_> = sites.iter().filter_map(|site| Some((site, self.call(site)?))).collect();
        calls.sort_by_key(|(site, _)| site.span.start);
        calls.dedup_by(|(later, _), (earlier, _)| later.span.start < earlier.span.end);
        let mut source = self.source.clone();
        for range in self.splices.markers.iter().chain(calls.iter().flat_map(|(_, call)| &call.registers)) {
            source[range.clone()].iter_mut().filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = b' ');
        }
        let mut declared = HashSet::new();
        let declarations = calls.iter().flat_map(|(_, call)| &call.declarations).filter(|line| declared.insert(*line));
        let mut output: Vec<u8> = declarations.flat_map(|line| line.bytes()).collect();
        output.extend(format!("#line 1 {}\n", quoted(display_path)).bytes());
        let mut frames = Vec::new();
        for (site, call) in &calls {
            let afterwards: String = site.afterwards.iter().map(|name| format!(" {name}();")).collect();
            let (prologue, epilogue) = (self.prologue(site, call), format!(" }}{afterwards} }} }}"));
            frames.push(Frame { span: site.span, depth: 1, prologue, epilogue });
            // A call within an expression becomes a statement, in GNU C's `({ statements; value; })`.
            if let (span, Some(ty)) = (site.span, self.result(site.span)) {
                let prologue = format!("__extension__ ({{ {} {RESULT} = 0; ", c_type(ty));
                frames.push(Frame { span, depth: 0, prologue, epilogue: format!(" {RESULT}; }})") });
                let prologue = format!("{RESULT} =\n{}", self.line_marker(span));
                frames.push(Frame { span, depth: 2, prologue, epilogue: ";".into() });
            }
        }
        let mut copied = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        for (at, text) in insertions(&mut frames) {
            output.extend(&source[copied..at]);
            output.extend(text.bytes());
            copied = at;
        }
        output.extend(&source[copied..]);
        output
    }

    /// Those that a kernel can take the place of, in the region with this number.
    pub fn calls_in_expressions(&self, region: usize) -> &[Span] {
        &self.splices.regions[region].places.calls
    }

    /// The type of the call with this span, if it is one within an expression.
    fn result(&self, span: Span) -> Option<Type> {
        self.splices
            .regions
            .iter()
            .find_map(|splice_points| splice_points.results.get(&(span.start, span.end)).copied())
    }

    /// The text that puts what follows it back at the start of `span`.
    fn line_marker(&self, span: Span) -> String {
        let span = self.splices.lines.span(span.start..span.end);
        let shift =
            self.splices.line_shifts.iter().rfind(|(from, _)| *from <= span.start).map_or(0, |(_, shift)| *shift);
        format!("#line {}\n{}", i64::from(span.line) + shift, " ".repeat(span.column as usize - 1))
    }

    /// Whether `site` is a run of whole statements that declares nothing used after it, and its arguments have names.
    pub fn can_splice(&self, site: &Site) -> bool {
        self.call(site).is_some()
    }

    fn call(&self, site: &Site) -> Option<Call> {
        let (splice_points, variables) =
            (self.splices.regions.get(site.region)?, &self.regions.get(site.region)?.variables);
        let range = site.span.start..site.span.end;
        let outlives = |lifetime: &Range<usize>| range.contains(&lifetime.start) && lifetime.end >= range.end;
        let is_run =
            splice_points.starts.get(&range.start).is_some_and(|list| splice_points.ends.contains(&(*list, range.end)));
        if range.is_empty()
            || !(is_run || self.result(site.span).is_some())
            || splice_points.lifetimes.iter().any(outlives)
        {
            return None;
        }
        let (mut call, mut tests) = (Call::default(), Vec::new());
        let used = self.regions[site.region].used_at_once(site.span);
        let probes = |id: &VarId| splice_points.passing.get(id.0).into_iter().flat_map(|passing| &passing.probes);
        let followed = HashSet::<_>::from_iter(used.iter().flat_map(probes).map(|probe| &probe.pointer));
        let needed = |arguments: &[Argument]| {
            let all = arguments.iter().flat_map(|(Argument::Value(id) | Argument::Address(id))| probes(id));
            Vec::from_iter(all.filter(|probe| !followed.contains(&probe.pointer)).map(|probe| probe.test.clone()))
        };
        let gate = site
            .gate
            .as_ref()
            .filter(|gate| needed(&site.arguments).iter().any(|probe| !needed(&gate.arguments).contains(probe)));
        let functions = gate.map(|gate| (&gate.function, &gate.arguments)).into_iter();
        for (function, arguments) in functions.chain([(&site.function, &site.arguments)]) {
            for test in needed(arguments) {
                call.declarations.push("int stayput_is_readable(const volatile void *, long);\n".into());
                tests.extend((!tests.contains(&test)).then_some(test));
            }
            tests.push(call.of(function, arguments, variables, splice_points)?);
        }
        call.declarations.extend(site.afterwards.iter().map(|name| format!("void {name}(void);\n")));
        call.test = if let [only] = &tests[..] { only.clone() } else { format!("({})", tests.join(" && ")) };
        Some(call)
    }

    /// The text before a site's statements.
    fn prologue(&self, site: &Site, call: &Call) -> String {
        // The inner braces keep compilers from warning that `afterwards` looks like part of the last loop.
        let test = format!("if (!{}) {{ {{", call.test);
        // A macro such as `#define nx grid.nx` must not expand again in a spelling.
        let words = call.test.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let hidden: BTreeSet<_> = words.filter(|word| self.macro_names.contains(*word)).collect();
        let line = self.line_marker(site.span);
        let (mut before, mut after) = (QUIET.to_owned(), "#pragma GCC diagnostic pop\n".to_owned());
        for name in hidden {
            let _ = writeln!(before, "#pragma push_macro(\"{name}\")\n#undef {name}");
            let _ = writeln!(after, "#pragma pop_macro(\"{name}\")");
        }
        format!("{{\n{before}{line}{test}\n{after}{line}")
    }
}
