//! Sources and stages without what differs from one run of a program to the next.

use std::sync::LazyLock;

use regex::Regex;

pub(crate) const STAGES: [&str; 6] = ["ttir", "ttgir", "llir", "ptx", "amdgcn", "sass"];

fn regex(text: &str) -> Regex {
    Regex::new(text).expect("it is written here")
}

/// Whole lines and ends of lines that only tell where code came from.
static PLACES: LazyLock<Regex> = LazyLock::new(|| {
    let lines = r"^[ \t]*(#loc|\.loc\s|\.file\s|//|;|!\d+ = |![a-z.]+ = |\$L__(tmp|func_\w+?)\d+:).*\n?";
    let ends = r#" loc\((#loc\d*|unknown|"[^"]*"(\(#loc\d*\))?)\)|,? !dbg !\d+|[ \t]+//.*"#;
    regex(&format!(r"(?m){lines}|{ends}|^[ \t]*\.section\s+\.debug_(?s:.*)"))
});
/// A failed assertion names its file and line, in text or as bytes.
static MESSAGES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^.*(assertFile_\d+|assertFunc_\d+).*=.*(\[\d+ x i8\]|\{\d).*\n?"));
static METADATA: LazyLock<Regex> = LazyLock::new(|| regex(r"'(backend_hash|kernel_name)': '\w*'"));

/// Inductor numbers the kernels of a graph, so one more renames all after it.
pub(crate) fn stem(name: &str) -> &str {
    let numbered = name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.filter(|_| name.starts_with("triton_")).map_or(name, |(stem, _)| stem)
}

pub(crate) fn source(text: &str, name: &str) -> String {
    tidy(&METADATA.replace_all(text, ""), name)
}

pub(crate) fn stage(text: &str, name: &str) -> String {
    tidy(&MESSAGES.replace_all(&PLACES.replace_all(text, ""), ""), name)
}

fn tidy(text: &str, name: &str) -> String {
    let text = if name.starts_with("triton_") { &text.replace(name, "kernel") } else { text };
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}
