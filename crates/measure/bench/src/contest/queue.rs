//! The bouts that wait for a thread.

use std::collections::{HashSet, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::terms::Score;
use crate::local::Shared;

/// How often a waiting thread looks whether the run is over.
const TICK: Duration = Duration::from_millis(50);

/// While there is code to write, so many threads for each device race: one has the turn, and the others compile.
const RACERS: usize = 4;

pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
    most_racing: usize,
}

struct Waiting {
    fresh: VecDeque<usize>,
    /// Those whose code is written.
    entered: VecDeque<Score>,
    /// Each with the thread that has measured it.
    movers: Vec<(ThreadId, Score)>,
    racing: HashSet<ThreadId>,
    threads: usize,
}

pub(super) enum Next {
    Fresh(usize),
    Entered(Box<Score>),
    /// With whether this thread has measured it.
    Mover(Box<Score>, bool),
}

impl Queue {
    pub(super) fn new(order: Vec<usize>, threads: usize, devices: usize) -> Queue {
        let (entered, movers, racing) = Default::default();
        Queue {
            waiting: Waiting { fresh: order.into(), entered, movers, racing, threads }.into(),
            changed: Condvar::new(),
            most_racing: RACERS * devices,
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn race(&self, score: Score) {
        self.waiting().entered.push_back(score);
        self.changed.notify_all();
    }

    pub(super) fn measure_again(&self, score: Score) {
        self.waiting().movers.push((thread::current().id(), score));
        self.changed.notify_all();
    }

    /// Waits until the run is over, since a mover is left to another thread if there is any.
    pub(super) fn next(&self, shared: &Shared) -> Option<Next> {
        let (mut waiting, me) = (self.waiting(), thread::current().id());
        waiting.racing.remove(&me);
        while !shared.is_over() {
            if (waiting.fresh.is_empty() || waiting.racing.len() < self.most_racing)
                && let Some(next) = waiting.race_for(me)
            {
                waiting.racing.insert(me);
                return Some(next);
            } else if let Some(position) = waiting.fresh.pop_front() {
                return Some(Next::Fresh(position));
            } else if waiting.threads == 1 {
                return waiting.movers.pop().map(|(_, score)| Next::Mover(score.into(), true));
            }
            waiting = self.changed.wait_timeout(waiting, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }
}

impl Waiting {
    /// Second measurements come last, since they compile from the cache and so end soonest.
    fn race_for(&mut self, thread: ThreadId) -> Option<Next> {
        if let Some(score) = self.entered.pop_front() {
            return Some(Next::Entered(score.into()));
        }
        let at = self.movers.iter().position(|(by, _)| *by != thread)?;
        Some(Next::Mover(self.movers.remove(at).1.into(), false))
    }
}
