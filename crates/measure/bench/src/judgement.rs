//! What the trials of a point have shown. `python/recanon/_judge` has the rule.

use recanon_sweep::{Failure, Measurement, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Device;

/// The first is on the inputs that are timed. The others follow the timed runs, with their floats varied.
pub(crate) const TRIALS: u64 = 5;

/// The evidence for a [`Verdict`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Judgement {
    /// Those that were begun.
    pub trials: Vec<Trial>,
    /// The outputs and the changed inputs in the trial that failed, or else in the first.
    pub outputs: Vec<Finding>,
    /// How random results were judged: by the draws of `inductor`, `eager` or `native`, by `masks` that are outputs,
    /// or with `unknown` draws by their distribution.
    pub draws: Vec<String>,
    /// The operators whose error was estimated by trying them, for want of a rule.
    pub estimated: Vec<String>,
}

/// One set of inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// Of the inputs.
    pub seed: u64,
    /// What their floats were multiplied by.
    pub scale: f64,
    /// What they were cut to a multiple of, or 0.
    pub step: f64,
    /// Whether that was done to float16 and bfloat16 alone.
    pub halves_only: bool,
}

/// One result against the float64 reference.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `output 0` or `input 2`.
    pub name: String,
    /// As PyTorch names it.
    pub dtype: String,
    /// Its sizes.
    pub shape: Vec<u64>,
    /// The elements that are further off than rounding can explain.
    pub wrong: u64,
    /// The elements that rounding can make anything.
    pub open: u64,
    /// The largest distance of a finite element from the reference.
    pub error: f64,
    /// The same for eager PyTorch.
    pub eager_error: f64,
    /// The element that has used most of what it is allowed, if there is any.
    pub worst: Option<Worst>,
}

/// An element. A figure that is not finite is the text `nan`, `inf` or `-inf`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Worst {
    /// Its place.
    pub index: Vec<u64>,
    /// The candidate's.
    pub value: Value,
    /// The reference's.
    pub reference: Value,
    /// How far apart they may be.
    pub allowed: Value,
}

/// Whether a kernel computes its point, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It passed every trial.
    Right,
    /// There is no evidence either way, or not enough.
    Unjudged,
    /// A result was wrong, or the kernel raised an error, crashed or hung.
    Wrong,
}

impl Verdict {
    /// For the outcome of a job that was verified.
    pub fn of(outcome: &Outcome) -> Verdict {
        match outcome {
            Outcome::Measured(_) => Verdict::Right,
            Outcome::Failed(failure) => match failure.category.as_str() {
                "unverifiable" | "unsupported" | "out_of_memory" => Verdict::Unjudged,
                _ => Verdict::Wrong,
            },
        }
    }
}

/// Refuses a time in which `least_bytes` cannot have been moved, going by the copy that was timed beside it.
pub(crate) fn believe(measured: &Measurement, least_bytes: u64, device: Device) -> Result<(), Failure> {
    // What a copy's time holds besides moving bytes, and how much faster than a copy memory can be.
    let (overhead_us, lead) = match device {
        Device::Cuda => (6.0, 2.0),
        Device::Cpu => (50.0, 16.0),
    };
    let (Some(copy_us), Some(copied)) = (measured.memcopy_sol_us, measured.total_bytes) else {
        return Ok(());
    };
    let floor_us = (copy_us - overhead_us) * least_bytes as f64 / copied.max(1) as f64 / lead;
    if measured.compiled_us >= floor_us {
        return Ok(());
    }
    let reason = format!(
        "a time of {:.1} us is not believed: it must move {least_bytes} bytes, and a copy of {copied} takes {copy_us:.1} us",
        measured.compiled_us
    );
    Err(Failure::new("unverifiable", reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_below_what_the_bytes_allow_is_not_believed() {
        let is_believed = |compiled_us, copy_us, least_bytes| {
            let (memcopy_sol_us, total_bytes) = (Some(copy_us), Some(1 << 30));
            let measured = Measurement { compiled_us, memcopy_sol_us, total_bytes, ..Measurement::default() };
            believe(&measured, least_bytes, Device::Cuda).is_ok()
        };
        assert!(is_believed(300.0, 350.0, 1 << 30) && !is_believed(100.0, 350.0, 1 << 30));
        assert!(is_believed(100.0, 350.0, 1 << 28), "most of its inputs need not be read");
        assert!(is_believed(1.0, 5.0, 1 << 30), "the copy's time is that of a launch");
    }
}
