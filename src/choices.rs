//! The options that steer the translation, which every command that translates takes.

use crate::cc::command_line::{CommandLine, Flag};
use crate::dump::Passes;
use crate::pipeline;
use crate::profile::Profile;
use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;

const USUAL_PROFILE: &str = "stayput-profile.json";

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Choices {
    /// Find regions without markers
    #[arg(long, overrides_with = "auto")]
    auto: bool,
    /// Let floating-point sums and products be regrouped, which changes their last bits
    #[arg(long, overrides_with = "reassociate")]
    reassociate: bool,
    /// Never shift statements against each other
    #[arg(long, overrides_with = "no_retime")]
    no_retime: bool,
    /// Form no pipelines of ranks: lay arrays out anew between loops instead
    #[arg(long, overrides_with = "no_pipeline")]
    no_pipeline: bool,
    /// What may run side by side
    #[arg(long, value_enum, value_name = "WHAT", default_value_t, overrides_with = "parallel")]
    parallel: Parallel,
    /// Make the program record its sizes in FILE, or in stayput-profile.json
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = USUAL_PROFILE)]
    #[arg(overrides_with = "profile_generate")]
    profile_generate: Option<String>,
    /// Plan for the sizes in this profile
    #[arg(long, value_name = "FILE", value_parser = Profile::argument, overrides_with = "profile_use")]
    pub profile_use: Option<Profile>,
    /// How ranks reach each other's elements
    #[arg(long, value_enum, value_name = "HOW", default_value_t, overrides_with = "layout")]
    layout: Layout,
    /// Print each kernel after these passes, and why they declined: `all`, or names with commas between them
    #[arg(long, value_name = "PASSES", value_parser = Passes::parse)]
    dump_after: Vec<Passes>,
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Layout {
    /// Messages with just the values that are read
    #[default]
    Exact,
    /// Gets and puts on global arrays, with copies where they save traffic
    Global,
}

/// Like [`take_value`], for one of the `allowed` words.
fn take_word<T: ValueEnum>(line: &mut CommandLine, option: &str, allowed: &str) -> Result<Option<T>> {
    let parse =
        |word: String| T::from_str(&word, false).map_err(|_| anyhow!("{option} is `{word}`, but must be {allowed}"));
    take_value(line, option)?.map(parse).transpose()
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Parallel {
    /// Whole statements
    Tasks,
    /// The iterations of loops
    Loops,
    /// Whichever is predicted to be faster
    #[default]
    Both,
}

/// The last value of an option, in one word or two. Removes them all.
fn take_value(line: &mut CommandLine, option: &str) -> Result<Option<String>> {
    let value = |flag: &Flag| {
        let word = flag.value(&format!("{option}=")).or_else(|| flag.value(option).filter(|_| flag.is(option)))?;
        Some(word.to_string_lossy().into_owned())
    };
    let last = line.flags().filter_map(value).last();
    ensure!(line.take(&format!("{option} {option}=*")) == last.is_some(), "{option} needs a value");
    Ok(last)
}

impl Choices {
    /// Adds those that stand among a compiler's arguments, and removes them there.
    pub fn take_from(self, line: &mut CommandLine) -> Result<Choices> {
        let usual = line.take("--profile-generate").then(|| USUAL_PROFILE.to_owned());
        let record = take_value(line, "--profile-generate")?.or(usual);
        let profile = take_value(line, "--profile-use")?.as_deref().map(Profile::read).transpose()?;
        let dump_after = take_value(line, "--dump-after")?.map(|list| Passes::parse(&list).map_err(|why| anyhow!(why)));
        Ok(Choices {
            auto: line.take("--auto") || self.auto,
            reassociate: line.take("--reassociate") || self.reassociate,
            no_retime: line.take("--no-retime") || self.no_retime,
            no_pipeline: line.take("--no-pipeline") || self.no_pipeline,
            parallel: take_word(line, "--parallel", "tasks, loops or both")?.unwrap_or(self.parallel),
            layout: take_word(line, "--layout", "exact or global")?.unwrap_or(self.layout),
            profile_generate: record.or(self.profile_generate),
            profile_use: profile.or(self.profile_use),
            dump_after: self.dump_after.into_iter().chain(dump_after.transpose()?).collect(),
        })
    }

    pub fn options(&self, ranks: bool, check: bool) -> pipeline::Options<'_> {
        let plan = plan::Options {
            retime: !self.no_retime,
            pipelines: !self.no_pipeline,
            tasks: self.parallel != Parallel::Loops,
            loops: self.parallel != Parallel::Tasks,
            all_global: self.layout == Layout::Global,
            ..plan::Options::default()
        };
        let (record, profile) = (self.profile_generate.as_deref(), self.profile_use.as_ref());
        let (auto, reassociate) = (self.auto, self.reassociate);
        pipeline::Options {
            ranks,
            check,
            auto,
            everywhere: check && !(ranks && auto),
            reassociate,
            plan,
            record,
            profile,
            dump_after: &self.dump_after,
        }
    }
}
