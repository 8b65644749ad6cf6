//! Shares out the time beyond a copy's among the causes for which there is evidence.

use recanon_bench::GpuFacts;
use recanon_text::{bytes, count};
use serde::Serialize;

use crate::kernel::Kernel;

/// Up to so many times a copy, and so many microseconds more, a program is at the memory's limit.
const AT_THE_LIMIT: (f64, f64) = (1.1, 0.5);
/// A cause with less of the point's time is within the noise.
const LEAST_SHARE: f64 = 0.03;
/// The warps to which a multiprocessor gives an instruction in each cycle.
const ISSUED: f64 = 4.0;
/// The threads that each multiprocessor needs to hide the wait for memory.
const ENOUGH_THREADS: u64 = 256;

/// Why a program is slower than a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Coordinate descent finds a better launch configuration.
    Tuning,
    /// An input or an output comes from memory again.
    ReadTwice,
    /// Something that the graph does not return goes through memory.
    Intermediate,
    /// A kernel leaves much of the GPU idle.
    FewBlocks,
    /// Most of a kernel's accesses are of four bytes or fewer. On the CPU, it has no vector code.
    NarrowAccesses,
    /// A kernel's values do not fit in its registers.
    Spills,
    /// A kernel updates global memory atomically.
    Atomics,
    /// A kernel's instructions take most of its time.
    Arithmetic,
    /// Each launch after the first costs time of its own, as does a call on the CPU.
    Launches,
    /// There is no evidence for any of those.
    Unknown,
}

impl Cause {
    /// For a person.
    pub fn title(self) -> &'static str {
        match self {
            Cause::Tuning => "tuning",
            Cause::ReadTwice => "a tensor read twice",
            Cause::Intermediate => "an intermediate written out",
            Cause::FewBlocks => "too few blocks",
            Cause::NarrowAccesses => "narrow or strided accesses",
            Cause::Spills => "spills",
            Cause::Atomics => "atomics",
            Cause::Arithmetic => "arithmetic",
            Cause::Launches => "launches",
            Cause::Unknown => "unknown",
        }
    }
}

/// A cause, and what it costs one run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which.
    pub cause: Cause,
    /// In microseconds.
    pub time_us: f64,
    /// The places of the kernels that have it.
    pub kernels: Vec<usize>,
    /// What shows it, in the kernel where it costs most.
    pub evidence: String,
}

/// What is known of a point beside its kernels.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub(crate) own_us: f64,
    pub(crate) copy_us: f64,
    pub(crate) copied_bytes: u64,
    pub(crate) tuned_us: Option<f64>,
}

/// The costliest first, and none at the memory's limit.
pub(crate) fn findings(kernels: &[Kernel], gpu: Option<&GpuFacts>, times: Times) -> Vec<Finding> {
    let Times { own_us, copy_us, copied_bytes, tuned_us } = times;
    if own_us <= AT_THE_LIMIT.0 * copy_us + AT_THE_LIMIT.1 {
        return Vec::new();
    }
    let pace = (copy_us - gpu.map_or(0.0, |it| it.launch_us)).max(0.0) / copied_bytes.max(1) as f64;
    let mut parts =
        Vec::from_iter(kernels.iter().enumerate().flat_map(|(at, it)| of_kernel(at, it, gpu, pace)));
    let outside_us = own_us - kernels.iter().map(|it| it.time_us).sum::<f64>();
    if gpu.is_none() && outside_us > 0.0 {
        let evidence = "the call takes it outside its kernels".into();
        parts.push(Finding { cause: Cause::Launches, time_us: outside_us, kernels: Vec::new(), evidence });
    }
    parts.sort_by(|a, b| b.time_us.total_cmp(&a.time_us));

    // What tuning gains is measured, so it comes off the others' estimates.
    let (excess, least) = (own_us - copy_us, LEAST_SHARE * own_us);
    let tuning = tuned_us.map(|it| (own_us - it).min(excess)).filter(|&gain| gain >= least).unwrap_or(0.0);
    let scale = ((excess - tuning) / parts.iter().map(|it| it.time_us).sum::<f64>()).min(1.0);
    let evidence = "coordinate descent gains it".into();
    let mut found = vec![Finding { cause: Cause::Tuning, time_us: tuning, kernels: Vec::new(), evidence }];
    for part in parts.into_iter().filter(|it| it.cause != Cause::Unknown) {
        match found.iter_mut().find(|it| it.cause == part.cause) {
            Some(known) => {
                known.time_us += scale * part.time_us;
                known.kernels.extend(part.kernels);
            }
            None => found.push(Finding { time_us: scale * part.time_us, ..part }),
        }
    }
    found.retain(|it| it.time_us >= least);
    let time_us = excess - found.iter().map(|it| it.time_us).sum::<f64>();
    let unknown = Finding { cause: Cause::Unknown, time_us, kernels: Vec::new(), evidence: String::new() };
    found.extend((time_us >= least || found.is_empty()).then_some(unknown));
    found.sort_by(|a, b| b.time_us.total_cmp(&a.time_us));
    found
}

