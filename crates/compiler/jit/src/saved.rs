//! The inputs that a program changes, as they were before it ran.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use recanon_gpu::{Error, Gpu, Snapshot, Tensors};
use recanon_ir::Inputs;

use crate::memory::Memory;

pub(crate) enum Saved<'a> {
    /// Where each input starts, how many bytes it spans, and their copy. It borrows the memory that they lie in.
    Host(Vec<(u64, usize, Memory)>, PhantomData<&'a [u8]>),
    Gpu(&'a Gpu, Snapshot<'a>),
}

impl<'a> Saved<'a> {
    /// `tensors` must have been generated from `inputs`, in memory that kernels may write to.
    pub fn new(
        gpu: Option<&'a Gpu>,
        tensors: &Tensors<'a>,
        inputs: &Inputs,
        positions: &[usize],
    ) -> Result<Saved<'a>, Error> {
        if let Some(gpu) = gpu {
            return Ok(Saved::Gpu(gpu, Snapshot::take(gpu, tensors, positions)?));
        }
        let changed =
            inputs.tensors().filter(|(position, it)| positions.contains(position) && it.element_count() > 0);
        let copies = changed.map(|(position, spec)| {
            let bytes = (spec.storage_len() - spec.offset()) * spec.dtype().size();
            let (home, mut memory) = (tensors.address(position)?, Memory::new(None, bytes)?);
            copy(memory.address(), home, bytes as usize);
            Ok((home, bytes as usize, memory))
        });
        Ok(Saved::Host(copies.collect::<Result<_, Error>>()?, PhantomData))
    }

    pub fn restore(&mut self) -> Result<(), Error> {
        match self {
            Saved::Host(copies, _) => {
                copies.iter_mut().for_each(|(home, bytes, memory)| copy(*home, memory.address(), *bytes));
                Ok(())
            }
            Saved::Gpu(gpu, snapshot) => snapshot.restore(gpu),
        }
    }
}

fn copy(target: u64, source: u64, bytes: usize) {
    let (target, source) = (
        ptr::with_exposed_provenance_mut::<u8>(target as usize),
        ptr::with_exposed_provenance(source as usize),
    );
    // SAFETY: one is the extent of an input, in memory that kernels may write to and that Rust holds no reference to.
    // The other is a mapping of its length.
    unsafe { ptr::copy_nonoverlapping(source, target, bytes) };
}
