use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::Local;
use crate::scripts::Scripts;
use crate::{Job, Settings};

/// What all the threads of a sweep share.
pub(super) struct Shared<'a> {
    pub(super) settings: &'a Settings,
    pub(super) jobs: &'a [Job],
    /// Positions among the jobs, in the order in which they are taken.
    pub(super) order: Vec<usize>,
    pub(super) next_job: AtomicUsize,
    pub(super) local: &'a Local,
    pub(super) scripts: Scripts,
    pub(super) cancelled: &'a AtomicBool,
    pub(super) aborted: AtomicBool,
}

impl Shared<'_> {
    pub(super) fn is_over(&self) -> bool {
        self.cancelled.load(SeqCst) || self.aborted.load(SeqCst)
    }
}
