//! Running the user's command on one file, and leaving none of its processes behind.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

const PLACEHOLDER: &str = "{}";

/// Of a longer output, only the end is read.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

const POLL: Duration = Duration::from_millis(5);

/// The user asked recanon to stop.
#[derive(Debug)]
pub(super) struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    Status(i32),
    Signal(i32),
    TimedOut,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Status(status) => write!(f, "exits with status {status}"),
            Ending::Signal(signal) => write!(f, "is killed by signal {signal}"),
            Ending::TimedOut => f.write_str("runs past the time limit"),
        }
    }
}

pub(super) struct Outcome {
    pub(super) ending: Ending,
    /// Both streams.
    pub(super) output: String,
}

impl Outcome {
    /// The last lines of the output, indented, each after a newline.
    pub(super) fn tail(&self) -> String {
        let last: Vec<&str> = self.output.lines().rev().take(5).collect();
        last.iter().rev().map(|line| format!("\n  {}", &line[..line.floor_char_boundary(200)])).collect()
    }
}

pub(super) struct Runner<'a> {
    command: &'a [String],
    timeout: Duration,
    is_interrupted: Arc<AtomicBool>,
    tries: usize,
}

impl<'a> Runner<'a> {
    pub(super) fn new(command: &'a [String], timeout: Duration) -> Result<Runner<'a>> {
        ensure!(
            command.iter().any(|word| word.contains(PLACEHOLDER)),
            "the command needs {PLACEHOLDER} where the file goes, as in: -- python {PLACEHOLDER}"
        );
        Ok(Runner { command, timeout, is_interrupted: Arc::default(), tries: 0 })
    }

    pub(super) fn tries(&self) -> usize {
        self.tries
    }

    pub(super) fn run(&mut self, source: &str) -> Result<Outcome> {
        if self.tries == 0 {
            // The command has a process group of its own, which the terminal's signals do not reach.
            for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
                signal_hook::flag::register(signal, Arc::clone(&self.is_interrupted))?;
            }
        }
        self.tries += 1;
        // A new folder each time, or Python could take an earlier try from its bytecode cache.
        let folder = tempfile::Builder::new()
            .prefix("recanon-")
            .tempdir()
            .context("could not make a temporary folder")?;
        let path = folder.path().join("repro.py");
        fs::write(&path, source).with_context(|| format!("could not write {}", path.display()))?;
        // A pipe would stay open for as long as any descendant lives.
        let mut log = tempfile::tempfile_in(&folder)?;
        let words: Vec<_> =
            self.command.iter().map(|word| word.replace(PLACEHOLDER, &path.to_string_lossy())).collect();
        let child = Command::new(&words[0])
            .args(&words[1..])
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .process_group(0)
            .spawn()
            .with_context(|| format!("could not run `{}`", words[0]))?;
        let ending = self.wait(Group(child))?;
        Ok(Outcome { ending, output: end_of(&mut log)? })
    }

    fn wait(&self, mut group: Group) -> Result<Ending> {
        let start = Instant::now();
        loop {
            ensure!(!self.is_interrupted.load(Ordering::Relaxed), Interrupted);
            if let Some(status) = group.0.try_wait()? {
                return Ok(status
                    .code()
                    .map_or(Ending::Signal(status.signal().unwrap_or(0)), Ending::Status));
            }
            if start.elapsed() >= self.timeout {
                return Ok(Ending::TimedOut);
            }
            std::thread::sleep(POLL);
        }
    }
}

/// The leader of a process group that ends when this is dropped.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        // It may have left its group.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn end_of(log: &mut File) -> std::io::Result<String> {
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    log.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
