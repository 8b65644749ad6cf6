//! Finds the source of a kernel, and defines the kernel in a script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_trace::{Argument, Compilation};

use crate::dependencies::Dependencies;
use crate::function::{Function, Parameter};
use crate::module::{Module, dedented};
use crate::{ReproduceError, globals, python};

/// Where a script takes its kernel from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelImport {
    /// The recorded source.
    #[default]
    Copy,
    /// The kernel's file, which the script imports if it is there; else the recorded source.
    File,
    /// The recorded TTIR.
    OverrideTtir,
}

/// What a script holds of its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelOrigin {
    /// The source, with what it depends on.
    Source,
    /// The signature, and TTIR in a file.
    Ttir,
}

pub(crate) struct Source {
    module: Module,
    function: Function,
}

/// A kernel as a script defines it.
pub(crate) struct Kernel {
    pub name: String,
    pub text: String,
    pub imports: BTreeSet<String>,
    pub origin: KernelOrigin,
}

fn recorded(compilation: &Compilation) -> &serde_json::Value {
    &compilation.event()["payload"]["python_source"]
}

pub(crate) fn recorded_path(compilation: &Compilation) -> Option<&str> {
    recorded(compilation)["file_path"].as_str()
}

/// The recorded path, then its last parts below the trace's folder and the three above that.
fn candidates(recorded: &Path, trace: &Path) -> Vec<PathBuf> {
    let folder = std::path::absolute(trace)
        .ok()
        .and_then(|trace| trace.parent()?.canonicalize().ok())
        .unwrap_or_default();
    let parts: Vec<_> =
        recorded.iter().rev().take(4).take_while(|part| *part != ".." && *part != "/").collect();
    let below = |folder: &Path| -> Vec<PathBuf> {
        (1..=parts.len()).map(|count| folder.join(parts[..count].iter().rev().collect::<PathBuf>())).collect()
    };
    std::iter::once(recorded.into()).chain(folder.ancestors().take(4).flat_map(below)).collect()
}

impl Source {
    /// The recorded function within its whole file, if that is to be had, else alone.
    pub fn find(compilation: &Compilation, trace: &Path) -> Option<Source> {
        let code = recorded(compilation)["code"].as_str().filter(|code| !code.trim().is_empty())?;
        let read = |mut module: Module, row: usize| {
            Some(Source { function: Function::find(&mut module, row)?, module })
        };
        let files = recorded_path(compilation).map(|path| candidates(Path::new(path), trace));
        let files = files.into_iter().flatten().filter_map(|path| Module::read(&path));
        let mut holding = files.filter_map(|file| Some((file.row_of(code)?, file)));
        if let Some(line) = recorded(compilation)["function_start_line"].as_u64() {
            let mut module = Module::parse(code.into())?;
            module.path = holding.next().and_then(|(_, file)| file.path);
            return read(module, line.saturating_sub(1) as usize);
        }
        let alone = read(Module::parse(dedented(code))?, 0)?;
        let mut whole = holding.filter_map(|(row, file)| read(file, row));
        Some(whole.find(|whole| whole.function.text == alone.function.text).unwrap_or(alone))
    }

    pub fn name(&self) -> &str {
        &self.function.name
    }

    pub fn has_file(&self) -> bool {
        self.module.path.is_some()
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.function.parameters
    }

