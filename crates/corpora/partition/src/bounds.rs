//! The ranges that a region's integer inputs are drawn from.

use recanon_ir::{Generator, Graph, InputSpec, Inputs};

/// More than any table has rows, so an input that indexes one is narrowed to all of them.
const UNBOUNDED: i64 = 1 << 40;

/// An input that is used as an index covers what it indexes. Any other keeps the generator that was recorded for
/// it, or else takes the range that it was seen to hold.
pub(crate) fn bound(graph: &Graph, inputs: &mut Inputs, observed: &[Option<(i64, i64)>]) {
    let is_open = |spec: &InputSpec| {
        spec.as_tensor().is_some_and(|tensor| {
            tensor.dtype().is_integer() && !matches!(tensor.generator, Some(Generator::Data(_)))
        })
    };
    let open: Vec<usize> =
        (0..inputs.specs().len()).filter(|&position| is_open(&inputs.specs()[position])).collect();
    if !open.is_empty() {
        let mut trial = inputs.clone();
        open.iter().for_each(|&position| {
            trial.set_generator(position, Generator::Index { low: 0, high: UNBOUNDED })
        });
        recanon_analysis::mend_generators(graph, &mut trial);
        for position in open {
            let generator = |inputs: &Inputs| inputs.specs()[position].as_tensor()?.generator.clone();
            let inferred =
                generator(&trial).filter(|found| !matches!(found, Generator::Index { high: UNBOUNDED, .. }));
            let seen = observed.get(position).copied().flatten();
            let seen = seen
                .map(|(least, most)| Generator::Index { low: least.min(0), high: most.saturating_add(1) });
            inferred
                .or(generator(inputs))
                .or(seen)
                .into_iter()
                .for_each(|chosen| inputs.set_generator(position, chosen));
        }
    }
    recanon_analysis::mend_generators(graph, inputs);
}
