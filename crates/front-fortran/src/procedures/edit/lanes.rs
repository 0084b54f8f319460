//! Updates that are put off: what takes their place, and what a shared loop needs for their lanes.
//!
//! A lane's memory is seen through a pointer to a record of one long array. That has no descriptor, so gfortran knows
//! its stride, and the loop that fills it can run in vectors.

use super::shared_loop::Sharing;
use super::spelling::inquiring;
use super::{Editor, stale};
use crate::Error;
use crate::procedures::reduction_sites::Reduction;
use crate::procedures::types::Type;
use crate::procedures::updates::UpdateAnchor;
use ir::{Class, Entry, MARK_MASK, MARK_SHIFT, Method, SiteId};

const WORD: Type = Type::Integer(8);
/// The types as which a log is seen.
const IN_LOG: [Type; 3] = [WORD, Type::Real(8), Type::Real(4)];

/// A type as part of a name.
fn word(ty: &Type) -> String {
    ty.spelling().replace(['(', ')'], "")
}

fn types_of(entry: Entry) -> Vec<Type> {
    match entry {
        Entry::Number(Class::Real, bytes) => vec![Type::Real(bytes as u8)],
        Entry::Number(_, bytes) => vec![Type::Integer(bytes as u8)],
        Entry::Addition => IN_LOG.into(),
    }
}

/// Of each part of a sum's terms.
fn part_type(anchor: &UpdateAnchor) -> Type {
    match (anchor.method, anchor.target.class) {
        (Method::Sum { bytes, .. }, Class::Real | Class::Complex) => Type::Real(bytes as u8),
        _ => WORD,
    }
}

/// The tagged address of a part of a sum's target.
fn address(anchor: &UpdateAnchor, part: usize) -> String {
    format!(
        "loc({}) + {}_8",
        anchor.targets[0],
        anchor.method.tag(&anchor.target) + part as i64 * anchor.target.part_bytes() as i64
    )
}

/// A module may bring in a `loc` of its own. No scope around a sum mentions that name.
fn with_loc(statements: String) -> String {
    format!("block\nintrinsic loc\n{statements}\nend block")
}

