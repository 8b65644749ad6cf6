//! A kernel of one trace: the variants that have one name and one source.

use std::collections::BTreeMap;

use recanon_trace::{Argument, Launch, Recording, Variant};

use crate::normal;

pub(crate) struct Kernel<'a> {
    recording: &'a Recording,
    pub(crate) name: &'a str,
    /// Without what does not matter.
    pub(crate) source: String,
    pub(crate) variants: Vec<Variant<'a>>,
    /// Those that were no trials, also where their variant is not known.
    pub(crate) launches: Vec<&'a Launch>,
}

pub(crate) fn kernels(recording: &Recording) -> Vec<Kernel<'_>> {
    let mut all = BTreeMap::<(&str, String), Kernel>::new();
    for (name, variants) in recording.variants() {
        for variant in variants {
            let source = normal::source(variant.compilation.source(), name);
            let kernel =
                all.entry((name, source.clone())).or_insert_with(|| Kernel::new(recording, name, source));
            kernel.launches.extend(&variant.launches);
            kernel.variants.push(variant);
        }
    }
    for launch in
        recording.launches.iter().filter(|it| !it.is_trial && recording.compilation_of(it).is_none())
    {
        let name = launch.name.as_str();
        let namesake =
            all.range((name, String::new())..).next().map(|(key, _)| key).filter(|key| key.0 == name);
        let key = namesake.cloned().unwrap_or((name, String::new()));
        all.entry(key).or_insert_with(|| Kernel::new(recording, name, String::new())).launches.push(launch);
    }
    all.into_values().collect()
}

impl<'a> Kernel<'a> {
    fn new(recording: &'a Recording, name: &'a str, source: String) -> Kernel<'a> {
        Kernel { recording, name, source, variants: Vec::new(), launches: Vec::new() }
    }

    /// Those that ran, or all if none is known to have.
    pub(crate) fn used(&self) -> Vec<&Variant<'a>> {
        let has_run = self.variants.iter().any(|it| !it.launches.is_empty());
        self.variants.iter().filter(|it| !has_run || !it.launches.is_empty()).collect()
    }

    pub(crate) fn has_tried(&self, variant: &Variant) -> bool {
        self.variants.iter().any(|it| it.trials > 0 && it.settings == variant.settings)
    }

    /// Whether its autotuner may have had `variant` to choose: one that found its choice in a cache tries none.
    pub(crate) fn may_choose(&self, variant: &Variant) -> bool {
        self.has_tried(variant) || self.variants.iter().all(|it| it.trials == 0)
    }

    pub(crate) fn twin_of(&self, variant: &Variant) -> Option<&Variant<'a>> {
        self.variants.iter().find(|it| it.settings == variant.settings)
    }

    /// The settings of the variant of `launch` that tell it from the others that ran.
    fn marks(&self, launch: &Launch) -> Vec<String> {
        let used = self.used();
        let own = used.iter().find(|it| Some(it.compilation.hash()) == launch.hash.as_deref());
        let varies =
            |(key, value): &(&String, &String)| used.iter().any(|it| it.settings.get(*key) != Some(value));
        own.into_iter()
            .flat_map(|it| &it.settings)
            .filter(varies)
            .map(|(key, it)| format!("{key}={it}"))
            .collect()
    }

    /// How often it ran on each kind of arguments. With `is_tuned`, without what a configuration decides.
    pub(crate) fn tally(&self, is_tuned: bool, has_variants: bool) -> BTreeMap<String, usize> {
        let describe = |(name, argument): (String, Argument)| match argument {
            Argument::Tensor(it) => {
                let strides = it.strides.map(|it| format!(" by {it:?}")).unwrap_or_default();
                Some(format!("{name}={}{:?}{strides}", it.dtype, it.shape))
            }
            _ if has_variants && self.variants.iter().any(|it| it.settings.contains_key(&name)) => None,
            Argument::Int(value) => Some(format!("{name}={value}")),
            Argument::Float(value) => Some(format!("{name}={value:?}")),
            Argument::Bool(value) => Some(format!("{name}={value}")),
            _ => None,
        };
        let (mut tally, mut known) = (BTreeMap::new(), BTreeMap::new());
        for launch in &self.launches {
            let grid = launch.grid.iter().map(|grid| format!("grid {grid:?}"));
            let marks = if has_variants {
                known.entry(&launch.hash).or_insert_with(|| self.marks(launch)).clone()
            } else {
                let options = self.recording.metadata_of(launch);
                let option = |key| Some(format!("{key}={}", options?.get(key)?));
                ["num_warps", "num_stages"].into_iter().filter_map(option).collect()
            };
            let arguments = launch.arguments().into_iter().flatten().filter_map(describe);
            let parts = Vec::from_iter(grid.chain(marks).filter(|_| !is_tuned).chain(arguments));
            *tally.entry(parts.join(", ")).or_default() += 1;
        }
        tally
    }
}
