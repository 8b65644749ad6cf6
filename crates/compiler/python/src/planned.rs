//! A program, with all that a call of it need not work out again.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use recanon_ir::DType;
use recanon_jit::Entry;
use recanon_native::{Argument, Buffer, Output, Program};

use crate::layout::span;
use crate::target::{Target, until_a_signal};
use crate::torch::Torch;

const BRIEF_BYTES: u64 = 4096;

pub(crate) struct Planned {
    pub(crate) program: Program,
    pub(crate) takes_seed: bool,
    /// Whether it ends on a CPU before another thread could use the interpreter.
    pub(crate) is_brief: bool,
    /// For each launch and then for the end: the buffers to allocate before it.
    pub(crate) births: Vec<Vec<Fresh>>,
    /// For each launch: the buffers that nothing needs after it.
    pub(crate) deaths: Vec<Vec<usize>>,
    /// One for each output.
    pub(crate) returns: Vec<Return>,
    entries: OnceLock<Vec<Entry>>,
}

/// What an output is to the tensor that holds its buffer.
pub(crate) enum Return {
    Itself,
    /// A shape and strides within it.
    Part([Py<PyTuple>; 2]),
    /// A constant, or something that may reach beyond it.
    Other,
}

pub(crate) struct Fresh {
    pub(crate) buffer: usize,
    pub(crate) bytes: u64,
    /// A shape, strides and a dtype.
    pub(crate) form: Py<PyTuple>,
}

impl Planned {
    pub(crate) fn new(py: Python, program: Program, spare: &[usize]) -> PyResult<Planned> {
        let (torch, end) = (Torch::get(py)?, program.launches.len());
        let (mut births, mut deaths) = (Vec::from_iter((0..=end).map(|_| Vec::new())), vec![Vec::new(); end]);
        let is_own = |buffer: Buffer| !matches!(buffer, Buffer::Input(at) if !spare.contains(&at));
        let part = |output: &Output| match output {
            Output::Tensor { buffer, layout }
                if is_own(program.buffers[*buffer]) && layout.element_count() > 0 =>
            {
                let [shape, strides] = [layout.shape(), layout.strides()].map(|it| PyTuple::new(py, it));
                Ok(Return::Part([shape?.unbind(), strides?.unbind()]))
            }
            _ => Ok(Return::Other),
        };
        let mut returns = program.outputs.iter().map(part).collect::<PyResult<Vec<_>>>()?;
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
            whole.into_iter().for_each(|&(at, _)| returns[at] = Return::Itself);
            let form = (PyTuple::new(py, shape)?, PyTuple::new(py, strides)?, torch.dtype(dtype)?);
            let uses = |it: &recanon_native::Launch| it.arguments.contains(&Argument::Buffer(buffer));
            let fresh = Fresh { buffer, bytes, form: form.into_pyobject(py)?.unbind() };
            births[program.launches.iter().position(uses).unwrap_or(end)].push(fresh);
            if let Some(last) = program.launches.iter().rposition(uses).filter(|_| views.is_empty()) {
                deaths[last].push(buffer);
            }
        }
        let takes_seed = program.launches.iter().any(|it| it.arguments.contains(&Argument::Seed));
        let is_brief =
            program.launches.iter().flat_map(|it| &it.traffic).map(|it| it.bytes).sum::<u64>() < BRIEF_BYTES;
        Ok(Planned { program, takes_seed, is_brief, births, deaths, returns, entries: OnceLock::new() })
    }

    /// Compiles them if need be.
    pub(crate) fn entries(&self, py: Python, target: &Target) -> PyResult<&[Entry]> {
        let launches = &self.program.launches;
        if self.entries.get().is_none() {
            if target.resident.find(launches).is_none() {
                target.load(py, launches.iter().collect(), until_a_signal)?;
            }
            target.resident.find(launches).into_iter().for_each(|found| _ = self.entries.set(found));
        }
        let unloaded = || pyo3::exceptions::PyValueError::new_err("this target runs nothing by itself");
        self.entries.get().map(Vec::as_slice).ok_or_else(unloaded)
    }
}
