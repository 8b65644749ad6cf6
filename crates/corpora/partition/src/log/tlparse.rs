//! The output of tlparse: for each rank a folder, which holds a folder of numbered files for each compilation.

use std::fs;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, SavedGraph};

use super::compilation::{Artifact, Compilation, Stage};
use super::records;

/// A copy of the log, which most versions leave.
const RAW: &str = "raw.log";

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()));
    paths.sort();
    paths
}

fn ranks(root: &Path) -> Vec<PathBuf> {
    let is_rank = |it: &PathBuf| {
        [RAW, "raw.jsonl", "compile_directory.json"].iter().any(|name| it.join(name).is_file())
    };
    if is_rank(&root.into()) {
        vec![root.into()]
    } else {
        children(root).into_iter().filter(is_rank).collect()
    }
}

pub(super) fn is_output(path: &Path) -> bool {
    path.join("index.html").is_file() && !ranks(path).is_empty()
}

/// For each rank.
pub(super) fn read(root: &Path) -> Vec<(Vec<Compilation>, Vec<Diagnostic>)> {
    let of_rank =
        |it: &PathBuf| if it.join(RAW).is_file() { records::read(&it.join(RAW)) } else { of_files(it) };
    ranks(root).iter().map(of_rank).collect()
}

fn of_files(rank: &Path) -> (Vec<Compilation>, Vec<Diagnostic>) {
    let numbered = |path: PathBuf| {
        let (name, number) = path.file_name()?.to_str()?.strip_suffix(".txt")?.rsplit_once('_')?;
        Some((number.parse::<u64>().ok()?, Stage::named(name)?, path))
    };
    let mut files = Vec::from_iter(children(rank).iter().flat_map(|it| children(it)).filter_map(numbered));
    files.sort();
    let (mut compilations, mut diagnostics) = (Vec::new(), Vec::new());
    for (_, stage, path) in files {
        match SavedGraph::at(path.clone()).read() {
            Ok(bytes) => {
                let (subject, text) =
                    (format!("{:?}", path.parent()), String::from_utf8_lossy(&bytes).into());
                let artifact = Artifact { stage, path, line: None, text, is_intact: true };
                Compilation::add(&mut compilations, subject, None, Bindings::new(), artifact);
            }
            Err(unreadable) => diagnostics.push(unreadable),
        }
    }
    (compilations, diagnostics)
}
