//! A child that is spoken to in lines of JSON.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

/// How often a wait looks up.
pub(crate) const TICK: Duration = Duration::from_millis(50);
const LOG_TAIL_BYTES: u64 = 4000;

/// It leads a process group, so that its compilers stop and end with it, and Ctrl-C reaches only us.
pub(crate) struct Process {
    child: Child,
    lines: Receiver<String>,
    log: File,
}

pub(crate) enum Heard {
    Line(String),
    Nothing,
    End,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Process> {
        let log = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut child = command.process_group(0).spawn()?;
        let (sender, lines) = crossbeam_channel::unbounded();
        let output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        std::thread::spawn(move || {
            let lines = output.split(b'\n').map_while(Result::ok);
            lines.map(|line| String::from_utf8_lossy(&line).into()).try_for_each(|line| sender.send(line))
        });
        Ok(Process { child, lines, log })
    }

    pub(crate) fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// If the child has gone, [`Process::listen`] says so.
    pub(crate) fn send(&mut self, message: &Value) {
        if let Some(input) = &mut self.child.stdin {
            _ = input.write_all((recanon_ir::json::to_line(message) + "\n").as_bytes());
        }
    }

    /// Waits for one [`TICK`] at most.
    pub(crate) fn listen(&mut self) -> Heard {
        match self.lines.recv_timeout(TICK) {
            Ok(line) => Heard::Line(line),
            // A grandchild may keep the pipe open.
            Err(RecvTimeoutError::Timeout) if matches!(self.child.try_wait(), Ok(None)) => Heard::Nothing,
            Err(_) => self.lines.recv_timeout(TICK).map_or(Heard::End, Heard::Line),
        }
    }

    /// Closes its input, and gives it `patience` to end.
    pub(crate) fn finish(&mut self, patience: Duration) -> Option<ExitStatus> {
        self.child.stdin = None;
        let started = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if started.elapsed() < patience => std::thread::sleep(TICK),
                status => return status.ok().flatten(),
            }
        }
    }

    /// The end of its standard error.
    pub(crate) fn log(&self) -> String {
        let length = self.log.metadata().map_or(0, |it| it.len());
        let mut tail = vec![0; length.min(LOG_TAIL_BYTES) as usize];
        _ = self.log.read_exact_at(&mut tail, length.saturating_sub(LOG_TAIL_BYTES));
        String::from_utf8_lossy(&tail).trim().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = kill_process_group(self.group(), Signal::KILL);
        _ = self.child.wait();
    }
}
