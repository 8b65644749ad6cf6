//! A child that may crash, hang or start others, and that leaves none of them behind.

use std::borrow::BorrowMut;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Ending, Exit, Limit};

/// How often a wait for a line looks up.
const TICK: Duration = Duration::from_millis(50);
/// How often a wait for the end does, since nothing wakes that.
const POLL: Duration = Duration::from_millis(5);
/// For a child that has closed its output to end.
const PATIENCE: Duration = Duration::from_secs(5);

/// A process that leads a group of its own, so the terminal's signals reach only us. Dropping it kills the group.
#[derive(Debug)]
pub struct Child {
    process: process::Child,
    lines: Receiver<String>,
    /// A pipe would fill up, or stay open for as long as any descendant lives.
    log: File,
    /// How much of it has been handed on.
    told: u64,
    is_killed: bool,
}

/// A [`Child`] with all that it has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(Pid);

impl Child {
    /// Starts one that is spoken to in lines. Its standard error is the log.
    pub fn conversing(command: &mut Command) -> io::Result<Child> {
        Child::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()), tempfile::tempfile()?)
    }

    /// Starts one without input. Both of its output streams are the log.
    pub fn logged(command: &mut Command) -> io::Result<Child> {
        let log = tempfile::tempfile()?;
        Child::spawn(command.stdin(Stdio::null()).stdout(log.try_clone()?), log)
    }

    fn spawn(command: &mut Command, log: File) -> io::Result<Child> {
        let mut process = command.stderr(log.try_clone()?).process_group(0).spawn()?;
        let (sender, lines) = mpsc::channel();
        if let Some(output) = process.stdout.take() {
            std::thread::spawn(move || {
                let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
                lines.map(|line| String::from_utf8_lossy(&line).into()).try_for_each(|line| sender.send(line))
            });
        }
        Ok(Child { process, lines, log, told: 0, is_killed: false })
    }

    /// For stopping it from another thread.
    pub fn group(&self) -> Group {
        Group(Pid::from_child(&self.process))
    }

    /// Writes `line` and a newline. If the child has gone, [`Child::receive`] says so.
    pub fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.process.stdin {
            _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// What `read` makes of the next line that it knows. Others, which anything may have printed, are passed by.
    pub fn receive<'a, T>(
        &mut self,
        mut limit: impl BorrowMut<Limit<'a>>,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T, Ending> {
        loop {
            let line = match self.lines.recv_timeout(TICK) {
                Ok(line) => Some(line),
                Err(RecvTimeoutError::Timeout) if self.exit().is_none() => None,
                // Its last line may be on the way, and a descendant may keep the pipe open.
                Err(_) => match self.lines.recv_timeout(TICK) {
                    Ok(line) => Some(line),
                    Err(_) => return Err(Ending::Exited(self.finish(PATIENCE))),
                },
            };
            if let Some(message) = line.and_then(|line| read(&line)) {
                return Ok(message);
            }
            limit.borrow_mut().look().map_or(Ok(()), Err)?;
        }
    }

    /// Waits for it to end by itself.
    pub fn wait(&mut self, mut limit: Limit) -> Ending {
        loop {
            match (limit.look(), self.exit()) {
                (Some(Ending::Cancelled), _) => return Ending::Cancelled,
                (_, Some(exit)) => return Ending::Exited(exit),
                (Some(ending), None) => return ending,
                (None, None) => std::thread::sleep(POLL),
            }
        }
    }

    /// Closes its input, and gives it `patience` to end.
    pub fn finish(&mut self, patience: Duration) -> Exit {
        self.process.stdin = None;
        if let Ending::Exited(exit) = self.wait(Limit::of(patience)) { exit } else { Exit(None) }
    }

    /// Ends it and its group now. The log can still be read.
    pub fn kill(&mut self) {
        // Its number may be another's by the second time.
        if !std::mem::replace(&mut self.is_killed, true) {
            self.group().signal(Signal::KILL);
            // It may have left its group.
            _ = self.process.kill();
            _ = self.process.wait();
        }
    }

    /// The last `bytes` of the log, or all of a shorter one.
    pub fn log_tail(&self, bytes: u64) -> String {
        self.log_before(self.log_length(), bytes)
    }

    /// The same, of what has been added since this was last called.
    pub fn log_news(&mut self, bytes: u64) -> String {
        let length = self.log_length();
        let added = length.saturating_sub(std::mem::replace(&mut self.told, length));
        self.log_before(length, bytes.min(added))
    }

    fn log_length(&self) -> u64 {
        self.log.metadata().map_or(0, |it| it.len())
    }

    fn log_before(&self, end: u64, bytes: u64) -> String {
        let mut text = vec![0; end.min(bytes) as usize];
        _ = self.log.read_exact_at(&mut text, end.saturating_sub(bytes));
        String::from_utf8_lossy(&text).into()
    }

    fn exit(&mut self) -> Option<Exit> {
        self.process.try_wait().transpose().map(|status| Exit(status.ok()))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Group {
    /// Stops its processes where they are.
    pub fn pause(self) {
        self.signal(Signal::STOP);
    }

    /// Lets them go on.
    pub fn resume(self) {
        self.signal(Signal::CONT);
    }

    fn signal(self, signal: Signal) {
        _ = kill_process_group(self.0, signal);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    fn shell(script: &str) -> Child {
        Child::conversing(Command::new("sh").args(["-c", script])).unwrap()
    }

    fn number(child: &mut Child, limit: Limit) -> Result<u32, Ending> {
        child.receive(limit, |line| line.parse().ok())
    }

    #[test]
    fn noise_is_passed_by_and_does_not_stop_the_clock() {
        let mut child = shell("read n; echo noise; echo $n; while :; do echo noise; done");
        child.send("7");
        assert_eq!(number(&mut child, Limit::of(LONG)), Ok(7));
        assert_eq!(number(&mut child, Limit::of(TICK)), Err(Ending::TimedOut));
    }

    #[test]
    fn an_end_is_told_though_a_descendant_keeps_the_pipe() {
        let mut child = shell("sleep 600 & echo last words >&2; echo 1; kill -SEGV $$");
        assert_eq!(number(&mut child, Limit::of(LONG)), Ok(1));
        let Err(ending @ Ending::Exited(exit)) = number(&mut child, Limit::of(LONG)) else { panic!() };
        assert!(exit.is_bad_access() && !exit.was_killed() && exit.to_string().contains("SIGSEGV"));
        assert_eq!((ending.to_string(), exit.shell_status()), ("is killed by signal 11".into(), 139));
        assert_eq!(child.log_tail(6), "words\n");
    }

    #[test]
    fn paused_time_does_not_count_and_a_wait_can_be_cancelled() {
        let (mut child, looks) = (shell("read n; echo $n"), Cell::new(0));
        child.group().pause();
        child.send("7");
        let is_cancelled = || looks.replace(looks.get() + 1) == 3;
        let limit = Limit::of(Duration::ZERO).except_while(&|| true).or_until(&is_cancelled);
        assert_eq!(number(&mut child, limit), Err(Ending::Cancelled));
        child.group().resume();
        assert_eq!(number(&mut child, Limit::of(LONG)), Ok(7));
    }

    #[test]
    fn dropping_a_child_ends_its_descendants() {
        let mut child = shell("sleep 600 & echo $!; wait");
        let sleeper = number(&mut child, Limit::of(LONG)).unwrap();
        drop(child);
        let is_there = || std::fs::read(format!("/proc/{sleeper}/cmdline")).is_ok_and(|it| !it.is_empty());
        assert!((0..6000).any(|_| !is_there() || (std::thread::sleep(POLL), false).1));
    }

    #[test]
    fn a_logged_child_has_both_streams_in_its_log() {
        let mut child = Child::logged(Command::new("sh").args(["-c", "echo a; echo b >&2; exit 3"])).unwrap();
        assert_eq!(child.wait(Limit::of(LONG)).to_string(), "exits with status 3");
        assert_eq!(child.log_tail(100), "a\nb\n");
    }
}
