//! Puts a script together.

use std::collections::BTreeSet;
use std::path::Path;

use recanon_trace::{Argument, Compilation, Launch};
use serde_json::Value;

use crate::arguments::Arguments;
use crate::globals::{HELPERS, NORMAL, helper};
use crate::kernel::{self, Kernel, Source};
use crate::{KernelImport, KernelOrigin, Options, ReproduceError, call, python};

/// The version of the script's layout.
const FORMAT: u32 = 1;

/// What tritonparse's templates call to get the arguments.
const LOADERS: &str = "def create_args_from_json(_: Any) -> Any:\n    return make_args()\n\n\n\
    create_args_from_json_file = create_args_from_json";

const VERBOSE: &str = "if os.environ.get(\"TRITONPARSE_REPRODUCE_VERBOSE\") == \"1\":\n    \
    print(\"grid:\", grid)\n    for name, value in args_dict.items():\n        \
    print(f\"{name}:\", (value.dtype, value.shape, value.stride()) if torch.is_tensor(value) else value)";

/// All that a script says, whatever its template.
pub(crate) struct Script<'a> {
    launch: &'a Launch,
    trace: &'a Path,
    pub compilation: &'a Compilation,
    pub kernel: Kernel,
    pub arguments: Arguments,
    /// The expression for the kernel to launch.
    function: String,
    invocation: String,
    grid: String,
    pub warnings: Vec<String>,
}

/// What could give a script the names that it lacks.
fn advice(compilation: &Compilation, source: &Source) -> String {
    let file =
        kernel::recorded_path(compilation).and_then(|path| path.rsplit('/').next()).unwrap_or("its file");
    if source.has_file() {
        format!("the text of {file} does not tell; `--kernel-import file` runs it")
    } else {
        format!("is {file} beside the trace, as it was recorded?")
    }
}

/// The kernel from its source where that is wanted and complete, else from its TTIR.
fn define(
    compilation: &Compilation,
    source: Option<&Source>,
    arguments: &[(String, Argument)],
    trace: &Path,
    import: KernelImport,
    warnings: &mut Vec<String>,
) -> Result<(Kernel, Arguments), ReproduceError> {
    let lack = match source {
        _ if import == KernelImport::OverrideTtir => None,
        None => Some("the trace has no readable source of the kernel".into()),
        Some(source) => {
            let built = Arguments::build(arguments, trace, true)?;
            match source.embedded(compilation, arguments, &built.functions) {
                Ok(kernel) => return Ok((kernel, built)),
                Err(names) => Some(format!(
                    "the script cannot define `{}`, which the kernel's source needs ({})",
                    Vec::from_iter(names).join("`, `"),
                    advice(compilation, source),
                )),
            }
        }
    };
    let kernel = kernel::signature_only(compilation, arguments).map_err(|error| match (error, &lack) {
        (ReproduceError::Incomplete(reason), Some(lack)) => {
            ReproduceError::Incomplete(format!("{lack}, and {reason}"))
        }
        (error, _) => error,
    })?;
    warnings.extend(lack.map(|lack| format!("{lack}, so the recorded TTIR stands in for the source")));
    Ok((kernel, Arguments::build(arguments, trace, false)?))
}

impl<'a> Script<'a> {
    /// `ttir_path` is where below its folder the script finds the TTIR, should it need that.
    pub fn plan(
        launch: &'a Launch,
        compilation: Option<&'a Compilation>,
        trace: &'a Path,
        import: KernelImport,
        ttir_path: &str,
    ) -> Result<Script<'a>, ReproduceError> {
        let incomplete = |reason: &str| ReproduceError::Incomplete(reason.into());
        let recorded = launch.arguments().ok_or_else(|| {
            incomplete(
                "its arguments were not recorded. Record with tritonparse 0.6 or later, TRITON_TRACE_LAUNCH=1 and, \
                 under torch.compile, TORCHINDUCTOR_RUN_JIT_POST_COMPILE_HOOK=1, outside CUDA graph capture",
            )
        })?;
        let grid = launch.grid.as_ref().filter(|grid| (1..=3).contains(&grid.len()));
        let grid = grid.ok_or_else(|| incomplete("it has no grid of one to three sizes"))?;
        let compilation = compilation.ok_or_else(|| {
            incomplete("its compilation is not in the trace. If another file has it, name the folder of both")
        })?;
        let (source, mut warnings) = (Source::find(compilation, trace), Vec::new());
        let parameters = source.as_ref().map(Source::parameters);
        let ordered = match parameters {
            Some(parameters) => call::in_order(parameters, recorded, &mut warnings)?,
            None => recorded,
        };
        let (kernel, mut arguments) =
            define(compilation, source.as_ref(), &ordered, trace, import, &mut warnings)?;
        warnings.append(&mut arguments.warnings);

