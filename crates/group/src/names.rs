//! Folder names: `<label>_<pattern_hash>`, with a suffix where one hash covers several folders.

use std::collections::BTreeSet;

use recanon_ir::folder::plain;
use recanon_ir::stage::{Description, Pattern};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;

pub(crate) fn short_hash(hash: &[u8; 32]) -> String {
    blake3::Hash::from(*hash).to_hex()[..12].to_owned()
}

/// The first three reductions, or else the kind.
pub(crate) fn label(description: &Description) -> String {
    let words = match &description.reduction_types[..] {
        [] => std::slice::from_ref(&description.kind),
        reductions => &reductions[..reductions.len().min(3)],
    };
    Some(plain(&words.join("_"))).filter(|label| !label.is_empty()).unwrap_or("region".into())
}

/// Completes the names of `patterns`, each of which is its label so far unless it is frozen.
/// `unread` are stored folders that took no part, and must be left alone; `used` are those that a model used.
pub(crate) fn assign(patterns: &mut [Pattern], unread: &[&str], used: &BTreeSet<String>, options: &Options) {
    let mut folders_of_hash = FxHashMap::<String, usize>::default();
    patterns
        .iter()
        .for_each(|pattern| *folders_of_hash.entry(pattern.pattern_hash.clone()).or_default() += 1);
    let pinned = options
        .folders
        .iter()
        .filter(|folder| folder.personal || folder.frozen)
        .map(|folder| folder.name.as_str());
    // Some file systems do not tell cases apart.
    let mut taken: FxHashSet<String> = pinned.chain(unread.iter().copied()).map(str::to_lowercase).collect();
    let mut claimed = FxHashSet::default();
    for pattern in patterns {
        pattern.split = folders_of_hash[&pattern.pattern_hash] > 1;
        if pattern.graph.is_none() {
            continue;
        }
        let bare = format!("{}_{}", pattern.name, plain(&pattern.pattern_hash));
        // The suffix comes from the program, not from what else is there. It is unique in the corpus,
        // because the public tools know a folder by the last part of its name.
        let seed = blake3::hash(format!("{} {}", pattern.pattern_hash, pattern.structure_hash).as_bytes());
        let suffixes = std::iter::successors(Some(seed), |hash| Some(blake3::hash(hash.as_bytes())));
        let suffixed = suffixes.map(|hash| format!("{bare}_{}", short_hash(hash.as_bytes())));
        // A personal folder keeps its name. One that is only someone's copy does not take the original's place.
        let is_unused = pattern.points.iter().all(|point| point.records.is_empty());
        let is_home = |name: &&String| {
            let is_natural = **name == bare || suffixed.clone().next().as_ref() == Some(name);
            options.folder(name).is_some_and(|folder| folder.personal)
                && (is_unused || is_natural || used.contains(*name))
        };
        let mut homes: Vec<&String> = pattern.replaces.iter().filter(is_home).collect();
        homes.sort_by_key(|name| !used.contains(*name));
        if let Some(name) = homes.into_iter().find(|&name| claimed.insert(name.clone())) {
            pattern.name = name.clone();
            continue;
        }
        let mut candidates = (!pattern.split).then(|| bare.clone()).into_iter().chain(suffixed);
        pattern.name = candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
    }
}
