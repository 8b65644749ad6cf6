//! Kernels as source. The printers decide nothing.

mod c;
mod cuda;
mod prelude;
mod syntax;

use recanon_schedule::Target;

use crate::kernel::Kernel;

impl Kernel {
    /// A whole translation unit. The kernel must be one for `target`.
    pub fn source(&self, target: Target) -> String {
        match target {
            Target::Cuda => syntax::unit(self, &cuda::Cuda),
            Target::Cpu => syntax::unit(self, &c::C),
        }
    }
}