        let file = kernel::recorded_path(compilation)
            .zip(source.as_ref())
            .filter(|_| import == KernelImport::File && !arguments.only_fit_ttir);
        let function = file.map_or(kernel.name.clone(), |(path, source)| {
            let (path, name) = (python::string(path), python::string(source.name()));
            format!("import_kernel(\n    Path({path}), {name}, {}\n)", kernel.name)
        });
        let ir_override = (kernel.origin == KernelOrigin::Ttir).then(|| {
            let ttir = format!("recorded_ttir({})", python::string(ttir_path));
            if file.is_some() {
                format!("{ttir} if imported_kernel_function is {} else None", kernel.name)
            } else {
                ttir
            }
        });
        let invocation = call::invocation(
            compilation,
            parameters.unwrap_or_default(),
            &ordered,
            ir_override,
            &mut warnings,
        );
        let grid = python::tuple(&Vec::from_iter(grid.iter().map(u64::to_string)));
        Ok(Script { launch, trace, compilation, kernel, arguments, function, invocation, grid, warnings })
    }

    fn make_args(&self) -> String {
        let mut lines = vec!["torch.manual_seed(0)".to_string()];
        if self.compilation.metadata()["global_scratch_size"].as_u64().is_some_and(|size| size > 0) {
            lines.push(
                "triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=DEVICE))"
                    .into(),
            );
        }
        lines.extend(self.arguments.memories.iter().cloned());
        lines.extend([format!("grid = {}", self.grid), "return grid, {".into()]);
        lines.extend(self.arguments.entries.iter().map(|entry| format!("    {entry}")));
        format!(
            "def make_args() -> tuple[tuple[int, ...], dict[str, Any]]:\n    {}\n    }}",
            lines.join("\n    ")
        )
    }

    fn metadata(&self) -> String {
        let (metadata, launch) = (self.compilation.metadata(), self.launch);
        let text = |key: &str| metadata[key].as_str().unwrap_or("?");
        let lines = [
            format!("Kernel: {}, launch {}", launch.name, launch.id),
            format!(
                "Trace: {}, line {}",
                self.trace.file_name().unwrap_or_default().display(),
                launch.record
            ),
            format!("Recorded with Triton {} for {}", text("triton_version"), text("arch")),
            format!("Written by recanon, script format {FORMAT}"),
        ];
        lines.map(|line| python::escaped(&line).replace('\'', "\\'")).join("\n")
    }

    /// The script. `embedded` has the launch's event and the compilation's, where they go into it.
    pub fn render(
        &self,
        options: &Options,
        context_name: &str,
        embedded: [Option<&Value>; 2],
    ) -> Result<String, ReproduceError> {
        let template = &options.template;
        let mut imports: BTreeSet<&str> =
            ["import sys", "from typing import Any", "import torch", "import triton"].into();
        imports.extend(self.kernel.imports.iter().chain(&self.arguments.imports).map(String::as_str));
        let mut utilities = vec![self.make_args()];
        if utilities[0].contains("tl.") || self.kernel.origin == KernelOrigin::Ttir {
            imports.insert("import triton.language as tl");
        }
        let mut kernel = vec![self.kernel.text.clone()];
        for (name, needs) in HELPERS {
            let calls = |caller: &String| caller.contains(&format!("{name}("));
            if utilities.iter().any(calls) || calls(&self.function) || calls(&self.invocation) {
                imports.extend(needs);
                if name == "import_kernel" {
                    kernel.push(helper(name).into())
                } else {
                    utilities.insert(0, helper(name).into())
                }
                if name == "fill_normal" {
                    imports.extend(&NORMAL.imports);
                    utilities.insert(0, NORMAL.code.clone());
                }
            }
        }
        kernel.push(format!("imported_kernel_function = {}", self.function));
        if template.mentions("create_args_from_json") {
            utilities.push(LOADERS.into());
        }
        // tritonparse's templates have no place for imports, and count on these.
        let has_imports = template.mentions("{{IMPORTS_PLACEHOLDER}}");
        if !has_imports || template.mentions("{{VERBOSE_ARGS_PRINT_") {
            imports.extend(["import json", "import os", "from pathlib import Path"]);
        }
        let preamble = format!("{}\n\nDEVICE = \"cuda\"", import_block(imports));
        if !has_imports {
            [&mut kernel, &mut utilities].into_iter().for_each(|block| block.insert(0, preamble.clone()));
        }
        let [context, compilation] = embedded;
        let code = [
            ("IMPORTS", preamble),
            ("KERNEL_IMPORT", kernel.join("\n\n\n")),
            ("UTILITY_FUNCTIONS", utilities.join("\n\n\n")),
            ("LAUNCH_KERNEL_BODY", "grid, args_dict = make_args()".into()),
            ("KERNEL_INVOCATION", self.invocation.clone()),
            ("SYNC_CALL", "torch.get_device_module(DEVICE).synchronize(DEVICE)".into()),
            ("VERBOSE_ARGS_PRINT", VERBOSE.into()),
            ("CONTEXT_JSON", json_constant("CONTEXT_JSON", context)),
            ("COMPILATION_JSON", json_constant("COMPILATION_JSON", compilation)),
            ("KERNEL_SYSPATH", String::new()),
            ("IR_OVERRIDE_SETUP", String::new()),
        ];
        let text = [
            ("KERNEL_NAME", python::identifier(&self.launch.name)),
            ("JSON_FILE_NAME", context_name.into()),
            ("REPRODUCER_METADATA", self.metadata()),
        ];
        template.fill(&code, &text)
    }
}

/// JSON never has three quotes in a row, nor a backslash before a line's end, so a raw string holds it.
fn json_constant(name: &str, event: Option<&Value>) -> String {
    event.map(|event| format!("{name} = r\"\"\"\n{event:#}\n\"\"\"\n\n")).unwrap_or_default()
}

/// The standard library, then the rest; in each, `import` before `from`.
fn import_block(imports: BTreeSet<&str>) -> String {
    let mut lines = Vec::from_iter(imports);
    lines.sort_by_key(|line| line.starts_with("from"));
    let is_package = |line: &&str| {
        line.split(' ').nth(1).is_some_and(|path| path.starts_with("torch") || path.starts_with("triton"))
    };
    let (packages, standard): (Vec<_>, Vec<_>) = lines.into_iter().partition(is_package);
    format!("{}\n\n{}", standard.join("\n"), packages.join("\n"))
}
