//! Prints a Markdown table of the bounds on C files, and of what it costs to find and to check them.
//!
//!     cargo run -p stayput-bound --example leading_terms -- examples/*.c
//!
//! It fails if a search is cut short or a certificate does not verify.

use bound::{Options, certificate};
use cpu_time::ProcessTime;
use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("| program | loads, leading term | search, CPU s | check, CPU s |");
    println!("|---|---|--:|--:|");
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let name = path.file_stem().unwrap_or_default().display();
        for region in front_c::parse(&path, &[])?.regions {
            let (kernels, _) = region::kernels(&region);
            let clock = ProcessTime::now();
            let bounds = bound::region(&region, &Vec::from_iter(&kernels), &Options::default());
            let search = clock.elapsed().as_secs_f64();
            let text = certificate::write(&Vec::from_iter(bounds.kernels.iter().map(|kernel| &kernel.certificate)))?;
            let clock = ProcessTime::now();
            certificate::read(&text)?.iter().try_for_each(|proof| proof.verify())?;
            let check = clock.elapsed().as_secs_f64();
            println!("| {name} | `{}` | {search:.2} | {check:.2} |", bounds.loads.text.leading);
            if !bounds.complete {
                return Err("the search was cut short".into());
            }
        }
    }
    Ok(())
}
