//! Another member of a shape family.

use recanon_ir::{
    Annotation, Arg, Generator, Graph, InputSpec, Inputs, Node, Scalar, TensorSpec, Types, Value,
};

use super::dimensions::ShapeFamily;
use crate::indices::escaping_nodes;
use crate::ranges::Typed;

/// `graph` and `inputs` with `sizes` for the symbols of their shape family, as [`ShapeFamily::resize`] makes them.
///
/// # Errors
/// If there is not one size for each symbol, or they do not suit it.
pub fn resized(graph: &Graph, inputs: &Inputs, sizes: &[u64]) -> Result<(Graph, Inputs), String> {
    let family = super::shape_family(graph, inputs);
    let resized = family.resize(graph, inputs, sizes).filter(|_| sizes.len() == family.sizes().len());
    resized.ok_or_else(|| format!("the sizes {sizes:?} do not suit it; its own are {:?}", family.sizes()))
}

impl ShapeFamily {
    /// The graph and inputs that this family was found from, with `sizes` for the symbols.
    ///
    /// Inputs keep the order of their strides, their gaps and their aliases, and indices stay in bounds. `None` if
    /// the sizes break a bound, as by cutting off what a slice or an index takes, or if a view would no longer be possible.
    pub fn resize(&self, graph: &Graph, inputs: &Inputs, sizes: &[u64]) -> Option<(Graph, Inputs)> {
        for (smaller, larger) in &self.solution.bounds {
            if self.size_at(smaller, sizes)? > self.size_at(larger, sizes)? {
                return None;
            }
        }
        let escaped = escaping_nodes(Typed { graph, types: &self.types }, inputs);
        let (mut resized, mut inputs) = (self.respelled(graph, sizes)?, self.resized_inputs(inputs, sizes)?);
        let types = Types::infer(&resized, &inputs);
        let failed = |types: &Types| Vec::from_iter(types.failures().iter().map(|(node, _)| *node));
        if failed(&types) != failed(&self.types) {
            return None;
        }
        resized.annotate(|value, old| {
            types
                .of(value)
                .as_tensor()
                .map(|tensor| Annotation::of_tensor(tensor.dtype(), tensor.shape()))
                .or(old)
        });
        crate::mend_to_run(&resized, &mut inputs);
        let escaping = escaping_nodes(Typed { graph: &resized, types: &types }, &inputs);
        escaping.iter().all(|node| escaped.contains(node)).then_some((resized, inputs))
    }

    fn respelled(&self, graph: &Graph, sizes: &[u64]) -> Option<Graph> {
        let mut nodes = graph.nodes().to_vec();
        for spelling in &self.solution.spellings {
            let at = |sizes| -> Option<Vec<i64>> {
                spelling.dims.iter().map(|dim| self.size_at(dim, sizes)?.try_into().ok()).collect()
            };
            let new = at(sizes)?;
            if Some(&new) != at(&self.sizes).as_ref() {
                respell(nodes.get_mut(spelling.node)?, spelling.slot, &new)?;
            }
        }
        let mut respelled = Graph::new(graph.params().to_vec(), nodes, graph.output().clone()).ok()?;
        respelled.imports.clone_from(&graph.imports);
        Some(respelled)
    }

    fn resized_inputs(&self, inputs: &Inputs, sizes: &[u64]) -> Option<Inputs> {
        let mut specs = inputs.specs().to_vec();
        let mut needed = vec![0; inputs.alias_group_bytes().len()];
        let mut unchanged = needed.clone();
        for (position, old) in inputs.tensors() {
            let shape = self.shape_at(Value::Param(position), sizes)?;
            let new = if shape == old.shape() { old.clone() } else { reshaped(old, shape)? };
            if let Some(group) = new.alias_group {
                needed[group] = needed[group].max(new.storage_len() * new.dtype().size());
                // It may be read past its end, by `as_strided`.
                if new.shape() == old.shape() {
                    unchanged[group] = inputs.alias_group_bytes()[group];
                }
            }
            specs[position] = InputSpec::Tensor(new);
        }
        Inputs::new(specs, needed.into_iter().zip(unchanged).map(|(a, b)| a.max(b)).collect()).ok()
    }
}

fn respell(node: &mut Node, name: &str, sizes: &[i64]) -> Option<()> {
    let (position, slot) = node.op.slots()?.iter().enumerate().find(|(_, slot)| slot.name() == name)?;
    let keyword = node.kwargs.iter_mut().find(|(keyword, _)| keyword == name).map(|(_, arg)| arg);
    *node.args.get_mut(position).or(keyword)? = if slot.type_name().contains('[') {
        Arg::ints(sizes)
    } else {
        Arg::Scalar(Scalar::Int(*sizes.first()?))
    };
    Some(())
}

/// A tensor of `shape` that is laid out as `old` is.
fn reshaped(old: &TensorSpec, shape: Vec<u64>) -> Option<TensorSpec> {
    let mut new = if old.has_default_strides() && old.offset() == 0 {
        TensorSpec::contiguous(old.dtype(), shape)
    } else {
        let strides = strides_like(old, &shape)?;
        TensorSpec::strided(old.dtype(), shape, strides, old.offset())
    }
    .ok()?;
    (new.device, new.alias_group) = (old.device.clone(), old.alias_group);
    new.generator = match old.generator {
        Some(Generator::Perm { size: Some(size) }) if size == old.element_count() => {
            Some(Generator::Perm { size: Some(new.element_count()) })
        }
        // Mending makes it a permutation again, of the length that it now needs.
        Some(Generator::Perm { size: Some(size) }) => {
            Some(Generator::Index { low: 0, high: size.try_into().ok()? })
        }
        ref other => other.clone(),
    };
    Some(new)
}

fn strides_like(old: &TensorSpec, shape: &[u64]) -> Option<Vec<u64>> {
    let mut order: Vec<usize> = (0..shape.len()).rev().filter(|&axis| old.strides()[axis] != 0).collect();
    order.sort_by_key(|&axis| (old.strides()[axis], old.shape()[axis] != 1));
    let (mut strides, mut old_extent, mut extent) = (vec![0; shape.len()], 1_u64, 1_u64);
    for axis in order {
        let stride = old.strides()[axis];
        strides[axis] = match stride.checked_sub(old_extent) {
            _ if stride.is_multiple_of(old_extent) => extent.checked_mul(stride / old_extent)?,
            Some(gap) => extent.checked_add(gap.min(extent))?,
            // The elements overlap.
            None => stride.min(extent),
        };
        if old.shape()[axis] > 1 {
            (old_extent, extent) = (stride * old.shape()[axis], strides[axis].checked_mul(shape[axis])?);
        }
    }
    Some(strides)
}
