use std::fmt;
use std::io::Write;
use std::ops::Range;

use recanon_ir::{InputSpec, TensorSpec};

use crate::plan::Plan;
use crate::pool::Pool;
use crate::{DevicePointer, ElementType, Error, SharedMemory, export, host_memory, layout};

/// The generated tensors of one point, in the memory of the [`Engine`](crate::Engine) that made them.
///
/// A tensor is named by its position among all the parameters, shapes and scalars included.
pub struct Tensors<'a> {
    pool: &'a dyn Pool,
    start: u64,
    plan: Plan<'a>,
}

impl<'a> Tensors<'a> {
    pub(crate) fn new(pool: &'a dyn Pool, start: u64, plan: Plan<'a>) -> Tensors<'a> {
        Tensors { pool, start, plan }
    }

    /// The bytes of storage under the tensors: gaps count, and an alias group counts once.
    pub fn bytes(&self) -> u64 {
        self.plan.bytes()
    }

    /// The address of a tensor's first element, as `data_ptr()` gives it in PyTorch; 0 if it has none.
    ///
    /// On a GPU this is a device pointer, into storage aligned to 256 bytes. On the CPU it is a host pointer,
    /// for reading only, into storage aligned to 16. It is valid for as long as `self` is.
    ///
    /// # Errors
    /// If there is no tensor at `position`.
    pub fn address(&self, position: usize) -> Result<u64, Error> {
        let extent = layout::extent(self.spec(position)?);
        Ok(if extent.is_empty() {
            0
        } else {
            self.pool.address() + self.storage_start(position) + extent.start
        })
    }

    /// As [`Tensors::address`], less the tensor's offset: where its storage starts.
    ///
    /// Kernels may write there, unless the engine is [`Engine::cpu`](crate::Engine::cpu).
    ///
    /// # Errors
    /// If there is no tensor at `position`.
    pub fn storage_address(&self, position: usize) -> Result<u64, Error> {
        Ok(self.address(position)? - layout::extent(self.spec(position)?).start)
    }

    /// How another process can map these tensors, and for each parameter the byte there at which its storage starts.
    /// That process may change them, but only while this one does not use `self`.
    ///
    /// # Errors
    /// If the engine is [`Engine::cpu`](crate::Engine::cpu), or the driver refuses.
    pub fn share(&self) -> Result<(SharedMemory, Vec<u64>), Error> {
        Ok((self.pool.share()?, self.plan.starts.iter().map(|start| self.start + start).collect()))
    }

    /// As [`Tensors::address`], checked to be on a GPU and to point at elements of type `T`.
    ///
    /// # Errors
    /// If there is no tensor at `position`, it has another type, or the engine is the CPU's.
    pub fn device_pointer<T: ElementType>(&self, position: usize) -> Result<DevicePointer<'_, T>, Error> {
        let actual = self.spec(position)?.dtype();
        if actual != T::DTYPE {
            return Err(Error::WrongType { position, actual, requested: T::DTYPE });
        }
        if !self.pool.is_gpu() {
            return Err(Error::NotOnGpu);
        }
        self.address(position).map(DevicePointer::new)
    }

    /// Copies a tensor to the host by logical value: little-endian elements in row-major order, with no gaps.
    ///
    /// # Errors
    /// If there is no tensor at `position`, the copy does not fit in host memory, or the device fails.
    pub fn read(&self, position: usize) -> Result<Vec<u8>, Error> {
        self.read_view(position, self.spec(position)?)
    }

    /// As [`Tensors::read`], for any view of the storage of the tensor at `position`.
    ///
    /// # Errors
    /// As [`Tensors::read`], or if the view reaches beyond that storage.
    pub fn read_view(&self, position: usize, view: &TensorSpec) -> Result<Vec<u8>, Error> {
        let own = self.spec(position)?;
        let shared = own.alias_group.map(|group| self.plan.inputs.alias_group_bytes()[group]);
        let bytes = shared.filter(|_| own.element_count() > 0).unwrap_or(layout::extent(own).end);
        if layout::extent(view).end > bytes {
            return Err(Error::DataLength(position));
        }
        let storage = self.storage_start(position);
        export::read_logical(view, |extent| self.pool.read(storage + extent.start..storage + extent.end))
    }

    /// Writes every tensor by logical value, named `arg<position>`, holding one at a time in host memory.
    ///
    /// The format has no complex128, so such a tensor is written as `torch.view_as_real` shows it.
    ///
    /// # Errors
    /// As [`Tensors::read`], or if `out` fails.
    pub fn write_safetensors(&self, out: impl Write) -> Result<(), Error> {
        self.write_named_safetensors(|position| format!("arg{position}"), out)
    }

    /// As [`Tensors::write_safetensors`], with the name that `name` gives each position.
    ///
    /// # Errors
    /// As [`Tensors::read`], or if `out` fails.
    pub fn write_named_safetensors(
        &self,
        name: impl Fn(usize) -> String,
        out: impl Write,
    ) -> Result<(), Error> {
        export::write_safetensors(self.plan.inputs.tensors(), name, |position| self.read(position), out)
    }

    /// The device addresses from a tensor's first element to its last.
    pub(crate) fn device_extent(&self, position: usize) -> Result<Range<u64>, Error> {
        let (start, extent) = (self.address(position)?, layout::extent(self.spec(position)?));
        if self.pool.is_gpu() { Ok(start..start + (extent.end - extent.start)) } else { Err(Error::NotOnGpu) }
    }

    /// The tensor's extent as it would be with the values of `source`, a view of `storage` of the same type.
    pub(crate) fn extent_with(
        &self,
        position: usize,
        source: &TensorSpec,
        storage: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let (tensor, from) = (self.spec(position)?, layout::extent(source));
        let fits = source.shape() == tensor.shape() && source.dtype().size() == tensor.dtype().size();
        let stored = storage.get(from.start as usize..from.end as usize).filter(|_| fits);
        let stored = stored.ok_or(Error::DataLength(position))?;
        let mut logical = host_memory::zeroed(layout::logical_bytes(source))?;
        layout::gather(source, stored, &mut logical);
        if tensor.is_contiguous() {
            return Ok(logical);
        }
        let (start, extent) = (self.storage_start(position), layout::extent(tensor));
        let mut bytes = self.pool.read(start + extent.start..start + extent.end)?;
        layout::scatter(tensor, &logical, &mut bytes);
        Ok(bytes)
    }

    fn spec(&self, position: usize) -> Result<&TensorSpec, Error> {
        self.plan
            .inputs
            .specs()
            .get(position)
            .and_then(InputSpec::as_tensor)
            .ok_or(Error::NotATensor(position))
    }

    fn storage_start(&self, position: usize) -> u64 {
        self.start + self.plan.starts[position]
    }
}

impl fmt::Debug for Tensors<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensors")
            .field("device", &self.pool.device_name())
            .field("bytes", &self.bytes())
            .finish()
    }
}