impl Sharing<'_> {
    fn view(&self, k: usize, ty: &Type) -> String {
        format!("{}_lane{k}_{}%at", self.prefix, word(ty))
    }

    /// The fields of lane `k`'s `stayput_buffer`, from 1.
    fn field(&self, k: usize, number: usize) -> String {
        format!("{}_lane{k}%at({number})", self.prefix)
    }

    fn count(&self, k: usize) -> String {
        format!("{}_count{k}", self.prefix)
    }

    /// Points the views of lane `k` at the buffer that `call` gives, and reads its count and a log's marks.
    fn bind(&mut self, k: usize, call: String) -> String {
        let mut text =
            "block\nuse, intrinsic :: iso_c_binding, only: c_f_pointer, c_null_ptr\nintrinsic transfer\n".to_owned();
        let is_log = self.shared.lanes[k].entry == Entry::Addition;
        let marks = is_log.then(|| ("marks".into(), Type::Integer(1), self.field(k, 4)));
        let views = types_of(self.shared.lanes[k].entry)
            .into_iter()
            .map(|ty| (format!("lane{k}_{}", word(&ty)), ty, self.field(k, 3)));
        for (name, ty, address) in
            Vec::from_iter([(format!("lane{k}"), WORD, call)].into_iter().chain(views).chain(marks))
        {
            let record = format!("stayput_lane_of_{}", word(&ty));
            self.types.push(format!("type {record}\n{} :: at(67108864)\nend type", ty.spelling()));
            let name = self.new_variable(&format!("type({record}), pointer"), &name, "");
            text += &format!("call c_f_pointer(transfer({address}, c_null_ptr), {name})\n");
        }
        for (name, number) in [("has_marks", 4), ("limit", 5)].into_iter().filter(|_| is_log) {
            text += &format!("{} = {}\n", self.new_variable("integer(8)", name, ""), self.field(k, number));
        }
        format!("{text}end block\n{} = {}", self.new_variable("integer(8)", &format!("count{k}"), ""), self.field(k, 1))
    }

    /// The statements of all lanes: before the team, before and after each chunk, and after the team.
    pub(super) fn lanes(&mut self) -> Result<[Vec<String>; 4], Error> {
        let (mut all, handle): ([Vec<String>; 4], _) = (Default::default(), format!("{}_loop", self.prefix));
        for (k, lane) in self.shared.lanes.iter().enumerate() {
            all[1].push(self.bind(k, format!("stayput_loop_lane({k}_4)")));
            all[2].extend((!lane.is_checked).then(|| format!("{} = {}", self.field(k, 1), self.count(k))));
            all[3].push(self.bind(k, format!("stayput_loop_gathered({handle}, {k}_4)")));
            let Some((private, offset)) = lane.total else { continue };
            let (name, ty) = self.scalar(private)?;
            let total = self.new_variable(&ty, &format!("total{}", k - usize::from(offset > 0)), "");
            all[0].extend((offset == 0).then(|| format!("{total} = {name}")));
            all[0].push(inquiring("", &format!("call stayput_loop_aim({handle}, {k}_4, loc({total}) + {offset}_8)")));
            all[3].push(format!("if ({} /= 0) {name} = {total}", self.count(k)));
        }
        for (site, &first) in &self.shared.deferred {
            let anchor = self.updates.get(site).ok_or_else(stale)?;
            if matches!(anchor.method, Method::Selection { .. }) {
                all[3].extend(self.selection(anchor, first as usize));
            }
        }
        Ok(all)
    }

    /// Runs a selection on the candidates that are left.
    fn selection(&mut self, anchor: &UpdateAnchor, first: usize) -> Vec<String> {
        let (at, count) = (self.new_variable("integer(8)", "entry", ""), self.count(first));
        let view = |k: usize| self.view(first + k, &types_of(self.shared.lanes[first + k].entry)[0]);
        let takes = Vec::from_iter(
            anchor.targets.iter().enumerate().map(|(k, target)| format!("{target} = {}({at})", view(k))),
        );
        let (all, key) = (format!("{}(1:{count})", view(0)), &anchor.targets[0]);
        let (opening, closing) = match self.reduction() {
            Some(Reduction { intrinsic, .. }) if takes.len() == 1 => {
                return vec![format!("{key} = {intrinsic}({all})")];
            }
            Some(Reduction { intrinsic, .. }) => {
                let none = anchor.targets[1..].iter().map(|target| format!("{target} = 0\n")).collect::<String>();
                (format!("{none}{at} = {intrinsic}({all}, 1)\nif ({at} > 0) then"), "end if")
            }
            None => (
                format!("do {at} = 1, {count}\nif ({}({at}) {} {key}) then", view(0), anchor.original),
                "end if\nend do",
            ),
        };
        [vec![opening], takes, vec![closing.into()]].concat()
    }

    /// `stores` fill the entry of lane `k` that its count then has.
    fn append(&self, k: usize, stores: Vec<String>) -> Vec<String> {
        let (count, kept) = (self.count(k), self.field(k, 1));
        if !self.shared.lanes[k].is_checked {
            return [vec![format!("{count} = {count} + 1")], stores].concat();
        }
        let check = format!("if ({kept} >= {}) call stayput_loop_spill({k}_4)", self.field(k, 2));
        [vec![check, format!("{count} = {kept} + 1")], stores, vec![format!("{kept} = {count}")]].concat()
    }

    /// Adds `term` to a part of a sum at once if the marks allow that, and otherwise appends it to the log, lane `k`.
    fn log(&mut self, k: usize, anchor: &UpdateAnchor, part: usize, term: &str) -> Vec<String> {
        let (count, ty, prefix) = (self.count(k), part_type(anchor), self.prefix.clone());
        let [to, mark] = ["to", "mark"].map(|name| self.new_variable("integer(8)", name, ""));
        let stores = vec![
            format!("{}(2 * {count} - 1) = {to}", self.view(k, &WORD)),
            format!("{}({} * (2 * {count} - 1) + 1) = {term}", self.view(k, &ty), 8 / ty.alignment()),
        ];
        let (locate, append) = (with_loc(format!("{to} = {}", address(anchor, part))), self.append(k, stores));
        if anchor.target.class == Class::Complex {
            return [vec![locate], append].concat();
        }
        let target = &anchor.targets[0];
        let test = format!(
            "{mark} = 128\nblock\nintrinsic iand, shiftr\n\
             if ({prefix}_has_marks /= 0) {mark} = {prefix}_marks%at(1 + iand(shiftr({to}, {MARK_SHIFT}), {MARK_MASK}_8))\n\
             end block\nif ({mark} <= {prefix}_limit) then\n{target} = {target} + {term}\nelse"
        );
        [vec![locate, test], append, vec!["end if".into()]].concat()
    }

    /// What takes the place of an update in the copy.
    pub(super) fn deferred(&mut self, site: SiteId) -> Result<Vec<String>, Error> {
        let (anchor, first) = self.updates.get(&site).zip(self.shared.deferred.get(&site)).ok_or_else(stale)?;
        let (first, lanes, ty) = (*first as usize, &self.shared.lanes, part_type(anchor));
        let Method::Sum { parts, bytes, .. } = anchor.method else {
            let store = |(k, (value, _)): (usize, &(String, bool))| {
                format!("{}({}) = {value}", self.view(k, &types_of(lanes[k].entry)[0]), self.count(first))
            };
            return Ok(self.append(first, (first..).zip(&anchor.values).map(store).collect()));
        };
        let term = self.new_variable(&ty.spelling(), &format!("term_{}", word(&ty)), "");
        let mut all = Vec::new();
        for (value, subtracts) in &anchor.values {
            let mut values = vec![value.clone()];
            if parts > 1 {
                let whole = self.new_variable(&format!("complex({bytes})"), &format!("term_complex{bytes}"), "");
                all.push(format!("{whole} = {value}"));
                values = vec![format!("{whole}%re"), format!("{whole}%im")];
            }
            for (part, value) in values.into_iter().enumerate() {
                all.push(format!("{term} = {value}"));
                all.extend(subtracts.then(|| format!("if ({term} == {term}) {term} = -{term}")));
                all.extend(if lanes[first].entry == Entry::Addition {
                    self.log(first, anchor, part, &term)
                } else {
                    self.append(
                        first + part,
                        vec![format!("{}({}) = {term}", self.view(first + part, &ty), self.count(first + part))],
                    )
                });
            }
        }
        Ok(match &anchor.elements {
            Some(elements) => self.over_elements(elements, None, all),
            None => all,
        })
    }
}

