//! Every method against brute force on small random graphs, and on graphs whose answer is known.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tasks::{
    Graph, GraphBuilder, GraphError, Machine, MemoryError, Method, Options, ScheduleError, Shortage, Slot, Time,
    Violation, schedule,
};

/// Has tasks that take no time, free edges, shared data, pins, and no topological numbering.
fn random_graph(tasks: usize, random: &mut ChaCha8Rng) -> Graph {
    let mut builder = GraphBuilder::new();
    let data: Vec<_> = (0..tasks).map(|_| builder.data(random.random_range(1..6))).collect();
    let (longest_delay, pins) = ([0, 4, 12, 40][random.random_range(0..4)], random.random_ratio(1, 4));
    let mut ids: Vec<_> = (0..tasks).map(|task| builder.task(task.to_string(), random.random_range(0..10))).collect();
    ids.shuffle(random);
    let most_inputs = random.random_range(1..4);
    for (position, &task) in ids.iter().enumerate() {
        for _ in 0..random.random_range(0..=most_inputs.min(position)) {
            builder.edge(ids[random.random_range(0..position)], task, random.random_range(0..=longest_delay));
        }
        (0..random.random_range(0..3)).for_each(|_| builder.touch(task, data[random.random_range(0..tasks)]));
        if pins && random.random_ratio(1, 4) {
            builder.pin(task);
        }
    }
    builder.build().unwrap()
}

/// Appends every ready task to every processor, in order of rising start.
fn brute_force(graph: &Graph, machine: &Machine, slots: &mut Vec<Option<Slot>>, now: Time, best: &mut Option<Time>) {
    let makespan = slots.iter().flatten().map(|slot| slot.finish).max().unwrap_or(0);
    if best.is_some_and(|best| best <= makespan) {
        return;
    }
    if !slots.contains(&None) {
        *best = Some(makespan);
    }
    for (task, processor) in graph.tasks().flat_map(|task| (0..machine.processors).map(move |p| (task, p))) {
        if slots[task].is_some() || graph.predecessors(task).iter().any(|link| slots[link.task].is_none()) {
            continue;
        }
        let mates = || graph.tasks().filter(|&other| slots[other].is_some_and(|slot| slot.processor == processor));
        let arrivals = graph.predecessors(task).iter().map(|link| {
            let from = slots[link.task].unwrap();
            from.finish + if from.processor == processor { 0 } else { link.delay }
        });
        let start = arrivals.chain(mates().map(|other| slots[other].unwrap().finish)).max().unwrap_or(0);
        let fits = machine.memory.is_none_or(|memory| graph.footprint(mates().chain([task])) <= memory.into());
        if start >= now && fits && (processor == 0 || !graph.is_pinned(task)) {
            slots[task] = Some(Slot { processor, start, finish: start + graph.time(task) });
            brute_force(graph, machine, slots, start, best);
            slots[task] = None;
        }
    }
}

#[test]
fn small_graphs_are_solved_exactly_and_no_method_claims_too_much() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut solved, mut infeasible) = (0, 0);
    for _ in 0..1500 {
        let graph = random_graph(random.random_range(1..=7), &mut random);
        let memory = random.random_bool(0.5).then(|| random.random_range(4..14));
        let machine = Machine { processors: random.random_range(1..=3), memory };
        let mut optimum = None;
        brute_force(&graph, &machine, &mut vec![None; graph.len()], 0, &mut optimum);
        for method in [Method::Best, Method::Bdsc, Method::Heft] {
            match (schedule(&graph, &machine, &method.into()), optimum) {
                (Ok(outcome), Some(optimum)) => {
                    assert_eq!(outcome.schedule.check(&graph, &machine), Ok(()));
                    assert!(outcome.lower_bound <= optimum, "{method:?} {machine:?} {graph:?}");
                    assert!(method != Method::Best || outcome.is_optimal(), "{machine:?} {graph:?}");
                    solved += 1;
                }
                (Err(ScheduleError::Memory(error)), None) => {
                    assert!(method != Method::Best || error.is_proved());
                    infeasible += 1;
                }
                (Err(ScheduleError::Memory(error)), Some(_)) => assert!(method != Method::Best && !error.is_proved()),
                other => panic!("{other:?} from {method:?} on {machine:?} {graph:?}"),
            }
        }
    }
    assert!(solved > 3000 && infeasible > 300, "{solved} solved, {infeasible} infeasible");
}

