//! Which of the user's flags matter to which step.

mod modelled;

pub use modelled::unmodelled;

use super::command_line::CommandLine;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Flags that say how much debugging information there is.
pub const DEBUGGING: &str = "-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gline-* -gmlt -gstabs*";

/// The least debugging information. Generated code does without.
pub const LINE_TABLES: &str = "-g1";

/// Flags that ask for a dependency file.
pub const DEPENDENCIES: &str = "-M* -Wp,-M*";

/// clang warns of a flag that no step of a command uses, so a command that is split in two would draw new warnings.
pub const IGNORE_UNUSED: &str = "-Wno-unused-command-line-argument";

/// Flags that say what to make, or that only the linker reads.
const NOT_FOR_COMPILING: &str = "-c -S -r -l* -L* -Wl,* -Xlinker -shared* -static* -rdynamic -pie -no-pie -s -T* -u -e \
    -z -rpath -framework -nostdlib -nostartfiles -nodefaultlibs -fuse-ld=* --ld-path=* -rtlib=* --rtlib=*";

/// Flags that choose the machine and the tools for it.
const TARGET: &str = "-m* -target --target=* -arch --sysroot* -isysroot -B* --gcc-toolchain=*";

/// Flags that change what the text of a file means.
const MEANING: &str = "-I* -D* -U* -include -imacros* -isystem* -iquote* -idirafter* -iprefix* -iwithprefix* \
    -isysroot* --sysroot* -nostdinc -undef -std=* -ansi -trigraphs -O* -pthread -fopenmp -fopenmp=* -fno-openmp \
    -funsigned-char -fsigned-char -fno-unsigned-char -fno-signed-char -fshort-enums -fno-short-enums -fshort-wchar \
    -fms-extensions -ffast-math -fno-fast-math -ffinite-math-only -fno-math-errno -fno-builtin* -fpic -fPIC -fpie \
    -fPIE -fgnu89-inline -march=* -mavx* -msse* -mssse3 -mfma -mno-avx* -mno-fma -mbmi* -mf16c -mpopcnt \
    -fopenmp-simd -fopenacc";

/// Flags that make the compiler describe its work in files beside its output. Only the user's own command gets them.
pub const SIDE_FILES: &str = "-save-temps* -fdump-* -fstack-usage -fcallgraph-info* -fopt-info*=* -ftime-trace* \
    -fsave-optimization-record* -foptimization-record-* -fdiagnostics-format=*-file -fdiagnostics-*-output=* \
    -aux-info* -MJ* --serialize-diagnostics -save-stats* -time=* -Wa,*-a*=* -Wa,*--MD* -da";

/// Flags that let the compiler round otherwise than the source says, in ways that depend on the code around.
const LOOSE_ARITHMETIC: &str = "-Ofast -ffast-math -funsafe-math-optimizations -fassociative-math -freciprocal-math \
    -fno-signed-zeros -ffinite-math-only -fno-honor-* -fapprox-func -ffp-model=fast -ffp-model=aggressive -fveclib=* \
    -mveclibabi=* -mrecip*";

/// A compiler fuses a multiply and an add in one copy of a loop and not in another, so no copy may.
const NO_CONTRACTION: &str = "-ffp-contract=off";

/// Flags that make the compiler write files that are named after its output, or read them back.
pub const PROFILING: &str = "--coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-generate* -fprofile-use*";

/// The flags that say how to read a file.
pub fn for_reading(line: &CommandLine) -> Vec<OsString> {
    line.unwrapped().select(|flag| flag.is(MEANING))
}

/// The flags for compiling one of the user's sources, whatever is to be made. They write no other file.
pub fn for_source(line: &CommandLine) -> Vec<OsString> {
    line.select(|flag| [NOT_FOR_COMPILING, DEPENDENCIES, SIDE_FILES].iter().all(|list| !flag.is(list)))
}

/// The same for preprocessing it, with line markers and without comments.
pub fn for_preprocessing(line: &CommandLine) -> Vec<OsString> {
    let mut line = CommandLine::parse(for_source(line));
    line.take("-P -C -CC -H -Wp,-P -Wp,-C -Wp,-CC -fpch-preprocess");
    [line.words(), words!["-w", "-E"]].concat()
}

/// The same for a spliced source. Its object must be plain machine code and whole, to be joined with its kernels.
pub fn for_spliced_source(line: &CommandLine) -> Vec<OsString> {
    let mut line = CommandLine::parse(for_source(line));
    line.take("-flto* -gsplit-dwarf* -ffp-contract=*");
    // clang warns that this overrides a part of `-ffp-model`.
    let quiet = line.has("-ffp-model=*").then(|| words!["-Wno-unknown-warning-option", "-Wno-overriding-option"]);
    [line.words(), words![NO_CONTRACTION], quiet.unwrap_or_default()].concat()
}

