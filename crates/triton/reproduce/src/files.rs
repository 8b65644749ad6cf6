//! Writes a script and the files that go with it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use recanon_os::NewFile;
use recanon_trace::{Compilation, Launch, Recording};

use crate::script::Script;
use crate::{KernelOrigin, Options, ReproduceError, blob, paths, python};

/// What [`reproduce`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The script.
    pub script: PathBuf,
    /// The launch's event, unless it is in the script.
    pub context: Option<PathBuf>,
    /// The saved tensors and the TTIR that the script reads.
    pub needs: Vec<PathBuf>,
    /// What the script holds of its kernel.
    pub origin: KernelOrigin,
    /// Where the script falls short of the recording.
    pub warnings: Vec<String>,
}

/// Writes a script that repeats `launch`. No file is replaced.
pub fn reproduce(
    recording: &Recording,
    launch: &Launch,
    options: &Options,
) -> Result<Written, ReproduceError> {
    let trace = recording.files.get(launch.file).map_or(Path::new(""), |path| path);
    let (folder, recorded) =
        (options.out_dir.join(python::identifier(&launch.name)), recording.compilation_of(launch));
    let stages = recorded.map(|compilation| stages(compilation, &folder)).unwrap_or_default();
    let ttir_path = stages.first().map_or("", |(path, _)| path);
    let script = Script::plan(launch, recorded, trace, options.kernel_import, ttir_path)?;
    let mut event = recording.event_of(launch)?;
    let mut compilation =
        (script.kernel.origin == KernelOrigin::Ttir).then(|| script.compilation.event().clone());
    compilation.iter_mut().chain([&mut event]).for_each(paths::shorten_in_event);
    let embedded = [Some(&event), compilation.as_ref()].map(|event| event.filter(|_| options.embed_context));
    // A faulty template is to leave nothing behind.
    script.render(options, "", embedded)?;

    let mut needs = Vec::new();
    for (name, original) in &script.arguments.blobs {
        let path = folder.join(name);
        if path.exists() {
            blob::verify(&path, name.file_prefix().and_then(|hash| hash.to_str()).unwrap_or_default())?;
        }
        needs.push(add(path, File::open(original).map_err(ReproduceError::at(original))?)?);
    }
    for (name, text) in stages.iter().filter(|_| compilation.is_some()) {
        let path = add(folder.join(name), text.as_bytes())?;
        needs.extend((name == ttir_path).then_some(path));
    }
    let (path, context_stem) = claim(&folder, launch.record, options)?;
    let mut context = None;
    if !options.embed_context {
        context = Some(add(folder.join(format!("{context_stem}.json")), format!("{event:#}\n").as_bytes())?);
        if let Some(event) = &compilation {
            add(folder.join(format!("{context_stem}_compilation.json")), format!("{event:#}\n").as_bytes())?;
        }
    }
    let text = script.render(options, &format!("{context_stem}.json"), embedded)?;
    recanon_os::write_file(&path, text).map_err(ReproduceError::at(&path))?;
    Ok(Written { script: path, context, needs, origin: script.kernel.origin, warnings: script.warnings })
}

/// The recorded stages, TTIR first, each with its path below `folder`. They take other names than stages that have
/// been edited, which an earlier script goes on reading.
fn stages(compilation: &Compilation, folder: &Path) -> Vec<(String, String)> {
    let hash: String = compilation.hash().chars().filter(char::is_ascii_alphanumeric).take(16).collect();
    let stem = format!("captured_irs/{}_{hash}", python::identifier(compilation.name()));
    let texts = ["ttir", "ttgir", "llir", "ptx", "amdgcn"].map(|extension| {
        Some((extension, paths::shorten_in_stage(extension, compilation.stage(extension)?)))
    });
    let named = |attempt: u64| {
        let suffix = if attempt == 1 { String::new() } else { format!("_{attempt}") };
        let named = texts
            .iter()
            .flatten()
            .map(|(extension, text)| (format!("{stem}{suffix}.{extension}"), text.clone()));
        Vec::from_iter(named)
    };
    let is_free = |(name, text): &(String, String)| {
        !folder.join(name).exists() || fs::read(folder.join(name)).is_ok_and(|found| found == text.as_bytes())
    };
    (1..).map(named).find(|files| files.iter().all(is_free)).unwrap_or_default()
}

/// Creates the script, still empty, under the first free name, and gives the stem of its context's name too.
fn claim(folder: &Path, line: usize, options: &Options) -> Result<(PathBuf, String), ReproduceError> {
    fs::create_dir_all(folder).map_err(ReproduceError::at(folder))?;
    let label = options.template.label.as_ref().map(|label| format!("{label}_")).unwrap_or_default();
    let mut attempt = 0;
    loop {
        attempt += 1;
        let time =
            if attempt == 1 { options.timestamp.clone() } else { format!("{}_{attempt}", options.timestamp) };
        let context = format!("repro_line{line}_context_{time}");
        let path = folder.join(format!("repro_line{line}_{label}{time}.py"));
        if !["", "_compilation"].iter().any(|end| folder.join(format!("{context}{end}.json")).exists()) {
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(ReproduceError::File(path, error)),
                Ok(_) => return Ok((path, context)),
            }
        }
    }
}

/// Writes a file whole or not at all, unless it is there already.
fn add(path: PathBuf, mut content: impl Read) -> Result<PathBuf, ReproduceError> {
    if !path.exists() {
        let written = NewFile::create(&path).and_then(|mut file| {
            io::copy(&mut content, file.as_file())?;
            file.commit()
        });
        written.map_err(ReproduceError::at(&path))?;
    }
    Ok(path)
}
