//! Conditions on a launch's options and arguments.

use std::str::FromStr;

use recanon_trace::{Launch, Recording};
use serde_json::Value;

use crate::ReproduceError;

/// Conditions that must all hold, such as `num_warps=4,x.dtype=torch.float16,x.shape=[8, 128],y.shape[0]=8`.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<Condition>);

#[derive(Clone, Debug)]
struct Condition {
    key: String,
    /// An option or an argument, and the way into its descriptor.
    path: Vec<String>,
    expected: String,
}

impl FromStr for Filter {
    type Err = ReproduceError;

    fn from_str(text: &str) -> Result<Filter, ReproduceError> {
        let mut depth = 0_usize;
        let pairs = text.split(move |c| {
            match c {
                '[' | '(' => depth += 1,
                ']' | ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            c == ',' && depth == 0
        });
        let condition = |pair: &str| {
            let (key, expected) = pair.split_once('=').unwrap_or_default();
            let path: Vec<_> =
                key.trim().split(['.', '[', ']']).filter(|step| !step.is_empty()).map(String::from).collect();
            if path.is_empty() {
                return Err(ReproduceError::Filter(pair.trim().into()));
            }
            Ok(Condition { key: key.trim().into(), path, expected: expected.trim().into() })
        };
        pairs.filter(|pair| !pair.trim().is_empty()).map(condition).collect::<Result<_, _>>().map(Filter)
    }
}

impl Condition {
    fn value(&self, recording: &Recording, launch: &Launch) -> Option<Value> {
        let (name, steps) = self.path.split_first()?;
        let root = recording.metadata_of(launch).and_then(|metadata| metadata.get(name).cloned());
        let root = root
            .or_else(|| launch.descriptors()?.remove(name))
            .or_else(|| launch.inductor_descriptors()?.remove(name))?;
        let found = steps.iter().try_fold(&root, |value, step| {
            value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
        })?;
        Some(found.get("value").or(found.get("repr")).unwrap_or(found).clone())
    }

    fn accepts(&self, actual: &Value) -> bool {
        let expected = self.expected.as_str();
        let number = |text: &str| match text.to_lowercase().as_str() {
            "true" => Some(1.0),
            "false" => Some(0.0),
            text => text.parse::<f64>().ok(),
        };
        match actual {
            Value::String(text) => text == expected || text.strip_prefix("torch.") == Some(expected),
            Value::Null => matches!(expected, "None" | "null"),
            Value::Number(actual)
                if let (Some(actual), Ok(expected)) = (actual.as_i128(), expected.parse::<i128>()) =>
            {
                actual == expected
            }
            Value::Number(_) | Value::Bool(_) => {
                number(expected).is_some_and(|expected| number(&actual.to_string()) == Some(expected))
            }
            _ => serde_json::from_str::<Value>(expected).is_ok_and(|expected| expected == *actual),
        }
    }
}

impl Filter {
    /// Whether every condition holds for `launch`.
    pub fn matches(&self, recording: &Recording, launch: &Launch) -> bool {
        self.0.iter().all(|condition| {
            condition.value(recording, launch).is_some_and(|value| condition.accepts(&value))
        })
    }

    /// The keys that none of `launches` has.
    pub fn unknown_keys(&self, recording: &Recording, launches: &[&Launch]) -> Vec<&str> {
        let is_unknown = |condition: &&Condition| {
            launches.iter().all(|launch| condition.value(recording, launch).is_none())
        };
        self.0.iter().filter(is_unknown).map(|condition| condition.key.as_str()).collect()
    }
}
