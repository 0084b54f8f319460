//! Lists the files of the C runtime for `include!`, as pairs of a path within `runtime/` and a text.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let mut paths = Vec::new();
    for folder in fs::read_dir("runtime")? {
        let folder = folder?;
        if folder.file_type()?.is_dir() && folder.file_name() != "tests" {
            for file in fs::read_dir(folder.path())? {
                paths.push(format!("{}/{}", folder.file_name().display(), file?.file_name().display()));
            }
        }
    }
    paths.retain(|path| path.ends_with(".c") || path.ends_with(".h"));
    paths.sort();
    let mut table = String::from("&[\n");
    for path in paths {
        let text = format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/", {path:?}))"#);
        writeln!(table, "    ({path:?}, {text}),").map_err(io::Error::other)?;
    }
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("runtime_files.rs"), table + "]\n")
}
