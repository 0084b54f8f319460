//! `stayput fc` in one word.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::stayput(&["fc"])
}
