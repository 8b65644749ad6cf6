//! From loop nests to launches. Nests that do not depend on each other share one, each with its own blocks.

mod accumulator;
mod fold;
mod kernel;
mod map;
mod memory;
mod writer;

use self::kernel::Kernel;
pub(crate) use self::kernel::{Buffers, buffer};
use self::writer::Writer;
use crate::builder::Builder;
use crate::geometry::{BLOCK, FoldShape, MOST_SHARED_BYTES, Machine, MapShape, ceil_div};
use crate::scalar::Ty;
use crate::schedule::{Nest, Schedule};
use crate::survey::Survey;
use crate::tensor::Tensor;
use crate::{Launch, Refusal, Target};

const MOST_NESTS: usize = 16;
const MOST_ACCESSES: usize = 128;
/// A nest without reductions shares the launch of one with them only if it is so many times smaller.
const RIDER: i64 = 16;
/// A CPU does not wake its other cores for fewer elements.
const LEAST_PARALLEL: i64 = 1 << 15;

fn type_name(ty: Ty) -> &'static str {
    match ty {
        Ty::Bool => "bool",
        Ty::Words => "Words",
        _ => ty.dtype().short_name(),
    }
}

enum Shape {
    Map(MapShape),
    Fold(FoldShape),
}

struct Part<'a> {
    nest: &'a Nest,
    shape: Shape,
    accesses: usize,
}

impl Part<'_> {
    fn fold(&self) -> Option<&FoldShape> {
        if let Shape::Fold(shape) = &self.shape { Some(shape) } else { None }
    }

    fn threads(&self) -> i64 {
        self.fold().map_or(BLOCK, |shape| shape.row_threads * shape.column_threads)
    }

    /// The threads of a nest without reductions, or the blocks of one with them.
    fn items(&self) -> i64 {
        match (&self.shape, &self.nest.domain) {
            (Shape::Fold(shape), Some(domain)) => fold::blocks(domain, shape),
            (Shape::Map(shape), _) => map::threads(self.nest, shape),
            _ => 0,
        }
    }

    fn can_join(&self, group: &[Part]) -> bool {
        let host = &group[0];
        let shared_bytes: i64 =
            group.iter().chain([self]).filter_map(Part::fold).map(|it| it.shared_bytes).sum();
        let suits = match (self.fold(), host.fold()) {
            (None, Some(_)) => self.nest.count.saturating_mul(RIDER) <= host.nest.count.max(1 << 20),
            _ => self.threads() == host.threads(),
        };
        suits && shared_bytes <= MOST_SHARED_BYTES && self.has_room_in(group)
    }

    fn has_room_in(&self, group: &[Part]) -> bool {
        group.len() < MOST_NESTS
            && group.iter().chain([self]).map(|it| it.accesses).sum::<usize>() <= MOST_ACCESSES
    }
}

pub(crate) struct Renderer<'a> {
    pub(crate) tensors: &'a [Tensor],
    pub(crate) schedule: &'a Schedule,
    pub(crate) machine: Machine,
}

impl<'a> Renderer<'a> {
    pub(crate) fn launches(&self, buffers: &mut Buffers) -> Result<Vec<Launch>, Refusal> {
        let mut groups: Vec<Vec<Part>> = Vec::new();
        for level in &self.schedule.levels {
            let (start, mut parts) = (groups.len(), Vec::from_iter(level.iter().map(|nest| self.part(nest))));
            parts.sort_by_key(|part| part.fold().is_none());
            for part in parts {
                let group = match self.machine.options.target {
                    Target::Cuda => groups[start..].iter_mut().find(|group| part.can_join(group)),
                    // Its nests run one after the other anyway.
                    Target::Cpu => groups.last_mut().filter(|group| part.has_room_in(group)),
                };
                match group {
                    Some(group) => group.push(part),
                    None => groups.push(vec![part]),
                }
            }
        }
        groups
            .iter()
            .map(|group| self.launch(group, self.machine.options.target == Target::Cpu, buffers))
            .collect()
    }

    fn part(&self, nest: &'a Nest) -> Part<'a> {
        let survey = Survey::new(self.tensors, &self.schedule.roles, &self.schedule.is_needed, nest);
        let shape = match &nest.domain {
            Some(domain) => Shape::Fold(self.machine.fold(&survey, domain)),
            None => Shape::Map(self.machine.map(&survey, nest.count)),
        };
        Part { nest, shape, accesses: survey.accesses.len() + nest.tasks.len() }
    }

    fn launch(&self, group: &[Part], is_wide: bool, buffers: &mut Buffers) -> Result<Launch, Refusal> {
        let mut kernel = Kernel::new(self.tensors, self.machine.options, is_wide);
        let (threads, mut blocks, mut body) = (group[0].threads(), 0, String::new());
        for part in group {
            let (items, inside) = (kernel.size(part.items() as u64), self.nest(&mut kernel, part));
            if !kernel.is_cuda() {
                // Updates of one element must not race, and the last one wins.
                if !part.nest.tasks[0].is_scatter(self.tensors) {
                    let count = kernel.size(part.nest.count as u64);
                    body += &format!("  #pragma omp parallel for if ({count} >= {LEAST_PARALLEL})\n");
                }
                body += &format!("  for (idx item = 0; item < {items}; ++item) {{\n{inside}  }}\n");
                continue;
            }
            let own = if blocks == 0 {
                "(idx)blockIdx.x".into()
            } else {
                format!("(idx)(blockIdx.x - {})", kernel.size(blocks as u64))
            };
            let (item, exit) = match part.fold() {
                Some(_) => (own, String::new()),
                None => (
                    format!("{own} * {threads} + threadIdx.x"),
                    format!("    if (item >= {items}) return;\n"),
                ),
            };
            blocks += if part.fold().is_some() { part.items() } else { ceil_div(part.items(), threads) };
            let head = if group.len() > 1 {
                format!("if (blockIdx.x < {}) ", kernel.size(blocks as u64))
            } else {
                String::new()
            };
            body += &format!("  {head}{{\n    const idx item = {item};\n{exit}{inside}    return;\n  }}\n");
        }
        if kernel.needs_width && !is_wide {
            return self.launch(group, true, buffers);
        }
        let too_many =
            |what: &str| Refusal::Graph(format!("a kernel would need more {what} than CUDA allows"));
        let blocks = i32::try_from(blocks).map_err(|_| too_many("blocks"))?.cast_unsigned();
        let (source, arguments) =
            kernel.finish(&body, threads, buffers).ok_or_else(|| too_many("parameters"))?;
        Ok(Launch { source, blocks, threads: threads as u32, arguments })
    }

    fn nest(&self, kernel: &mut Kernel, Part { nest, shape, .. }: &Part) -> String {
        let Schedule { roles, is_needed, .. } = self.schedule;
        let is_loaded = |id| nest.loads(roles, id);
        let mut w = Writer::new(Builder::new(self.tensors, &is_loaded), kernel);
        match (shape, &nest.domain) {
            (Shape::Fold(shape), Some(domain)) => fold::write(&mut w, nest, domain, shape, is_needed),
            (Shape::Map(shape), _) => map::write(&mut w, nest, shape, is_needed),
            _ => {}
        }
        w.finish()
    }
}
