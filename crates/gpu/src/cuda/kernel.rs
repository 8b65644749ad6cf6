//! A kernel from PTX text or a CUBIN, and one launch of it.

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use cust::context::{Context, CurrentContext};
use cust::stream::Stream;
use cust::sys::{self, CUfunction_attribute, CUjit_option};

use super::early;
use super::status::Doing;
use crate::Error;

/// What a kernel may have without asking.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// A loaded kernel.
#[derive(Debug)]
pub struct Kernel {
    module: sys::CUmodule,
    function: sys::CUfunction,
    shared_bytes: u32,
    context: Context,
}

/// How the driver assembles PTX, where it is not to choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    /// As `ptxas --opt-level`.
    pub level: Option<u32>,
    /// As `ptxas --maxrregcount`.
    pub max_registers: Option<u32>,
}

/// What a kernel takes of a multiprocessor.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// For each thread.
    pub registers: u32,
    /// For each thread: what does not fit in them.
    pub local_bytes: u32,
    /// For each block, without what is dynamic.
    pub shared_bytes: u32,
}

/// The bits of one `.param`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parameter {
    /// One byte.
    B8(u8),
    /// Two bytes.
    B16(u16),
    /// Four bytes.
    B32(u32),
    /// Eight bytes: also a device address.
    B64(u64),
}

/// A kernel with its launch shape and parameters.
#[derive(Debug)]
pub struct KernelCall<'a> {
    kernel: &'a Kernel,
    grid: [u32; 3],
    block: [u32; 3],
    parameters: Vec<u8>,
    is_early: bool,
}

// SAFETY: the driver's handles may be used from any thread in which their context is current.
unsafe impl Send for Kernel {}
// SAFETY: the same, and only an owner changes them.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// `context` must be current.
    pub(super) fn load(context: Context, ptx: &str, tuning: Tuning, name: &str) -> Result<Kernel, Error> {
        let refused = |cause: String| Error::Cuda { action: "compile the PTX", cause };
        let [ptx, name] =
            [ptx, name].map(|text| CString::new(text).map_err(|error| refused(error.to_string())));
        let (ptx, name, mut log, mut module) = (ptx?, name?, [0_u8; 1024], ptr::null_mut());
        // The driver takes bytes that start otherwise for a binary image, whose header says how far to read.
        if !ptx.as_bytes().trim_ascii_start().starts_with(b"/")
            && !ptx.as_bytes().trim_ascii_start().starts_with(b".")
        {
            return Err(refused("it is not PTX text".into()));
        }
        let mut options =
            vec![CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = vec![log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
        for (option, value) in [
            (CUjit_option::CU_JIT_OPTIMIZATION_LEVEL, tuning.level),
            (CUjit_option::CU_JIT_MAX_REGISTERS, tuning.max_registers),
        ] {
            options.extend(value.map(|_| option));
            values.extend(value.map(|value| ptr::without_provenance_mut(value as usize)));
        }
        // SAFETY: the text ends in a zero, each option has its value, and the log is longer than the size given for it.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &mut module,
                ptx.as_ptr().cast(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        status.doing("compile the PTX").map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            log.lines().next().map_or(error, |line| refused(line.into()))
        })?;
        Kernel::of_module(context, module, &name)
    }

    /// # Safety
    /// `cubin` must be a whole image, and `context` current.
    pub(super) unsafe fn load_cubin(context: Context, cubin: &[u8], name: &CStr) -> Result<Kernel, Error> {
        // The driver reads the headers in place, so they must be aligned.
        let (image, mut module) = (bytemuck::pod_collect_to_vec::<u8, u128>(cubin), ptr::null_mut());
        // SAFETY: the image is as long as its headers say, and the driver copies it.
        unsafe { sys::cuModuleLoadData(&mut module, image.as_ptr().cast()) }.doing("load the CUBIN")?;
        Kernel::of_module(context, module, name)
    }

    /// Takes over `module`, which must be loaded.
    fn of_module(context: Context, module: sys::CUmodule, name: &CStr) -> Result<Kernel, Error> {
        let mut kernel = Kernel { module, function: ptr::null_mut(), shared_bytes: 0, context };
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe { sys::cuModuleGetFunction(&mut kernel.function, module, name.as_ptr()) }
            .doing("find the kernel")?;
        Ok(kernel)
    }

    pub(super) fn allow_wide_clusters(&self) -> Result<(), Error> {
        // SAFETY: the function is loaded.
        unsafe { super::clusters::allow_wide(self.function) }.doing("allow the kernel wide clusters")
    }

    /// What it takes of a multiprocessor.
    ///
    /// # Errors
    /// If the device fails.
    pub fn resources(&self) -> Result<Resources, Error> {
        use CUfunction_attribute::*;
        CurrentContext::set_current(&self.context).doing("enter the context")?;
        let ask = |attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the driver writes one integer.
            let status = unsafe { sys::cuFuncGetAttribute(&mut value, attribute, self.function) };
            status.doing("ask about the kernel").map(|_| value.unsigned_abs())
        };
        Ok(Resources {
            registers: ask(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            local_bytes: ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            shared_bytes: ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        })
    }

    /// The kernel, which is to get so much dynamic shared memory.
    ///
    /// # Errors
    /// If the GPU has less.
    pub fn with_shared_bytes(mut self, shared_bytes: u32) -> Result<Kernel, Error> {
        self.shared_bytes = shared_bytes;
        if shared_bytes > DEFAULT_SHARED_BYTES {
            CurrentContext::set_current(&self.context).doing("enter the context")?;
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded. The driver checks the size.
            unsafe {
                sys::cuFuncSetAttribute(self.function, limit, shared_bytes.try_into().unwrap_or(i32::MAX))
            }
            .doing("give the kernel its shared memory")?;
        }
        Ok(self)
    }

    /// A launch of `grid` blocks of `block` threads, with one parameter for each of the entry's.
    pub fn call(&self, grid: [u32; 3], block: [u32; 3], parameters: &[Parameter]) -> KernelCall<'_> {
        KernelCall { kernel: self, grid, block, parameters: packed(parameters), is_early: false }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if CurrentContext::set_current(&self.context).is_ok() {
            // SAFETY: the module is loaded, and every launch from it has been waited for.
            unsafe { sys::cuModuleUnload(self.module) };
        }
    }
}

