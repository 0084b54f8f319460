//! The table by which a running program tells the loop that an address belongs to. `runtime/sampler/sampler.c` reads it.
//!
//! It is made after the link, from the line tables that every source under `--auto` is compiled with.

use super::payload::Payload;
use crate::cc::runner::Runner;
use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use anyhow::Result;
use object::{Object as _, ObjectSection, ObjectSymbol, SymbolKind};
use report::hot::{self, Kind};
use share::{Finding, Form, Scope, Verdict};
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::iter::successors;
use std::path::Path;

const SECTION: &str = ".stayput.loops";
/// The parent of a function's scope, and that of one whose frame may not be unwound.
const NONE: i32 = -1;
const OPAQUE: i32 = -2;

type Lines<'a> = addr2line::Context<EndianSlice<'a, NativeEndian>>;

/// The scopes of a program, each in the terms of a run's report too.
pub fn describe(units: &[&Payload], findings: &[Finding]) -> Vec<(Scope, hot::Scope)> {
    let nesting = share::scopes(&Vec::from_iter(units.iter().map(|payload| &payload.unit)));
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    findings
        .iter()
        .rev()
        .for_each(|finding| by_line.entry((finding.member, finding.position)).or_default().push(finding));
    let mut all = Vec::<(Scope, hot::Scope)>::new();
    for scope in nesting {
        let (share::Place { unit, position }, around) = (scope.place, scope.parent.map(|k| all[k].1.kind));
        let (steps, follows, finding) = match scope.form {
            Form::Loop { steps, follows } => (steps, follows, by_line.get_mut(&(unit, position)).and_then(Vec::pop)),
            _ => (true, false, None),
        };
        let kind = match (scope.form, finding.map(|finding| &finding.verdict)) {
            (Form::Procedure, _) => Kind::Function,
            (Form::Kernel, _) => Kind::Kernel,
            (_, Some(Verdict::Shared { .. })) => Kind::Shared,
            (_, Some(Verdict::Small)) => Kind::Small,
            (_, Some(Verdict::Inside)) => Kind::Inside,
            (_, None) if around <= Some(Kind::Inside) => Kind::Inside,
            _ => Kind::Sequential,
        };
        let (file, source) = (units[unit].file(position).into(), units[unit].checksum.clone());
        let (function, counter) = (scope.procedure.clone(), finding.and_then(|finding| finding.counter.clone()));
        all.push((scope, hot::Scope { kind, file, source, line: position.line, function, counter, steps, follows }));
    }
    all
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The number of folders and names that two paths end in.
fn likeness(a: &str, b: &str) -> usize {
    a.rsplit('/').zip(b.rsplit('/')).take_while(|(a, b)| a == b).count()
}

#[derive(Default)]
struct Table {
    spans: Vec<(u32, i32)>,
    /// Each with its parent and the offset of its text.
    scopes: Vec<(i32, u32)>,
    texts: Vec<u8>,
    /// By their parents and their numbers among the program's.
    known: HashMap<(i32, usize), i32>,
}

impl Table {
    fn add_scope(&mut self, parent: i32, scope: &hot::Scope) -> i32 {
        let object = serde_json::to_vec(scope).expect("it holds only texts and numbers");
        self.scopes.push((parent, self.texts.len() as u32));
        self.texts.extend(object[1..object.len() - 1].iter().chain(&[0]));
        self.scopes.len() as i32 - 1
    }

    fn begin_span(&mut self, address: u64, scope: i32) {
        let Ok(address) = u32::try_from(address) else { return };
        self.spans.pop_if(|last| last.0 == address);
        if self.spans.last().is_none_or(|last| last.0 < address && last.1 != scope) {
            self.spans.push((address, scope));
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let counts = [self.spans.len(), self.scopes.len()].map(|count| count as u32);
        let spans = self.spans.iter().flat_map(|&(address, scope)| [address, scope as u32]);
        let scopes = self.scopes.iter().flat_map(|&(parent, text)| [parent as u32, text]);
        counts
            .into_iter()
            .chain(spans)
            .chain(scopes)
            .flat_map(u32::to_ne_bytes)
            .chain(self.texts.iter().copied())
            .collect()
    }
}

struct Mapper<'m> {
    units: &'m [&'m Payload],
    nesting: &'m [(Scope, hot::Scope)],
    by_file: HashMap<&'m str, Vec<usize>>,
    /// By the compiled file, the function, and the file and line of a frame.
    found: HashMap<(String, String, String, u32), Option<usize>>,
    table: Table,
}

