//! The ids of one folder's points.

use recanon_ir::stage::{Point, Record};
use recanon_ir::{InputSpec, Inputs, TensorSpec};
use rustc_hash::{FxHashMap, FxHashSet};

/// Gives each point that lacks an id the shape hash that it is `wanted` under, unless another has as good a
/// claim. The hash is blind to much, and must not pass from one point to another as captures arrive, so
/// contenders all get ids made from their `digest`. A point that no model uses yields to one in use.
pub(crate) fn assign_ids(
    points: &mut [Point],
    wanted: &[Option<String>],
    digest: impl Fn(usize) -> blake3::Hash,
) {
    let mut taken = FxHashSet::default();
    let mut claims = FxHashMap::<&String, [Vec<usize>; 2]>::default();
    for (index, (point, wanted)) in points.iter_mut().zip(wanted).enumerate() {
        if point.id.is_empty() || !taken.insert(point.id.clone()) {
            point.id.clear();
            wanted.iter().for_each(|id| {
                claims.entry(id).or_default()[usize::from(point.records.is_empty())].push(index)
            });
        }
    }
    for (id, [used, unused]) in claims {
        if let [only] = if used.is_empty() { unused } else { used }[..]
            && taken.insert(id.clone())
        {
            points[only].id = id.clone();
        }
    }
    for (index, point) in points.iter_mut().enumerate().filter(|(_, point)| point.id.is_empty()) {
        let hashes = std::iter::successors(Some(digest(index)), |hash| Some(blake3::hash(hash.as_bytes())));
        point.id = hashes
            .map(|hash| hash.to_hex()[..8].to_owned())
            .find(|id| taken.insert(id.clone()))
            .unwrap_or_default();
    }
}

/// Remembers where `record` comes from, if that is another corpus.
pub(crate) fn note_arrival(point: &mut Point, record: &Record) {
    let id = record.point.as_ref().map(|point| point.id.clone());
    point.arrivals.extend(record.source_folder.clone().map(|folder| (folder, id)));
}

/// Takes the options that recanon does not know from `inputs`, which are otherwise those of `point`.
pub(crate) fn keep_notes(point: &mut Point, inputs: &Inputs) {
    if !inputs.specs().iter().filter_map(InputSpec::as_tensor).any(TensorSpec::has_notes) {
        return;
    }
    let mut specs = point.inputs.specs().to_vec();
    for pair in specs.iter_mut().zip(inputs.specs()) {
        if let (InputSpec::Tensor(own), InputSpec::Tensor(other)) = pair {
            own.keep_notes_of(other);
        }
    }
    if let Ok(noted) = Inputs::new(specs, inputs.alias_group_bytes().to_vec()) {
        point.inputs = noted;
    }
}
