//! Starts ranks on this machine, under Open MPI or MPICH.

use crate::cc::compiler::words_of_variable;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

/// Without `--bind-to none`, Open MPI pins a rank and all its threads to one core.
const OPEN_MPI: &str = "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,sm";
/// From version 5 on, the launcher refuses `lo` on a machine that has any other interface.
const OPEN_MPI_BEFORE_5: &str =
    "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo";
const MPICH: &str = "-launcher fork -iface lo -hosts 127.0.0.1";

pub struct Mpirun {
    words: Vec<OsString>,
}

impl Mpirun {
    /// `$STAYPUT_MPIRUN` exactly as it is. Without that, the launcher that belongs to `$STAYPUT_MPICC`,
    /// with the flags for one machine.
    pub fn from_environment() -> Result<Mpirun> {
        if let Some(words) = words_of_variable("STAYPUT_MPIRUN")? {
            return Ok(Mpirun { words });
        }
        let wrapper = words_of_variable("STAYPUT_MPICC")?.map(|words| words[0].clone());
        let program = wrapper.and_then(|wrapper| sibling(wrapper.as_ref())).unwrap_or_else(|| "mpirun".into());
        Mpirun::on_this_machine(program)
    }

    /// The launcher `program`, with the flags that its library needs on one machine.
    pub fn on_this_machine(program: OsString) -> Result<Mpirun> {
        let version = Command::new(&program).arg("--version").stdin(Stdio::null()).output().with_context(|| {
            let install = "install MPI (on Debian, `apt install openmpi-bin`) or set STAYPUT_MPIRUN";
            format!("cannot run `{}`: {install}", program.display())
        })?;
        let flags = flags_for(&String::from_utf8_lossy(&version.stdout));
        Ok(Mpirun { words: [program].into_iter().chain(flags.split_whitespace().map(OsString::from)).collect() })
    }

    /// Both libraries pass the command's environment on to ranks on this machine.
    pub fn command(&self, ranks: u32, program: &Path) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg("-n").arg(ranks.to_string()).arg(program);
        command
    }
}

/// `/opt/mpi/bin/mpirun.mpich` for `/opt/mpi/bin/mpicc.mpich`.
fn sibling(wrapper: &Path) -> Option<OsString> {
    let ending = wrapper.file_name()?.to_str()?.strip_prefix("mpicc")?;
    Some(wrapper.with_file_name(format!("mpirun{ending}")).into())
}

fn flags_for(version: &str) -> &'static str {
    if version.contains("open-mpi.org") || version.contains("Open MPI") {
        let major = version.split_whitespace().find_map(|word| word.split_once('.')?.0.parse::<u32>().ok());
        if major >= Some(5) { OPEN_MPI } else { OPEN_MPI_BEFORE_5 }
    } else if version.contains("HYDRA") {
        MPICH
    } else {
        ""
    }
}
