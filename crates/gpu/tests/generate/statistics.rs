//! Uniform reals, and normal values with recorded statistics.

use recanon_gpu::Engine;
use recanon_ir::{DType, DTypeKind, Generator};

use crate::support::{dense, draw};

on_both_devices!(
    recorded_statistics_are_reproduced,
    the_mean_of_bools_is_their_share_of_true,
    a_complex_mean_is_real_and_the_parts_share_the_variance,
    uniform_reals_fill_their_range_evenly,
    bounds_hold_after_rounding,
    no_statistic_makes_a_value_that_is_not_finite,
);

const COUNT: u64 = 1 << 15;
const INF: f64 = f64::INFINITY;

fn normal(mean: f64, deviation: f64, min: f64, max: f64) -> Generator {
    Generator::Normal { mean, deviation, min, max }
}

fn uniform(low: f64, high: f64) -> Generator {
    Generator::Uniform { low, high }
}

#[track_caller]
fn assert_moments(values: &[f64], mean: f64, deviation: f64) {
    let count = values.len() as f64;
    let found_mean = values.iter().sum::<f64>() / count;
    let found_deviation =
        (values.iter().map(|value| (value - found_mean).powi(2)).sum::<f64>() / count).sqrt();
    let error = (found_mean - mean).abs().max((found_deviation - deviation).abs());
    assert!(error < 5.0 * deviation / count.sqrt(), "mean {found_mean}, deviation {found_deviation}");
}

fn recorded_statistics_are_reproduced(mut engine: Engine) {
    for dtype in [DType::F8E4M3Fn, DType::F16, DType::BF16, DType::F32, DType::F64, DType::I8, DType::I64] {
        let mut draw = |generator| draw(&mut engine, dense(dtype, &[COUNT]).with_generator(generator));
        assert_moments(&draw(Generator::normal(-20.0, 12.0)), -20.0, 12.0);
        assert_moments(&draw(normal(f64::NAN, 9.0, f64::NAN, -INF)), 0.0, 9.0);
        // A rectified normal has mean 1 / sqrt(2 pi) and variance 1/2 - 1 / (2 pi).
        assert_moments(&draw(normal(0.0, 10.0, 0.0, INF)), 3.989_42, 5.838_19);
    }
    let unknown = dense(DType::F32, &[COUNT]).with_generator(normal(-INF, f64::NAN, -INF, INF));
    assert_moments(&draw(&mut engine, unknown), 0.0, 1.0);
}

fn the_mean_of_bools_is_their_share_of_true(mut engine: Engine) {
    for (mean, share) in [(0.1, 0.1), (0.75, 0.75), (f64::NAN, 0.5)] {
        let tensor = dense(DType::Bool, &[COUNT]).with_generator(normal(mean, 0.3, 0.0, 1.0));
        assert_moments(&draw(&mut engine, tensor), share, f64::sqrt(share * (1.0 - share)));
    }
}

fn a_complex_mean_is_real_and_the_parts_share_the_variance(mut engine: Engine) {
    for dtype in [DType::C64, DType::C128] {
        let values = draw(&mut engine, dense(dtype, &[COUNT]).with_generator(normal(5.0, 2.0, 0.0, 1.0)));
        for (part, mean) in [(0, 5.0), (1, 0.0)] {
            let parts = Vec::from_iter(values.iter().copied().skip(part).step_by(2));
            assert_moments(&parts, mean, f64::sqrt(2.0));
        }
    }
}

fn uniform_reals_fill_their_range_evenly(mut engine: Engine) {
    for dtype in [DType::F16, DType::F32, DType::F64, DType::C64, DType::I8, DType::I32] {
        let values = draw(&mut engine, dense(dtype, &[COUNT]).with_generator(uniform(-3.0, 5.0)));
        let mut counts = [0.0; 8];
        values.iter().for_each(|value| counts[(value.floor() as i64 + 3) as usize] += 1.0);
        let expected = values.len() as f64 / 8.0;
        assert!(counts.iter().all(|count| (count - expected).abs() < 5.0 * expected.sqrt()), "{counts:?}");
    }
}

fn bounds_hold_after_rounding(mut engine: Engine) {
    let cases = [
        (DType::BF16, uniform(1.001, 1.5), 1.0 + 1.0 / 128.0, 1.5 - 1.0 / 128.0),
        (DType::F8E5M2, uniform(0.5, 2.0), 0.5, 1.75),
        (DType::F8E4M3Fn, normal(0.0, 1.0, 1e-9, 0.99), 1.0 / 512.0, 0.9375),
        (DType::F8E4M3Fn, Generator::normal(0.0, 1e4), -448.0, 448.0),
        (DType::F16, normal(0.0, 1e5, -2049.0, INF), -2048.0, 65504.0),
        (DType::F32, normal(0.0, 1.0, -0.1, 0.1), (-0.1_f32).next_up().into(), 0.1_f32.next_down().into()),
        (DType::F64, normal(0.0, 1.0, -0.1, 0.1), -0.1, 0.1),
        (DType::I32, normal(0.0, 9.0, -2.5, 3.9), -2.0, 3.0),
        (DType::U8, Generator::normal(100.0, 500.0), 0.0, 255.0),
        (DType::I64, Generator::normal(0.0, 1e30), -(2_f64.powi(63)), 2_f64.powi(63).next_down()),
        (DType::I16, uniform(0.5, 3.5), 1.0, 3.0),
        (DType::Bool, uniform(-INF, INF), 0.0, 1.0),
        (DType::F32, uniform(2.0, 2.0), 2.0, 2.0),
        (DType::F32, normal(7.0, 0.0, 7.0, 7.0), 7.0, 7.0),
        (DType::F32, normal(0.0, 1.0, 3.0, 2.0), 2.0, 2.0),
        (DType::BF16, normal(0.0, 1.0, 257.5, 257.75), 258.0, 258.0),
    ];
    for (dtype, generator, least, greatest) in cases {
        let mut values = draw(&mut engine, dense(dtype, &[4000]).with_generator(generator.clone()));
        values.sort_by(f64::total_cmp);
        assert_eq!((values[0], values[3999]), (least, greatest), "{dtype} {generator:?}");
    }
}

fn no_statistic_makes_a_value_that_is_not_finite(mut engine: Engine) {
    let extremes = [f64::NAN, -INF, f64::MIN, 0.0, 5e-324, f64::MAX, INF];
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_float() || dtype.kind() == DTypeKind::Complex) {
        for (a, b) in extremes.into_iter().flat_map(|a| extremes.map(|b| (a, b))) {
            for generator in [uniform(a, b), Generator::normal(a, b), normal(b, a, a, b)] {
                let values = draw(&mut engine, dense(dtype, &[16]).with_generator(generator.clone()));
                // The decoder reads the NaN of e4m3 as 480.
                let limit = if dtype == DType::F8E4M3Fn { 448.0 } else { f64::MAX };
                assert!(values.iter().all(|value| value.abs() <= limit), "{dtype} {generator:?}");
            }
        }
    }
}
