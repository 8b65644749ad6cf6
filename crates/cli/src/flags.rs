//! Flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use recanon_scan::Bindings;

#[derive(clap::Args)]
pub(crate) struct Corpus {
    /// The corpus
    #[arg(long = "corpus", value_name = "DIR", default_value = "repros")]
    pub(crate) path: PathBuf,
}

impl Corpus {
    /// Refuses an output that would replace one of the corpus's own files.
    pub(crate) fn protect_from(&self, out: &Path) -> anyhow::Result<()> {
        let is_own = recanon_corpus::is_own_file(&self.path, out);
        anyhow::ensure!(!is_own, "{}: this file is part of the corpus", out.display());
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Bind {
    /// Values for the symbols of symbolic points, such as s0=8,s1=4
    #[arg(long = "bind", value_name = "SYMBOL=N", value_delimiter = ',', value_parser = binding)]
    pairs: Vec<(String, i64)>,
}

impl Bind {
    /// The values. Whoever uses them must also call [`Bind::for_paths`].
    pub(crate) fn bindings(&self) -> Bindings {
        self.pairs.iter().cloned().collect()
    }

    /// The values, each of which must apply to some point in or below `paths`.
    pub(crate) fn for_paths(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> anyhow::Result<Bindings> {
        let bindings = self.bindings();
        if let Some((name, _)) = self.pairs.iter().find(|(name, value)| bindings[name] != *value) {
            anyhow::bail!("--bind gives `{name}` twice, with different values");
        }
        recanon_scan::check_bindings(&bindings, paths).context("--bind")?;
        Ok(bindings)
    }
}

fn binding(text: &str) -> Result<(String, i64), &'static str> {
    let pair =
        text.split_once('=').and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
    pair.ok_or("expected a symbol and an integer, such as s0=8")
}

#[derive(Default, clap::Args)]
pub(crate) struct Models {
    /// Only the models whose name, or a part of it between slashes, fits in any case; may be repeated
    #[arg(long = "model", value_name = "GLOB", value_parser = glob::Pattern::new)]
    globs: Vec<glob::Pattern>,
}

impl Models {
    pub(crate) fn get(&self) -> recanon_corpus::Models {
        self.globs.iter().cloned().collect()
    }

    /// Those of the corpus at `root` that have whole graphs, of which there must be one.
    pub(crate) fn with_graphs(&self, root: &Path) -> anyhow::Result<Vec<String>> {
        let (mut models, chosen) = (recanon_corpus::models_with_graphs(root)?, self.get());
        let advice = "`recanon capture` keeps them, as `merge` does those that lie beside a capture";
        anyhow::ensure!(!models.is_empty(), "{}: this corpus has no whole graphs; {advice}", root.display());
        models.retain(|model| chosen.includes(model));
        anyhow::ensure!(!models.is_empty(), "no model with whole graphs fits --model");
        Ok(models)
    }
}

#[derive(Clone, Copy, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Device {
    Cuda,
    Cpu,
}

impl Device {
    pub(crate) fn name(self) -> &'static str {
        if self == Device::Cuda { "cuda" } else { "cpu" }
    }
}

impl From<Device> for recanon_native::Target {
    fn from(device: Device) -> Self {
        match device {
            Device::Cuda => Self::Cuda,
            Device::Cpu => Self::Cpu,
        }
    }
}

/// What `--device` and `--gpus` amount to: without either, the GPU if there is one.
pub(crate) fn device(named: Option<Device>, gpus: &[u32]) -> anyhow::Result<Device> {
    if let Some((_, gpu)) = gpus.iter().enumerate().find(|&(at, gpu)| gpus[..at].contains(gpu)) {
        anyhow::bail!("--gpus names GPU {gpu} twice");
    }
    match (named, gpus) {
        (Some(Device::Cpu), [_, ..]) => anyhow::bail!("--gpus cannot be used with --device cpu"),
        (None, []) if let Err(error) = recanon_gpu::Gpu::find(0) => {
            crate::ui::warning(format_args!("{error}; using the CPU"));
            Ok(Device::Cpu)
        }
        _ => Ok(named.unwrap_or(Device::Cuda)),
    }
}

pub(crate) fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let (prefix, base) = match unit.strip_suffix("ib") {
        Some(prefix) => (prefix, 1024_f64),
        None => (unit.strip_suffix('b').unwrap_or(&unit), 1000.0),
    };
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * base.powi(power as i32)).round() as u64),
        _ => Err("expected a size, such as 8GiB or 500MB"),
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a positive number of seconds")
}
