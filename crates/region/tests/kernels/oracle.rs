//! Runs a region as written and with its kernels, and holds each kernel's relations against what really happens.

use crate::machine::{Cell, Machine, Stop, Value};
use isl::{Dim, Map, Set, UnionMap};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use region::{ExprKind, Home, Kernel, Node, NodeKind, Reduction, Region, VarId};
use std::cell::{Cell as Counter, RefCell};
use std::collections::{BTreeMap, BTreeSet};

/// A statement or a variable, and its coordinates.
type Point = (usize, Vec<i128>);
type Pairs = BTreeSet<(Point, Point)>;

/// How a kernel's instances are run.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    /// As in the source, with every relation checked.
    Source,
    /// At random, within the dependences.
    Shuffled,
    /// As in the source, with reductions cut into chunks.
    Chunked,
}

/// Compares on the memory that `seed` gives, and returns how often a kernel ran in place of its source.
pub fn compare(region: &Region, kernels: &[Kernel], seed: u64) -> usize {
    let plain = |_: &mut Machine, _: &[Node]| Ok(None);
    let mut expected = Machine::new(region, seed);
    // Twice, because a region may be entered again.
    if (0..2).any(|_| expected.run(&region.body, &plain).is_err()) {
        return 0;
    }
    let calls = Counter::new(0);
    for order in [Order::Source, Order::Shuffled, Order::Chunked] {
        let random = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
        let hook = |machine: &mut Machine, nodes: &[Node]| {
            let Some(kernel) = kernels.iter().find(|kernel| kernel.span.start == nodes[0].span.start) else {
                return Ok(None);
            };
            let Some(last) = nodes.iter().position(|node| node.span.end == kernel.span.end) else { return Ok(None) };
            let outer = std::mem::replace(&mut machine.variables, kernel.variables.as_slice().into());
            let origin = |id: VarId| kernel.origins.get(&id).copied().unwrap_or(id);
            let mut bases = BTreeMap::new();
            for id in (0..kernel.variables.len()).map(VarId) {
                if origin(id) != id && kernel.variables[id.0].dimensions.is_empty() {
                    machine.memory.insert((id, vec![0]), machine.get(&(origin(id), vec![0])));
                } else if kernel.variables[id.0].home == Home::Program {
                    bases.insert(id, machine.base(origin(id)));
                }
            }
            machine.bases = Some(bases);
            let before = kernel.speculation.as_ref().map(|speculation| (speculation, machine.memory.clone()));
            let mut ran = Call::new(kernel, machine)?.map(|call| call.run(machine, order, &mut random.borrow_mut()));
            if let Some((_, memory)) =
                before.filter(|(speculation, _)| machine.get(&(speculation.failed, vec![0])).int() != 0)
            {
                (machine.memory, ran) = (memory, ran.transpose()?.and(None));
            }
            machine.memory.retain(|cell, _| cell.0.0 < outer.len());
            (machine.variables, machine.bases) = (outer, None);
            calls.set(calls.get() + usize::from(ran.is_some()));
            Ok(ran.transpose()?.map(|()| last + 1))
        };
        let mut machine = Machine { fuel: usize::MAX, ..Machine::new(region, seed) };
        for _ in 0..2 {
            machine.run(&region.body, &hook).unwrap_or_else(|stop| panic!("{stop:?} with seed {seed}, {order:?}"));
        }
        assert!(machine.seen == expected.seen, "opaque nodes see other values with seed {seed}, {order:?}");
        let [got, wanted] = [&machine, &expected].map(|machine| machine.observed(&region.variables));
        let wrong = got.keys().chain(wanted.keys()).find(|cell| got.get(cell) != wanted.get(cell));
        assert_eq!(wrong.map(|cell| (&region.variables[cell.0.0].name, &cell.1)), None, "seed {seed}, {order:?}");
    }
    calls.get()
}

