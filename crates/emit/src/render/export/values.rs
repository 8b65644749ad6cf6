//! Each generator as a plain PyTorch expression.

use recanon_ir::{DType, DTypeKind, Generator, Scalar};

/// Whether a value depends on its logical position, so that the storage cannot be filled instead.
pub(super) fn is_ordered(generator: Option<&Generator>) -> bool {
    matches!(generator, Some(Generator::Perm { .. } | Generator::Offsets { .. } | Generator::Data(_)))
}

/// How to fill a tensor.
pub(super) struct Values<'a> {
    pub(super) generator: Option<&'a Generator>,
    pub(super) dtype: DType,
    /// A Python expression.
    pub(super) device: &'static str,
}

impl Values<'_> {
    /// How far apart two values can be.
    pub(super) fn width(&self) -> f64 {
        match self.generator {
            None => f64::INFINITY,
            Some(&(Generator::Index { low, high } | Generator::RandInt { low, high })) => {
                high as f64 - low as f64
            }
            Some(&Generator::Uniform { low, high }) => high - low,
            Some(&Generator::Normal { min, max, .. }) => (max - min).min(f64::MAX),
            Some(_) => 0.0,
        }
    }

    /// An expression for a contiguous tensor of `shape`.
    pub(super) fn of_shape(&self, shape: &[u64]) -> String {
        if self.dtype.kind() == DTypeKind::Raw {
            let (low, high) = Generator::DEFAULT_RAW_RANGE;
            let any = Generator::Index { low, high };
            let bits =
                Values { generator: self.generator.or(Some(&any)), dtype: self.dtype.carrier(), ..*self };
            return format!("{}.view(torch.{})", bits.of_shape(shape), self.dtype.torch_name());
        }
        let count: u64 = shape.iter().product();
        let shaped =
            |vector: String| if shape.len() == 1 { vector } else { format!("{vector}.view({shape:?})") };
        let is_real = matches!(self.dtype.kind(), DTypeKind::Float | DTypeKind::Complex);
        match self.generator {
            _ if count == 0 => self.call(self.dtype, format!("empty({shape:?}"), ""),
            Some(&Generator::Index { low, high }) => self.integers(low, high, shape),
            Some(&Generator::RandInt { low, high }) if self.dtype.is_integer() => {
                self.integers(low, high, shape)
            }
            Some(&Generator::Uniform { low, high }) => match (finite(low, 0.0), finite(high, 1.0)) {
                (low, high) if is_real => {
                    let fill = format!(".uniform_({}, {})", Scalar::Float(low), Scalar::Float(high.max(low)));
                    self.call(self.real_dtype(), format!("empty({shape:?}"), &fill)
                }
                (low, high) => self.integers(low.ceil() as i64, high.ceil() as i64, shape),
            },
            Some(&Generator::Normal { mean, .. }) if self.dtype == DType::Bool => {
                format!(
                    "(torch.rand({shape:?}, device={}) < {})",
                    self.device,
                    Scalar::Float(finite(mean, 0.5))
                )
            }
            Some(&Generator::Normal { mean, deviation, min, max }) => {
                let [mean, deviation] = [finite(mean, 0.0), finite(deviation, 1.0).abs()].map(Scalar::Float);
                let bounds = [("min", min), ("max", max)].into_iter().filter(|(_, bound)| bound.is_finite());
                let bounds: Vec<_> =
                    bounds.map(|(name, bound)| format!("{name}={}", Scalar::Float(bound))).collect();
                let mut fill =
                    format!(".normal_({mean}, {deviation}){}", if is_real { "" } else { ".round()" });
                if !bounds.is_empty() && self.dtype.kind() != DTypeKind::Complex {
                    fill += &format!(".clamp({})", bounds.join(", "));
                }
                self.call(self.real_dtype(), format!("empty({shape:?}"), &fill)
            }
            Some(&Generator::Perm { size }) => {
                let size = size.unwrap_or(count).max(1);
                let repeat =
                    if count > size { format!(".repeat({})", count.div_ceil(size)) } else { String::new() };
                let cut = if count.is_multiple_of(size) { String::new() } else { format!("[:{count}]") };
                shaped(self.call(DType::I64, format!("randperm({size}"), &(repeat + &cut)))
            }
            Some(&Generator::Offsets { high }) => {
                let (last, steps) = (self.held(0, high).1, shape.last().unwrap_or(&1));
                let row = self.call(DType::F64, format!("linspace(0, {last}, {steps}"), "");
                if count == *steps { shaped(row) } else { format!("{row}.expand({shape:?}).contiguous()") }
            }
            Some(&Generator::Const(value)) => {
                self.call(self.literal_dtype(&[value]), format!("full({shape:?}, {value}"), "")
            }
            Some(Generator::Data(values)) => {
                let list = values.iter().map(Scalar::to_string).collect::<Vec<_>>().join(", ");
                shaped(self.call(self.literal_dtype(values), format!("tensor([{list}]"), ""))
            }
            _ if is_real => self.call(self.real_dtype(), format!("randn({shape:?}"), ""),
            _ => self.integers(Generator::DEFAULT_INTEGER_RANGE.0, Generator::DEFAULT_INTEGER_RANGE.1, shape),
        }
    }

    /// Ends the call that `start` begins. It makes a tensor of `drawn`, which is cast after the `methods`.
    fn call(&self, drawn: DType, start: String, methods: &str) -> String {
        let cast = if drawn == self.dtype {
            String::new()
        } else {
            format!(".to(torch.{})", self.dtype.torch_name())
        };
        format!("torch.{start}, dtype=torch.{}, device={}){methods}{cast}", drawn.torch_name(), self.device)
    }

    fn integers(&self, low: i64, high: i64, shape: &[u64]) -> String {
        let is_drawn =
            matches!(self.dtype.kind(), DTypeKind::Signed | DTypeKind::Bool) || self.dtype == DType::U8;
        let (low, last) = self.held(low, high);
        let start = format!("randint({low}, {}, {shape:?}", last + 1);
        self.call(if is_drawn { self.dtype } else { DType::I64 }, start, "")
    }

    /// The least and the greatest integer of `[low, high)` that the type holds.
    fn held(&self, low: i64, high: i64) -> (i64, i64) {
        let unused = 64_u64.saturating_sub(8 * self.dtype.size());
        let (least, most) = match self.dtype.kind() {
            DTypeKind::Bool => (0, 1),
            DTypeKind::Unsigned | DTypeKind::Raw => (0, i64::MAX >> unused.saturating_sub(1)),
            DTypeKind::Signed => (i64::MIN >> unused, i64::MAX >> unused),
            DTypeKind::Float | DTypeKind::Complex => (i64::MIN, i64::MAX),
        };
        let most = most.min(i64::MAX - 1);
        (low.clamp(least, most), high.saturating_sub(1).max(low).clamp(least, most))
    }

    /// The type to draw reals in. PyTorch draws no 8-bit floats and no 32-bit complex numbers.
    fn real_dtype(&self) -> DType {
        match self.dtype.kind() {
            DTypeKind::Float if self.dtype.size() == 1 => DType::F32,
            DTypeKind::Complex if self.dtype.size() == 4 => DType::C64,
            DTypeKind::Float | DTypeKind::Complex => self.dtype,
            _ => DType::F64,
        }
    }

    /// The type to write `values` in. PyTorch refuses a number that the type cannot hold, but casts it.
    fn literal_dtype(&self, values: &[Scalar]) -> DType {
        let fits = |value: &Scalar| match (self.dtype, value.as_i64()) {
            (dtype, Some(whole)) if dtype.is_integer() => self.held(whole, whole).0 == whole,
            (DType::F16, _) => !value.as_f64().is_finite() || value.as_f64().abs() <= 65504.0,
            (dtype, _) if dtype.is_float() && dtype.size() > 1 => {
                !value.as_f64().is_finite() || value.as_f64().abs() < 1e38
            }
            (dtype, _) => !dtype.is_integer() && !dtype.is_float(),
        };
        match values.iter().all(fits) {
            true => self.dtype,
            false if values.iter().all(|value| value.as_i64().is_some()) => DType::I64,
            false => DType::F64,
        }
    }
}

fn finite(value: f64, otherwise: f64) -> f64 {
    if value.is_finite() { value } else { otherwise }
}
