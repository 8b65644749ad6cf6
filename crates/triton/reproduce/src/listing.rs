//! The kernels of a trace, or the launches of one, for a person to choose from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use recanon_text::{count, table};
use recanon_trace::{Compilation, Launch, Recording};
use serde_json::{Value, json};

/// Kernels by name, with how often each was launched. They display as a table.
#[derive(Debug)]
pub struct KernelList<'a>(BTreeMap<&'a str, Kernel<'a>>);

#[derive(Debug, Default)]
struct Kernel<'a> {
    launches: usize,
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
            kernel.with_arguments += usize::from(launch.has_arguments());
            kernel.hashes.extend(launch.hash.as_deref());
        }
        KernelList(kernels)
    }

    /// With each kernel's hashes.
    pub fn to_json(&self) -> Value {
        let kernels = self.0.iter().map(|(name, Kernel { launches, with_arguments, hashes })| {
            json!({"name": name, "launches": launches, "with_arguments": with_arguments, "hashes": hashes})
        });
        json!({"version": 1, "kernels": Vec::from_iter(kernels)})
    }
}

impl fmt::Display for KernelList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = Vec::from_iter(self.0.iter().map(|(name, kernel)| {
            [
                kernel.launches.to_string(),
                kernel.with_arguments.to_string(),
                kernel.hashes.len().to_string(),
                name.to_string(),
            ]
        }));
        writeln!(f, "{}", table([">launches", ">with arguments", ">variants", "kernel"], &rows))?;
        let launches = self.0.values().map(|kernel| kernel.launches).sum();
        write!(f, "{}, {}", count(rows.len(), "kernel"), count(launches, "launch"))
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
                "arguments": launch.descriptors(),
            })
        });
        json!({"version": 1, "kernel": self.kernel, "total": self.total, "launches": Vec::from_iter(launches)})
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
                launch.hash.as_deref().unwrap_or("-").chars().take(12).collect(),
                if has_files { self.file(launch) } else { String::new() },
            ]
        }));
        writeln!(
            f,
            "{}",
            table([">id", ">line", "grid", "variant", if has_files { "file" } else { "" }], &rows)
        )?;
        write!(f, "{} of {}", rows.len(), count(self.total, "launch"))
    }
}
