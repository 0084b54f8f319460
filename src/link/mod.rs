//! Lets the link see the whole program, as ThinLTO does.
//!
//! Compiling keeps a [`Payload`] in each object. The link gathers those into a [`Program`], plans its shared loops, and
//! makes new objects for just the units that are edited. The user's own files never change.

mod archive;
mod elf;
mod hot_lines;
mod line;
mod payload;
mod program;
mod rebuild;
mod recipe;
mod residence;
mod scopes;
mod sharing;
mod source;
mod trace;
mod wrapping;

pub use line::names_all_inputs;
pub use payload::Payload;
pub use program::Program;
pub use rebuild::Changes;
pub use recipe::with_line_tables;
pub use scopes::{describe, embed};
pub use sharing::{Linker, Shared};
pub use source::{Reading, read};
pub use wrapping::wrapping_flags;

use crate::cc::compiler::Compiler;
use crate::launch::Source;
use crate::panics::catch;
use recipe::Recipe;
use share::{Finding, Outside, Plan, Verdict};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::sync::Mutex;

/// The compilers that the environment names, each asked only once what it is.
#[derive(Default)]
pub struct Compilers {
    /// By a compiler's words and the flags for the processor.
    identities: Mutex<HashMap<Vec<OsString>, Option<String>>>,
}

impl Compilers {
    /// The one that compiled `recipe` first, if it is among them.
    fn of(&self, recipe: &Recipe) -> Option<Compiler> {
        let (compiler, line) = (Compiler::for_language(recipe.kind.0, recipe.kind.1).ok()?, recipe.line());
        let mut identities = self.identities.lock().expect("nothing panics under this lock");
        let known = identities.entry([compiler.words(), &line.select(|flag| flag.is("-m*"))].concat());
        (known.or_insert_with(|| compiler.identity(&line)).as_ref() == Some(&recipe.compiler)).then_some(compiler)
    }
}

/// For units that stay where they are.
pub fn members<'a>(units: &[&'a Payload]) -> Vec<share::Member<'a>> {
    units.iter().map(|unit| unit.member(unit.recipe.why_fixed().is_none())).collect()
}

/// The error is a bug in Stayput.
pub fn plan(units: &[&Payload], outside: &Outside, options: share::Options) -> Result<Plan, String> {
    catch(|| share::plan(&members(units), outside, options))
}

impl Payload {
    pub fn file(&self, position: ir::Position) -> &str {
        self.unit.files.get(position.file as usize).map_or("", String::as_str)
    }

    /// Their numbers among the unit's files.
    pub fn files_with_loops(&self) -> BTreeSet<u32> {
        let mut files = BTreeSet::new();
        for statement in self.unit.procedures.iter().flat_map(|procedure| &procedure.body) {
            statement.walk(&mut |inner| {
                files.extend(matches!(inner.kind, ir::Kind::Loop(_)).then_some(inner.position.file))
            });
        }
        files
    }

    /// Its own file, and the included ones that have loops.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let source = Source { file: self.recipe.path.to_string_lossy().into(), source: self.checksum.clone() };
        [source].into_iter().chain(self.included.clone())
    }

    /// The lines of its own file that threads share, if it is the member of this number.
    pub fn shared_lines(&self, member: usize, findings: &[Finding]) -> Vec<RangeInclusive<u32>> {
        let is_shared = |finding: &&Finding| {
            finding.member == member && matches!(finding.verdict, Verdict::Shared { .. } | Verdict::Inside)
        };
        let places = findings.iter().filter(is_shared).map(|finding| finding.position).filter(|place| place.file == 0);
        let mut last_lines = HashMap::from_iter(places.map(|place| (place.line, place.line))) as HashMap<_, _>;
        self.walk(&mut |statement| {
            if let (ir::Kind::Loop(the_loop), Some(last)) =
                (&statement.kind, last_lines.get_mut(&statement.position.line))
            {
                *last = the_loop.site.as_ref().map_or(*last, |site| site.last_line.max(*last));
            }
        });
        last_lines.into_iter().map(|(first, last)| first..=last).collect()
    }

    /// Whether other files can have a say in what becomes of the loops in these lines.
    pub fn depends_on_others(&self, lines: &RangeInclusive<u32>) -> bool {
        let mut found = false;
        self.walk(&mut |statement| {
            let is_static = |id| matches!(self.unit[id].storage, ir::Storage::Static(_));
            let stores_static = statement.target().is_some_and(|place| base(&place.address).is_some_and(is_static));
            found |= lines.contains(&statement.position.line)
                && (stores_static || matches!(statement.kind, ir::Kind::Call { .. }));
        });
        found
    }

    /// Calls `each` on the statements of its own file.
    fn walk(&self, each: &mut dyn FnMut(&ir::Statement)) {
        for statement in self.unit.procedures.iter().flat_map(|procedure| &procedure.body) {
            statement.walk(&mut |statement| {
                if statement.position.file == 0 {
                    each(statement);
                }
            });
        }
    }
}

/// The variable that an address is in, or that the pointer to it comes from.
fn base(address: &ir::Expr) -> Option<ir::VarId> {
    match address {
        ir::Expr::Address(id) => Some(*id),
        ir::Expr::Binary(ir::Op::Offset, pointer, _) => base(pointer),
        ir::Expr::Load(place) => base(&place.address),
        _ => None,
    }
}
