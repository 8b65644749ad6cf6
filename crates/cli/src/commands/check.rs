use recanon_check::{Finding, Outputs, Report};
use recanon_emit::Lock;
use recanon_ir::{InputSpec, Severity, Type};
use serde_json::{Value, json};

use recanon_text::count;

use crate::ui;
use crate::{Status, flags, pipeline};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// With --json, add the inferred outputs of each point
    #[arg(long, requires = "json")]
    outputs: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let corpus = &args.corpus.path;
    let lock = Lock::for_reading(corpus, || pipeline::waiting(corpus))?;
    let report = recanon_check::check(corpus, &args.bind.bindings())?;
    args.bind.for_paths([corpus])?;
    drop(lock);

    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    if args.json {
        let mut result =
            json!({"patterns": report.patterns, "points": report.points, "findings": report.findings});
        if args.outputs {
            result["outputs"] = report.outputs.iter().map(outputs).collect();
        }
        ui::print(recanon_ir::json::to_pretty(&result).trim_end())?;
    } else {
        ui::print(text(&report, errors))?;
    }
    Ok(if errors == 0 { Status::Clean } else { Status::Findings })
}

/// Errors come last, where a long report leaves them in view.
fn text(report: &Report, errors: usize) -> String {
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings.sort_by_key(|finding| finding.severity);
    let line = |finding: &&Finding| {
        let place = [finding.dir.as_deref().or(Some("corpus")), finding.point.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        format!("{}: {}[{}]: {}\n", place.join("@"), finding.severity, finding.code.name(), finding.message)
    };
    format!(
        "{}Checked {} of {}: {}, {}",
        findings.iter().map(line).collect::<String>(),
        count(report.points, "point"),
        count(report.patterns, "pattern"),
        count(errors, "error"),
        count(findings.len() - errors, "warning")
    )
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
