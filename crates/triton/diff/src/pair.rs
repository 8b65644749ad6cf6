//! What differs between the two forms of one kernel.

use std::collections::BTreeSet;
use std::time::Duration;

use recanon_replay::{Assembler, Registers};
use recanon_text::count;
use recanon_trace::Variant;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::kernel::Kernel;
use crate::normal::{self, STAGES};

/// After that, a diff is right but longer than it need be.
const PATIENCE: Duration = Duration::from_secs(5);

/// One kernel in both traces.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// Its name in each.
    pub names: [String; 2],
    /// None if it is the same.
    pub differences: Vec<Difference>,
    /// If an autotuner chose another of the same configurations, which is no difference: what it changed.
    pub retuned: Vec<String>,
    /// All its launches in each, once they have been replayed.
    pub times_us: Option<[f64; 2]>,
}

/// One way in which a kernel has changed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `source`, `variants`, `configuration`, `registers`, `spills`, `shared memory`, `launches`, or a stage.
    pub part: &'static str,
    /// In a line.
    pub summary: String,
    /// For a text, its unified diff.
    pub diff: Option<String>,
}

fn told(part: &'static str, summary: String) -> Difference {
    Difference { part, summary, diff: None }
}

fn of_texts(part: &'static str, before: &str, after: &str) -> Option<Difference> {
    (before != after).then(|| {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
        let [added, gone] = [ChangeTag::Insert, ChangeTag::Delete]
            .map(|tag| diff.iter_all_changes().filter(|it| it.tag() == tag).count());
        let summary = format!("{} added and {gone} gone", count(added, "line"));
        Difference { part, summary, diff: Some(diff.unified_diff().to_string()) }
    })
}

impl Pair {
    pub(crate) fn new(before: &Kernel, after: &Kernel, assembler: &Assembler) -> Pair {
        let names = [before, after].map(|it| it.name.into());
        let mut pair = Pair { names, differences: Vec::new(), retuned: Vec::new(), times_us: None };
        let has_sources = !before.source.is_empty() && !after.source.is_empty();
        pair.differences.extend(of_texts("source", &before.source, &after.source).filter(|_| has_sources));

        let (own, mut theirs) = (before.used(), after.used());
        let (kept, changed): (Vec<&&Variant>, Vec<&&Variant>) =
            own.iter().partition(|a| theirs.iter().any(|b| a.settings == b.settings));
        let mut unpaired = Vec::new();
        for a in kept.into_iter().chain(changed) {
            let Some(place) = (0..theirs.len()).min_by_key(|&place| a.changes_to(theirs[place]).len()) else {
                unpaired.extend((!after.has_tried(a)).then(|| format!("gone: {}", a.configuration)));
                continue;
            };
            let b = theirs.remove(place);
            let were_rivals =
                after.may_choose(a) && before.may_choose(b) && (after.has_tried(a) || before.has_tried(b));
            if were_rivals && a.settings != b.settings {
                pair.retuned.extend(a.changes_to(b));
                after.twin_of(a).into_iter().for_each(|twin| pair.compare(a, twin, assembler));
                before.twin_of(b).into_iter().for_each(|twin| pair.compare(twin, b, assembler));
            } else {
                pair.compare(a, b, assembler);
            }
        }
        let new = theirs.iter().filter(|it| !before.has_tried(it));
        unpaired.extend(new.map(|it| format!("added: {}", it.configuration)));
        let has_variants = !before.variants.is_empty() && !after.variants.is_empty();
        pair.differences.extend(unpaired.into_iter().filter(|_| has_variants).map(|it| told("variants", it)));

        let [own, theirs] = [before, after].map(|it| it.tally(!pair.retuned.is_empty(), has_variants));
        for kind in BTreeSet::from_iter(own.keys().chain(theirs.keys())) {
            let [a, b] = [&own, &theirs].map(|it| it.get(kind).copied().unwrap_or(0));
            let with = if kind.is_empty() { String::new() } else { format!(" with {kind}") };
            pair.differences.extend((a != b).then(|| told("launches", format!("{a} to {b}{with}"))));
        }
        pair
    }

    fn compare(&mut self, before: &Variant, after: &Variant, assembler: &Assembler) {
        let (both, found) = ([before, after].map(|it| it.compilation), &mut self.differences);
        let changes = before.changes_to(after);
        found.extend((!changes.is_empty()).then(|| told("configuration", changes.join(", "))));
        let of_stage = |stage| {
            let [a, b] = both.map(|it| Some(normal::stage(it.stage(stage)?, it.name())));
            of_texts(stage, &a?, &b?)
        };
        let stages = Vec::from_iter(STAGES.into_iter().filter_map(of_stage));
        let may_differ = !changes.is_empty() || stages.iter().any(|it| it.part == "ptx");
        let registers = both.map(|it| may_differ.then(|| assembler.registers(it)).flatten());
        let of = |field: fn(Registers) -> u64| registers.map(|it| it.map(field));
        let shared = both.map(|it| it.metadata()["shared"].as_u64());
        for (part, numbers) in [
            ("registers", of(|it| it.count)),
            ("spills", of(|it| it.spilled_bytes)),
            ("shared memory", shared),
        ] {
            if let [Some(a), Some(b)] = numbers {
                let unit = if part == "registers" { "" } else { " bytes" };
                found.extend((a != b).then(|| told(part, format!("{a} to {b}{unit}"))));
            }
        }
        found.extend(stages);
    }
}
