//! The shared copy of a loop, as [`ir::Edits`] shows it in C. Addresses are passed as integers.

use super::spelling::inquiring;
use super::writer::{Alterations, Change, Piece};
use super::{Editor, lines, stale};
use crate::Error;
use crate::procedures::reduction_sites::{Reduction, Step, search};
use crate::procedures::sites::{Copying, Head, LoopAnchor, Part, Spelling};
use crate::procedures::types::Type;
use crate::procedures::updates::UpdateAnchor;
use crate::scope::Role;
use ir::{Constant, Input, Private, SharedLoop, SiteId};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The runtime's functions: the kind of each one's result, or 0, and those of its arguments.
const RUNTIME: [(&str, u8, &[u8]); 10] = [
    ("start", 0, &[8, 4, 8]),
    ("threads", 4, &[8]),
    ("enter", 0, &[8]),
    ("private", 0, &[4, 8]),
    ("seed", 0, &[4, 8]),
    ("partial", 0, &[4, 8]),
    ("result", 4, &[8, 4, 8]),
    ("close", 8, &[8]),
    ("ended", 0, &[]),
    ("escape", 0, &[8]),
];
const FOR_LANES: [(&str, u8, &[u8]); 4] =
    [("aim", 0, &[8, 4, 8]), ("lane", 8, &[4]), ("spill", 0, &[4]), ("gathered", 8, &[8, 4])];
const FOR_STAGES: [(&str, u8, &[u8]); 7] = [
    ("batch", 4, &[8, 0]),
    ("fork", 0, &[8]),
    ("join", 0, &[8]),
    ("row", 8, &[8, 8]),
    ("note", 8, &[4, 4]),
    ("recall", 4, &[8, 0]),
    ("move", 0, &[8, 8, 8]),
];

/// The interface of a C function of integers. An argument of kind 0 is an array of 64-bit integers.
///
/// Without `TARGET`, gfortran would take it that no address in an argument is kept, and drop the stores to scratch.
fn interface(name: &str, label: &str, result: u8, arguments: &[u8]) -> String {
    let dummies: Vec<_> = (0..arguments.len()).map(|k| format!("a{k}")).collect();
    let declaration = |(dummy, kind): (&String, &u8)| match kind {
        0 => format!("integer(8), target :: {dummy}(*)\n"),
        kind => format!("integer({kind}), value, target :: {dummy}\n"),
    };
    let (word, ty) =
        if result == 0 { ("subroutine", String::new()) } else { ("function", format!("integer({result}) ")) };
    let declarations: String = dummies.iter().zip(arguments).map(declaration).collect();
    let head = format!("{ty}{word} {name}({}) bind(c, name='{label}')", dummies.join(", "));
    format!("interface\n{head}\n{declarations}end {word}\nend interface")
}

pub fn variable(private: Private) -> ir::VarId {
    let (Private::Variable(id) | Private::Target(id)) = private;
    id
}

/// The statements of one shared loop, whose own variables begin with `prefix`.
pub(super) struct Sharing<'s> {
    pub shared: &'s SharedLoop,
    pub anchor: &'s LoopAnchor,
    pub updates: &'s HashMap<SiteId, UpdateAnchor>,
    pub cuts: &'s [(Range<usize>, bool)],
    pub prefix: String,
    /// The definitions of the types that its variables have.
    pub types: Vec<String>,
    /// The declarations of the variables that each thread has.
    per_thread: Vec<(String, String)>,
}