/// `pace` is a copy's time for each byte.
fn of_kernel(place: usize, kernel: &Kernel, gpu: Option<&GpuFacts>, pace: f64) -> Vec<Finding> {
    let launch_us = kernel.wait_us + gpu.map_or(0.0, |it| it.least_run_us);
    // A copy pays for one launch too.
    let [paid, launches] = if place == 0 { [launch_us, 0.0] } else { [0.0, launch_us] };
    let mut left = kernel.time_us - paid - pace * kernel.least_bytes as f64;
    let (reread, temporary) = (kernel.reread_bytes, kernel.temporary_bytes);
    let (bound, evidence) = gpu
        .map_or_else(|| bound_on_the_cpu(kernel), |gpu| bound(kernel, gpu))
        .unwrap_or((Cause::Unknown, String::new()));
    let (idle_us, grid) = gpu.and_then(|gpu| idleness(kernel, gpu)).unwrap_or_default();
    let claims = [
        (Cause::Launches, launches, format!("a launch costs {launch_us:.1} us")),
        (Cause::ReadTwice, pace * reread as f64, format!("it reads {} again", bytes(reread))),
        (
            Cause::Intermediate,
            pace * temporary as f64,
            format!("it moves {} of temporaries", bytes(temporary)),
        ),
        (Cause::FewBlocks, idle_us, grid),
        (bound, f64::INFINITY, evidence),
    ];
    let granted = claims.map(|(cause, most, evidence)| {
        let time_us = left.max(0.0).min(most);
        left -= time_us;
        Finding { cause, time_us, kernels: vec![place], evidence }
    });
    granted.into_iter().filter(|it| it.time_us > 0.0).collect()
}

fn bound_on_the_cpu(kernel: &Kernel) -> Option<(Cause, String)> {
    let is_scalar = !kernel.code.is_empty() && !kernel.code.contains("at::vec::");
    is_scalar.then(|| (Cause::NarrowAccesses, "Inductor has not vectorized it".into()))
}

/// The part of its run for which the multiprocessors that it leaves idle, or nearly, can account.
fn idleness(kernel: &Kernel, gpu: &GpuFacts) -> Option<(f64, String)> {
    let (blocks, threads) = (kernel.blocks?, kernel.threads?);
    let filled = blocks as f64 / gpu.processors as f64 * (threads as f64 / ENOUGH_THREADS as f64).min(1.0);
    let grid = format!(
        "{} of {threads} threads for {} multiprocessors",
        count(blocks as usize, "block"),
        gpu.processors
    );
    Some(((kernel.time_us - kernel.wait_us) * (1.0 - filled).max(0.0), grid))
}

