//! Slices and selections far into a tensor, which would keep it large.

use recanon_ir::operator::{Assembly, Factory, View};
use recanon_ir::{Arg, Graph, Node, Operator, Scalar};

use crate::case::Case;
use crate::edits::Edit;

/// Moves them to the start of the tensor. Their results keep their shapes.
pub(crate) const POSITIONS: Edit = Edit {
    parts: |case| (0..case.graph.nodes().len()).filter(|&index| at_start(case, index).is_some()).collect(),
    without: |case, chosen| {
        let mut nodes = case.graph.nodes().to_vec();
        for &index in chosen {
            nodes[index] = at_start(case, index)?;
        }
        let mut graph = Graph::new(case.graph.params().to_vec(), nodes, case.graph.output().clone()).ok()?;
        graph.imports.clone_from(&case.graph.imports);
        Some(Case::new(graph, case.inputs.clone()))
    },
};

fn at_start(case: &Case, index: usize) -> Option<Node> {
    let node = &case.graph.nodes()[index];
    let int = |slot| node.named_slot(slot)?.as_int();
    let far = |slot| int(slot).filter(|position| position.unsigned_abs() > 2);
    match node.op.operator()? {
        Operator::View(View::Select)
        | Operator::Assembly(Assembly::SelectScatter)
        | Operator::Factory(Factory::InductorLookupSeed) => {
            with_int(far("index").map(|_| node.clone())?, "index", 0)
        }
        Operator::View(View::Slice) | Operator::Assembly(Assembly::SliceScatter)
            if int("step") == Some(1) =>
        {
            let shape = case.types.tensor(node.slot(0)?)?.shape();
            let size = shape[int("dim")?.checked_rem_euclid(shape.len() as i64)? as usize] as i64;
            let place = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(0, size);
            let (start, end) = (far("start")?, int("end")?);
            with_int(with_int(node.clone(), "start", 0)?, "end", (place(end) - place(start)).max(0))
        }
        _ => None,
    }
}

fn with_int(mut node: Node, slot: &str, value: i64) -> Option<Node> {
    let position = node.op.slots()?.iter().position(|other| other.name() == slot)?;
    let keyword = node.kwargs.iter_mut().find(|(name, _)| name == slot).map(|(_, arg)| arg);
    *node.args.get_mut(position).or(keyword)? = Arg::Scalar(Scalar::Int(value));
    Some(node)
}
