//! A profile: the sizes that each kernel had in a run, and where its time went. It is the
//! run's report, read back to steer a later translation.

use crate::launch::{Entry, Report, Source};
use anyhow::{Context, Result, bail, ensure};
use region::Kernel;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Profile {
    path: String,
    pub report: Report,
    /// Whether the build that ran had the kernels that this one finds.
    has_same_model: bool,
}

/// The `model` that the runtime writes. It goes up when the same source gives other kernels.
const MODEL: u32 = 2;

/// Tells versions of a source file apart, however its lines end. It is FNV-1a, so that stored values stay valid.
pub fn checksum(source: &[u8]) -> String {
    let bytes = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source).iter().filter(|&&byte| byte != b'\r');
    let sum = bytes.fold(0xcbf2_9ce4_8422_2325u64, |sum, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{sum:016x}")
}

impl Profile {
    pub fn read(path: &str) -> Result<Profile> {
        let text = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
        let report = Report::parse(&text).with_context(|| format!("{path} is no profile or report of a run"))?;
        Ok(Profile { path: path.into(), report, has_same_model: Report::model(&text) == Some(MODEL) })
    }

    /// For clap, which would show only the outermost cause.
    pub fn argument(path: &str) -> Result<Profile, String> {
        Profile::read(path).map_err(|error| format!("{error:#}"))
    }

    /// What the run recorded of a kernel in the source with this checksum.
    pub fn entry(&self, source: &str, kernel: &Kernel) -> Option<&Entry> {
        self.report.regions.iter().find(|entry| entry.source == source && entry.kernel_line == kernel.span.line)
    }

    /// Gives the kernel's parameters the values that they had in its heaviest call.
    pub fn apply(&self, source: &str, kernel: &mut Kernel) {
        let mut sizes = self.entry(source, kernel).map_or(Vec::new(), |entry| entry.sizes.clone());
        for parameter in &mut kernel.parameters {
            let position = sizes.iter().position(|size| size.name == parameter.text);
            parameter.measured = position.map(|position| sizes.remove(position).value);
        }
    }

    /// Fails if the run was of another version of one of these files, or of none of them.
    pub fn confirm_sources(&self, files: &[Source]) -> Result<()> {
        let (path, sources) = (&self.path, &self.report.sources);
        let is_among = |file: &Source, all: &[Source]| all.iter().any(|other| other.source == file.source);
        for file in files.iter().filter(|file| !is_among(file, sources)) {
            let name = |file: &Source| Path::new(&file.file).file_name().map(ToOwned::to_owned);
            let is_changed = sources.iter().any(|ran| name(ran) == name(file) && !is_among(ran, files));
            ensure!(!is_changed, "{path} is of another version of {}: record it again", file.file);
        }
        if let (Some(Source { file: other, .. }), Some(Source { file, .. })) = (sources.first(), files.first()) {
            ensure!(
                files.iter().any(|file| is_among(file, sources)),
                "{path} is of other source: it records {other}, and not {file}"
            );
        }
        Ok(())
    }

    /// Fails unless the run was of `file`, which has the checksum `source` and gave these kernels.
    pub fn confirm<'k>(&self, file: &Path, source: &str, kernels: impl IntoIterator<Item = &'k Kernel>) -> Result<()> {
        let (path, name, entries) = (&self.path, file.display(), &self.report.regions);
        if !entries.iter().any(|entry| entry.source == source)
            && !self.report.sources.iter().any(|recorded| recorded.source == source)
        {
            let is_namesake = |entry: &Entry| Path::new(&entry.file).file_name() == file.file_name();
            ensure!(!entries.iter().any(is_namesake), "{path} is of another version of {name}: record it again");
            let files = Vec::from_iter(entries.iter().map(|entry| entry.file.as_str()).collect::<BTreeSet<_>>());
            let files = if files.is_empty() { "no file".into() } else { files.join(", ") };
            bail!("{path} is of other source: it records {files}, and not {name}");
        }
        // A kernel may have grown since, and the sizes that it has gained are then not known.
        for kernel in kernels.into_iter().filter(|_| self.has_same_model) {
            let ran = self.entry(source, kernel).is_some_and(|entry| !entry.sizes.is_empty());
            if let Some(missing) = kernel.parameters.iter().find(|parameter| ran && parameter.measured.is_none()) {
                let (size, line) = (&missing.text, kernel.span.line);
                bail!("{path} is of {name} under other macros or headers: it lacks the size `{size}` at line {line}");
            }
        }
        Ok(())
    }
}