impl<'s> Sharing<'s> {
    pub fn spelling(&self, id: ir::VarId) -> Result<&'s Spelling, Error> {
        self.anchor.spellings.get(&id).ok_or_else(stale)
    }

    /// The name and the type of a scalar of the user's.
    pub fn scalar(&self, private: Private) -> Result<(&'s str, String), Error> {
        let Spelling { name, entity, .. } = self.spelling(variable(private))?;
        Ok((name, entity.value.as_ref().map_err(|_| stale())?.ty.spelling()))
    }

    /// The names of those of the procedure or its host.
    fn allocatable_scalars(&self) -> impl Iterator<Item = &'s String> {
        let is_one = |spelling: &&Spelling| {
            let symbol = &spelling.entity.found.symbol;
            spelling.part == Part::Data && symbol.shape.is_empty() && symbol.is("allocatable") && !symbol.is("dummy")
        };
        self.anchor.spellings.values().filter(is_one).map(|spelling| &spelling.name)
    }

    /// A condition that holds if those of [`SharedLoop::constants`] that are certain to exist have their values.
    fn test_of_constants(&self) -> Option<String> {
        let test = |&(private, value): &(Private, Constant)| {
            let (Spelling { name, entity, .. }, Constant::Integer(value)) =
                (self.spelling(variable(private)).ok()?, value)
            else {
                return None;
            };
            let is_integer =
                entity.value.as_ref().is_ok_and(|own| own.axes.is_empty() && matches!(own.ty, Type::Integer(_)));
            (is_integer && !entity.found.symbol.is("optional allocatable pointer"))
                .then(|| format!("{name} == {value}"))
        };
        self.shared.constants.iter().filter_map(test).reduce(|all, test| format!("{all} .and. {test}"))
    }

    pub fn reduction(&self) -> Option<&'s Reduction> {
        if let Copying::Reduction(reduction) = &self.anchor.copying { Some(reduction) } else { None }
    }

    pub fn add_variable(&mut self, name: &str, declaration: String) {
        if self.per_thread.iter().all(|known| known.0 != name) {
            self.per_thread.push((name.into(), declaration));
        }
    }

    pub fn new_variable(&mut self, ty: &str, name: &str, shape: &str) -> String {
        let name = format!("{}_{name}", self.prefix);
        self.add_variable(&name, format!("{ty} :: {name}{shape}"));
        name
    }

    /// The bounds of a loop of the copy, and the statements before that, for the bounds from `stayput_bounds(at)` on.
    fn head(&mut self, anchor: &LoopAnchor, at: usize) -> Result<(Change, Vec<String>), Error> {
        let Copying::Loop(Head { bounds, counter, ty }, constant) = &anchor.copying else { return Err(stale()) };
        let [first, last, step] =
            ["first", "last", "step"].map(|part| self.new_variable(&ty.spelling(), &format!("{part}{at}"), ""));
        let copies = [&first, &last, &step]
            .into_iter()
            .zip(at..)
            .map(|(variable, k)| format!("{variable} = {}_bounds({k})", self.prefix));
        let copies = copies.collect();
        let step = constant.map_or(step, |step| format!("{step}_{}", ty.kind().unwrap_or(8)));
        Ok(((bounds.clone(), [first, last, step].join(if counter.is_some() { ", " } else { ": " })), copies))
    }

    /// What comes before the team of a split loop, and after it.
    fn around_team(&mut self) -> Result<[Vec<Piece>; 2], Error> {
        let Some(split) = &self.shared.split else { return Ok(Default::default()) };
        let (handle, bounds) = (format!("{}_loop", self.prefix), format!("{}_bounds", self.prefix));
        let before = (!split.before.is_empty()).then(|| self.chunk(None, Vec::new(), false)).transpose()?;
        let before = before.into_iter().flat_map(|(copies, copy)| [lines(copies), copy]);
        let after = if split.after.is_empty() { Vec::new() } else { self.last_stage(split)? };
        let call = |name: &str| lines([format!("call stayput_loop_{name}({handle})")]);
        let head = lines([format!("do while (stayput_loop_batch({handle}, {bounds}) /= 0)")]);
        Ok([
            [head].into_iter().chain(before).chain([call("fork")]).collect(),
            [call("join")].into_iter().chain(after).chain([lines(["end do"])]).collect(),
        ])
    }

    /// The statements that set the bounds of a chunk, and its copy of the user's: for a team, or else for the first stage.
    fn chunk(
        &mut self,
        inner: Option<&LoopAnchor>,
        turn: Vec<String>,
        is_shared: bool,
    ) -> Result<(Vec<String>, Piece), Error> {
        let (anchor, row) = (self.anchor, self.anchor.rows.start);
        if let Copying::Sections(sections) = &anchor.copying {
            self.per_thread.extend(
                sections.variables(row).into_iter().map(|name| (name.clone(), format!("integer(8) :: {name}"))),
            );
            let statements = sections.on_chunk(row, &format!("{}_bounds", self.prefix));
            return Ok((Vec::new(), lines([turn, statements].concat())));
        }
        if let Some(Reduction { elements, mask, step, .. }) = self.reduction() {
            let (test, end) = mask.as_ref().map(|mask| (format!("if ({mask}) then"), "end if".into())).unzip();
            let step = match step {
                Step::Deferred(update) => self.deferred(*update)?,
                Step::AtOnce(text) => vec![text.clone()],
            };
            let body = test.into_iter().chain(step).chain(end).collect();
            return Ok((
                Vec::new(),
                lines(self.over_elements(elements, Some(&format!("{}_bounds", self.prefix)), body)),
            ));
        }
        let mut alterations = match (&self.shared.split, &anchor.copying) {
            (Some(split), Copying::Loop(Head { counter: Some(counter), .. }, _)) => {
                self.stage(split, is_shared, counter)?
            }
            (Some(_), _) => return Err(stale()),
            (None, _) => Alterations::default(),
        };
        let (Alterations { replaced, instead, .. }, mut copies) = (&mut alterations, Vec::new());
        for site in self.shared.deferred.keys() {
            let UpdateAnchor { rows, is_inline, .. } = self.updates.get(site).ok_or_else(stale)?;
            instead.extend(rows.clone().map(|row| (row, (Vec::new(), false))));
            instead.insert(rows.start, (self.deferred(*site)?, *is_inline));
        }
        for (level, at) in [anchor].into_iter().chain(inner).zip([1, 4]) {
            let (head, statements) = self.head(level, at)?;
            replaced.insert(level.rows.start, head);
            copies.extend(statements);
        }
        Ok((copies, Piece::Copy(anchor.rows.clone(), alterations)))
    }

    /// The statements of all reductions: before the team, before and after each chunk, and after the team.
    fn reductions(&mut self) -> Result<[Vec<String>; 4], Error> {
        let (mut all, handle) = (self.lanes()?, format!("{}_loop", self.prefix));
        for (k, reduction) in self.shared.reductions.iter().enumerate() {
            let (name, ty) = self.scalar(reduction.private)?;
            let (value, status) =
                (self.new_variable(&ty, &format!("value{k}"), ""), format!("{}_bounds(1)", self.prefix));
            let call = |text: String| inquiring("", &format!("{text}{k}_4, loc({value}))"));
            all[0].extend([format!("{value} = {name}"), call(format!("call stayput_loop_start({handle}, "))]);
            all[1].extend([call("call stayput_loop_seed(".into()), format!("{name} = {value}")]);
            all[2].extend([format!("{value} = {name}"), call("call stayput_loop_partial(".into())]);
            all[3].extend([
                call(format!("{status} = stayput_loop_result({handle}, ")),
                format!("if ({status} /= 0) {name} = {value}"),
            ]);
        }
        Ok(all)
    }
}

