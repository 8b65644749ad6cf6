//! Statistical bounds are about five standard errors, and the seeds are fixed.

use std::collections::BTreeMap;

use recanon_gpu::{Engine, Error};
use recanon_ir::{DType, DTypeKind, Generator, Scalar};

use crate::support::{dense, draw, draw_all, index, point};

on_both_devices!(
    floats_have_the_moments_of_torch_randn,
    floats_follow_the_normal_curve,
    neighbours_arguments_and_seeds_are_unrelated,
    values_come_from_philox_in_the_documented_way,
    integers_cover_their_range_evenly,
    integers_that_share_random_bits_are_independent,
    ranges_hold_at_the_extremes,
    constants_are_cast_as_pytorch_casts,
    permutations_hold_each_value_once,
    short_permutations_are_equally_likely,
    offsets_start_at_zero_and_never_fall,
);

const COUNT: u64 = 1 << 17;

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn standard_errors(count: f64) -> f64 {
    count / (COUNT as f64).sqrt()
}

/// Returns the outcomes in order, after a chi-squared test that they are equally frequent.
fn even_outcomes<T: Ord>(samples: impl Iterator<Item = T>) -> Vec<T> {
    let mut counts = BTreeMap::new();
    samples.for_each(|sample| *counts.entry(sample).or_insert(0.0) += 1.0);
    let expected = mean(counts.values().copied());
    let statistic: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    let outcomes = counts.len() as f64;
    assert!(statistic < outcomes + 5.0 * (2.0 * outcomes).sqrt(), "{statistic} over {outcomes} outcomes");
    counts.into_keys().collect()
}

fn floats_have_the_moments_of_torch_randn(mut engine: Engine) {
    for &dtype in DType::ALL {
        let variance = match dtype.kind() {
            _ if matches!(dtype, DType::F8E5M3FnU | DType::F8E8M0FnU) => continue,
            DTypeKind::Float => 1.0,
            DTypeKind::Complex => 0.5,
            _ => continue,
        };
        let values = draw(&mut engine, dense(dtype, &[COUNT]));
        let moment = |power| mean(values.iter().map(|value| (value / f64::sqrt(variance)).powi(power)));
        for (power, expected, errors) in [(1, 0.0, 5.0), (2, 1.0, 8.0), (3, 0.0, 20.0), (4, 3.0, 50.0)] {
            let found = moment(power);
            assert!((found - expected).abs() < standard_errors(errors), "{dtype}: moment {power} is {found}");
        }
    }
}

fn floats_follow_the_normal_curve(mut engine: Engine) {
    // From `scipy.stats.norm.sf`.
    let tails = [(0.0, 0.5), (0.5, 0.308_538), (1.0, 0.158_655), (2.0, 0.022_750), (3.0, 0.001_350)];
    for dtype in [DType::F16, DType::F32, DType::F64] {
        let values = draw(&mut engine, dense(dtype, &[COUNT]));
        for ((bound, expected), sign) in tails.into_iter().flat_map(|tail| [(tail, 1.0), (tail, -1.0)]) {
            let found = mean(values.iter().map(|value| f64::from(sign * value > bound)));
            let allowed = standard_errors(5.0 * f64::sqrt(expected * (1.0 - expected)));
            assert!((found - expected).abs() < allowed, "{dtype}: {found} lie past {}", sign * bound);
        }
    }
}

fn neighbours_arguments_and_seeds_are_unrelated(mut engine: Engine) {
    for dtype in [DType::BF16, DType::F32] {
        let inputs = point([dense(dtype, &[COUNT]), dense(dtype, &[COUNT])]);
        let [first, next, far] = [0, 1, 1 << 32].map(|seed| draw_all(&mut engine, &inputs, seed));
        for other in [&first[0][1..], &first[0][8..], &first[1], &next[0], &next[1], &far[0]] {
            let pairs = || first[0].iter().zip(other);
            assert!(mean(pairs().map(|(a, b)| a * b)).abs() < standard_errors(5.0), "{dtype}");
            // Two values that share a radius could be uncorrelated and still have related sizes.
            assert!(
                (mean(pairs().map(|(a, b)| (a * b).powi(2))) - 1.0).abs() < standard_errors(15.0),
                "{dtype}"
            );
        }
    }
}

