//! What a stack says of an autotuner.

use jiter::JsonValue;

use crate::json::Json;

/// Where Inductor times kernels to choose among them: a file, and a function unless any will do.
const INDUCTORS_TRIALS: [(&str, Option<&str>); 3] = [
    ("_inductor/runtime/triton_heuristics.py", Some("bench")),
    ("_inductor/codegen/multi_kernel.py", Some("benchmark_sub_kernels")),
    ("_inductor/select_algorithm.py", None),
];

fn is_in(frame: &JsonValue, file: &str, function: Option<&str>) -> bool {
    function.is_none_or(|it| frame.get("name").text() == Some(it))
        && frame.get("filename").text().is_some_and(|path| path.contains(file))
}

fn is_tritons(frame: &JsonValue, function: &str) -> bool {
    is_in(frame, "triton/runtime/autotuner.py", Some(function))
}

/// The frames that called Triton's autotuner, if it is at work.
pub(crate) fn call_site<'s, 'a>(stack: &'s [JsonValue<'a>]) -> Option<&'s [JsonValue<'a>]> {
    let own = stack.iter().position(|frame| is_tritons(frame, "run") || is_tritons(frame, "_bench"))?;
    Some(&stack[..own]).filter(|outside| !outside.is_empty())
}

pub(crate) fn is_tritons_trial(stack: &[JsonValue]) -> bool {
    stack.iter().any(|frame| is_tritons(frame, "_bench"))
}

/// Whether the launch is only timed, by Triton's autotuner or by Inductor's.
pub(crate) fn is_trial(stack: &[JsonValue]) -> bool {
    let is_inductors = |frame| INDUCTORS_TRIALS.iter().any(|&(file, function)| is_in(frame, file, function));
    is_tritons_trial(stack) || stack.iter().any(is_inductors)
}