/// A kernel with values for its parameters.
struct Call<'a> {
    kernel: &'a Kernel,
    values: Set,
    /// In source order.
    instances: Vec<Point>,
    /// The elements of all accesses, with whether they write and whether they are certain.
    accesses: BTreeMap<Point, BTreeSet<(Cell, bool, bool)>>,
}

fn points(set: &Set) -> Vec<Vec<i128>> {
    let set = set.project_out(Dim::Param, 0, set.dim(Dim::Param).unwrap()).unwrap();
    let coordinate = |point: &isl::Point, d| i128::from(point.coordinate(Dim::SET, d).unwrap().to_i64().unwrap());
    let count = set.dim(Dim::SET).unwrap();
    set.points().unwrap().iter().map(|point| (0..count).map(|d| coordinate(point, d)).collect()).collect()
}

impl<'a> Call<'a> {
    /// `None` if generated code would run the source instead.
    fn new(kernel: &'a Kernel, machine: &mut Machine) -> Result<Option<Call<'a>>, Stop> {
        if let Some(speculation) = &kernel.speculation {
            machine.memory.insert((speculation.failed, vec![0]), Value::Int(0));
            let length = Value::Int(if machine.seed % 3 == 2 { 2 } else { 12 });
            machine.memory.extend(speculation.lengths.iter().map(|each| ((each.1, vec![0]), length)));
        }
        machine.run(&kernel.inspection, &|_, _| Ok(None))?;
        let mut equations = Vec::new();
        for (k, parameter) in kernel.parameters.iter().enumerate() {
            equations.push(format!("p{k} = {}", machine.evaluate(&parameter.value)?.int()));
        }
        let names: Vec<String> = (0..equations.len()).map(|k| format!("p{k}")).collect();
        let values: Set = format!("[{}] -> {{ : {} }}", names.join(", "), equations.join(" and ")).parse().unwrap();
        if !values.is_subset(&kernel.assumptions).unwrap() {
            return Ok(None);
        }
        let mut call = Call { kernel, values, instances: Vec::new(), accesses: BTreeMap::new() };
        let times = kernel.source_schedule().unwrap().maps().unwrap();
        let mut timed: Vec<(Point, Point)> = times.iter().flat_map(|map| call.pairs_of(map)).collect();
        timed.sort_by(|a, b| a.1.cmp(&b.1));
        assert!(timed.windows(2).all(|pair| pair[0].1 != pair[1].1), "two instances at one time");
        call.instances = timed.into_iter().map(|(instance, _)| instance).collect();
        call.accesses = call.instances.iter().map(|instance| (instance.clone(), BTreeSet::new())).collect();
        for access in kernel.statements.iter().flat_map(|statement| &statement.accesses) {
            for (instance, (variable, element)) in call.pairs_of(&access.relation) {
                assert_eq!(VarId(variable), access.variable);
                let entry = ((access.variable, element), access.write, access.must);
                call.accesses.get_mut(&instance).expect("an access outside its domain").insert(entry);
            }
        }
        let touched: BTreeSet<&Cell> = call.accesses.values().flatten().map(|(cell, ..)| cell).collect();
        let is_written = |cell: &&&Cell| kernel.dataflow.flow.iter().any(|(variable, _)| *variable == cell.0);
        let mut addresses = BTreeSet::new();
        for cell in touched.iter().filter(is_written) {
            if !addresses.insert(machine.address(cell)?) {
                return Ok(None);
            }
        }
        Ok(Some(call))
    }

    fn pairs_of(&self, map: &Map) -> Vec<(Point, Point)> {
        let index = |side| map.name(side).unwrap().get(1..).map_or(0, |digits| digits.parse().unwrap());
        let (from, to, split) = (index(Dim::In), index(Dim::Out), map.dim(Dim::In).unwrap());
        let graph = map.intersect_params(&self.values).unwrap().wrap().unwrap().flatten().unwrap();
        points(&graph).iter().map(|point| ((from, point[..split].to_vec()), (to, point[split..].to_vec()))).collect()
    }

    fn pairs(&self, maps: &UnionMap) -> Pairs {
        maps.maps().unwrap().iter().flat_map(|map| self.pairs_of(map)).collect()
    }

    fn run(&self, machine: &mut Machine, order: Order, random: &mut ChaCha8Rng) -> Result<(), Stop> {
        match order {
            Order::Source => {
                self.check_dataflow();
                self.instances.iter().try_for_each(|instance| self.run_checked(machine, instance))
            }
            Order::Shuffled => {
                let body = |instance: &Point| &self.kernel.statements[instance.0].body;
                self.shuffled(random).iter().try_for_each(|instance| execute(machine, body(instance), instance))
            }
            Order::Chunked => self.run_chunked(machine, random),
        }
    }

    /// Runs one instance, which must touch just what its accesses say.
    fn run_checked(&self, machine: &mut Machine, instance: &Point) -> Result<(), Stop> {
        let (statement, variables) = (&self.kernel.statements[instance.0], &self.kernel.variables);
        machine.trace.clear();
        execute(machine, &statement.body, instance)?;
        let failed = self.kernel.speculation.as_ref().map(|speculation| speculation.failed);
        if failed.is_some_and(|failed| machine.get(&(failed, vec![0])).int() != 0) {
            return Ok(());
        }
        let (listed, mut written) = (&self.accesses[instance], BTreeSet::new());
        let is_listed =
            |cell: &Cell, write| [false, true].iter().any(|sure| listed.contains(&(cell.clone(), write, *sure)));
        for (cell, write) in &machine.trace {
            let variable = &variables[cell.0.0];
            let changes = self.kernel.dataflow.flow.iter().any(|(id, _)| *id == cell.0);
            let allowed = match variable.home {
                Home::Local if Some(cell.0) == failed => true,
                Home::Local => statement.body.iter().any(|node| node.kind == NodeKind::Declare(cell.0)),
                Home::Table(_) => true,
                Home::Program if cell.1.is_empty() && !changes && !write => true,
                _ => is_listed(cell, *write) || (!write && written.contains(cell)),
            };
            assert!(allowed, "{instance:?} touches {}{:?}", variable.name, cell.1);
            written.extend(write.then_some(cell));
        }
        for (cell, write, must) in listed {
            let happens = machine.trace.contains(&(cell.clone(), *write));
            assert!(happens || !must, "{instance:?} does not touch {cell:?}");
            assert!(happens || !write || is_listed(cell, false), "{instance:?} keeps {cell:?} without reading it");
        }
        Ok(())
    }

    /// Derives the dataflow by following the accesses in order.
    fn check_dataflow(&self) {
        let (mut flow, mut all, mut live_in) = (BTreeMap::<VarId, Pairs>::new(), Pairs::new(), Pairs::new());
        let (mut writer, mut readers) = (BTreeMap::<&Cell, &Point>::new(), BTreeMap::<&Cell, Vec<&Point>>::new());
        let is_program = |cell: &Cell| self.kernel.variables[cell.0.0].home == Home::Program;
        let element = |instance: &Point, cell: &Cell| (instance.clone(), (cell.0.0, cell.1.clone()));
        for instance in &self.instances {
            let cells = |wanted| {
                self.accesses[instance].iter().filter(move |access| access.1 == wanted).map(|access| &access.0)
            };
            for cell in cells(false) {
                match writer.get(cell) {
                    Some(source) => flow.entry(cell.0).or_default().extend([((*source).clone(), instance.clone())]),
                    None => live_in.extend(is_program(cell).then(|| element(instance, cell))),
                }
                readers.entry(cell).or_default().push(instance);
            }
            for cell in cells(true) {
                let earlier = readers.remove(cell).into_iter().flatten().chain(writer.insert(cell, instance));
                all.extend(earlier.filter(|other| *other != instance).map(|other| (other.clone(), instance.clone())));
            }
        }
        let dataflow = &self.kernel.dataflow;
        all.extend(flow.values().flatten().cloned());
        for (variable, map) in &dataflow.flow {
            assert!(self.pairs(map) == flow.remove(variable).unwrap_or_default(), "flow of {variable:?}");
        }
        assert!(self.pairs(&dataflow.all) == all, "dependences");
        assert!(self.pairs(&dataflow.live_in) == live_in, "live in");
        let live_out =
            writer.iter().filter(|(cell, _)| is_program(cell)).map(|(cell, instance)| element(instance, cell));
        assert!(self.pairs(&dataflow.live_out) == live_out.collect(), "live out");
    }

    fn shuffled(&self, random: &mut ChaCha8Rng) -> Vec<Point> {
        let mut waiting: BTreeMap<Point, usize> = self.instances.iter().map(|instance| (instance.clone(), 0)).collect();
        let mut successors: BTreeMap<Point, Vec<Point>> = BTreeMap::new();
        for (from, to) in self.pairs(&self.kernel.dataflow.all) {
            *waiting.get_mut(&to).unwrap() += 1;
            successors.entry(from).or_default().push(to);
        }
        let mut ready: Vec<Point> = self.instances.iter().filter(|instance| waiting[*instance] == 0).cloned().collect();
        let mut order = Vec::new();
        while !ready.is_empty() {
            let next = ready.swap_remove(random.random_range(0..ready.len()));
            for successor in successors.remove(&next).unwrap_or_default() {
                let count = waiting.get_mut(&successor).unwrap();
                *count -= 1;
                ready.extend((*count == 0).then_some(successor));
            }
            order.push(next);
        }
        assert_eq!(order.len(), self.instances.len(), "a cycle of dependences");
        order
    }

    /// A chunk ends at random, and before anything else touches its totals or its statement touches others.
    fn run_chunked(&self, machine: &mut Machine, random: &mut ChaCha8Rng) -> Result<(), Stop> {
        let mut open: Vec<(&Point, &Reduction)> = Vec::new();
        let totals = |instance: &Point, reduction: &Reduction| -> BTreeSet<Cell> {
            let cells = self.accesses[instance].iter().map(|access| access.0.clone());
            cells.filter(|cell| reduction.totals.contains(&cell.0)).collect()
        };
        for instance in &self.instances {
            let ends = |(first, reduction): &mut (&Point, &Reduction)| match first.0 == instance.0 {
                true => totals(first, reduction) != totals(instance, reduction) || random.random_ratio(1, 3),
                false => !totals(instance, reduction).is_empty(),
            };
            for (first, reduction) in open.extract_if(.., ends) {
                execute(machine, &reduction.combine, first)?;
                execute(machine, &[&reduction.start[..], &reduction.combine].concat(), first)?;
            }
            let statement = &self.kernel.statements[instance.0];
            let Some(reduction) = &statement.reduction else {
                execute(machine, &statement.body, instance)?;
                continue;
            };
            if open.iter().all(|(first, _)| first.0 != instance.0) {
                execute(machine, &reduction.start, instance)?;
                open.push((instance, reduction));
            }
            for node in &reduction.update {
                node.walk_expressions(&mut |expr| {
                    assert!(!matches!(&expr.kind, ExprKind::Load(place) if reduction.totals.contains(&place.variable)));
                });
            }
            execute(machine, &reduction.update, instance)?;
        }
        open.iter().try_for_each(|(first, reduction)| execute(machine, &reduction.combine, first))
    }
}

fn execute(machine: &mut Machine, nodes: &[Node], instance: &Point) -> Result<(), Stop> {
    machine.counters.clone_from(&instance.1);
    machine.run(nodes, &|_, _| Ok(None)).map(drop)
}
