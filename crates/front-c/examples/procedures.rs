//! Prints the procedures of preprocessed C: `cargo run -p stayput-front-c --example procedures FILE.i [FLAGS...]`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (path, flags) = arguments.split_first().ok_or("name a file that `cc -E` wrote")?;
    print!("{}", front_c::procedures(&std::fs::read(path)?, flags)?.0);
    Ok(())
}
