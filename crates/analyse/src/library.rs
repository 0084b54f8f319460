//! The effects of the C library's functions.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routine {
    /// It touches no memory but `errno`, and takes about so many cycles.
    Pure(u32),
    /// It stores so many bytes through its last argument, and is pure otherwise.
    Splits(u32),
    Absolute,
    Allocates,
    /// Into its first argument.
    AllocatesAligned,
    Reallocates,
    Frees,
    /// To its first argument, from its second, as many bytes as its third says.
    Copies,
    Fills,
    /// As `qsort`: it permutes an array, and calls its fourth argument on elements.
    Sorts,
    /// Its arguments are numbers and strings, but for the stream at this position.
    Prints(Option<usize>),
    Stops,
    /// It gives the next number of a generator whose state is the library's own.
    Draws,
    /// It may do anything, but keeps no pointer and stores none.
    Forgets,
    /// Likewise, and it returns a pointer into its first argument.
    Searches,
}

/// Each also stands for its forms that end in `f` and `l`. `lgamma` is missing, since it sets `signgam`.
const MATHEMATICS: [(&str, Routine); 6] = [
    (
        "fabs copysign floor ceil trunc round rint nearbyint lround llround lrint llrint fdim fma fmin fmax creal \
         cimag conj",
        Routine::Pure(1),
    ),
    ("sqrt ldexp scalbn ilogb logb nextafter", Routine::Pure(10)),
    (
        "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh \
         cbrt hypot erf erfc fmod remainder cabs carg",
        Routine::Pure(40),
    ),
    (
        "pow tgamma j0 j1 jn y0 y1 yn cexp clog csqrt cpow csin ccos ctan casin cacos catan csinh ccosh ctanh",
        Routine::Pure(80),
    ),
    ("frexp", Routine::Splits(4)),
    ("modf", Routine::Splits(8)),
];

const OTHERS: [(&str, Routine); 16] = [
    ("abs labs llabs imaxabs", Routine::Absolute),
    ("popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll ffs bswap32 bswap64", Routine::Pure(1)),
    ("malloc calloc aligned_alloc memalign valloc", Routine::Allocates),
    ("posix_memalign", Routine::AllocatesAligned),
    ("realloc", Routine::Reallocates),
    ("free", Routine::Frees),
    ("memcpy memmove __memcpy_chk __memmove_chk", Routine::Copies),
    ("memset __memset_chk", Routine::Fills),
    ("qsort", Routine::Sorts),
    ("printf __printf_chk puts putchar", Routine::Prints(None)),
    ("fprintf __fprintf_chk fflush", Routine::Prints(Some(0))),
    ("fputs fputc putc", Routine::Prints(Some(1))),
    ("rand random drand48 lrand48 mrand48", Routine::Draws),
    ("exit _exit _Exit abort __assert_fail", Routine::Stops),
    ("strcpy strncpy strcat strncat strchr strrchr strstr memchr fgets __strcpy_chk __strncpy_chk", Routine::Searches),
    (
        "fread fwrite read write scanf fscanf sscanf __isoc99_scanf __isoc99_fscanf __isoc99_sscanf __isoc23_scanf \
         __isoc23_fscanf __isoc23_sscanf sprintf snprintf fopen fclose fseek ftell strlen strcmp strncmp memcmp atoi \
         atol atof time clock gettimeofday clock_gettime getrusage srand perror omp_get_wtime \
         strcasecmp strncasecmp strnlen strspn strcspn atoll feof ferror fgetc getc rewind remove rename open close \
         stat access getenv gethostname strftime nanosleep srandom srand48 rand_r erand48",
        Routine::Forgets,
    ),
];

pub fn routine(name: &str) -> Option<Routine> {
    let find = |table: &[(&str, Routine)], name: &str| {
        table.iter().find(|(names, _)| names.split(' ').any(|each| each == name)).map(|(_, routine)| *routine)
    };
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    let other_precision = || find(&MATHEMATICS, name.strip_suffix(['f', 'l'])?).filter(|_| !name.starts_with("modf"));
    find(&OTHERS, name).or_else(|| find(&MATHEMATICS, name)).or_else(other_precision)
}
