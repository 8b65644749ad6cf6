use fastrand::Rng;
use half::{bf16, f16};
use recanon_gpu::{Engine, Tensors};
use recanon_ir::{DType, DTypeKind, Generator, InputSpec, Inputs, Scalar, TensorSpec};

pub fn dense(dtype: DType, shape: &[u64]) -> TensorSpec {
    TensorSpec::contiguous(dtype, shape.to_vec()).unwrap()
}

pub fn view(dtype: DType, shape: &[u64], strides: &[u64], offset: u64) -> TensorSpec {
    TensorSpec::strided(dtype, shape.to_vec(), strides.to_vec(), offset).unwrap()
}

pub fn index(low: i64, high: i64) -> Generator {
    Generator::Index { low, high }
}

pub fn point(tensors: impl IntoIterator<Item = TensorSpec>) -> Inputs {
    Inputs::new(tensors.into_iter().map(InputSpec::Tensor).collect(), Vec::new()).unwrap()
}

/// A point whose tensors all lie in one buffer.
pub fn aliased(tensors: impl IntoIterator<Item = TensorSpec>, bytes: u64) -> Inputs {
    let specs = tensors.into_iter().map(|mut tensor| {
        tensor.alias_group = Some(0);
        InputSpec::Tensor(tensor)
    });
    Inputs::new(specs.collect(), vec![bytes]).unwrap()
}

/// The values of a point that has only this tensor.
pub fn draw(engine: &mut Engine, tensor: TensorSpec) -> Vec<f64> {
    draw_all(engine, &point([tensor]), 0).remove(0)
}

pub fn draw_all(engine: &mut Engine, inputs: &Inputs, seed: u64) -> Vec<Vec<f64>> {
    let tensors = engine.generate(inputs, seed).unwrap();
    inputs.tensors().map(|(at, tensor)| decode(tensor.dtype(), &tensors.read(at).unwrap())).collect()
}

pub fn read_all(inputs: &Inputs, tensors: &Tensors) -> Vec<Vec<u8>> {
    inputs.tensors().map(|(position, _)| tensors.read(position).unwrap()).collect()
}

/// A complex element gives two numbers.
pub fn decode(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    let width = dtype.size() as usize / if dtype.kind() == DTypeKind::Complex { 2 } else { 1 };
    let number = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match dtype {
            DType::F64 | DType::C128 => f64::from_bits(bits),
            DType::F32 | DType::C64 => f32::from_bits(bits as u32).into(),
            DType::BF16 | DType::BC32 => bf16::from_bits(bits as u16).into(),
            DType::F16 | DType::C32 => f16::from_bits(bits as u16).into(),
            DType::F8E5M2 => f16::from_bits((bits as u16) << 8).into(),
            DType::F8E4M3Fn => {
                f64::from(f16::from_bits((bits << 8 & 0x8000 | bits << 7 & 0x3F80) as u16)) * 256.0
            }
            DType::F8E4M3FnUz | DType::F8E5M2FnUz if bits == 0x80 => f64::NAN,
            DType::F8E5M3FnU | DType::F8E8M0FnU if bits == 0xFF => f64::NAN,
            DType::F8E4M3FnUz => magnitude(bits & 0x7F, 3, 8).copysign(127.5 - bits as f64),
            DType::F8E5M2FnUz => magnitude(bits & 0x7F, 2, 16).copysign(127.5 - bits as f64),
            DType::F8E5M3FnU => magnitude(bits, 3, 15),
            DType::F8E8M0FnU => 2_f64.powi(bits as i32 - 127),
            _ if dtype.kind() == DTypeKind::Signed => {
                ((bits << (64 - 8 * width)) as i64 >> (64 - 8 * width)) as f64
            }
            _ => bits as f64,
        }
    };
    bytes.chunks(width).map(number).collect()
}

fn magnitude(bits: u64, mantissa: u32, bias: i32) -> f64 {
    let (exponent, fraction) =
        (bits as i32 >> mantissa, (bits % (1 << mantissa)) as f64 / f64::from(1 << mantissa));
    (f64::from(exponent > 0) + fraction) * 2_f64.powi(exponent.max(1) - bias)
}

/// The storage position of each element, worked out one at a time.
pub fn storage_positions(tensor: &TensorSpec) -> Vec<usize> {
    let position = |mut rest: u64| {
        let mut position = tensor.offset();
        for (size, stride) in tensor.shape().iter().zip(tensor.strides()).rev() {
            position += rest % size * stride;
            rest /= size;
        }
        position as usize
    };
    (0..tensor.element_count()).map(position).collect()
}

/// Any type and layout: 0-d, empty, gapped, broadcast or overlapping.
pub fn random_view(random: &mut Rng) -> TensorSpec {
    let dtype = *random.choice(DType::ALL).unwrap();
    if random.u8(..8) == 0 {
        return dense(dtype, &[random.u64(..40_000)]);
    }
    let shape: Vec<_> = (0..random.usize(..4)).map(|_| random.u64(..8)).collect();
    if random.bool() {
        return dense(dtype, &shape);
    }
    let strides: Vec<_> = shape.iter().map(|_| random.u64(..12)).collect();
    view(dtype, &shape, &strides, random.u64(..5))
}

/// Some points have more tensors than one launch takes, and some have them all in one buffer.
pub fn random_point(random: &mut Rng) -> Inputs {
    let count = if random.u8(..16) == 0 { 150 } else { random.usize(..6) };
    let tensors: Vec<_> = (0..count).map(|_| random_tensor(random)).collect();
    if random.u8(..4) > 0 {
        return point(tensors);
    }
    // Normal values under a view of another type would differ between devices by more than a rounding.
    let dtype = tensors.first().map(TensorSpec::dtype);
    let members: Vec<_> = tensors.into_iter().filter(|tensor| Some(tensor.dtype()) == dtype).collect();
    let bytes = members.iter().map(|tensor| tensor.storage_len() * tensor.dtype().size()).max();
    aliased(members, bytes.unwrap_or(0) + random.u64(..40))
}

fn random_tensor(random: &mut Rng) -> TensorSpec {
    let mut tensor = random_view(random);
    let bound = |random: &mut Rng| random.i64(..) >> random.u32(..64);
    let longest = match tensor.dtype() {
        DType::Bool => 2,
        dtype if dtype.size() < 4 => 8,
        _ => 50_000,
    };
    tensor.generator = match random.u8(..12) {
        0 | 1 => Some(index(bound(random), bound(random))),
        2 => Some(Generator::RandInt { low: -3, high: 70 }),
        3 if tensor.dtype() != DType::F8E8M0FnU => {
            Some(Generator::Perm { size: Some(random.u64(..=longest)) })
        }
        4 => Some(Generator::Offsets { high: bound(random) }),
        5 => Some(Generator::Const(Scalar::Float(random.f64() * 9.0))),
        6 => Some(Generator::Data(
            (0..tensor.element_count()).map(|_| Scalar::Int(random.i64(..9).max(0))).collect(),
        )),
        7 => Some(Generator::Uniform { low: bound(random) as f64 / 7.0, high: bound(random) as f64 / 7.0 }),
        8 => Some(Generator::Normal { mean: random.f64(), deviation: 1.0, min: -1.3, max: 2.9 }),
        9 if tensor.dtype().is_integer() => Some(Generator::normal(50.0, bound(random) as f64)),
        _ => None,
    };
    tensor
}
