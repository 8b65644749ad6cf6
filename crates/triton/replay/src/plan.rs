//! Everything about a launch that can be worked out without a GPU.

use recanon_gpu::Parameter;
use recanon_ir::Inputs;
use recanon_trace::{Argument, Compilation, Launch, TensorArgument};
use serde_json::Value;

use crate::ptx::{Entry, Slot};
use crate::recipe::Recipe;
use crate::ttir::{self, Use};
use crate::{Unreplayable, memory, parameters};

/// Far more than a kernel's 32 KiB of parameters can hold.
const MAX_ARGUMENTS: usize = 8192;

/// What one `.param` is given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Scalar(Parameter),
    /// The address of the input at this position.
    Tensor(usize),
}

/// A launch that the trace has enough of to repeat.
#[derive(Clone, Debug)]
pub struct Plan<'a> {
    pub(crate) name: &'a str,
    pub(crate) ptx: &'a str,
    pub(crate) target: String,
    pub(crate) recipe: Recipe,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
    pub(crate) sources: Vec<Source>,
    /// The first of `inputs`. Scratch buffers follow them.
    pub(crate) tensors: Vec<(String, TensorArgument)>,
    pub(crate) inputs: Inputs,
    /// For each of `tensors`, if the TTIR tells.
    uses: Option<Vec<Use>>,
}

