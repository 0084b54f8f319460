//! The file that a built program writes to `$STAYPUT_REPORT`.

use anyhow::{Context, Result, ensure};
use report::Bytes;
use report::hot::{Calls, Declined, Hot, Run, Sample, Scope};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::ErrorKind;
use std::path::Path;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Report {
    #[serde(default)]
    pub ranks: u32,
    /// Whether `STAYPUT_FORCE` was set.
    #[serde(default)]
    pub forced: bool,
    /// An entry for each kernel.
    pub regions: Vec<Entry>,
    /// The rest is there if the program was built under `--auto`.
    pub finished: Option<bool>,
    #[serde(default)]
    pub seconds: f64,
    #[serde(default)]
    pub threads: u32,
    #[serde(default)]
    pub sources: Vec<Source>,
    #[serde(default)]
    pub samples: Vec<Sample>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    /// Its checksum.
    pub source: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    pub file: String,
    pub line: u32,
    pub calls: u64,
    pub parallel_calls: u64,
    pub messages: u64,
    pub seconds: f64,
    /// The parts of `seconds` until the last rank had its values, and after the last had computed its own.
    #[serde(default)]
    pub entry_seconds: f64,
    #[serde(default)]
    pub exit_seconds: f64,
    /// The main thread's part of `seconds`, and for how long threads and ranks were busy in that.
    #[serde(default)]
    pub main_seconds: f64,
    #[serde(default)]
    pub thread_seconds: f64,
    #[serde(default)]
    pub rank_seconds: f64,
    pub declined: Option<Declined>,
    /// Of the last call that ranks shared: their number, and the rows of a pipeline's last strip.
    #[serde(default)]
    pub ranks: u32,
    #[serde(default)]
    pub grain: u64,
    pub bytes: Bytes,
    /// Of a shared loop: what the whole program moved from one of its calls on ranks to the next.
    pub step_bytes: Option<u64>,
    /// The calls that ran both ways.
    #[serde(default)]
    pub checked: u64,
    #[serde(default)]
    pub differs: bool,
    /// A checksum of the file.
    pub source: String,
    pub kernel_line: u32,
    /// In the call with the most work.
    pub sizes: Vec<Size>,
    /// Empty unless ranks ran whole tasks.
    pub tasks: Vec<Task>,
    #[serde(default)]
    pub arrays: Vec<GlobalArray>,
}

/// Reads, writes and saved bytes are the inspector's figures; remote reads and moved bytes are counted.
#[derive(Clone, Debug, Deserialize)]
pub struct GlobalArray {
    pub name: String,
    pub reads: u64,
    pub writes: u64,
    pub remote_reads: u64,
    /// The number of copies, and the size of each.
    pub factor: u64,
    pub bytes: u64,
    /// What a rank holds of it, and of all arrays that are not global.
    pub held_bytes: u64,
    pub other_bytes: u64,
    pub moved_bytes: u64,
    /// Against a single copy.
    pub saved_bytes: i64,
    /// The floating-point operations that take as much energy as moving its bytes.
    pub energy_flops: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Size {
    pub name: String,
    pub value: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Task {
    pub name: String,
    pub ranks: Vec<u32>,
}

#[derive(Deserialize)]
struct Head {
    version: u32,
    model: Option<u32>,
}

fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))?)
}

impl Report {
    /// A program without kernels writes no file, which reads as an empty report.
    pub fn read(path: &Path) -> Result<Report> {
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Report::default()),
            text => Report::parse(&text?).context("cannot read the program's report"),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Report> {
        let Head { version, .. } = from_json(bytes)?;
        ensure!(version == VERSION, "it has version {version}, and this Stayput reads version {VERSION}");
        from_json(bytes)
    }

    /// The `model` of the build that wrote a report, if it names one.
    pub(crate) fn model(bytes: &[u8]) -> Option<u32> {
        from_json::<Head>(bytes).ok()?.model
    }

    /// None if the program was not sampled.
    pub fn hot(&self) -> Option<Hot> {
        let Report { seconds, threads, ranks, .. } = *self;
        let run = Run { is_measured: true, has_finished: self.finished?, seconds, threads, ranks };
        let calls = |entry: &Entry| {
            let Entry { calls, parallel_calls, declined, main_seconds: seconds, thread_seconds, rank_seconds, .. } =
                *entry;
            let scope = Scope {
                file: entry.file.clone(),
                source: entry.source.clone(),
                line: entry.kernel_line,
                ..Scope::default()
            };
            (
                scope,
                Calls {
                    calls,
                    parallel_calls,
                    declined,
                    bytes: entry.bytes.total(),
                    seconds,
                    thread_seconds,
                    rank_seconds,
                },
            )
        };
        Some(Hot::new(run, &self.samples, self.regions.iter().map(calls).collect()))
    }

    pub fn ran_in_parallel(&self) -> bool {
        self.regions.iter().any(|entry| entry.parallel_calls > 0)
    }

    /// Time and bytes, with a row for each entry, and then the ranks that ran each task, and the global arrays.
    pub fn table(&self) -> String {
        let places: Vec<String> = self.regions.iter().map(Entry::place).collect();
        let width = places.iter().map(|place| place.chars().count()).chain(["region".len()]).max().unwrap_or(0);
        let row = |place: &str, cells: [String; 7]| {
            format!("{place:width$}{}", cells.map(|cell| format!(" {cell:>12}")).concat())
        };
        let head = ["calls", "parallel", "seconds", "messages", "bytes in", "bytes inside", "bytes out"];
        let rows = self.regions.iter().zip(&places).map(|(entry, place)| {
            let Bytes { entry: bytes_in, inside, exit } = entry.bytes;
            let [calls, parallel, messages, bytes_in, inside, exit] =
                [entry.calls, entry.parallel_calls, entry.messages, bytes_in, inside, exit].map(|n| n.to_string());
            row(place, [calls, parallel, format!("{:.6}", entry.seconds), messages, bytes_in, inside, exit])
        });
        let tasks = self.regions.iter().flat_map(|entry| entry.tasks.iter().map(|task| task.line(&entry.place())));
        let arrays = self.regions.iter().flat_map(|entry| entry.arrays.iter().map(|array| array.line(&entry.place())));
        [row("region", head.map(String::from))]
            .into_iter()
            .chain(rows)
            .chain(tasks)
            .chain(arrays)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl GlobalArray {
    fn line(&self, place: &str) -> String {
        let GlobalArray { name, reads, writes, remote_reads, factor, saved_bytes, .. } = self;
        format!(
            "{place}: `{name}`: {reads} reads ({remote_reads} remote), {writes} writes, {factor} copies, {saved_bytes} bytes saved"
        )
    }
}

impl Task {
    fn line(&self, place: &str) -> String {
        let ranks: Vec<String> = self.ranks.iter().map(u32::to_string).collect();
        format!("{place}: task {} ran on rank {}", self.name, ranks.join(", "))
    }
}

impl Entry {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}
