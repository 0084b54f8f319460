//! Which of the user's flags matter to which step.

use super::command_line::{CommandLine, Language, listed};
use std::ffi::OsString;

/// Flags that ask for a dependency file.
pub const DEPENDENCIES: &str = "-M* -Wp,-M*";

/// Flags that say what to make, or that only the linker reads.
const NOT_FOR_COMPILING: &str = "-c -S -r -l* -L* -Wl,* -Xlinker -shared* -static* -rdynamic -pie -no-pie -s -T* -u -e \
    -z -rpath -framework -nostdlib -nostartfiles -nodefaultlibs -fuse-ld=* --ld-path=* -rtlib=* --rtlib=*";

/// Flags that choose the machine and the tools for it.
const TARGET: &str = "-m* -target --target=* -arch --sysroot* -isysroot -B* --gcc-toolchain=*";

/// Flags that change what the text of a file means.
const MEANING: &str = "-I* -D* -U* -Wp,-D* -Wp,-U* -Wp,-I* -Xpreprocessor -include* --include* -imacros* -isystem* \
    -iquote* -idirafter* -iprefix* -iwithprefix* -isysroot* --sysroot* -nostdinc -undef -std=* --std=* -ansi \
    -trigraphs -O* -pthread -fopenmp -fopenmp=* -fno-openmp -funsigned-char -fsigned-char -fno-unsigned-char \
    -fno-signed-char -fshort-enums -fno-short-enums -fshort-wchar -fms-extensions -ffast-math -fno-fast-math \
    -ffinite-math-only -fno-math-errno -fno-builtin* -fpic -fPIC -fpie -fPIE -fgnu89-inline -march=* -mavx* -msse* \
    -mssse3 -mfma -mno-avx* -mno-fma -mbmi* -mf16c -mpopcnt";

/// Flags that make the compiler write files that are named after its output, or read them back.
pub const PROFILING: &str = "--coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-generate* -fprofile-use*";

/// Each row is one setting: the flags that take it outside the model, and the flags that bring it back.
const UNMODELLED: [(&str, &str); 16] = [
    ("-fwrapv", "-fno-wrapv"),
    ("-fno-strict-overflow", "-fstrict-overflow"),
    ("-ftrapv", "-fno-trapv"),
    ("-frounding-math", "-fno-rounding-math"),
    ("-fsignaling-nans", "-fno-signaling-nans"),
    ("-fsingle-precision-constant", "-fno-single-precision-constant"),
    ("-ffp-model=strict -ffp-exception-behavior=strict", "-ffp-model=precise -ffp-exception-behavior=ignore"),
    ("-ffp-eval-method=double -ffp-eval-method=extended -fexcess-precision=16", "-ffp-eval-method=source"),
    ("-m16 -m32 -mx32 -mabi=ms -mabi=ilp32", "-m64"),
    ("-mfpmath=387* -mfpmath=both -mfpmath=sse+387 -mfpmath=sse,387", "-mfpmath=sse"),
    ("-mno-sse -mno-sse2 -msoft-float -mgeneral-regs-only", ""),
    ("-mlong-double-64 -mlong-double-128", ""),
    ("-fpack-struct* -fsso-struct=* -mms-bitfields -funsigned-bitfields -fno-signed-bitfields", ""),
    ("-ffreestanding", "-fhosted"),
    ("-target --target=* -arch", ""),
    (PROFILING, ""),
];

const UNMODELLED_IN_C: [(&str, &str); 1] =
    [("-fexec-charset=* -fwide-exec-charset=* -traditional-cpp -fpreprocessed -I-", "")];

/// Kernels test no bounds and trap on nothing, so a build that asks for either keeps its own loops.
const UNMODELLED_IN_FORTRAN: [(&str, &str); 7] = [
    ("-freal-* -finteger-* -fdefault-real-10 -fdefault-real-16 -ff2c -fdec* -fd-lines-as-* -fc-prototypes*", ""),
    ("-fcheck=* -fbounds-check", "-fcheck=no-all -fno-bounds-check"),
    ("-ffpe-trap=*", "-ffpe-trap=none"),
    ("-fno-sign-zero", "-fsign-zero"),
    ("-fbackslash", "-fno-backslash"),
    ("-fpack-derived", "-fno-pack-derived"),
    ("-fno-cx-fortran-rules", "-fcx-fortran-rules"),
];

/// The flag, if any, under which a file must stay as written.
pub fn unmodelled(line: &CommandLine, language: Language) -> Option<String> {
    let own = if language == Language::C { &UNMODELLED_IN_C[..] } else { &UNMODELLED_IN_FORTRAN };
    let mut settings = UNMODELLED.iter().chain(own);
    settings
        .find_map(|(on, off)| line.last(&format!("{on} {off}")).filter(|flag| listed(flag, on) && !listed(flag, off)))
}

/// The flags that the front end needs to read a file as the compiler does.
pub fn for_reading(line: &CommandLine) -> Vec<OsString> {
    line.select(|flag| flag.is(MEANING))
}

