//! How many of an AMD kernel's memory operations are buffer operations.

use serde_json::{Map, Value, json};

const TTGIR_OPS: [&str; 9] = [
    "tt.load",
    "tt.store",
    "tt.atomic_rmw",
    "tt.atomic_cas",
    "amdg.buffer_load",
    "amdg.buffer_load_to_local",
    "amdg.buffer_store",
    "amdg.buffer_atomic_rmw",
    "amdg.buffer_atomic_cas",
];
const BUFFER_OPS: [&str; 3] = ["buffer_load", "buffer_store", "buffer_atomic"];
const OTHER_OPS: [&str; 4] = ["global_load", "global_store", "global_atomic", "flat_atomic"];

/// Adds `io_counts` and `amd_buffer_ops`.
pub(crate) fn add(analysis: &mut Map<String, Value>, ttgir: &str, amdgcn: &str) {
    // The dialect was renamed.
    let ttgir = ttgir.replace("amdgpu.", "amdg.");
    let in_ttgir = TTGIR_OPS.map(|op| (op, ttgir.lines().filter(|line| has_word(line, op)).count()));
    let in_amdgcn = |op| (op, amdgcn.lines().filter(|line| line.contains(op)).count());
    let (buffer, other) = (BUFFER_OPS.map(in_amdgcn), OTHER_OPS.map(in_amdgcn));
    let named = |counts: &[(&str, usize)]| -> Map<_, _> {
        counts.iter().map(|&(op, count)| (format!("{op}_count"), count.into())).collect()
    };
    let mut summary = named(&[&buffer[..], &other].concat());
    let counts = json!({"amd_ttgir_bufferops_count": named(&in_ttgir), "amd_gcn_bufferops_count": summary});
    analysis.insert("io_counts".into(), counts);

    let [buffer, other] =
        [&buffer[..], &other].map(|counts| counts.iter().map(|(_, count)| count).sum::<usize>());
    let status = match (buffer, other) {
        (0, 0) => "unknown",
        (_, 0) => "all_buffer",
        (0, _) => "none",
        _ => "partial",
    };
    let reason =
        format!("{buffer} of the {} accesses to global memory are buffer operations.", buffer + other);
    summary.insert("enabled".into(), (status == "all_buffer").into());
    summary.insert("status".into(), status.into());
    summary.insert("reason".into(), reason.into());
    analysis.insert("amd_buffer_ops".into(), summary.into());
}

fn has_word(line: &str, word: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(word)
        .any(|(at, _)| !line[..at].ends_with(goes_on) && !line[at + word.len()..].starts_with(goes_on))
}