    /// The kernel with all that it and `also` need, or the names that stand in the way.
    pub fn embedded(
        &self,
        compilation: &Compilation,
        arguments: &[(String, Argument)],
        also: &BTreeSet<String>,
    ) -> Result<Kernel, BTreeSet<String>> {
        let Function { name, jit, text, uses, lacks, .. } = &self.function;
        let package = jit.trim_end_matches(".jit").to_string();
        let found =
            Dependencies::of(&self.module, uses.iter().chain(also).cloned().chain([package]).collect(), name);
        let mut missing = &found.missing | lacks;
        missing.extend(found.defined.iter().filter(|name| globals::is_reserved(name)).cloned());
        if !missing.is_empty() {
            return Err(missing);
        }
        // Triton bakes in an integer that is 1, which Inductor does not always do.
        let mut options = self.function.jit_options.clone();
        let ones = unbaked(compilation, arguments).filter(|(_, value)| *value == Argument::Int(1));
        let ones: Vec<_> = ones.map(|(name, _)| python::string(name)).collect();
        if !ones.is_empty() && !options.iter().any(|option| option.starts_with("do_not_specialize=")) {
            options.push(format!("do_not_specialize=[{}]", ones.join(", ")));
        }
        let options = if options.is_empty() { String::new() } else { format!("({})", options.join(", ")) };
        let mut parts = found.definitions;
        let free = globals::free_name(name);
        parts
            .push(format!("@{jit}{options}\n{}", text.replacen(&format!(" {name}"), &format!(" {free}"), 1)));
        Ok(Kernel {
            name: free,
            text: parts.join("\n\n\n"),
            imports: found.imports,
            origin: KernelOrigin::Source,
        })
    }
}

/// The arguments that the compiled kernel takes when it runs; none if the trace does not tell.
fn unbaked<'a>(
    compilation: &'a Compilation,
    arguments: &'a [(String, Argument)],
) -> impl Iterator<Item = &'a (String, Argument)> {
    let constants = compilation.metadata()["src_constants"].as_object();
    let is_unbaked = move |at: usize| constants.is_some_and(|baked| !baked.contains_key(&format!("({at},)")));
    arguments.iter().enumerate().filter(move |(at, _)| is_unbaked(*at)).map(|(_, argument)| argument)
}

/// The types of the entry function's parameters, as far as their first word.
fn entry_types(ttir: &str) -> Vec<&str> {
    let entry = ttir.lines().find(|line| line.trim_start().starts_with("tt.func public")).unwrap_or_default();
    let types = entry.split('%').skip(1).filter_map(|parameter| parameter.split_once(": "));
    types.filter_map(|(_, rest)| rest.split([' ', ',', ')']).next()).collect()
}

/// A kernel without a body, for which Triton makes a launcher that fits the recorded TTIR.
pub(crate) fn signature_only(
    compilation: &Compilation,
    arguments: &[(String, Argument)],
) -> Result<Kernel, ReproduceError> {
    let incomplete = |reason: &str| ReproduceError::Incomplete(reason.into());
    let ttir = compilation.stage("ttir").ok_or_else(|| incomplete("the trace has no TTIR of the kernel"))?;
    if !compilation.metadata()["src_constants"].is_object() {
        return Err(incomplete("the trace does not say which arguments its TTIR has baked in"));
    }
    if !arguments.iter().all(|(name, _)| python::is_identifier(name)) {
        return Err(incomplete("the name of an argument is no Python identifier"));
    }
    let (passed, types) =
        (Vec::from_iter(unbaked(compilation, arguments).map(|(name, _)| name)), entry_types(ttir));
    let (mut parameters, mut integers) = (String::new(), Vec::new());
    for (name, argument) in arguments {
        let place = passed.iter().position(|passed| *passed == name);
        // Tuples and descriptors take several parameters, and then places do not correspond.
        let recorded_type = place.filter(|_| types.len() == passed.len()).map(|place| types[place]);
        let annotation = match (argument, recorded_type) {
            _ if place.is_none() => ": tl.constexpr",
            (Argument::Int(value), Some("i64")) if i64::try_from(*value).is_ok() => ": tl.int64",
            (Argument::Float(_), Some("f64")) => ": tl.float64",
            (Argument::Float(_), Some("f16")) => ": tl.float16",
            (Argument::Float(_), Some("bf16")) => ": tl.bfloat16",
            _ => "",
        };
        if place.is_some() && matches!(argument, Argument::Int(_)) {
            integers.push(python::string(name));
        }
        parameters += &format!("    {name}{annotation},\n");
    }
    let name = globals::free_name(&python::identifier(compilation.name()));
    let text = format!(
        "@triton.jit(do_not_specialize=[{}])\ndef {name}(\n{parameters}):\n    \
         pass  # The recorded TTIR takes the place of this body.",
        integers.join(", ")
    );
    Ok(Kernel { name, text, imports: BTreeSet::new(), origin: KernelOrigin::Ttir })
}
