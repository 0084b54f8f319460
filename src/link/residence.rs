//! Prepares a link for arrays that live on ranks, all of which must have the program's memory at the same addresses.
//!
//! The executable is not position-independent, `main` runs on a stack of the runtime's, and the program's own calls of
//! `malloc`, `memcpy` and OpenMP go to the runtime. That also gets a table of the program's static variables.

use super::elf;
use super::payload::Payload;
use super::program::Program;
use crate::cc::command_line::{CommandLine, listed};
use crate::cc::runner::Runner;
use anyhow::Result;
use emit::{Observers, Static, StaticKind};
use object::elf::{SHF_GROUP, SHF_WRITE};
use object::{Object as _, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, SymbolSection};
use std::ffi::OsString;
use std::path::Path;

/// The runtime has each of these with `stayput_` in front.
const REDIRECTED: &str =
    "malloc calloc realloc aligned_alloc memalign posix_memalign memcpy memmove memset GOMP_parallel";

/// These print the floating-point flags, which workers may still owe rank 0.
const STOPS: &str =
    "_gfortran_stop_string _gfortran_stop_numeric _gfortran_error_stop_string _gfortran_error_stop_numeric";

/// All else that compilers make of a statement that prints or stops. Rank 0 makes these calls for the others.
const OUTPUT: &str = "printf fprintf __printf_chk __fprintf_chk puts fputs putchar putc fputc fwrite fflush \
    exit _exit _Exit abort __assert_fail _gfortran_st_write _gfortran_st_write_done _gfortran_transfer_integer_write \
    _gfortran_transfer_real_write _gfortran_transfer_real128_write _gfortran_transfer_complex_write \
    _gfortran_transfer_complex128_write _gfortran_transfer_logical_write _gfortran_transfer_character_write \
    _gfortran_transfer_character_wide_write _gfortran_transfer_array_write";

/// Whatever else gets or changes those flags.
const FLAG_READERS: &str = "fe*except* fe*env __atomic_feraiseexcept *context _gfortran_ieee_* __ieee_*";

pub const LINK_FLAGS: [&str; 2] = ["-no-pie", "-Wl,--wrap=main"];

fn defined(program: &Program) -> impl Iterator<Item = &String> {
    // A source on the link's own line has no symbols yet.
    let procedures = program.units.iter().flat_map(|payload| &payload.unit.procedures).map(|each| &each.symbol);
    let symbols = program.units.iter().flat_map(|payload| payload.symbols.defined());
    procedures.chain(symbols).chain(&program.outside.definitions)
}

/// The functions whose calls go to the runtime.
pub fn redirected(program: &Program, prints_on_ranks: bool) -> Vec<&'static str> {
    let output = OUTPUT.split(' ').filter(|name| prints_on_ranks && !defined(program).any(|symbol| symbol == name));
    REDIRECTED.split(' ').chain(STOPS.split(' ')).chain(output).collect()
}

/// Why no shared loop of this link can run on ranks.
pub fn obstacle(line: &CommandLine, program: &Program) -> Option<String> {
    if !cfg!(target_arch = "x86_64") {
        Some("the processor is no x86-64".into())
    } else if let Some(flag) = line.last("-shared -static -static-pie -pie -m32 -mx32 -fsanitize=* -fsplit-stack") {
        Some(format!("the program is linked with `{flag}`"))
    } else if !program.units.iter().all(|unit| unit.recipe.is_gcc()) {
        Some("its compiler is neither gcc nor gfortran".into())
    } else {
        let allocator = defined(program).find(|name| listed(name, "malloc free realloc malloc_usable_size"));
        allocator.map(|name| format!("the program has a `{name}` of its own"))
    }
}

/// The static variables of an object, with the words for `objcopy` that give its sections the names they go by.
fn statics(bytes: &[u8], prefix: &str) -> (Vec<Static>, Vec<OsString>) {
    let Ok(file) = object::File::parse(bytes) else { return Default::default() };
    let (mut found, mut words) = (Vec::new(), Vec::new());
    for section in file.sections().filter(|section| section.size() > 0) {
        let (SectionFlags::Elf { sh_flags, .. }, Ok(name)) = (section.flags(), section.name()) else { continue };
        if sh_flags & (SHF_WRITE | SHF_GROUP) != SHF_WRITE || !listed(name, ".data* .bss* .ldata* .lbss*") {
            continue;
        }
        let symbol = format!("{prefix}_{}", section.index().0);
        words.extend(words!["--add-symbol", format!("{symbol}={name}:0,global")]);
        let mut add = |offset: u64, end: u64, kind| {
            found.extend((offset < end).then(|| Static { symbol: symbol.clone(), offset, bytes: end - offset, kind }))
        };
        if name.contains(".rel.ro") {
            add(0, section.size(), StaticKind::ReadOnly);
            continue;
        }
        let within = file.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
        let mut large = Vec::from_iter(within.filter(|symbol| symbol.size() > share::SMALL_STATIC_BYTES));
        large.sort_by_key(ObjectSymbol::address);
        let mut done = 0;
        for symbol in large {
            add(done, symbol.address(), StaticKind::Small);
            done = done.max(symbol.address() + symbol.size());
            add(symbol.address(), done, StaticKind::Large);
        }
        add(done, section.size(), StaticKind::Small);
    }
    // The large `COMMON` blocks of the medium code model have a section number of their own.
    let common = file.symbols().filter(|symbol| symbol.is_common() || symbol.section() == SymbolSection::Unknown);
    for symbol in common.filter(|symbol| symbol.kind() != SymbolKind::Tls) {
        let kind = if symbol.size() > share::SMALL_STATIC_BYTES { StaticKind::Large } else { StaticKind::Small };
        found.extend(symbol.name().map(|name| Static { symbol: name.into(), offset: 0, bytes: symbol.size(), kind }));
    }
    (found, words)
}

/// Changes the rebuilt object of the unit with this number, and gives its static variables. The error is `objcopy`'s.
pub fn prepare(
    runner: &Runner,
    object: &Path,
    bytes: &[u8],
    unit: usize,
    redirected: &[&str],
) -> Result<Result<Vec<Static>, String>> {
    let (found, mut words) = statics(bytes, &format!("stayput_statics_{unit}"));
    words.extend(redirected.iter().flat_map(|name| words!["--redefine-sym", format!("{name}=stayput_{name}")]));
    words.push(object.into());
    Ok(runner.binutil("objcopy", &words)?.map(|()| found))
}

/// `rebuilt` has the objects that are [prepared](prepare).
pub fn observers(program: &Program, rebuilt: Vec<&[u8]>, redirected: &[&str]) -> Observers {
    let objects = Vec::from_iter(rebuilt.into_iter().filter_map(elf::read));
    let called = || objects.iter().flat_map(|object| object.symbols.undefined());
    let has_unseen_code = !program.outside.definitions.is_empty();
    // The built-in functions for the control and status register have no symbols.
    let reads_register = |payload: &Payload| {
        payload.unit.has_assembly || String::from_utf8_lossy(&payload.recipe.text).contains("__builtin_ia32_")
    };
    Observers {
        has_late_readers: has_unseen_code || program.units.iter().any(|payload| payload.unit.has_exit_handler),
        reads_flags: has_unseen_code
            || objects.len() < program.units.len()
            || called().any(|name| listed(name, FLAG_READERS))
            || program.units.iter().any(reads_register),
        fortran_calls: called()
            .filter(|name| name.starts_with("_gfortran_") && redirected.contains(&&name[..]))
            .cloned()
            .collect(),
    }
}
