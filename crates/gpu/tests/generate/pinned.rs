//! The values of a seed must never change. If one of these tests fails, fix the code and not the test.

use recanon_gpu::Engine;
use recanon_ir::{DType, Generator};

use crate::support::{dense, draw_all, index, point};

on_both_devices!(exact_values_never_change, normal_values_never_change);

const SEED: u64 = 0x0123_4567_89AB_CDEF;
const COUNT: u64 = 70_000;

fn fnv1a(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811C_9DC5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn exact_values_never_change(mut engine: Engine) {
    let uniform = Generator::Uniform { low: -1.0, high: 2.5 };
    let cases = [
        (DType::Bool, None, 0xB2A7_7138),
        (DType::I8, None, 0xE853_B9CF),
        (DType::I16, None, 0xCC44_859B),
        (DType::I32, Some(index(-5, 1 << 20)), 0xD70D_6193),
        (DType::I64, None, 0x2E98_2D37),
        (DType::I64, Some(Generator::Perm { size: None }), 0xBC8E_FFCD),
        (DType::I32, Some(Generator::Offsets { high: 1 << 30 }), 0x7EA9_D7BB),
        (DType::I32, Some(Generator::normal(7.0, 1000.0)), 0x4C38_B90A),
        (DType::F64, None, 0xD9FE_FA5A),
        (DType::F32, Some(uniform.clone()), 0xB27E_870D),
        (DType::F8E4M3Fn, Some(uniform), 0x2D98_75D5),
    ];
    let inputs = point(cases.iter().map(|(dtype, generator, _)| {
        let mut tensor = dense(*dtype, &[COUNT]);
        tensor.generator.clone_from(generator);
        tensor
    }));
    let tensors = engine.generate(&inputs, SEED).unwrap();
    let found = Vec::from_iter((0..cases.len()).map(|position| fnv1a(&tensors.read(position).unwrap())));
    assert_eq!(found, cases.map(|(_, _, digest)| digest));
}

fn normal_values_never_change(mut engine: Engine) {
    // The last three values of each, from the definition in double precision, and what rounding may add.
    let cases: [(DType, [f64; 3], f64); 3] = [
        (DType::F32, [-0.0845, 0.2154, -0.1476], 1e-3),
        (DType::F16, [-1.0225, -0.9894, 0.8914], 2e-3),
        (DType::BF16, [-1.488, 1.9658, 1.3588], 2e-2),
    ];
    let tensors = draw_all(&mut engine, &point(cases.map(|(dtype, ..)| dense(dtype, &[COUNT]))), SEED);
    for ((dtype, expected, tolerance), values) in cases.into_iter().zip(tensors) {
        let found = values.last_chunk::<3>().unwrap();
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance), "{dtype}: {found:?}");
    }
}
