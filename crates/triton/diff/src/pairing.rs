//! Finds, for each kernel of one trace, what it has become in the other.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::kernel::Kernel;
use crate::normal::stem;

/// The share of their lines that two of Inductor's kernels must have in common: with one stem, and with two.
const ALIKE: [f64; 2] = [0.3, 0.7];

/// The places of the kernels of each pair.
pub(crate) fn pairs(before: &[Kernel], after: &[Kernel]) -> Vec<(usize, usize)> {
    let [own, theirs] = [before, after]
        .map(|all| Vec::from_iter(all.iter().map(|it| it.source.lines().collect::<HashSet<_>>())));
    let mut ranked = Vec::new();
    for (first, a) in before.iter().enumerate() {
        for (second, b) in after.iter().enumerate() {
            let (is_namesake, is_kin) = (a.name == b.name, stem(a.name) == stem(b.name));
            let are_inductors = [a, b].iter().all(|it| stem(it.name) != it.name);
            if !is_kin && !are_inductors {
                continue;
            }
            let shared = own[first].intersection(&theirs[second]).count();
            let likeness = 2.0 * shared as f64 / (own[first].len() + theirs[second].len()).max(1) as f64;
            let is_unknown = a.source.is_empty() || b.source.is_empty();
            if likeness >= ALIKE[usize::from(!is_kin)] || (is_namesake && (is_unknown || !are_inductors)) {
                ranked.push((
                    (a.source == b.source, (likeness * 1e6) as u32, is_namesake, is_kin),
                    first,
                    second,
                ));
            }
        }
    }
    ranked.sort_by_key(|it| Reverse(it.0));
    let (mut taken, mut pairs) = ([vec![false; before.len()], vec![false; after.len()]], Vec::new());
    for (_, first, second) in ranked {
        if !taken[0][first] && !taken[1][second] {
            (taken[0][first], taken[1][second]) = (true, true);
            pairs.push((first, second));
        }
    }
    pairs.sort_unstable();
    pairs
}
