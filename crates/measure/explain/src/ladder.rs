//! The options that people try by hand on a slow kernel.

use recanon_bench::{Device, Job};
use recanon_sweep::Outcome;
use serde::Serialize;

/// A name, and Inductor's option with its value.
type Step = (&'static str, (&'static str, &'static str));

pub(crate) const TUNING: Step = ("coordinate descent", ("coordinate_descent_tuning", "True"));

/// One option, and what became of a point under it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Rung {
    /// For a person.
    pub name: &'static str,
    /// As `--inductor-config` takes it.
    pub option: String,
    /// Unless it left the code as it was, or failed.
    pub time_us: Option<f64>,
    /// Why it failed.
    pub failure: Option<String>,
}

pub(crate) fn steps(device: Device) -> [Step; 6] {
    let fast_math = if device == Device::Cpu { "cpp.enable_unsafe_math_opt_flag" } else { "use_fast_math" };
    [
        TUNING,
        ("combo kernels", ("combo_kernels", "True")),
        ("multi_kernel", ("triton.multi_kernel", "1")),
        ("cooperative reductions", ("triton.cooperative_reductions", "True")),
        ("no split reductions", ("split_reductions", "False")),
        ("fast math", (fast_math, "True")),
    ]
}

pub(crate) fn job(plain: &Job, step: Step) -> Job {
    if step == TUNING { plain.tuned().on_rung(&[]) } else { plain.clone().on_rung(&[step.1]) }
}

impl Rung {
    pub(crate) fn new((name, (option, value)): Step, outcome: Outcome) -> Rung {
        let (time_us, failure) = match outcome {
            Outcome::Measured(it) => (Some(it.compiled_us), None),
            Outcome::Failed(it) => (None, (it.category != "unsupported").then_some(it.reason)),
        };
        Rung { name, option: format!("{option}={value}"), time_us, failure }
    }
}
