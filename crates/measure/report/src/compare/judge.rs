//! What counts as a change, and what as none. `docs/compare.md` states these numbers too.

use super::Change;
use crate::Time;

/// A point has moved if its times differ by more than this many standard errors,
const STANDARD_ERRORS: f64 = 3.0;
/// by more than this share of the shorter one,
const FLOOR_SHARE: f64 = 0.03;
/// and by more than this many microseconds, by which a GPU's median shifts from one process to the next.
const FLOOR_US: f64 = 0.75;

/// Two times are the same if their difference, and this many standard errors more,
const SAME_ERRORS: f64 = 2.0;
/// stay within this share of the shorter one, or within the floor.
const SAME_SHARE: f64 = 0.1;
/// But not, however short, if they differ by more than this share.
const NEVER_SAME_SHARE: f64 = 0.5;

/// Times are far apart if they differ by more than this share, and than the floor.
const FAR_SHARE: f64 = 0.25;

/// The standard error of a time that records none, as a share of it.
pub(super) const DEFAULT_NOISE_SHARE: f64 = 0.01;

/// A model has moved if the points that moved change its time by more than this share.
const MODEL_FLOOR_SHARE: f64 = 0.01;
/// A model is the same or faster only if this share of it was measured.
pub const MODEL_COVERAGE: f64 = 0.9;

pub(super) const OTHER_WORK: &str = "the program or its inputs differ, so the times are not compared";
pub(super) const NO_TIME: &str = "the head's time is 0, so it is not compared";

fn noise_us(time: &Time) -> f64 {
    time.noise_us.unwrap_or(DEFAULT_NOISE_SHARE * time.time_us)
}

/// The standard error of the difference.
pub(super) fn error_us(base: &Time, head: &Time) -> f64 {
    noise_us(base).hypot(noise_us(head))
}

/// The largest difference that noise can explain.
pub(super) fn threshold_us(base: &Time, head: &Time) -> f64 {
    floor_us(base.time_us.min(head.time_us)).max(STANDARD_ERRORS * error_us(base, head))
}

pub(super) fn floor_us(time_us: f64) -> f64 {
    FLOOR_US.max(FLOOR_SHARE * time_us)
}

pub(super) fn is_near(base: &Time, head: &Time) -> bool {
    are_same(base.time_us, head.time_us, 0.0)
}

pub(super) fn is_far_above(long_us: f64, short_us: f64) -> bool {
    long_us - short_us > FLOOR_US.max(FAR_SHARE * short_us)
}

/// Why the head's time says nothing of the work that the base measured, if so.
pub(super) fn mismatch(base: &Time, head: &Time) -> Option<&'static str> {
    let differ =
        |of: fn(&Time) -> Option<u64>| of(base).zip(of(head)).is_some_and(|(base, head)| base != head);
    if differ(|it| it.work) || differ(|it| it.left_open) {
        Some(OTHER_WORK)
    } else {
        (head.time_us == 0.0 && base.time_us > 0.0).then_some(NO_TIME)
    }
}

pub(super) fn point(base: &Time, head: &Time) -> Change {
    // Noise only lengthens a run, so a side is slower, however noisy, if its shortest run is.
    let is_slower = |slow: &Time, fast: &Time| {
        let ceiling_us = fast.time_us + STANDARD_ERRORS * noise_us(fast);
        slow.time_us - fast.time_us > threshold_us(base, head)
            || slow.min_us.is_some_and(|least_us| is_far_above(least_us, ceiling_us))
    };
    if is_slower(head, base) {
        Change::Slower
    } else if is_slower(base, head) {
        Change::Faster
    } else if are_same(base.time_us, head.time_us, error_us(base, head)) {
        Change::Same
    } else {
        Change::Inconclusive
    }
}

fn are_same(base_us: f64, head_us: f64, error_us: f64) -> bool {
    let (difference_us, shorter_us) = ((head_us - base_us).abs(), base_us.min(head_us));
    difference_us + SAME_ERRORS * error_us <= FLOOR_US.max(SAME_SHARE * shorter_us)
        && difference_us <= NEVER_SAME_SHARE * shorter_us
}

/// A model's points that both sweeps measured, each times its runs.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) base_us: f64,
    pub(super) head_us: f64,
    /// The difference in the points that moved.
    pub(super) moved_us: f64,
    /// The standard error of the difference in the others.
    pub(super) error_us: f64,
}

/// Drift between sweeps does not average out over a model's points, so only those that moved can move it. The
/// whole must agree with them. `coverage` is the share of the model that the sums stand for.
pub(super) fn model(sums: &Sums, coverage: f64) -> Change {
    let Sums { base_us, head_us, moved_us, error_us } = *sums;
    let (whole_us, floor_us) = (head_us - base_us, MODEL_FLOOR_SHARE * base_us);
    let has_moved =
        |sign: f64| sign * moved_us > floor_us && sign * whole_us > floor_us.max(SAME_ERRORS * error_us);
    let is_still = moved_us.abs() <= floor_us && whole_us.abs() <= FLOOR_SHARE * base_us;
    if has_moved(1.0) {
        Change::Slower
    } else if coverage < MODEL_COVERAGE {
        Change::Inconclusive
    } else if has_moved(-1.0) {
        Change::Faster
    } else if is_still && are_same(base_us, head_us, error_us) {
        Change::Same
    } else {
        Change::Inconclusive
    }
}
