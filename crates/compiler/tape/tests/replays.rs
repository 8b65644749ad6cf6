//! A replay beside the same work on plain numbers.

use recanon_ir::Scalar::Int;
use recanon_tape::{Replay, Size, Tape, ceil_div, gcd};

/// Seeded arithmetic with branches. It is the same text for `i64` and for `Size`.
macro_rules! work {
    ($seed:expr, $inputs:expr, $gcd:expr, $ceil_div:expr) => {{
        let (mut random, mut known) = (fastrand::Rng::with_seed($seed), Vec::from($inputs));
        for _ in 0..12 {
            let [a, b] = [(); 2].map(|()| known[random.usize(..known.len())]);
            let by = random.i64(0..5);
            known.push(match random.u8(..10) {
                0 => a + b * by,
                1 => a - b,
                2 => a * b % 97,
                3 if b != 0 => a / b,
                4 => a.min(b).abs(),
                5 if a < b => -a,
                6 if a % 4 == 0 => $gcd(a, b),
                7 if a.cmp(&b).is_eq() => a + by,
                8 => $ceil_div(a.abs(), by + 1),
                _ => a.rem_euclid(by + 2),
            });
        }
        known
    }};
}

#[test]
fn a_replay_gives_what_the_work_would_or_nothing() {
    let plain_gcd =
        |a: i64, b: i64| (1..=a.abs().max(b.abs())).rfind(|it| a % it == 0 && b % it == 0).unwrap_or(0);
    let plain_ceil_div = |a: i64, b: i64| (a as f64 / b as f64).ceil() as i64;
    let (mut random, mut replayed) = (fastrand::Rng::with_seed(1), 0);
    for seed in 0..300 {
        let [first, others @ ..] = [(); 21].map(|()| [random.i64(0..24), random.i64(0..24)]);
        let (blanks, tape) = Tape::record(&first.map(Int), 0..2, || {
            Vec::from_iter(work!(seed, first.map(Size::input), gcd, ceil_div).into_iter().map(Size::blank))
        });
        assert!(tape.replay(&first.map(Int)).is_some());
        for inputs in others {
            let Some(replay) = tape.replay(&inputs.map(Int)) else { continue };
            let filled = Vec::from_iter(blanks.iter().map(|&it| replay.fill(it)));
            assert_eq!(filled, work!(seed, inputs, plain_gcd, plain_ceil_div), "seed {seed}");
            replayed += 1;
        }
    }
    assert!((1500..5000).contains(&replayed), "{replayed} of 6000");
}

#[test]
fn inputs_stay_equal_and_those_that_are_not_open_stay_as_they_are() {
    let (_, tape) = Tape::record(&[5, 5, 7].map(Int), [0], || ());
    let holds = |inputs: &[i64]| tape.replay(&Vec::from_iter(inputs.iter().copied().map(Int))).is_some();
    assert_eq!([&[6, 6, 7][..], &[6, 5, 7], &[5, 5, 8], &[5, 5]].map(holds), [true, false, false, false]);
}

#[test]
fn a_panic_ends_the_recording() {
    assert!(std::panic::catch_unwind(|| Tape::record(&[Int(5)], [0], || Size::input(6)).0).is_err());
    assert_eq!(Replay::default().fill((Size::input(5) * 3).blank()), 15);
}
