//! Prints the regions of a C file: `cargo run -p stayput-front-c --example tree FILE [FLAGS...]`.

#[path = "../tests/common/print.rs"]
mod print;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (path, flags) = arguments.split_first().ok_or("name a C file")?;
    let unit = front_c::parse(path.as_ref(), flags)?;
    unit.remarks.iter().for_each(|remark| println!("{}", remark.message));
    for region in &unit.regions {
        println!("{}: {}", region.function, print::tree(region));
        region.variables.iter().for_each(|each| println!("  {}: {}", each.name, print::variable(region, each)));
    }
    Ok(())
}