impl Mapper<'_> {
    fn lineage(&self, scope: usize) -> Vec<usize> {
        successors(Some(scope), |k| self.nesting[*k].0.parent).collect()
    }

    /// The innermost scope of a line. Files of one name are told apart by the function and by what was compiled.
    fn innermost(&self, (compiled, function, file, line): &(String, String, String, u32)) -> Option<usize> {
        let fit = |&k: &usize| {
            let scope = &self.nesting[k].0;
            let holds = (scope.place.position.line..=scope.last_line).contains(line);
            let is_named = function.contains(&scope.procedure.to_lowercase());
            let of_unit = likeness(&self.units[scope.place.unit].recipe.path.to_string_lossy(), compiled);
            (holds || (is_named && scope.form == Form::Procedure))
                .then(|| (likeness(&self.nesting[k].1.file, file), holds, is_named, of_unit, self.lineage(k).len(), k))
        };
        self.by_file.get(base_name(file))?.iter().filter_map(fit).max().map(|best| best.5)
    }

    /// The table's scope for an address, through all the calls that are inlined there.
    fn scope_at(&mut self, lines: &Lines, address: u64) -> Option<i32> {
        let compiled = lines
            .find_dwarf_and_unit(address)
            .skip_all_loads()?
            .name
            .map(|path| path.to_string_lossy())
            .unwrap_or_default();
        let (mut frames, mut chain) = (lines.find_frames(address).skip_all_loads().ok()?, Vec::new());
        while let Ok(Some(frame)) = frames.next() {
            let Some((file, line)) = frame.location.and_then(|location| location.file.zip(location.line)) else {
                continue;
            };
            let function =
                frame.function.map(|function| function.name.to_string_lossy().to_lowercase()).unwrap_or_default();
            let key = (compiled.to_string(), function, file.to_owned(), line);
            let scope = self.found.get(&key).copied().unwrap_or_else(|| self.innermost(&key));
            chain.extend(scope.iter().flat_map(|scope| self.lineage(*scope)));
            self.found.insert(key, scope);
        }
        let has_assembly = chain.iter().any(|&k| self.units[self.nesting[k].0.place.unit].unit.has_assembly);
        chain.into_iter().rev().fold(None, |parent, scope| {
            let key = (parent.unwrap_or(if has_assembly { OPAQUE } else { NONE }), scope);
            let scope = self
                .table
                .known
                .get(&key)
                .copied()
                .unwrap_or_else(|| self.table.add_scope(key.0, &self.nesting[scope].1));
            self.table.known.insert(key, scope);
            Some(scope)
        })
    }

    fn add_function(&mut self, lines: &Lines, name: &str, first: u64, end: u64) {
        let is_ours = ["sp_", "stayput_", "__wrap_", "_start"].iter().any(|prefix| name.starts_with(prefix));
        let (rows, mut is_seen) = (lines.find_location_range(first, end).into_iter().flatten(), false);
        for (address, ..) in rows.take(if name.starts_with("stayput_") { 0 } else { usize::MAX }) {
            if let Some(scope) = self.scope_at(lines, address.max(first)) {
                self.table.begin_span(if is_seen { address } else { first }, scope);
                is_seen = true;
            } else if is_ours && !is_seen {
                break;
            }
        }
        if !is_seen && !is_ours {
            let scope = self
                .table
                .add_scope(OPAQUE, &hot::Scope { kind: Kind::Unseen, function: name.into(), ..Default::default() });
            self.table.begin_span(first, scope);
        }
        self.table.begin_span(end, NONE);
    }
}

/// None if the executable has no line of any unit, as when it is stripped.
fn table(executable: &[u8], units: &[&Payload], findings: &[Finding]) -> Option<Vec<u8>> {
    let file = object::File::parse(executable).ok()?;
    let section = |id: SectionId| {
        let data = file.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok::<_, ()>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
    };
    let (lines, nesting) = (Lines::from_dwarf(Dwarf::load(section).ok()?).ok()?, describe(units, findings));
    let mut mapper =
        Mapper { units, nesting: &nesting, by_file: HashMap::new(), found: HashMap::new(), table: Table::default() };
    nesting
        .iter()
        .enumerate()
        .for_each(|(k, (_, scope))| mapper.by_file.entry(base_name(&scope.file)).or_default().push(k));
    mapper.table.texts =
        [serde_json::to_vec(&Vec::from_iter(units.iter().flat_map(|payload| payload.sources()))).ok()?, vec![0]]
            .concat();
    mapper.table.begin_span(file.section_by_name(".init").map_or(0, |section| section.address()), NONE);
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    for (first, symbol) in BTreeMap::from_iter(functions.map(|symbol| (symbol.address(), symbol))) {
        mapper.add_function(&lines, symbol.name().unwrap_or_default(), first, first + symbol.size());
    }
    (!mapper.table.known.is_empty()).then(|| mapper.table.bytes())
}

/// Adds the table to a program that has just been linked. The error is `objcopy`'s.
pub fn embed(runner: &Runner, path: &Path, units: &[&Payload], findings: &[Finding]) -> Result<Result<(), String>> {
    let executable = if path.is_file() && !runner.is_dry() { runner.read(path)?.into_vec() } else { Vec::new() };
    let Some(table) = table(&executable, units, findings) else { return Ok(Ok(())) };
    let section = OsString::from_iter([SECTION.as_ref(), "=".as_ref(), runner.write("loops", table)?.as_os_str()]);
    runner.binutil("objcopy", &["--add-section".into(), section, std::path::absolute(path)?.into()])
}
