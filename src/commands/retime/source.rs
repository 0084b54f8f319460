//! Picks the loop nest of a source file whose delay graph is retimed.

use super::input::Input;
use crate::delays::{depth, graph_of};
use crate::program::SourceArgs;
use anyhow::{Context, Result, bail};
use region::Kernel;
use std::ffi::OsString;
use std::path::Path;

pub fn read(path: &Path, flags: &[OsString], line: Option<u32>) -> Result<Input> {
    let shown = path.display();
    let Ok(unit) = SourceArgs::with_flags(path, flags).regions()? else { bail!("{shown} does not compile") };
    let source = &unit.source;
    let (kernels, remarks): (Vec<_>, Vec<_>) = unit.regions.iter().map(region::kernels).unzip();
    let kernels: Vec<&Kernel> = kernels.iter().flatten().filter(|kernel| depth(kernel) > 0).collect();
    if kernels.is_empty() {
        let remarks = unit.remarks.iter().chain(remarks.iter().flatten());
        let causes: String =
            remarks.map(|remark| format!("\n  line {}: {}", remark.span.line, remark.message)).collect();
        bail!("{shown} has no marked loop that can be modelled{causes}");
    }
    let starts = kernels.iter().map(|kernel| kernel.span.line.to_string()).collect::<Vec<_>>().join(", ");
    let holds = |kernel: &Kernel, line: u32| {
        let breaks = source.iter().take(kernel.span.end).filter(|&&byte| byte == b'\n').count();
        kernel.span.line <= line && line as usize <= breaks + 1
    };
    let Some(kernel) = kernels.iter().find(|kernel| line.is_none_or(|line| holds(kernel, line))) else {
        bail!("{shown} has no modelled loops around that line; they start at line {starts}");
    };
    let (graph, mut notes) = graph_of(kernel).with_context(|| format!("{shown}:{}", kernel.span.line))?;
    if line.is_none() && kernels.len() > 1 {
        notes.insert(0, format!("this is the first of the loop nests at lines {starts}; --line picks another"));
    }
    Ok(Input { graph, dot: None, notes })
}
