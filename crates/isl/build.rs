fn main() {
    if let Err(error) = pkg_config::Config::new().atleast_version("0.23").statik(false).probe("isl") {
        eprintln!("Stayput needs isl 0.23 or later: install libisl-dev and pkg-config.\n{error}");
        std::process::exit(1);
    }
}
