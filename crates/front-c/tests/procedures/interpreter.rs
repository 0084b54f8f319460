//! Runs a unit that has no reals. It fails on a byte without a value, and on a value that its place or its `Within` does
//! not allow.

use ir::{Class, Counted, Expr, Kind, Label, Op, Place, Procedure, Statement, Storage, Unit, VarId};
use std::collections::HashMap;

/// The addresses of procedures are below those of data.
const DATA: i128 = 1 << 20;

struct Machine<'u> {
    unit: &'u Unit,
    /// None where nothing is known.
    memory: Vec<Option<u8>>,
    addresses: HashMap<VarId, i128>,
    lines: Vec<String>,
}

enum Jump {
    To(Label),
    Return,
}

/// The two numbers of each call of `printf`, from `main` on.
pub fn run(unit: &Unit) -> Vec<String> {
    let mut machine = Machine { unit, memory: Vec::new(), addresses: HashMap::new(), lines: Vec::new() };
    for (k, variable) in unit.variables.iter().enumerate().filter(|(_, own)| own.storage != Storage::Automatic) {
        machine.allocate(VarId(k as u32), variable.bytes.unwrap_or(0), Some(0));
    }
    machine.list(&unit.initialisers, None);
    machine.call(unit.procedures.iter().find(|own| own.name == "main").unwrap(), Vec::new());
    machine.lines
}

fn holds(statement: &Statement, label: Label) -> bool {
    let mut found = false;
    statement.walk(&mut |own| found |= matches!(own.kind, Kind::Label(own) if own == label));
    found
}

fn wrap(value: i128, bits: u32, signed: bool) -> i128 {
    let high = value << (128 - bits);
    if signed { high >> (128 - bits) } else { (high as u128 >> (128 - bits)) as i128 }
}

