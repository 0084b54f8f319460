//! Compiles the C that Stayput adds to a link: the runtime, and the inspectors of shared loops.

use super::cache::Cache;
use super::command_line::CommandLine;
use super::flags;
use super::runner::Runner;
use anyhow::Result;
use serde_bytes::ByteBuf;
use std::path::PathBuf;
use std::process::Output;

/// These would gain nothing at `-O1`, and without them most programs can share one object.
const TUNING: &str = "-m*=native -ftree-* -fno-tree-* -funroll-* -fno-unroll-* -ffp-contract=*";

/// The object of `text`, or the output of the compiler that failed.
pub fn compile(
    runner: &Runner,
    cache: &Cache,
    line: &CommandLine,
    name: &str,
    text: &str,
) -> Result<Result<PathBuf, Output>> {
    let source = runner.write(name, text)?;
    let mut for_runtime = CommandLine::parse(flags::for_runtime(line));
    for_runtime.take(TUNING);
    if !for_runtime.has("-g*") {
        for_runtime.take("-fdebug-prefix-map=*");
    }
    let words = [for_runtime.words(), words![flags::renaming(&source, "stayput/".as_ref()), &source]].concat();
    let key = match cache.is_on() {
        // Debugging information holds the current folder.
        true => {
            libraries(runner, &for_runtime, name, text)?.zip(runner.compiler().identity(&for_runtime)).map(|found| {
                let folder = for_runtime.has("-g*").then(std::env::current_dir).and_then(Result::ok);
                (name, text, found, for_runtime.words(), folder.map(PathBuf::into_os_string))
            })
        }
        false => None,
    };
    let object = source.with_extension("o");
    let made = cache.get_or_make(key, || {
        let compiled = runner.capture(&[words, words!["-o", &object]].concat())?;
        Ok(if compiled.status.success() { Ok(runner.read(&object)?) } else { Err(compiled) })
    })?;
    match made {
        Ok(bytes) => runner.write(&object, bytes).map(Ok),
        Err(output) => Ok(Err(output)),
    }
}

/// What tells apart the libraries whose headers `text` includes. To preprocess all of it would take five times as long.
fn libraries(runner: &Runner, line: &CommandLine, name: &str, text: &str) -> Result<Option<ByteBuf>> {
    let mpi = if text.contains("#include <mpi.h>") { "#include <mpi.h>\n" } else { "" };
    let probe =
        runner.write(format!("probe-{name}"), format!("#include <limits.h>\n{mpi}__GLIBC__ __GLIBC_MINOR__\n"))?;
    let preprocessed = runner.capture(&[line.words(), words!["-E", "-P", probe]].concat())?;
    Ok(preprocessed.status.success().then(|| preprocessed.stdout.into()))
}
