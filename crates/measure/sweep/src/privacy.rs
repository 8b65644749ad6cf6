//! A sweep is passed on, so it does not tell whose it is.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use recanon_scrub::Scrubber;
use serde_json::Value;

use crate::entry::Entry;
use crate::setup::{Machine, Setup};

static SCRUBBER: LazyLock<Scrubber> = LazyLock::new(Scrubber::of_this_machine);

pub(crate) fn entry(mut entry: Entry) -> Entry {
    entry.file = key(&SCRUBBER, &entry.file);
    if let Some(Value::Object(pair)) = entry.saved.get_mut("pair") {
        for text in
            pair.iter_mut().filter(|(key, _)| ["diff", "fault"].contains(&key.as_str())).map(|it| it.1)
        {
            *text = SCRUBBER.scrub(text.as_str().unwrap_or_default()).into();
        }
        entry = Entry::new(&entry.file, entry.label.as_deref(), entry.result, entry.saved);
    }
    if entry.result.is_ok() {
        return entry;
    }
    failure(&SCRUBBER, &mut entry.saved);
    Entry::of_failure(&entry.file, entry.label.as_deref(), entry.saved)
}

pub(crate) fn machine(mut machine: Machine) -> Machine {
    settings(&SCRUBBER, machine.saved.values_mut());
    machine
}

pub(crate) fn setup(mut setup: Setup) -> Setup {
    settings(&SCRUBBER, setup.inductor_config.values_mut().chain(setup.side.values_mut()));
    setup.machines = setup.machines.into_iter().map(machine).collect();
    setup
}

/// The path of a `repro.py`, or if that is personal an end of it. Readers need only its folder.
fn key(scrubber: &Scrubber, file: &str) -> String {
    if !scrubber.is_personal(file) {
        return file.into();
    }
    let path = Path::new(file);
    let from_here = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()?.to_str());
    if let Some(relative) = from_here.filter(|it| it.contains('/') && !scrubber.is_personal(it)) {
        return relative.into();
    }
    let parts = Vec::from_iter(path.components());
    let is_in_corpus = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("canonical"));
    let start = parts.len().saturating_sub(if is_in_corpus { 3 } else { 2 });
    PathBuf::from_iter(&parts[start..]).to_string_lossy().into()
}

/// Scrubs what a failure says.
fn failure(scrubber: &Scrubber, fields: &mut Value) {
    let mut scrubber = scrubber.clone();
    // The traceback has the paths that tell which words of the reason are names.
    for key in ["error", "reason"] {
        if let Some(Value::String(text)) = fields.get_mut(key) {
            scrubber.learn(text);
            *text = scrubber.scrub(text);
        }
    }
}

/// Scrubs the personal ones among an object's texts. A digest keeps two settings apart that name different files.
fn settings<'a>(scrubber: &Scrubber, values: impl Iterator<Item = &'a mut Value>) {
    for value in values {
        if let Some(text) = value.as_str().filter(|text| text.contains('/') && scrubber.is_personal(text)) {
            let mut scrubber = scrubber.clone();
            scrubber.learn(text);
            *value =
                format!("{} ({:.8})", scrubber.scrub(text), &*blake3::hash(text.as_bytes()).to_hex()).into();
        }
    }
}
