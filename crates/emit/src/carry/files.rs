//! Oracles and other files. None is overwritten: one whose place is taken is set aside below `carried/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use recanon_ir::folder::{DEFINING_FILES, is_generated, is_of_graphs, is_oracle};
use recanon_ir::stage::{Pattern, SourceFolder};
use recanon_os::Content;
use walkdir::WalkDir;

use crate::{EmitError, stored};

const ASIDE: &str = "carried";

/// Each file by its path below its folder, with a hash of its content.
type Files = BTreeMap<PathBuf, (Content, blake3::Hash)>;

/// The files that come into one folder.
pub(crate) struct Carried<'a> {
    root: &'a Path,
    /// Below `root`.
    folder: PathBuf,
    files: Files,
    /// The folders that files were set aside in.
    pub(crate) set_aside: Vec<PathBuf>,
}

impl<'a> Carried<'a> {
    /// Into the corpus at `root`, what the corpora at `sources` hold besides their patterns and manifests.
    pub(crate) fn of_corpora(
        root: &'a Path,
        sources: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Carried<'a>, EmitError> {
        let mut carried = Carried::new(root, PathBuf::new());
        let real_root =
            root.canonicalize().or_else(|_| std::path::absolute(root)).map_err(EmitError::io(root))?;
        for source in sources {
            let source = Path::new(".").join(source).canonicalize().map_err(EmitError::io(source))?;
            // A corpus that holds the new one is someone's working folder.
            if real_root.starts_with(&source) {
                continue;
            }
            let is_public = !source.join("manifest.json").exists();
            let is_added = |path: &Path| match path.to_str() {
                Some("manifest.json" | "repro_harness.py") => false,
                Some("models") => !is_public,
                // They go with their models.
                _ if path.starts_with("models")
                    && path.file_name().and_then(|it| it.to_str()).is_some_and(is_of_graphs) =>
                {
                    false
                }
                Some(name) if name.starts_with('.') => !source.join(path).is_dir(),
                _ if path.parent() == Some(Path::new("canonical")) => {
                    DEFINING_FILES.iter().all(|file| !source.join(path).join(file).exists())
                }
                _ => true,
            };
            let name = source.file_name().unwrap_or_default().to_string_lossy();
            carried.add(&name, list(&source, is_added)?)?;
        }
        Ok(carried)
    }

    /// Into the folder of `pattern`, what people have put in those that its points arrive from.
    pub(crate) fn of_pattern(root: &'a Path, pattern: &Pattern) -> Result<Carried<'a>, EmitError> {
        let mut carried = Carried::new(root, Path::new("canonical").join(&pattern.name));
        let arrivals = pattern.points.iter().flat_map(|point| &point.arrivals);
        let is_lender = |source| pattern.oracle_from.as_ref() == Some(source);
        let sources = BTreeSet::from_iter(arrivals.map(|(source, _)| (!is_lender(source), source)));
        let own_path = root.join(&carried.folder).canonicalize().ok();
        for (is_other, source) in
            sources.into_iter().filter(|(_, it)| it.path.canonicalize().ok() != own_path)
        {
            let own = list(&source.path, |path| !path.to_str().is_some_and(is_generated))?;
            let oracles = own.iter().filter(|(path, _)| path.to_str().is_some_and(is_oracle));
            let places: Vec<_> = oracles.map(|(path, (_, hash))| carried.holds(path, hash)).collect();
            // An oracle beside a program that it was not written for would be run on the wrong parameters.
            let has_place = |held: &Option<bool>| held.unwrap_or(!is_other);
            if !places.iter().all(has_place) {
                carried.put_aside(&source.name, list(&source.path, |_| true)?)?;
                continue;
            }
            carried.add(&source.name, own)?;
            if is_edited(source) {
                carried.put_aside(&source.name, list(&source.path, |path| path == Path::new("repro.py"))?)?;
            }
        }
        Ok(carried)
    }

    /// By path below the root.
    pub(crate) fn into_files(self) -> impl Iterator<Item = (PathBuf, Content)> + use<> {
        self.files.into_iter().map(move |(path, (content, _))| (self.folder.join(path), content))
    }

    fn new(root: &'a Path, folder: PathBuf) -> Carried<'a> {
        Carried { root, folder, files: Files::new(), set_aside: Vec::new() }
    }

    /// Whether what is at `path` has this content; nothing if the place is free.
    fn holds(&self, path: &Path, hash: &blake3::Hash) -> Option<bool> {
        let stored = self.root.join(&self.folder).join(path);
        match self.files.get(path) {
            Some((_, planned)) => Some(planned == hash),
            None => {
                stored.symlink_metadata().is_ok().then(|| read(&stored).is_ok_and(|(_, own)| own == *hash))
            }
        }
    }

    fn add(&mut self, source: &str, files: Files) -> Result<(), EmitError> {
        let mut displaced = Files::new();
        for (path, file) in files {
            match self.holds(&path, &file.1) {
                None => self.files.insert(path, file),
                Some(false) => displaced.insert(path, file),
                Some(true) => None,
            };
        }
        self.put_aside(source, displaced)
    }

    fn put_aside(&mut self, source: &str, files: Files) -> Result<(), EmitError> {
        let is_free = |folder: &PathBuf| {
            files.iter().all(|(path, (_, hash))| self.holds(&folder.join(path), hash) != Some(false))
        };
        let hashes = Vec::from_iter(files.values().flat_map(|(_, hash)| *hash.as_bytes()));
        let folders = [source.into(), format!("{source}-{}", &stored::digest(&hashes)[..6])];
        let Some(folder) = folders.iter().map(|name| Path::new(ASIDE).join(name)).find(is_free) else {
            let path = self.root.join(&self.folder).join(ASIDE).join(&folders[1]);
            return Err(EmitError::refused(path, "other files are to go here; move this away first"));
        };
        let moved = files.into_iter().map(|(path, file)| (folder.join(path), file));
        let new: Files = moved.filter(|(path, (_, hash))| self.holds(path, hash).is_none()).collect();
        self.set_aside.extend((!new.is_empty()).then(|| self.folder.join(folder)));
        self.files.extend(new);
        Ok(())
    }
}

/// The new `repro.py` computes the same, but lacks whatever else the person wrote.
fn is_edited(source: &SourceFolder) -> bool {
    let written = || stored::object(&source.path.join("meta.json")).ok()?.remove("repro_digest");
    let found = || Some(stored::digest(&stored::bytes(&source.path.join("repro.py")).ok()??).into());
    source.is_ours && written() != found()
}

fn list(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Files, EmitError> {
    let below = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| {
        entry.file_name() != "__pycache__"
            && !recanon_os::is_scratch(entry.path())
            && is_wanted(&below(entry.path()))
    });
    let mut files = Files::new();
    for entry in entries {
        let entry = entry.map_err(|error| EmitError::io(folder)(error.into()))?;
        if entry.file_type().is_file() || entry.file_type().is_symlink() {
            files.insert(below(entry.path()), read(entry.path()).map_err(EmitError::io(entry.path()))?);
        }
    }
    Ok(files)
}

/// A link to a file stands for that file, which may have no path from the new place.
fn read(path: &Path) -> std::io::Result<(Content, blake3::Hash)> {
    if path.is_file() {
        let hash = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize();
        return Ok((Content::CopyOf(path.into()), hash));
    }
    let target = path.read_link().map(|written| path.canonicalize().unwrap_or(written))?;
    let hash = blake3::hash(target.as_os_str().as_encoded_bytes());
    Ok((Content::Link(target), hash))
}
