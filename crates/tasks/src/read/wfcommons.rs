//! WfCommons workflow instances, schemas 1.5 and 1.6.
//!
//! The specification gives tasks, edges and files, and the execution each task's time. An edge carries the files that
//! the parent writes and the child reads. A task's data is all of its files.
//!
//! Values stay slices of the text until they are used, so that a message can give the line of the one at fault.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Draft, Format, Rates, ReadError, TaskFile, amount, quoted};
use crate::graph::DataId;

const SCHEMA_VERSIONS: [&str; 2] = ["1.5", "1.6"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header<'t> {
    #[serde(borrow)]
    schema_version: Option<&'t RawValue>,
}

#[derive(Deserialize)]
struct Instance<'t> {
    #[serde(borrow)]
    workflow: Workflow<'t>,
}

#[derive(Deserialize)]
struct Workflow<'t> {
    #[serde(borrow)]
    specification: Specification<'t>,
    execution: Execution<'t>,
}

#[derive(Deserialize)]
struct Specification<'t> {
    #[serde(borrow)]
    tasks: Vec<Task<'t>>,
    #[serde(default)]
    files: Vec<File<'t>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task<'t> {
    #[serde(borrow)]
    id: &'t RawValue,
    #[serde(default)]
    parents: Vec<&'t RawValue>,
    #[serde(default)]
    children: Vec<&'t RawValue>,
    #[serde(default)]
    input_files: Vec<&'t RawValue>,
    #[serde(default)]
    output_files: Vec<&'t RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'t> {
    #[serde(borrow)]
    id: &'t RawValue,
    size_in_bytes: Option<&'t RawValue>,
}

#[derive(Deserialize)]
struct Execution<'t> {
    #[serde(borrow)]
    tasks: Vec<Run<'t>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run<'t> {
    #[serde(borrow)]
    id: &'t RawValue,
    runtime_in_seconds: Option<&'t RawValue>,
}

/// Positions in a list, by id.
type Index = FxHashMap<String, usize>;

/// Some files with their sizes, sorted and without repeats.
type Files = Vec<(DataId, u64)>;

/// The text that every raw value is a slice of.
#[derive(Clone, Copy)]
struct Source<'t>(&'t str);

pub(super) fn parse(text: &str, rates: &Rates) -> Result<TaskFile, ReadError> {
    let source = Source(text);
    source.check_version()?;
    let Workflow { specification: Specification { tasks, files }, execution } = source.load::<Instance>()?.workflow;
    let task_index = source.index("task", tasks.iter().map(|task| task.id))?;
    let run_index = source.index("the execution of task", execution.tasks.iter().map(|run| run.id))?;
    let file_index = source.index("file", files.iter().map(|file| file.id))?;

    let mut draft = Draft::new();
    let mut data = Vec::new();
    for file in &files {
        let bytes = source.number(file.size_in_bytes, "sizeInBytes", "file", file.id)?.ceil() as u64;
        data.push((draft.builder.data(bytes), bytes));
    }
    let (mut inputs, mut outputs, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    for task in &tasks {
        let run = run_index.get(&word(task.id)).map(|&run| &execution.tasks[run]);
        let (time, place) = run.map_or((None, task.id), |run| (run.runtime_in_seconds, run.id));
        let id = draft.task(&word(task.id), source.number(time, "runtimeInSeconds", "task", place)?)?;
        for (names, lists) in [(&task.input_files, &mut inputs), (&task.output_files, &mut outputs)] {
            let found = names.iter().map(|name| Ok(data[source.find(&file_index, name, "file", task)?]));
            let mut list = found.collect::<Result<Files, ReadError>>()?;
            list.sort_unstable();
            list.dedup();
            list.iter().for_each(|&(file, _)| draft.builder.touch(id, file));
            lists.push(list);
        }
        for &parent in &task.parents {
            edges.push((source.find(&task_index, parent, "parent", task)?, id, parent));
        }
        for &child in &task.children {
            edges.push((id, source.find(&task_index, child, "child", task)?, child));
        }
    }
    edges.sort_by_key(|&(from, to, _)| (from, to));
    edges.dedup_by_key(|&mut (from, to, _)| (from, to));
    for (from, to, place) in edges {
        draft.edge(from, to, rates.transfer(common_bytes(&outputs[from], &inputs[to])), place)?;
    }
    draft.finish(Format::WfCommons, |place| source.line(place))
}

fn common_bytes(some: &Files, others: &Files) -> f64 {
    let (few, many) = if some.len() < others.len() { (some, others) } else { (others, some) };
    few.iter().filter(|file| many.binary_search(file).is_ok()).map(|&(_, bytes)| bytes as f64).sum()
}

/// The contents of a string, or any other value as it is written.
fn word(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

impl<'t> Source<'t> {
    fn load<T: Deserialize<'t>>(self) -> Result<T, ReadError> {
        serde_json::from_str(self.0).map_err(|error| {
            let expected = if error.is_data() { "a WfCommons instance" } else { "valid JSON" };
            ReadError::at(error.line(), format!("this is not {expected}: {error}"))
        })
    }

    fn line(self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.0.as_ptr().addr();
        1 + self.0[..offset].matches('\n').count()
    }

    fn fault(self, value: &RawValue, message: String) -> ReadError {
        ReadError::at(self.line(value), message)
    }

    fn check_version(self) -> Result<(), ReadError> {
        let version = self.load::<Header>()?.schema_version;
        let version =
            version.ok_or_else(|| ReadError::whole("this is not a WfCommons instance: it has no schemaVersion"))?;
        if SCHEMA_VERSIONS.contains(&word(version).as_str()) {
            return Ok(());
        }
        let (found, known) = (quoted(&word(version)), SCHEMA_VERSIONS.join(" and "));
        Err(self.fault(version, format!("the schemaVersion is {found}; only {known} are read")))
    }

    fn index(self, kind: &str, ids: impl Iterator<Item = &'t RawValue>) -> Result<Index, ReadError> {
        let mut index = Index::default();
        for (position, id) in ids.enumerate() {
            if index.insert(word(id), position).is_some() {
                return Err(self.fault(id, format!("{kind} {} is listed twice", quoted(&word(id)))));
            }
        }
        Ok(index)
    }

    fn find(self, index: &Index, id: &RawValue, role: &str, task: &Task) -> Result<usize, ReadError> {
        index.get(&word(id)).copied().ok_or_else(|| {
            self.fault(id, format!("task {} has an unknown {role}, {}", quoted(&word(task.id)), quoted(&word(id))))
        })
    }

    fn number(self, value: Option<&RawValue>, field: &str, kind: &str, id: &RawValue) -> Result<f64, ReadError> {
        let owner = || format!("{kind} {}", quoted(&word(id)));
        let value = value.ok_or_else(|| self.fault(id, format!("{} has no {field}", owner())))?;
        amount(&word(value)).map_err(|fault| self.fault(value, format!("the {field} of {} {fault}", owner())))
    }
}
