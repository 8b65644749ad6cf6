//! What a capture was made from, as `source` in its index records it.
//!
//! A record is `KIND:PATH FROM THE CAPTURE:PATH FROM THE CORPUS:ARGUMENTS`, which survives a move of the project and
//! is equal in all projects of one layout, and then the [marks](marks) of the project. Only digests are stored, since
//! captures are passed on and a command line may hold a token.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use recanon_emit::is_same_project;
use recanon_scan::SavedGraph;

const SCRIPT: &str = "script";
const GRAPHS: &str = "graphs";
/// A program that came through a pipe, of which nothing is known.
const PIPED: &str = "piped";

/// A command line, as far as it says which program runs.
#[derive(Clone, Debug)]
pub struct Program {
    name: String,
    /// The Python script, or the module as if it were one in the working directory.
    script: Option<PathBuf>,
    is_piped: bool,
    /// The other words, before the script and after it. Which Python runs it does not count.
    arguments: Vec<OsString>,
}

impl Program {
    /// Reads `command`, which is run in the working directory and with our standard input.
    pub fn new(command: &[OsString]) -> Program {
        let word = |at: usize| Path::new(&command[at]);
        let is_script = |path: &Path| path.extension().is_some_and(|it| it == "py");
        let is_python =
            |at| word(at).file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"python"));
        let file = (0..command.len()).find(|&at| is_script(word(at)) && word(at).is_file());
        let before = &command[..file.unwrap_or(command.len())];
        // A launcher such as `-m torch.distributed.run` runs the file. To the project's own module it is an argument.
        let module = (1..before.len()).find(|&at| before[at - 1] == "-m").filter(|&at| {
            let package = PathBuf::from(before[at].to_string_lossy().split('.').next().unwrap_or_default());
            file.is_none() || package.is_dir() || package.with_extension("py").is_file()
        });
        let last = command.iter().rposition(|word| !word.as_encoded_bytes().starts_with(b"-"));
        let reads_input = module.is_none()
            && (before.iter().any(|word| word == "-" || word == "/dev/stdin" || word == "<stdin>")
                || last.is_some_and(|at| file.is_none() && is_python(at)));
        let at = module.or(file).filter(|_| !reads_input);
        let script = match reads_input {
            true => Path::new("/dev/stdin").canonicalize().ok().filter(|path| path.is_file()),
            false => at.map(|at| real(word(at))),
        };

        // One word may be a whole command for a shell.
        let lines = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
        let parts =
            lines.iter().flat_map(|line| line.split(|c: char| c.is_whitespace() || ";&|<>()'\"".contains(c)));
        let mentioned = parts.filter(|part| !part.contains('=')).map(Path::new).find(|part| is_script(part));
        let name = (module.and_then(|at| word(at).file_name()))
            .or_else(|| at.map(word).or(script.as_deref()).or(mentioned)?.file_stem())
            .or_else(|| Path::new(command.first()?).file_stem());
        let others =
            (0..command.len()).filter(|&it| at.is_none_or(|at| it > at || (it < at && !is_python(it))));
        Program {
            name: name.map_or("model".into(), |name| name.to_string_lossy().into()),
            is_piped: reads_input && script.is_none(),
            script,
            arguments: others.map(|at| command[at].clone()).collect(),
        }
    }

    /// The script's name, else the module's after `-m`, else the program's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments of a script tell models apart only if the user has not named them.
    pub(crate) fn record(&self, folder: &Path, corpus: &Path, is_named: bool) -> String {
        let (kind, path) = match &self.script {
            Some(script) => (SCRIPT, script.as_path()),
            None => (if self.is_piped { PIPED } else { "command" }, Path::new(".")),
        };
        let arguments = if is_named && kind == SCRIPT { String::new() } else { digest(&self.arguments) };
        format!(
            "{kind}:{}:{}:{arguments}{}",
            digest([relative(folder, path)]),
            digest([relative(corpus, path)]),
            marks(path)
        )
    }
}

/// The folder of a model's graphs, or those of its files that were named.
pub(crate) struct Source(Vec<PathBuf>);

impl Source {
    pub(crate) fn of_path(path: &Path) -> Source {
        Source(vec![real(path)])
    }

    /// Whether `record` is of graphs, and not of a program.
    pub(crate) fn is_recorded_in(record: &str) -> bool {
        record.starts_with(GRAPHS)
    }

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

    /// Whether it is `folder`, or some of the files there.
    pub(crate) fn lies_in(&self, folder: &Path) -> bool {
        self.is_folder(folder) || self.0.iter().any(|it| it.is_file() && it.parent() == Some(&real(folder)))
    }

    pub(crate) fn record(&self, folder: &Path) -> String {
        let paths = digest(self.0.iter().map(|path| relative(folder, path)));
        format!("{GRAPHS}:{paths}::{}", self.0.first().map(|path| marks(path)).unwrap_or_default())
    }
}

/// What tells the folder at or around `path` from that of another project, a copy included: `@` and where it is, which
/// survives making it anew, and `@` and which folder it is to the file system, which survives a move.
fn marks(path: &Path) -> String {
    let path = real(path);
    let folder = path.ancestors().find(|it| it.is_dir()).unwrap_or(&path);
    // The number of a deleted folder is soon given to another.
    let identity = folder.metadata().and_then(|it| Ok(format!("{} {:?}", it.ino(), it.created()?)));
    format!("@{}{}", digest([folder]), identity.map(|it| format!("@{}", digest([it]))).unwrap_or_default())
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
        // A capture folder moves with its project, while a corpus may have taken in the models of any.
        let is_foreign = holder == Holder::Corpus && earlier.is_some_and(|it| !is_same_project(it, new));
        let (Some(earlier), Some(new)) = (earlier.and_then(|it| fields(holder, it)), fields(holder, new))
        else {
            return Relation::Unrecorded;
        };
        match (earlier, new) {
            _ if is_foreign => Relation::Other,
            _ if earlier == new && new[0] != PIPED => Relation::Same,
            ([SCRIPT, a, _], [SCRIPT, b, _]) if a == b => Relation::OtherArguments,
            ([SCRIPT, ..], [SCRIPT, ..]) | ([GRAPHS, ..], _) | (_, [GRAPHS, ..]) => Relation::Other,
            _ => Relation::OtherCommand,
        }
    }
}

/// A record's kind, its place as `holder` sees it, and its arguments.
fn fields(holder: Holder, record: &str) -> Option<[&str; 3]> {
    let fields = Vec::from_iter(record.split('@').next()?.split(':'));
    let [kind, from_folder, from_corpus, arguments] = fields.try_into().ok()?;
    Some([kind, if holder == Holder::Folder { from_folder } else { from_corpus }, arguments])
}

pub(crate) fn digest(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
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
