//! One program on one list of arguments.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use recanon_ir::{Arg, Scalar, TensorSpec};
use recanon_native::{Argument, Buffer, Fault, Output};

use crate::error::{failed, refused};
use crate::layout::span;
use crate::planned::{Planned, Return};
use crate::target::{Target, until_a_signal};
use crate::torch::{Torch, address_of};

/// Its arguments must not be resized or given other storage before it runs.
#[pyclass(frozen)]
pub(crate) struct Call {
    target: Py<Target>,
    planned: Arc<Planned>,
    arguments: Py<PyTuple>,
    /// For each argument, that from which its offset counts.
    #[pyo3(get)]
    addresses: Vec<u64>,
    /// Whether its tensors are known to have memory on the target.
    pub(crate) is_on_target: bool,
}

/// For checking kernels.
#[derive(Default)]
pub(crate) struct Hooks<'py> {
    /// Gives a tensor of so many bytes. With it, an index out of range raises on a GPU too, which waits for the kernels.
    allocate: Option<Bound<'py, PyAny>>,
    /// Is called in place of each kernel, with its place and the bits of its arguments.
    emulate: Option<Bound<'py, PyAny>>,
}

#[pyclass(frozen, get_all)]
struct Launch {
    source: String,
    blocks: u32,
    threads: u32,
    /// For each argument, its bytes and whether it is an address.
    arguments: Vec<(u8, bool)>,
}

#[pymethods]
impl Call {
    /// The positions of the arguments that it changes.
    #[getter]
    fn mutated(&self) -> Vec<usize> {
        self.planned.program.mutated.clone()
    }

    #[getter]
    fn launches(&self) -> Vec<Launch> {
        let argument = |it: &Argument| {
            (if matches!(it, Argument::Bits32(_)) { 4 } else { 8 }, matches!(it, Argument::Buffer(_)))
        };
        let launch = |it: &recanon_native::Launch| Launch {
            source: it.source.clone(),
            blocks: it.blocks,
            threads: it.threads,
            arguments: it.arguments.iter().map(argument).collect(),
        };
        self.planned.program.launches.iter().map(launch).collect()
    }

    /// Now and not in its first run. Says whether nothing had to be compiled.
    fn compile(&self, py: Python) -> PyResult<bool> {
        self.target.get().load(py, self.planned.program.launches.iter().collect(), until_a_signal)
    }

    /// The outputs. An index out of range raises on the CPU; on a GPU it ends the CUDA context, as in PyTorch.
    #[pyo3(signature = (*, seed = None, allocate = None, emulate = None))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        seed: Option<u64>,
        allocate: Option<Bound<'py, PyAny>>,
        emulate: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.start(py, seed, &Hooks { allocate, emulate })
    }
}

/// For each of a program's buffers, its address and the tensor that keeps it alive.
struct Memory<'py> {
    addresses: Vec<u64>,
    owners: Vec<Option<Bound<'py, PyAny>>>,
}

impl<'py> Memory<'py> {
    fn hold(&mut self, buffer: usize, owner: Bound<'py, PyAny>) -> PyResult<()> {
        (self.addresses[buffer], self.owners[buffer]) = (address_of(&owner)?, Some(owner));
        Ok(())
    }
}

impl Call {
    pub(crate) fn new(
        target: Py<Target>,
        planned: Arc<Planned>,
        arguments: Bound<PyTuple>,
        addresses: Vec<u64>,
    ) -> Call {
        Call { target, planned, arguments: arguments.unbind(), addresses, is_on_target: false }
    }

    fn argument<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyAny>> {
        self.arguments.bind(py).get_item(position)
    }

    pub(crate) fn check_places(&self, py: Python) -> PyResult<()> {
        for buffer in self.planned.program.buffers.iter().filter(|_| !self.is_on_target) {
            let &Buffer::Input(position) = buffer else { continue };
            let tensor = &self.argument(py, position)?;
            self.target.get().expect_here(position, tensor)?;
            if self.addresses[position] == 0 && tensor.call_method0("numel")?.is_truthy()? {
                return Err(refused("a tensor has no memory"));
            }
        }
        Ok(())
    }

