use crate::limits::{MAX_RANK, MAX_TENSOR_BYTES};
use crate::{DType, Scalar};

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

/// How a tensor's values are drawn.
///
/// A tensor without one holds standard normal floats, fair coins, or integers in `[0, 100)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Generator {
    /// Uniform integers in `[low, high)`, as far as the tensor's type holds them; `low` if the range is empty.
    Index {
        /// The least value.
        low: i64,
        /// One past the greatest value.
        high: i64,
    },
    /// As `Index` for integer tensors. Other tensors keep their default values.
    RandInt {
        /// The least value.
        low: i64,
        /// One past the greatest value.
        high: i64,
    },
    /// Each run of `size` elements, in logical order, is a permutation of `0..size`.
    Perm {
        /// The length of a run; the whole tensor if absent.
        size: Option<u64>,
    },
    /// Integers in `[0, high)` that never fall along the last dimension, the first being 0.
    Offsets {
        /// One past the greatest value.
        high: i64,
    },
    /// Uniform reals in `[low, high)`.
    Uniform {
        /// The least value.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// Normal reals, clamped to `[min, max]`. Recorded statistics may be infinite or NaN.
    Normal {
        /// The mean before clamping.
        mean: f64,
        /// The standard deviation before clamping.
        deviation: f64,
        /// The least value, or minus infinity.
        min: f64,
        /// The greatest value, or infinity.
        max: f64,
    },
    /// One value everywhere.
    Const(Scalar),
    /// Exact values, in logical order.
    Data(Vec<Scalar>),
}

impl Generator {
    /// The range `[low, high)` of an integer tensor that has no generator.
    pub const DEFAULT_INTEGER_RANGE: (i64, i64) = (0, 100);

    /// The integers `[low, high)` that can stand in for a positive `Uniform`, for readers that know only `Index`.
    pub fn stand_in(&self) -> Option<(i64, i64)> {
        let Generator::Uniform { low, high } = *self else { return None };
        Some((low.ceil() as i64, high.ceil() as i64)).filter(|&(first, end)| low > 0.0 && first < end)
    }

    /// A normal distribution that is not clamped.
    pub fn normal(mean: f64, deviation: f64) -> Generator {
        Generator::Normal { mean, deviation, min: f64::NEG_INFINITY, max: f64::INFINITY }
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
    /// The buffer that it shares with other inputs: an index into [`Inputs::alias_group_bytes`].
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

/// One argument of `forward()`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum InputSpec {
    /// A tensor.
    Tensor(TensorSpec),
    /// A list of integers, usually a shape.
    Shape(Vec<i64>),
    /// An integer that the compiler saw as symbolic.
    SymInt(i64),
    /// Any other Python number or bool.
    Scalar(Scalar),
}

impl InputSpec {
    /// The same input, without the options that recanon does not know.
    #[must_use]
    pub fn without_notes(&self) -> InputSpec {
        match self.clone() {
            InputSpec::Tensor(tensor) => {
                InputSpec::Tensor(TensorSpec { other_options: OtherOptions::default(), ..tensor })
            }
            other => other,
        }
    }

    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&TensorSpec> {
        match self {
            InputSpec::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }
}

/// All the arguments of one call of `forward()`, in parameter order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    specs: Vec<InputSpec>,
    alias_group_bytes: Vec<u64>,
}

impl Inputs {
    /// Checks that every tensor in an alias group lies inside that group's buffer.
    pub fn new(specs: Vec<InputSpec>, alias_group_bytes: Vec<u64>) -> Result<Inputs, SpecError> {
        if alias_group_bytes.iter().any(|&bytes| bytes > MAX_TENSOR_BYTES) {
            return Err(SpecError::TooLarge);
        }
        for (input, spec) in specs.iter().enumerate() {
            if let InputSpec::Tensor(tensor @ TensorSpec { alias_group: Some(group), .. }) = spec
                && alias_group_bytes
                    .get(*group)
                    .is_none_or(|&bytes| bytes < tensor.storage_len() * tensor.dtype.size())
            {
                return Err(SpecError::OutsideAliasGroup { input, group: *group });
            }
        }
        Ok(Inputs { specs, alias_group_bytes })
    }

    /// One spec per parameter.
    pub fn specs(&self) -> &[InputSpec] {
        &self.specs
    }

    /// The size of each shared buffer.
    pub fn alias_group_bytes(&self) -> &[u64] {
        &self.alias_group_bytes
    }

    /// The tensors, each with its parameter position.
    pub fn tensors(&self) -> impl Iterator<Item = (usize, &TensorSpec)> {
        self.specs.iter().enumerate().filter_map(|(position, spec)| Some((position, spec.as_tensor()?)))
    }

    /// Changes how the tensor at `position` is filled. Does nothing if there is no tensor there.
    pub fn set_generator(&mut self, position: usize, generator: Generator) {
        if let Some(InputSpec::Tensor(tensor)) = self.specs.get_mut(position) {
            tensor.generator = Some(generator);
        }
    }
}
