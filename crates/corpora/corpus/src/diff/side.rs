//! One corpus as its distinct programs and their distinct calls.

use std::collections::BTreeMap;

use rayon::prelude::*;
use recanon_group::Fingerprint;
use recanon_ir::{InputSpec, json};
use rustc_hash::FxHashMap;

use crate::{Corpus, Pattern, Point};

pub(super) struct Side<'a> {
    /// By structure hash.
    pub(super) programs: BTreeMap<String, Program<'a>>,
}

pub(super) struct Program<'a> {
    pub(super) structure_hash: String,
    pub(super) dirs: Vec<&'a str>,
    /// Of the live nodes.
    pub(super) operators: Vec<&'a str>,
    pub(super) outputs: usize,
    pub(super) calls: Vec<Call<'a>>,
}

/// All the points that compute one thing. The first lends its name.
pub(super) struct Call<'a> {
    pub(super) pattern: &'a Pattern,
    pub(super) point: &'a Point,
    pub(super) fingerprint: Fingerprint,
    /// The occurrences in each model.
    pub(super) models: BTreeMap<&'a str, u64>,
}

impl<'a> Side<'a> {
    pub(super) fn of(corpus: &'a Corpus) -> Side<'a> {
        let mut programs = BTreeMap::<String, Program>::new();
        for program in corpus.patterns.par_iter().filter_map(Program::of).collect::<Vec<_>>() {
            if let Some(known) = programs.get_mut(&program.structure_hash) {
                known.dirs.extend(program.dirs);
                known.calls.extend(program.calls);
            } else {
                programs.insert(program.structure_hash.clone(), program);
            }
        }
        programs.values_mut().for_each(Program::merge_equal_calls);
        Side { programs }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call<'a>> {
        self.programs.values().flat_map(|program| &program.calls)
    }

    pub(super) fn missing_from(&self, other: &Side) -> Vec<&Program<'a>> {
        self.programs
            .values()
            .filter(|program| !other.programs.contains_key(&program.structure_hash))
            .collect()
    }

    pub(super) fn totals_by_model(&self) -> BTreeMap<&'a str, Totals> {
        let mut totals = BTreeMap::<_, Totals>::new();
        for call in self.calls() {
            for (&model, &occurrences) in &call.models {
                totals.entry(model).or_default().add(call.point, occurrences);
            }
        }
        totals
    }
}

impl<'a> Program<'a> {
    fn of(pattern: &'a Pattern) -> Option<Program<'a>> {
        let call = |point: &'a Point| {
            let models = point.usages.iter().map(|usage| (usage.model.as_str(), usage.weight)).collect();
            Some(Call {
                pattern,
                point,
                fingerprint: Fingerprint::of(&pattern.graph, &point.inputs)?,
                models,
            })
        };
        let calls: Vec<_> = pattern.points.iter().filter_map(call).collect();
        let live = calls.first()?.fingerprint.live_nodes.iter();
        let operators = live.map(|&node| pattern.graph.nodes()[node].op.name()).collect();
        Some(Program {
            structure_hash: pattern.structure_hash()?,
            dirs: vec![&pattern.name],
            operators,
            outputs: pattern.graph.outputs().len(),
            calls,
        })
    }

    fn merge_equal_calls(&mut self) {
        let mut places = FxHashMap::default();
        for call in std::mem::take(&mut self.calls) {
            let place = *places.entry(call.fingerprint.whole).or_insert(self.calls.len());
            let Some(first) = self.calls.get_mut(place) else {
                self.calls.push(call);
                continue;
            };
            for (model, more) in call.models {
                let occurrences = first.models.entry(model).or_default();
                *occurrences = occurrences.saturating_add(more);
            }
        }
    }
}

impl Call<'_> {
    pub(super) fn occurrences(&self) -> u64 {
        self.models.values().copied().fold(0, u64::saturating_add)
    }

    fn live_inputs(&self) -> impl Iterator<Item = &InputSpec> {
        self.fingerprint.live_inputs.iter().map(|&index| &self.point.inputs.specs()[index])
    }

    /// Such as `bf16[8, 512]`, sorted. It can be compared between programs.
    pub(super) fn tensor_types(&self) -> Vec<String> {
        let tensors = self.live_inputs().filter_map(InputSpec::as_tensor);
        let mut types: Vec<_> = tensors.map(|it| format!("{}{:?}", it.dtype(), it.shape())).collect();
        types.sort();
        types
    }

    /// In their compact form.
    pub(super) fn inputs(&self) -> Vec<String> {
        let describe = |spec: &InputSpec| {
            let mut spec = spec.without_notes();
            if let InputSpec::Tensor(tensor) = &mut spec {
                // The number of a group depends on the order of the inputs.
                tensor.alias_group = tensor.alias_group.map(|_| 0);
            }
            json::to_line(&spec.to_json())
        };
        self.live_inputs().map(describe).collect()
    }

    /// Such as `add 1e-05`.
    pub(super) fn constants(&self) -> Vec<String> {
        let describe = |(node, constant): &(Option<usize>, InputSpec)| {
            let user = node.map_or("return", |node| self.pattern.graph.nodes()[node].op.short_name());
            match constant {
                InputSpec::Scalar(value) => format!("{user} {value}"),
                InputSpec::Shape(ints) => format!("{user} {ints:?}"),
                other => format!("{user} {}", json::to_line(&other.to_json())),
            }
        };
        self.fingerprint.constants.iter().map(describe).collect()
    }
}

/// The sums over some points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The distinct points.
    pub points: usize,
    /// How often models run them; 1 for each capture whose count was not recorded.
    pub occurrences: u64,
    /// What those runs move.
    pub bytes: u64,
    /// The points that `bytes` leaves out, because theirs are unknown.
    pub points_without_bytes: usize,
}

impl Totals {
    pub(super) fn of<'a>(calls: impl IntoIterator<Item = &'a Call<'a>>) -> Totals {
        let mut totals = Totals::default();
        calls.into_iter().for_each(|call| totals.add(call.point, call.occurrences()));
        totals
    }

    fn add(&mut self, point: &Point, occurrences: u64) {
        self.points += 1;
        self.occurrences = self.occurrences.saturating_add(occurrences);
        self.bytes = self.bytes.saturating_add(point.bytes.unwrap_or(0).saturating_mul(occurrences));
        self.points_without_bytes += usize::from(point.bytes.is_none());
    }
}
