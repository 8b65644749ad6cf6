//! The kernels of a trace, or the launches of one, for a person to choose from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use recanon_text::{count, table};
use recanon_trace::{Compilation, Launch, Recording, Variant};
use serde_json::{Value, json};

/// Kernels by name, with how often each was launched. They display as a table.
#[derive(Debug)]
pub struct KernelList<'a>(BTreeMap<&'a str, Kernel<'a>>);

#[derive(Debug, Default)]
struct Kernel<'a> {
    launches: usize,
    trials: usize,
    with_arguments: usize,
    hashes: BTreeSet<&'a str>,
}

/// Some of the launches of one kernel. They display as a table.
pub struct LaunchList<'a> {
    /// The trace that they are in.
    pub recording: &'a Recording,
    /// The kernel's name.
    pub kernel: &'a str,
    /// Those to show.
    pub launches: &'a [&'a Launch],
    /// How many it has in all.
    pub total: usize,
}

fn short(hash: &str) -> String {
    hash.chars().take(12).collect()
}

impl<'a> KernelList<'a> {
    /// The kernels of `compilations` and those of `launches`.
    pub fn new(
        compilations: impl IntoIterator<Item = &'a Compilation>,
        launches: &[&'a Launch],
    ) -> KernelList<'a> {
        let mut kernels = BTreeMap::<&str, Kernel>::new();
        for compilation in compilations {
            kernels.entry(compilation.name()).or_default().hashes.insert(compilation.hash());
        }
        for launch in launches {
            let kernel = kernels.entry(&launch.name).or_default();
            kernel.launches += 1;
            kernel.trials += usize::from(launch.is_trial);
            kernel.with_arguments += usize::from(launch.has_arguments());
            kernel.hashes.extend(launch.hash.as_deref());
        }
        KernelList(kernels)
    }

    /// With each kernel's hashes.
    pub fn to_json(&self) -> Value {
        let kernels = self.0.iter().map(|(name, Kernel { launches, trials, with_arguments, hashes })| {
            json!({"name": name, "launches": launches, "trials": trials, "with_arguments": with_arguments, "hashes": hashes})
        });
        json!({"version": 1, "kernels": Vec::from_iter(kernels)})
    }
}

impl fmt::Display for KernelList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = Vec::from_iter(self.0.iter().map(|(name, kernel)| {
            [
                (kernel.launches - kernel.trials).to_string(),
                kernel.trials.to_string(),
                kernel.with_arguments.to_string(),
                kernel.hashes.len().to_string(),
                name.to_string(),
            ]
        }));
        writeln!(f, "{}", table([">launches", ">trials", ">with arguments", ">variants", "kernel"], &rows))?;
        let launches: usize = self.0.values().map(|kernel| kernel.launches).sum();
        let trials = self.0.values().map(|kernel| kernel.trials).sum();
        write!(f, "{}, {}", count(rows.len(), "kernel"), count(launches - trials, "launch"))?;
        if trials > 0 { write!(f, ", and {} of autotuners", count(trials, "trial")) } else { Ok(()) }
    }
}

impl LaunchList<'_> {
    /// With each launch's arguments.
    pub fn to_json(&self) -> Value {
        let launches = self.launches.iter().map(|launch| {
            json!({
                "launch_id": launch.id,
                "file": self.file(launch),
                "line": launch.record,
                "grid": launch.grid,
                "hash": launch.hash,
                "is_trial": launch.is_trial,
                "arguments": launch.descriptors(),
            })
        });
        let all = self.variants();
        let variant = |(place, it): (usize, &Variant)| {
            let cause = it
                .cause(&all[..place])
                .map(|(like, changes)| json!({"like": all[like].compilation.hash(), "changes": changes}));
            json!({
                "hash": it.compilation.hash(),
                "configuration": it.configuration,
                "trials": it.trials,
                "launches": it.launches.len(),
                "has_won": it.has_won(),
                "cause": cause,
            })
        };
        let (variants, launches) =
            (Vec::from_iter(all.iter().enumerate().map(variant)), Vec::from_iter(launches));
        json!({"version": 1, "kernel": self.kernel, "total": self.total, "launches": launches, "variants": variants})
    }

    fn variants(&self) -> Vec<Variant<'_>> {
        self.recording.variants().remove(self.kernel).unwrap_or_default()
    }

    fn variant_table(&self) -> Option<String> {
        let all = self.variants();
        let row = |(place, it): (usize, &Variant)| {
            let cause = it.cause(&all[..place]).map(|(like, changes)| {
                let changes =
                    if changes.is_empty() { "nothing that was recorded".into() } else { changes.join(", ") };
                format!("from {}: {changes}", short(all[like].compilation.hash()))
            });
            let won = if it.has_won() { "won" } else { "" };
            let (trials, launches) = (it.trials.to_string(), it.launches.len().to_string());
            [
                short(it.compilation.hash()),
                trials,
                launches,
                won.into(),
                it.configuration.clone(),
                cause.unwrap_or_default(),
            ]
        };
        let header = ["variant", ">trials", ">launches", "", "configuration", "compiled again for"];
        (!all.is_empty()).then(|| table(header, &Vec::from_iter(all.iter().enumerate().map(row))))
    }

    fn file(&self, launch: &Launch) -> String {
        self.recording.files[launch.file].display().to_string()
    }
}

impl fmt::Display for LaunchList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_files = self.recording.files.len() > 1;
        let rows = Vec::from_iter(self.launches.iter().map(|launch| {
            [
                launch.id.to_string(),
                launch.record.to_string(),
                launch.grid.as_ref().map_or("-".into(), |grid| format!("{grid:?}")),
                short(launch.hash.as_deref().unwrap_or("-")),
                if launch.is_trial { "trial".into() } else { String::new() },
                if has_files { self.file(launch) } else { String::new() },
            ]
        }));
        writeln!(
            f,
            "{}",
            table([">id", ">line", "grid", "variant", "", if has_files { "file" } else { "" }], &rows)
        )?;
        write!(f, "{} of {}", rows.len(), count(self.total, "launch"))?;
        self.variant_table().into_iter().try_for_each(|variants| write!(f, "\n\n{variants}"))
    }
}
