/// The device whose eager kernels say what is right. PyTorch rounds a few operators differently on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eager {
    /// As on the CPU.
    Cpu,
    /// As on a GPU.
    Cuda,
}
