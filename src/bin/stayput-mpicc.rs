//! `stayput cc --mpi` in one word.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::stayput(&["cc", "--mpi"])
}
