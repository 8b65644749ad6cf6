//! Checks the tensors that a trace saved.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use blake2::{Blake2b512, Digest};
use flate2::read::MultiGzDecoder;

use crate::ReproduceError;

/// Checks that `path` has `hash`, and says where it belongs below a script's folder.
pub(crate) fn verify(path: &Path, hash: &str) -> Result<PathBuf, ReproduceError> {
    let is_gzip = path.extension().is_some_and(|ending| ending == "gz");
    let file = File::open(path).map_err(ReproduceError::at(path))?;
    let mut reader: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut hasher, mut buffer) = (Blake2b512::new(), vec![0; 1 << 16]);
    loop {
        match reader.read(&mut buffer).map_err(ReproduceError::at(path))? {
            0 => break,
            count => hasher.update(&buffer[..count]),
        }
    }
    if hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect::<String>() != hash {
        return Err(ReproduceError::Corrupt(path.into()));
    }
    Ok(format!("saved_tensors/{}/{hash}.bin{}", &hash[..2], if is_gzip { ".gz" } else { "" }).into())
}
