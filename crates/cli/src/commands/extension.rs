//! `recanon extension`: writes the Python extension that runs native kernels.

use std::io::{Write, stdout};

use anyhow::Context;

use crate::Status;

/// The command carries it, so that one file is a whole installation.
const EXTENSION: Option<&[u8]> = recanon_embed::shared_library!(recanon_python);

pub(crate) fn run() -> anyhow::Result<Status> {
    stdout().write_all(EXTENSION.context("this command was built without the Python extension")?)?;
    stdout().flush()?;
    Ok(Status::Clean)
}
