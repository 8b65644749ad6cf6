//! Knows arguments again by Dynamo's guards, which is several times as quick as describing them.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};

use crate::layout::{ALIGNMENT, Argument, Layouts, Sharing, span};
use crate::planned::Planned;
use crate::torch::{Torch, address_of};

/// Arguments whose tensors are aligned and apart, and their program.
pub(crate) struct Familiar {
    pub(crate) planned: Arc<Planned>,
    /// Takes the tensors, and says whether they have the same types, devices, shapes and strides.
    check: Py<PyAny>,
    /// The position of each tensor, and the bytes that it spans.
    tensors: Vec<(usize, u64)>,
    others: Vec<(usize, Argument)>,
}

impl Familiar {
    /// `layouts` must be those of `values`.
    pub(crate) fn new(
        py: Python,
        values: &[Bound<PyAny>],
        layouts: &Layouts,
        planned: Arc<Planned>,
    ) -> PyResult<Option<Familiar>> {
        let (mut tensors, mut others) = (Vec::new(), Vec::new());
        for (position, argument) in layouts.arguments.iter().enumerate() {
            match argument {
                Argument::Tensor(it) if it.offset > 0 || it.group.is_some() => return Ok(None),
                Argument::Tensor(it) => tensors.push((position, span(it.dtype, &it.shape, &it.strides))),
                other => others.push((position, other.clone())),
            }
        }
        let options = ["dynamic_dims_sizes", "dynamic_dims_strides"].map(|name| (name, py.None()));
        let given = PyTuple::new(py, tensors.iter().map(|it| &values[it.0]))?;
        let guards = Torch::get(py)?.guards.call(py, given, Some(&options.into_py_dict(py)?))?;
        Ok(Some(Familiar { planned, check: guards.getattr(py, "check")?, tensors, others }))
    }

    /// As [`Layouts::of`] gives them, if `values` are such arguments.
    pub(crate) fn addresses(&self, values: &Bound<PyTuple>, sharing: Sharing) -> PyResult<Option<Vec<u64>>> {
        if values.len() != self.tensors.len() + self.others.len() || !self.are_alike(values)? {
            return Ok(None);
        }
        let mut addresses = vec![0; values.len()];
        for &(position, _) in self.tensors.iter().filter(|it| it.1 > 0) {
            addresses[position] = address_of(&*values.get_borrowed_item(position)?)?;
            if addresses[position] == 0 || u128::from(addresses[position]) % ALIGNMENT != 0 {
                return Ok(None);
            }
        }
        Ok((sharing == Sharing::Nothing || self.are_apart(&addresses)).then_some(addresses))
    }

    fn are_alike(&self, values: &Bound<PyTuple>) -> PyResult<bool> {
        let (py, check) = (values.py(), self.check.bind(values.py()));
        if self.others.is_empty() {
            return check.call1(values)?.is_truthy();
        }
        let (torch, values) = (Torch::get(py)?, Vec::from_iter(values));
        let is_same =
            |(at, known): &(usize, Argument)| Argument::of(&values[*at], torch).is_ok_and(|it| it == *known);
        Ok(self.others.iter().all(is_same)
            && check.call1(PyTuple::new(py, self.tensors.iter().map(|it| &values[it.0]))?)?.is_truthy()?)
    }

    fn are_apart(&self, addresses: &[u64]) -> bool {
        let mut reaches = Vec::from_iter(self.tensors.iter().map(|&(at, bytes)| (addresses[at], bytes)));
        reaches.sort_unstable();
        reaches.is_sorted_by(|early, late| early.0 + early.1 <= late.0)
    }
}
