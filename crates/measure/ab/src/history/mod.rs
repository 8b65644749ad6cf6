//! The commits of a PyTorch checkout, as files over the installed build.

mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use recanon_bench::Overlay;

use crate::Error;

const PACKAGE: &str = "torch/";
const PYTHON: [&str; 2] = [".py", ".jinja"];
/// What goes into a build, by the starts of the paths,
const BUILT_FROM: [&str; 14] = [
    "CMakeLists.txt",
    "aten/",
    "build_variables.bzl",
    "c10/",
    "caffe2/",
    "cmake/",
    "setup.py",
    "third_party/",
    "tools/autograd/",
    "torch/csrc/",
    "torch/headeronly/",
    "torchgen/",
    ".ci/docker/ci_commit_pins/triton.txt",
    ".ci/docker/triton_version.txt",
];
/// and by their ends,
const COMPILED: [&str; 9] = [".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".cmake", "CMakeLists.txt"];
/// but for these.
const NOT_BUILT: [&str; 4] = ["benchmarks/", "docs/", "test/", "aten/src/ATen/test/"];

/// Some commits that follow each other.
#[derive(Debug)]
#[non_exhaustive]
pub struct History {
    /// The oldest first.
    pub commits: Vec<Commit>,
    /// Why the first commit's parent may not fit the installed build, if that is known.
    pub warning: Option<String>,
    repo: PathBuf,
    installed: PathBuf,
    /// The Python files that any of them adds or removes.
    transient: BTreeSet<String>,
}

/// One change.
#[derive(Debug)]
#[non_exhaustive]
pub struct Commit {
    /// Its hash.
    pub id: String,
    /// That of its first parent.
    pub parent: String,
    /// The first line of its message.
    pub subject: String,
    /// Why it cannot be laid over a build.
    pub refusal: Option<String>,
}

fn is_compiled(path: &str) -> bool {
    let starts = |all: &[&str]| all.iter().any(|it| path.starts_with(it));
    let is_prose = [".md", ".rst", ".pyi"].iter().any(|it| path.ends_with(it));
    !is_prose && !starts(&NOT_BUILT) && (starts(&BUILT_FROM) || COMPILED.iter().any(|it| path.ends_with(it)))
}

fn changes(repo: &Path, from: &str, to: &str, kinds: &str) -> Result<Vec<String>, Error> {
    git::list(
        repo,
        &[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--name-only",
            &format!("--diff-filter={kinds}"),
            from,
            to,
        ],
    )
}

/// Such as `a.cpp and 2 more`.
fn compiled_changes(repo: &Path, from: &str, to: &str) -> Result<Option<String>, Error> {
    let mut compiled = changes(repo, from, to, "ADMT")?.into_iter().filter(|path| is_compiled(path));
    Ok(compiled.next().map(|first| match compiled.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }))
}

impl History {
    /// The commits of `range`, such as `main..HEAD`, along their first parents. `python` has the build.
    ///
    /// # Errors
    /// If git refuses the checkout or the range, if that is empty, or if `python` has no PyTorch.
    pub fn of(repo: &Path, range: &str, python: &Path) -> Result<History, Error> {
        if !range.contains("..") || range.contains("...") {
            return Err(Error::History(format!(
                "{range}: expected a range A..B; for one commit, {range}~..{range}"
            )));
        }
        let log = ["log", "-z", "--no-show-signature", "--first-parent", "--reverse", "--format=%H %P%n%s"];
        let (mut commits, mut transient) = (Vec::new(), BTreeSet::new());
        for entry in git::list(repo, &[&log[..], &["--end-of-options", range, "--"]].concat())? {
            let (ids, subject) = entry.split_once('\n').unwrap_or((&entry, ""));
            let [id, parent, ..] = Vec::from_iter(ids.split_whitespace())[..] else {
                return Err(Error::History(format!("{ids:.10} has no parent in {}", repo.display())));
            };
            transient.extend(changes(repo, parent, id, "AD")?);
            let refusal = compiled_changes(repo, parent, id)?
                .map(|files| format!("it changes compiled code, which needs a build of its own: {files}"));
            commits.push(Commit { id: id.into(), parent: parent.into(), subject: subject.into(), refusal });
        }
        let Some(Commit { parent: first, .. }) = commits.first() else {
            return Err(Error::History(format!("{range} holds no commit of {}", repo.display())));
        };
        let installed = installed_torch(python)?;
        let version = fs::read_to_string(installed.join("version.py")).unwrap_or_default();
        let built = version.lines().find_map(|line| line.strip_prefix("git_version = ")?.split('\'').nth(1));
        // The checkout need not have the commit of the build.
        let unfit = built.and_then(|built| compiled_changes(repo, built, first).ok()?);
        let warning = unfit
            .map(|files| format!("the installed PyTorch has other compiled code than {first:.10}: {files}"));
        Ok(History { commits, warning, repo: repo.into(), installed, transient })
    }

