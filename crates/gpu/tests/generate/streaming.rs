use std::ops::ControlFlow;

use fastrand::Rng;
use recanon_gpu::{Engine, Error};
use recanon_ir::DType;

use crate::support::{dense, point, random_point, read_all};

on_both_devices!(
    streamed_points_equal_single_points_under_any_budget,
    a_point_over_the_budget_is_skipped_alone,
    a_run_can_end_early,
);

fn streamed_points_equal_single_points_under_any_budget(mut engine: Engine) {
    let mut random = Rng::with_seed(2);
    let points: Vec<_> = (0..60).map(|_| random_point(&mut random)).collect();
    let expected: Vec<_> =
        points.iter().map(|inputs| read_all(inputs, &engine.generate(inputs, 9).unwrap())).collect();
    for budget in [1 << 30, 4 << 20, 200_000, 2000] {
        engine = engine.with_memory_budget(budget);
        let (mut visited, mut skipped) = (0, 0);
        let summary = engine.generate_each(&points, 9, |index, tensors| {
            assert_eq!(index, visited);
            visited += 1;
            match tensors {
                Ok(tensors) => {
                    assert!(read_all(&points[index], &tensors) == expected[index], "point {index}")
                }
                Err(Error::TooLarge { needed, .. }) if needed > budget => skipped += 1,
                Err(error) => panic!("{error}"),
            }
            ControlFlow::Continue(())
        });
        assert_eq!((visited, summary.unwrap().points + skipped), (60, 60));
        assert!(skipped < 40);
    }
}

fn a_point_over_the_budget_is_skipped_alone(mut engine: Engine) {
    let points = [3, 1 << 40, 0, 5].map(|bytes| point([dense(DType::U8, &[bytes])]));
    let mut outcomes = Vec::new();
    let summary = engine.generate_each(&points, 0, |_, tensors| {
        outcomes.push(tensors.ok().map(|tensors| tensors.bytes()));
        ControlFlow::Continue(())
    });
    assert_eq!(outcomes, [Some(3), None, Some(0), Some(5)]);
    assert_eq!(summary.map(|summary| (summary.points, summary.bytes)).unwrap(), (3, 8));
}

fn a_run_can_end_early(mut engine: Engine) {
    let points = vec![point([dense(DType::F32, &[1000])]); 9];
    let stop_at_third = |index| if index == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert_eq!(engine.generate_each(&points, 0, |index, _| stop_at_third(index)).unwrap().points, 3);
    assert_eq!(engine.generate_each([], 0, |index, _| stop_at_third(index)).unwrap().points, 0);
}

#[test]
fn the_thread_count_changes_no_value() {
    let inputs = point([dense(DType::BF16, &[700_001]), dense(DType::I8, &[99])]);
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| read_all(&inputs, &Engine::cpu().generate(&inputs, 3).unwrap()))
    });
    assert!(one == many);
}

#[test]
fn a_missing_gpu_is_an_error() {
    let error = Engine::cuda(10_000).unwrap_err();
    assert!(matches!(error, Error::NoGpu { .. }), "{error}");
}
