//! The compiler from the outside. Its results are compared with PyTorch's in `tests/test_native_*.py`.

mod graphs;
mod passes;
mod planner;
mod plans;
