//! The program that a worker is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use serde_json::{Value, json};

use super::shared::Shared;
use super::station::Station;
use crate::{Backend, Settings, Side};

/// All that the workers of one sweep, or of one side, are started with.
pub(crate) struct Recipe<'a> {
    pub(crate) settings: &'a Settings,
    side: Option<(&'a Side, PathBuf)>,
    /// The request of the step `start`.
    pub(super) greeting: Value,
}

impl<'a> Recipe<'a> {
    pub(super) fn of_sweep(settings: &'a Settings) -> Recipe<'a> {
        Recipe { settings, side: None, greeting: settings.conditions() }
    }

    /// The side gets the new `folder` for its caches and its overlay.
    pub(crate) fn of_side(
        settings: &'a Settings,
        side: &'a Side,
        folder: PathBuf,
        compares_builds: bool,
    ) -> io::Result<Recipe<'a>> {
        side.overlay.iter().try_for_each(|overlay| overlay.lay_out(&folder.join("packages")))?;
        let mut greeting = settings.conditions();
        greeting["side"] = json!({
            "setup": side.setup,
            "variables": Vec::from_iter(side.env.keys()),
            "cache": folder.join("cache").to_string_lossy(),
            "compares_builds": compares_builds,
        });
        Ok(Recipe { settings, side: Some((side, folder)), greeting })
    }

    pub(super) fn command(&self, shared: &Shared, station: &Station) -> Command {
        let own_python = self.side.as_ref().and_then(|(side, _)| side.python.as_ref());
        let (python, binary) = (own_python.unwrap_or(&shared.local.python), &shared.local.binary);
        let mut command = if self.settings.needs_python() {
            shared.scripts.worker(python)
        } else {
            let mut own = Command::new(binary);
            own.arg("bench-worker");
            own
        };
        if let Some((side, folder)) = &self.side {
            command.envs(&side.env);
            if side.overlay.is_some() {
                let mut paths = folder.join("packages").into_os_string();
                let others = side.env.get("PYTHONPATH").map(Into::into).or_else(|| env::var_os("PYTHONPATH"));
                others.filter(|it| !it.is_empty()).iter().for_each(|it| paths.extend([":".as_ref(), &**it]));
                command.env("PYTHONPATH", paths);
            }
        }
        command.env("CUDA_VISIBLE_DEVICES", station.visible_devices());
        if self.settings.backend == Backend::Native {
            // A worker ends by being killed, so it cannot remove its own temporary files.
            command.env("RECANON", binary).env("TMPDIR", shared.scripts.folder());
            if python != Path::new("python3") {
                // NVRTC is looked for among its packages first.
                command.env("RECANON_PYTHON", python);
            }
        }
        command
    }
}
