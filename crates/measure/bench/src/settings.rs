//! What is the same for every point of a sweep.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use recanon_gpu::timing::METHOD;
use recanon_sweep::Setup;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What runs a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The compiler of `torch.compile`.
    Inductor,
    /// PyTorch, one operator at a time.
    Eager,
    /// The folder's own `oracle.py`.
    Oracle,
    /// recanon's own compiler.
    Native,
}

/// Where a point runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Device {
    /// An NVIDIA GPU.
    Cuda,
    /// All of the host's cores.
    Cpu,
}

impl From<Device> for recanon_ir::Device {
    fn from(device: Device) -> Self {
        match device {
            Device::Cuda => Self::Cuda,
            Device::Cpu => Self::Cpu,
        }
    }
}

/// How to measure.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// What runs the points.
    pub backend: Backend,
    /// Where they run.
    pub device: Device,
    /// Whether a GPU's L2 cache keeps what the run before left there. A CPU's caches always do.
    pub warm_l2: bool,
    /// Of the inputs.
    pub seed: u64,
    /// Whether results are judged.
    pub verify: bool,
    /// The inputs of the trials after the timed runs have the seeds that follow it.
    pub judge_seed: u64,
    /// Inductor's options, each a Python literal or else a string.
    pub inductor_config: BTreeMap<String, String>,
    /// How long a point may take to compile, to run first, or to be timed. Waiting for others does not count.
    pub timeout: Duration,
    /// For [`Backend::Native`]: whether sizes are written into the kernels.
    #[serde(default)]
    pub specialize: bool,
    /// For [`Backend::Inductor`]: whether each point is also measured with coordinate descent.
    #[serde(default)]
    pub tuned: bool,
    /// For [`Backend::Inductor`]: whether the points of dynamic graphs are compiled with their sizes left open.
    #[serde(default)]
    pub dynamic: bool,
    /// Whether the points are whole graphs, in which [`Backend::Native`] leaves some operators to PyTorch.
    #[serde(default)]
    pub graphs: bool,
    /// Whether some jobs are tuned, though not all.
    #[serde(default)]
    pub has_tuned_jobs: bool,
}

impl Settings {
    /// With a cold L2, seed 0, no verification, a judge's seed that nobody can foresee, and a timeout of five minutes.
    pub fn new(backend: Backend, device: Device) -> Settings {
        let (inductor_config, timeout) = (BTreeMap::new(), Duration::from_secs(300));
        Settings {
            backend,
            device,
            warm_l2: false,
            seed: 0,
            verify: false,
            // Short enough to type, and for any reader of JSON.
            judge_seed: RandomState::new().hash_one(()) >> 24,
            inductor_config,
            timeout,
            specialize: false,
            tuned: false,
            dynamic: false,
            graphs: false,
            has_tuned_jobs: false,
        }
    }

    /// Only judging and whole graphs take a native sweep to PyTorch.
    pub(crate) fn needs_python(&self) -> bool {
        self.backend != Backend::Native || self.verify || self.graphs
    }

    pub(crate) fn has_tuning_option(&self) -> bool {
        self.inductor_config.keys().any(|name| name.contains("coordinate_descent_tuning"))
    }

    /// Whether coordinate descent compiles kernels in the first run of some points.
    pub(crate) fn compiles_in_first_run(&self) -> bool {
        self.device == Device::Cuda && (self.tuned || self.has_tuned_jobs || self.has_tuning_option())
    }

    /// As a sweep records them.
    pub fn setup(&self) -> Setup {
        let (conditions, mut setup) = (self.conditions(), Setup::default());
        [setup.backend, setup.device, setup.l2] =
            ["backend", "device", "l2"].map(|key| conditions[key].as_str().map(String::from));
        (setup.seed, setup.verify) = (Some(self.seed), Some(self.verify));
        setup.specialize = (self.backend == Backend::Native).then_some(self.specialize);
        (setup.tuned, setup.dynamic) = (self.tuned, self.dynamic);
        setup.inductor_config =
            self.inductor_config.iter().map(|(name, it)| (name.clone(), json!(it))).collect();
        setup
    }

    /// What a result depends on, as workers get it.
    pub(crate) fn conditions(&self) -> Value {
        let mut conditions = json!({
            "backend": self.backend,
            "device": self.device,
            "l2": if self.warm_l2 || self.device == Device::Cpu { "warm" } else { "cold" },
            "seed": self.seed,
            "verify": self.verify,
            "inductor_config": self.inductor_config,
            "timing": METHOD,
            "side": null,
        });
        if self.backend == Backend::Native {
            conditions["specialize"] = self.specialize.into();
        }
        conditions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_cold_only_on_a_gpu_and_by_default() {
        for (device, warm_l2, expected) in
            [(Device::Cuda, false, "cold"), (Device::Cuda, true, "warm"), (Device::Cpu, false, "warm")]
        {
            let settings = Settings { warm_l2, ..Settings::new(Backend::Inductor, device) };
            assert_eq!(settings.conditions()["l2"], expected);
        }
    }
}
