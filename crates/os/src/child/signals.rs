//! Hearing that this process is to end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver};

use rustix::process::{Signal, getpid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

pub(super) const ENDINGS: [i32; 4] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP];

/// From now on Ctrl-C, Ctrl-\\, a request to end and a hang-up only set this flag, so that children can be ended
/// first. Under `nohup`, a hang-up stays ignored.
pub fn catch_endings() -> io::Result<Arc<AtomicBool>> {
    catch(&Vec::from_iter(ENDINGS.into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(signal))))
}

pub(super) fn catch(signals: &[i32]) -> io::Result<Arc<AtomicBool>> {
    let has_come = Arc::new(AtomicBool::new(false));
    for &signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&has_come))?;
    }
    Ok(has_come)
}

pub(super) fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// For a child, the lines of its standard input. That ends when the parent does, and this process is then killed,
/// whatever it is stuck in.
pub fn lines_from_parent() -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        _ = kill_process(getpid(), Signal::KILL);
    });
    lines
}
