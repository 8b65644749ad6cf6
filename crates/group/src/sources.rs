//! Source comments. A pattern shows those of its first model, and keeps those of the others that differ, so
//! that the next model's take their place if the first is recaptured.

use std::sync::Arc;

use recanon_ir::Graph;
use recanon_ir::stage::Comments;

use crate::form::Form;

/// The comment in force at each node of the canonical program. Empty if there are none.
#[derive(Clone, Default)]
pub(crate) struct Sources(Arc<[Option<Arc<str>>]>);

impl Sources {
    /// The comments of `graph`, or `stored` in their place.
    pub(crate) fn of(graph: &Graph, form: &Form, stored: Option<&Comments>) -> Sources {
        let own = graph
            .nodes()
            .iter()
            .enumerate()
            .filter_map(|(index, node)| Some((index, node.source.as_deref()?)));
        let starts: Vec<(usize, &str)> = match stored {
            Some(stored) => stored.iter().map(|(index, text)| (*index, text.as_str())).collect(),
            None => own.collect(),
        };
        if starts.is_empty() {
            return Sources::default();
        }
        let (mut starts, mut current) = (starts.into_iter().peekable(), None);
        let mut sources = vec![None; form.node_places.iter().flatten().count()];
        for (index, place) in form.node_places.iter().enumerate() {
            while let Some((_, text)) = starts.next_if(|(start, _)| *start <= index) {
                current = Some(Arc::from(text));
            }
            place.iter().for_each(|&place| sources[place].clone_from(&current));
        }
        Sources(sources.into())
    }

    /// Where each comment starts among the live nodes of the graph of `form`.
    pub(crate) fn in_order_of(&self, form: &Form) -> Comments {
        let texts =
            form.node_places.iter().flatten().map(|&place| self.0.get(place).and_then(Option::as_deref));
        let mut comments = Comments::new();
        for (index, text) in texts.enumerate() {
            let is_new = |text: &&str| comments.last().is_none_or(|(_, last)| last != text);
            comments.extend(text.filter(is_new).map(|text| (index, text.to_owned())));
        }
        comments
    }
}
