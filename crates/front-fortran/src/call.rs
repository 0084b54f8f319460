//! The words of one call: its Fortran statements, and the C function that they call.

use crate::Unit;
use crate::bare_call::bare_call;
use crate::hpf::Handover;
use crate::source::Location;
use crate::splice_points::{Condition, End, Origin, SplicePoints};
use region::{Argument, Expr, Node, Precision, Site, Type, VarId, Variable};
use std::collections::BTreeSet;
use std::ops::Range;

const PROBE: &str = "  pure function stayput_is_readable(first, bytes) bind(c)
    use, intrinsic :: iso_c_binding
    type(c_ptr), value :: first
    integer(c_long), value :: bytes
    integer(c_int) :: stayput_is_readable
  end function";

/// An argument of the glue.
struct Word {
    spelling: String,
    ty: Type,
    logical: bool,
    /// For an address, whether the kernel writes through it.
    written: Option<bool>,
}

pub struct Call<'u> {
    function: &'u str,
    arguments: &'u [Argument],
    afterwards: Option<&'u str>,
    /// Called first, if that saves short calls from asking the system about a pointer.
    gate: Option<Box<Call<'u>>>,
    variables: &'u [Variable],
    splice_points: &'u SplicePoints,
    pub start: &'u Location,
    pub end: &'u End,
    guards: Vec<&'u Expr>,
    /// The scalars whose values the glue needs, each with its first word.
    values: Vec<(VarId, usize)>,
    words: Vec<Word>,
    conditions: Vec<&'u Condition>,
    undeclared: BTreeSet<&'u String>,
}

/// The variables that the statements in `range` write.
fn written(nodes: &[Node], range: &Range<usize>, found: &mut BTreeSet<VarId>) {
    for node in nodes {
        if range.contains(&node.span.start) {
            node.walk_variables(&mut |variable, write| found.extend(write.then_some(variable)));
        } else {
            node.lists().into_iter().for_each(|list| written(list, range, found));
        }
    }
}