/// The flags for compiling one of the user's sources, whatever is to be made, without a dependency file.
pub fn for_source(line: &CommandLine) -> Vec<OsString> {
    line.select(|flag| !flag.is(NOT_FOR_COMPILING) && !flag.is(DEPENDENCIES))
}

/// The same for a spliced source. Its object must be plain machine code and whole, to be joined with its kernels.
pub fn for_spliced_source(line: &CommandLine) -> Vec<OsString> {
    line.select(|flag| !flag.is(NOT_FOR_COMPILING) && !flag.is(DEPENDENCIES) && !flag.is("-flto* -gsplit-dwarf*"))
}

pub fn for_joining(line: &CommandLine) -> Vec<OsString> {
    let mut words = line.select(|flag| flag.is(TARGET) && !flag.is("-mllvm"));
    words.extend(["-r", "-nostdlib", "-w"].map(OsString::from));
    words
}

/// The flags that shape machine code. Those about reading C stay behind, since generated code is not the user's C.
fn for_generated_code(line: &CommandLine, except: &str) -> Vec<OsString> {
    let about_reading = "-flto* -fopenmp* -fno-openmp* -fopenacc -finput-charset=* -fdirectives-only -fpreprocessed \
        -ffreestanding -fno-asm -fno-gnu-keywords -fgnu89-inline -fplugin* -fanalyzer -gsplit-dwarf* -fdump-*";
    let mut words = line.select(|flag| {
        (flag.is(TARGET) || flag.is("-f* -g* -pg -pthread -Wa,* --param --param=*"))
            && [about_reading, NOT_FOR_COMPILING, PROFILING, except].iter().all(|list| !flag.is(list))
    });
    words.extend(["-std=gnu11", "-fopenmp", "-w", "-c"].map(OsString::from));
    words
}

pub fn for_kernels(line: &CommandLine) -> Vec<OsString> {
    let mut words = Vec::from_iter(implied_arithmetic(line).map(OsString::from));
    words.extend(for_generated_code(line, ""));
    words.extend(["-O3", "-fno-math-errno"].map(OsString::from));
    words
}

/// Every copy of the runtime in a process must resolve to one, so its symbols stay visible.
pub fn for_runtime(line: &CommandLine) -> Vec<OsString> {
    let mut words =
        for_generated_code(line, "-fvisibility=* -ffast-math -ffinite-math-only -fsingle-precision-constant");
    words.push("-O1".into());
    words.extend(line.has("-shared").then(|| "-fPIC".into()));
    words
}

/// Whether the user lets the compiler regroup floating-point sums.
pub fn reassociates(line: &CommandLine) -> bool {
    let by_level = line.last("-O*").is_some_and(|level| level == "-Ofast");
    let last = line.last("-ffast-math -fno-fast-math -fassociative-math -fno-associative-math");
    last.map_or(by_level, |flag| !flag.starts_with("-fno-"))
}

/// What the user's `-O` and `-std` mean for arithmetic, spelled out because kernels get others.
/// gcc fuses a multiply and an add only from `-O2` on, and never under an ISO standard.
fn implied_arithmetic(line: &CommandLine) -> Option<&'static str> {
    let level = line.last("-O*");
    let iso = line
        .last("-std=* --std=* -ansi")
        .is_some_and(|standard| !standard.contains("gnu") && !listed(&standard, "-std=f* -std=legacy"));
    match level.as_deref() {
        Some("-Ofast") => Some("-ffast-math"),
        None | Some("-O0" | "-O" | "-O1" | "-Og") => Some("-ffp-contract=off"),
        Some(_) => iso.then_some("-ffp-contract=off"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::command_line::parse_words;
    use super::*;

    #[test]
    fn the_last_flag_of_a_setting_counts() {
        assert_eq!(unmodelled(&parse_words("-O2 -fwrapv a.c"), Language::C).as_deref(), Some("-fwrapv"));
        assert_eq!(unmodelled(&parse_words("-fwrapv -m32 -fno-wrapv -m64 a.c"), Language::C), None);
        assert_eq!(unmodelled(&parse_words("-mfpmath=sse -mfpmath=387"), Language::C).as_deref(), Some("-mfpmath=387"));
    }

    #[test]
    fn kernels_fuse_only_where_the_compiler_would() {
        let contraction = |words| CommandLine::parse(for_kernels(&parse_words(words))).last("-ffp-contract=*");
        for words in ["", "-O2 -O0", "-O1", "-O3 -std=c99", "-O2 -ansi", "-O3 -ffp-contract=off"] {
            assert_eq!(contraction(words).as_deref(), Some("-ffp-contract=off"), "{words}");
        }
        assert_eq!(contraction("-O2 -std=gnu99"), None);
        assert_eq!(contraction("-ffp-contract=fast -std=c11").as_deref(), Some("-ffp-contract=fast"));
    }

    #[test]
    fn kernels_get_code_generation_flags_only() {
        let line = parse_words("-O2 -Dn=3 -include x.h -Wall -Werror -march=native -fPIC -flto -g -MD -lm a.c");
        let expected = "-march=native -fPIC -g -std=gnu11 -fopenmp -w -c -O3 -fno-math-errno";
        assert_eq!(for_kernels(&line), parse_words(expected).words());
    }
}