/// What else may keep a kernel from moving its own bytes at a copy's pace.
fn bound(kernel: &Kernel, gpu: &GpuFacts) -> Option<(Cause, String)> {
    let (blocks, threads, mix) = (kernel.blocks?, kernel.threads?, &kernel.mix);
    let warps = blocks as f64 * threads.div_ceil(32) as f64;
    let issuing_us = mix.instructions as f64 * warps / (gpu.processors as f64 * ISSUED * gpu.clock_mhz);
    let busy = (issuing_us / (kernel.time_us - kernel.wait_us)).min(1.0);
    let arithmetic = format!("its instructions alone take about {:.0}% of its time", 100.0 * busy);
    Some(match kernel.spilled_bytes {
        Some(spilled @ 64..) => (Cause::Spills, format!("each thread spills {spilled} bytes")),
        _ if mix.atomics > 0 => {
            (Cause::Atomics, format!("each thread makes {}", count(mix.atomics as usize, "atomic update")))
        }
        _ if busy >= 0.7 => (Cause::Arithmetic, arithmetic),
        _ if mix.narrow >= 4 && 2 * mix.narrow > mix.accesses => (
            Cause::NarrowAccesses,
            format!("{} of a thread's {} accesses are of 4 bytes or fewer", mix.narrow, mix.accesses),
        ),
        _ if busy >= 0.5 => (Cause::Arithmetic, arithmetic),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ptx::Mix;

    const GPU: GpuFacts = GpuFacts {
        processors: 100,
        threads: 2048,
        registers: 65536,
        shared_bytes: 228 << 10,
        l2_bytes: 50 << 20,
        clock_mhz: 1000.0,
        launch_us: 4.0,
        least_run_us: 1.0,
    };

    /// Its bytes take a copy 100 us.
    fn kernel(time_us: f64) -> Kernel {
        let (blocks, threads) = (Some(10_000), Some(128));
        Kernel { time_us, wait_us: 3.0, least_bytes: 100_000_000, blocks, threads, ..Kernel::default() }
    }

    fn found(kernels: &[Kernel], tuned_us: Option<f64>) -> Vec<(Cause, f64)> {
        let own_us = kernels.iter().map(|it| it.time_us).sum();
        let times = Times { own_us, copy_us: 104.0, copied_bytes: 100_000_000, tuned_us };
        findings(kernels, Some(&GPU), times).iter().map(|it| (it.cause, it.time_us.round())).collect()
    }

    #[test]
    fn a_kernel_gets_the_cause_that_it_shows_and_otherwise_none() {
        let (slow, plain) = (|| kernel(204.0), Mix::default);
        let cases = [
            (Cause::FewBlocks, Kernel { blocks: Some(8), ..slow() }),
            (Cause::Spills, Kernel { spilled_bytes: Some(400), ..slow() }),
            (Cause::Atomics, Kernel { mix: Mix { atomics: 4, ..plain() }, ..slow() }),
            (Cause::Arithmetic, Kernel { mix: Mix { instructions: 1800, ..plain() }, ..slow() }),
            (Cause::NarrowAccesses, Kernel { mix: Mix { accesses: 9, narrow: 8, ..plain() }, ..slow() }),
            (Cause::ReadTwice, Kernel { reread_bytes: 500_000_000, ..slow() }),
            (Cause::Unknown, slow()),
        ];
        let mostly_filled = Kernel { blocks: Some(80), threads: Some(512), ..slow() };
        assert_eq!(found(&[mostly_filled], None), [(Cause::Unknown, 60.0), (Cause::FewBlocks, 40.0)]);
        for (cause, kernel) in cases {
            assert_eq!(found(&[kernel], None), [(cause, 100.0)]);
        }
        assert_eq!(found(&[Kernel { spilled_bytes: Some(400), ..kernel(110.0) }], None), []);
    }

    #[test]
    fn no_time_is_charged_twice() {
        let first = || Kernel { temporary_bytes: 20_000_000, ..kernel(124.0) };
        let second = || Kernel { temporary_bytes: 20_000_000, least_bytes: 0, ..kernel(44.0) };
        let causes = [(Cause::Intermediate, 40.0), (Cause::Unknown, 24.0)];
        assert_eq!(found(&[first(), second()], None), causes);
        let tuned = [(Cause::Tuning, 32.0), (Cause::Intermediate, 20.0), (Cause::Unknown, 12.0)];
        assert_eq!(found(&[first(), second()], Some(136.0)), tuned);
        let many =
            [kernel(104.0)].into_iter().chain((0..5).map(|_| Kernel { least_bytes: 0, ..kernel(4.0) }));
        assert_eq!(found(&Vec::from_iter(many), None), [(Cause::Launches, 20.0)]);
    }
}
