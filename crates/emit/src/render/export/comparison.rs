//! `compare_with_eager()`, which has the judge try `torch.compile`.

use recanon_ir::{Generator, Inputs, TensorSpec};

use super::placement::Placement;

pub(super) fn function(inputs: &Inputs, placement: &Placement) -> String {
    format!(
        r#"def compare_with_eager():
    Repro()(*make_inputs())
    judge, compiled = Judge(lambda inputs: Repro()(*inputs)), torch.compile(Repro(), dynamic=False)
    try:
        for seed, variation in enumerate(VARIATIONS):
            inputs = make_inputs(seed=seed)
            judge.trial(inputs, seed, {scalable:?}, variation).check(lambda: compiled(*inputs))
        judge.conclude()
        print("torch.compile agrees with eager.")
    except Unjudged as doubt:
        print(f"No fault was found, but nothing was shown either: {{doubt}}.")
"#,
        scalable = scalable(inputs, placement),
    )
}

/// The positions of the inputs that suit the graph at any scale: floats that are drawn, alone in their memory or
/// with their like.
pub(super) fn scalable(inputs: &Inputs, placement: &Placement) -> Vec<usize> {
    let is_drawn = |it: &TensorSpec| {
        matches!(it.generator, None | Some(Generator::Normal { .. } | Generator::Uniform { .. }))
            && it.dtype().real_part().is_float()
            && it.dtype().size() > 1
            && it.element_count() > 0
            && !placement.stays(&it.device)
    };
    let suits = |it: &TensorSpec| {
        let others = inputs.tensors().map(|(_, other)| other);
        let mut aliases =
            others.filter(|other| it.alias_group.is_some() && other.alias_group == it.alias_group);
        is_drawn(it) && aliases.all(|other| is_drawn(other) && other.dtype() == it.dtype())
    };
    inputs.tensors().filter(|(_, it)| suits(it)).map(|(position, _)| position).collect()
}
