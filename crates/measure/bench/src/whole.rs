//! From the calls that a worker has seen in a whole graph to the parts of its time.

use std::collections::{BTreeMap, BTreeSet};

use recanon_corpus::Link;
use recanon_sweep::{Part, PartKind, Split};
use serde::{Deserialize, Serialize};

use crate::outcome::rounded;

/// What a job knows of a whole graph, and its worker need not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Whole {
    /// For each region, its point if the corpus has it, and its bytes.
    regions: Vec<(Option<String>, Option<u64>)>,
    /// For each node that does more than view a tensor, its region.
    region_of: Vec<Option<usize>>,
    /// Of the calls that may be left out, by node.
    names: BTreeMap<usize, String>,
}

/// A worker's account of one run.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Profile {
    calls: Vec<Call>,
    /// The nodes that it could not call.
    left_out: Vec<usize>,
}

#[derive(Clone, Debug, Deserialize)]
struct Call {
    name: String,
    origin: Origin,
    /// Those that it computes, as far as that is known.
    nodes: Vec<usize>,
    us: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Origin {
    Generated,
    Triton,
    Operator,
}

impl Whole {
    pub(crate) fn new(
        graph: &recanon_ir::Graph,
        regions: &[Vec<usize>],
        links: Vec<Link>,
        names: BTreeMap<usize, String>,
    ) -> Whole {
        let mut region_of = vec![None; graph.nodes().len()];
        for (region, members) in regions.iter().enumerate() {
            let working = members.iter().filter(|&&node| !graph.nodes()[node].op.frozen().is_transparent);
            working.for_each(|&node| region_of[node] = Some(region));
        }
        Whole { regions: links.into_iter().map(|it| (it.point, it.bytes)).collect(), region_of, names }
    }

    /// Scaled to add up to `time_us`. A kernel that holds nodes of several regions is divided by their bytes.
    pub(crate) fn split(&self, profile: &Profile, time_us: f64, us_per_byte: Option<f64>) -> Split {
        let scale = time_us / profile.calls.iter().map(|it| it.us).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut in_regions, mut parts) = (vec![0.0; self.regions.len()], BTreeMap::new());
        let mut add = |kind, name: &str, time_us: f64, limit_us: Option<f64>| {
            let new = || Part { kind, name: name.into(), calls: 0, time_us: 0.0, limit_us: None };
            let part = parts.entry((kind, name.to_owned())).or_insert_with(new);
            (part.calls, part.time_us) = (part.calls + 1, rounded(part.time_us + time_us));
            part.limit_us = limit_us.map(|it| rounded(it + part.limit_us.unwrap_or(0.0)));
        };
        for call in &profile.calls {
            let regions =
                BTreeSet::from_iter(call.nodes.iter().filter_map(|&node| *self.region_of.get(node)?));
            let weight = |&region: &usize| self.regions[region].1.unwrap_or(0).max(1) as f64;
            let all: f64 = regions.iter().map(weight).sum();
            regions.iter().for_each(|it| in_regions[*it] += scale * call.us * weight(it) / all);
            if regions.is_empty() {
                add(call.kind(), &call.name, scale * call.us, None);
            }
        }
        for ((point, bytes), time_us) in self.regions.iter().zip(in_regions) {
            let limit_us = bytes.zip(us_per_byte).map(|(bytes, pace)| time_us.min(bytes as f64 * pace));
            match point {
                Some(point) => add(PartKind::Region, point, time_us, limit_us),
                None => add(PartKind::Generated, "regions that the corpus lacks", time_us, None),
            }
        }
        let open = profile.left_out.iter().filter_map(|node| self.names.get(node).cloned());
        Split { parts: parts.into_values().collect(), open: open.collect() }
    }
}

impl Call {
    /// By the words in its name, which a kernel from a template has as its operator does.
    fn kind(&self) -> PartKind {
        let has =
            |words: &[&str]| self.name.split(|it: char| !it.is_alphanumeric()).any(|it| words.contains(&it));
        match self.origin {
            Origin::Generated => PartKind::Generated,
            Origin::Triton => PartKind::Triton,
            _ if has(&["attention"]) => PartKind::Attention,
            _ if has(&["convolution", "conv"]) => PartKind::Convolution,
            _ if has(&["mm", "addmm", "bmm", "baddbmm", "matmul", "linear", "mv", "addmv", "gemm"]) => {
                PartKind::Product
            }
            _ => PartKind::Operator,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_shared_kernel_is_divided_by_bytes_and_the_parts_add_up() {
        let whole = Whole {
            regions: vec![
                (Some("a@1".into()), Some(300)),
                (Some("b@2".into()), Some(100)),
                (Some("a@1".into()), Some(300)),
            ],
            region_of: vec![Some(0), None, Some(1), Some(2), None],
            names: [(4, "all_reduce".into())].into(),
        };
        let call = |name, origin, nodes: &[usize], us| json!({"name": name, "origin": origin, "nodes": nodes, "us": us});
        let calls = [
            call("triton_poi_0", "generated", &[0, 1, 2], 8.0),
            call("triton_poi_1", "generated", &[3], 1.0),
            call("triton_poi_convolution_2", "generated", &[1], 2.0),
            call("aten::_scaled_mm", "operator", &[], 9.0),
        ];
        let profile = serde_json::from_value(json!({"calls": calls, "left_out": [4]})).unwrap();
        let Split { parts, open } = whole.split(&profile, 40.0, Some(0.01));
        assert_eq!(
            Vec::from_iter(parts.iter().map(|it| (it.kind, it.calls, it.time_us, it.limit_us))),
            [
                (PartKind::Region, 2, 14.0, Some(5.0)),
                (PartKind::Region, 1, 4.0, Some(1.0)),
                (PartKind::Generated, 1, 4.0, None),
                (PartKind::Product, 1, 18.0, None),
            ]
        );
        assert_eq!(open, ["all_reduce".to_string()].into());
    }
}
