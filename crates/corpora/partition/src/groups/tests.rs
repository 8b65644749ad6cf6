//! Both rules against their definition, on random graphs.

use super::*;

/// Whether the graph has a cycle once each group is one node.
fn has_cycle(users: &[Vec<usize>], groups: &[usize]) -> bool {
    let pairs = users
        .iter()
        .enumerate()
        .flat_map(|(node, users)| users.iter().map(move |&user| (groups[node], groups[user])));
    let mut edges: Vec<_> = pairs.filter(|(from, to)| from != to).collect();
    loop {
        let before = edges.clone();
        edges.retain(|(from, _)| before.iter().any(|(_, to)| to == from));
        if edges.len() == before.len() {
            return !edges.is_empty();
        }
    }
}

fn by_definition(users: &[Vec<usize>], is_fusible: &[bool], rule: Rule) -> Vec<Option<usize>> {
    let mut groups: Vec<usize> = (0..users.len()).collect();
    for node in (0..users.len()).rev().filter(|&node| is_fusible[node]) {
        let is_candidate =
            |other: &usize| is_fusible[*other] && (rule == Rule::Horizontal || users[node].contains(other));
        let candidates = (node + 1..users.len()).filter(is_candidate).map(|other| groups[other]);
        for candidate in std::collections::BTreeSet::from_iter(candidates).into_iter().rev() {
            let pair = [groups[node], groups[candidate]];
            let merged = Vec::from_iter(
                groups.iter().map(|group| if pair.contains(group) { pair[0].max(pair[1]) } else { *group }),
            );
            if !has_cycle(users, &merged) {
                groups = merged;
            }
        }
    }
    groups.into_iter().zip(is_fusible).map(|(group, &is_fusible)| is_fusible.then_some(group)).collect()
}

#[test]
fn groups_are_those_of_the_definition() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let (count, reach) = (rng.usize(2..26), rng.usize(2..16));
        let mut users_of = |node: usize| {
            let drawn = (0..rng.usize(..4)).map(|_| node + rng.usize(1..=reach)).filter(|&user| user < count);
            Vec::from_iter(std::collections::BTreeSet::from_iter(drawn))
        };
        let users: Vec<Vec<usize>> = (0..count).map(&mut users_of).collect();
        let is_fusible: Vec<bool> = (0..count).map(|_| rng.u8(..4) > 0).collect();
        assert_eq!(
            by_users(&users, &is_fusible),
            by_definition(&users, &is_fusible, Rule::Users),
            "{users:?} {is_fusible:?}"
        );
        let [quick, plain] =
            [by_level(&users, &is_fusible), by_definition(&users, &is_fusible, Rule::Horizontal)];
        assert_eq!(connected(&users, &quick), connected(&users, &plain), "{users:?} {is_fusible:?}");
    }
}
