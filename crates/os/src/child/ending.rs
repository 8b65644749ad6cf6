//! Why a wait for a child is over.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

/// Why a wait for a child is over. It displays as what the child does, such as `exits with status 3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The child has gone.
    Exited(Exit),
    /// Its time is up.
    TimedOut,
    /// Nobody wants its answer any more.
    Cancelled,
}

/// How a child has gone. One that only closed its output has no status. It displays as [`ExitStatus`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub(super) Option<ExitStatus>);

impl Exit {
    /// Whether its status is 0.
    pub fn is_success(self) -> bool {
        self.code() == Some(0)
    }

    /// Whether it touched memory that it may not.
    pub fn is_bad_access(self) -> bool {
        [Signal::SEGV, Signal::BUS].iter().any(|it| self.signal() == Some(it.as_raw()))
    }

    /// Whether it got the signal that cannot be caught, as the kernel sends when memory runs out.
    pub fn was_killed(self) -> bool {
        self.signal() == Some(Signal::KILL.as_raw())
    }

    /// The status that a shell would give.
    pub fn shell_status(self) -> u8 {
        self.code().or(self.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    fn code(self) -> Option<i32> {
        self.0?.code()
    }

    fn signal(self) -> Option<i32> {
        self.0?.signal()
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(status) => status.fmt(f),
            None => f.write_str("no status"),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(exit) => match (exit.code(), exit.signal()) {
                (Some(status), _) => write!(f, "exits with status {status}"),
                (_, Some(signal)) => write!(f, "is killed by signal {signal}"),
                _ => f.write_str("ends with no status"),
            },
            Ending::TimedOut => f.write_str("runs past the time limit"),
            Ending::Cancelled => f.write_str("is interrupted"),
        }
    }
}
