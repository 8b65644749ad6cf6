//! A graph whose nodes can be merged for as long as it stays free of cycles.
//!
//! The groups are kept in a topological order, so a path between two of them is looked for only among those
//! that lie between them, and only those are moved when they merge (after Pearce and Kelly).

/// The representative of a node's set, in a forest of disjoint sets.
pub(super) fn root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Users = 0,
    Operands = 1,
}

pub(super) struct Contraction {
    /// The root of a group is its last node. The other vectors are meaningful for roots only.
    parents: Vec<usize>,
    ranks: Vec<usize>,
    /// In each direction. They name any node of a group, perhaps twice, and perhaps of this one.
    edges: Vec<[Vec<usize>; 2]>,
    /// The search that last came by.
    visited: Vec<usize>,
    searches: usize,
}

impl Contraction {
    pub(super) fn new(nodes: usize) -> Contraction {
        let numbers = || (0..nodes).collect();
        Contraction {
            parents: numbers(),
            ranks: numbers(),
            edges: vec![Default::default(); nodes],
            visited: vec![0; nodes],
            searches: 0,
        }
    }

    /// Nodes are added from the last to the first.
    pub(super) fn add(&mut self, node: usize, users: &[usize]) {
        for &user in users {
            let user = self.last_node(user);
            self.edges[node][Direction::Users as usize].push(user);
            self.edges[user][Direction::Operands as usize].push(node);
        }
    }

    /// The last node of the group that holds `node`.
    pub(super) fn last_node(&mut self, node: usize) -> usize {
        root(&mut self.parents, node)
    }

    /// Merges the groups of two nodes, unless a path from one to the other runs through a third.
    pub(super) fn try_merge(&mut self, a: usize, b: usize) {
        let mut ends = [self.last_node(a), self.last_node(b)];
        ends.sort_unstable_by_key(|&group| self.ranks[group]);
        let [early, late] = ends;
        let Some(mut after) = self.between(early, late, Direction::Users).filter(|_| early != late) else {
            return;
        };
        let mut rank = self.ranks[late];
        if !after.is_empty() {
            let mut before = self.between(late, early, Direction::Operands).unwrap_or_default();
            let mut ranks: Vec<usize> =
                before.iter().chain(&after).chain(&ends).map(|&group| self.ranks[group]).collect();
            ranks.sort_unstable();
            before.sort_unstable_by_key(|&group| self.ranks[group]);
            after.sort_unstable_by_key(|&group| self.ranks[group]);
            rank = ranks[before.len()];
            let moves = before.iter().zip(&ranks).chain(after.iter().rev().zip(ranks.iter().rev()));
            moves.for_each(|(&group, &rank)| self.ranks[group] = rank);
        }
        let (kept, gone) = (early.max(late), early.min(late));
        (self.parents[gone], self.ranks[kept]) = (kept, rank);
        for (mut moved, direction) in std::mem::take(&mut self.edges[gone]).into_iter().zip(0..) {
            let own = &mut self.edges[kept][direction];
            if own.len() < moved.len() {
                std::mem::swap(own, &mut moved);
            }
            own.extend(moved);
        }
    }

    /// The groups that `start` reaches and that rank between it and `end`; none if one of them reaches `end`.
    fn between(&mut self, start: usize, end: usize, direction: Direction) -> Option<Vec<usize>> {
        self.searches += 1;
        let (mut found, mut pending) = (Vec::new(), vec![start]);
        while let Some(group) = pending.pop() {
            self.tidy(group, direction);
            for &next in &self.edges[group][direction as usize] {
                if next == end && group != start {
                    return None;
                }
                let is_between =
                    next != end && (self.ranks[next] < self.ranks[end]) == (direction == Direction::Users);
                if is_between && std::mem::replace(&mut self.visited[next], self.searches) != self.searches {
                    found.push(next);
                    pending.push(next);
                }
            }
        }
        Some(found)
    }

    fn tidy(&mut self, group: usize, direction: Direction) {
        let edges = &mut self.edges[group][direction as usize];
        edges.iter_mut().for_each(|next| *next = root(&mut self.parents, *next));
        edges.retain(|&next| next != group);
        edges.sort_unstable();
        edges.dedup();
    }
}
