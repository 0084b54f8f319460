//! What the language and gfortran define by themselves.

use super::Scopes;
use crate::tree::{ScopeId, Term};

/// The intrinsic procedures of gfortran. One of these names means the intrinsic unless it is declared otherwise.
const PROCEDURES: &str = "\
    abort abs access achar acos acosd acosh adjustl adjustr aimag aint alarm algama all allocated alog alog10 amax0 \
    amax1 amin0 amin1 amod and anint any asin asind asinh associated atan atan2 atan2d atand atanh atomic_add \
    atomic_and atomic_cas atomic_define atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_xor atomic_or \
    atomic_ref atomic_xor backtrace besj0 besj1 besjn bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn \
    besy0 besy1 besyn bge bgt ble blt btest cabs ccos ccotan cdabs cdcos cdexp cdlog cdsin cdsqrt ceiling cexp char \
    chdir chmod clog cmplx co_broadcast co_max co_min co_reduce co_sum command_argument_count complex conjg cos cosd \
    cosh cotan cotand count cpu_time cshift csin csqrt ctime dabs dacos dacosd dacosh dasin dasind dasinh datan \
    datan2 datan2d datand datanh date_and_time dbesj0 dbesj1 dbesjn dbesy0 dbesy1 dbesyn dble dcmplx dconjg dcos \
    dcosd dcosh dcotan dcotand ddim derf derfc dexp dfloat dgamma digits dim dimag dint dlgama dlog dlog10 dmax1 \
    dmin1 dmod dnint dot_product dprod dreal dshiftl dshiftr dsign dsin dsind dsinh dsqrt dtan dtand dtanh dtime \
    eoshift epsilon erf erfc erfc_scaled etime event_query execute_command_line exit exp exponent extends_type_of \
    failed_images fdate fget fgetc findloc float floor flush fnum fput fputc fraction free fseek fstat ftell gamma \
    gerror get_command get_command_argument get_environment_variable get_team getarg getcwd getenv getgid getlog \
    getpid getuid gmtime hostnm huge hypot iabs iachar iall iand iany iargc ibclr ibits ibset ichar idate idim idint \
    idnint ieor ierrno ifix imag image_index image_status imagpart index int int2 int8 ior iparity irand \
    is_contiguous is_iostat_end is_iostat_eor isatty ishft ishftc isign isnan itime kill kind lbound lcobound leadz \
    len len_trim lgamma lge lgt link lle llt lnblnk loc log log10 log_gamma logical long lshift lstat ltime malloc \
    maskl maskr matmul max max0 max1 maxexponent maxloc maxval mclock mclock8 merge merge_bits min min0 min1 \
    minexponent minloc minval mod modulo move_alloc mvbits nearest new_line nint norm2 not null num_images or pack \
    parity perror popcnt poppar precision present product radix ran rand random_init random_number random_seed range \
    rank real realpart rename repeat reshape rrspacing rshift same_type_as scale scan secnds second \
    selected_char_kind selected_int_kind selected_real_kind set_exponent shape shifta shiftl shiftr short sign signal \
    sin sind sinh size sizeof sleep sngl spacing spread sqrt srand stat stopped_images storage_size sum symlnk system \
    system_clock tan tand tanh team_number this_image time time8 tiny trailz transfer transpose trim ttynam ubound \
    ucobound umask unlink unpack verify xor zabs zcos zcotan zexp zlog zsin zsqrt";

/// Those of them that are subroutines, and those that may be called either way.
const SUBROUTINES: &str = "\
    abort alarm atomic_add atomic_and atomic_cas atomic_define atomic_fetch_add atomic_fetch_and atomic_fetch_or \
    atomic_fetch_xor atomic_or atomic_ref atomic_xor backtrace co_broadcast co_max co_min co_reduce co_sum cpu_time \
    date_and_time event_query execute_command_line exit flush free fseek gerror get_command get_command_argument \
    get_environment_variable getarg getenv getlog gmtime idate itime ltime move_alloc mvbits perror random_init \
    random_number random_seed sleep srand system_clock";
const EITHER: &str = "\
    chdir chmod ctime dtime etime fdate fget fgetc fput fputc fstat ftell getcwd hostnm kill link lstat rename second \
    signal stat symlnk system ttynam umask unlink";

/// For each intrinsic module: its kinds on a 64-bit machine, and how its other names begin.
const MODULES: [(&str, &str, &str); 7] = [
    (
        "iso_fortran_env",
        "int8=1 int16=2 int32=4 int64=8 real32=4 real64=8 real128=16 error_unit=0 input_unit=5 output_unit=6",
        "atomic_ character_ compiler_ event_type file_storage_size integer_kinds iostat_ \
         lock_type logical_kinds numeric_storage_size real_kinds stat_failed stat_locked stat_stopped \
         stat_unlocked team_type",
    ),
    (
        "iso_c_binding",
        "c_signed_char=1 c_short=2 c_int=4 c_long=8 c_long_long=8 c_size_t=8 c_intptr_t=8 c_ptrdiff_t=8 c_int8_t=1 \
         c_int16_t=2 c_int32_t=4 c_int64_t=8 c_float=4 c_double=8 c_float_complex=4 c_double_complex=8 c_bool=1",
        "c_",
    ),
    ("ieee_arithmetic", "", "ieee_"),
    ("ieee_exceptions", "", "ieee_"),
    ("ieee_features", "", "ieee_"),
    ("omp_lib", "", "omp_ openmp_"),
    ("omp_lib_kinds", "", "omp_"),
];

pub fn is_intrinsic(name: &str) -> bool {
    is_listed(PROCEDURES, name)
}

pub fn is_intrinsic_function(name: &str) -> bool {
    is_intrinsic(name) && !is_listed(SUBROUTINES, name)
}

pub fn is_intrinsic_subroutine(name: &str) -> bool {
    is_listed(SUBROUTINES, name) || is_listed(EITHER, name)
}

/// Whether `name` is one of the words of `list`.
pub fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

/// Fills the scope of a module, if it is an intrinsic one.
pub fn module(scopes: &mut Scopes, id: ScopeId) -> Option<()> {
    let (_, kinds, prefixes) = MODULES.iter().find(|module| module.0 == scopes[id].name)?;
    for (name, kind) in kinds.split(' ').filter_map(|pair| pair.split_once('=')) {
        scopes.constant(id, name, Term::integer(kind));
    }
    scopes[id].prefixes = prefixes.split(' ').collect();
    Some(())
}
