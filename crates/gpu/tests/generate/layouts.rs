use fastrand::Rng;
use recanon_gpu::{Engine, Error};
use recanon_ir::{DType, Generator, InputSpec, Inputs, Scalar};
use safetensors::{Dtype, SafeTensors};

use crate::support::{aliased, dense, draw, draw_all, index, point, random_view, storage_positions, view};

on_both_devices!(
    a_view_shows_the_values_at_its_storage_positions,
    ordered_values_follow_the_logical_order,
    aliases_share_one_buffer,
    aliases_that_disagree_each_stay_in_range,
    empty_tensors_take_no_memory,
    large_buffers_start_on_large_pages,
    mistakes_are_errors,
    device_pointers_have_the_type_of_their_tensor,
    safetensors_hold_logical_values,
);

fn a_view_shows_the_values_at_its_storage_positions(mut engine: Engine) {
    let mut random = Rng::with_seed(1);
    for _ in 0..200 {
        let tensor = random_view(&mut random);
        let mut read = |tensor| engine.generate(&point([tensor]), 5).unwrap().read(0).unwrap();
        let storage = read(dense(tensor.dtype(), &[tensor.storage_len() + 33]));
        let elements: Vec<_> = storage.chunks(tensor.dtype().size() as usize).collect();
        let expected: Vec<_> = storage_positions(&tensor).into_iter().map(|at| elements[at]).collect();
        assert_eq!(read(tensor.clone()), expected.concat(), "{tensor:?}");
    }
}

fn ordered_values_follow_the_logical_order(mut engine: Engine) {
    let data = Generator::Data((0..12).map(Scalar::Int).collect());
    assert_eq!(
        draw(&mut engine, dense(DType::F16, &[12]).with_generator(data.clone())),
        Vec::from_iter((0..12).map(f64::from))
    );
    for generator in [data, Generator::Perm { size: Some(4) }, Generator::Offsets { high: 90 }] {
        let expected = draw(&mut engine, dense(DType::I32, &[3, 4]).with_generator(generator.clone()));
        for (strides, offset) in [([1, 3], 0), ([4, 1], 3), ([20, 2], 1)] {
            let tensor = view(DType::I32, &[3, 4], &strides, offset).with_generator(generator.clone());
            assert_eq!(draw(&mut engine, tensor), expected, "{generator:?} {strides:?}");
        }
    }

    let permutation = Generator::Perm { size: Some(9) };
    let row = draw(&mut engine, dense(DType::I64, &[9]).with_generator(permutation.clone()));
    assert_eq!(
        draw(&mut engine, view(DType::I64, &[5, 9], &[0, 1], 0).with_generator(permutation)),
        row.repeat(5)
    );
}

fn aliases_share_one_buffer(mut engine: Engine) {
    let inputs = aliased([view(DType::BF16, &[50], &[2], 1), dense(DType::BF16, &[100])], 208);
    let values = draw_all(&mut engine, &inputs, 0);
    assert_eq!(values[1], draw(&mut engine, dense(DType::BF16, &[100])));
    assert_eq!(values[0], Vec::from_iter(values[1].iter().copied().skip(1).step_by(2)));

    let tensors = engine.generate(&inputs, 0).unwrap();
    assert_eq!(tensors.bytes(), 208);
    assert_eq!(tensors.address(0).unwrap(), tensors.address(1).unwrap() + 2);
}

fn aliases_that_disagree_each_stay_in_range(mut engine: Engine) {
    let members = [
        dense(DType::I64, &[100]).with_generator(index(0, 4)),
        dense(DType::I64, &[200]).with_generator(index(0, 1000)),
        dense(DType::I64, &[300]),
        view(DType::F32, &[100], &[1], 600),
    ];
    let values = draw_all(&mut engine, &aliased(members, 2800), 0);
    let greatest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    assert_eq!(greatest(&values[0]), 3.0);
    assert!((900.0..1000.0).contains(&greatest(&values[1])));
    assert_eq!(values[2][..200], values[1]);
    assert!((1.0..5.0).contains(&greatest(&values[3])));
}

