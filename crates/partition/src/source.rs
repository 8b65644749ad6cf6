//! What a capture was made from, as `source` in its index records it.
//!
//! Paths count from the capture folder and from the corpus, so a project can move. Only digests are stored, since
//! captures are passed on and a command line may hold a token.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use recanon_scan::SavedGraph;

const SCRIPT: &str = "script";
const GRAPHS: &str = "graphs";

/// A command line, as far as it says which program runs.
#[derive(Clone, Debug)]
pub struct Program {
    name: String,
    /// The Python script, or the module as if it were one in the working directory.
    script: Option<PathBuf>,
    /// The words after the script, or else all of them.
    arguments: Vec<OsString>,
}

impl Program {
    /// Reads `command`, which is run in the working directory.
    pub fn new(command: &[OsString]) -> Program {
        let script = command.iter().position(|word| Path::new(word).extension().is_some_and(|it| it == "py"));
        let module =
            command.iter().position(|word| word == "-m").map(|at| at + 1).filter(|at| *at < command.len());
        let word = |at: usize| Path::new(&command[at]);
        let name = (script.and_then(|at| word(at).file_stem()))
            .or_else(|| word(module?).file_name())
            .or_else(|| Path::new(command.first()?).file_stem());
        let at = script.filter(|&at| word(at).is_file()).or(module);
        Program {
            name: name.map_or("model".into(), |name| name.to_string_lossy().into()),
            script: at.map(|at| real(word(at))),
            arguments: command[at.map_or(0, |at| at + 1)..].into(),
        }
    }

    /// The script's name, else the module's after `-m`, else the program's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments of a script tell models apart only if the user has not named them.
    pub(crate) fn record(&self, folder: &Path, corpus: &Path, is_named: bool) -> String {
        let (kind, path) =
            self.script.as_deref().map_or(("command", Path::new(".")), |script| (SCRIPT, script));
        let arguments = if is_named && kind == SCRIPT { String::new() } else { digest(&self.arguments) };
        format!(
            "{kind}:{}:{}:{arguments}",
            digest([relative(folder, path)]),
            digest([relative(corpus, path)])
        )
    }
}

/// The folder of a model's graphs, or those of its files that were named.
pub(crate) struct Source(Vec<PathBuf>);

impl Source {
    pub(crate) fn of_graphs(graphs: &[SavedGraph], roots: &[PathBuf]) -> Source {
        let mut paths = Vec::from_iter(match graphs.iter().find(|graph| !roots.contains(&graph.path)) {
            Some(searched) => vec![real(&searched.path.with_file_name("."))],
            None => graphs.iter().map(|graph| real(&graph.path)).collect(),
        });
        paths.sort();
        Source(paths)
    }

    pub(crate) fn is_folder(&self, folder: &Path) -> bool {
        self.0 == [real(folder)]
    }

    pub(crate) fn record(&self, folder: &Path) -> String {
        format!("{GRAPHS}:{}::", digest(self.0.iter().map(|path| relative(folder, path))))
    }
}

/// How the source of a new capture relates to that of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Relation {
    Same,
    /// One script.
    OtherArguments,
    /// Two commands, of which one or both name no script.
    OtherCommand,
    /// Two scripts, two sets of graphs, or one of each.
    Other,
    Unrecorded,
}

/// Where a record was found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Folder,
    Corpus,
}

impl Relation {
    pub(crate) fn between(holder: Holder, earlier: Option<&str>, new: &str) -> Relation {
        let (Some(earlier), Some(new)) = (earlier.and_then(|it| fields(holder, it)), fields(holder, new))
        else {
            return Relation::Unrecorded;
        };
        match (earlier, new) {
            _ if earlier == new => Relation::Same,
            ([SCRIPT, a, _], [SCRIPT, b, _]) if a == b => Relation::OtherArguments,
            ([SCRIPT, ..], [SCRIPT, ..]) | ([GRAPHS, ..], _) | (_, [GRAPHS, ..]) => Relation::Other,
            _ => Relation::OtherCommand,
        }
    }
}

/// A record's kind, its place as `holder` sees it, and its arguments.
fn fields(holder: Holder, record: &str) -> Option<[&str; 3]> {
    let [kind, from_folder, from_corpus, arguments] = Vec::from_iter(record.split(':')).try_into().ok()?;
    Some([kind, if holder == Holder::Folder { from_folder } else { from_corpus }, arguments])
}

fn digest(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let mut hasher = blake3::Hasher::new();
    words.into_iter().for_each(|word| _ = hasher.update(word.as_ref().as_encoded_bytes()).update(&[0]));
    hasher.finalize().to_hex()[..16].into()
}

/// Absolute and free of links, whether or not it exists yet.
pub(crate) fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut existing = path.ancestors().filter_map(|above| {
        let below = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.iter().chain(below).collect())
    });
    existing.next().unwrap_or_else(|| path.clone())
}

fn relative(folder: &Path, target: &Path) -> PathBuf {
    let (folder, target) = (real(folder), real(target));
    let shared = folder.iter().zip(&target).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| OsStr::new("..")).chain(target.iter().skip(shared)).collect()
}
