//! What is passed on does not tell whose it is.

use recanon_corpus::Corpus;
use recanon_scrub::Scrubber;
use recanon_sweep::Sweep;

/// Teaches `scrubber` the names that the paths in sweeps and a corpus give away. They may be of another machine.
pub fn learn_names(scrubber: &mut Scrubber, sweeps: &[&Sweep], corpus: Option<&Corpus>) {
    for sweep in sweeps {
        let causes = sweep.misses().map(|(_, miss)| &miss.cause);
        sweep.entries().iter().map(|entry| &entry.file).chain(causes).for_each(|text| scrubber.learn(text));
        sweep.setup.inductor_config.values().flat_map(|it| it.as_str()).for_each(|text| scrubber.learn(text));
    }
    for pattern in corpus.iter().flat_map(|corpus| &corpus.patterns) {
        let sources = pattern.graph.nodes().iter().filter_map(|node| node.source.as_deref());
        let models = pattern.points.iter().flat_map(|point| &point.usages).map(|usage| usage.model.as_str());
        sources.chain(models).for_each(|text| scrubber.learn(text));
    }
}
