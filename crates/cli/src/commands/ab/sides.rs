//! The flags that tell the base and the head apart.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recanon_bench::{Contest, Settings, SetupFile, Side};

use crate::measuring::option;

#[derive(clap::Args)]
#[group(id = "sides", multiple = true, conflicts_with_all = ["revs", "merge"])]
pub(super) struct Sides {
    /// As --inductor-config, for the head alone
    #[arg(long, value_name = "K=V", value_parser = option)]
    head_config: Vec<(String, String)>,
    /// Set a variable in the head's environment; may be repeated
    #[arg(long, value_name = "K=V", value_parser = variable)]
    head_env: Vec<(String, String)>,
    /// Run this file in each of the head's workers before it compiles
    #[arg(long, value_name = "FILE.py")]
    head_setup: Option<PathBuf>,
    /// The head's interpreter [default: that of --python]
    #[arg(long, value_name = "PATH")]
    head_python: Option<PathBuf>,
    /// The same for the base
    #[arg(long, value_name = "K=V", value_parser = option)]
    base_config: Vec<(String, String)>,
    /// The same for the base
    #[arg(long, value_name = "K=V", value_parser = variable)]
    base_env: Vec<(String, String)>,
    /// The same for the base
    #[arg(long, value_name = "FILE.py")]
    base_setup: Option<PathBuf>,
    /// The same for the base
    #[arg(long, value_name = "PATH")]
    base_python: Option<PathBuf>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').filter(|(name, _)| !name.trim().is_empty()) {
        Some(("CUDA_VISIBLE_DEVICES", _)) => {
            Err("both sides take turns on one device; choose it with --gpus")
        }
        Some((name, value)) => Ok((name.trim().into(), value.into())),
        None => Err("expected K=V, such as TORCH_LOGS=fusion"),
    }
}

fn setup_file(path: &Path) -> Result<SetupFile> {
    let named = || path.display().to_string();
    ensure!(path.metadata().with_context(named)?.is_file(), "{}: not a regular file", named());
    let bytes = std::fs::read(path).with_context(named)?;
    Ok(SetupFile { path: std::path::absolute(path)?.to_string_lossy().into(), bytes })
}

impl Sides {
    pub(super) fn contest(&self, common: &Settings) -> Result<Contest> {
        let settings = [&self.base_config, &self.head_config].map(|config| {
            let mut settings = common.clone();
            settings.inductor_config.extend(config.iter().cloned());
            settings
        });
        let side =
            |env: &[(String, String)], setup: &Option<PathBuf>, python: &Option<PathBuf>| -> Result<Side> {
                let (env, setup) =
                    (env.iter().cloned().collect(), setup.as_deref().map(setup_file).transpose()?);
                Ok(Side { env, setup, python: python.clone(), overlay: None })
            };
        let base = side(&self.base_env, &self.base_setup, &self.base_python)?;
        let head = side(&self.head_env, &self.head_setup, &self.head_python)?;
        Ok(Contest { settings, sides: [base, head], surveys: [None, None] })
    }
}
