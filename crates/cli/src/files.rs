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
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).with_context(failed)?;
    let readable = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder).with_context(failed)?;
    let written = write(file.as_file_mut())?;
    file.persist(path).with_context(failed)?;
    Ok(written)
}

/// As [`replace`], with a text.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    replace(path, |file| {
        std::io::Write::write_all(file, text.as_bytes())
            .with_context(|| format!("could not write {}", path.display()))
    })
}
