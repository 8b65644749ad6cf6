//! The compilations of one kernel: what tells them apart, and which of them ran.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{Compilation, Launch, Recording};

/// The options that every variant is described by.
const ALWAYS_SHOWN: [&str; 2] = ["num_warps", "num_stages"];
/// What a compilation's metadata holds besides its options: results, places and accidents.
const NO_OPTIONS: &str = "cache_hit hash name times src_attrs src_cache_key src_constants extern_libs env shared \
    tmem_size global_scratch_size global_scratch_align profile_scratch_size profile_scratch_align tensordesc_meta \
    num_warps_base ir_override target";

/// One compilation, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variant<'a> {
    /// What was recorded of it.
    pub compilation: &'a Compilation,
    /// All that Triton compiles again for, but the source: constexprs, dtypes, alignments and options, by name.
    pub settings: BTreeMap<String, String>,
    /// Its constexprs in order, and its warps and stages.
    pub configuration: String,
    /// How often an autotuner timed it.
    pub trials: usize,
    /// Those that were no trials.
    pub launches: Vec<&'a Launch>,
}

impl Recording {
    /// Of each kernel, in the order in which they were compiled.
    pub fn variants(&self) -> BTreeMap<&str, Vec<Variant<'_>>> {
        let mut launched = BTreeMap::<&str, Vec<&Launch>>::new();
        for launch in &self.launches {
            self.compilation_of(launch)
                .into_iter()
                .for_each(|it| launched.entry(it.hash()).or_default().push(launch));
        }
        let mut kernels = BTreeMap::<&str, Vec<Variant>>::new();
        for compilation in self.compilations() {
            let launches = launched.remove(compilation.hash()).unwrap_or_default();
            kernels.entry(compilation.name()).or_default().push(Variant::new(compilation, launches));
        }
        kernels
    }
}

fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl<'a> Variant<'a> {
    fn new(compilation: &'a Compilation, mut launches: Vec<&'a Launch>) -> Variant<'a> {
        let (metadata, names) = (compilation.metadata(), parameters(compilation.source()));
        let name = |place: usize| names.get(place).map_or(format!("argument {place}"), |it| it.to_string());
        let by_place = |key: &str| -> BTreeMap<usize, &Value> {
            let entries = metadata[key].as_object().into_iter().flatten();
            entries
                .filter_map(|(path, it)| Some((path.trim_matches(['(', ',', ')']).parse().ok()?, it)))
                .collect()
        };
        let (constants, attributes) = (by_place("src_constants"), by_place("src_attrs"));
        let mut shown = Vec::from_iter(constants.iter().map(|(&place, it)| (name(place), spelled(it))));
        let mut settings = BTreeMap::from_iter(shown.iter().cloned());
        let passed = (0..).filter(|place| !constants.contains_key(place));
        for (place, dtype) in passed.zip(types(compilation.stage("ttir").unwrap_or_default())) {
            let is_aligned = attributes.get(&place).is_some_and(|it| it.to_string().contains("divisibility"));
            settings.insert(format!("dtype of {}", name(place)), dtype.into());
            settings
                .insert(format!("alignment of {}", name(place)), if is_aligned { "16" } else { "1" }.into());
        }
        let options = [metadata, &metadata["env"]].into_iter().filter_map(Value::as_object).flatten();
        let options = options.filter(|(key, _)| !NO_OPTIONS.split_whitespace().any(|it| it == *key));
        settings.extend(options.map(|(key, it)| (key.clone(), spelled(it))));
        shown.extend(ALWAYS_SHOWN.iter().filter_map(|&key| Some((key.into(), spelled(metadata.get(key)?)))));
        let configuration = Vec::from_iter(shown.iter().map(|(key, it)| format!("{key}={it}"))).join(", ");
        let trials = launches.extract_if(.., |launch| launch.is_trial).count();
        Variant { compilation, settings, configuration, trials, launches }
    }

    /// Whether an autotuner tried it, and then ran it.
    pub fn has_won(&self) -> bool {
        self.trials > 0 && !self.launches.is_empty()
    }

    /// Each of the settings in which `other` differs, such as `BLOCK: 64 to 128`.
    pub fn changes_to(&self, other: &Variant) -> Vec<String> {
        let change = |key: &String| {
            let [own, theirs] = [self, other].map(|it| it.settings.get(key).map_or("none", String::as_str));
            (own != theirs).then(|| format!("{key}: {own} to {theirs}"))
        };
        BTreeSet::from_iter(self.settings.keys().chain(other.settings.keys()))
            .into_iter()
            .filter_map(change)
            .collect()
    }

    /// Why it was compiled after `earlier`: the place of the likest of those, and what differs.
    pub fn cause(&self, earlier: &[Variant]) -> Option<(usize, Vec<String>)> {
        let changes = |it: &Variant| {
            let is_edited = it.compilation.source() != self.compilation.source();
            Vec::from_iter(is_edited.then(|| "the source".into()).into_iter().chain(it.changes_to(self)))
        };
        earlier.iter().map(changes).enumerate().min_by_key(|(_, changes)| changes.len())
    }
}

/// The names of those of the first function in `source`.
fn parameters(source: &str) -> Vec<&str> {
    let listed = source.split_once("def ").and_then(|(_, rest)| rest.split_once('(')).map_or("", |it| it.1);
    let (mut names, mut depth, mut is_at_start) = (Vec::new(), 0, true);
    for line in listed.lines().map(|line| line.split('#').next().unwrap_or_default()) {
        for piece in line.split_inclusive([',', '(', ')', '[', ']']) {
            let word = piece.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next();
            if let Some(word) = word.filter(|it| is_at_start && !it.is_empty()) {
                names.push(word);
                is_at_start = false;
            }
            match piece.chars().next_back() {
                Some('(' | '[') => depth += 1,
                Some(')' | ']') if depth == 0 => return names,
                Some(')' | ']') => depth -= 1,
                Some(',') if depth == 0 => is_at_start = true,
                _ => {}
            }
        }
    }
    names
}

/// Of the parameters of the public function.
fn types(ttir: &str) -> impl Iterator<Item = &str> {
    let line = ttir.lines().find(|line| line.trim_start().starts_with("tt.func public")).unwrap_or_default();
    line.split('%').skip(1).filter_map(|it| it.split_once(": ")?.1.split([' ', ',', ')']).next())
}

#[cfg(test)]
mod tests {
    #[test]
    fn parameters_are_found_past_comments_and_defaults() {
        let source = "@tuned(key=['n'])\ndef k(\n  x,  # in, (out\n  n: tl.int32 = f(1, 2), B: tl.constexpr=[3, 4],\n):\n  y, z";
        assert_eq!(super::parameters(source), ["x", "n", "B"]);
    }
}