    pub(crate) fn start<'py>(
        &self,
        py: Python<'py>,
        seed: Option<u64>,
        hooks: &Hooks<'py>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let (torch, planned, fault) = (Torch::get(py)?, &*self.planned, AtomicU32::new(0));
        self.check_places(py)?;
        let mut memory = self.memory(py, &fault, hooks)?;
        let seed =
            if planned.takes_seed && seed.is_none() { torch.draw_seed(py)? } else { seed.unwrap_or(0) };
        self.launch(py, &mut memory, seed, hooks)?;
        if !planned.program.mutated.is_empty() {
            let changed = planned.program.mutated.iter().map(|&at| self.argument(py, at));
            let changed = PyList::new(py, changed.collect::<PyResult<Vec<_>>>()?)?;
            torch.increment_version.call1(py, (changed,))?;
        }
        let place = planned.program.buffers.iter().position(|it| *it == Buffer::Fault);
        let code = match place.and_then(|at| memory.owners[at].as_ref()) {
            Some(word) => word.call_method0("max")?.call_method0("item")?.extract()?,
            None => fault.load(Ordering::Relaxed),
        };
        if code == Fault::Division as u32 {
            return Err(PyRuntimeError::new_err("ZeroDivisionError: an integer is divided by zero"));
        } else if code != 0 {
            return Err(PyIndexError::new_err("an index is out of range"));
        }
        let output = |(output, how): (&Output, &Return)| match output {
            Output::Tensor { buffer, layout } => match (&memory.owners[*buffer], how) {
                (Some(owner), Return::Itself) if hooks.allocate.is_none() => Ok(owner.clone()),
                (Some(owner), Return::Part([shape, strides])) if torch.dtype_of(owner)? == layout.dtype() => {
                    let before = (address_of(owner)? - memory.addresses[*buffer]) / layout.dtype().size();
                    torch.reinterpret.bind(py).call1((owner, shape, strides, layout.offset() - before))
                }
                (Some(owner), _) => self.view(owner, memory.addresses[*buffer], layout),
                (None, _) => unreachable!("an output's buffer is kept"),
            },
            Output::Constant(value) => constant(py, value),
            other => unreachable!("{other:?} is no value of Python's"),
        };
        planned.program.outputs.iter().zip(&planned.returns).map(output).collect()
    }

    /// Without the buffers that the launches make.
    fn memory<'py>(&self, py: Python<'py>, fault: &AtomicU32, hooks: &Hooks<'py>) -> PyResult<Memory<'py>> {
        let (target, buffers) = (self.target.get(), &self.planned.program.buffers);
        let mut memory = Memory { addresses: vec![0; buffers.len()], owners: vec![None; buffers.len()] };
        for (at, buffer) in buffers.iter().enumerate() {
            match (buffer, &hooks.allocate) {
                (&Buffer::Input(position), _) => {
                    (memory.addresses[at], memory.owners[at]) =
                        (self.addresses[position], Some(self.argument(py, position)?));
                }
                (Buffer::Fault, Some(allocate)) => {
                    memory.hold(at, allocate.call1((4,))?.call_method0("zero_")?)?
                }
                (Buffer::Fault, None) if target.gpu.is_none() => {
                    memory.addresses[at] = fault.as_ptr().expose_provenance() as u64
                }
                _ => {}
            }
        }
        Ok(memory)
    }

    /// A buffer lives from the first launch that uses it to the last. PyTorch gives it out again in the stream's order.
    fn launch<'py>(
        &self,
        py: Python<'py>,
        memory: &mut Memory<'py>,
        seed: u64,
        hooks: &Hooks<'py>,
    ) -> PyResult<()> {
        let (torch, target, planned) = (Torch::get(py)?, self.target.get(), &*self.planned);
        let entries = if hooks.emulate.is_none() { planned.entries(py, target)? } else { &[] };
        let (allocator, stream) = (
            torch.allocator(py, target.gpu)?,
            target.gpu.map(|it| torch.current_stream(py, it)).transpose()?,
        );
        for (place, births) in planned.births.iter().enumerate() {
            for fresh in births {
                let owner = match &hooks.allocate {
                    Some(allocate) => allocate.call1((fresh.bytes,)),
                    None => allocator.call1(fresh.form.bind(py)),
                };
                memory.hold(fresh.buffer, owner?)?;
            }
            let (Some(launch), addresses) = (planned.program.launches.get(place), &memory.addresses) else {
                break;
            };
            // SAFETY: the program was planned for the layouts of these arguments, which lie on its device. They and the
            // other buffers are held until it has ended, or on a GPU until it is in their stream.
            let start =
                || unsafe { entries[place].start(launch, place > 0, (addresses, seed), stream.unwrap_or(0)) };
            match &hooks.emulate {
                Some(emulate) => drop(emulate.call1((place, launch.words(addresses, seed)))?),
                None if planned.is_brief && stream.is_none() => start().map_err(failed)?,
                None => py.detach(start).map_err(failed)?,
            }
            planned.deaths[place].iter().for_each(|&buffer| memory.owners[buffer] = None);
        }
        Ok(())
    }

    /// Of the buffer at `address`.
    fn view<'py>(
        &self,
        owner: &Bound<'py, PyAny>,
        address: u64,
        layout: &TensorSpec,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, dtype, shape, strides) = (owner.py(), layout.dtype(), layout.shape(), layout.strides());
        let (torch, bytes) = (Torch::get(py)?, span(dtype, shape, strides));
        let allocator = torch.allocator(py, self.target.get().gpu)?;
        let tuple = |numbers: &[u64]| PyTuple::new(py, numbers);
        if bytes == 0 {
            return allocator.call1((tuple(shape)?, tuple(strides)?, torch.dtype(dtype)?));
        }
        // Inputs that overlap may have storages of their own, and the owner's need not hold all of the view.
        for holder in [owner.clone()].into_iter().chain(self.arguments.bind(py)) {
            let Ok(storage) = holder.call_method0("untyped_storage") else { continue };
            let start = (address + layout.offset() * dtype.size()).checked_sub(address_of(&storage)?);
            let size: u64 = storage.call_method0("nbytes")?.extract()?;
            if let Some(start) = start.filter(|start| start + bytes <= size) {
                let view = allocator.call1(((0,), (1,), torch.dtype(dtype)?))?;
                return view.call_method1("set_", (storage, start / dtype.size(), shape, strides));
            }
        }
        Err(PyValueError::new_err("an output lies outside its buffer"))
    }
}

fn constant<'py>(py: Python<'py>, value: &Arg) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Arg::Scalar(Scalar::Bool(it)) => it.into_bound_py_any(py),
        Arg::Scalar(Scalar::Int(it)) => it.into_bound_py_any(py),
        Arg::Scalar(Scalar::Float(it)) => it.into_bound_py_any(py),
        Arg::List(items) => {
            items.iter().map(|it| constant(py, it)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        _ => Ok(py.None().into_bound(py)),
    }
}
