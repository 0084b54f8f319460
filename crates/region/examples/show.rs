//! Prints the kernels and remarks of C files: `cargo run -p stayput-region --example show FILE...`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1) {
        for region in front_c::parse(path.as_ref(), &[])?.regions {
            let (kernels, remarks) =
                region::kernels_with(&region, region::Options { inspect: true, speculate: true, reassociate: false });
            println!("== {}, function {}", path.display(), region.function);
            kernels.iter().for_each(|kernel| print!("{kernel}"));
            remarks.iter().for_each(|remark| println!("remark at line {}: {}", remark.span.line, remark.message));
        }
    }
    Ok(())
}
