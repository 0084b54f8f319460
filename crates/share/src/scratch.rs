//! Gives each thread its own copy of what all iterations write in the same place.

use crate::candidate::{Candidate, depends_on_data};
use crate::shape::Shape;
use crate::whole::SymbolKey;
use analyse::{
    Access, Atom, AtomId, Cause, Context, Induction, ObjectId, Obstacle, Residence, each_expression, each_statement,
};
use ir::{Class, Expr, Private, Reducer, Statement, VarId};
use std::collections::BTreeSet;

/// The runtime's `SP_MOST_SCRATCH`.
const MOST_SCRATCH_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Copy {
    /// By a clause, so only the loop's own text sees it.
    Clause(Private),
    ThreadPrivate(SymbolKey),
    /// The loop's head declares it.
    Counter,
}

#[derive(Clone, Debug)]
pub struct Scratch {
    pub base: AtomId,
    pub name: String,
    pub copy: Copy,
    pub is_live: bool,
    /// Some read is not known to follow a write of the same iteration.
    pub is_exposed: bool,
    pub reduction: Option<ir::Reduction>,
    /// It is a scalar whose updates are put off, so no thread uses its copy.
    pub is_deferred: bool,
}

impl Scratch {
    /// Whether its value after the loop comes from all iterations.
    pub fn is_reduced(&self) -> bool {
        self.reduction.is_some() || self.is_deferred
    }

    /// Otherwise the copies need nothing of the original, and it nothing of them.
    pub fn needs_dry_run(&self) -> bool {
        !self.is_reduced() && (self.is_live || self.is_exposed)
    }
}

