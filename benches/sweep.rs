//! What it costs to record and save a sweep's points. The throughput should not fall as the sweep grows.

#![allow(missing_docs, reason = "criterion's macros define public items")]

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use recanon_sweep::{Measurement, Outcome, Place, Run, Setup, Sweep};

fn saving(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sweep");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).warm_up_time(Duration::from_millis(100));
    let outcome = Outcome::Measured(Measurement { compiled_us: 12.3456, ..Measurement::default() });
    for count in [5_000_u64, 50_000] {
        let place = |at| {
            Place::new(
                format!("repros/canonical/sum_{:012x}/repro.py", at / 3),
                format!("bert_{at:08x}"),
                format!("{at:08x}"),
            )
        };
        let places = Vec::from_iter((0..count).map(place));
        group.throughput(Throughput::Elements(count)).bench_function(
            BenchmarkId::from_parameter(count),
            |bencher| {
                bencher.iter(|| {
                    let (folder, mut sweep) = (tempfile::tempdir().unwrap(), Sweep::new(Setup::default()));
                    sweep.select(places.clone(), None);
                    let mut run = Run::begin(&folder.path().join("sweep.json"), sweep, false).unwrap();
                    for place in &places {
                        run.record(&[place], &outcome);
                        run.save().unwrap();
                    }
                    run.finish().unwrap()
                });
            },
        );
    }
}

criterion_group!(benches, saving);
criterion_main!(benches);
