//! A planner beside planning anew, on one core. In the first point of each pattern of the corpus that `RECANON_CORPUS`
//! names, one seeded size grows by one at a time, as the length of a cache of keys does.
#![allow(clippy::print_stdout, reason = "it is a report")]

use std::time::{Duration, Instant};

use recanon_analysis::shape_family;
use recanon_corpus::{Corpus, Pattern};
use recanon_ir::Inputs;
use recanon_native::{Options, Planner, Program, Target, plan};

const SIZES: u64 = 200;

/// What one pattern takes.
#[derive(Default)]
struct Walk {
    anew: Vec<Duration>,
    recorded: Vec<Duration>,
    replayed: Vec<Duration>,
    /// Where two numbers happen to be equal, planning anew makes them one argument.
    other_kernels: usize,
}

/// `None` if its graph spells the size out.
fn points(pattern: &Pattern, seed: u64) -> Option<Vec<Inputs>> {
    let (graph, first) = (&pattern.graph, &pattern.points[0].inputs);
    let family = shape_family(graph, first);
    let symbol = fastrand::Rng::with_seed(seed).choice(0..family.sizes().len())?;
    let point = |more: u64| {
        let mut sizes = family.sizes().to_vec();
        sizes[symbol] += more;
        let (resized, inputs) = family.resize(graph, first, &sizes)?;
        resized
            .nodes()
            .iter()
            .zip(graph.nodes())
            .all(|(a, b)| a.all_args().eq(b.all_args()))
            .then_some(inputs)
    };
    (0..SIZES).map(point).collect()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn walk(pattern: &Pattern, points: &[Inputs], options: Options) -> Option<Walk> {
    let (planner, mut walk) =
        (Planner::new(&pattern.graph, options, Vec::new(), true).ok()?, Walk::default());
    for inputs in points {
        let (plans, (anew, time)) = (planner.plan_count(), timed(|| plan(&pattern.graph, inputs, &options)));
        let (own, own_time) = timed(|| planner.program(inputs));
        assert_eq!(own.as_ref().err(), anew.as_ref().err(), "{}", pattern.name);
        let (own, mut anew) = (own.ok()?, anew.ok()?);
        walk.anew.push(time);
        if planner.plan_count() == plans { &mut walk.replayed } else { &mut walk.recorded }.push(own_time);
        anew.launches.iter_mut().for_each(|it| it.shapes.clear());
        let sources = |it: &Program| Vec::from_iter(it.launches.iter().map(|it| it.source.clone()));
        match sources(&own) == sources(&anew) {
            true => assert!(own == anew, "{} differs at {inputs:?}", pattern.name),
            false => walk.other_kernels += 1,
        }
    }
    Some(walk)
}

fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values[values.len() / 2]
}

fn main() {
    let root = std::env::var_os("RECANON_CORPUS").expect("RECANON_CORPUS names a corpus");
    let patterns = Corpus::read(root.as_ref(), &Default::default()).expect("it can be read").patterns;
    let every = std::env::var("RECANON_EVERY").map_or(1, |it| it.parse().expect("RECANON_EVERY is a number"));
    for target in [Target::Cuda, Target::Cpu] {
        let of = |(seed, pattern)| walk(pattern, &points(pattern, seed)?, Options::new(target));
        let walks = Vec::from_iter((0..).zip(&patterns).step_by(every).filter_map(of));
        let times = |of: fn(&Walk) -> &Vec<Duration>| walks.iter().flat_map(of).copied();
        let (plans, all) = (times(|it| &it.recorded).count(), times(|it| &it.anew).count());
        println!("{target:?}: {} patterns, {all} sizes, {plans} plans", walks.len());
        println!(
            "  plans for a pattern, as the median: {}",
            median(walks.iter().map(|it| it.recorded.len()))
        );
        println!(
            "  sizes with another kernel than a new plan's: {}",
            walks.iter().map(|it| it.other_kernels).sum::<usize>()
        );
        println!("  planning anew {:.0?}", median(times(|it| &it.anew)));
        println!("  planning with a tape {:.0?}", median(times(|it| &it.recorded)));
        println!("  replaying {:.0?}", median(times(|it| &it.replayed)));
        let own = times(|it| &it.recorded).chain(times(|it| &it.replayed)).sum::<Duration>();
        println!("  in all {own:.1?}, and anew {:.1?}", times(|it| &it.anew).sum::<Duration>());
    }
}
