//! A report as lines for people, and as JSON.

use std::fmt;

use recanon_ir::{InputSpec, Severity, Type};
use recanon_text::count;
use serde_json::{Value, json};

use crate::{Finding, Outputs, Report};

impl Report {
    /// How many of the findings are errors.
    pub fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error).count()
    }

    /// For [`recanon_ir::json`] to write, with the inferred outputs or without.
    pub fn to_json(&self, with_outputs: bool) -> Value {
        let mut result = json!({"patterns": self.patterns, "points": self.points, "findings": self.findings});
        if with_outputs {
            result["outputs"] = self.outputs.iter().map(outputs).collect();
        }
        result
    }
}

/// Errors come last, where a long report leaves them in view.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors = self.errors();
        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.severity);
        let line = |finding: &&Finding| {
            let place = [finding.dir.as_deref().or(Some("corpus")), finding.point.as_deref()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>();
            format!(
                "{}: {}[{}]: {}\n",
                place.join("@"),
                finding.severity,
                finding.code.name(),
                finding.message
            )
        };
        write!(
            f,
            "{}Checked {} of {}: {}, {}",
            findings.iter().map(line).collect::<String>(),
            count(self.points, "point"),
            count(self.patterns, "pattern"),
            count(errors, "error"),
            count(findings.len() - errors, "warning")
        )
    }
}

fn outputs(outputs: &Outputs) -> Value {
    json!({"dir": outputs.dir, "point": outputs.point, "outputs": outputs.types.iter().map(compact).collect::<Value>()})
}

/// A tensor as `shapes.json` would list it, and null for anything else.
fn compact(inferred: &Type) -> Value {
    match inferred {
        Type::Tensor(tensor) => InputSpec::Tensor(tensor.clone()).to_json(),
        Type::Tuple(results) => json!({"tuple": results.iter().map(compact).collect::<Value>()}),
        _ => Value::Null,
    }
}
