//! Writing the files that flags name.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use recanon_output::Output;

use crate::ui;

/// Puts what `write` writes in place once it has succeeded, and says where the old file is if that was kept.
pub(crate) fn save_with(output: &Output, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let (mut draft, path) = (output.begin()?, output.path().display());
    write(draft.as_file()).with_context(|| format!("could not write {path}"))?;
    if let Some(kept) = draft.commit()? {
        ui::kept(output.path(), &kept);
    }
    Ok(())
}

/// As [`save_with`], with a text.
pub(crate) fn save(output: &Output, text: &str) -> Result<()> {
    save_with(output, |file| Ok(file.write_all(text.as_bytes())?))
}
