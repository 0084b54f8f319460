//! What the page draws of a plan: where its arrays lie, and what runs when.

use isl::{Formula, Result};
use plan::cost::Sizes;
use plan::{Distribution, LocalIterations, Range, Schedule, Scope, Sequence, Sharing};
use region::{Home, Kernel, VarId};
use report::{Bar, Layout, Part, Timeline, Traffic};

/// With more boxes than this, the parts of an array are too small to see.
const MOST_BOXES: usize = 1024;
/// The threads, the most ranks, and the strips of a pipeline that a timeline shows.
const THREADS: usize = 4;
const MOST_LANES: usize = 16;
const STRIPS: usize = 12;

/// Every box of virtual processors, with its rank.
fn boxes(traffic: &Traffic) -> Vec<(u32, Vec<[i64; 2]>)> {
    let block = traffic.boxes.iter().map(|corners| corners[0][1] - corners[0][0] + 1).max().unwrap_or(0);
    let mut all = Vec::new();
    for (rank, first) in (0..).zip(&traffic.boxes) {
        all.push((rank, first.clone()));
        for round in 1..traffic.rounds {
            let last = first[0][1] + block * i64::from(round * traffic.shape[0]);
            all.push((rank, [&[[last - block + 1, last]], &first[1..]].concat()));
        }
    }
    all
}

/// For each array, the box around what its deepest writers write on each rank; without any, around what is read.
pub fn layouts(kernel: &Kernel, distribution: &Distribution, sizes: &Sizes, traffic: &Traffic) -> Result<Vec<Layout>> {
    let (scope, boxes) = (
        Scope::new(kernel, distribution.grid.len()).on_rank(&LocalIterations::home(&distribution.grid)),
        boxes(traffic),
    );
    let is_drawn = |v: &VarId| {
        let array = &kernel.variables[v.0];
        array.home == Home::Program && !array.dimensions.is_empty() && boxes.len() <= MOST_BOXES
    };
    let mut layouts = Vec::new();
    for variable in plan::variables(kernel, &distribution.schedule.statements()).into_iter().filter(is_drawn) {
        let accesses = kernel
            .statements
            .iter()
            .enumerate()
            .flat_map(|(s, statement)| statement.accesses.iter().map(move |a| (s, a)));
        let mut touching = Vec::from_iter(accesses.filter(|(_, access)| access.variable == variable));
        let deepest =
            touching.iter().filter(|(_, access)| access.write).map(|(s, _)| kernel.statements[*s].loops.len()).max();
        touching.retain(|(s, access)| {
            deepest.is_none_or(|depth| access.write && kernel.statements[*s].loops.len() == depth)
        });
        let touched =
            touching.iter().map(|(s, access)| scope.domain(*s)?.apply(&access.relation)).collect::<Result<Vec<_>>>()?;
        let array = &kernel.variables[variable.0];
        let ranges = (0..array.dimensions.len()).map(|d| Range::of(&touched, d)).collect::<Result<Vec<_>>>()?;
        let part = |(rank, cells): &(u32, Vec<[i64; 2]>)| {
            let value = |end: &Formula| end.evaluate(&|name| corner(cells, name).or(sizes.value(name)));
            let ends =
                |range: &Range| Some([value(&range.first)?, value(&range.last)?]).filter(|[first, last]| first <= last);
            let mut elements: Vec<[i64; 2]> = ranges.iter().map(ends).collect::<Option<_>>()?;
            if array.is_columnwise() {
                let counted = |(ends, first): (&[i64; 2], &Option<i64>)| ends.map(|end| end + first.unwrap_or(1));
                elements = elements.iter().zip(&array.firsts).map(counted).rev().collect();
            }
            Some(Part { rank: *rank, elements })
        };
        layouts.push(Layout {
            name: array.name.clone(),
            written: deepest.is_some(),
            parts: boxes.iter().filter_map(part).collect(),
        });
    }
    layouts.retain(|layout| !layout.parts.is_empty());
    Ok(layouts)
}

/// The value of a name like `hi1`.
fn corner(cells: &[[i64; 2]], name: &str) -> Option<i64> {
    let mut named =
        cells.iter().enumerate().flat_map(|(k, [lo, hi])| [(format!("lo{k}"), *lo), (format!("hi{k}"), *hi)]);
    named.find(|corner| corner.0 == name).map(|corner| corner.1)
}