impl Editor<'_> {
    pub(super) fn share(&mut self, shared: &SharedLoop) -> Result<(), Error> {
        let loops = &self.lowering.anchors.loops;
        let (anchor, prefix) = (loops.get(&shared.site).ok_or_else(stale)?, format!("stayput_site{}", shared.site.0));
        let (updates, cuts) = (&self.lowering.anchors.updates, &self.lowering.anchors.cuts);
        let mut sharing = Sharing {
            shared,
            anchor,
            updates,
            cuts,
            prefix: prefix.clone(),
            types: Vec::new(),
            per_thread: Vec::new(),
        };
        let (bounds, handle) = (sharing.new_variable("integer(8)", "bounds", "(6)"), format!("{prefix}_loop"));
        let inner =
            shared.wavefront.then(|| anchor.inner.and_then(|id| loops.get(&id)).ok_or_else(stale)).transpose()?;
        let (row, additions) = (anchor.rows.start, &self.additions);
        let turn = additions.turns.get(&row).or(additions.inside.get(&row)).cloned().unwrap_or_default();
        let (copies, mut copy) = sharing.chunk(inner, turn, true)?;
        let outlined = self.outlined(&sharing);
        let [before_team, after_team] = sharing.around_team()?;
        let (counter, sections) = match &anchor.copying {
            Copying::Loop(head, _) => (head.counter.as_ref(), None),
            Copying::Sections(sections) => (None, Some(sections)),
            Copying::Reduction(_) => (None, None),
        };
        let [starts, seeds, partials, results] = sharing.reductions()?;
        let mut opening = Vec::from_iter(sharing.reduction().map(|reduction| format!("{} = 0", reduction.totals[0].0)));
        for (k, input) in shared.inputs.iter().enumerate() {
            let (Input::Value(id) | Input::Address(id), slot) = (*input, format!("{prefix}_inputs({})", k + 1));
            opening.push(sharing.spelling(id)?.input(&slot, matches!(input, Input::Address(_))).ok_or_else(stale)?);
        }
        let mut guard = String::new();
        if let Some(test) = sections.and_then(|sections| sections.test_of_shape(&format!("{prefix}_fits"))) {
            guard = format!("if ({}) ", sharing.new_variable("logical", "fits", ""));
            opening.extend([test, format!("{handle} = 0")]);
        }
        let known = sharing.test_of_constants().filter(|_| guard.is_empty());
        if let Some(test) = &known {
            guard = format!("if ({test}) ");
            opening.push(format!("{handle} = 0"));
        }
        opening.extend(outlined.iter().flat_map(|outlined| outlined.inquiries.clone()));
        opening.extend([
            format!("{guard}{handle} = {prefix}_inspect({prefix}_inputs)"),
            format!("if ({handle} /= 0) then"),
        ]);
        let mut pieces = Vec::from_iter([lines(opening)].into_iter().chain(before_team));
        let mut opening = starts;
        opening.push(format!("!$omp parallel num_threads(stayput_loop_threads({handle})){}", self.clauses(&sharing)?));
        opening.push(format!("call stayput_loop_enter({handle})"));
        for scratch in &shared.scratch {
            let name = &sharing.spelling(variable(scratch.private))?.name;
            opening.push(inquiring(name, &format!("call stayput_loop_private({}_4, loc({name}))", scratch.number)));
        }
        // gfortran 12 gives each thread a deep copy of a shared allocatable scalar, unless the team may change it.
        opening.extend(sharing.allocatable_scalars().map(|name| format!("if ({handle} == 0) deallocate({name})")));
        opening.push(format!("do while (stayput_loop_next({bounds}) /= 0)"));
        let unless_known = |jump: &str| Vec::from_iter(known.iter().map(|test| format!("if (.not. ({test})) {jump}")));
        match &outlined {
            Some(outlined) => {
                let body = vec![lines(unless_known("return")), std::mem::replace(&mut copy, lines([outlined.call()]))];
                self.add_procedure(anchor, outlined, body);
            }
            None => opening.extend(unless_known("exit")),
        }
        let counter = counter.unwrap_or(&handle);
        let closing = [partials, vec!["end do".into(), "!$omp end parallel".into()], results].concat();
        let team = [lines([opening, copies, seeds].concat()), Piece::LineOf(row), copy, lines(closing)];
        pieces.extend(team.into_iter().chain(after_team));
        let next =
            if shared.split.is_some() { format!("{bounds}(1)") } else { format!("stayput_loop_close({handle})") };
        pieces.push(lines([format!("{counter} = {next}"), "else".into()]));
        let calls = outlined.and_then(|outlined| self.calls_in_original(&sharing, &outlined));
        let [before_original, after_original] = calls.unwrap_or_default();
        pieces.extend(before_original.into_iter().flat_map(|line| [Piece::LineOf(row), lines([line])]));
        let check = shared.marks_end.then(|| format!("{guard}call stayput_loop_ended()"));
        let ending: Vec<_> = after_original.into_iter().chain(check).chain(["end if".into()]).collect();
        if let Some(reduction) = sharing.reduction() {
            self.put_before(anchor, reduction, pieces, ending);
        } else if let Some(anew) = sections.and_then(|sections| sections.written_anew(&pieces, &ending)) {
            self.additions.instead.insert(row, anew);
        } else {
            self.additions.before.insert(row, pieces);
            self.additions.after.insert(anchor.rows.end - 1, ending);
        }
        self.declare_for(&sharing);
        Ok(())
    }

    /// Computes a reduction before its statement, which then names the result.
    fn put_before(&mut self, anchor: &LoopAnchor, reduction: &Reduction, pieces: Vec<Piece>, ending: Vec<String>) {
        let (Reduction { original, totals, .. }, row) = (reduction, anchor.rows.start);
        let results = Vec::from_iter(totals.iter().skip(usize::from(totals.len() > 1)).map(|total| &total.0[..]));
        let (mut text, mut result) = (format!("{} = {original}", results[0]), results[0].to_owned());
        if let Some((found, comparison)) = search(&reduction.intrinsic) {
            (text, result) =
                (format!("if ({found}{original}) {} = 1", results[0]), format!("({} {comparison} 0)", results[0]));
        } else if reduction.is_array {
            let copies = (1..).zip(&results).map(|(k, name)| format!("{name} = stayput_found({k})\n"));
            text = format!("associate (stayput_found => {original})\n{}end associate", copies.collect::<String>());
            result = format!("[{}]", results.join(", "));
        }
        let pieces = pieces.into_iter().chain([lines([vec![text], ending].concat())]);
        if reduction.is_inline {
            let all = pieces.flat_map(|piece| if let Piece::Lines(lines) = piece { lines } else { Vec::new() });
            self.additions.before_action.entry(row).or_default().extend(all);
        } else {
            self.additions.before.entry(row).or_default().extend(pieces);
        }
        self.additions
            .changes
            .entry(self.lowering.file.rows.rows[row].statement)
            .or_default()
            .push((reduction.bytes.clone(), result));
        let scope = self.lowering.scopes.procedure(anchor.scope);
        totals.iter().for_each(|(name, ty)| self.declare(scope, format!("{} :: {name}", ty.spelling())));
    }

    fn clauses(&self, sharing: &Sharing) -> Result<String, Error> {
        let names = |list: &[Private]| {
            let ids = list.iter().map(|private| variable(*private)).filter(|id| !self.is_thread_private(*id));
            ids.map(|id| Ok(&sharing.spelling(id)?.name)).collect::<Result<BTreeSet<_>, Error>>()
        };
        let (private, read_only) = (names(&sharing.shared.private)?, names(&sharing.shared.read_only)?);
        // OpenMP would make the counters of inner loops private unasked, and the last values of those would be lost.
        let counters = sharing.anchor.counters.iter().filter(|id| !self.is_thread_private(**id));
        let counters = counters.filter_map(|id| sharing.anchor.spellings.get(id));
        let counters = counters
            .filter(|spelling| matches!(spelling.entity.found.symbol.role, Role::Variable))
            .map(|spelling| &spelling.name);
        let common: BTreeSet<_> =
            counters.filter(|name| !private.contains(name) && !read_only.contains(name)).collect();
        let lists = [
            ("private", private.iter().copied().chain(sharing.per_thread.iter().map(|private| &private.0)).collect()),
            ("firstprivate", &read_only - &private),
            ("shared", common),
        ];
        Ok(lists
            .iter()
            .flat_map(|(clause, names)| names.iter().map(move |name| format!(" {clause}({name})")))
            .collect())
    }

    fn declare_for(&mut self, Sharing { shared, anchor, prefix, types, per_thread, .. }: &Sharing) {
        let scope = self.lowering.scopes.procedure(anchor.scope);
        let for_lanes = FOR_LANES.into_iter().filter(|_| !shared.lanes.is_empty());
        let for_stages = FOR_STAGES.into_iter().filter(|_| shared.split.is_some());
        for (name, result, arguments) in
            RUNTIME.into_iter().chain([("next", 4, &[0][..])]).chain(for_lanes).chain(for_stages)
        {
            let name = format!("stayput_loop_{name}");
            self.declare(scope, interface(&name, &name, result, arguments));
        }
        self.declare(scope, interface(&format!("{prefix}_inspect"), &shared.inspector, 8, &[0]));
        self.declare(scope, format!("integer(8) :: {prefix}_loop, {prefix}_inputs({})", shared.inputs.len().max(1)));
        types
            .iter()
            .chain(per_thread.iter().map(|private| &private.1))
            .for_each(|declaration| self.declare(scope, declaration.clone()));
    }
}
