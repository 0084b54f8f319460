//! The calls that the linker sends through the runtime, where it sees all the code that could tell.

use super::elf::{self, Symbols};
use super::program::Program;
use crate::cc::command_line::{CommandLine, listed};
use std::ffi::OsString;

/// For `runtime/threads/persistent.h`. The program's own code then runs within a team, which these could notice.
const TEAMS: &str = "GOMP_parallel";
const NOTICING_TEAMS: &str = "omp_* GOMP_* pthread_* thrd_* timer_create clone dlopen dlmopen";
const TIMERS: &str = "omp_get_wti*";

/// For `runtime/loops/blocks.h`. The others may free a block behind its back.
const ALLOCATOR: &str = "malloc calloc realloc aligned_alloc posix_memalign memalign valloc free";
const ALSO_FREEING: &str =
    "getline *getdelim reallocarray free_* cfree __libc_free __libc_realloc argz_* envz_* dlsym dlopen dlmopen";

/// `line` is the last link's, whose objects all exist.
pub fn wrapping_flags(program: &Program, line: &CommandLine) -> Vec<OsString> {
    if !program.remarks.is_empty() || program.outside.is_open || program.units.is_empty() {
        return Vec::new();
    }
    let files = line.inputs().filter_map(|input| std::fs::read(&input.path).ok());
    let objects = Vec::from_iter(files.filter_map(|bytes| Some(elf::read(&bytes)?.symbols)));
    let symbols = || objects.iter().chain(program.units.iter().map(|unit| &unit.symbols));
    let called = || symbols().flat_map(Symbols::undefined);
    let has_flag = |flags: &str| line.has(flags) || program.units.iter().any(|unit| unit.recipe.line().has(flags));
    let keeps_team = program.units.iter().all(|unit| unit.recipe.is_gcc() && !unit.unit.has_threads)
        && !has_flag("-ftree-parallelize-loops=*")
        && !called().any(|name| listed(name, NOTICING_TEAMS) && name != TEAMS && !listed(name, TIMERS));
    let knows_blocks = !has_flag("-static -static-pie -flto* -fsanitize=*")
        && !called().any(|name| listed(name, ALSO_FREEING))
        && !symbols().flat_map(Symbols::defined).any(|name| listed(name, ALLOCATOR));
    let has_own = symbols().flat_map(Symbols::defined).any(|name| name.starts_with("__wrap_"));
    let wrapped = [(keeps_team, TEAMS), (knows_blocks, ALLOCATOR)].into_iter().filter(|(may, _)| *may && !has_own);
    wrapped.map(|(_, names)| format!("-Wl,--wrap={}", names.replace(' ', ",--wrap=")).into()).collect()
}
