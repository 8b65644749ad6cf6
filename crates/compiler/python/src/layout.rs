//! Describes arguments to the compiler: their layouts, their alignment, and which of them overlap.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyTuple};
use recanon_ir::{DType, InputSpec, Inputs, Scalar, SpecError, TensorSpec};

use crate::error::refused;
use crate::torch::{Torch, address_of};

pub(crate) const ALIGNMENT: u128 = 16;

/// What a graph must know of the memory that its inputs share.
#[pyclass(frozen, from_py_object, rename_all = "UPPERCASE")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    /// It writes to none.
    Nothing,
    /// Where their elements overlap.
    Elements,
    /// It may reach outside them, by offsets from the start of their storage.
    Storages,
}

/// Equal for arguments on which one program runs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Layouts {
    pub(crate) arguments: Vec<Argument>,
    group_bytes: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    Tensor(Tensor),
    Sizes(Vec<i64>),
    Number(Scalar),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Tensor {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<u64>,
    pub(crate) strides: Vec<u64>,
    /// In elements, from an aligned address.
    pub(crate) offset: u64,
    pub(crate) group: Option<usize>,
}

/// The bytes that a graph may touch by way of one tensor. Addresses are wide enough to give meta storages their own.
struct Reach {
    start: u128,
    end: u128,
    first_element: u128,
    position: usize,
}

/// The bytes from a tensor's first element to the end of its last.
pub(crate) fn span(dtype: DType, shape: &[u64], strides: &[u64]) -> u64 {
    let last = || shape.iter().zip(strides).map(|(size, step)| (size - 1) * step).sum::<u64>();
    if shape.contains(&0) { 0 } else { (last() + 1) * dtype.size() }
}

fn numbers(tuple: Bound<PyAny>) -> PyResult<Vec<u64>> {
    tuple.cast::<PyTuple>()?.iter_borrowed().map(|it| it.extract()).collect()
}

impl Argument {
    pub(crate) fn of(value: &Bound<PyAny>, torch: &Torch) -> PyResult<Argument> {
        let py = value.py();
        if value.is_instance(torch.tensor.bind(py))? {
            let (shape, strides) =
                (value.getattr(intern!(py, "shape"))?, value.call_method0(intern!(py, "stride"))?);
            let (dtype, shape, strides) = (torch.dtype_of(value)?, numbers(shape)?, numbers(strides)?);
            return Ok(Argument::Tensor(Tensor { dtype, shape, strides, offset: 0, group: None }));
        }
        let read = if value.is_instance_of::<PyBool>() {
            value.extract().map(Scalar::Bool).map(Argument::Number)
        } else if value.is_instance_of::<PyInt>() {
            value.extract().map(Scalar::Int).map(Argument::Number)
        } else if value.is_instance_of::<PyFloat>() {
            value.extract().map(Scalar::Float).map(Argument::Number)
        } else {
            value.extract().map(Argument::Sizes)
        };
        read.map_err(|_| refused(format!("{value:?} cannot be an argument of a kernel")))
    }
}

impl Reach {
    fn of(value: &Bound<PyAny>, position: usize, tensor: &Tensor, sharing: Sharing) -> PyResult<Reach> {
        let (py, size) = (value.py(), u128::from(tensor.dtype.size()));
        let mut first_element = u128::from(address_of(value)?);
        let mut storage = None;
        if sharing == Sharing::Storages
            || (sharing == Sharing::Elements && value.getattr(intern!(py, "is_meta"))?.is_truthy()?)
        {
            let own = value.call_method0("untyped_storage")?;
            let start = match value.getattr("is_meta")?.is_truthy()? {
                true => u128::from(own.getattr("_cdata")?.extract::<u64>()?) << 64,
                false => address_of(&own)?.into(),
            };
            first_element =
                start + u128::from(value.call_method0("storage_offset")?.extract::<u64>()?) * size;
            storage = Some((start, start + u128::from(own.call_method0("nbytes")?.extract::<u64>()?)));
        }
        if first_element % size != 0 {
            return Err(refused(format!(
                "a tensor of {} does not start at a multiple of {size} bytes",
                tensor.dtype.torch_name()
            )));
        }
        let (start, end) = match storage.filter(|_| sharing == Sharing::Storages) {
            Some((start, _)) if start % ALIGNMENT != 0 => {
                return Err(refused(format!(
                    "as_strided needs storage that starts at a multiple of {ALIGNMENT} bytes"
                )));
            }
            Some(whole) => whole,
            None => (
                first_element,
                first_element + u128::from(span(tensor.dtype, &tensor.shape, &tensor.strides)),
            ),
        };
        Ok(Reach { start, end, first_element, position })
    }
}