/// What a link needs for the OpenMP of kernels. clang's own code for it runs on LLVM's library alone, which also
/// serves code for gcc's.
pub fn for_openmp_library(line: &CommandLine) -> Option<OsString> {
    if line.last("-fopenmp=*").is_some_and(|flag| flag == "-fopenmp=libgomp") {
        return Some("-fopenmp=libomp".into());
    }
    line.last("-fopenmp -fopenmp=* -fno-openmp").is_none_or(|flag| flag == "-fno-openmp").then(|| "-fopenmp".into())
}

pub fn for_joining(line: &CommandLine) -> Vec<OsString> {
    let mut words = line.select(|flag| flag.is(TARGET) && !flag.is("-mllvm"));
    words.extend(["-r", "-nostdlib", "-w"].map(OsString::from));
    words
}

/// The flags that shape machine code. Those about reading C stay behind, since generated code is not the user's C.
fn for_generated_code(line: &CommandLine, except: &str) -> Vec<OsString> {
    let about_reading = "-flto* -fopenmp* -fno-openmp* -fopenacc -finput-charset=* -fdirectives-only -fpreprocessed \
        -ffreestanding -fno-asm -fno-gnu-keywords -fgnu89-inline -fplugin* -fanalyzer -gsplit-dwarf* -fopt-info*";
    let mut words = line.select(|flag| {
        (flag.is(TARGET) || flag.is("-f* -g* -pg -pthread -Wa,* --param --param=*"))
            && [about_reading, NOT_FOR_COMPILING, PROFILING, SIDE_FILES, LOOSE_ARITHMETIC, LINE_TABLES, except]
                .iter()
                .all(|list| !flag.is(list))
    });
    words.extend(["-std=gnu11", "-fopenmp", "-w", "-c"].map(OsString::from));
    words
}

/// Kernels round as the source says under any flags, so that all variants of a loop agree.
pub fn for_kernels(line: &CommandLine) -> Vec<OsString> {
    let shaping = for_generated_code(line, "-ffp-contract=*");
    [words!["-fno-fast-math"], shaping, words!["-O3", "-fno-math-errno", NO_CONTRACTION]].concat()
}

/// Every copy of the runtime in a process must resolve to one, so its symbols stay visible.
pub fn for_runtime(line: &CommandLine) -> Vec<OsString> {
    let mut words = for_generated_code(line, "-fvisibility=* -fsingle-precision-constant");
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

/// Whether the user asks by name for fused multiply-adds.
pub fn contracts(line: &CommandLine) -> bool {
    line.last("-ffp-contract=*").is_some_and(|flag| flag != NO_CONTRACTION)
}

/// Whether the user's own code may round otherwise than kernels do.
pub fn loosens_arithmetic(line: &CommandLine) -> bool {
    line.has(LOOSE_ARITHMETIC)
}

/// A flag that puts `to`'s folder for `from`'s in debugging information, so that builds repeat exactly.
pub fn renaming(from: &Path, to: &Path) -> OsString {
    let folder = |path: &Path| {
        let bytes = path.as_os_str().as_bytes();
        OsStr::from_bytes(&bytes[..bytes.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)])
            .to_owned()
    };
    OsString::from_iter(["-ffile-prefix-map=".into(), folder(from), "=".into(), folder(to)])
}

#[cfg(test)]
mod tests {
    use super::super::command_line::parse_words;
    use super::*;

    #[test]
    fn no_copy_of_a_loop_fuses() {
        for words in ["", "-O3 -march=native", "-Ofast", "-O2 -ffp-contract=fast"] {
            for flags in [for_kernels, for_spliced_source] {
                let last = CommandLine::parse(flags(&parse_words(words))).last("-ffp-contract=*");
                assert_eq!(last.as_deref(), Some(NO_CONTRACTION), "{words}");
            }
        }
    }

    #[test]
    fn kernels_get_code_generation_flags_only() {
        let line = parse_words("-O2 -Dn=3 -include x.h -Wall -march=native -fPIC -flto -g -MD -ffast-math -lm a.c");
        let expected = "-fno-fast-math -march=native -fPIC -g -std=gnu11 -fopenmp -w -c -O3 -fno-math-errno";
        assert_eq!(for_kernels(&line), [parse_words(expected).words(), words![NO_CONTRACTION]].concat());
    }
}