/// The tasks or the pipeline on ranks, or failing that on threads.
pub fn timeline(
    kernel: &Kernel,
    plan: &plan::Plan,
    sizes: &Sizes,
    traffic: Option<&Traffic>,
) -> Result<Option<Timeline>> {
    if let Some((distribution, traffic)) = plan.distribution.as_ref().zip(traffic) {
        let cells = plan::task_processors(kernel, distribution)?;
        if !cells.is_empty() {
            return tasks_on_ranks(kernel, sizes, &cells, traffic).map(Some);
        }
        let length = |axes: &[usize]| axes.iter().map(|&k| traffic.shape[k] as usize - 1).sum::<usize>() + 1;
        let in_line = find(&distribution.schedule, &|schedule| match schedule {
            Schedule::Phase(phase) => {
                let pipeline = phase.pipeline.as_ref().filter(|pipeline| pipeline.overlaps)?;
                Some(length(&pipeline.crossed)).filter(|&length| length > 1)
            }
            _ => None,
        });
        if let Some(length) = in_line {
            return Ok(Some(pipeline("stage", length.min(MOST_LANES), "ranks along the longest line")));
        }
    }
    if let Some(tasks) =
        find(&plan.local, &|schedule| if let Schedule::Tasks(tasks) = schedule { Some(tasks) } else { None })
    {
        return tasks_on_threads(kernel, sizes, tasks).map(Some);
    }
    let is_pipeline =
        plan.local.any(&|schedule| matches!(schedule, Schedule::Tiles { sharing: Sharing::Pipeline, .. }));
    Ok(is_pipeline.then(|| pipeline("thread", THREADS, "threads")))
}

fn find<'a, T>(schedule: &'a Schedule, test: &dyn Fn(&'a Schedule) -> Option<T>) -> Option<T> {
    test(schedule).or_else(|| schedule.children().into_iter().find_map(|child| find(child, test)))
}

fn lanes(noun: &str, count: usize) -> Vec<String> {
    (0..count).map(|lane| format!("{noun} {lane}")).collect()
}

fn pipeline(noun: &str, length: usize, who: &str) -> Timeline {
    let bar = |k: usize| {
        let (lane, strip) = (k / STRIPS, k % STRIPS);
        Bar {
            lane,
            group: strip,
            label: (strip + 1).to_string(),
            start: (lane + strip) as f64,
            end: (lane + strip + 1) as f64,
        }
    };
    let caption = format!(
        "A sketch of the pipeline of {who}: each starts a strip when the one before has finished it. \
         The program chooses the number of strips as it runs."
    );
    Timeline { caption, lanes: lanes(noun, length), bars: (0..length * STRIPS).map(bar).collect() }
}

fn free_at(bars: &[Bar], lane: usize) -> f64 {
    bars.iter().filter(|bar| bar.lane == lane).map(|bar| bar.end).fold(0.0, f64::max)
}

fn tasks_on_ranks(kernel: &Kernel, sizes: &Sizes, cells: &[(String, i64)], traffic: &Traffic) -> Result<Timeline> {
    let sequence = Sequence::outermost(kernel, sizes)?;
    let (messages, mut bars) = (sequence.messages()?, Vec::<Bar>::new());
    for (task, (name, cell)) in cells.iter().enumerate() {
        let lane = traffic.boxes.iter().position(|corners| *cell <= corners[0][1]).unwrap_or(0);
        let arrival = |message: &plan::Message| {
            bars[message.from].end + if bars[message.from].lane == lane { 0.0 } else { message.delay() }
        };
        let start =
            messages.iter().filter(|message| message.to == task).map(arrival).fold(free_at(&bars, lane), f64::max);
        bars.push(Bar { lane, group: task, label: name.clone(), start, end: start + sequence.cycles(task)?.value });
    }
    let caption = "The tasks on ranks when forced, by the cost model, without entry and exit.".into();
    Ok(Timeline { caption, lanes: lanes("rank", traffic.boxes.len()), bars })
}

/// Each task goes to the thread that is free first, as in the runtime.
fn tasks_on_threads(kernel: &Kernel, sizes: &Sizes, tasks: &[plan::Task]) -> Result<Timeline> {
    let (threads, mut bars) = (tasks.len().min(THREADS), Vec::<Bar>::new());
    for (group, task) in tasks.iter().enumerate() {
        let lane = (0..threads).min_by(|&a, &b| free_at(&bars, a).total_cmp(&free_at(&bars, b))).unwrap_or(0);
        let start = task.after.iter().map(|&earlier| bars[earlier].end).fold(free_at(&bars, lane), f64::max);
        let label = format!("line {}", task.body.statements().last().map_or(0, |&s| kernel.statements[s].span.line));
        bars.push(Bar { lane, group, label, start, end: start + sizes.cycles(kernel, &task.body)? });
    }
    let caption = format!("The first group of tasks on {threads} threads, by the cost model.");
    Ok(Timeline { caption, lanes: lanes("thread", threads), bars })
}
