//! Shares points out among devices.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::time::Duration;
use std::{panic, thread};

use recanon_gpu::{Engine, Error};
use recanon_ir::Inputs;

/// What all the devices did. They work at the same time, so each duration is the longest of theirs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Totals {
    /// How many were generated.
    pub points: usize,
    /// Their size.
    pub bytes: u64,
    /// The time for allocating memory.
    pub allocation: Duration,
    /// The time for generating.
    pub elapsed: Duration,
    /// The others, by index, in order.
    pub skipped: Vec<(usize, Error)>,
}

/// Generates each point once, on one of the engines.
pub fn generate(engines: &mut [Engine], points: &[&Inputs], seed: u64) -> Result<Totals, Error> {
    let budgets: Vec<_> = engines.iter().map(Engine::memory_budget).collect();
    let sizes: Vec<_> = points.iter().map(|inputs| storage_bytes(inputs)).collect();
    let work = |engine: &mut Engine, share: Vec<usize>| {
        let mut skipped = Vec::new();
        let summary = engine.generate_each(share.iter().map(|&index| points[index]), seed, |at, tensors| {
            skipped.extend(tensors.err().map(|error| (share[at], error)));
            ControlFlow::Continue(())
        });
        summary.map(|summary| (summary, skipped))
    };
    thread::scope(|scope| {
        let shares = engines.iter_mut().zip(share_out(&sizes, &budgets));
        let workers: Vec<_> = shares.map(|(engine, share)| scope.spawn(|| work(engine, share))).collect();
        let mut totals = Totals::default();
        for worker in workers {
            let (summary, skipped) = worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
            totals.points += summary.points;
            totals.bytes += summary.bytes;
            totals.allocation = totals.allocation.max(summary.allocation);
            totals.elapsed = totals.elapsed.max(summary.elapsed);
            totals.skipped.extend(skipped);
        }
        totals.skipped.sort_by_key(|&(index, _)| index);
        Ok(totals)
    })
}

fn storage_bytes(inputs: &Inputs) -> u64 {
    let unshared = inputs.tensors().filter(|(_, tensor)| tensor.alias_group.is_none());
    let own = unshared.map(|(_, tensor)| tensor.storage_len() * tensor.dtype().size());
    own.chain(inputs.alias_group_bytes().iter().copied()).fold(0, u64::saturating_add)
}

/// The indices for each device. From the largest down, a point goes to the least busy device that holds it.
fn share_out(sizes: &[u64], budgets: &[u64]) -> Vec<Vec<usize>> {
    let mut order = Vec::from_iter(0..sizes.len());
    order.sort_by_key(|&index| Reverse(sizes[index]));
    let mut shares = vec![Vec::new(); budgets.len()];
    let mut loads = vec![0; budgets.len()];
    for index in order {
        let shortfall = |device: usize| sizes[index].saturating_sub(budgets[device]);
        if let Some(device) = (0..budgets.len()).min_by_key(|&device| (shortfall(device), loads[device])) {
            shares[device].push(index);
            // A point that fits nowhere is skipped, which takes no time.
            loads[device] += if shortfall(device) == 0 { sizes[index] } else { 0 };
        }
    }
    shares.iter_mut().for_each(|share| share.sort_unstable());
    shares
}

#[cfg(test)]
mod tests {
    use recanon_ir::{DType, InputSpec, TensorSpec};

    use super::*;

    #[test]
    fn shares_are_even_and_fit_their_device() {
        assert_eq!(share_out(&[1, 5, 2, 2, 900], &[100, 100]), [vec![1, 4], vec![0, 2, 3]]);
        assert_eq!(share_out(&[50, 60, 5], &[10, 100]), [vec![2], vec![0, 1]]);
    }

    #[test]
    fn several_engines_make_each_point_once() {
        let points = [300, 1 << 30, 5000, 7, 1 << 31, 200].map(|bytes| {
            let tensor = TensorSpec::contiguous(DType::U8, vec![bytes]).unwrap();
            Inputs::new(vec![InputSpec::Tensor(tensor)], Vec::new()).unwrap()
        });
        let mut engines = [1024, 8192].map(|budget| Engine::cpu().with_memory_budget(budget));
        let totals = generate(&mut engines, &points.each_ref(), 0).unwrap();
        assert_eq!((totals.points, totals.bytes), (4, 5507));
        assert_eq!(Vec::from_iter(totals.skipped.iter().map(|&(index, _)| index)), [1, 4]);
    }
}
