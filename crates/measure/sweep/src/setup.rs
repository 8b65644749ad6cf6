//! A sweep's `_metadata`. Every key may be missing.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::values::{count, is_same, members, text};

pub(crate) const TOOL: &str = "recanon bench";
/// The newest that can be read, of the public format and of our additions to it.
pub(crate) const SCHEMA_VERSION: u64 = 1;
pub(crate) const FORMAT_VERSION: u64 = 1;
/// Keys that differ between two looks at one machine.
const MOMENTARY: [&str; 2] = ["sm_clock_mhz", "memory_clock_mhz"];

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
    /// What else made it a side of `ab`: its `setup`, `python` and `commit`, and each variable under `$NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub side: BTreeMap<String, Value>,
    /// Whether its points were also measured with coordinate descent.
    #[serde(skip)]
    pub tuned: bool,
    /// Whether the points of dynamic graphs were compiled with their sizes left open.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dynamic: bool,
    /// Several, if shards were merged.
    pub machines: Vec<Machine>,
    /// Whether results were judged.
    #[serde(skip)]
    pub verify: Option<bool>,
    /// For native kernels, whether sizes were written into them.
    #[serde(skip)]
    pub specialize: Option<bool>,
    /// The values that the points' symbols were given.
    #[serde(skip)]
    pub bind: BTreeMap<String, i64>,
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
    /// All that is recorded of it.
    #[serde(skip)]
    pub(crate) saved: Map<String, Value>,
}

impl Setup {
    pub(crate) fn of(metadata: &Value) -> Result<Setup, String> {
        for (kind, newest) in [("schema", SCHEMA_VERSION), ("format", FORMAT_VERSION)] {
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
            side: members(&metadata["side"]).map(|(key, value)| (key.clone(), value.clone())).collect(),
            tuned: metadata["tuned"] == true,
            dynamic: metadata["dynamic"] == true,
            machines: listed.chain(named).collect(),
            verify: metadata["verify"].as_bool(),
            specialize: metadata["specialize"].as_bool(),
            bind: members(&metadata["bind"])
                .filter_map(|(symbol, value)| Some((symbol.clone(), recanon_ir::json::to_integer(value)?)))
                .collect(),
        })
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.tool.as_deref() == Some(TOOL)
    }

    /// Whether one of its machines has that hardware and those versions.
    pub(crate) fn knows(&self, machine: &Machine) -> bool {
        self.machines.iter().any(|known| {
            let mut lasting = machine.saved.iter().filter(|(key, _)| !MOMENTARY.contains(&key.as_str()));
            lasting.all(|(key, value)| known.saved.get(key).is_some_and(|it| is_same(it, value)))
        })
    }
}

impl Machine {
    pub(crate) fn of(entry: &Value) -> Option<Machine> {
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
            saved: entry.as_object()?.clone(),
        })
    }
}
