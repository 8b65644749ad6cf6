//! What is passed on does not tell whose it is.

use std::path::{Path, PathBuf};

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

/// A scrubber that knows this machine's names, and those in the paths of `inputs`.
pub fn scrubber_for<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Scrubber {
    let mut scrubber = Scrubber::of_this_machine();
    inputs.into_iter().flat_map(std::path::absolute).for_each(|path| scrubber.learn(&path.to_string_lossy()));
    scrubber
}

/// The shortest end of `path` that tells it from the others. The rest would only show where it was kept.
pub fn shortest_name(path: &Path, all: &[PathBuf]) -> String {
    let parts = Vec::from_iter(path.components());
    let mut ends = (0..parts.len()).rev().map(|start| PathBuf::from_iter(&parts[start..]));
    let end = ends.find(|end| all.iter().all(|other| other == path || !other.ends_with(end)));
    end.as_deref().unwrap_or(path).to_string_lossy().into()
}
