//! Running the user's program as if recanon were not there.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGQUIT};
use signal_hook::iterator::Signals;

use super::Exit;
use super::signals::{ENDINGS, catch, is_ignored};

/// Runs `command` on our terminal and in our process group. A signal ends the program and not us. Gives its exit, and
/// whether a signal came, which the program may have caught to end early with 0.
pub fn run_in_foreground(command: &mut Command) -> io::Result<(Exit, bool)> {
    // What `nohup` or a shell has set to be ignored must stay so for the program, and a handler would undo that.
    let watched = Vec::from_iter(ENDINGS.into_iter().filter(|&signal| !is_ignored(signal)));
    let mut signals = Signals::new(&watched)?;
    let has_come = catch(&watched)?;
    let mut child = command.spawn()?;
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
    Ok((Exit(Some(status)), has_come.load(Ordering::SeqCst)))
}
