//! A program, with all that a call of it need not work out again.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use recanon_ir::DType;
use recanon_jit::Entry;
use recanon_native::{Argument, Buffer, Output, Program};

use crate::layout::span;
use crate::target::Target;
use crate::torch::Torch;

pub(crate) struct Planned {
    pub(crate) program: Program,
    pub(crate) takes_seed: bool,
    /// For each launch and then for the end: the buffers to allocate before it.
    pub(crate) births: Vec<Vec<Fresh>>,
    /// For each launch: the buffers that nothing needs after it.
    pub(crate) deaths: Vec<Vec<usize>>,
    /// For each output, whether it is the tensor that is allocated for its buffer.
    pub(crate) is_whole: Vec<bool>,
    entries: OnceLock<Vec<Entry>>,
}

pub(crate) struct Fresh {
    pub(crate) buffer: usize,
    pub(crate) bytes: u64,
    /// A shape, strides and a dtype.
    pub(crate) form: Py<PyTuple>,
}

impl Planned {
    pub(crate) fn new(py: Python, program: Program) -> PyResult<Planned> {
        let (torch, end) = (Torch::get(py)?, program.launches.len());
        let (mut births, mut deaths) = (Vec::from_iter((0..=end).map(|_| Vec::new())), vec![Vec::new(); end]);
        let mut is_whole = vec![false; program.outputs.len()];
        for (buffer, kind) in program.buffers.iter().enumerate() {
            let &Buffer::Fresh(bytes) = kind else { continue };
            let views = Vec::from_iter(program.outputs.iter().enumerate().filter_map(|(at, it)| match it {
                Output::Tensor { buffer: own, layout } if *own == buffer => Some((at, layout)),
                _ => None,
            }));
            let whole = views
                .iter()
                .find(|(_, it)| it.offset() == 0 && span(it.dtype(), it.shape(), it.strides()) == bytes);
            let (shape, strides, dtype) = match whole {
                Some((_, it)) => (it.shape(), it.strides(), it.dtype()),
                None => (&[bytes][..], &[1][..], DType::U8),
            };
            whole.into_iter().for_each(|&(at, _)| is_whole[at] = true);
            let form = (PyTuple::new(py, shape)?, PyTuple::new(py, strides)?, torch.dtype(dtype)?);
            let uses = |it: &recanon_native::Launch| it.arguments.contains(&Argument::Buffer(buffer));
            let fresh = Fresh { buffer, bytes, form: form.into_pyobject(py)?.unbind() };
            births[program.launches.iter().position(uses).unwrap_or(end)].push(fresh);
            if let Some(last) = program.launches.iter().rposition(uses).filter(|_| views.is_empty()) {
                deaths[last].push(buffer);
            }
        }
        let takes_seed = program.launches.iter().any(|it| it.arguments.contains(&Argument::Seed));
        Ok(Planned { program, takes_seed, births, deaths, is_whole, entries: OnceLock::new() })
    }

    /// Compiles them if need be.
    pub(crate) fn entries(&self, py: Python, target: &Target) -> PyResult<&[Entry]> {
        let launches = &self.program.launches;
        if self.entries.get().is_none() {
            if target.resident.find(launches).is_none() {
                target.load(py, launches.iter().collect())?;
            }
            target.resident.find(launches).into_iter().for_each(|found| _ = self.entries.set(found));
        }
        let unloaded = || pyo3::exceptions::PyValueError::new_err("this target runs nothing by itself");
        self.entries.get().map(Vec::as_slice).ok_or_else(unloaded)
    }
}