#[test]
fn the_default_is_valid_repeatable_and_no_worse_than_any_heuristic() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut compared = 0;
    for round in 0..150 {
        let graph = random_graph(if round % 50 == 0 { 1200 } else { random.random_range(8..90) }, &mut random);
        let total = graph.footprint(graph.tasks()) as u64;
        let machine =
            Machine { processors: random.random_range(3..9), memory: (round % 3 == 1).then_some(10 + total / 2) };
        let options = Options { effort: [0, 1_000_000][round % 2], seed: round as u64, ..Options::default() };
        let best = schedule(&graph, &machine, &options).unwrap();
        assert_eq!(best.schedule.check(&graph, &machine), Ok(()));
        assert_eq!(schedule(&graph, &machine, &options).unwrap(), best);
        assert!(machine.memory.is_some() || best.makespan() <= graph.work());
        for method in [Method::Bdsc, Method::Heft, Method::Dsc] {
            let Ok(other) = schedule(&graph, &machine, &method.into()).map_err(|error| {
                assert!(matches!(error, ScheduleError::Memory(_)), "{error}");
            }) else {
                continue;
            };
            let processors = if method == Method::Dsc { graph.len() } else { machine.processors };
            assert_eq!(other.schedule.check(&graph, &Machine { processors, ..machine }), Ok(()));
            assert!(method == Method::Dsc || (other.lower_bound..=other.makespan()).contains(&best.makespan()));
            compared += 1;
        }
    }
    assert!(compared > 400, "{compared}");
}

#[test]
fn harris_takes_what_its_cost_table_gives() {
    let graph = tasks::read::parse(include_str!("graphs/harris.dot"), &Default::default()).unwrap().graph;
    assert_eq!((graph.len(), graph.edge_count(), graph.work()), (10, 12, 478));
    for (processors, bdsc, optimum) in [(1, 478, 478), (2, 317, 293), (3, 216, 216), (8, 216, 216)] {
        let run = |method: Method| schedule(&graph, &Machine::new(processors), &method.into()).unwrap();
        assert_eq!(run(Method::Bdsc).makespan(), bdsc);
        assert_eq!((run(Method::Best).makespan(), run(Method::Best).lower_bound), (optimum, optimum));
    }
}

/// Independent tasks of time 1 with data of their own.
fn holding(sizes: &[u64]) -> GraphBuilder {
    let mut builder = GraphBuilder::new();
    for (index, &bytes) in sizes.iter().enumerate() {
        let (task, data) = (builder.task(format!("t{index}"), 1), builder.data(bytes));
        builder.touch(task, data);
    }
    builder
}