impl Editor<'_> {
    /// Lets a sum be put off from within a call. It needs no variable, which might be static.
    pub(super) fn make_deferrable(&mut self, site: SiteId, number: u32) -> Result<(), Error> {
        let anchor = self.lowering.anchors.updates.get(&site).ok_or_else(stale)?;
        let (ty, scope) = (part_type(anchor), self.lowering.scopes.procedure(anchor.scope));
        let (function, parts) = match (&ty, anchor.target.class) {
            (Type::Real(kind), Class::Complex) => (
                if *kind == 4 { "float" } else { "double" },
                vec![format!("real(stayput_term, {kind})"), format!("aimag(cmplx(stayput_term, kind={kind}))")],
            ),
            (Type::Real(kind), _) => {
                (if *kind == 4 { "float" } else { "double" }, vec![format!("real(stayput_term, {kind})")])
            }
            _ => ("long", vec!["int(stayput_term, 8)".into()]),
        };
        let name = format!("stayput_loop_defer_{function}");
        let dummies = format!(
            "integer(8), value, target :: to\n{}, value :: term\ninteger(4), value :: subtracts",
            ty.spelling()
        );
        self.declare(
            scope,
            format!(
                "interface\nsubroutine {name}(to, term, subtracts) bind(c)\n{dummies}\nend subroutine\nend interface"
            ),
        );
        let test = "pure integer(4) function stayput_loop_defers(number) bind(c)\ninteger(4), value :: number";
        self.declare(scope, format!("interface\n{test}\nend function\nend interface"));
        let mut lines = vec![format!("if (stayput_loop_defers({number}_4) /= 0) then")];
        for (value, subtracts) in &anchor.values {
            let head = format!("associate (stayput_term => ({value}), stayput_to => {})", address(anchor, 0));
            let call = |(k, part): (u64, &String)| {
                format!(
                    "call {name}(stayput_to + {}, {part}, {}_4)",
                    k * anchor.target.part_bytes(),
                    u8::from(*subtracts)
                )
            };
            let calls = Vec::from_iter((0..).zip(&parts).map(call)).join("\n");
            lines.push(with_loc(format!(
                "{head}\nblock\nintrinsic aimag, cmplx, int, real\n{calls}\nend block\nend associate"
            )));
        }
        lines.push(format!("else\n{}\nend if", anchor.original));
        self.additions.deferrable.insert(anchor.rows.start, (lines, anchor.is_inline));
        Ok(())
    }
}
