use crate::limits::{MAX_RANK, MAX_TENSOR_BYTES};
use crate::{DType, Generator};

/// Why a description of inputs was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpecError {
    /// More than [`MAX_RANK`] dimensions.
    #[error("a tensor has {0} dimensions; the limit is {MAX_RANK}")]
    TooManyDimensions(usize),
    /// More than [`MAX_TENSOR_BYTES`] bytes.
    #[error("a tensor is larger than the limit of {} GiB", MAX_TENSOR_BYTES >> 30)]
    TooLarge,
    /// Not one stride per dimension.
    #[error("a tensor has {rank} dimensions but {strides} strides")]
    StrideCount {
        /// The number of dimensions.
        rank: usize,
        /// The number of strides.
        strides: usize,
    },
    /// An input names an alias group that is missing or too small for it.
    #[error("input {input} does not fit in alias group {group}")]
    OutsideAliasGroup {
        /// The input's position.
        input: usize,
        /// The group that it names.
        group: usize,
    },
    /// The JSON is not one of the compact forms.
    #[error("{0}")]
    Malformed(String),
}

/// Where a tensor lives. Ordinals are dropped: they say only which card ran the capture.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// An NVIDIA GPU.
    #[default]
    Cuda,
    /// Host memory.
    Cpu,
    /// Any other of PyTorch's device types, by name.
    Other(Box<str>),
}

impl Device {
    /// Reads a device string such as `cuda:1`.
    pub fn from_name(name: &str) -> Device {
        match name.split_once(':').map_or(name, |(kind, _)| kind) {
            "cuda" => Device::Cuda,
            "cpu" => Device::Cpu,
            other => Device::Other(other.into()),
        }
    }

    /// PyTorch's name for the device type.
    pub fn name(&self) -> &str {
        match self {
            Device::Cuda => "cuda",
            Device::Cpu => "cpu",
            Device::Other(name) => name,
        }
    }
}

/// One input tensor: its layout and how to fill it.
///
/// The constructors check rank and size, so products of its dimensions and strides cannot overflow.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorSpec {
    dtype: DType,
    shape: Vec<u64>,
    strides: Vec<u64>,
    offset: u64,
    /// Where the tensor lived when it was captured.
    pub device: Device,
    /// How its values are drawn.
    pub generator: Option<Generator>,
    /// The buffer that it shares with other inputs: an index into [`alias_group_bytes`](crate::Inputs::alias_group_bytes).
    pub alias_group: Option<usize>,
    /// Options of the compact form that recanon passes through unread.
    pub(crate) other_options: OtherOptions,
}

/// They are notes on a tensor and do not make it another, so they never make two specs unequal.
#[derive(Clone, Debug, Default)]
pub(crate) struct OtherOptions(pub(crate) Vec<(String, serde_json::Value)>);

impl PartialEq for OtherOptions {
    fn eq(&self, _: &OtherOptions) -> bool {
        true
    }
}

impl TensorSpec {
    /// A row-major tensor.
    pub fn contiguous(dtype: DType, shape: Vec<u64>) -> Result<TensorSpec, SpecError> {
        let strides = row_major_strides(&shape);
        TensorSpec::strided(dtype, shape, strides, 0)
    }

    /// A view with any strides, starting `offset` elements into its storage.
    pub fn strided(
        dtype: DType,
        shape: Vec<u64>,
        strides: Vec<u64>,
        offset: u64,
    ) -> Result<TensorSpec, SpecError> {
        if shape.len() > MAX_RANK {
            return Err(SpecError::TooManyDimensions(shape.len()));
        }
        if shape.len() != strides.len() {
            return Err(SpecError::StrideCount { rank: shape.len(), strides: strides.len() });
        }
        let elements = shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size.max(1)));
        let last = shape.iter().zip(&strides).fold(offset, |last, (&size, &stride)| {
            last.saturating_add(size.saturating_sub(1).saturating_mul(stride))
        });
        let limit = MAX_TENSOR_BYTES / dtype.size();
        if elements > limit || last >= limit || strides.iter().any(|&stride| stride > limit) {
            return Err(SpecError::TooLarge);
        }
        Ok(TensorSpec {
            dtype,
            shape,
            strides,
            offset,
            device: Device::Cuda,
            generator: None,
            alias_group: None,
            other_options: OtherOptions::default(),
        })
    }

    /// The same tensor, filled by `generator`.
    #[must_use]
    pub fn with_generator(self, generator: Generator) -> TensorSpec {
        TensorSpec { generator: Some(generator), ..self }
    }

    /// Takes on the options of `other` that recanon does not know, unless this has some of its own.
    pub fn keep_notes_of(&mut self, other: &TensorSpec) {
        if self.other_options.0.is_empty() {
            self.other_options = other.other_options.clone();
        }
    }

    /// Whether it carries options that recanon does not know.
    pub fn has_notes(&self) -> bool {
        !self.other_options.0.is_empty()
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The step of each dimension, in elements.
    pub fn strides(&self) -> &[u64] {
        &self.strides
    }

    /// The position of the first element in the storage, in elements.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of logical elements.
    pub fn element_count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The elements that the storage must hold, those before the offset included; 0 for an empty tensor.
    pub fn storage_len(&self) -> u64 {
        if self.element_count() == 0 {
            return 0;
        }
        self.offset
            + 1
            + self.shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1) * stride).sum::<u64>()
    }

    /// Whether PyTorch would call the tensor contiguous: strides of size-1 dimensions do not count.
    pub fn is_contiguous(&self) -> bool {
        let dense = row_major_strides(&self.shape);
        self.element_count() == 0
            || (0..dense.len()).all(|dim| self.shape[dim] == 1 || self.strides[dim] == dense[dim])
    }

    /// Whether the strides are exactly those of [`TensorSpec::contiguous`], so that files can omit them.
    pub fn has_default_strides(&self) -> bool {
        self.strides == row_major_strides(&self.shape)
    }
}

fn row_major_strides(shape: &[u64]) -> Vec<u64> {
    let mut strides = vec![1_u64; shape.len()];
    for dim in (1..shape.len()).rev() {
        strides[dim - 1] = strides[dim].saturating_mul(shape[dim].max(1));
    }
    strides
}
