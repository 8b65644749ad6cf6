//! How long a child is waited for.

use std::time::{Duration, Instant};

use super::Ending;

/// A longer gap between two looks means that we were suspended ourselves, which is not the child's fault.
const LONGEST_STEP: Duration = Duration::from_millis(100);

/// How long a child is waited for. The time runs from when this is made.
pub struct Limit<'a> {
    left: Duration,
    last_look: Instant,
    is_cancelled: &'a dyn Fn() -> bool,
    is_paused: &'a dyn Fn() -> bool,
}

impl<'a> Limit<'a> {
    /// So long at most.
    pub fn of(timeout: Duration) -> Limit<'a> {
        Limit { left: timeout, last_look: Instant::now(), is_cancelled: &|| false, is_paused: &|| false }
    }

    /// The wait also ends once `is_cancelled` holds.
    #[must_use]
    pub fn or_until(self, is_cancelled: &'a dyn Fn() -> bool) -> Limit<'a> {
        Limit { is_cancelled, ..self }
    }

    /// The time does not count while `is_paused` holds.
    #[must_use]
    pub fn except_while(self, is_paused: &'a dyn Fn() -> bool) -> Limit<'a> {
        Limit { is_paused, ..self }
    }

    /// Why the wait is over, if it is.
    pub(super) fn look(&mut self) -> Option<Ending> {
        let step = std::mem::replace(&mut self.last_look, Instant::now()).elapsed().min(LONGEST_STEP);
        if (self.is_cancelled)() {
            return Some(Ending::Cancelled);
        }
        if (self.is_paused)() {
            return None;
        }
        self.left = self.left.saturating_sub(step);
        self.left.is_zero().then_some(Ending::TimedOut)
    }
}
