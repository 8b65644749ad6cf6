//! Running the user's program as if recanon were not there.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// A signal that `nohup` or a shell has set to be ignored must stay so for the program, and a handler would undo that.
fn not_ignored(signals: [i32; 4]) -> Vec<i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    signals.into_iter().filter(|signal| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0).collect()
}

/// Gives the exit status as a shell would, and whether a signal came, which the program may have caught to end early
/// with 0. A signal ends the program, not recanon, which then keeps what was saved.
pub(super) fn run(command: &[OsString], environment: [(&str, OsString); 2]) -> Result<(u8, bool)> {
    let (program, arguments) = command.split_first().context("there is no command to run")?;
    let watched = not_ignored([SIGINT, SIGQUIT, SIGTERM, SIGHUP]);
    let mut signals = Signals::new(&watched)?;
    let has_come = Arc::new(AtomicBool::new(false));
    for &signal in &watched {
        signal_hook::flag::register(signal, Arc::clone(&has_come))?;
    }
    let child = Command::new(program).args(arguments).envs(environment).spawn();
    let mut child = child.with_context(|| format!("could not run {}", program.display()))?;
    let (pid, handle) = (Pid::from_child(&child), signals.handle());
    // The terminal sends its two to the program as well.
    let forwarding = std::thread::spawn(move || {
        let ours = signals.forever().filter(|signal| ![SIGINT, SIGQUIT].contains(signal));
        ours.filter_map(Signal::from_named_raw).for_each(|signal| _ = kill_process(pid, signal));
    });
    let status = child.wait()?;
    handle.close();
    _ = forwarding.join();
    let always = Arc::new(true.into());
    for signal in watched {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&always))?;
    }
    let exit = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Ok((exit as u8, has_come.load(Ordering::SeqCst)))
}
