//! Finds the circles among the children of each module.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

use super::tree::{Segments, Tree};

pub struct Circle {
    pub parent: Segments,
    pub edges: Vec<Edge>,
}

/// The first place inside one module that names something inside its sibling.
#[derive(Clone)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub file: PathBuf,
    pub line: usize,
}

/// Enough short circles to show every edge that lies on one.
pub fn find(tree: &Tree) -> Vec<Circle> {
    let mut circles = Vec::new();
    for (parent, edges) in edges_by_parent(tree) {
        let mut shown = BTreeSet::new();
        for edge in &edges {
            if shown.contains(&(&edge.from, &edge.to)) {
                continue;
            }
            if let Some(circle) = shortest_circle(edge, &edges) {
                shown.extend(circle.iter().map(|edge| (&edge.from, &edge.to)));
                circles.push(Circle { parent: parent.clone(), edges: circle.into_iter().cloned().collect() });
            }
        }
    }
    circles
}

fn edges_by_parent(tree: &Tree) -> BTreeMap<Segments, Vec<Edge>> {
    let mut levels = BTreeMap::<Segments, Vec<Edge>>::new();
    for (source, module) in &tree.modules {
        for mention in &module.mentions {
            for target in tree.reached(source, mention) {
                // They do not part if one holds the other.
                let Some(depth) = source.iter().zip(&target).position(|(a, b)| a != b) else { continue };
                let (from, to) = (source[depth].clone(), target[depth].clone());
                let edges = levels.entry(source[..depth].to_vec()).or_default();
                if !edges.iter().any(|edge| edge.from == from && edge.to == to) {
                    edges.push(Edge { from, to, file: module.file.clone(), line: mention.line });
                }
            }
        }
    }
    levels
}

fn shortest_circle<'a>(first: &'a Edge, edges: &'a [Edge]) -> Option<Vec<&'a Edge>> {
    let mut visited = BTreeSet::from([&first.to]);
    let mut walks = VecDeque::from([vec![first]]);
    while let Some(walk) = walks.pop_front() {
        let end = &walk.last()?.to;
        if *end == first.from {
            return Some(walk);
        }
        for edge in edges.iter().filter(|edge| edge.from == *end && visited.insert(&edge.to)) {
            walks.push_back([&walk[..], &[edge]].concat());
        }
    }
    None
}
