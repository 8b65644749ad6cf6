//! A kernel of one trace: the variants that have one name and one source.

use std::collections::BTreeMap;

use recanon_trace::{Argument, Launch, Recording, Variant};

use crate::normal;

pub(crate) struct Kernel<'a> {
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
            let kernel = all.entry((name, source.clone())).or_insert_with(|| Kernel::new(name, source));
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
        all.entry(key).or_insert_with(|| Kernel::new(name, String::new())).launches.push(launch);
    }
    all.into_values().collect()
}

impl<'a> Kernel<'a> {
    fn new(name: &'a str, source: String) -> Kernel<'a> {
        Kernel { name, source, variants: Vec::new(), launches: Vec::new() }
    }

    /// Those that ran, or all if none is known to have.
    pub(crate) fn used(&self) -> Vec<&Variant<'a>> {
        let has_run = self.variants.iter().any(|it| !it.launches.is_empty());
        self.variants.iter().filter(|it| !has_run || !it.launches.is_empty()).collect()
    }

    /// How often it ran on each kind of arguments. With `is_tuned`, without what a configuration decides.
    pub(crate) fn tally(&self, is_tuned: bool) -> BTreeMap<String, usize> {
        let describe = |(name, argument): (String, Argument)| match argument {
            Argument::Tensor(it) => Some(format!("{name}={}{:?}", it.dtype, it.shape)),
            _ if self.variants.iter().any(|it| it.settings.contains_key(&name)) => None,
            Argument::Int(value) => Some(format!("{name}={value}")),
            _ => None,
        };
        let mut tally = BTreeMap::new();
        for launch in &self.launches {
            let grid = launch.grid.iter().filter(|_| !is_tuned).map(|grid| format!("grid {grid:?}"));
            let parts =
                Vec::from_iter(grid.chain(launch.arguments().into_iter().flatten().filter_map(describe)));
            *tally.entry(parts.join(", ")).or_default() += 1;
        }
        tally
    }
}
