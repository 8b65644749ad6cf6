//! `repro_harness.py`: the one place where Python that we write says how a generator draws its values.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use recanon_ir::{DTypeKind, Generator, Inputs, TensorSpec};

use super::excerpt::{self, Definition, Excerpt};

pub(crate) const HARNESS: &str = include_str!("repro_harness.py");

/// How the branch for one or two kinds of generator starts in `_draw`.
const BRANCH: &str = "    elif kind == ";

/// What the harness does with a point of `shapes.json`. `recanon-parse` knows this function by its name.
const FROM_ENTRIES: &str = r#"def make_inputs_from_entries(entries: list[Any], alias_group_nbytes: list[int], device: str) -> list[Any]:
    """A tensor's entry is [shape, dtype, {strides, offset, alias group, generator}]."""
    config = {"inputs": [*map(_spec, entries)], "alias_group_nbytes": alias_group_nbytes}
    return make_inputs_from_config(config, device)"#;

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| excerpt::definitions(HARNESS));

/// Python that defines `_normal(statistics, count, dtype, device)`, the generator `normal` of a corpus's harness.
/// The keys of `statistics` are `mean`, `deviation`, `min` and `max`, and each may be left out.
pub fn normal_generator() -> Excerpt {
    excerpt_of(&DEFINITIONS, "_normal")
}

/// Python that defines `make_inputs_from_entries`, with only the generators that `inputs` have.
pub(super) fn input_maker(inputs: &Inputs) -> Excerpt {
    let kinds = BTreeSet::from_iter(inputs.tensors().flat_map(|(_, tensor)| kinds_of(tensor)).copied());
    let mut definitions = Vec::from_iter(DEFINITIONS.iter().map(|it| with_branches(it, &kinds)));
    definitions.push(Definition { lines: FROM_ENTRIES.lines().collect() });
    excerpt_of(&definitions, "make_inputs_from_entries")
}

fn excerpt_of(definitions: &[Definition], root: &str) -> Excerpt {
    Excerpt::reaching(definitions, |it| it.names() == [root], |it| it.lines.join("\n"))
}

/// The kinds that the harness draws to make `tensor`.
fn kinds_of(tensor: &TensorSpec) -> &'static [&'static str] {
    match tensor.generator {
        Some(Generator::Index { .. }) => &["index"],
        Some(Generator::RandInt { .. }) => &["randint"],
        Some(Generator::Uniform { .. }) => &["uniform"],
        Some(Generator::Normal { .. }) => &["normal"],
        Some(Generator::Const(_)) => &["constant"],
        // These have zeros in their gaps.
        Some(Generator::Perm { .. }) => &["permutation", "constant"],
        Some(Generator::Offsets { .. }) => &["offsets", "constant"],
        Some(Generator::Data(_)) => &["data", "constant"],
        None if tensor.dtype().kind() == DTypeKind::Raw => &["index"],
        _ => &[],
    }
}

fn with_branches(definition: &Definition, kinds: &BTreeSet<&str>) -> Definition {
    let (mut kept, mut is_needed) = (definition.clone(), true);
    kept.lines.retain(|line| {
        if !line.starts_with("        ") {
            is_needed = !line.starts_with(BRANCH) || line.split('"').any(|quoted| kinds.contains(quoted));
        }
        is_needed
    });
    kept
}
