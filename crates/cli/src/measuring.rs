//! The flags that `bench` and `ab` share.

use anyhow::{Result, ensure};
use recanon_bench::{Backend, Executor, Local, Settings};
use recanon_sweep::{Setup, Shard};

use crate::flags;
use crate::workers::Workers;

#[derive(clap::Args)]
pub(crate) struct Measuring {
    /// Where the points run [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    #[command(flatten)]
    pub(crate) workers: Workers,
    /// Set torch._inductor.config.K to the Python literal or string V; may be repeated
    #[arg(long, value_name = "K=V", value_parser = option)]
    inductor_config: Vec<(String, String)>,
    /// Also measure each point with Inductor's coordinate descent
    #[arg(long)]
    tuned: bool,
    /// Leave the L2 cache warm between timed runs
    #[arg(long)]
    warm_l2: bool,
    /// The seed of the inputs [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where the workers run; ray uses the cluster at $RAY_ADDRESS, or starts one here
    #[arg(long, default_value = "local", value_parser = ["local", "ray"])]
    executor: String,
    /// Measure one of N parts; number them from 0 or from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub(crate) shard: Option<Shard>,
}

pub(crate) fn option(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.trim().into()))
        .ok_or("expected K=V, such as max_autotune=True")
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard =
        text.split_once('/').and_then(|(part, parts)| Shard::new(part.parse().ok()?, parts.parse().ok()?));
    shard.ok_or("expected I/N, with I at most N, such as 2/8")
}

impl Measuring {
    pub(crate) fn is_on_ray(&self) -> bool {
        self.executor == "ray"
    }

    pub(crate) fn executor<'a>(&self, local: &'a Local) -> Executor<'a> {
        if self.is_on_ray() { Executor::Ray(local) } else { Executor::Local(local) }
    }

    pub(crate) fn settings(&self, backend: Backend) -> Result<Settings> {
        let is_inductor = backend == Backend::Inductor;
        ensure!(self.inductor_config.is_empty() || is_inductor, "--inductor-config needs --backend inductor");
        ensure!(!self.tuned || is_inductor, "--tuned needs --backend inductor");
        let on_ray = self.is_on_ray();
        ensure!(
            !on_ray || self.workers.gpus.is_empty(),
            "--gpus cannot be used with Ray, which hands out the GPUs"
        );
        // The machine that drives a cluster need not have a GPU itself.
        let is_remote = on_ray && std::env::var_os("RAY_ADDRESS").is_some_and(|address| !address.is_empty());
        let mut settings =
            self.workers.settings(backend, self.device.or(is_remote.then_some(flags::Device::Cuda)))?;
        settings.inductor_config = self.inductor_config.iter().cloned().collect();
        (settings.warm_l2, settings.seed, settings.tuned) =
            (self.warm_l2, self.seed.unwrap_or(0), self.tuned);
        Ok(settings)
    }

    /// The conditions that flags ask for.
    pub(crate) fn stated(&self) -> Setup {
        let mut stated = Setup::default();
        stated.device = self.device.map(|device| device.name().into());
        (stated.seed, stated.l2, stated.tuned) = (self.seed, self.warm_l2.then(|| "warm".into()), self.tuned);
        stated.inductor_config =
            self.inductor_config.iter().map(|(name, it)| (name.clone(), it.as_str().into())).collect();
        stated
    }
}

/// As a sweep that begins now records them.
pub(crate) fn setup(settings: &Settings, bind: &flags::Bind) -> Setup {
    let mut setup = settings.setup();
    setup.timestamp = Some(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    setup.bind = bind.bindings().iter().map(|(symbol, &value)| (symbol.clone(), value)).collect();
    setup
}