impl Layouts {
    /// Also gives for each argument the address from which its offset counts, or 0 if it has no element.
    pub(crate) fn of(
        values: &[Bound<PyAny>],
        sharing: Sharing,
        torch: &Torch,
    ) -> PyResult<(Layouts, Vec<u64>)> {
        let mut arguments: Vec<_> =
            values.iter().map(|it| Argument::of(it, torch)).collect::<PyResult<_>>()?;
        let mut reaches = Vec::with_capacity(values.len());
        for (position, argument) in arguments.iter().enumerate() {
            if let Argument::Tensor(tensor) = argument
                && !tensor.shape.contains(&0)
            {
                reaches.push(Reach::of(&values[position], position, tensor, sharing)?);
            }
        }
        let (mut group_bytes, mut addresses) = (Vec::new(), vec![0; values.len()]);
        for run in runs(&mut reaches, sharing) {
            let (start, end) = (run[0].start - run[0].start % ALIGNMENT, run.iter().map(|it| it.end).max());
            let group = (run.len() > 1 || sharing == Sharing::Storages).then_some(group_bytes.len());
            group_bytes.extend(group.and(end).map(|end| (end - start) as u64));
            for reach in run {
                if let Argument::Tensor(tensor) = &mut arguments[reach.position] {
                    (tensor.offset, tensor.group) =
                        ((reach.first_element - start) as u64 / tensor.dtype.size(), group);
                }
                addresses[reach.position] = start as u64;
            }
        }
        Ok((Layouts { arguments, group_bytes }, addresses))
    }

    pub(crate) fn inputs(&self) -> Result<Inputs, SpecError> {
        let spec = |argument: &Argument| match argument.clone() {
            Argument::Tensor(Tensor { dtype, shape, strides, offset, group }) => {
                let mut tensor = TensorSpec::strided(dtype, shape, strides, offset)?;
                tensor.alias_group = group;
                Ok(InputSpec::Tensor(tensor))
            }
            Argument::Sizes(sizes) => Ok(InputSpec::Shape(sizes)),
            Argument::Number(number) => Ok(InputSpec::Scalar(number)),
        };
        Inputs::new(self.arguments.iter().map(spec).collect::<Result<_, _>>()?, self.group_bytes.clone())
    }
}

/// Those that overlap, each run in the order of addresses. The runs go by position, which is the same in every call.
fn runs(reaches: &mut [Reach], sharing: Sharing) -> Vec<&[Reach]> {
    if sharing == Sharing::Nothing {
        return reaches.chunks(1).collect();
    }
    reaches.sort_unstable_by_key(|it| it.start);
    let (mut runs, mut first, mut end) = (Vec::new(), 0, 0);
    for (at, reach) in reaches.iter().enumerate() {
        end = end.max(reach.end);
        if reaches.get(at + 1).is_none_or(|next| next.start >= end) {
            runs.push(&reaches[std::mem::replace(&mut first, at + 1)..=at]);
        }
    }
    runs.sort_by_key(|run| run.iter().map(|it| it.position).min());
    runs
}

/// For each argument, a number that it has in common with those that it overlaps.
#[pyfunction]
pub(crate) fn alias_groups(py: Python, arguments: Vec<Bound<PyAny>>) -> PyResult<Vec<Option<usize>>> {
    let (layouts, _) = Layouts::of(&arguments, Sharing::Elements, Torch::get(py)?)?;
    let group = |it: &Argument| if let Argument::Tensor(tensor) = it { tensor.group } else { None };
    Ok(layouts.arguments.iter().map(group).collect())
}
