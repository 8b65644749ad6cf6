//! Hearing that this process is to end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver};

use rustix::process::{Signal, getpid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

pub(super) const ENDINGS: [i32; 4] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP];

/// From now on Ctrl-C and a request to end only set this flag.
pub fn catch_interrupts() -> io::Result<Arc<AtomicBool>> {
    catch(&[SIGINT, SIGTERM])
}

/// As [`catch_interrupts`], with a hang-up and Ctrl-\\ too, for children that would not notice that we had gone.
pub fn catch_endings() -> io::Result<Arc<AtomicBool>> {
    catch(&ENDINGS)
}

pub(super) fn catch(signals: &[i32]) -> io::Result<Arc<AtomicBool>> {
    let has_come = Arc::new(AtomicBool::new(false));
    for &signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&has_come))?;
    }
    Ok(has_come)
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
