fn main() {
    if let Err(error) = pkg_config::Config::new().statik(false).probe("isl") {
        eprintln!("Stayput needs isl: install libisl-dev and pkg-config.\n{error}");
        std::process::exit(1);
    }
}
