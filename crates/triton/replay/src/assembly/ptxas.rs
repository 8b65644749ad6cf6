//! Running `ptxas`.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use crate::ptx::Version;

#[derive(Debug)]
pub(super) struct Ptxas {
    path: PathBuf,
    pub(super) release: Version,
    /// Whether the user asked for this one.
    pub(super) is_named: bool,
}

impl Ptxas {
    /// The program at `path`, if it runs and tells its release.
    pub(super) fn at(path: PathBuf, is_named: bool) -> Option<Ptxas> {
        let said = Command::new(&path).arg("--version").output().ok()?.stdout;
        let said = String::from_utf8_lossy(&said);
        let release = crate::ptx::version(said.split_once("release ")?.1)?;
        Some(Ptxas { path, release, is_named })
    }

    /// The CUBIN and what it said, or what went wrong.
    pub(super) fn run(
        &self,
        ptx: &str,
        flags: &[String],
        architecture: &str,
    ) -> Result<(Vec<u8>, String), String> {
        let assemble = || {
            // They have no names, so a replay that is killed leaves nothing.
            let (mut input, mut output, mut image) =
                (tempfile::tempfile()?, tempfile::tempfile()?, Vec::new());
            input.write_all(ptx.as_bytes())?;
            input.rewind()?;
            let mut command = Command::new(&self.path);
            command.args(flags).arg(format!("--gpu-name={architecture}"));
            command.args(["/proc/self/fd/0", "-o", "/proc/self/fd/1"]);
            let ended = command.stdin(input).stdout(output.try_clone()?).output()?;
            if !ended.status.success() {
                let log = String::from_utf8_lossy(&ended.stderr).replace("/proc/self/fd/0, ", "");
                let cause = log.lines().find(|line| line.contains("error") || line.contains("fatal"));
                return Err(io::Error::other(cause.map_or(ended.status.to_string(), String::from)));
            }
            output.rewind()?;
            output.read_to_end(&mut image).map(|_| (image, String::from_utf8_lossy(&ended.stderr).into()))
        };
        assemble().map_err(|error| format!("ptxas {}.{} failed: {error}", self.release.0, self.release.1))
    }
}
