//! The GPU against the CPU.

use std::ops::ControlFlow;

use fastrand::Rng;
use recanon_gpu::Engine;
use recanon_ir::{DType, Generator, TensorSpec};

use crate::support::{decode, dense, index, point, random_point, read_all, view};

fn assert_alike(tensor: &TensorSpec, cpu: &[u8], gpu: &[u8]) {
    assert_eq!(cpu.len(), gpu.len());
    let is_normal =
        matches!(tensor.generator, None | Some(Generator::RandInt { .. } | Generator::Normal { .. }));
    // Values that are close before rounding may land on neighbouring numbers of the type.
    let (absolute, relative) = match tensor.dtype() {
        DType::F8E5M2 if is_normal => (1e-3, 0.25),
        DType::F8E4M3Fn if is_normal => (3e-3, 0.125),
        DType::BF16 | DType::BC32 if is_normal => (1e-3, 1.0 / 128.0),
        DType::F16 | DType::C32 if is_normal => (1e-3, 1.0 / 1024.0),
        DType::F32 | DType::C64 if is_normal => (1e-3, 0.0),
        _ => return assert!(cpu == gpu, "{tensor:?}"),
    };
    for (a, b) in decode(tensor.dtype(), cpu).into_iter().zip(decode(tensor.dtype(), gpu)) {
        assert!((a - b).abs() <= absolute + relative * a.abs(), "{a} on the CPU, {b} on the GPU: {tensor:?}");
    }
}

/// Streams `points` through the GPU, and compares each with the CPU's.
fn assert_twins(points: &[recanon_ir::Inputs], seed: u64) {
    let mut cpu = Engine::cpu();
    let summary = Engine::cuda(0).unwrap().generate_each(points, seed, |index, on_gpu| {
        let inputs = &points[index];
        let (on_cpu, on_gpu) = (cpu.generate(inputs, seed).unwrap(), on_gpu.unwrap());
        let pairs = read_all(inputs, &on_cpu).into_iter().zip(read_all(inputs, &on_gpu));
        for ((_, tensor), (expected, found)) in inputs.tensors().zip(pairs) {
            assert_alike(tensor, &expected, &found);
        }
        ControlFlow::Continue(())
    });
    assert_eq!(summary.unwrap().points, points.len());
}

#[test]
#[ignore = "needs a GPU"]
fn random_points_agree() {
    let mut random = Rng::with_seed(3);
    let points: Vec<_> = (0..500).map(|_| random_point(&mut random)).collect();
    assert_twins(&points, 0xFEDC_BA98_7654_3210);
}

#[test]
#[ignore = "needs a GPU"]
fn long_rows_of_every_type_agree() {
    assert_twins(&Vec::from_iter(DType::ALL.iter().map(|&dtype| point([dense(dtype, &[3_000_001])]))), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn long_rows_of_every_generator_agree() {
    let generators = [
        index(-7, 250),
        index(-9, 1 << 20),
        index(i64::MIN, i64::MAX),
        Generator::Uniform { low: -0.3, high: 11.0 },
        Generator::Normal { mean: 0.5, deviation: 1.0, min: -2.0, max: f64::NAN },
    ];
    let rows = |&dtype| {
        point(generators.clone().map(|generator| dense(dtype, &[150_001]).with_generator(generator)))
    };
    assert_twins(&Vec::from_iter(DType::ALL.iter().map(rows)), 5);
}

#[test]
#[ignore = "needs a GPU"]
fn batches_that_run_together_do_not_overwrite_each_other() {
    // Several times the pool, in sizes that make it wrap unevenly, sampled all along each buffer.
    let mut random = Rng::with_seed(4);
    let sparse = |step| point([view(DType::U8, &[1000], &[step], 0)]);
    assert_twins(&Vec::from_iter((0..24).map(|_| sparse(random.u64(1..400_000)))), 2);
}

#[test]
#[ignore = "needs a GPU"]
fn elements_past_four_gibibytes_agree() {
    let straddling =
        |dtype| point([view(dtype, &[100_000], &[1], (1 << 32) - 50_000), dense(DType::F32, &[9])]);
    assert_twins(&[DType::I8, DType::Bool, DType::BF16].map(straddling), 3);
}