fn values_come_from_philox_in_the_documented_way(mut engine: Engine) {
    // Random123's answer for a zero counter and key.
    let block = [0x5f6f_b709_u32, 0x0d89_3f64, 0x4f12_1f81, 0x4f73_0a48];
    let integers = draw(&mut engine, dense(DType::I64, &[2]).with_generator(index(0, 1 << 32)));
    assert_eq!(integers, [block[1], block[3]].map(f64::from));
    let words = draw(&mut engine, dense(DType::I32, &[4]).with_generator(index(0, 1 << 16)));
    assert_eq!(words, block.map(|word| f64::from(word >> 16)));
    let bytes = draw(&mut engine, dense(DType::U8, &[4]).with_generator(index(0, 256)));
    assert_eq!(bytes, [0x5f, 0x6f, 0x09, 0xb7].map(f64::from));
    let coins = draw(&mut engine, dense(DType::Bool, &[4096]));
    assert_eq!(Vec::from_iter(coins.into_iter().step_by(512)), [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);

    let turn = |word: u32| f64::from(word) / 2_f64.powi(32);
    let radius = (-2.0 * turn(block[0]).ln()).sqrt();
    let (sine, cosine) = (turn(block[1]) * std::f64::consts::TAU).sin_cos();
    let floats = draw(&mut engine, dense(DType::F32, &[2]));
    assert!((floats[0] - radius * cosine).hypot(floats[1] - radius * sine) < 1e-5, "{floats:?}");
}

fn integers_cover_their_range_evenly(mut engine: Engine) {
    let randint = |low, high| Some(Generator::RandInt { low, high });
    let cases = [
        (DType::Bool, None, 0..2),
        (DType::Bool, randint(5, 9), 0..2),
        (DType::U8, Some(index(0, 192)), 0..192),
        (DType::I8, Some(index(-1000, 1000)), -128..128),
        (DType::I8, None, 0..100),
        (DType::I16, randint(-300, 7), -300..7),
        (DType::U32, None, 0..100),
        (DType::I8, Some(index(-1, 1)), -1..1),
        (DType::I64, Some(index(-5, 1000)), -5..1000),
        (DType::F8E4M3Fn, Some(index(-16, 17)), -16..17),
        (DType::BF16, Some(index(0, 200)), 0..200),
        (DType::F64, Some(index(3, 10)), 3..10),
    ];
    for (dtype, generator, range) in cases {
        let mut tensor = dense(dtype, &[COUNT]);
        tensor.generator = generator;
        let values = draw(&mut engine, tensor);
        // The last of every four is the one that gets the fewest random bits.
        for (skip, step) in [(0, 1), (3, 4)] {
            let samples = values.iter().skip(skip).step_by(step).map(|&value| value as i64);
            assert_eq!(even_outcomes(samples), Vec::from_iter(range.clone()), "{dtype}");
        }
    }
}

fn integers_that_share_random_bits_are_independent(mut engine: Engine) {
    let bytes = draw(&mut engine, dense(DType::U8, &[COUNT]).with_generator(index(0, 6)));
    let fours = bytes.as_chunks::<4>().0.iter().map(|four| four.map(|value| value as u8));
    assert_eq!(even_outcomes(fours).len(), 6 * 6 * 6 * 6);

    // The eight coins of one random byte lie 512 elements apart.
    let coins = draw(&mut engine, dense(DType::Bool, &[COUNT]));
    let eights = coins.chunks(4096).flat_map(|rows| {
        (0..512).map(|column| std::array::from_fn::<_, 8, _>(|row| rows[row * 512 + column] as u8))
    });
    assert_eq!(even_outcomes(eights).len(), 256);
}

fn ranges_hold_at_the_extremes(mut engine: Engine) {
    let cases = [
        (DType::I64, index(7, 7), 7.0, 7.0),
        (DType::I32, index(7, i64::MIN), 7.0, 7.0),
        (DType::BF16, index(2000, 2047), 2000.0, 2040.0),
        (DType::F16, index(65_400, 1 << 40), 65408.0, 65504.0),
    ];
    for (dtype, generator, least, greatest) in cases {
        let mut values = draw(&mut engine, dense(dtype, &[1000]).with_generator(generator));
        values.sort_by(f64::total_cmp);
        assert_eq!((values[0], values[999]), (least, greatest), "{dtype}");
    }
    let widest = draw(&mut engine, dense(DType::I64, &[COUNT]).with_generator(index(i64::MIN, i64::MAX)));
    let sixteenths = widest.iter().map(|value| (value / 2_f64.powi(60)).floor() as i64);
    assert_eq!(even_outcomes(sixteenths), Vec::from_iter(-8..8));
}

fn constants_are_cast_as_pytorch_casts(mut engine: Engine) {
    let cases: [(DType, Scalar, &[f64]); 7] = [
        (DType::Bool, Scalar::Float(0.25), &[1.0]),
        (DType::I8, Scalar::Int(-4), &[-4.0]),
        (DType::I32, Scalar::Float(-2.9), &[-2.0]),
        (DType::U64, Scalar::Bool(true), &[1.0]),
        (DType::BF16, Scalar::Int(257), &[256.0]),
        (DType::F16, Scalar::Float(-1e9), &[f64::NEG_INFINITY]),
        (DType::C128, Scalar::Float(0.1), &[0.1, 0.0]),
    ];
    for (dtype, value, element) in cases {
        let values = draw(&mut engine, dense(dtype, &[37]).with_generator(Generator::Const(value)));
        assert_eq!(values, element.repeat(37), "{dtype}");
    }
}

fn permutations_hold_each_value_once(mut engine: Engine) {
    for (dtype, size) in
        [(DType::I64, 1), (DType::Bool, 2), (DType::U8, 256), (DType::F32, 257), (DType::I32, 4000)]
    {
        let tensor = dense(dtype, &[3, size]).with_generator(Generator::Perm { size: Some(size) });
        for run in draw(&mut engine, tensor).chunks_mut(size as usize) {
            run.sort_by(f64::total_cmp);
            assert_eq!(run, Vec::from_iter((0..size).map(|value| value as f64)), "{dtype}");
        }
    }
    let too_long = point([dense(DType::I8, &[129]).with_generator(Generator::Perm { size: None })]);
    assert!(matches!(engine.generate(&too_long, 0), Err(Error::PermutationTooLong { size: 129, .. })));
}

fn short_permutations_are_equally_likely(mut engine: Engine) {
    let values =
        draw(&mut engine, dense(DType::U8, &[12_000, 5]).with_generator(Generator::Perm { size: Some(5) }));
    let orders = values.chunks(5).map(|run| Vec::from_iter(run.iter().map(|&value| value as u8)));
    assert_eq!(even_outcomes(orders).len(), 120);
}

fn offsets_start_at_zero_and_never_fall(mut engine: Engine) {
    for (dtype, high, greatest) in
        [(DType::I64, 100_000, 99_999.0), (DType::I32, 3, 2.0), (DType::I8, 999, 127.0)]
    {
        let values = draw(&mut engine, dense(dtype, &[4, 50]).with_generator(Generator::Offsets { high }));
        for row in values.chunks(50) {
            assert!(row[0] == 0.0 && row.is_sorted(), "{row:?}");
            assert!((0.9 * greatest..=greatest).contains(&row[49]), "{row:?}");
        }
    }
}