impl<'a> Plan<'a> {
    /// Matches the recorded arguments to the parameters of the recorded PTX.
    pub fn new(compilation: Option<&'a Compilation>, launch: &Launch) -> Result<Plan<'a>, Unreplayable> {
        let arguments = launch.arguments().ok_or(Unreplayable::NoArguments)?;
        let compilation = compilation.ok_or(Unreplayable::NoCompilation)?;
        let (metadata, name) = (compilation.metadata(), compilation.name());
        check_launch_kind(metadata)?;
        let ptx = compilation.stage("ptx").ok_or(Unreplayable::NoPtx)?;
        let entry =
            Entry::read(ptx, name).ok_or_else(|| inconsistent(format!("its PTX has no entry `{name}`")))?;
        let grid = grid(launch).ok_or(Unreplayable::NoGrid)?;
        let number = |key: &str| metadata[key].as_u64().and_then(|number| u32::try_from(number).ok());
        let block = entry.block.or_else(|| Some([number("num_warps")?.checked_mul(32)?, 1, 1]));
        if arguments.len() > MAX_ARGUMENTS {
            return Err(inconsistent(format!("it has more than {MAX_ARGUMENTS} arguments")));
        }

        let is_constant = |position: usize| metadata["src_constants"].get(format!("({position},)")).is_some();
        let passed = arguments.into_iter().enumerate().filter(|(position, _)| !is_constant(*position));
        let passed: Vec<_> = passed.map(|(_, argument)| argument).collect();
        let uses = compilation.stage("ttir").and_then(ttir::uses).filter(|uses| uses.len() == passed.len());
        let (mut sources, mut tensors, mut tensor_uses) = (Vec::new(), Vec::new(), Vec::new());
        let count = passed.len();
        for (index, (name, argument)) in passed.into_iter().enumerate() {
            let (slot, used) = (entry.slots.get(index).copied(), uses.as_ref().map(|uses| &uses[index]));
            sources.push(match (argument, slot.unwrap_or(Slot::Bits(8))) {
                (Argument::Tensor(tensor), Slot::Bits(8))
                    if used.is_none_or(|used| used.type_name.starts_with('!')) =>
                {
                    tensors.push((name, tensor));
                    tensor_uses.extend(used.cloned());
                    Source::Tensor(tensors.len() - 1)
                }
                (Argument::Tensor(_), _) => {
                    return Err(Unreplayable::Argument {
                        name,
                        cause: "is a tensor, but the kernel takes no pointer there".into(),
                    });
                }
                (other, slot) => parameters::scalar(&other, slot, used.map(|used| used.type_name.as_str()))
                    .map(Source::Scalar)
                    .map_err(|cause| Unreplayable::Argument { name, cause })?,
            });
        }

        // Triton appends up to two scratch pointers, as its version has them.
        let extra = entry
            .slots
            .get(count..)
            .filter(|extra| extra.len() <= 2 && extra.iter().all(|slot| *slot == Slot::Bits(8)));
        let extra = extra.ok_or_else(|| {
            inconsistent(format!(
                "it passes {count} arguments, but its PTX takes {} parameters",
                entry.slots.len()
            ))
        })?;
        let mut scratch_bytes = Vec::new();
        for key in ["global_scratch_size", "profile_scratch_size"].into_iter().take(extra.len()) {
            sources.push(match programs(grid).saturating_mul(metadata[key].as_u64().unwrap_or(0)) {
                0 => Source::Scalar(Parameter::B64(0)),
                bytes => {
                    scratch_bytes.push(bytes);
                    Source::Tensor(tensors.len() + scratch_bytes.len() - 1)
                }
            });
        }
        Ok(Plan {
            name,
            ptx,
            target: entry.target,
            recipe: Recipe::of(compilation, ptx)?,
            grid,
            block: block.ok_or_else(|| inconsistent("its number of warps was not recorded".into()))?,
            shared_bytes: number("shared").unwrap_or(0),
            sources,
            inputs: memory::inputs(&tensors, &scratch_bytes)?,
            tensors,
            uses: uses.map(|_| tensor_uses),
        })
    }

    /// The tensors that the kernel is given, in order.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// What one run reads and writes. A tensor counts once for each of the two, and for no more than the kernel's
    /// tiles can reach.
    pub fn bytes(&self) -> u64 {
        let bytes = self.inputs.tensors().take(self.tensors.len()).map(|(position, tensor)| {
            let stored = memory::stored_elements(tensor);
            let reached = |tile: u64| stored.min(tile.saturating_mul(programs(self.grid)));
            let elements =
                self.used(position).map_or(stored, |used| reached(used.reads) + reached(used.writes));
            elements * tensor.dtype().size()
        });
        bytes.fold(0, u64::saturating_add)
    }

    /// Whether [`Plan::bytes`] takes a tensor to be touched whole because it is touched in a loop.
    pub fn is_bound(&self) -> bool {
        (0..self.tensors.len())
            .filter_map(|position| self.used(position))
            .any(|it| it.reads.max(it.writes) == ttir::ALL)
    }

    /// The positions of the inputs that one run may change in a way that the next would see.
    pub(crate) fn restored(&self) -> Vec<usize> {
        let may =
            |position, traffic: fn(&Use) -> u64| self.used(position).is_none_or(|used| traffic(used) > 0);
        let is_read = |position: usize, group: Option<usize>| {
            let mut sharers = self
                .inputs
                .tensors()
                .filter(|(at, other)| *at == position || (group.is_some() && other.alias_group == group));
            sharers.any(|(at, _)| may(at, |used| used.reads))
        };
        let changing = self
            .inputs
            .tensors()
            .filter(|(at, tensor)| may(*at, |used| used.writes) && is_read(*at, tensor.alias_group));
        changing.map(|(position, _)| position).collect()
    }

    fn used(&self, position: usize) -> Option<&Use> {
        self.uses.as_ref()?.get(position)
    }
}

fn inconsistent(cause: String) -> Unreplayable {
    Unreplayable::Inconsistent(cause)
}

fn programs(grid: [u32; 3]) -> u64 {
    grid.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

fn grid(launch: &Launch) -> Option<[u32; 3]> {
    let sizes = launch.grid.as_ref().filter(|sizes| (1..=3).contains(&sizes.len()))?;
    let size = |axis: usize| u32::try_from(*sizes.get(axis).unwrap_or(&1)).ok();
    Some([size(0)?, size(1)?, size(2)?])
}

fn check_launch_kind(metadata: &Value) -> Result<(), Unreplayable> {
    let target = &metadata["target"];
    if let Some(backend) =
        target["backend"].as_str().or(metadata["backend_name"].as_str()).filter(|&name| name != "cuda")
    {
        return Err(Unreplayable::Architecture(target["arch"].as_str().unwrap_or(backend).into()));
    }
    let needs = [
        (metadata["tensordesc_meta"].as_array().is_some_and(|all| !all.is_empty()), "tensor descriptors"),
        (metadata["num_ctas"].as_u64().is_some_and(|count| count > 1), "clusters"),
        (metadata["launch_cooperative_grid"] == true, "a cooperative launch"),
    ];
    needs
        .into_iter()
        .find(|(is_needed, _)| *is_needed)
        .map_or(Ok(()), |(_, what)| Err(Unreplayable::Unsupported(what)))
}
