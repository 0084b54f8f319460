//! Puts calls into the user's source, and changes nothing else that the compiler or a debugger can see.

use crate::text::{BYTE_ORDER_MARK, Lines};
use crate::{Site, Unit};
use region::{Argument, Precision, Type};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

/// Passing memory that has no value yet, or testing a pointer that cannot be null, is harmless in a call.
const QUIET: &str = r#"#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wpointer-bool-conversion"
#pragma GCC diagnostic ignored "-Wconditional-uninitialized"
#else
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wnonnull-compare"
#endif
"#;

/// How to pass one variable, beyond what its spelling says.
#[derive(Clone, Debug, Default)]
pub struct Passing {
    pub address: Option<String>,

    /// A `register` keyword that must go before its address is taken.
    pub register: Option<Range<usize>>,
}

/// What splicing must know about one region.
#[derive(Clone, Debug, Default)]
pub struct Seams {
    /// One for each variable.
    pub passing: Vec<Passing>,
    /// For the statement that starts at each offset, the number of its list.
    pub starts: HashMap<usize, usize>,
    /// The number of a list, and an offset at which one of its statements ends.
    pub ends: HashSet<(usize, usize)>,
    /// From each declaration, or each assignment to a pointer that the tree leaves out, to the last mention that needs it.
    pub lifetimes: Vec<Range<usize>>,
}

/// What splicing must know about the file.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub regions: Vec<Seams>,
    pub markers: Vec<Range<usize>>,
    pub lines: Lines,
    pub line_shifts: Vec<(usize, i64)>,
}

/// A site in words.
struct Call {
    declarations: String,
    arguments: String,

    registers: Vec<Range<usize>>,
}

fn c_type(ty: Type) -> String {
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
        for range in self.sheet.markers.iter().chain(calls.iter().flat_map(|(_, call)| &call.registers)) {
            source[range.clone()].iter_mut().filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = b' ');
        }
        let mut output: Vec<u8> = calls.iter().flat_map(|(_, call)| call.declarations.bytes()).collect();
        output.extend(format!("#line 1 {}\n", quoted(display_path)).bytes());
        let mut copied = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        for (site, call) in &calls {
            output.extend(&source[copied..site.span.start]);
            output.extend(self.opening(site, call).bytes());
            output.extend(&source[site.span.start..site.span.end]);
            let afterwards: String = site.afterwards.iter().map(|name| format!(" {name}();")).collect();
            output.extend(format!(" }}{afterwards} }} }}").bytes());
            copied = site.span.end;
        }
        output.extend(&source[copied..]);
        output
    }

    /// Whether `site` is a run of whole statements that declares nothing used after it, and its arguments have names.
    pub fn can_splice(&self, site: &Site) -> bool {
        self.call(site).is_some()
    }

    fn call(&self, site: &Site) -> Option<Call> {
        let (seams, variables) = (self.sheet.regions.get(site.region)?, &self.regions.get(site.region)?.variables);
        let range = site.span.start..site.span.end;
        let outlives = |lifetime: &Range<usize>| range.contains(&lifetime.start) && lifetime.end >= range.end;
        if range.is_empty()
            || !seams.ends.contains(&(*seams.starts.get(&range.start)?, range.end))
            || seams.lifetimes.iter().any(outlives)
        {
            return None;
        }
        let (mut types, mut arguments, mut registers) = (Vec::new(), Vec::new(), Vec::new());
        for &argument in &site.arguments {
            let (Argument::Value(id) | Argument::Address(id)) = argument;
            let (variable, passing) = (variables.get(id.0)?, seams.passing.get(id.0)?);

            if let Argument::Value(_) = argument {
                types.push(c_type(variable.ty));
                arguments.push(variable.spelling.clone()?);
            } else {
                types.push("const volatile void *".into());
                arguments.push(format!("(const volatile void *){}", passing.address.as_ref()?));
                registers.extend(passing.register.clone());
            }
        }
        let types = if types.is_empty() { "void".into() } else { types.join(", ") };
        let mut declarations = format!("__extension__ int {}({types});\n", site.function);
        declarations.extend(site.afterwards.iter().map(|name| format!("void {name}(void);\n")));
        Some(Call { declarations, arguments: arguments.join(", "), registers })
    }

    /// The text before a site's statements.
    fn opening(&self, site: &Site, call: &Call) -> String {
        // The inner braces keep compilers from warning that `afterwards` looks like part of the last loop.
        let test = format!("if (!{}({})) {{ {{", site.function, call.arguments);
        // A macro such as `#define nx grid.nx` must not expand again in a spelling.
        let words = call.arguments.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let hidden: BTreeSet<_> = words.filter(|word| self.macro_names.contains(*word)).collect();
        let span = self.sheet.lines.span(site.span.start..site.span.end);
        let shift = self.sheet.line_shifts.iter().rfind(|(from, _)| *from <= span.start).map_or(0, |(_, shift)| *shift);
        let line = format!("#line {}\n", i64::from(span.line) + shift);
        let indent = " ".repeat(span.column as usize - 1);
        let (mut before, mut after) = (QUIET.to_owned(), "#pragma GCC diagnostic pop\n".to_owned());
        for name in hidden {
            let _ = writeln!(before, "#pragma push_macro(\"{name}\")\n#undef {name}");
            let _ = writeln!(after, "#pragma pop_macro(\"{name}\")");
        }
        format!("{{\n{before}{line}{indent}{test}\n{after}{line}{indent}")
    }
}
