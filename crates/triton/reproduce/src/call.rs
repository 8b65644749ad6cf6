//! Fits the recorded arguments and options to the kernel's signature.

use recanon_trace::{Argument, Compilation};
use serde_json::Value;

use crate::function::Parameter;
use crate::{ReproduceError, python};

/// The options of a launch, each with the value that goes without saying.
const OPTIONS: [(&str, &str); 13] = [
    ("num_warps", ""),
    ("num_stages", ""),
    ("num_ctas", "1"),
    ("maxnreg", ""),
    ("enable_fp_fusion", "True"),
    ("enable_reflect_ftz", "True"),
    ("launch_cooperative_grid", "False"),
    ("launch_pdl", "False"),
    ("debug", "False"),
    ("sanitize_overflow", "True"),
    ("waves_per_eu", "0"),
    ("matrix_instr_nonkdim", "0"),
    ("kpack", "1"),
];

/// Triton's own `run` takes these keywords.
const NOT_BY_KEYWORD: [&str; 3] = ["self", "grid", "warmup"];

/// The recorded arguments in the order of the signature. One that has a default may be absent.
pub(crate) fn in_order(
    parameters: &[Parameter],
    mut recorded: Vec<(String, Argument)>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(String, Argument)>, ReproduceError> {
    let mut ordered = Vec::new();
    for Parameter { name, has_default, .. } in parameters {
        match recorded.iter().position(|(recorded, _)| recorded == name) {
            Some(place) => ordered.push(recorded.remove(place)),
            None if *has_default => {}
            None => {
                return Err(ReproduceError::Incomplete(format!("its argument `{name}` was not recorded")));
            }
        }
    }
    let extra = recorded.iter().map(|(name, _)| python::string(name));
    warnings.extend(
        extra.map(|name| format!("the kernel has no parameter {name}, so that argument is left out")),
    );
    Ok(ordered)
}

/// Warp specialisation adds to the `num_warps` of the metadata; the TTGIR keeps what was asked for.
fn requested_warps(compilation: &Compilation) -> Option<u32> {
    let (_, rest) = compilation.stage("ttgir")?.split_once("\"ttg.num-warps\" = ")?;
    rest.split(' ').next()?.parse().ok()
}

fn option(compilation: &Compilation, name: &str) -> Option<String> {
    let requested = (name == "num_warps").then(|| requested_warps(compilation)).flatten();
    requested.map(|warps| warps.to_string()).or_else(|| match &compilation.metadata()[name] {
        Value::Bool(value) => Some(python::boolean(*value)),
        Value::Number(value) => Some(value.to_string()),
        _ => None,
    })
}

/// The statement that launches `imported_kernel_function` on `grid` and `args_dict`.
pub(crate) fn invocation(
    compilation: &Compilation,
    parameters: &[Parameter],
    arguments: &[(String, Argument)],
    ir_override: Option<String>,
    warnings: &mut Vec<String>,
) -> String {
    let is_positional = |(name, _): &(String, Argument)| {
        NOT_BY_KEYWORD.contains(&name.as_str())
            || parameters.iter().any(|parameter| parameter.name == *name && parameter.is_positional_only)
    };
    let mut parts = match arguments.iter().rposition(is_positional) {
        None => vec!["**args_dict".to_string()],
        Some(last) => Vec::from_iter(arguments.iter().enumerate().map(|(place, (name, _))| {
            let keyword = if place > last { format!("{name}=") } else { String::new() };
            format!("{keyword}args_dict[{}]", python::string(name))
        })),
    };
    for (name, default) in
        OPTIONS.into_iter().filter(|(name, _)| arguments.iter().all(|(other, _)| other != name))
    {
        parts.extend(
            option(compilation, name).filter(|value| value != default).map(|value| format!("{name}={value}")),
        );
    }
    match compilation.ptx_options() {
        Ok(options) if options.is_empty() => {}
        Ok(options) => {
            let words = Vec::from_iter(options.iter().map(ToString::to_string));
            parts.push(format!("ptx_options={}", python::string(&words.join(" "))));
        }
        Err(unknown) => warnings.push(format!("{unknown}, so the script passes none")),
    }
    parts.extend(ir_override.map(|path| format!("ir_override={path}")));
    match parts.join(", ") {
        line if line.len() <= 74 => format!("imported_kernel_function[tuple(grid)]({line})"),
        _ => format!("imported_kernel_function[tuple(grid)](\n    {},\n)", parts.join(",\n    ")),
    }
}
