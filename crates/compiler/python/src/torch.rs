//! What is needed of PyTorch, looked up once.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use recanon_ir::DType;

use crate::error::refused;

pub(crate) struct Torch {
    pub(crate) module: Py<PyModule>,
    pub(crate) tensor: Py<PyAny>,
    pub(crate) increment_version: Py<PyAny>,
    /// Takes a tensor, a shape, strides and a further offset. Autograd does not know its result for a view.
    pub(crate) reinterpret: Py<PyAny>,
    /// Dynamo's class of guards on tensors.
    pub(crate) guards: Py<PyAny>,
    /// For the CPU and for the current GPU. Inductor's code calls them too, since they skip the dispatcher.
    empty_strided: [Py<PyAny>; 2],
    dtypes: Vec<(DType, Py<PyAny>)>,
}

impl Torch {
    pub(crate) fn get(py: Python<'_>) -> PyResult<&'static Torch> {
        static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
        TORCH.get_or_try_init(py, || {
            let module = py.import("torch")?;
            let find = |path: &str| {
                path.split('.')
                    .try_fold(module.clone().into_any(), |it, name| it.getattr(name))
                    .map(Bound::unbind)
            };
            Ok(Torch {
                tensor: find("Tensor")?,
                increment_version: find("autograd.graph.increment_version")?,
                reinterpret: find("_C._dynamo.guards._reinterpret_tensor")?,
                guards: find("_C._dynamo.guards.TensorGuards")?,
                empty_strided: [
                    find("_C._dynamo.guards._empty_strided_cpu")?,
                    find("_C._dynamo.guards._empty_strided_cuda")?,
                ],
                dtypes: DType::ALL.iter().filter_map(|&it| Some((it, find(it.torch_name()).ok()?))).collect(),
                module: module.unbind(),
            })
        })
    }

    pub(crate) fn dtype_of(&self, tensor: &Bound<PyAny>) -> PyResult<DType> {
        let theirs = tensor.getattr(intern!(tensor.py(), "dtype"))?;
        let known = self.dtypes.iter().find(|(_, it)| it.is(&theirs));
        known.map(|(ours, _)| *ours).ok_or_else(|| refused(format!("{theirs} is not supported")))
    }

    pub(crate) fn dtype(&self, ours: DType) -> PyResult<&Py<PyAny>> {
        let known = self.dtypes.iter().find(|(it, _)| *it == ours);
        known.map(|(_, theirs)| theirs).ok_or_else(|| refused(format!("this PyTorch has no {ours}")))
    }

    /// It takes a shape, strides and a dtype.
    pub(crate) fn allocator<'py>(&self, py: Python<'py>, gpu: Option<u32>) -> PyResult<Bound<'py, PyAny>> {
        let Some(ordinal) = gpu else { return Ok(self.empty_strided[0].bind(py).clone()) };
        if self.internals(py)?.call_method0(intern!(py, "_cuda_getDevice"))?.extract::<u32>()? == ordinal {
            return Ok(self.empty_strided[1].bind(py).clone());
        }
        let scope = PyDict::new(py);
        scope.set_item("make", self.module.getattr(py, "empty_strided")?)?;
        scope.set_item("gpu", ordinal)?;
        py.eval(
            c"lambda shape, strides, dtype: make(shape, strides, dtype=dtype, device=gpu)",
            Some(&scope),
            None,
        )
    }

    pub(crate) fn current_stream(&self, py: Python, ordinal: u32) -> PyResult<usize> {
        self.internals(py)?.call_method1(intern!(py, "_cuda_getCurrentRawStream"), (ordinal,))?.extract()
    }

    /// From the CPU's generator.
    pub(crate) fn draw_seed(&self, py: Python) -> PyResult<u64> {
        let options = PyDict::new(py);
        options.set_item("device", "cpu")?;
        self.module
            .bind(py)
            .call_method("randint", (i64::MAX, ()), Some(&options))?
            .call_method0("item")?
            .extract()
    }

    fn internals<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.module.bind(py).getattr(intern!(py, "_C"))
    }
}

pub(crate) fn address_of(tensor_or_storage: &Bound<PyAny>) -> PyResult<u64> {
    tensor_or_storage.call_method0(intern!(tensor_or_storage.py(), "data_ptr"))?.extract()
}
