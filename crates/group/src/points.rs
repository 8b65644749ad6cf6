//! The points of one folder and their ids.

use recanon_ir::stage::Point;
use rustc_hash::FxHashSet;

/// Gives each point that lacks an id the shape hash of its first record, or `wanted`, unless an earlier point
/// has that. The shape hash is blind to much, so a later point gets an id made from `digest` instead.
pub(crate) fn assign_ids(
    points: &mut [Point],
    wanted: impl Fn(usize) -> Option<String>,
    digest: impl Fn(usize) -> blake3::Hash,
) {
    let mut taken: FxHashSet<String> = FxHashSet::default();
    for (index, point) in points.iter_mut().enumerate() {
        let id = if point.id.is_empty() { wanted(index) } else { Some(std::mem::take(&mut point.id)) };
        point.id = id.filter(|id| taken.insert(id.clone())).unwrap_or_default();
    }
    for (index, point) in points.iter_mut().enumerate().filter(|(_, point)| point.id.is_empty()) {
        let hashes = std::iter::successors(Some(digest(index)), |hash| Some(blake3::hash(hash.as_bytes())));
        point.id = hashes
            .map(|hash| hash.to_hex()[..8].to_owned())
            .find(|id| taken.insert(id.clone()))
            .unwrap_or_default();
    }
}
