//! The extension behind `@recanon.native` and the backend: it plans, compiles and launches graphs on PyTorch's tensors.
//!
//! It knows PyTorch only through Python, and Python through its stable ABI, so one build serves all their releases. The
//! `recanon` command carries it, and `python/recanon/_native/extension.pyi` has its types.

mod call;
mod error;
mod familiar;
mod graph;
mod layout;
mod planned;
mod target;
mod torch;

#[pyo3::pymodule]
mod extension {
    use pyo3::prelude::*;
    use recanon_ir::{Op, Operator};

    #[pymodule_export]
    use crate::call::Call;
    #[pymodule_export]
    use crate::graph::{Graph, prepare};
    #[pymodule_export]
    use crate::layout::{Sharing, alias_groups};
    #[pymodule_export]
    use crate::target::Target;

    /// The overloads that are worth fusing. PyTorch's own sorts and scans are quicker, and it alone knows what `empty` is for.
    #[pyfunction]
    fn operators() -> Vec<&'static str> {
        use Operator::*;
        let is_fused = |it: &&Operator| {
            matches!(
                it,
                Pointwise(_)
                    | View(_)
                    | Copying(_)
                    | Assembly(_)
                    | Factory(_)
                    | Indexing(_)
                    | Pooling(_)
                    | Reduction(_)
            ) && !it.definition().is_uninitialised
        };
        let overloads = Operator::ALL.iter().filter(is_fused).flat_map(|it| it.definition().overloads);
        overloads.copied().filter(|name| Op::torch(name).has_shape_rule()).collect()
    }

    /// Must be called first, with the package's types of error.
    #[pyfunction]
    fn start(python: std::path::PathBuf, failed: Py<pyo3::types::PyType>, refused: Py<pyo3::types::PyType>) {
        _ = recanon_gpu::places::HOST_PYTHON.set(python);
        _ = crate::error::TYPES.set(crate::error::Types { failed, refused });
    }
}
