//! What the user's flags change in the meaning of preprocessed text.

use crate::Error;
use crate::error::refuse;
use std::ffi::OsString;

/// Flags that mean the same to libclang.
const PASSED: [&str; 12] = [
    "-funsigned-char",
    "-fno-unsigned-char",
    "-fsigned-char",
    "-fno-signed-char",
    "-fshort-enums",
    "-fno-short-enums",
    "-fshort-wchar",
    "-fno-short-wchar",
    "-fgnu89-inline",
    "-fno-gnu89-inline",
    "-fasm",
    "-fno-asm",
];

/// The beginnings of flags under which libclang's layouts, constants or names might not be the compiler's.
const REFUSED: [&str; 18] = [
    "-m16",
    "-m32",
    "-mx32",
    "-mabi=",
    "-mlong-double-",
    "-mms-bitfields",
    "-fpack-struct",
    "-fsso-struct",
    "-fms-extensions",
    "-fplan9-extensions",
    "-fexec-charset",
    "-fwide-exec-charset",
    "-fsingle-precision-constant",
    "-fleading-underscore",
    "-fdirectives-only",
    "-traditional",
    "-target",
    "--target",
];

#[derive(Default)]
pub struct Dialect {
    pub for_libclang: Vec<String>,
    /// None for the compiler's own default.
    pub standard: Option<String>,
    pub strict_aliasing: bool,
    /// Signed arithmetic wraps round.
    pub wraps: bool,
    /// Several units may define a variable that has no initialiser.
    pub common: bool,
    pub openmp: bool,
    pub openmp_simd: bool,
    pub openacc: bool,
}

impl Dialect {
    pub fn new(flags: &[OsString]) -> Result<Dialect, Error> {
        let mut dialect = Dialect::default();
        let (mut optimises, mut strict_aliasing) = (false, None);
        for flag in flags.iter().filter_map(|flag| flag.to_str()) {
            let is_on = !flag.starts_with("-fno-");
            match flag {
                "-ansi" => dialect.standard = Some("c89".into()),
                "-fstrict-aliasing" | "-fno-strict-aliasing" => strict_aliasing = Some(is_on),
                "-fwrapv" | "-fno-wrapv" => dialect.wraps = is_on,
                "-fno-strict-overflow" => dialect.wraps = true,
                "-fcommon" | "-fno-common" => dialect.common = is_on,
                "-fopenmp" | "-fno-openmp" => dialect.openmp = is_on,
                "-fopenmp-simd" | "-fno-openmp-simd" => dialect.openmp_simd = is_on,
                "-fopenacc" | "-fno-openacc" => dialect.openacc = is_on,
                _ if flag.starts_with("-fopenmp=") => dialect.openmp = true,
                _ if let Some(level) = flag.strip_prefix("-O") => optimises = !matches!(level, "" | "0" | "1" | "g"),
                _ if let Some(name) = flag.strip_prefix("-std=").or(flag.strip_prefix("--std=")) => {
                    let name = name.replace("iso9899:2024", "c2x").replace("23", "2x").replace("2y", "2x");
                    dialect.standard = Some(name);
                }
                _ if PASSED.contains(&flag) || flag.starts_with("-fvisibility=") => {
                    dialect.for_libclang.push(flag.replace("=internal", "=hidden"));
                }
                _ if REFUSED.iter().any(|start| flag.starts_with(start)) => return refuse(format!("the flag {flag}")),
                _ => {}
            }
        }
        // Below `-O2`, gcc lets any pointer reach any data, and programs may rely on it.
        dialect.strict_aliasing = strict_aliasing.unwrap_or(optimises);
        Ok(dialect)
    }
}
