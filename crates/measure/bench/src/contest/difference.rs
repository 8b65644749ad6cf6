//! When the rounds of two sides have shown enough. `docs/ab.md` states these numbers too.

use std::ops::RangeInclusive;

use recanon_gpu::Timing;
use recanon_sweep::{Difference, Shift};

use crate::Device;
use crate::outcome::rounded;

/// No more than the fewest rounds are begun once the runs of both sides have taken so long.
const MOST_US: f64 = 3e6;
/// The interval that holds the true median 99 times in 100 reaches so many standard errors to either side.
const STANDARD_ERRORS: f64 = 2.58;
/// When no more rounds may be taken, it is the same if it lies within so many floors.
const SAME_FLOORS: f64 = 3.0;

fn rounds_on(device: Device) -> RangeInclusive<usize> {
    match device {
        Device::Cuda => 8..=48,
        Device::Cpu => 16..=96,
    }
}

/// By so much one program's time can differ between two processes.
fn floor_us(device: Device, time_us: f64) -> f64 {
    match device {
        Device::Cuda => (0.015 * time_us).max(0.35),
        Device::Cpu => (0.08 * time_us).max(3.0),
    }
}

fn median(values: &[f64]) -> f64 {
    Timing::of_samples(values).map_or(0.0, |it| it.median_us)
}

/// None while more rounds are needed. Each of the base's was taken beside that of the head.
pub(super) fn of(device: Device, base: &[Vec<f64>], head: &[Vec<f64>]) -> Option<Difference> {
    let (allowed, rounds) = (rounds_on(device), base.len().min(head.len()));
    if rounds < *allowed.start() {
        return None;
    }
    let time_us = median(&base.concat());
    let scaled = |(base, head): (&Vec<f64>, &Vec<f64>)| {
        (median(head) - median(base)) * time_us / median(base).max(1e-9)
    };
    let mut differences = Vec::from_iter(base.iter().zip(head).map(scaled));
    differences.sort_by(f64::total_cmp);
    // By their ranks, since a host that has two speeds gives no bell curve.
    let outside = ((rounds as f64 - STANDARD_ERRORS * (rounds as f64).sqrt() - 1.0) / 2.0) as usize;
    let (least_us, most_us) = (differences[outside], differences[rounds - 1 - outside]);
    let difference_us = median(&differences);
    let floor_us = floor_us(device, time_us + difference_us.min(0.0));
    let is_last = rounds >= *allowed.end() || base.iter().chain(head).flatten().sum::<f64>() > MOST_US;
    let doubt_us = if difference_us > 0.0 { difference_us - least_us } else { most_us - difference_us };
    let threshold_us = floor_us.max(floor_us / 2.0 + doubt_us);
    let shift = match most_us.max(-least_us) {
        _ if difference_us > threshold_us => Shift::Slower,
        _ if -difference_us > threshold_us => Shift::Faster,
        _ if is_last && difference_us.abs() > floor_us => Shift::Inconclusive,
        reach_us if reach_us <= floor_us || (is_last && reach_us <= SAME_FLOORS * floor_us) => Shift::Same,
        _ if is_last => Shift::Inconclusive,
        _ => return None,
    };
    let error_us = (most_us - least_us) / 2.0 / STANDARD_ERRORS;
    let [difference_us, error_us, threshold_us] = [difference_us, error_us, threshold_us].map(rounded);
    Some(Difference { shift, difference_us, error_us, threshold_us, rounds, measurements: 1 })
}

/// A move counts only if both measurements have found it.
pub(super) fn confirmed(first: Difference, second: Difference) -> Difference {
    let is_doubtful = second.shift.has_moved() && second.shift != first.shift;
    Difference {
        shift: if is_doubtful { Shift::Inconclusive } else { second.shift },
        measurements: 2,
        ..second
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The host's speed swings by `swing` from one pair of rounds to the next, and each round by `noise`.
    fn race(seed: u64, ratio: f64, swing: f64, noise: f64) -> Difference {
        let (mut chance, mut base, mut head) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
        loop {
            let speed = 1.0 + swing * chance.f64();
            let mut round = |time: f64| vec![time * speed * (1.0 + noise * (chance.f64() - 0.5)); 5];
            base.push(round(50.0));
            head.push(round(50.0 * ratio));
            if let Some(difference) = of(Device::Cuda, &base, &head) {
                return difference;
            }
        }
    }

    fn count(shift: Shift, ratio: f64, swing: f64, noise: f64) -> usize {
        let measured = |seed| match race(seed, ratio, swing, noise) {
            first if first.shift.has_moved() => confirmed(first, race(!seed, ratio, swing, noise)),
            first => first,
        };
        (0..200).filter(|&seed| measured(seed).shift == shift).count()
    }

    #[test]
    fn drift_that_both_sides_share_neither_makes_nor_hides_a_move() {
        assert_eq!(count(Shift::Same, 1.0, 0.4, 0.02), 200);
        assert!(count(Shift::Slower, 1.03, 0.4, 0.02) >= 195);
        assert!(count(Shift::Faster, 0.97, 0.4, 0.02) >= 195);
    }

    #[test]
    fn what_noise_hides_is_inconclusive() {
        assert!(count(Shift::Inconclusive, 1.0, 0.0, 0.6) >= 190);
        assert_eq!(count(Shift::Slower, 1.0, 0.0, 0.6) + count(Shift::Faster, 1.0, 0.0, 0.6), 0);
    }

    #[test]
    fn a_slowdown_that_is_not_certain_is_not_the_same() {
        let head = Vec::from_iter((0..48).map(|at| vec![[100.5, 103.0, 104.4][at % 3]]));
        assert_eq!(of(Device::Cuda, &vec![vec![100.0]; 48], &head).unwrap().shift, Shift::Inconclusive);
    }

    #[test]
    fn a_host_with_two_speeds_makes_no_mover() {
        let mut chance = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let rounds = [(); 2]
                .map(|()| Vec::from_iter((0..96).map(|_| vec![if chance.bool() { 29.0 } else { 41.0 }])));
            let found = (1..=48).find_map(|it| of(Device::Cpu, &rounds[0][..2 * it], &rounds[1][..2 * it]));
            assert!(!found.unwrap().shift.has_moved());
        }
    }

    #[test]
    fn a_clear_case_takes_the_fewest_rounds_and_a_move_must_repeat() {
        let [same, slower, faster] = [1.0, 1.5, 0.5].map(|ratio| race(1, ratio, 0.0, 0.001));
        assert_eq!([same, slower, faster].map(|it| it.rounds), [8; 3]);
        assert!((slower.difference_us - 25.0).abs() < 0.1);
        let after_slower = [same, slower, faster].map(|second| confirmed(slower, second).shift);
        assert_eq!(after_slower, [Shift::Same, Shift::Slower, Shift::Inconclusive]);
    }
}
