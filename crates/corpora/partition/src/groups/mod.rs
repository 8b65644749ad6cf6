//! Which fusible nodes form a region together.

mod contraction;

use recanon_ir::{Graph, Node, OpClass, Value};
use rustc_hash::FxHashMap;

use contraction::{Contraction, root};

/// Which groups a node tries to join, going from the last node to the first. A merge is refused if a path would
/// leave the merged group and enter it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Those of its users. The public corpus was cut like this.
    #[default]
    Users,
    /// All of them, after which each group is split into its connected parts. PyTorch 2.11 cuts like this.
    Horizontal,
}

pub(crate) fn writes(node: &Node) -> bool {
    node.op.frozen().slots.is_some_and(|slots| slots.iter().any(|slot| slot.is_written()))
}

/// For each node, the nodes that use it.
pub(crate) fn users(graph: &Graph) -> Vec<Vec<usize>> {
    let mut users = vec![Vec::new(); graph.nodes().len()];
    for (user, node) in graph.nodes().iter().enumerate() {
        node.all_args().for_each(|arg| {
            arg.for_each_value(&mut |value| match value {
                Value::Node(used) if users[used].last() != Some(&user) => users[used].push(user),
                _ => {}
            });
        });
    }
    users
}

/// The nodes of each region in order, and the regions in the order of their first nodes.
pub(crate) fn regions(
    graph: &Graph,
    users: &[Vec<usize>],
    is_fusible: &[bool],
    rule: Rule,
) -> Vec<Vec<usize>> {
    let mut groups = match rule {
        Rule::Users => by_users(users, is_fusible),
        Rule::Horizontal => by_level(users, is_fusible),
    };
    // The results of an operator stay with it.
    for (node, users) in users.iter().enumerate() {
        if users.iter().all(|&user| graph.nodes()[user].op.class() == OpClass::GetItem) {
            users.iter().for_each(|&user| groups[user] = groups[node]);
        }
    }
    if rule == Rule::Horizontal {
        groups = connected(users, &groups);
    }
    let (mut places, mut regions) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
    for (node, group) in groups.into_iter().enumerate().filter_map(|(node, group)| Some((node, group?))) {
        let place = *places.entry(group).or_insert(regions.len());
        regions.resize_with(regions.len().max(place + 1), Vec::new);
        regions[place].push(node);
    }
    regions.retain(|nodes| nodes.iter().any(|&node| !graph.nodes()[node].op.frozen().is_transparent));
    regions
}

fn by_users(users: &[Vec<usize>], is_fusible: &[bool]) -> Vec<Option<usize>> {
    let mut contraction = Contraction::new(users.len());
    for node in (0..users.len()).rev() {
        contraction.add(node, &users[node]);
        let fusible = users[node].iter().filter(|&&user| is_fusible[node] && is_fusible[user]);
        let mut groups: Vec<usize> = fusible.map(|&user| contraction.last_node(user)).collect();
        groups.sort_unstable();
        groups.dedup();
        // The oldest group, which has the last node, is tried first.
        groups.into_iter().rev().for_each(|group| contraction.try_merge(node, group));
    }
    (0..users.len()).map(|node| is_fusible[node].then(|| contraction.last_node(node))).collect()
}

/// Trying all groups leaves them in a chain, each with a path to the one before that runs through an unfusible
/// node. A node therefore joins the first that lies past all those which it reaches in that way.
fn by_level(users: &[Vec<usize>], is_fusible: &[bool]) -> Vec<Option<usize>> {
    let mut levels = vec![0; users.len()];
    for node in (0..users.len()).rev() {
        let demand = |&user: &usize| levels[user] + usize::from(is_fusible[user] && !is_fusible[node]);
        levels[node] = users[node].iter().map(demand).max().unwrap_or(0);
    }
    levels.into_iter().zip(is_fusible).map(|(level, &is_fusible)| is_fusible.then_some(level)).collect()
}

fn connected(users: &[Vec<usize>], groups: &[Option<usize>]) -> Vec<Option<usize>> {
    let mut parents: Vec<usize> = (0..users.len()).collect();
    for (node, users) in users.iter().enumerate() {
        for &user in users.iter().filter(|&&user| groups[user] == groups[node]) {
            let (own, other) = (root(&mut parents, node), root(&mut parents, user));
            parents[own.min(other)] = own.max(other);
        }
    }
    (0..users.len()).map(|node| groups[node].map(|_| root(&mut parents, node))).collect()
}

#[cfg(test)]
mod tests;
