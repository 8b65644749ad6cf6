//! The program that a worker is.

use std::path::Path;
use std::process::Command;

use super::Local;
use super::shared::Shared;
use super::station::Station;
use crate::Backend;

pub(super) fn of_worker(shared: &Shared, station: &Station) -> Command {
    let Local { python, binary, .. } = shared.local;
    let mut command = if shared.settings.needs_python() {
        shared.scripts.worker(python)
    } else {
        let mut own = Command::new(binary);
        own.arg("bench-worker");
        own
    };
    command.env("CUDA_VISIBLE_DEVICES", station.visible_devices());
    if shared.settings.backend == Backend::Native {
        // A worker ends by being killed, so it cannot remove its own temporary files.
        command.env("RECANON", binary).env("TMPDIR", shared.scripts.folder());
        if python != Path::new("python3") {
            // NVRTC is looked for among its packages first.
            command.env("RECANON_PYTHON", python);
        }
    }
    command
}
