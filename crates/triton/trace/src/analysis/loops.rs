//! Where the pipeliner put the loads and dots of a kernel's first innermost loop.

use std::ops::RangeInclusive;

use jiter::JsonValue;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::json::Json;
use crate::locations::Position;
use crate::mapping::Mapping;

const TTIR_OPS: [&str; 2] = ["tt.load ", "tt.dot "];
const TTGIR_OPS: [&str; 4] = ["tt.load ", "tt.dot ", "async_copy_global_to_local ", "warp_group_dot "];
/// An unrolled loop repeats each operation once for each copy, which is quadratic.
const MAX_REPEATS: usize = 256;

/// The `{prologue, loop_body, epilogue}`, if the TTIR has a loop.
pub(crate) fn schedule(ttir: &str, ttgir: &str, mapping: &Mapping, source: &JsonValue) -> Option<Value> {
    let [ttir, ttgir] = [ttir, ttgir].map(|text| text.split('\n').collect::<Vec<_>>());
    let holds = |line: &str, ops: &[&str]| ops.iter().any(|op| line.contains(op));
    let written = first_innermost_loop(&ttir)?;
    let mut repeats = FxHashMap::<Position, usize>::default();
    for entry in mapping.entries("ttir") {
        if written.contains(&entry.stage_line) && holds(ttir[entry.stage_line - 1], &TTIR_OPS) {
            *repeats.entry(entry.position).or_default() += 1;
        }
    }

    let python: Vec<_> = source.get("code").text().map_or(Vec::new(), |code| code.split('\n').collect());
    let first_line = source.get("start_line").int().map_or(1, i64::unsigned_abs);
    let mut parts = [const { Vec::new() }; 3];
    if let Some(pipelined) = first_innermost_loop(&ttgir) {
        for entry in mapping.entries("ttgir") {
            let line = ttgir[entry.stage_line - 1].trim();
            let Some(&count) = repeats.get(&entry.position).filter(|_| holds(line, &TTGIR_OPS)) else {
                continue;
            };
            let index = entry.position.line.checked_sub(first_line);
            let shown = index.and_then(|index| python.get(index as usize)).map_or(line, |line| line.trim());
            let part = usize::from(entry.stage_line >= *pipelined.start())
                + usize::from(entry.stage_line > *pipelined.end());
            parts[part].extend(std::iter::repeat_n(shown, count.min(MAX_REPEATS)));
        }
    }
    Some(json!({"prologue": parts[0], "loop_body": parts[1], "epilogue": parts[2]}))
}

/// The first loop to end has no other inside it. Lines count from 1.
fn first_innermost_loop(lines: &[&str]) -> Option<RangeInclusive<usize>> {
    let (mut depth, mut latest) = (0_isize, None);
    for (number, line) in (1..).zip(lines) {
        if line.contains("scf.for") {
            latest = Some((number, depth));
        }
        depth +=
            line.bytes().map(|byte| isize::from(byte == b'{') - isize::from(byte == b'}')).sum::<isize>();
        if let Some((start, _)) = latest.filter(|&(_, outside)| depth <= outside) {
            return Some(start..=number);
        }
    }
    None
}
