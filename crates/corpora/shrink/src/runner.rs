//! Running the user's command on one file.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

use recanon_os::{Child, Ending, Limit};

const PLACEHOLDER: &str = "{}";

/// Of a longer output, only the end is read.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

/// Why a try has no outcome.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The command could not be given the file.
    #[error("the command needs {PLACEHOLDER} where the file goes, as in: -- python {PLACEHOLDER}")]
    NoPlaceholder,
    /// There is no place for the file.
    #[error("could not make a temporary folder")]
    Folder(#[source] io::Error),
    /// The file could not be written.
    #[error("could not write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    /// The program could not be started.
    #[error("could not run `{0}`")]
    Start(String, #[source] io::Error),
    /// The user asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// What a command did with one file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Both streams.
    pub output: String,
}

impl Outcome {
    /// The last lines of the output, indented, each after a newline.
    pub fn tail(&self) -> String {
        let last: Vec<&str> = self.output.lines().rev().take(5).collect();
        last.iter().rev().map(|line| format!("\n  {}", &line[..line.floor_char_boundary(200)])).collect()
    }

    /// Whether it ends as a command does that misses a program or a module, whatever file it is given.
    pub fn lacks_something(&self) -> bool {
        ["ModuleNotFoundError", ": not found"].iter().any(|sign| self.tail().contains(sign))
    }
}

/// A command in which `{}` stands for a file.
#[derive(Debug)]
pub struct Runner<'a> {
    command: &'a [String],
    timeout: Duration,
    tries: usize,
}

impl<'a> Runner<'a> {
    /// `timeout` is for each try.
    pub fn new(command: &'a [String], timeout: Duration) -> Result<Runner<'a>, RunError> {
        let takes_a_file = command.iter().any(|word| word.contains(PLACEHOLDER));
        takes_a_file.then_some(Runner { command, timeout, tries: 0 }).ok_or(RunError::NoPlaceholder)
    }

    /// How often the command has been started.
    pub fn tries(&self) -> usize {
        self.tries
    }

    /// Runs the command on a file that holds `source`, and leaves none of its processes behind.
    pub fn run(&mut self, source: &str, interrupted: &AtomicBool) -> Result<Outcome, RunError> {
        self.tries += 1;
        // A new folder each time, or Python could take an earlier try from its bytecode cache.
        let folder = tempfile::TempDir::with_prefix("recanon-").map_err(RunError::Folder)?;
        let path = folder.path().join("repro.py");
        fs::write(&path, source).map_err(|cause| RunError::Write(path.clone(), cause))?;
        let words: Vec<_> =
            self.command.iter().map(|word| word.replace(PLACEHOLDER, &path.to_string_lossy())).collect();
        let mut child = Child::logged(Command::new(&words[0]).args(&words[1..]))
            .map_err(|cause| RunError::Start(words[0].clone(), cause))?;
        let ending = child.wait(Limit::of(self.timeout).or_until(&|| interrupted.load(Ordering::Relaxed)));
        if ending == Ending::Cancelled {
            return Err(RunError::Interrupted);
        }
        child.kill();
        Ok(Outcome { ending, output: child.log_tail(MAX_OUTPUT_BYTES) })
    }
}
