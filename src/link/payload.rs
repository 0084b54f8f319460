//! What an object keeps for the link, and how it is stored.
//!
//! Its section has the flag `SHF_EXCLUDE`, so a final link drops it, while `ld -r` puts those of its inputs end to end.
//! Each is sealed, and holds the name of the release and then the deflated postcard of a [`Payload`].

use super::elf::{self, Elf, SECTION, Symbols};
use super::recipe::Recipe;
use crate::cc::cache::{seal, unseal};
use crate::cc::command_line::CommandLine;
use crate::cc::runner::Runner;
use crate::launch::Source;
use crate::remarks::Note;
use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

const RELEASE: &str = concat!("stayput ", env!("CARGO_PKG_VERSION"), " ", env!("STAYPUT_PAYLOAD_FORMAT"), "\n");

/// One translation unit.
#[derive(Serialize, Deserialize)]
pub struct Payload {
    pub recipe: Recipe,
    pub unit: ir::Unit,
    /// Of the user's file, for the run's report.
    pub checksum: String,
    /// The included files that have loops, likewise.
    pub included: Vec<Source>,
    /// The lines whose loops are to be shared. None for all.
    pub wanted: Option<Vec<RangeInclusive<u32>>>,
    /// Those in which a profile has found much of the time.
    pub hot: Vec<RangeInclusive<u32>>,
    /// Those of the kernels that have no plan for ranks.
    pub local_kernels: Vec<RangeInclusive<u32>>,
    /// The user lets floating sums be regrouped.
    pub reassociates: bool,
    pub modules_defined: Vec<String>,
    /// The name and the hash of each file that the compiler wrote for those.
    pub modules_written: BTreeMap<String, [u8; blake3::OUT_LEN]>,
    /// The object of its kernels, if that is joined to the user's code.
    pub kernels: Option<ByteBuf>,
    /// Of the whole object. If they change, some tool has edited it, and the text no longer says what it holds.
    pub symbols: Symbols,
    /// Remarks that hold only if the link shares no loop in their lines.
    pub notes: Vec<Note>,
}

impl Payload {
    pub fn member(&self, is_editable: bool) -> share::Member<'_> {
        let wanted = self.wanted.as_deref().map_or(share::Wanted::All, share::Wanted::Lines);
        let is_loose = crate::cc::flags::loosens_arithmetic(&self.recipe.line());
        let reassociates = self.reassociates;
        share::Member {
            unit: &self.unit,
            wanted,
            hot: &self.hot,
            local_kernels: &self.local_kernels,
            is_editable,
            is_loose,
            clones: self.recipe.clones(),
            nests_procedures: self.recipe.is_gcc(),
            reassociates,
            checksum: &self.checksum,
        }
    }

    /// The names of the files that its modules may have.
    pub fn module_files(&self) -> impl Iterator<Item = String> {
        self.modules_defined.iter().flat_map(|name| ["mod", "smod"].map(|ending| format!("{name}.{ending}")))
    }

    /// To be called once the compiler has run on the source, under `line`.
    pub fn note_modules(&mut self, line: &CommandLine) {
        let folder = Path::new(line.flags().find_map(|flag| flag.value("-J")).unwrap_or_default());
        let hashed = |name: String| Some((name.clone(), blake3::hash(&std::fs::read(folder.join(name)).ok()?).into()));
        self.modules_written = self.module_files().filter_map(hashed).collect();
    }

    /// Adds it to the object that was made from its text, unless that is no ELF file. The error is `objcopy`'s.
    pub fn embed(mut self, runner: &Runner, object: &Path) -> Result<Result<(), String>> {
        let bytes = if object.is_file() { runner.read(object)? } else { ByteBuf::new() };
        match elf::read(&bytes) {
            Some(Elf { symbols, .. }) => self.symbols = symbols,
            None if runner.is_dry() => {}
            None => return Ok(Ok(())),
        }
        let mut stored = Vec::from(RELEASE);
        DeflateEncoder::new(&postcard::to_stdvec(&self)?[..], Compression::fast()).read_to_end(&mut stored)?;
        let file = tempfile::NamedTempFile::new_in(runner.folder())?;
        std::fs::write(&file, seal(&stored)).context("cannot write a temporary file")?;
        let section = OsString::from_iter([SECTION.as_ref(), "=".as_ref(), file.path().as_os_str()]);
        let flags = format!("{SECTION}=exclude,readonly");
        let object = std::path::absolute(object)?;
        let words = words!["--add-section", section, "--set-section-flags", flags, object];
        runner.binutil("objcopy", &words)
    }
}

/// The payloads that together make up an object, or why there are none that can be trusted.
pub fn extract(object: &Elf) -> Result<Vec<Payload>, &'static str> {
    const DAMAGED: &str = "what Stayput kept in it is damaged";
    let (mut rest, mut payloads) = (object.payloads, Vec::<Payload>::new());
    while !rest.is_empty() {
        let stored = unseal(&mut rest).ok_or(DAMAGED)?;
        let deflated = stored.strip_prefix(RELEASE.as_bytes()).ok_or("another release of Stayput compiled it")?;
        let mut bytes = Vec::new();
        DeflateDecoder::new(deflated).read_to_end(&mut bytes).map_err(|_| DAMAGED)?;
        payloads.push(postcard::from_bytes(&bytes).map_err(|_| DAMAGED)?);
    }
    if payloads.is_empty() {
        Err("it holds no source")
    } else if object.symbols.is_union(payloads.iter().map(|payload| &payload.symbols)) {
        Ok(payloads)
    } else {
        Err("it was stripped, edited or joined with other code")
    }
}
