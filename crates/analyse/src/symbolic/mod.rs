//! Integers and addresses as polynomials. What is no sum or product is an *atom*, and equal atoms have equal values
//! within one pass of the loops that they vary with.

mod poly;

pub use poly::{AtomId, Poly};

use crate::{ObjectId, ProcedureId};
use ir::{Class, Op};
use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

/// In [`crate::Trace::nests`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// Of an object that exists before the loop.
    Address(ObjectId),
    /// The address of memory that belongs to one iteration: a variable, with the number of its call; or an allocation.
    Local(Option<ObjectId>, u32),
    Constant,
    Procedure(ProcedureId),
    /// What memory holds when the loop begins.
    Load {
        address: Poly,
        class: Class,
        bytes: u64,
        field: Option<u64>,
    },
    Counter(LoopId),
    /// The value of one of [`crate::Nest::carried`] when a pass begins.
    Carried(LoopId, usize),
    Binary(Op, Poly, Poly),
    Wrap {
        value: Poly,
        bits: u8,
        signed: bool,
    },
    Select(Poly, Poly, Poly),
    Within(Poly, Poly, Poly),
    Unknown {
        number: u32,
        is_pointer: bool,
    },
}

impl Atom {
    pub fn parts(&self) -> Vec<&Poly> {
        match self {
            Atom::Load { address: a, .. } | Atom::Wrap { value: a, .. } => vec![a],
            Atom::Binary(_, a, b) => vec![a, b],
            Atom::Select(a, b, c) | Atom::Within(a, b, c) => vec![a, b, c],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Facts {
    loops: BTreeSet<LoopId>,
    is_pointer: bool,
    is_unknown: bool,
}

#[derive(Debug, Default)]
pub struct Atoms {
    all: Vec<(Atom, Facts)>,
    ids: HashMap<Atom, AtomId>,
}

impl Index<AtomId> for Atoms {
    type Output = Atom;

    fn index(&self, id: AtomId) -> &Atom {
        &self.all[id.0 as usize].0
    }
}

impl Atoms {
    pub(crate) fn intern(&mut self, atom: Atom) -> AtomId {
        if let Some(id) = self.ids.get(&atom) {
            return *id;
        }
        let mut facts = Facts::default();
        for inner in atom.parts().into_iter().flat_map(Poly::atoms) {
            facts.loops.extend(&self.facts(inner).loops);
            facts.is_unknown |= self.facts(inner).is_unknown;
        }
        match &atom {
            Atom::Address(_) => facts.is_pointer = true,
            Atom::Local(..) | Atom::Constant | Atom::Procedure(_) => {
                (facts.is_pointer, facts.is_unknown) = (true, true)
            }
            Atom::Load { class, .. } => facts.is_pointer = *class == Class::Pointer,
            Atom::Select(_, a, b) => facts.is_pointer = self.split(a).or(self.split(b)).is_some(),
            Atom::Counter(id) | Atom::Carried(id, _) => _ = facts.loops.insert(*id),
            Atom::Unknown { is_pointer, .. } => (facts.is_pointer, facts.is_unknown) = (*is_pointer, true),
            _ => {}
        }
        let id = AtomId(self.all.len() as u32);
        self.ids.insert(atom.clone(), id);
        self.all.push((atom, facts));
        id
    }

    pub(crate) fn poly(&mut self, atom: Atom) -> Poly {
        self.intern(atom).into()
    }

    /// A new value, which may differ in each pass of `loops`.
    pub(crate) fn unknown(&mut self, is_pointer: bool, loops: impl IntoIterator<Item = LoopId>) -> AtomId {
        let id = self.intern(Atom::Unknown { number: self.all.len() as u32, is_pointer });
        self.all[id.0 as usize].1.loops.extend(loops);
        id
    }

    fn facts(&self, id: AtomId) -> &Facts {
        &self.all[id.0 as usize].1
    }

    /// The loops in whose passes it may differ, other than through the bounds of counters.
    pub fn loops(&self, id: AtomId) -> &BTreeSet<LoopId> {
        &self.facts(id).loops
    }

    pub fn varies_with(&self, poly: &Poly, id: LoopId) -> bool {
        poly.atoms().any(|atom| self.loops(atom).contains(&id))
    }

    /// Whether any part of it cannot be computed before the loop runs.
    pub fn is_unknown(&self, poly: &Poly) -> bool {
        poly.atoms().any(|atom| self.facts(atom).is_unknown)
    }

    /// Whether it is known when the loop begins, and stays so.
    pub fn is_invariant(&self, poly: &Poly) -> bool {
        poly.atoms().all(|atom| self.loops(atom).is_empty() && !self.facts(atom).is_unknown)
    }

    /// An address as a pointer and an offset. None if it is no such sum.
    pub fn split(&self, address: &Poly) -> Option<(AtomId, Poly)> {
        let mut pointers = address.atoms().filter(|atom| self.facts(*atom).is_pointer);
        let base = pointers.next().filter(|base| address.coefficient(*base) == 1.into())?;
        pointers.next().is_none().then(|| (base, address - &base.into()))
    }

    /// Whether `test` holds for any atom in `poly`, at any depth.
    pub fn any(&self, poly: &Poly, test: &mut dyn FnMut(AtomId) -> bool) -> bool {
        let (mut seen, mut rest) = (BTreeSet::new(), Vec::from_iter(poly.atoms()));
        while let Some(atom) = rest.pop() {
            if seen.insert(atom) {
                if test(atom) {
                    return true;
                }
                rest.extend(self[atom].parts().into_iter().flat_map(Poly::atoms));
            }
        }
        false
    }

    pub(crate) fn binary(&mut self, op: Op, a: Poly, b: Poly) -> Poly {
        let folded = a.as_constant().zip(b.as_constant()).and_then(|(a, b)| op.apply(a, b));
        let difference = (&a - &b).as_constant();
        match (op, b.as_constant(), difference) {
            _ if let Some(value) = folded => value.into(),
            (Op::Offset | Op::Add, ..) => &a + &b,
            (Op::Subtract, ..) => &a - &b,
            (Op::Multiply, ..) if a.can_multiply(&b) => &a * &b,
            (Op::ShiftLeft, Some(bits @ 0..62), _) => a.times(1 << bits),
            (Op::Divide, Some(divisor @ 1..), _) if a.divisor().is_multiple_of(divisor.unsigned_abs()) => {
                a.divided(divisor)
            }
            (Op::Less | Op::Equal, _, Some(gap)) => op.apply(gap, 0).unwrap_or_default().into(),
            (Op::Minimum | Op::Maximum, _, Some(gap)) => &b + &op.apply(gap, 0).unwrap_or_default().into(),
            _ => self.poly(Atom::Binary(op, a, b)),
        }
    }

    pub(crate) fn wrap(&mut self, value: Poly, bits: u8, signed: bool) -> Poly {
        let spare = 64 - u32::from(bits.clamp(1, 64));
        match value.as_constant() {
            Some(number) if signed => ((number << spare) >> spare).into(),
            Some(number) if spare > 0 || number >= 0 => (((number << spare) as u64 >> spare) as i64).into(),
            _ if signed && spare == 0 => value,
            _ => self.poly(Atom::Wrap { value, bits, signed }),
        }
    }

    /// What both choices have in common stays outside, so `c ? i + 1 : i` is `i + (c ? 1 : 0)`.
    pub(crate) fn select(&mut self, condition: &Poly, then: Poly, otherwise: Poly) -> Poly {
        if let Some(holds) = condition.as_constant() {
            return if holds != 0 { then } else { otherwise };
        }
        if then == otherwise {
            return then;
        }
        // The lesser of two is bounded by both, which the range of a choice would not show.
        if let Some(Atom::Binary(Op::Less, a, b)) = condition.as_atom().map(|atom| self[atom].clone())
            && self.split(&a).is_none()
        {
            match (a == then && b == otherwise, b == then && a == otherwise) {
                (true, _) => return self.binary(Op::Minimum, a, b),
                (_, true) => return self.binary(Op::Maximum, a, b),
                _ => {}
            }
        }
        let bases = [&then, &otherwise].map(|choice| self.split(choice).map(|(base, _)| base));
        let common = if bases[0] == bases[1] { then.common(&otherwise) } else { 0.into() };
        &self.poly(Atom::Select(condition.clone(), &then - &common, &otherwise - &common)) + &common
    }

    /// For dumps and tests. `name` spells an object.
    pub fn show(&self, poly: &Poly, name: &dyn Fn(ObjectId) -> String) -> String {
        let show = |part: &Poly| self.show(part, name);
        let atom = |id: &AtomId| match &self[*id] {
            Atom::Address(object) => format!("&{}", name(*object)),
            Atom::Load { address, .. } => match address.as_atom().map(|atom| &self[atom]) {
                Some(Atom::Address(object)) => name(*object),
                _ => format!("[{}]", show(address)),
            },
            Atom::Counter(id) => format!("#{}", id.0),
            Atom::Carried(id, k) => format!("#{}.{k}", id.0),
            Atom::Binary(op, a, b) => format!("{op:?}({}, {})", show(a), show(b)),
            Atom::Wrap { value, .. } | Atom::Within(value, ..) => format!("({})", show(value)),
            Atom::Select(condition, a, b) => format!("({} ? {} : {})", show(condition), show(a), show(b)),
            Atom::Local(..) | Atom::Constant | Atom::Procedure(_) | Atom::Unknown { .. } => "?".into(),
        };
        let term = |(factors, coefficient): (&[AtomId], i64)| {
            let number = (coefficient != 1).then(|| coefficient.to_string());
            number.into_iter().chain(factors.iter().map(atom)).collect::<Vec<_>>().join("*")
        };
        let constant = (poly.constant() != 0 || poly.as_constant().is_some()).then(|| poly.constant().to_string());
        poly.terms().map(term).chain(constant).collect::<Vec<_>>().join(" + ")
    }
}
