//! The compact form of inputs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use recanon_ir::{DType, Generator, InputSpec, Inputs, Scalar, SpecError, TensorSpec, json};

fn read(text: &str) -> Result<InputSpec, SpecError> {
    InputSpec::from_json(&json::from_str(text).unwrap())
}

fn scalar() -> impl Strategy<Value = Scalar> {
    prop_oneof![
        any::<bool>().prop_map(Scalar::Bool),
        any::<i64>().prop_map(Scalar::Int),
        proptest::num::f64::ANY.prop_map(Scalar::Float)
    ]
}

fn tensor() -> impl Strategy<Value = TensorSpec> {
    let generator = prop_oneof![
        (any::<i64>(), any::<i64>()).prop_map(|(low, high)| Generator::Index { low, high }),
        any::<Option<u64>>().prop_map(|size| Generator::Perm { size }),
        (-9.0..9.0, 0.0..9.0).prop_map(|(mean, deviation)| Generator::normal(mean, deviation)),
        (-9.0..9.0, 9.0..99.0).prop_map(|(low, high)| Generator::Uniform { low, high }),
        scalar().prop_map(Generator::Const),
    ];
    let dims = prop::collection::vec((0..4_u64, 0..9_u64), 0..4);
    (prop::sample::select(DType::ALL), dims, 0..3_u64, prop::option::of(generator)).prop_map(
        |(dtype, dims, offset, generator)| {
            let (shape, strides) = dims.into_iter().unzip();
            let mut tensor = TensorSpec::strided(dtype, shape, strides, offset).unwrap();
            tensor.generator = generator;
            tensor
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_spec_reads_back_as_itself(spec in prop_oneof![tensor().prop_map(InputSpec::Tensor), scalar().prop_map(InputSpec::Scalar)]) {
        prop_assert_eq!(read(&json::to_line(&spec.to_json())), Ok(spec));
    }

    #[test]
    fn the_storage_ends_just_after_the_furthest_element(tensor in tensor()) {
        let mut positions = vec![tensor.offset()];
        for (&size, &stride) in tensor.shape().iter().zip(tensor.strides()) {
            positions = positions.iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect();
        }
        prop_assert_eq!(tensor.storage_len(), positions.iter().max().map_or(0, |last| last + 1));
    }
}

#[test]
fn unknown_options_are_written_back() {
    let text = r#"[[2],"f32",{"st":[3],"x":{"observed":NaN}}]"#;
    assert_eq!(json::to_line(&read(text).unwrap().to_json()), text);
}

#[test]
fn impossible_inputs_are_refused() {
    assert_eq!(read(r#"[[4294967296,4294967296],"f32"]"#), Err(SpecError::TooLarge));
    assert_eq!(read(r#"[[2],"f32",{"st":[18446744073709551615]}]"#), Err(SpecError::TooLarge));
    assert_eq!(read(r#"[[2,3],"f32",{"st":[1]}]"#), Err(SpecError::StrideCount { rank: 2, strides: 1 }));
    assert_eq!(read(r#"[[-1],"f32"]"#).unwrap_err().to_string(), "[-1] is not a shape");
    let aliased = read(r#"[[4],"f32",{"off":1,"alias":0}]"#).unwrap();
    assert_eq!(
        Inputs::new(vec![aliased], vec![16]),
        Err(SpecError::OutsideAliasGroup { input: 0, group: 0 })
    );
}
