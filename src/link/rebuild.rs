//! Compiles units again with their edits, side by side.
//!
//! The file of a Fortran module says which of its variables are thread-private. Where that changes, each unit that
//! uses the module, directly or through another, is compiled again after it, with the new file.

use super::Compilers;
use super::payload::Payload;
use super::recipe::Modules;
use crate::cc::cache::Cache;
use crate::cc::flags::renaming;
use crate::cc::runner::{OWN_FOLDER, Runner};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Rebuilt {
    pub object: ByteBuf,
    modules: Modules,
}

/// The number of a unit, and why it cannot be rebuilt.
pub type Failure = (usize, String);

pub struct Rebuilder<'a> {
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub compilers: &'a Compilers,
    pub units: &'a [Payload],
    pub edits: &'a [ir::Edits],
}

/// For each unit whose modules' files change, those that it takes such files from and the first cause of it all.
pub struct Changes(BTreeMap<usize, (BTreeSet<usize>, usize)>);

impl Changes {
    pub fn new(units: &[&Payload], edits: &[ir::Edits]) -> Changes {
        let is_cause = |k: &usize| !edits[*k].thread_private.is_empty() && !units[*k].modules_written.is_empty();
        let mut pending = Vec::from_iter((0..units.len()).filter(is_cause));
        let mut changes = BTreeMap::from_iter(pending.iter().map(|&k| (k, (BTreeSet::new(), k))));
        while let Some(writer) = pending.pop() {
            let cause = changes[&writer].1;
            for user in
                (0..units.len()).filter(|&k| k != writer && shared_files(units[writer], units[k]).next().is_some())
            {
                if !changes.contains_key(&user) {
                    pending.push(user);
                }
                changes.entry(user).or_insert((BTreeSet::new(), cause)).0.insert(writer);
            }
        }
        Changes(changes)
    }

    /// The unit whose edits make this one need a new file.
    pub fn cause(&self, unit: usize) -> Option<usize> {
        self.0.get(&unit).map(|(_, cause)| *cause)
    }

    fn writers(&self, unit: usize) -> impl Iterator<Item = usize> {
        self.0.get(&unit).into_iter().flat_map(|(writers, _)| writers).copied()
    }
}

/// The names of the files that `user` read just as `writer` wrote them.
fn shared_files<'a>(writer: &'a Payload, user: &Payload) -> impl Iterator<Item = &'a String> {
    let is_read = |(name, hash): &(&String, &[u8; blake3::OUT_LEN])| {
        user.recipe.modules.get(*name).is_some_and(|bytes| blake3::hash(bytes) == **hash)
    };
    writer.modules_written.iter().filter(is_read).map(|(name, _)| name)
}

impl Rebuilder<'_> {
    pub fn all(
        &self,
        mut pending: Vec<usize>,
        changes: &Changes,
    ) -> Result<Result<BTreeMap<usize, Rebuilt>, Vec<Failure>>> {
        // The longest first, so that none is left to run alone at the end.
        pending.sort_by_key(|&k| std::cmp::Reverse(self.units[k].unit.variables.len()));
        let mut done = BTreeMap::<usize, Rebuilt>::new();
        while let Some(&first) = pending.first() {
            let ready = Vec::from_iter(
                pending.extract_if(.., |k| changes.writers(*k).all(|writer| done.contains_key(&writer))),
            );
            if ready.is_empty() {
                return Ok(Err(vec![(first, "its modules use each other".into())]));
            }
            let results = self.runner.each(&ready, |&k| {
                let mut modules = self.units[k].recipe.modules.clone();
                for writer in changes.writers(k) {
                    let new = |name| done[&writer].modules.get_key_value(name);
                    let files = shared_files(&self.units[writer], &self.units[k]).filter_map(new);
                    modules.extend(files.map(|(name, bytes)| (name.clone(), bytes.clone())));
                }
                self.one(k, &modules)
            })?;
            let mut failures = Vec::new();
            for (k, result) in ready.into_iter().zip(results) {
                match result {
                    Ok(rebuilt) => drop(done.insert(k, rebuilt)),
                    Err(why) => failures.push((k, why)),
                }
            }
            if !failures.is_empty() {
                return Ok(Err(failures));
            }
        }
        Ok(Ok(done))
    }

    fn one(&self, k: usize, modules: &Modules) -> Result<Result<Rebuilt, String>> {
        let (unit, recipe) = (&self.units[k], &self.units[k].recipe);
        let Some(compiler) = self.compilers.of(recipe) else { return Ok(Err("its compiler has changed".into())) };
        let runner = self.runner.with(&compiler)?;
        let write = |modules: &Modules| {
            let name = |name| Path::new(name).file_name().unwrap_or_default();
            modules.iter().try_for_each(|(module, bytes)| runner.write(name(module), bytes).map(drop))
        };
        // The front end must read what it read the first time.
        write(&recipe.modules)?;
        let text = match recipe.edited(&self.edits[k], runner.folder()) {
            Ok(text) => text,
            Err(why) => return Ok(Err(why)),
        };
        let (path, flags) = (Path::new(&recipe.path), recipe.flags(Some(&self.edits[k])));
        let key = (Bytes::new(&text), modules, &flags, &recipe.compiler, &recipe.path, &recipe.folder);
        self.cache.get_or_make(Some(key), || {
            write(modules)?;
            let copy = Path::new("source").join(path.file_name().unwrap_or_default());
            runner.write(&copy, &text)?;
            let object = runner.folder().join("rebuilt.o");
            let moved = |to: &OsString| {
                OsString::from_iter([format!("-fdebug-prefix-map={OWN_FOLDER}=").as_ref(), to.as_os_str()])
            };
            let files = words![renaming(&copy, path), &copy, "-o", &object];
            let compiled =
                runner.capture_inside(&[flags.clone(), recipe.folder.iter().map(moved).collect(), files].concat())?;
            if !compiled.status.success() {
                return Ok(Err(String::from_utf8_lossy(&compiled.stderr).into_owned()));
            }
            let written = |name: String| Some((name.clone(), runner.read(&runner.folder().join(name)).ok()?));
            Ok(Ok(Rebuilt {
                object: runner.read(&object)?,
                modules: unit.module_files().filter_map(written).collect(),
            }))
        })
    }
}
