//! The Standard Task Graph format (Tobita and Kasahara, 2002): the number of tasks, then a row for each task with its
//! number, its time, how many predecessors it has, and those. `#` starts a comment, and edges have no delay.
//!
//! The set's files wrap the graph in an entry and an exit task that take no time. They are left out. Copies exist
//! that lack their rows, or that count them in the first line.

use rustc_hash::FxHashMap;

use super::{Draft, Format, ReadError, TaskFile, amount, quoted};
use crate::graph::{GraphError, MAX_TASKS};

struct Row {
    line: usize,
    id: u64,
    time: f64,
    predecessors: Vec<u64>,
}

pub(super) fn parse(text: &str) -> Result<TaskFile, ReadError> {
    let mut lines = (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .map(|(line, text)| (line, text.split('#').next().unwrap_or_default().trim()))
        .filter(|(_, text)| !text.is_empty());
    let (first_line, header) = lines.next().unwrap_or((1, ""));
    let declared = task_count(header).map_err(|fault| ReadError::at(first_line, fault))?;
    let mut rows = lines
        .take(declared + 3)
        .map(|(line, text)| row(line, text).map_err(|fault| ReadError::at(line, fault)))
        .collect::<Result<Vec<Row>, _>>()?;
    rows.sort_by_key(|row| row.id);
    if let Some([first, again]) = rows.array_windows().find(|[first, again]| first.id == again.id) {
        return Err(ReadError::at(again.line, format!("task {} already has a row, on line {}", again.id, first.line)));
    }
    let real = without_dummies(&rows, declared).map_err(|fault| ReadError::at(first_line, fault))?;

    let mut draft = Draft::new();
    let mut tasks = FxHashMap::default();
    for row in real {
        tasks.insert(row.id, draft.task(&row.id.to_string(), row.time)?);
    }
    for row in &rows {
        for predecessor in &row.predecessors {
            match (tasks.get(predecessor), tasks.get(&row.id)) {
                (Some(&from), Some(&to)) => draft.edge(from, to, 0.0, row.line)?,
                (None, _) if *predecessor != 0 => {
                    return Err(ReadError::at(
                        row.line,
                        format!("task {} has an unknown predecessor, {predecessor}", row.id),
                    ));
                }
                _ => {}
            }
        }
    }
    draft.finish(Format::Stg, |line| line)
}

/// Some files give a number of processors too, which is ignored.
fn task_count(header: &str) -> Result<usize, String> {
    let words: Vec<&str> = header.split_whitespace().take(3).collect();
    let ([count] | [count, _]) = words[..] else {
        return Err("an STG file starts with a line that holds the number of tasks".into());
    };
    let count = whole(count, "the number of tasks")?;
    usize::try_from(count).ok().filter(|&count| count <= MAX_TASKS).ok_or_else(|| GraphError::TooManyTasks.to_string())
}

fn whole(word: &str, what: impl std::fmt::Display) -> Result<u64, String> {
    word.parse().map_err(|_| format!("{what} is not a whole number from 0 up: {}", quoted(word)))
}

fn row(line: usize, text: &str) -> Result<Row, String> {
    let mut words = text.split_whitespace();
    let id = whole(words.next().unwrap_or_default(), "the task's number")?;
    let time = words.next().ok_or_else(|| format!("task {id} has no time"))?;
    let time = amount(time).map_err(|fault| format!("the time of task {id} {fault}"))?;
    let count = words.next().ok_or_else(|| format!("task {id} lacks its time or its number of predecessors"))?;
    let count = whole(count, format_args!("the number of predecessors of task {id}"))?;
    let predecessors: Vec<u64> =
        words.map(|word| whole(word, format_args!("a predecessor of task {id}"))).collect::<Result<_, _>>()?;
    if predecessors.len() as u64 != count {
        return Err(format!("task {id} gives {count} as its number of predecessors, but lists {}", predecessors.len()));
    }
    Ok(Row { line, id, time, predecessors })
}

/// The rows of real tasks, if their number agrees with the first line. A file that was cut short does not.
fn without_dummies(rows: &[Row], declared: usize) -> Result<&[Row], String> {
    let has_entry = rows.first().is_some_and(|row| row.id == 0 && row.time == 0.0 && row.predecessors.is_empty());
    let after_entry = &rows[usize::from(has_entry)..];
    let before_exit = after_entry
        .split_last()
        .filter(|(last, _)| last.time == 0.0 && rows.iter().all(|row| !row.predecessors.contains(&last.id)))
        .map(|(_, rest)| rest);
    match before_exit {
        _ if after_entry.len() == declared => Ok(after_entry),
        Some(real) if real.len() == declared || rows.len() == declared => Ok(real),
        _ if after_entry.len() > declared => Err(format!("the file announces {declared} tasks, but has rows for more")),
        real => {
            Err(format!("the file announces {declared} tasks, but has rows for {}", real.unwrap_or(after_entry).len()))
        }
    }
}
