//! What differs between two sweeps besides the compiler.

use std::collections::BTreeSet;
use std::fmt::Display;

use recanon_sweep::{Machine, Setup, Sweep};

use super::PointChange;
use super::judge::{DEFAULT_NOISE_SHARE, NO_TIME, OTHER_WORK};
use crate::Time;

/// Two looks at one busy GPU find clocks that differ by less than this share.
const CLOCK_TOLERANCE: f64 = 0.1;

pub(super) fn of(base: &Sweep, head: &Sweep, points: &[PointChange], has_corpus: bool) -> Vec<String> {
    let mut warnings = Vec::from_iter(of_setups(&base.setup, &head.setup));
    warnings.extend(of_side("base", base).chain(of_side("head", head)));
    let (before, after) = (base.steps(), head.steps());
    let recaptured =
        before.iter().filter(|(model, step)| after.get(*model).is_some_and(|it| it.capture != step.capture));
    warnings
        .extend(recaptured.map(|(model, _)| format!("the sides have the graphs of two captures of {model}")));
    warnings.extend(of_points(points, has_corpus));
    warnings
}

fn of_setups(base: &Setup, head: &Setup) -> impl Iterator<Item = String> {
    let clock = |it: &Setup| it.machines.iter().filter_map(|machine| machine.sm_clock_mhz).min();
    let are_apart = |(a, b): (u64, u64)| a.abs_diff(b) as f64 > CLOCK_TOLERANCE * a.min(b) as f64;
    let clocks_differ = clock(base).zip(clock(head)).is_some_and(are_apart);
    let differences = [
        difference("hardware", base, head, |it| of_machines(it, |machine| Some(machine.name.clone()))),
        difference("devices", base, head, |it| it.device.clone()),
        difference("threads", base, head, |it| of_machines(it, |machine| machine.threads)),
        difference("drivers", base, head, |it| of_machines(it, |machine| machine.driver.clone())),
        difference("clocks under load", base, head, clock).filter(|_| clocks_differ),
        difference("highest clocks", base, head, |it| of_machines(it, |machine| machine.max_sm_clock_mhz)),
        difference("memory clocks", base, head, |it| of_machines(it, |machine| machine.memory_clock_mhz)),
        difference("L2 settings", base, head, |it| it.l2.clone()),
        difference("sizes", base, head, |it| Some(if it.dynamic { "dynamic" } else { "static" })),
        difference("seeds", base, head, |it| it.seed),
    ];
    differences.into_iter().flatten()
}

fn of_side(side: &str, sweep: &Sweep) -> impl Iterator<Item = String> {
    let machines = &sweep.setup.machines;
    let hardware = match BTreeSet::from_iter(machines.iter().map(|it| &it.name)).len() {
        0 => Some("does not record its hardware".into()),
        1 => None,
        kinds => Some(format!("ran on {kinds} kinds of hardware")),
    };
    let versions =
        BTreeSet::from_iter(machines.iter().map(|it| (&it.torch, &it.pytorch_commit, &it.triton))).len();
    let mixed = (versions > 1).then(|| format!("mixes {versions} versions of PyTorch or Triton"));
    [hardware, mixed, shortfall(sweep)].into_iter().flatten().map(move |fault| format!("the {side} {fault}"))
}

/// How a sweep falls short of what it was to hold.
pub(crate) fn shortfall(sweep: &Sweep) -> Option<String> {
    let results = (sweep.entries().len() + sweep.diagnostics.len()) as u64;
    let missing = sweep.missing();
    match (sweep.setup.complete, sweep.setup.selected, missing.first()) {
        (Some(false), ..) => Some("is unfinished".into()),
        _ if sweep.is_outdated => Some("is from before its latest run, which is unfinished".into()),
        (.., Some(first)) => Some(format!("lacks {} of its points, such as {first}", missing.len())),
        (_, Some(selected), _) if results < selected => {
            Some(format!("has only {results} of its {selected} points"))
        }
        _ => None,
    }
}

fn of_points(points: &[PointChange], has_corpus: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn_of = |what: &str, holds: &dyn Fn(&PointChange) -> bool| {
        let mut found = points.iter().filter(|point| holds(point));
        warnings.extend(found.next().map(|first| match found.count() {
            0 => format!("{what}: {}", first.name()),
            more => format!("{what}: {} and {more} more", first.name()),
        }));
    };
    for cause in [NO_TIME, OTHER_WORK] {
        warn_of(cause, &|point| point.mismatch() == Some(cause));
    }
    warn_of("the bytes differ, so the work may too", &|point| differs(point, |it| it.bytes));
    warn_of("timed as a CUDA graph on one side only", &|point| differs(point, |it| it.cuda_graph));
    let assumed = format!("no noise is recorded, so {}% is assumed", 100.0 * DEFAULT_NOISE_SHARE);
    warn_of(&assumed, &|point| {
        point.times().is_some_and(|(base, head)| base.noise_us.is_none() || head.noise_us.is_none())
    });
    warn_of("not in the corpus, so in no model", &|point| {
        has_corpus && point.stored.is_none() && point.share.is_none()
    });
    warn_of("the copies' times show drift that could explain the difference", &|point| point.has_drifted);
    if !points.iter().any(PointChange::is_compared) {
        warnings.push("no point was measured in both sweeps".into());
        if !has_corpus {
            warnings.push("only a corpus can pair the public runner's labels with ids".into());
        }
    }
    warnings
}

fn difference<T: Display + PartialEq>(
    what: &str,
    base: &Setup,
    head: &Setup,
    setting: impl Fn(&Setup) -> Option<T>,
) -> Option<String> {
    let (base, head) = (setting(base)?, setting(head)?);
    (base != head).then(|| format!("different {what}: {base} in the base, {head} in the head"))
}

fn of_machines<T: Display>(setup: &Setup, property: impl Fn(&Machine) -> Option<T>) -> Option<String> {
    let values = BTreeSet::from_iter(setup.machines.iter().filter_map(property).map(|it| it.to_string()));
    (!values.is_empty()).then(|| Vec::from_iter(values).join(" and "))
}

fn differs<T: PartialEq>(point: &PointChange, property: impl Fn(Time) -> Option<T>) -> bool {
    let both = point.times().and_then(|(base, head)| property(base).zip(property(head)));
    both.is_some_and(|(base, head)| base != head)
}
