//! The differences between the points of one program, or of two that were paired.

use std::collections::{BTreeMap, VecDeque};
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::side::Call;
use super::{Both, Change, Surplus};

/// A point on one side.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PointState {
    /// Its folder.
    pub dir: String,
    /// Its id.
    pub point: String,
    /// The types of its input tensors, sorted.
    pub tensors: Vec<String>,
    /// How often models run it.
    pub occurrences: u64,
    /// What one run moves.
    pub bytes: Option<u64>,
}

/// A point that differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PointChange {
    /// What became of it.
    pub change: Change,
    /// The point on each side that has it.
    #[serde(flatten)]
    pub sides: Both<Option<PointState>>,
    /// Of a changed point, the constants that differ, each after its operator.
    pub constants: Surplus,
    /// Of a changed point, the inputs that differ in layout or generator, in their compact form.
    pub inputs: Surplus,
    /// Whether it has the same constants and inputs, but in other places of the same program.
    pub rearranged: bool,
    /// The occurrences in each model for which they differ.
    pub models: BTreeMap<String, Both<Option<u64>>>,
}

struct Matching<'a> {
    unmatched: Both<Vec<&'a Call<'a>>>,
    pairs: Vec<Both<Option<&'a Call<'a>>>>,
}

impl<'a> Matching<'a> {
    /// Pairs the calls that have equal keys, in their order.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Call<'a>) -> K) {
        let mut waiting = FxHashMap::<K, VecDeque<usize>>::default();
        self.unmatched
            .new
            .iter()
            .enumerate()
            .for_each(|(at, call)| waiting.entry(key(call)).or_default().push_back(at));
        let mut new: Vec<_> = self.unmatched.new.drain(..).map(Some).collect();
        self.unmatched.old.retain(|&old| {
            let partner = waiting.get_mut(&key(old)).and_then(VecDeque::pop_front);
            self.pairs.extend(partner.map(|at| Both { old: Some(old), new: new[at].take() }));
            partner.is_none()
        });
        self.unmatched.new = new.into_iter().flatten().collect();
    }
}

/// A point is still the same point while the types of its tensors are. The closest partners are taken first.
pub(super) fn changes<'a>(calls: Both<&'a [Call<'a>]>, programs_differ: bool) -> Vec<PointChange> {
    let mut matching = Matching { unmatched: calls.map(|calls| calls.iter().collect()), pairs: Vec::new() };
    let models = |call: &'a Call| call.models.keys().collect::<Vec<_>>();
    matching.by(|call| call.fingerprint.whole);
    matching.by(|call| (call.fingerprint.layout, models(call)));
    matching.by(|call| (call.tensor_types(), models(call)));
    matching.by(|call| call.fingerprint.layout);
    matching.by(Call::tensor_types);
    let Matching { unmatched, pairs } = matching;
    let removed = unmatched.old.into_iter().map(|call| Both { old: Some(call), new: None });
    let added = unmatched.new.into_iter().map(|call| Both { old: None, new: Some(call) });
    removed.chain(added).chain(pairs).filter_map(|calls| change(calls, programs_differ)).collect()
}

/// None if nothing differs but, perhaps, the program.
fn change(calls: Both<Option<&Call>>, programs_differ: bool) -> Option<PointChange> {
    let names = [calls.old, calls.new].into_iter().flatten().flat_map(|call| call.models.keys());
    let counts = names.map(|name| (name, calls.map(|call| call?.models.get(name).copied())));
    let models: BTreeMap<_, _> =
        counts.filter(|(_, it)| it.old != it.new).map(|(name, counts)| (name.to_string(), counts)).collect();

    let altered =
        calls.old.zip(calls.new).filter(|(old, new)| old.fingerprint.whole != new.fingerprint.whole);
    let [constants, inputs] = [Call::constants, Call::inputs].map(|list| {
        altered.map_or_else(Surplus::default, |(old, new)| {
            Surplus::of(Both { old: &list(old), new: &list(new) })
        })
    });
    let has_same_parts = constants.is_empty() && inputs.is_empty();
    let rearranged = altered.is_some() && has_same_parts && !programs_differ;
    let bytes = calls.map(|call| call.map(|call| call.point.bytes));
    let state = |call: &Call| PointState {
        dir: call.pattern.name.clone(),
        point: call.point.id.clone(),
        tensors: call.tensor_types(),
        occurrences: call.occurrences(),
        bytes: call.point.bytes,
    };
    (bytes.old != bytes.new || !models.is_empty() || !has_same_parts || rearranged).then(|| PointChange {
        change: Change::of(&calls),
        sides: calls.map(|call| call.map(state)),
        constants,
        inputs,
        rearranged,
        models,
    })
}
