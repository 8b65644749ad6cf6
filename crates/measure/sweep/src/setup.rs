//! A sweep's `_metadata`. Every key may be missing.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::{count, text};

/// The newest that can be read, of the public format and of our additions to it.
const VERSIONS: [(&str, u64); 2] = [("schema", 1), ("format", 1)];

/// How and where a sweep ran, as far as it says.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setup {
    /// The program that wrote it.
    pub tool: Option<String>,
    /// When it did.
    pub timestamp: Option<String>,
    /// `inductor`, `eager`, `oracle` or `native`.
    pub backend: Option<String>,
    /// `cuda` or `cpu`.
    pub device: Option<String>,
    /// `cold` or `warm`.
    pub l2: Option<String>,
    /// The seed of the inputs.
    pub seed: Option<u64>,
    /// False while points were still to be measured.
    pub complete: Option<bool>,
    /// The number of points that it was to have, with all its shards.
    pub selected: Option<u64>,
    /// The revision of PyTorch.
    pub pytorch_commit: Option<String>,
    /// The settings that differ from Inductor's defaults.
    pub inductor_config: BTreeMap<String, Value>,
    /// Several, if shards were merged.
    pub machines: Vec<Machine>,
}

/// One machine that a sweep ran on.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Machine {
    /// The product name of its GPU or CPU.
    pub name: String,
    /// The version of the GPU's driver.
    pub driver: Option<String>,
    /// The GPU's clock under load.
    pub sm_clock_mhz: Option<u64>,
    /// Its highest clock.
    pub max_sm_clock_mhz: Option<u64>,
    /// The clock of its memory.
    pub memory_clock_mhz: Option<u64>,
    /// The limit of that memory, in bytes a second.
    pub peak_bandwidth: Option<f64>,
    /// The threads that ran a CPU kernel.
    pub threads: Option<u64>,
    /// The version of PyTorch.
    pub torch: Option<String>,
    /// Its revision.
    pub pytorch_commit: Option<String>,
    /// The version of Triton.
    pub triton: Option<String>,
}

impl Setup {
    pub(super) fn of(metadata: &Value) -> Result<Setup, String> {
        for (kind, newest) in VERSIONS {
            if let Some(version) = count(&metadata[format!("{kind}_version")]).filter(|&it| it > newest) {
                return Err(format!("has {kind} version {version}, which needs a newer recanon"));
            }
        }
        let listed = metadata["machines"].as_array().into_iter().flatten().filter_map(Machine::of);
        let named = text(&metadata["hardware"]).map(|name| Machine { name, ..Machine::default() });
        Ok(Setup {
            tool: text(&metadata["tool"]),
            timestamp: text(&metadata["timestamp"]),
            backend: text(&metadata["backend"]),
            device: text(&metadata["device"]),
            l2: text(&metadata["l2"]),
            seed: count(&metadata["seed"]),
            complete: metadata["complete"].as_bool(),
            selected: count(&metadata["selected"]),
            pytorch_commit: text(&metadata["pytorch_commit"]),
            inductor_config: metadata["inductor_config"].as_object().cloned().into_iter().flatten().collect(),
            machines: listed.chain(named).collect(),
        })
    }
}

impl Machine {
    fn of(entry: &Value) -> Option<Machine> {
        Some(Machine {
            name: text(&entry["name"])?,
            driver: text(&entry["driver"]),
            sm_clock_mhz: count(&entry["sm_clock_mhz"]),
            max_sm_clock_mhz: count(&entry["max_sm_clock_mhz"]),
            memory_clock_mhz: count(&entry["memory_clock_mhz"]),
            peak_bandwidth: entry["peak_bandwidth"].as_f64().filter(|&limit| limit > 0.0),
            threads: count(&entry["threads"]),
            torch: text(&entry["torch"]),
            pytorch_commit: text(&entry["pytorch_commit"]),
            triton: text(&entry["triton"]),
        })
    }
}
