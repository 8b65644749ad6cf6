//! The timing method on a GPU.

use recanon_gpu::timing::METHOD;
use recanon_gpu::{Engine, Gpu, L2, Parameter, Snapshot, Stopwatch};
use recanon_ir::{DType, Generator, InputSpec, Inputs, Scalar, TensorSpec};

/// Adds 1 to each of two counters, and then stays busy for so many nanoseconds.
const PTX: &str = "
.version 8.0
.target sm_75
.address_size 64
.visible .entry count(.param .u64 first, .param .u64 second, .param .u64 nanoseconds)
{
    .reg .pred %more;
    .reg .u64 %place, %limit, %start, %now;
    ld.param.u64 %place, [first];
    red.add.u32 [%place], 1;
    ld.param.u64 %place, [second];
    red.add.u32 [%place], 1;
    ld.param.u64 %limit, [nanoseconds];
    mov.u64 %start, %globaltimer;
AGAIN:
    mov.u64 %now, %globaltimer;
    sub.u64 %now, %now, %start;
    setp.lt.u64 %more, %now, %limit;
    @%more bra AGAIN;
    ret;
}";

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_of_known_length_is_timed_and_its_input_restored() {
    let (gpu, mut engine) = (Gpu::open(0).unwrap(), Engine::cuda_for_little(0).unwrap());
    let kernel = gpu.load(PTX, "count", 0).unwrap();
    let counter = TensorSpec::contiguous(DType::I32, vec![1]).unwrap();
    let counter = InputSpec::Tensor(counter.with_generator(Generator::Const(Scalar::Int(7))));
    let inputs = Inputs::new(vec![counter.clone(), counter], Vec::new()).unwrap();
    for (l2, length_us, runs) in [(L2::Cold, 100, 24), (L2::Warm, 100, 24), (L2::Cold, 5000, 3)] {
        let tensors = engine.generate(&inputs, 0).unwrap();
        let parameters = [tensors.address(0).unwrap(), tensors.address(1).unwrap(), 1000 * length_us];
        let calls = [kernel.call([1; 3], [1; 3], &parameters.map(Parameter::B64))];
        let snapshot = Snapshot::take(&gpu, &tensors, &[0]).unwrap();
        let timing = Stopwatch::new(&gpu, l2).unwrap().time(&gpu, &calls, &snapshot).unwrap();

        assert!((-2.0..15.0).contains(&(timing.median_us - length_us as f64)), "{l2:?}: {timing:?}");
        assert_eq!(timing.runs, METHOD.rounds * runs);
        let [restored, launched] =
            [0, 1].map(|position| i32::from_le_bytes(tensors.read(position).unwrap().try_into().unwrap()));
        assert!(restored == 7 && launched > 7 + timing.runs as i32, "{restored} {launched}");
    }
}
