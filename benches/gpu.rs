//! The GPU stage: large fills of each common type, and a stream of small points.
//!
//! Times are those that a caller sees, from the call until the values are in device memory.

use std::ops::ControlFlow;

use criterion::{Criterion, Throughput};
use recanon_gpu::Engine;
use recanon_ir::{DType, Generator, InputSpec, Inputs, Scalar, TensorSpec};

const LARGE_BYTES: u64 = 1 << 30;

fn row(dtype: DType, length: u64) -> TensorSpec {
    TensorSpec::contiguous(dtype, vec![length]).expect("the size is within the limits")
}

fn point(tensors: impl IntoIterator<Item = TensorSpec>) -> Inputs {
    Inputs::new(tensors.into_iter().map(InputSpec::Tensor).collect(), Vec::new()).expect("nothing is aliased")
}

fn gpu(criterion: &mut Criterion, engine: &mut Engine) {
    let large = |dtype: DType| row(dtype, LARGE_BYTES / dtype.size());
    let single = [
        ("constant", large(DType::U8).with_generator(Generator::Const(Scalar::Int(1)))),
        ("normal f32", large(DType::F32)),
        ("normal bf16", large(DType::BF16)),
        ("normal f16", large(DType::F16)),
        ("uniform i64", large(DType::I64)),
        ("uniform i8", large(DType::I8)),
        ("bool", large(DType::Bool)),
        ("permutation of 16M", row(DType::I64, 1 << 24).with_generator(Generator::Perm { size: None })),
    ];
    let mut cases = Vec::from(single.map(|(name, tensor)| (name, vec![point([tensor])])));
    let small = |index: u64| {
        point([row(DType::BF16, 1024 << (index % 10)), row(DType::F32, 768), row(DType::I64, 128)])
    };
    cases.push(("1000 small points", (0..1000).map(small).collect()));

    let mut group = criterion.benchmark_group("gpu");
    for (name, points) in cases {
        let mut generate = || {
            let summary = engine.generate_each(&points, 0, |_, tensors| {
                tensors.expect("the point fits on the GPU");
                ControlFlow::Continue(())
            });
            summary.expect("the GPU works").bytes
        };
        group.throughput(Throughput::BytesDecimal(generate()));
        group.bench_function(name, |bencher| bencher.iter(&mut generate));
    }
    group.finish();
}

#[allow(clippy::print_stderr)]
fn main() {
    match Engine::cuda(0) {
        Ok(mut engine) => {
            let mut criterion = Criterion::default().configure_from_args();
            gpu(&mut criterion, &mut engine);
            criterion.final_summary();
        }
        Err(error) => eprintln!("skipping the GPU benchmarks: {error}"),
    }
}
