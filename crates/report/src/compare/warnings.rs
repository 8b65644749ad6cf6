//! What differs between two sweeps besides the compiler.

use std::collections::BTreeSet;
use std::fmt::Display;

use recanon_scan::{Machine, Setup, Timing};

use super::PointChange;
use super::judge::DEFAULT_NOISE_SHARE;

pub(super) fn of(base: &Setup, head: &Setup, points: &[PointChange], has_corpus: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let differences = [
        difference("hardware", base, head, |it| of_machines(it, |machine| Some(machine.name.clone()))),
        difference("devices", base, head, |it| it.device.clone()),
        difference("threads", base, head, |it| of_machines(it, |machine| machine.threads)),
        difference("drivers", base, head, |it| of_machines(it, |machine| machine.driver.clone())),
        difference("highest clocks", base, head, |it| of_machines(it, |machine| machine.max_sm_clock_mhz)),
        difference("memory clocks", base, head, |it| of_machines(it, |machine| machine.memory_clock_mhz)),
        difference("L2 settings", base, head, |it| it.l2.clone()),
        difference("seeds", base, head, |it| it.seed),
    ];
    warnings.extend(differences.into_iter().flatten());
    for (side, setup) in [("base", base), ("head", head)] {
        match BTreeSet::from_iter(setup.machines.iter().map(|machine| &machine.name)).len() {
            0 => warnings.push(format!("the {side} does not record its hardware")),
            1 => {}
            kinds => warnings.push(format!("the {side} ran on {kinds} kinds of hardware")),
        }
        if setup.complete == Some(false) {
            warnings.push(format!("the {side} is unfinished"));
        }
    }

    let mut warn_of = |what: &str, holds: &dyn Fn(&PointChange) -> bool| {
        let mut found = points.iter().filter(|point| holds(point));
        warnings.extend(found.next().map(|first| match found.count() {
            0 => format!("{what}: {}", first.name()),
            more => format!("{what}: {} and {more} more", first.name()),
        }));
    };
    warn_of("the bytes differ, so the work may too", &|point| differs(point, |it| it.bytes));
    warn_of("timed as a CUDA graph on one side only", &|point| differs(point, |it| it.cuda_graph));
    let assumed = format!("no noise is recorded, so {}% is assumed", 100.0 * DEFAULT_NOISE_SHARE);
    warn_of(&assumed, &|point| {
        point.timings().is_some_and(|(base, head)| base.noise_us.is_none() || head.noise_us.is_none())
    });
    warn_of("not in the corpus, so in no model", &|point| has_corpus && point.stored.is_none());
    if points.iter().all(|point| point.timings().is_none()) {
        warnings.push("no point was measured in both sweeps".into());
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

fn differs<T: PartialEq>(point: &PointChange, property: impl Fn(&Timing) -> Option<T>) -> bool {
    let both = point.timings().and_then(|(base, head)| property(base).zip(property(head)));
    both.is_some_and(|(base, head)| base != head)
}
