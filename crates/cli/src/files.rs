//! Writing the files that flags name.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces a plain file in one step, once `write` has succeeded. Anything else, such as a link or a pipe, is
/// written through.
pub(crate) fn replace<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let failed = || format!("could not write {}", path.display());
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return write(&mut File::create(path).with_context(failed)?);
    }
    let mut file = beside(path).with_context(failed)?;
    let written = write(file.as_file_mut())?;
    file.persist(path).with_context(failed)?;
    Ok(written)
}

fn beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Finds out before long work whether its result can be written.
pub(crate) fn probe(path: &Path) -> Result<()> {
    let failed = || format!("could not write {}", path.display());
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(anyhow::anyhow!("it is a folder").context(failed())),
        Ok(found) if !found.is_file() => Ok(()),
        _ => beside(path).map(drop).with_context(failed),
    }
}

/// As [`replace`], with a text.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    replace(path, |file| {
        std::io::Write::write_all(file, text.as_bytes())
            .with_context(|| format!("could not write {}", path.display()))
    })
}
