//! What one thread of a kernel does, counted in its PTX.

use std::collections::HashMap;

/// An access of so many bytes leaves a warp's request a quarter full, at best.
const NARROW: u64 = 4;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mix {
    pub(crate) instructions: u64,
    /// Loads and stores of global memory.
    pub(crate) accesses: u64,
    pub(crate) narrow: u64,
    pub(crate) atomics: u64,
}

/// Each loop is taken to turn `trips` times.
pub(crate) fn mix(ptx: &str, trips: u64) -> Mix {
    let lines = Vec::from_iter(ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim()));
    let (mut labels, mut weights) = (HashMap::new(), vec![1; lines.len()]);
    for (at, line) in lines.iter().enumerate() {
        labels.extend(line.strip_suffix(':').map(|label| (label, at)));
        let target =
            line.trim_end_matches(';').split_whitespace().next_back().filter(|_| line.contains("bra"));
        if let Some(&start) = target.and_then(|label| labels.get(label)) {
            weights[start..=at].fill(trips.max(1));
        }
    }
    let mut mix = Mix::default();
    for (line, times) in lines.iter().zip(weights).filter(|(line, _)| line.ends_with(';')) {
        let name = line.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default();
        let parts = Vec::from_iter(name.split('.'));
        match parts[..] {
            // Declarations, and what an assembler folds into other instructions.
            ["" | "mov", ..] | ["ld", "param", ..] => continue,
            ["atom" | "red", ..] if parts.contains(&"global") => mix.atomics += times,
            ["ld" | "st", "global", ..] => {
                mix.accesses += times;
                mix.narrow += if width(&parts) <= NARROW { times } else { 0 };
            }
            _ => {}
        }
        mix.instructions += times * slots(&parts);
    }
    mix
}

/// For how many plain instructions one counts, since the assembler expands it or it runs at a lower rate.
fn slots(parts: &[&str]) -> u64 {
    match parts {
        ["div", "full" | "approx", ..] => 4,
        ["div" | "rem", ..] | ["sqrt" | "rcp", "rn", ..] => 10,
        ["mul", "hi", ..] => 2,
        _ => 1,
    }
}

fn width(parts: &[&str]) -> u64 {
    let number = |part: &&str| part.get(1..)?.parse::<u64>().ok();
    let lanes = parts.iter().find(|part| part.starts_with('v')).and_then(number);
    lanes.unwrap_or(1).saturating_mul(parts.last().and_then(number).unwrap_or(0)) / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_counts_for_each_trip_and_a_skip_once() {
        let ptx = "
            .reg .b32 %r<9>;
            ld.param.b64 %rd1, [k_param_0];
            mov.u32 %r1, %ctaid.x;
            @%p1 bra $L__BB0_2;
        $L__BB0_1: // =>This Inner Loop Header
            @%p2 ld.global.L1::evict_last.b16 { %rs1 }, [ %rd2 + 0 ];
            ld.global.v4.b32 { %r2, %r3, %r4, %r5 }, [ %rd3 + 0 ];
            div.full.f32 %r6, %r6, %r2;
            @%p3 bra $L__BB0_1;
        $L__BB0_2:
            @%p4 atom.global.gpu.relaxed.add.f32 %r7, [ %rd4 + 0 ], %r6;
            st.global.v2.b32 [ %rd5 + 0 ], { %r6, %r7 };";
        assert_eq!(mix(ptx, 10), Mix { instructions: 73, accesses: 21, narrow: 10, atomics: 1 });
    }
}
