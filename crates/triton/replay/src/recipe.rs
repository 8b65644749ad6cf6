//! What Triton told `ptxas`, as `make_cubin` in its NVIDIA backend has it.

use recanon_gpu::Tuning;
use recanon_trace::{Compilation, PtxOption};
use serde_json::Value;

use crate::Unreplayable;
use crate::ptx::{self, Version};

/// Triton 3.4 passes no `-g` with `--opt-level 0`, and this one does.
const DEBUGS_UNOPTIMIZED: Version = (3, 6);
/// The first Triton that passes `--regAllocOptLevel=2`.
const TUNES_REGISTERS: Version = (3, 7);

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Of the PTX.
    pub(crate) version: Version,
    /// What the user's settings ask for. Of two that contradict each other, the later wins.
    options: Vec<PtxOption>,
    /// Triton's own choice, which the driver may make as it likes.
    tunes_registers: bool,
}

impl Recipe {
    pub(crate) fn of(compilation: &Compilation, ptx: &str) -> Result<Recipe, Unreplayable> {
        let metadata = compilation.metadata();
        let option = |name, value: Option<&str>| PtxOption { name, value: value.map(String::from) };
        let is_set = |variable: &str| {
            [&metadata[variable], &metadata["env"][variable]]
                .into_iter()
                .filter_map(Value::as_str)
                .any(is_true)
        };
        let (triton, mut options) = (metadata["triton_version"].as_str().and_then(ptx::version), Vec::new());
        if metadata["enable_fp_fusion"] == false {
            options.push(option("fmad", Some("false")));
        }
        if is_set("DISABLE_PTXAS_OPT") {
            options.push(option("opt-level", Some("0")));
            let debugs = triton >= Some(DEBUGS_UNOPTIMIZED) && !is_set("TRITON_DISABLE_LINE_INFO");
            options.extend(debugs.then(|| option("device-debug", None)));
        }
        options.extend(compilation.ptx_options()?);
        let version = ptx::instructions(ptx).find_map(|line| ptx::version(line.strip_prefix(".version")?));
        Ok(Recipe {
            version: version.ok_or_else(|| Unreplayable::Inconsistent("its PTX has no version".into()))?,
            options,
            tunes_registers: triton >= Some(TUNES_REGISTERS),
        })
    }

    pub(crate) fn flags(&self) -> Vec<String> {
        let own = ["-lineinfo"].into_iter().chain(self.tunes_registers.then_some("--regAllocOptLevel=2"));
        own.map(String::from).chain(self.options.iter().map(ToString::to_string)).collect()
    }

    /// The same for the driver, or the first option that it lacks.
    pub(crate) fn tuning(&self, ptx: &str) -> Result<Tuning, &PtxOption> {
        let mut tuning = Tuning::default();
        for option in &self.options {
            let number = |value: &str| value.parse().map(Some).map_err(|_| option);
            match (option.name, option.value.as_deref()) {
                ("opt-level", Some(level)) => tuning.level = number(level)?,
                ("maxrregcount", Some(count)) => tuning.max_registers = number(count)?,
                ("fmad", Some(fuses)) if fuses == "true" || !ptx::has_fusable_product(ptx) => {}
                _ => return Err(option),
            }
        }
        Ok(tuning)
    }
}

fn is_true(text: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|word| text.eq_ignore_ascii_case(word))
}
