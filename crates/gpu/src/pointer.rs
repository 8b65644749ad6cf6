//! Device pointers that carry their element type and cannot outlive their tensor.

use std::fmt;
use std::marker::PhantomData;

use half::{bf16, f16};
use recanon_ir::DType;

/// A tensor's first element in GPU memory, from [`Tensors::device_pointer`](crate::Tensors::device_pointer).
///
/// It has the layout of a `CUdeviceptr`, so it can be passed as a kernel's argument. Kernels may write
/// through it. The memory belongs to the engine, in the primary context of its GPU.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct DevicePointer<'a, T> {
    address: u64,
    elements: PhantomData<&'a [T]>,
}

impl<T> DevicePointer<'_, T> {
    pub(crate) fn new(address: u64) -> Self {
        DevicePointer { address, elements: PhantomData }
    }

    /// The `CUdeviceptr`; 0 if the tensor has no elements.
    pub fn as_raw(&self) -> u64 {
        self.address
    }
}

impl<T: ElementType> fmt::Debug for DevicePointer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePointer<{}>({:#x})", T::DTYPE, self.address)
    }
}

/// A Rust type that has the layout of one dtype's elements. A complex number is an array of its two parts.
///
/// The fp8 types have none: use [`Tensors::address`](crate::Tensors::address) for them.
pub trait ElementType: Copy + sealed::Sealed {
    /// That dtype.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! element_types {
    ($($type:ty => $dtype:ident),* $(,)?) => {$(
        impl sealed::Sealed for $type {}

        impl ElementType for $type {
            const DTYPE: DType = DType::$dtype;
        }

        const _: () = assert!(size_of::<$type>() as u64 == DType::$dtype.size());
    )*};
}

element_types! {
    bool => Bool,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    i8 => I8, i16 => I16, i32 => I32, i64 => I64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64,
    [f32; 2] => C64, [f64; 2] => C128,
}
