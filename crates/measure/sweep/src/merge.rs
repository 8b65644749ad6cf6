//! Joining two sweeps, and whether one can stand in for another.

use std::collections::BTreeMap;

use crate::conditions;
use crate::entry::Entry;
use crate::sweep::Sweep;

/// Takes the results of `other` into `sweep`. They replace earlier ones, but a time stays before a failure, and a wrong
/// result before a time.
///
/// Nothing is changed if it was measured under other conditions, before a point was edited, or before a model was captured again.
pub(crate) fn join(sweep: &mut Sweep, mut other: Sweep) -> Result<(), String> {
    conditions::check(&sweep.setup, &other.setup)?;
    let chosen = sweep.chosen.0.iter().map(|place| (place.name(), place.work));
    let timed = sweep.timings().filter_map(|(entry, timing)| Some((entry.name()?, timing.work)));
    for (name, ours) in chosen.chain(timed) {
        if other.timing(&name).and_then(|it| it.work.zip(ours)).is_some_and(|(a, b)| a != b) {
            let cause = "is of another program or other inputs; measure anew, into another file";
            return Err(format!("its time for {name} {cause}"));
        }
    }
    let chosen = sweep.chosen.0.iter().filter_map(|place| place.share.as_ref());
    let shares = chosen.chain(sweep.entries.iter().filter_map(|entry| entry.share.as_ref()));
    let shares = BTreeMap::from_iter(shares.map(|it| (&it.model, it)));
    let mut theirs = other.entries.iter().filter_map(|entry| entry.share.as_ref());
    if let Some(stale) =
        theirs.find(|it| shares.get(&it.model).is_some_and(|ours| ours.is_of_another_capture(it)))
    {
        return Err(format!(
            "its graphs of {} are of another capture; measure anew, into another file",
            stale.model
        ));
    }
    sweep.setup.bind.append(&mut other.setup.bind);
    sweep.is_cut_short |= other.is_cut_short;
    sweep.selections.merge(std::mem::take(&mut other.selections));
    sweep.seconds += other.seconds;
    other.setup.machines.drain(..).for_each(|machine| _ = sweep.add_machine(machine));
    for entry in other.entries.drain(..) {
        if entry.name().and_then(|name| sweep.entry(&name)).is_none_or(|ours| weight(&entry) >= weight(ours))
        {
            sweep.put(entry);
        }
    }
    take_notes(sweep, other);
    Ok(())
}

fn weight(entry: &Entry) -> u8 {
    entry.result.as_ref().map_or_else(|miss| 2 * u8::from(miss.is_wrong), |_| 1)
}

/// Takes on the keys that only `other` has.
pub(crate) fn take_notes(sweep: &mut Sweep, other: Sweep) {
    other.metadata.into_iter().for_each(|(key, value)| _ = sweep.metadata.entry(key).or_insert(value));
    sweep.notes.extend(other.notes);
}

/// Whether `sweep` has a time for every point that `earlier` has one for, of the same work, under the same conditions
/// and from the same hardware and versions.
pub(crate) fn remakes(sweep: &Sweep, earlier: &Sweep) -> bool {
    let is_remade = |(name, &position): (&String, &usize)| match &earlier.entries[position].result {
        Err(_) => sweep.entry(name).is_some(),
        Ok(_) if sweep.entry(name).is_some_and(|new| new.share != earlier.entries[position].share) => false,
        Ok(old) => sweep.timing(name).is_some_and(|new| match old.work {
            Some(_) => new.work == old.work,
            // Without a digest, only the bytes tell of the work.
            None => new.bytes == old.bytes,
        }),
    };
    conditions::check(&sweep.setup, &earlier.setup).is_ok()
        && sweep.setup.bind == earlier.setup.bind
        && earlier.setup.machines.iter().all(|machine| sweep.setup.knows(machine))
        && earlier.positions.iter().all(is_remade)
}
