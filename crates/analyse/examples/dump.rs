//! Prints what the passes find in preprocessed C files: `cargo run -p stayput-analyse --example dump a.i b.i`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut units = Vec::new();
    for path in std::env::args_os().skip(1) {
        units.push(front_c::procedures(&std::fs::read(path)?, &["-O2".into()])?.0);
    }
    print!("{}", analyse::dump(&analyse::Program::new(units.iter().collect(), &analyse::Outside::default())));
    Ok(())
}