/// Each at a multiple of its size, as PTX lays them out.
fn packed(parameters: &[Parameter]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &parameter in parameters {
        let (bits, size) = match parameter {
            Parameter::B8(bits) => (bits.into(), 1),
            Parameter::B16(bits) => (bits.into(), 2),
            Parameter::B32(bits) => (bits.into(), 4),
            Parameter::B64(bits) => (bits, 8),
        };
        bytes.resize(bytes.len().next_multiple_of(size), 0);
        bytes.extend_from_slice(&u64::to_le_bytes(bits)[..size]);
    }
    bytes
}

impl KernelCall<'_> {
    /// The call, which the GPU may start before the kernel ahead of it has ended, if it [can](crate::Gpu::starts_early).
    /// Its code must wait for that kernel with `griddepcontrol.wait`.
    #[must_use]
    pub fn early(self, is_early: bool) -> Self {
        KernelCall { is_early, ..self }
    }

    pub(super) fn start(&self, stream: &Stream) -> Result<(), Error> {
        self.start_on(stream.as_inner())
    }

    pub(super) fn start_on(&self, stream: sys::CUstream) -> Result<(), Error> {
        let (Kernel { function, shared_bytes, .. }, [x, y, z], block) = (self.kernel, self.grid, self.block);
        if self.grid.contains(&0) {
            return Ok(());
        }
        let mut size = self.parameters.len();
        // The driver's markers: 1 stands before the buffer, 2 before its size, and 0 at the end.
        let marker = ptr::without_provenance_mut::<c_void>;
        let mut extra = [
            marker(1),
            self.parameters.as_ptr().cast_mut().cast(),
            marker(2),
            (&raw mut size).cast(),
            marker(0),
        ];
        let extra = if size == 0 { ptr::null_mut() } else { extra.as_mut_ptr() };
        if self.is_early {
            // SAFETY: as below.
            return unsafe { early::launch(*function, self.grid, block, *shared_bytes, stream, extra) }
                .doing("launch the kernel");
        }
        // SAFETY: the driver copies the buffer, and no more of it than its size. Whatever the kernel does, it
        // reaches only device memory, of which Rust assumes nothing.
        unsafe {
            sys::cuLaunchKernel(
                *function,
                x,
                y,
                z,
                block[0],
                block[1],
                block[2],
                *shared_bytes,
                stream,
                ptr::null_mut(),
                extra,
            )
        }
        .doing("launch the kernel")
    }
}

#[cfg(test)]
mod tests {
    use super::Parameter::*;

    #[test]
    fn parameters_are_laid_out_as_a_c_struct() {
        let bytes = super::packed(&[B8(1), B16(0x0302), B8(4), B32(5), B64(6)]);
        assert_eq!(bytes, [1, 0, 2, 3, 4, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0]);
    }
}
