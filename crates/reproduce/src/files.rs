//! Writes a script and the files that go with it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use recanon_trace::{Launch, Recording};

use crate::script::{Script, stage_path};
use crate::{KernelImport, KernelOrigin, ReproduceError, Template, python};

/// How to write a script.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The script goes into a folder below this one, named after the kernel.
    pub out_dir: PathBuf,
    /// The time, for file names.
    pub timestamp: String,
    /// The frame of the script.
    pub template: Template,
    /// Where the script takes its kernel from.
    pub kernel_import: KernelImport,
    /// Whether the recorded events go into the script, and not beside it.
    pub embed_context: bool,
}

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

/// Writes a script that repeats `launch`. No earlier script is replaced.
pub fn reproduce(
    recording: &Recording,
    launch: &Launch,
    options: &Options,
) -> Result<Written, ReproduceError> {
    let trace = recording.files.get(launch.file).map_or(Path::new(""), |path| path);
    let script = Script::plan(launch, recording.compilation_of(launch), trace, options.kernel_import)?;
    let event = recording.event_of(launch)?;
    let compilation = (script.kernel.origin == KernelOrigin::Ttir).then(|| script.compilation.event());
    let embedded = [Some(&event), compilation].map(|event| event.filter(|_| options.embed_context));
    // A faulty template is to leave nothing behind.
    script.render(options, "", embedded)?;

    let folder = options.out_dir.join(python::identifier(&launch.name));
    let mut needs = Vec::new();
    for (name, original) in &script.arguments.blobs {
        needs.push(put(folder.join(name), File::open(original).map_err(ReproduceError::at(original))?)?);
    }
    for extension in ["ttir", "ttgir", "llir", "ptx", "amdgcn"].into_iter().filter(|_| compilation.is_some())
    {
        if let Some(text) = script.compilation.stage(extension) {
            let path = put(folder.join(stage_path(script.compilation, extension)), text.as_bytes())?;
            needs.extend((extension == "ttir").then_some(path));
        }
    }
    let (path, mut file, context_stem) = claim(&folder, launch.record, options)?;
    let text = script.render(options, &format!("{context_stem}.json"), embedded)?;
    file.write_all(text.as_bytes()).map_err(ReproduceError::at(&path))?;
    let mut context = None;
    if !options.embed_context {
        context = Some(put(folder.join(format!("{context_stem}.json")), format!("{event:#}\n").as_bytes())?);
        if let Some(event) = compilation {
            put(folder.join(format!("{context_stem}_compilation.json")), format!("{event:#}\n").as_bytes())?;
        }
    }
    Ok(Written { script: path, context, needs, origin: script.kernel.origin, warnings: script.warnings })
}

/// Creates the script under the first free name, and gives the stem of its context's name too.
fn claim(folder: &Path, line: usize, options: &Options) -> Result<(PathBuf, File, String), ReproduceError> {
    fs::create_dir_all(folder).map_err(ReproduceError::at(folder))?;
    let label = options.template.label.as_ref().map(|label| format!("{label}_")).unwrap_or_default();
    let mut attempt = 0;
    loop {
        attempt += 1;
        let time =
            if attempt == 1 { options.timestamp.clone() } else { format!("{}_{attempt}", options.timestamp) };
        let context = format!("repro_line{line}_context_{time}");
        let path = folder.join(format!("repro_line{line}_{label}{time}.py"));
        if !folder.join(format!("{context}.json")).exists() {
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                file => return Ok((path.clone(), file.map_err(ReproduceError::at(path))?, context)),
            }
        }
    }
}

/// Writes a file whole or not at all, so that `content` may come from the file that it replaces.
fn put(path: PathBuf, mut content: impl Read) -> Result<PathBuf, ReproduceError> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut write = || {
        fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        io::copy(&mut content, &mut file)?;
        file.persist(&path).map_err(|failure| failure.error)
    };
    write().map_err(ReproduceError::at(&path))?;
    Ok(path)
}
