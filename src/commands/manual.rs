//! `stayput manual` and `stayput completions`: both come from the definition of the command line.

use crate::output;
use anyhow::{Context, Result};
use clap_complete::Shell;
use std::path::PathBuf;
use std::process::ExitCode;

/// Write the man pages
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput manual ~/.local/share/man/man1")]
pub struct Pages {
    /// Where stayput.1 and a page for each command go
    folder: PathBuf,
}

/// Print the completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput completions bash > ~/.local/share/bash-completion/completions/stayput")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

pub fn pages(args: Pages, command: clap::Command) -> Result<ExitCode> {
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(command, &args.folder))
        .with_context(|| format!("cannot write to {}", args.folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn completions(args: Completions, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "stayput", &mut script);
    output::line(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