impl Machine<'_> {
    fn allocate(&mut self, id: VarId, bytes: u64, content: Option<u8>) {
        self.addresses.insert(id, DATA + self.memory.len() as i128);
        self.memory.extend(vec![content; bytes as usize + 1]);
    }

    fn span(&self, place: &Place) -> std::ops::Range<usize> {
        let start = (wrap(self.value(&place.address).unwrap(), 64, true) - DATA) as usize;
        start..start + place.bytes as usize
    }

    fn value(&self, expr: &Expr) -> Option<i128> {
        Some(match expr {
            Expr::Integer(value) => (*value).into(),
            Expr::Address(id) => self.addresses[id],
            Expr::Procedure(symbol) => self.unit.procedures.iter().position(|own| own.symbol == *symbol)? as i128 + 1,
            Expr::Load(place) => {
                let bytes = &self.memory[self.span(place)];
                let bits = bytes.iter().rev().try_fold(0, |high, byte| Some(high << 8 | i128::from((*byte)?)))?;
                wrap(bits, 8 * place.bytes as u32, place.class == Class::Signed)
            }
            Expr::Binary(op, a, b) => match (op, self.value(a)?, self.value(b)?) {
                (Op::Offset, a, b) => wrap(a + b, 64, true),
                (Op::Add, a, b) => a + b,
                (Op::Subtract, a, b) => a - b,
                (Op::Multiply, a, b) => a.wrapping_mul(b),
                (Op::Divide, a, b) => a / b,
                (Op::Remainder, a, b) => a % b,
                (Op::Minimum, a, b) => a.min(b),
                (Op::Maximum, a, b) => a.max(b),
                (Op::ShiftLeft, a, b) => a << b,
                (Op::ShiftRight, a, b) => a >> b,
                (Op::And, a, b) => a & b,
                (Op::Or, a, b) => a | b,
                (Op::Xor, a, b) => a ^ b,
                (Op::Less, a, b) => (a < b).into(),
                (Op::Equal, a, b) => (a as u64 == b as u64).into(),
            },
            Expr::Wrap { value, bits, signed } => wrap(self.value(value)?, (*bits).into(), *signed),
            Expr::Select(test, a, b) => self.value(if self.value(test)? as u64 != 0 { a } else { b })?,
            Expr::Within(value, least, greatest) => {
                let value = self.value(value)?;
                assert!((self.value(least)?..=self.value(greatest)?).contains(&value), "{expr:?}");
                value
            }
            Expr::Escape(pointer) => self.value(pointer)?,
            Expr::Constant | Expr::Real { .. } => return None,
        })
    }

    /// The bytes of a value, for a place of its type.
    fn bytes(&self, value: &Expr, place: &Place) -> Vec<Option<u8>> {
        match value {
            Expr::Load(source) if source.class == Class::Bytes => self.memory[self.span(source)].to_vec(),
            _ => encode(self.value(value), place),
        }
    }

    fn store(&mut self, place: &Place, bytes: Vec<Option<u8>>) {
        let span = self.span(place);
        self.memory[span].copy_from_slice(&bytes);
    }

    fn call(&mut self, procedure: &Procedure, arguments: Vec<Vec<Option<u8>>>) -> Option<Vec<Option<u8>>> {
        let outer = self.addresses.clone();
        procedure.locals.iter().for_each(|&id| self.allocate(id, self.unit[id].bytes.unwrap_or(0), None));
        procedure.parameters.iter().zip(arguments).for_each(|(place, bytes)| self.store(place, bytes));
        assert!(!matches!(self.list(&procedure.body, None), Some(Jump::To(_))));
        let result = procedure.result.as_ref().map(|place| self.memory[self.span(place)].to_vec());
        self.addresses = outer;
        result
    }

    /// Runs `list`, from `entry` if there is one.
    fn list(&mut self, list: &[Statement], mut entry: Option<Label>) -> Option<Jump> {
        let mut next = 0;
        loop {
            if let Some(label) = entry {
                let Some(found) = list.iter().position(|own| holds(own, label)) else { return Some(Jump::To(label)) };
                next = found;
            }
            match self.statement(list.get(next)?, entry.take()) {
                Some(Jump::To(label)) => entry = Some(label),
                Some(Jump::Return) => return Some(Jump::Return),
                None => next += 1,
            }
        }
    }

    fn statement(&mut self, statement: &Statement, entry: Option<Label>) -> Option<Jump> {
        match &statement.kind {
            Kind::Store(place, value) => self.store(place, self.bytes(value, place)),
            Kind::Evaluate(_) | Kind::Label(_) => {}
            Kind::Declare(id, bytes) => self.allocate(*id, self.value(bytes).unwrap() as u64, None),
            Kind::If(test, ..) if *test == Expr::unknown() => {}
            Kind::If(test, then, otherwise) => {
                let is_taken = match entry {
                    Some(label) => then.iter().any(|own| holds(own, label)),
                    None => self.value(test).unwrap_or_else(|| panic!("{statement:?}")) as u64 != 0,
                };
                return self.list(if is_taken { then } else { otherwise }, entry);
            }
            Kind::Loop(own) if let Some(counted) = &own.counted => return self.count(counted, &own.body),
            Kind::Loop(own) => return std::iter::repeat_with(|| self.list(&own.body, None)).flatten().next(),
            Kind::Call { callee, arguments, .. } if *callee == Expr::Procedure("printf".into()) => {
                let [line, value] = [1, 2].map(|k| self.value(&arguments[k]).map_or("?".into(), |own| own.to_string()));
                self.lines.push(format!("{line}: {value}"));
            }
            Kind::Call { callee, arguments, result, .. } => {
                let callee = &self.unit.procedures[self.value(callee).unwrap() as usize - 1];
                let values = arguments.iter().zip(&callee.parameters).map(|(value, place)| self.bytes(value, place));
                let returned = self.call(callee, values.collect());
                result.iter().zip(returned).for_each(|(place, bytes)| self.store(place, bytes));
            }
            Kind::Goto(label) => return Some(Jump::To(*label)),
            Kind::Return => return Some(Jump::Return),
            Kind::Update(_, body) => return self.list(body, entry),
            Kind::Effect(..) | Kind::Kernel(_) => panic!("{statement:?}"),
        }
        None
    }

    fn count(&mut self, counted: &Counted, body: &[Statement]) -> Option<Jump> {
        let Counted { counter, first, last, step, direction } = counted;
        let mut value = self.value(first).unwrap();
        loop {
            self.store(counter, encode(Some(value), counter));
            if (self.value(last).unwrap() - value) * i128::from(direction.unwrap()) < 0 {
                return None;
            }
            if let Some(jump) = self.list(body, None) {
                return Some(jump);
            }
            value = self.value(&counter.clone().load()).unwrap() + self.value(step).unwrap();
        }
    }
}

fn encode(value: Option<i128>, place: &Place) -> Vec<Option<u8>> {
    let is_signed = place.class == Class::Signed;
    if let Some(value) = value.filter(|_| is_signed || (place.class == Class::Unsigned && place.bytes < 8)) {
        assert_eq!(value, wrap(value, 8 * place.bytes as u32, is_signed), "{place:?}");
    }
    (0..place.bytes).map(|k| value.map(|value| (value >> (8 * k).min(127)) as u8)).collect()
}