fn empty_tensors_take_no_memory(mut engine: Engine) {
    let inputs = point([view(DType::F32, &[3, 0], &[9, 1], 1 << 30), dense(DType::F64, &[])]);
    let tensors = engine.generate(&inputs, 0).unwrap();
    assert_eq!(tensors.bytes(), 8);
    assert_eq!((tensors.address(0).unwrap(), tensors.read(0).unwrap()), (0, Vec::new()));
    assert_eq!(tensors.read(1).unwrap().len(), 8);
}

fn mistakes_are_errors(mut engine: Engine) {
    let short = point([dense(DType::I8, &[2]).with_generator(Generator::Data(vec![Scalar::Int(1)]))]);
    assert!(matches!(engine.generate(&short, 0), Err(Error::DataLength(0))));

    let terabyte = InputSpec::Tensor(view(DType::U8, &[1 << 40], &[0], 0));
    let inputs = Inputs::new(vec![InputSpec::SymInt(3), terabyte], Vec::new()).unwrap();
    let tensors = engine.generate(&inputs, 0).unwrap();
    assert!(matches!(tensors.read(0), Err(Error::NotATensor(0))));
    assert!(matches!(tensors.read(1), Err(Error::TooLarge { .. })));
    assert!(matches!(tensors.address(2), Err(Error::NotATensor(2))));
}

fn large_buffers_start_on_large_pages(mut engine: Engine) {
    let inputs = point([1, 3, 32 << 20].map(|bytes| dense(DType::U8, &[bytes])));
    let tensors = engine.generate(&inputs, 0).unwrap();
    let [first, small, large] = [0, 1, 2].map(|it| tensors.address(it).unwrap());
    assert_eq!([small - first, large - first], [256, 2 << 20]);
}

fn device_pointers_have_the_type_of_their_tensor(mut engine: Engine) {
    let is_gpu = engine.device_name() != "CPU";
    let inputs = point([view(DType::F32, &[5], &[2], 3)]);
    let tensors = engine.generate(&inputs, 0).unwrap();
    assert!(matches!(tensors.device_pointer::<i32>(0), Err(Error::WrongType { actual: DType::F32, .. })));
    assert!(matches!(tensors.device_pointer::<f32>(1), Err(Error::NotATensor(1))));
    match tensors.device_pointer::<f32>(0) {
        Ok(pointer) => assert!(is_gpu && pointer.as_raw() % 256 == 12, "{pointer:?}"),
        Err(error) => assert!(!is_gpu && matches!(error, Error::NotOnGpu), "{error}"),
    }
}

fn safetensors_hold_logical_values(mut engine: Engine) {
    let mut specs = vec![InputSpec::Shape(vec![3, 5])];
    specs.extend(DType::ALL.iter().map(|&dtype| InputSpec::Tensor(view(dtype, &[3, 5], &[0, 2], 1))));
    let inputs = Inputs::new(specs, Vec::new()).unwrap();
    let tensors = engine.generate(&inputs, 0).unwrap();
    let mut bytes = Vec::new();
    tensors.write_safetensors(&mut bytes).unwrap();

    let file = SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(file.len(), DType::ALL.len());
    for (position, spec) in inputs.tensors() {
        let saved = file.tensor(&format!("arg{position}")).unwrap();
        assert_eq!(saved.data(), tensors.read(position).unwrap());
        match spec.dtype() {
            DType::C128 => assert_eq!((saved.dtype(), saved.shape()), (Dtype::F64, &[3, 5, 2][..])),
            DType::C32 | DType::BC32 => assert_eq!(saved.shape(), [3, 5, 2]),
            DType::F4E2M1FnX2 => assert_eq!((saved.dtype(), saved.shape()), (Dtype::F4, &[3, 10][..])),
            _ => assert_eq!(saved.shape(), [3, 5]),
        }
    }
}