fn shortage(sizes: &[u64], memory: u64, method: Method) -> MemoryError {
    match schedule(&holding(sizes).build().unwrap(), &Machine::new(2).with_memory(memory), &method.into()) {
        Err(ScheduleError::Memory(error)) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_lack_of_memory_says_whether_it_is_proved() {
    assert_eq!(
        shortage(&[3, 11], 10, Method::Dsc).to_string(),
        "no schedule fits in 10 bytes per processor (proved): task `t1` alone needs 11 bytes"
    );
    assert_eq!(shortage(&[7, 7, 7], 10, Method::Bdsc).cause, Shortage::AllData { bytes: 21, processors: 2 });
    assert_eq!(shortage(&[6, 6, 6], 10, Method::Best).cause, Shortage::EveryPlacement);
    let greedy = shortage(&[5, 5, 10], 10, Method::Bdsc);
    assert_eq!((greedy.cause, greedy.name.as_str()), (Shortage::NoFitFound, "t2"));
    let graph = holding(&[5, 5, 10]).build().unwrap();
    assert_eq!(schedule(&graph, &Machine::new(2).with_memory(10), &Options::default()).unwrap().makespan(), 2);
}

#[test]
fn shared_data_counts_once() {
    let mut builder = holding(&[1, 1, 1, 1]);
    let table = builder.data(100);
    (0..4).for_each(|task| builder.touch(task, table));
    let graph = builder.build().unwrap();
    for method in [Method::Best, Method::Bdsc, Method::Heft] {
        assert_eq!(schedule(&graph, &Machine::new(2).with_memory(102), &method.into()).unwrap().makespan(), 2);
    }
}

/// A task for each pair of a row and a column fits only if each processor takes a block of the grid.
#[test]
fn a_tight_fit_is_found_where_greedy_placement_fails() {
    let mut builder = GraphBuilder::new();
    let lines: Vec<_> = (0..24).map(|_| builder.data(10)).collect();
    let mut cells: Vec<_> = (0..12).flat_map(|row| (12..24).map(move |column| [row, column])).collect();
    cells.shuffle(&mut ChaCha8Rng::seed_from_u64(5));
    for cell in cells {
        let task = builder.task("", 1);
        cell.into_iter().for_each(|line| builder.touch(task, lines[line]));
    }
    let (graph, machine) = (builder.build().unwrap(), Machine::new(4).with_memory(120));
    assert!(schedule(&graph, &machine, &Method::Heft.into()).is_err());
    assert_eq!(schedule(&graph, &machine, &Options::default()).unwrap().makespan(), 36);
}

/// Each stage's tasks share a table, and a processor has room for half of the tables.
#[test]
fn early_tasks_leave_memory_for_late_ones() {
    let mut builder = GraphBuilder::new();
    let mut gate = builder.task("start", 0);
    for _ in 0..200 {
        let (table, next) = (builder.data(10), builder.task("gate", 0));
        for _ in 0..8 {
            let task = builder.task("step", 1);
            builder.touch(task, table);
            builder.edge(gate, task, 0);
            builder.edge(task, next, 0);
        }
        gate = next;
    }
    let options = Options { effort: 0, ..Options::default() };
    let outcome = schedule(&builder.build().unwrap(), &Machine::new(8).with_memory(1000), &options).unwrap();
    assert!((400..440).contains(&outcome.makespan()), "{}", outcome.makespan());
}

#[test]
fn the_checker_finds_each_kind_of_fault() {
    let mut builder = holding(&[6, 6, 0]);
    builder.edge(0, 1, 3);
    builder.pin(0);
    let graph = builder.build().unwrap();
    let check = |places: [(usize, Time); 3]| {
        let slots = places.map(|(processor, start)| Slot { processor, start, finish: start + 1 }).to_vec();
        tasks::Schedule { slots }.check(&graph, &Machine::new(2).with_memory(10))
    };
    assert_eq!(check([(0, 0), (1, 4), (1, 0)]), Ok(()));
    assert_eq!(check([(0, 0), (1, 3), (1, 0)]), Err(Violation::Early { from: 0, to: 1 }));
    assert_eq!(check([(0, 0), (1, 4), (1, 4)]), Err(Violation::Overlap(1, 2)));
    assert_eq!(check([(0, 0), (0, 1), (1, 0)]), Err(Violation::Overfull(0)));
    assert_eq!(check([(1, 0), (0, 4), (0, 0)]), Err(Violation::WrongProcessor(0)));
    assert_eq!(check([(0, 0), (2, 4), (1, 0)]), Err(Violation::WrongProcessor(1)));
}

#[test]
fn times_at_the_limit_do_not_overflow() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for tasks in [3, 20, 70] {
        let mut builder = GraphBuilder::new();
        let share = tasks::MAX_TOTAL_TIME / (2 * tasks as Time);
        for task in 0..tasks {
            builder.task("", random.random_range(share / 2..share));
            if task > 0 {
                builder.edge(random.random_range(0..task), task, random.random_range(0..share));
            }
        }
        let graph = builder.clone().build().unwrap();
        for (method, processors) in Method::ALL.into_iter().flat_map(|method| [(method, 2), (method, 4096)]) {
            let options = Options { method, effort: 2_000_000, seed: 0 };
            let outcome = schedule(&graph, &Machine::new(processors), &options).unwrap();
            assert!(outcome.lower_bound <= outcome.makespan());
        }
        builder.task("", tasks::MAX_TOTAL_TIME);
        assert_eq!(builder.build().unwrap_err(), GraphError::TooLong);
    }
}

#[test]
fn empty_graphs_and_impossible_machines() {
    let empty = GraphBuilder::new().build().unwrap();
    assert_eq!(schedule(&empty, &Machine::new(1), &Options::default()).unwrap().makespan(), 0);
    assert_eq!(schedule(&empty, &Machine::new(0), &Options::default()), Err(ScheduleError::Processors(0)));
    let large = holding(&[0; 40_000]).build().unwrap();
    let refusal = schedule(&large, &Machine::new(4000), &Options::default()).unwrap_err();
    assert_eq!(refusal.to_string(), "40000 tasks can be scheduled on at most 3200 processors, not 4000");
}
