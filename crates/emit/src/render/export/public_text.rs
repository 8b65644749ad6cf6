//! Text that is fit to publish: the file goes into a bug report.

use recanon_ir::Graph;
use recanon_scrub::Scrubber;

use super::placement::with_nodes;

/// Without the paths and names of the model that its comments hold.
pub(super) fn scrubbed(graph: &Graph) -> Graph {
    let (mut nodes, mut scrubber) = (graph.nodes().to_vec(), Scrubber::default());
    for source in nodes.iter_mut().filter_map(|node| node.source.as_mut()) {
        scrubber.learn(source);
        *source = scrubber.scrub(source).into();
    }
    with_nodes(graph, nodes)
}

/// What is safe in a docstring.
pub(super) fn plain_text(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !" _@.,-".contains(c), "?")
}
