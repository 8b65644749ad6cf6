//! The bouts that wait for a thread.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::terms::Score;
use crate::local::Shared;

/// How often a waiting thread looks whether the run is over.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    added: Condvar,
}

struct Waiting {
    fresh: VecDeque<usize>,
    /// Each with the thread that has measured it.
    movers: Vec<(ThreadId, Score)>,
    threads: usize,
}

pub(super) enum Next {
    Fresh(usize),
    /// With whether this thread has measured it.
    Mover(Box<Score>, bool),
}

impl Queue {
    pub(super) fn new(order: Vec<usize>, threads: usize) -> Queue {
        Queue {
            waiting: Waiting { fresh: order.into(), movers: Vec::new(), threads }.into(),
            added: Condvar::new(),
        }
    }

    pub(super) fn measure_again(&self, score: Score) {
        self.waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .movers
            .push((thread::current().id(), score));
        self.added.notify_all();
    }

    /// Waits until the run is over, since a mover is left to another thread if there is any.
    pub(super) fn next(&self, shared: &Shared) -> Option<Next> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        while !shared.is_over() {
            if let Some(at) = waiting.movers.iter().position(|(by, _)| *by != thread::current().id()) {
                return Some(Next::Mover(waiting.movers.remove(at).1.into(), false));
            } else if let Some(position) = waiting.fresh.pop_front() {
                return Some(Next::Fresh(position));
            } else if waiting.threads == 1 {
                return waiting.movers.pop().map(|(_, score)| Next::Mover(score.into(), true));
            }
            waiting = self.added.wait_timeout(waiting, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }
}
