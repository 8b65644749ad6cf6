//! Copies between a strided view and its elements in logical (row-major) order.

use std::borrow::Cow;
use std::ops::Range;

use recanon_ir::TensorSpec;

/// The bytes of storage from the view's first element to its last.
pub(crate) fn extent(tensor: &TensorSpec) -> Range<u64> {
    let end = tensor.storage_len() * tensor.dtype().size();
    (tensor.offset() * tensor.dtype().size()).min(end)..end
}

pub(crate) fn logical_bytes(tensor: &TensorSpec) -> u64 {
    tensor.element_count() * tensor.dtype().size()
}

/// The view with each broadcast dimension cut to one entry: the same storage, without the repeats.
pub(crate) fn without_broadcast(tensor: &TensorSpec) -> Cow<'_, TensorSpec> {
    if !tensor.strides().contains(&0) {
        return Cow::Borrowed(tensor);
    }
    let dimensions = tensor.shape().iter().zip(tensor.strides());
    let shape = dimensions.map(|(&size, &stride)| if stride == 0 { size.min(1) } else { size }).collect();
    let mut smaller = TensorSpec::strided(tensor.dtype(), shape, tensor.strides().to_vec(), tensor.offset())
        .expect("a part of a valid view is valid");
    smaller.generator.clone_from(&tensor.generator);
    Cow::Owned(smaller)
}

/// Reads the view out of its [`extent`].
pub(crate) fn gather(tensor: &TensorSpec, extent: &[u8], logical: &mut [u8]) {
    for_each_run(tensor, |stored, at| logical[at].copy_from_slice(&extent[stored]));
}

/// Writes the view into its [`extent`]. Of elements that share a place, the last one stays.
pub(crate) fn scatter(tensor: &TensorSpec, logical: &[u8], extent: &mut [u8]) {
    for_each_run(tensor, |stored, at| extent[stored].copy_from_slice(&logical[at]));
}

/// Visits, in logical order, each run of adjacent elements: its bytes in the extent and in logical order.
fn for_each_run(tensor: &TensorSpec, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
    let element = tensor.dtype().size() as usize;
    let mut outer: Vec<(usize, usize)> = std::iter::zip(tensor.shape(), tensor.strides())
        .filter(|&(&size, _)| size > 1)
        .map(|(&size, &stride)| (size as usize, stride as usize * element))
        .collect();
    let mut run = element;
    while let Some((size, _)) = outer.pop_if(|&mut (_, step)| step == run) {
        run *= size;
    }

    let mut indices = vec![0; outer.len()];
    let mut stored = 0;
    for logical in (0..logical_bytes(tensor) as usize).step_by(run) {
        visit(stored..stored + run, logical..logical + run);
        for (index, &(size, step)) in indices.iter_mut().zip(&outer).rev() {
            *index += 1;
            stored += step;
            if *index < size {
                break;
            }
            *index = 0;
            stored -= size * step;
        }
    }
}