impl<'u> Call<'u> {
    pub fn new(unit: &'u Unit, site: &'u Site) -> Option<Call<'u>> {
        let (region, splice_points) = (unit.regions.get(site.region)?, unit.splice_points.get(site.region)?);
        let range = site.span.start..site.span.end;
        let (list, start, hidden) = splice_points.starts.get(&range.start).filter(|_| !range.is_empty())?;
        let end = splice_points.ends.get(&(*list, range.end))?;
        if unit.splits_card(start, end) || (end.ends_outer_loop && site.afterwards.is_some()) {
            return None;
        }
        let (variables, mut changed) = (&region.variables[..], BTreeSet::new());
        written(&region.body, &range, &mut changed);
        let (mut guards, mut steady) = (Vec::new(), BTreeSet::new());
        for (_, guard) in splice_points.guards.iter().filter(|(at, _)| range.contains(at)) {
            guard.walk_places(&mut |place| _ = steady.insert(place.variable));
            guards.extend((!guards.contains(&guard)).then_some(guard));
        }
        let frozen: BTreeSet<VarId> =
            splice_points.frozen.iter().filter(|(at, _)| range.contains(at)).map(|pair| pair.1).collect();
        if !(steady.is_disjoint(&changed) && frozen.is_disjoint(&changed)) {
            return None;
        }
        let used = region.used_at_once(site.span);
        let followed = Vec::from_iter(used.iter().flat_map(|id| &splice_points.passing[id.0].conditions));
        let call = |function, arguments: &'u [Argument], guards, mut steady: BTreeSet<VarId>| {
            let (afterwards, gate, values, words, conditions, undeclared) = Default::default();
            let mut call = Call {
                function,
                arguments,
                afterwards,
                gate,
                variables,
                splice_points,
                start,
                end,
                guards,
                values,
                words,
                conditions,
                undeclared,
            };
            for &argument in arguments {
                match argument {
                    Argument::Value(id) => _ = steady.insert(id),
                    Argument::Address(id) => call.pass(id, Some(changed.contains(&id)))?,
                }
            }
            for id in steady {
                call.values.push((id, call.words.len()));
                call.pass(id, None)?;
            }
            frozen.iter().try_for_each(|&id| call.name(id))?;
            call.conditions
                .retain(|condition| matches!(condition, Condition::Holds(_)) || !followed.contains(condition));
            call.conditions.iter().all(|condition| !matches!(condition, Condition::Followed(_))).then_some(call)
        };
        let mut whole = call(&site.function, &site.arguments, guards, steady)?;
        let gate =
            site.gate.as_ref().and_then(|gate| call(&gate.function, &gate.arguments, Vec::new(), BTreeSet::new()));
        let spares = |gate: &Call| whole.probes().any(|probe| !gate.conditions.contains(&probe));
        whole.gate = gate.filter(spares).map(Box::new);
        whole.afterwards = site.afterwards.as_deref();
        let text = whole.prologue("").concat();
        hidden
            .iter()
            .all(|name| !text.contains(&format!(" {name}(")) && !text.contains(&format!("({name}(")))
            .then_some(whole)
    }

    fn probes(&self) -> impl Iterator<Item = &'u Condition> {
        self.conditions.iter().copied().filter(|condition| matches!(condition, Condition::Readable(_)))
    }

    /// Notes what it takes to spell a variable.
    fn name(&mut self, id: VarId) -> Option<()> {
        let (passing, spelling) = (self.splice_points.passing.get(id.0)?, self.variables.get(id.0)?.spelling.as_ref()?);
        for condition in &passing.conditions {
            self.conditions.extend((!self.conditions.contains(&condition)).then_some(condition));
        }
        self.undeclared.extend(passing.is_undeclared.then_some(spelling));
        Some(())
    }

    fn pass(&mut self, id: VarId, written: Option<bool>) -> Option<()> {
        self.name(id)?;
        let (passing, variable) = (&self.splice_points.passing[id.0], &self.variables[id.0]);
        let word =
            |spelling: &String, ty, written| Word { spelling: spelling.clone(), ty, logical: passing.logical, written };
        let spelling = variable.spelling.as_ref()?;
        match &passing.origin {
            Origin::Plain => self.words.push(word(spelling, variable.ty, written)),
            Origin::Bound => self.words.push(word(spelling, Type::INDEX, None)),
            Origin::Stride { next, element, .. } => {
                self.words.extend([spelling, next].map(|spelling| word(spelling, *element, Some(false))));
            }
        }
        Some(())
    }

    fn interface(&self) -> Vec<String> {
        let dummies: String = (0..self.words.len()).map(|k| format!(", a{k}")).collect();
        let mut lines = vec![format!("  pure subroutine {}_call(done{dummies}) bind(c)", self.function)];
        lines.extend(["    use, intrinsic :: iso_c_binding".into(), "    integer(c_int), intent(out) :: done".into()]);
        for (k, word) in self.words.iter().enumerate() {
            let how = match word.written {
                None => "value",
                Some(false) => "target, intent(in)",
                Some(true) => "target, intent(inout)",
            };
            lines.push(format!("    {}, {how} :: a{k}", fortran_type(word)));
        }
        lines.push("  end subroutine".into());
        lines
    }

    fn statement(&self) -> String {
        let actuals: String = self.words.iter().map(|word| format!(", {}", word.spelling)).collect();
        format!("call {}_call(stayput_done{actuals})", self.function)
    }

    /// The statements before the site's own. `skip` jumps over those.
    pub fn prologue(&self, skip: &str) -> Vec<String> {
        // gfortran would make a name local to the block if it met it there first.
        let mut lines: Vec<String> =
            self.undeclared.iter().map(|name| format!("if (kind({name}) < 0) continue")).collect();
        let has_probes = self.probes().next().is_some();
        lines.push("block".into());
        lines.extend(has_probes.then(|| "use, intrinsic :: iso_c_binding, only: stayput_address => c_loc".into()));
        lines.push("interface".into());
        lines.extend(self.gate.iter().flat_map(|gate| gate.interface()).chain(self.interface()));
        lines.extend(PROBE.lines().filter(|_| has_probes).map(String::from));
        lines.extend(["end interface", "integer(4) :: stayput_done"].map(String::from));
        let test = |condition: &&Condition| match condition {
            Condition::Holds(text) => format!("if ({text}) then"),
            Condition::Readable(object) | Condition::Followed(object) => {
                format!("if (stayput_is_readable(stayput_address({object}), storage_size({object}, 8) / 8) /= 0) then")
            }
        };
        let early = self.gate.as_ref().map_or(&[][..], |gate| &gate.conditions);
        let late = Vec::from_iter(self.conditions.iter().filter(|condition| !early.contains(condition)).map(test));
        let depth = early.len() + usize::from(self.gate.is_some()) + late.len();
        lines.extend(early.iter().map(test));
        lines.extend(self.gate.iter().flat_map(|gate| [gate.statement(), "if (stayput_done /= 0) then".into()]));
        lines.extend(late);
        let records = self.arguments.iter().flat_map(|argument| match argument {
            Argument::Address(id) => &self.splice_points.passing[id.0].records[..],
            Argument::Value(_) => &[],
        });
        let records: Vec<String> = records.cloned().collect();
        let [before, after] = if records.is_empty() { Default::default() } else { Handover::frame(&records) };
        lines.extend([before, vec![self.statement()], after].concat());
        lines.push(format!("if (stayput_done /= 0) {skip}"));
        lines.extend(vec!["end if".into(); depth]);
        lines.push("end block".into());
        lines
    }

    /// The statements after the site's own, which the jump skips too.
    pub fn epilogue(&self) -> Vec<String> {
        self.afterwards.map(bare_call).unwrap_or_default()
    }

    pub fn glue(&self) -> String {
        let parameter = |(k, word): (usize, &Word)| match word.written {
            Some(_) => format!(", const char *a{k}"),
            None => format!(", {} a{k}", c_type(word.ty)),
        };
        let parameters: String = self.words.iter().enumerate().map(parameter).collect();
        let (mut body, mut tests) = (String::new(), Vec::new());
        for &(VarId(id), k) in &self.values {
            let value = match self.splice_points.passing[id].origin {
                Origin::Plain => format!("a{k}"),
                Origin::Bound => {
                    tests.push(format!("v{id} == a{k}"));
                    format!("(int)a{k}")
                }
                Origin::Stride { element, .. } => {
                    tests.push(format!("((long)a{} - (long)a{k}) % {} == 0", k + 1, element.bytes()));
                    format!("((long)a{} - (long)a{k}) / {}", k + 1, element.bytes())
                }
            };
            body += &format!("    const {} v{id} = {value};\n", c_type(self.variables[id].ty));
        }
        let numbered =
            |(id, variable): (usize, &Variable)| Variable { name: format!("(long)v{id}"), ..variable.clone() };
        let numbered: Vec<Variable> = self.variables.iter().enumerate().map(numbered).collect();
        tests.extend(self.guards.iter().map(|guard| format!("({})", guard.text(&numbered))));
        let mut addresses = 0..;
        let argument = |argument: &Argument| match argument {
            Argument::Value(id) => format!("v{}", id.0),
            Argument::Address(_) => format!("a{}", addresses.next().unwrap_or_default()),
        };
        let (function, arguments) = (self.function, self.arguments.iter().map(argument).collect::<Vec<_>>());
        tests.push(format!("{function}({})", arguments.join(", ")));
        let head = format!("__attribute__((visibility(\"hidden\"))) void {function}_call(int *done{parameters})");
        let gate = self.gate.as_ref().map_or(String::new(), |gate| gate.glue());
        format!("{gate}\n{head} {{\n{body}    *done = {};\n}}\n", tests.join(" &&\n            "))
    }
}

/// The name of a real type in C, with `_` for its blanks.
fn real_name(precision: Precision) -> &'static str {
    ["float", "double", "long_double"][precision as usize]
}

fn fortran_type(word: &Word) -> String {
    match word.ty {
        ty if word.logical => format!("logical({})", ty.bytes()),
        Type::Real(precision) => format!("real(c_{})", real_name(precision)),
        Type::Complex(precision) => format!("complex(c_{}_complex)", real_name(precision)),
        ty => format!("integer(c_int{}_t)", 8 * ty.bytes()),
    }
}

fn c_type(ty: Type) -> String {
    match ty {
        Type::Real(precision) => real_name(precision).replace('_', " "),
        Type::Complex(precision) => format!("{} _Complex", c_type(Type::Real(precision))),
        _ => format!("__INT{}_TYPE__", 8 * ty.bytes()),
    }
}