impl Candidate<'_> {
    /// `accesses` are all that go through `base`, in order.
    pub fn privatise(&self, base: AtomId, accesses: &[&Access]) -> Result<Scratch, Obstacle> {
        let first = accesses.iter().find(|access| access.is_write).unwrap_or(&accesses[0]);
        let name = self.object(base).map_or(first.name.to_string(), |object| self.whole.program[object].name.clone());
        let refuse = |why: &str, access: &Access| Obstacle::at(format!("`{name}` {why}"), access.place);
        let mut exposed = accesses.iter().enumerate().filter(|(_, access)| !access.is_write && !access.is_covered);
        let is_exposed = exposed.clone().next().is_some();
        let is_counter = first.path.is_empty();
        let is_live = !is_counter && first.is_write && self.is_live(base, is_exposed);
        let copy = self.copy(base, is_counter);
        if let Some(Copy::Clause(private)) = copy
            && self.is_scalar(private)
            && let Some(reduction) =
                self.induction(base, private).or_else(|| reduction(private, accesses).filter(|_| is_exposed || is_live))
            && self.length(private) == Some(reduction.bytes)
        {
            let (copy, reduction) = (Copy::Clause(private), Some(reduction));
            return Ok(Scratch { base, name, copy, is_live, is_exposed, reduction, is_deferred: false });
        }
        if let Some((_, read)) = exposed.find(|(k, read)| !self.may_be_covered(read, &accesses[..*k], accesses)) {
            let is_update = |access: &&Access| access.update.is_some() || access.reducer.is_some();
            let only_updates = accesses.iter().filter(|access| access.is_write && !access.is_summary).all(is_update);
            let watcher = accesses.iter().find(|access| only_updates && !access.is_write && !is_update(access));
            return Err(match (watcher, read.class) {
                (Some(watcher), _) => {
                    refuse("is read before all iterations have updated it", watcher).of(Cause::PartialSum)
                }
                (_, Class::Real | Class::Complex) if read.update.is_some() => {
                    refuse("accumulates floating values in a way that cannot be put off", read).of(Cause::Carried)
                }
                _ => refuse("may carry a value from one iteration to the next", read).of(Cause::Carried),
            });
        }
        let is_certain = |access: &&Access| access.is_write && self.doubts(access).is_empty() && self.is_placed(access);
        if is_live && !accesses.iter().any(is_certain) {
            if self.trace.atoms.is_unknown(&first.offset) {
                return Err(depends_on_data(first));
            }
            return Err(
                refuse("may be read after the loop, and not each iteration sets it", first).of(Cause::LastValue)
            );
        }
        let copy = copy.ok_or_else(|| {
            refuse("is written by each iteration, and threads cannot have copies of it", first).of(Cause::Scratch)
        })?;
        if matches!(copy, Copy::Clause(private) if self.length(private) > Some(MOST_SCRATCH_BYTES)) {
            return Err(refuse("is written by each iteration, and is too large to copy", first).of(Cause::Scratch));
        }
        Ok(Scratch { base, name, copy, is_live, is_exposed, reduction: None, is_deferred: false })
    }

    fn induction(&self, base: AtomId, private: Private) -> Option<ir::Reduction> {
        let Induction { class, bytes, .. } = *self.trace.inductions.iter().find(|induction| induction.base == base)?;
        (class != Class::Pointer || !self.unit().has_descriptors).then_some(ir::Reduction {
            private,
            class,
            bytes,
            reducer: Reducer::Induction,
            takes_later: false,
        })
    }

    pub fn object(&self, base: AtomId) -> Option<ObjectId> {
        if let Atom::Address(object) = self.trace.atoms[base] { Some(object) } else { None }
    }

    /// The variable by which the loop's own text alone names the whole of an object.
    fn own_variable(&self, object: ObjectId) -> Option<VarId> {
        let names = self.trace.named_here.get(&object).filter(|names| names.len() == 1)?;
        let (id, described) = (*names.first()?, &self.whole.program[object]);
        let is_whole =
            self.whole.program.home(self.procedure.unit, id).1 == 0 && self.unit()[id].bytes == described.bytes;
        (is_whole && !self.trace.named_by_callees.contains(&object) && !self.whole.is_thread_private(object))
            .then_some(id)
    }

    /// How a clause can name what `base` points at.
    pub fn clause(&self, base: AtomId) -> Option<Private> {
        match &self.trace.atoms[base] {
            Atom::Address(object) => {
                self.own_variable(*object).filter(|id| self.site.privatisable.contains(id)).map(Private::Variable)
            }
            Atom::Load { address, .. } => {
                let pointer = self.own_variable(self.object(address.as_atom()?)?)?;
                let is_stepped = self.trace.inductions.iter().any(|own| Some(own.base) == address.as_atom());
                (self.site.privatisable_targets.contains(&pointer) && !is_stepped).then_some(Private::Target(pointer))
            }
            _ => None,
        }
    }

    pub fn is_scalar(&self, private: Private) -> bool {
        let (Private::Variable(id) | Private::Target(id)) = private;
        !self.site.aggregates.contains(&id)
    }

    /// The bytes of a copy, if they are a constant.
    pub fn length(&self, private: Private) -> Option<u64> {
        match private {
            Private::Variable(id) => self.unit()[id].bytes,
            Private::Target(id) => match self.unit()[id].target_bytes {
                Some(Expr::Integer(bytes)) => bytes.try_into().ok(),
                _ => None,
            },
        }
    }

    fn copy(&self, base: AtomId, is_counter: bool) -> Option<Copy> {
        let symbol = self.object(base).and_then(|object| self.whole.symbol_of(object));
        match (self.clause(base), symbol) {
            (Some(private), _) => Some(Copy::Clause(private)),
            (_, None) => (is_counter && self.object(base).is_some()).then_some(Copy::Counter),
            // OpenMP would not let it count, and the copy of the loop must set the original.
            _ if is_counter => None,
            (_, Some(key)) if self.whole.thread_private.contains(&key) => Some(Copy::ThreadPrivate(key)),
            (_, Some(key)) => {
                let may_ask = self.whole.is_asking && self.whole.can_be_thread_private(&key);
                may_ask.then_some(Copy::ThreadPrivate(key))
            }
        }
    }

    /// Whether only the block that `malloc` gave can tell how long a buffer must be. The runtime does not see the
    /// blocks that Fortran's library makes.
    pub fn needs_block_size(&self, scratch: &Scratch) -> bool {
        let is_buffered =
            matches!(scratch.copy, Copy::Clause(Private::Target(id)) if self.unit()[id].target_bytes.is_none());
        let mut accesses =
            self.trace.accesses.iter().filter(|access| access.base == scratch.base && !access.is_covered);
        is_buffered
            && !scratch.needs_dry_run()
            && self.trace.targets(scratch.base).is_block()
            && !self.whole.program.units.iter().any(|unit| unit.has_descriptors)
            && accesses.any(|access| !self.trace.is_bounded(&(&access.offset + &access.bytes), false))
    }

    /// Whether this loop reads an array through this pointer, and nothing else reads it.
    fn is_only_read_here(&self, base: AtomId) -> bool {
        let (trace, targets) = (self.trace, self.trace.targets(base));
        let mut read = BTreeSet::from_iter(trace.accesses.iter().filter(|own| !own.is_write).map(|own| own.base));
        read.remove(&base)
            && !read.into_iter().any(|other| self.whole.pointers.may_alias(&targets, &trace.targets(other)))
            && !self.whole.surroundings.reads(self.procedure, self.the_loop, &targets)
    }

    fn is_live(&self, base: AtomId, is_exposed: bool) -> bool {
        // A path that the entry test rules out now may read it in a later call.
        let may_be_read_later = is_exposed || !self.trace.exclusions.is_empty();
        let Some(object) = self.object(base) else {
            return may_be_read_later || !self.is_only_read_here(base);
        };
        let (whole, described) = (self.whole, &self.whole.program[object]);
        if !whole.liveness.is_live_after(self.the_loop, object) {
            return false;
        }
        let (Some(&user), 1, false) =
            (described.users.first(), described.users.len(), whole.pointers.is_captured(object))
        else {
            return true;
        };
        if user != self.procedure {
            return whole.tracer.may_read_earlier_value(user, object);
        }
        let mentions = |list: &[Statement]| {
            let mut count = 0;
            let mut note = |expr: &Expr| {
                count +=
                    usize::from(matches!(expr, Expr::Address(id) if whole.program.home(user.unit, *id).0 == object));
            };
            each_statement(list, &mut |statement| each_expression(statement, &mut note));
            count
        };
        let procedure = whole.program.procedure(user);
        let is_result = procedure
            .result
            .iter()
            .any(|place| matches!(place.address, Expr::Address(id) if described.variables.contains(&(user.unit, id))));
        may_be_read_later
            || is_result
            || described.residence == Residence::ThreadLocal
            || mentions(&procedure.body) > mentions(&self.the_loop.body)
    }

    /// The conditions of an access that a dry run cannot decide.
    fn doubts<'a>(&self, access: &'a Access) -> Vec<&'a Context> {
        let is_open = |context: &&Context| match context {
            Context::If(condition, _) => !self.is_same_in_all(condition),
            Context::Loop(_) => false,
        };
        access.path.iter().filter(is_open).collect()
    }

    fn is_same_in_all(&self, value: &analyse::Poly) -> bool {
        !self.trace.atoms.is_unknown(value) && !self.trace.atoms.varies_with(value, analyse::Trace::ROOT)
    }

    fn is_placed(&self, access: &Access) -> bool {
        let loops = crate::shape::loops_of(&access.path).skip(1);
        let bounds = loops.filter_map(|id| self.trace.nests[id.0].bounds.as_ref()).flat_map(|bounds| &bounds[..2]);
        bounds.chain([&access.offset]).all(|part| self.is_same_in_all(part))
    }

    /// Whether a dry run may find that `read` follows a certain write, or that nothing writes it.
    fn may_be_covered(&self, read: &Access, earlier: &[&Access], all: &[&Access]) -> bool {
        let doubts = self.doubts(read);
        let may_cover = |write: &&Access| {
            write.is_write
                && self.is_placed(write)
                && self.doubts(write).iter().all(|doubt| doubts.contains(doubt))
                && !self.trace.never_meet(write, read)
        };
        let is_reachable = self.object(read.base).is_some()
            || self.trace.is_bounded(&read.offset, true)
            || self.is_same_in_all(&read.offset);
        is_reachable
            && (earlier.iter().any(may_cover)
                || all.iter().all(|access| !access.is_write || self.trace.never_meet(access, read)))
    }
}

fn reduction(private: Private, accesses: &[&Access]) -> Option<ir::Reduction> {
    let accesses = Vec::from_iter(accesses.iter().filter(|access| !access.is_summary));
    let (first, (reducer, constant)) = (accesses.first()?, accesses.first()?.reducer?);
    let is_alike = |access: &&&Access| {
        (access.reducer, access.class, &access.bytes, &access.offset)
            == (first.reducer, first.class, &first.bytes, &0.into())
    };
    let bytes = first.bytes.as_constant().filter(|bytes| [1, 2, 4, 8].contains(bytes))? as u64;
    let takes_later = first.class == Class::Real && constant == 1;
    let is_number = matches!(first.class, Class::Signed | Class::Unsigned)
        || (first.class == Class::Real && bytes >= 4 && reducer != Reducer::Flag);
    (is_number && accesses.iter().all(is_alike)).then_some(ir::Reduction {
        private,
        class: first.class,
        bytes,
        reducer,
        takes_later,
    })
}
