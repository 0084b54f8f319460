//! The units of a program, joined as the linker joins them.

use crate::Outside;
use crate::library::{self, Routine};
use ir::{Expr, Kind, Linkage, Position, Procedure, Statement, Storage, Symbol, Unit, VarId};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcedureId {
    pub unit: usize,
    pub index: usize,
}

/// A line of some unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub unit: usize,
    pub position: Position,
}

/// A variable, or several that overlap. No two objects that the program uses do.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub bytes: Option<u64>,
    pub residence: Residence,
    /// Each with its unit.
    pub variables: Vec<(usize, VarId)>,
    /// The procedures that name it.
    pub users: BTreeSet<ProcedureId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Residence {
    Automatic,
    /// At an offset in a symbol, which may be a unit's own.
    Static {
        unit: Option<usize>,
        symbol: String,
        offset: u64,
    },
    ThreadLocal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Callee {
    Defined(ProcedureId),
    Library(Routine),
    Unseen,
}

pub struct Program<'a> {
    pub units: Vec<&'a Unit>,
    pub outside: &'a Outside,
    objects: Vec<Object>,
    /// For each variable of each unit: its object, and its offset in that.
    homes: Vec<Vec<(ObjectId, u64)>>,
    /// By the unit that alone can name them, and their symbol.
    definitions: HashMap<(Option<usize>, &'a str), Vec<ProcedureId>>,
    /// The procedures that unseen code may call by name, and those whose address is taken.
    entries: BTreeSet<ProcedureId>,
    addressed: BTreeSet<ProcedureId>,
    /// The symbols of all procedures that some unit names.
    mentioned: BTreeSet<&'a str>,
}

impl<'a> Program<'a> {
    pub fn new(units: Vec<&'a Unit>, outside: &'a Outside) -> Program<'a> {
        let homes = units.iter().map(|unit| vec![(ObjectId(0), 0); unit.variables.len()]).collect();
        let (objects, definitions, entries, addressed, mentioned) = Default::default();
        let mut program = Program { units, outside, objects, homes, definitions, entries, addressed, mentioned };
        program.find_objects();
        for id in program.procedures() {
            let procedure = program.procedure(id);
            let unit = (procedure.linkage == Linkage::Internal).then_some(id.unit);
            program.definitions.entry((unit, &procedure.symbol)).or_default().push(id);
        }
        for id in program.procedures() {
            let procedure = program.procedure(id);
            let is_named_outside =
                procedure.linkage != Linkage::Internal && program.is_named_outside(&procedure.symbol);
            if procedure.is_entry
                || is_named_outside
                || program.callee(id.unit, &procedure.symbol) != Callee::Defined(id)
            {
                program.entries.insert(id);
            }
            program.note_names(id.unit, Some(id), &procedure.body);
        }
        for (k, unit) in program.units.clone().into_iter().enumerate() {
            program.note_names(k, None, &unit.initialisers);
        }
        program
    }

    fn find_objects(&mut self) {
        type Member<'s> = (&'s Symbol, usize, VarId);
        let mut symbols: BTreeMap<(Option<usize>, &str), Vec<Member>> = BTreeMap::new();
        for (k, unit) in self.units.clone().into_iter().enumerate() {
            let mut named = HashSet::new();
            for list in unit.procedures.iter().map(|procedure| &procedure.body).chain([&unit.initialisers]) {
                let mut note = |expr: &Expr| named.extend(if let Expr::Address(id) = expr { Some(*id) } else { None });
                each_statement(list, &mut |statement| each_expression(statement, &mut note));
            }
            for (id, variable) in (0..).map(VarId).zip(&unit.variables) {
                match &variable.storage {
                    Storage::Static(symbol) => {
                        let unit = (symbol.linkage == Linkage::Internal).then_some(k);
                        if named.contains(&id) {
                            symbols.entry((unit, &symbol.name)).or_default().push((symbol, k, id));
                        } else {
                            // A declaration that is never used must not join the variables that it overlaps.
                            self.add_object(
                                Residence::Static { unit, symbol: symbol.name.clone(), offset: symbol.offset },
                                k,
                                id,
                            );
                        }
                    }
                    Storage::Automatic => self.add_object(Residence::Automatic, k, id),
                    Storage::ThreadLocal => self.add_object(Residence::ThreadLocal, k, id),
                }
            }
        }
        for ((unit, name), mut members) in symbols {
            members.sort_by_key(|(symbol, ..)| symbol.offset);
            let (mut start, mut end) = (0, 0);
            for (symbol, k, id) in members {
                let bytes = self.units[k][id].bytes;
                if symbol.offset >= end {
                    start = symbol.offset;
                    self.add_object(Residence::Static { unit, symbol: name.into(), offset: start }, k, id);
                } else {
                    self.homes[k][id.0 as usize] = (ObjectId(self.objects.len() as u32 - 1), symbol.offset - start);
                    let object = self.objects.last_mut().expect("an earlier member made it");
                    object.variables.push((k, id));
                    object.bytes = object.bytes.max(bytes.map(|bytes| symbol.offset - start + bytes));
                }
                end = end.max(symbol.offset + bytes.unwrap_or(1).max(1));
            }
        }
    }

    fn add_object(&mut self, residence: Residence, unit: usize, id: VarId) {
        let variable = &self.units[unit][id];
        self.homes[unit][id.0 as usize] = (ObjectId(self.objects.len() as u32), 0);
        let (name, bytes, variables) = (variable.name.clone(), variable.bytes, vec![(unit, id)]);
        self.objects.push(Object { name, bytes, residence, variables, users: BTreeSet::new() });
    }

    fn note_names(&mut self, unit: usize, user: Option<ProcedureId>, list: &'a [Statement]) {
        each_statement(list, &mut |statement| {
            let called = if let Kind::Call { callee, .. } = &statement.kind { Some(callee) } else { None };
            each_expression(statement, &mut |expr| match expr {
                Expr::Address(id) => self.objects[self.homes[unit][id.0 as usize].0.0 as usize].users.extend(user),
                Expr::Procedure(symbol) => {
                    self.mentioned.insert(symbol);
                    if let Callee::Defined(id) = self.callee(unit, symbol)
                        && !called.is_some_and(|called| std::ptr::eq(called, expr))
                    {
                        self.addressed.insert(id);
                    }
                }
                _ => {}
            });
        });
    }

    pub fn procedures(&self) -> Vec<ProcedureId> {
        let of_unit =
            |unit: usize| (0..self.units[unit].procedures.len()).map(move |index| ProcedureId { unit, index });
        (0..self.units.len()).flat_map(of_unit).collect()
    }

    pub fn procedure(&self, id: ProcedureId) -> &'a Procedure {
        &self.units[id.unit].procedures[id.index]
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        (0..).map(ObjectId).zip(&self.objects)
    }

    /// The object of a unit's variable, and the variable's offset in it.
    pub fn home(&self, unit: usize, id: VarId) -> (ObjectId, u64) {
        self.homes[unit][id.0 as usize]
    }

    /// What a call of `symbol` in `unit` leads to.
    pub fn callee(&self, unit: usize, symbol: &str) -> Callee {
        if let Some(local) = self.definitions.get(&(Some(unit), symbol)) {
            return Callee::Defined(local[0]);
        }
        match self.definitions.get(&(None, symbol)).map(Vec::as_slice) {
            _ if self.outside.definitions.contains(symbol) => Callee::Unseen,
            None => library::routine(symbol).map_or(Callee::Unseen, Callee::Library),
            Some(&[id]) => match self.procedure(id).linkage {
                Linkage::Weak => Callee::Unseen,
                Linkage::External if self.outside.is_interposable => Callee::Unseen,
                _ => Callee::Defined(id),
            },
            Some(_) => Callee::Unseen,
        }
    }

    /// Whether it may be called from code that is unseen, or through a pointer.
    pub fn is_entry(&self, id: ProcedureId) -> bool {
        self.is_called_by_name(id) || self.addressed.contains(&id)
    }

    /// By unseen code.
    pub(crate) fn is_called_by_name(&self, id: ProcedureId) -> bool {
        self.entries.contains(&id)
    }

    /// Whether unseen code may use or define this external symbol.
    pub fn is_named_outside(&self, symbol: &str) -> bool {
        self.outside.is_open || self.outside.references.contains(symbol) || self.outside.definitions.contains(symbol)
    }

    /// Whether any code of the program, seen or not, may call one of these functions.
    pub fn may_call(&self, symbols: &str) -> bool {
        let is_called = |symbol| self.mentioned.contains(symbol) || self.outside.references.contains(symbol);
        self.outside.is_open || symbols.split(' ').any(is_called)
    }

    /// Such as `sweep.c:12`.
    pub fn describe(&self, Place { unit, position }: Place) -> String {
        let file = self.units[unit].files.get(position.file as usize).map_or("", String::as_str);
        format!("{file}:{}", position.line)
    }
}

impl Index<ObjectId> for Program<'_> {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }
}

pub fn each_statement<'a>(list: &'a [Statement], each: &mut dyn FnMut(&'a Statement)) {
    list.iter().for_each(|statement| statement.walk(each));
}

/// Those of the statement itself, the address of its target included.
pub fn each_expression<'a>(statement: &'a Statement, each: &mut dyn FnMut(&'a Expr)) {
    let target = statement.target().map(|place| &place.address);
    statement.operands().into_iter().chain(target).for_each(|expr| expr.walk(each));
}

/// How often some statements use an address other than to load from it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Uses {
    pub stores: usize,
    pub others: usize,
}

impl Uses {
    pub fn of(list: &[Statement], is_it: &dyn Fn(&Expr) -> bool) -> Uses {
        let (mut all, mut loads, mut stores) = (0, 0, 0);
        each_statement(list, &mut |statement| {
            stores += usize::from(statement.target().is_some_and(|place| is_it(&place.address)));
            each_expression(statement, &mut |expr| {
                all += usize::from(is_it(expr));
                loads += usize::from(matches!(expr, Expr::Load(place) if is_it(&place.address)));
            });
        });
        Uses { stores, others: all - loads - stores }
    }
}
