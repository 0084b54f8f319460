//! Predicts a kernel's messages by running its own code for them, without data, for every rank in turn.

use crate::cc::compiler::Compiler;
use crate::cc::runner::scratch_folder;
use crate::output;
use anyhow::{Context, Result, ensure};
use plan::Plan;
use plan::cost::Sizes;
use region::Kernel;
use report::Traffic;
use std::process::Command;
use tempfile::TempDir;

const PROGRAM: &str = "rehearsal";

/// The folder that holds the program.
pub struct DryRun(TempDir);

impl DryRun {
    pub fn build(kernel: &Kernel, plan: &Plan, sizes: &Sizes) -> Result<DryRun> {
        let (compiler, folder) = (Compiler::from_environment(false)?, scratch_folder()?);
        let (source, program) = (folder.path().join("rehearsal.c"), folder.path().join(PROGRAM));
        output::file(&source, emit::dry_run(kernel, plan, sizes)?.as_bytes())?;
        let mut command = compiler.command();
        command.arg(source).arg("-o").arg(program).args(["-std=gnu11", "-O1", "-w", "-fopenmp", "-lm"]);
        let built = command.output().map_err(|error| compiler.cannot_start(error))?;
        let said = String::from_utf8_lossy(&built.stderr);
        ensure!(built.status.success(), "cannot compile the count of messages: {said}");
        Ok(DryRun(folder))
    }

    /// When all ranks are forced to take part, and when the runtime chooses. None if the kernel stays on rank 0.
    pub fn traffic(&self, ranks: u32) -> Result<[Option<Traffic>; 2]> {
        let mut command = Command::new(self.0.path().join(PROGRAM));
        let ran = command.arg(ranks.to_string()).output().context("cannot run the count of messages")?;
        let said = String::from_utf8_lossy(&ran.stderr);
        ensure!(said.is_empty(), "{}", said.trim().trim_start_matches("stayput: "));
        ensure!(ran.status.code().is_some(), "the count of messages ended with {}", ran.status);
        ensure!(ran.status.success(), "there are too many messages to count: give fewer ranks or time steps");
        let mut lines = serde_json::Deserializer::from_slice(&ran.stdout).into_iter::<Option<Traffic>>();
        let mut next = || lines.next().context("the count of messages is incomplete")?.map_err(anyhow::Error::from);
        Ok([next()?, next()?])
    }
}
