//! Parsed folders, kept between runs. An entry is found by the hash of its folder's files, so no edit can go
//! unnoticed, and whatever goes wrong with the cache only costs the time of parsing.

mod file;
mod stored;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_scan::{Bindings, FolderFiles, PatternFolder};
use rustc_hash::FxHashMap;

use crate::Pattern;
use crate::pattern::Read;
use file::CacheFile;

/// Of a folder's name and files.
type Key = [u8; 32];

/// A folder in which parsed corpora are kept. It may be deleted at any time, and shared between processes.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// The cache under `folder`, which is made when there is something to keep.
    pub fn at(folder: impl AsRef<Path>) -> Cache {
        Cache { folder: folder.as_ref().join("corpora") }
    }

    /// What [`Pattern::read`] gives for each of `paths`, which are the folders of the corpus at `root`.
    pub(crate) fn read(&self, root: &Path, paths: &[PathBuf], bindings: &Bindings) -> Vec<Read> {
        let Some(file) = CacheFile::of(&self.folder, root, bindings) else {
            return paths.par_iter().map(|path| Pattern::read(path, bindings)).collect();
        };
        let body = file.load().unwrap_or_default();
        let known: FxHashMap<Key, &[u8]> =
            postcard::from_bytes::<Vec<(Key, &[u8])>>(&body).into_iter().flatten().collect();

        let read = paths.par_iter().map(|path| {
            let (files, repro) = (FolderFiles::read(path), PatternFolder::read_repro_at(path));
            let key = repro.as_ref().ok().and_then(|repro| key(path, repro, &files));
            let kept = key.and_then(|key| Some((key, *known.get(&key)?)));
            if let Some((key, bytes)) = kept
                && let Some(pattern) = stored::decode(bytes)
            {
                return ((Some(pattern), Vec::new()), Some((key, Cow::Borrowed(bytes))));
            }
            let (pattern, diagnostics) = Pattern::parse(files, repro, bindings);
            // A folder with a problem is parsed each time, to report it.
            let sound = pattern.as_ref().filter(|_| diagnostics.is_empty());
            let entry = key.zip(sound.and_then(stored::encode).map(Cow::Owned));
            ((pattern, diagnostics), entry)
        });
        let (folders, entries): (Vec<_>, Vec<_>) = read.unzip();

        let entries: Vec<_> = entries.into_iter().flatten().collect();
        if entries.len() != known.len() || entries.iter().any(|(_, bytes)| matches!(bytes, Cow::Owned(_))) {
            _ = postcard::to_stdvec(&entries).map(|body| file.save(&body));
        }
        folders
    }
}

fn key(folder: &Path, repro: &[u8], files: &FolderFiles) -> Option<Key> {
    let mut hasher = blake3::Hasher::new();
    for (path, bytes) in std::iter::once((folder, Some(repro))).chain(files.contents()) {
        for part in [path.file_name()?.as_encoded_bytes(), bytes?] {
            hasher.update(blake3::hash(part).as_bytes());
        }
    }
    Some(hasher.finalize().into())
}
