//! How much of a storage is needed, without a list of its elements.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::TensorSpec;

/// More parts than this are kept as one, so that a long graph costs no more than a short one for each node.
const MOST_PARTS: usize = 64;

/// Shares of a whole, each from 0 to 1.
#[derive(Clone, Default)]
pub(super) struct Need {
    /// Parts with one key are the same elements. Others are taken to be apart.
    parts: Vec<(u64, f64)>,
    /// What no kernel can do without, whatever the inputs hold.
    pub(super) least: f64,
}

impl Need {
    pub(super) fn all() -> Need {
        Need { parts: vec![(0, 1.0)], least: 1.0 }
    }

    /// Some elements that the data chooses, and that no other `key` stands for.
    pub(super) fn some(key: usize, share: f64) -> Need {
        Need { parts: vec![(FxBuildHasher.hash_one((key, "some")), share.min(1.0))], least: 0.0 }
    }

    pub(super) fn share(&self) -> f64 {
        self.parts.iter().fold(0.0, |sum, (_, share)| sum + share).min(1.0)
    }

    /// The need for an operand of which `factor` times as great a share is read.
    pub(super) fn scaled(&self, factor: f64) -> Need {
        let parts = self.parts.iter().map(|&(key, share)| (key, (share * factor).min(1.0)));
        Need { parts: parts.collect(), least: self.least }
    }

    pub(super) fn at_least(self, least: f64) -> Need {
        Need { least, ..self }
    }

    /// Adds the `need` for `view`, which shows some of the `bytes` that this is about.
    pub(super) fn add(&mut self, need: &Need, view: &TensorSpec, bytes: u64) {
        let shown = (distinct_bytes(view) as f64 / bytes.max(1) as f64).min(1.0);
        self.least = self.least.max(need.least * shown);
        if need.share() * shown >= 1.0 {
            self.parts = vec![(0, 1.0)];
        } else if self.share() < 1.0 {
            let place = if shown < 1.0 { place(view) } else { 0 };
            for &(key, share) in &need.parts {
                let key = if place == 0 { key } else { FxBuildHasher.hash_one((place, key)) };
                match self.parts.iter_mut().find(|(known, _)| *known == key) {
                    Some((_, known)) => *known = known.max(share * shown),
                    None => self.parts.push((key, share * shown)),
                }
            }
            if self.parts.len() > MOST_PARTS {
                self.parts = vec![(self.parts[0].0, self.share())];
            }
        }
    }
}

/// The steps and sizes of the dimensions that lead to other elements.
fn steps(view: &TensorSpec) -> impl Iterator<Item = (u64, u64)> {
    let dims = view.strides().iter().copied().zip(view.shape().iter().copied());
    dims.filter(|&(stride, size)| stride > 0 && size > 1)
}

/// The [`steps`], with those that step evenly joined.
fn runs(view: &TensorSpec) -> Vec<(u64, u64)> {
    let mut dims = Vec::from_iter(steps(view));
    dims.sort_unstable();
    // Windows that overlap, as those of `unfold` do, also make one run.
    dims.dedup_by(|&mut (stride, size), (step, length)| {
        let joins = stride % *step == 0 && stride <= *step * *length;
        *length += if joins { (size - 1) * (stride / *step) } else { 0 };
        joins
    });
    dims
}

/// From where to where along `dim` of the dense tensor `base` the elements of its `view` lie, or else all the way.
pub(super) fn span(view: &TensorSpec, base: &TensorSpec, dim: usize) -> (u64, u64) {
    let (size, step) = (base.shape()[dim], base.strides()[dim].max(1));
    let period = (size * step).max(1);
    let inner = steps(view).filter(|(stride, _)| stride % period != 0);
    let first = view.offset() % period;
    let last = inner.fold(first, |last, (stride, size)| last + stride * (size - 1));
    if last < period && view.dtype() == base.dtype() { (first / step, last / step + 1) } else { (0, size) }
}

/// Equal for views of the same elements.
fn place(view: &TensorSpec) -> u64 {
    FxBuildHasher.hash_one((view.offset(), view.dtype().size(), runs(view))) | 1
}

/// The bytes of the elements of `view`, each once however often it is shown.
pub(super) fn distinct_bytes(view: &TensorSpec) -> u64 {
    let count = match view.element_count() {
        count if count == 0 || view.is_contiguous() => count,
        _ => runs(view).iter().map(|(_, size)| size).product::<u64>().min(view.storage_len() - view.offset()),
    };
    count * view.dtype().size()
}