    /// The Python files of `commit` that the installed build has otherwise.
    ///
    /// # Errors
    /// If the commit has none of PyTorch's, or one that is not UTF-8.
    pub fn overlay(&self, commit: &str) -> Result<Overlay, Error> {
        let is_python = |path: &str| PYTHON.iter().any(|it| path.ends_with(it));
        let tree = git::list(&self.repo, &["ls-tree", "-r", "-z", "--full-tree", commit, "--", PACKAGE])?;
        let listed = tree.iter().filter(|entry| entry.starts_with("100")).filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            Some((path.strip_prefix(PACKAGE)?, about.rsplit(' ').next()?)).filter(|_| is_python(path))
        });
        let (paths, ids): (Vec<_>, Vec<_>) =
            listed.filter(|(path, _)| !path.split('/').any(|it| it == "..")).unzip();
        if paths.is_empty() && !self.transient.iter().any(|path| path.starts_with(PACKAGE)) {
            return Err(Error::History(format!(
                "{}: {commit:.10} has no Python file in {PACKAGE}",
                self.repo.display()
            )));
        }
        let absent =
            self.transient.iter().filter(|path| is_python(path)).filter_map(|it| it.strip_prefix(PACKAGE));
        let absent = absent.filter(|path| !paths.contains(path) && self.installed.join(path).exists());
        let mut files: BTreeMap<_, _> = absent.map(|path| (path.into(), None)).collect();
        for (path, content) in paths.iter().zip(git::blobs(&self.repo, &ids)?) {
            if fs::read(self.installed.join(path)).ok().as_ref() != Some(&content) {
                let unreadable = |_| Error::History(format!("{PACKAGE}{path} is not UTF-8 in {commit:.10}"));
                files.insert(path.into(), Some(String::from_utf8(content).map_err(unreadable)?));
            }
        }
        Ok(Overlay { installed: self.installed.clone(), files })
    }
}

fn installed_torch(python: &Path) -> Result<PathBuf, Error> {
    // The working directory may be the checkout.
    let program = "import sys, importlib.util as it; sys.path[:] = filter(None, sys.path); print(it.find_spec('torch').origin)";
    let refused = |cause: String| Error::History(format!("{}: {cause}", python.display()));
    let output =
        Command::new(python).args(["-c", program]).output().map_err(|error| refused(error.to_string()))?;
    let origin =
        PathBuf::from(String::from_utf8_lossy(&output.stdout).lines().next_back().unwrap_or_default());
    origin
        .parent()
        .filter(|_| origin.is_file())
        .map(Path::to_path_buf)
        .ok_or_else(|| refused("has no PyTorch".into()))
}

#[cfg(test)]
mod tests {
    use super::is_compiled;

    #[test]
    fn only_what_goes_into_a_build_is_compiled_code() {
        let compiled = [
            "aten/src/ATen/native/native_functions.yaml",
            "torch/csrc/a.cpp",
            "torchgen/gen.py",
            "third_party/cutlass",
        ];
        let others = [
            "torch/_inductor/codegen/cpp.py",
            "test/cpp/a.cpp",
            "torch/csrc/README.md",
            "docs/a.h",
            ".ci/test.sh",
        ];
        assert_eq!((compiled.map(is_compiled), others.map(is_compiled)), ([true; 4], [false; 5]));
    }
}
