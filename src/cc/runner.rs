//! Runs the compiler's commands side by side, with a scratch folder that no other build shares.

use super::command_line::response_file;
use super::compiler::Compiler;
use crate::output;
use anyhow::{Context, Result};
use serde_bytes::ByteBuf;
use signal_hook::consts::SIGINT;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use tempfile::TempDir;

/// A name of the current folder that is the same in every build. Fortran's `COMPILER_OPTIONS` puts flags into the program.
pub const OWN_FOLDER: &str = "/proc/self/cwd";

/// Longer commands go through a response file.
const LONGEST_COMMAND: usize = 100_000;

/// The passes recurse over the user's expressions, which may be thousands of terms deep. Only used pages cost memory.
pub const STACK_BYTES: usize = 512 << 20;

/// The exit code that a shell would give for `status`.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// `words` as one would type them in a shell.
pub fn quoted(words: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> String {
    let quote = |word: &str| {
        let plain =
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+,-./:=@_".contains(&byte));
        if plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
    };
    words.into_iter().map(|word| quote(&word.as_ref().to_string_lossy())).collect::<Vec<_>>().join(" ")
}

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A temporary folder that is removed on Ctrl-C too. From now on that key ends the running children, and no
/// more are started.
pub fn scratch_folder() -> Result<TempDir> {
    scratch_folder_in(&std::env::temp_dir())
}

pub fn scratch_folder_in(parent: &Path) -> Result<TempDir> {
    signal_hook::flag::register(SIGINT, INTERRUPTED.clone())?;
    let folder = tempfile::Builder::new().prefix("stayput-").tempdir_in(parent);
    folder.with_context(|| format!("cannot make a temporary folder in {}", parent.display()))
}

pub struct Runner<'a> {
    compiler: &'a Compiler,
    /// Print each command, and take it to have succeeded.
    dry_run: bool,
    scratch: TempDir,
}

impl Runner<'_> {
    pub fn new(compiler: &Compiler, dry_run: bool) -> Result<Runner<'_>> {
        Ok(Runner { compiler, dry_run, scratch: scratch_folder()? })
    }

    /// A runner in the same mode for another compiler.
    pub fn with<'b>(&self, compiler: &'b Compiler) -> Result<Runner<'b>> {
        Runner::new(compiler, self.dry_run)
    }

    pub fn compiler(&self) -> &Compiler {
        self.compiler
    }

    pub fn is_dry(&self) -> bool {
        self.dry_run
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Writes a file at `name` in the scratch folder.
    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(self.folder()))
            .and_then(|()| std::fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// What a command has written. In a dry run that is nothing.
    pub fn read(&self, path: &Path) -> Result<ByteBuf> {
        let bytes = if self.dry_run { Ok(Vec::new()) } else { std::fs::read(path) };
        bytes.map(ByteBuf::from).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Runs a program of binutils. The inner error says why it failed.
    pub fn binutil(&self, name: &str, words: &[OsString]) -> Result<Result<(), String>> {
        if self.dry_run {
            return output::line(quoted(words![name].iter().chain(words))).map(Ok);
        }
        Ok(match Command::new(name).args(words).stdin(Stdio::null()).output() {
            Ok(done) if done.status.success() => Ok(()),
            Ok(done) => Err(format!("`{name}` failed: {}", String::from_utf8_lossy(&done.stderr).trim_end())),
            Err(error) => Err(format!("cannot run `{name}`, which is in binutils: {error}")),
        })
    }

    /// Runs the compiler on the user's own terminal.
    pub fn run(&self, words: &[OsString]) -> Result<ExitStatus> {
        let output = self.start(words, |command| command.stdout(Stdio::inherit()).stderr(Stdio::inherit()))?;
        Ok(output.status)
    }

    /// Runs the compiler and keeps what it prints.
    pub fn capture(&self, words: &[OsString]) -> Result<Output> {
        self.start(words, |command| command)
    }

    /// Like [`Runner::capture`], from within the scratch folder, where no file of the user's can be found by chance.
    /// The compiler takes that for [`OWN_FOLDER`].
    pub fn capture_inside(&self, words: &[OsString]) -> Result<Output> {
        self.start(words, |command| command.current_dir(self.folder()).env("PWD", OWN_FOLDER))
    }

    /// Like [`Runner::capture`], for messages that the user will see.
    pub fn capture_messages(&self, words: &[OsString]) -> Result<Output> {
        let colour = (output::has_colour() && !self.dry_run).then(|| "-fdiagnostics-color=always".into());
        self.capture(&colour.into_iter().chain(words.iter().cloned()).collect::<Vec<_>>())
    }

    fn start(&self, words: &[OsString], connect: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output> {
        let silent = |status| Ok(Output { status, stdout: Vec::new(), stderr: Vec::new() });
        if self.dry_run {
            output::line(quoted(self.compiler.words().iter().chain(words)))?;
            return silent(ExitStatus::default());
        }
        if INTERRUPTED.load(Ordering::Relaxed) {
            return silent(ExitStatus::from_raw(SIGINT));
        }
        let mut command = self.compiler.command();
        if words.iter().map(|word| word.as_bytes().len() + 1).sum::<usize>() > LONGEST_COMMAND {
            let (mut file, path) = tempfile::NamedTempFile::new_in(self.folder())?.keep()?;
            file.write_all(&response_file(words)).context("cannot write a response file")?;
            command.arg(OsString::from_iter(["@".as_ref(), path.as_os_str()]));
        } else {
            command.args(words);
        }
        connect(command.stdin(Stdio::inherit())).output().map_err(|error| self.compiler.cannot_start(error))
    }

    /// Does both at once, but in a dry run in turn.
    pub fn both<A, B: Send>(
        &self,
        one: impl FnOnce() -> Result<A>,
        other: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        if self.dry_run {
            return Ok((one()?, other()?));
        }
        std::thread::scope(|scope| {
            let thread = scope.spawn(other);
            Ok((one()?, thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
        })
    }

    /// Does `work` for every task, as many at a time as there are cores, and keeps their order in the results.
    pub fn each<T: Sync, R: Send>(&self, tasks: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let cores = if self.dry_run { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
        let (next, results) = (AtomicUsize::new(0), Mutex::new(std::collections::BTreeMap::new()));
        std::thread::scope(|scope| {
            for _ in 0..cores.min(tasks.len()) {
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(task) = tasks.get(index) else { break };
                        let result = work(task);
                        results.lock().expect("nothing panics under this lock").insert(index, result);
                    }
                })?;
            }
            anyhow::Ok(())
        })?;
        results.into_inner().expect("nothing panics under this lock").into_values().collect()
    }
}
