//! What a search has chosen, kept in the cache.

use recanon_gpu::L2;
use recanon_native::{Launch, Program};

use crate::Cache;
use crate::compiler::hash;

/// One of a search's programs, in which launches of others of its family may stand.
#[derive(Clone, Debug)]
pub(crate) struct Choice<'a> {
    pub(crate) program: usize,
    pub(crate) launches: Vec<&'a Launch>,
}

impl<'a> Choice<'a> {
    pub(crate) fn whole(programs: &'a [Program], program: usize) -> Choice<'a> {
        Choice { program, launches: programs[program].launches.iter().collect() }
    }
}

/// The place in a cache for the winner among some programs.
pub struct Winner<'a> {
    cache: &'a Cache,
    programs: &'a [Program],
    name: String,
}

impl<'a> Winner<'a> {
    /// For a search on the device of this name. Any change to a candidate makes it another search.
    pub fn among(programs: &'a [Program], device: &str, l2: L2, cache: &'a Cache) -> Winner<'a> {
        Winner { cache, programs, name: hash([format!("{programs:?} {l2:?}").as_str(), device]) + ".choice" }
    }

    /// None if there has been no such search.
    pub fn program(&self) -> Option<Program> {
        let Choice { program, launches } = self.recall()?;
        let mut program = self.programs[program].clone();
        program.launches = launches.into_iter().cloned().collect();
        Some(program)
    }

    pub(crate) fn recall(&self) -> Option<Choice<'a>> {
        let (bytes, programs) = (self.cache.load(&self.name)?, self.programs);
        let (&program, owners) = bytes.split_first()?;
        let launch = |(place, &owner): (usize, &u8)| programs.get(usize::from(owner))?.launches.get(place);
        Some(Choice {
            program: program.into(),
            launches: owners.iter().enumerate().map(launch).collect::<Option<_>>()?,
        })
    }

    /// A winner that cannot be kept only costs another search.
    pub(crate) fn keep(&self, choice: &Choice) {
        let owner = |(place, launch): (usize, &&Launch)| {
            self.programs.iter().position(|it| it.launches.get(place) == Some(launch))
        };
        let numbers = [Some(choice.program)].into_iter().chain(choice.launches.iter().enumerate().map(owner));
        if let Some(bytes) = numbers.map(|it| u8::try_from(it?).ok()).collect::<Option<Vec<_>>>() {
            _ = self.cache.save(&self.name, &bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use recanon_ir::{DType, InputSpec, Inputs, TensorSpec};
    use recanon_native::{Options, Target, candidates};

    use super::*;

    #[test]
    fn a_winner_is_recalled_only_for_the_same_search() {
        let source = b"class Repro:\n def forward(self, x):\n  return torch.ops.aten.sum.dim_IntList(x, [0])";
        let [programs, others] = [1 << 16, 1 << 17].map(|rows| {
            let x = InputSpec::Tensor(TensorSpec::contiguous(DType::F32, vec![rows, 64]).unwrap());
            let (graph, inputs) =
                (recanon_parse::parse_graph(source).unwrap(), Inputs::new(vec![x], Vec::new()).unwrap());
            candidates(&graph, &inputs, &Options::new(Target::Cuda)).unwrap()
        });
        let mut mixed = programs[0].clone();
        let relative =
            programs.iter().find(|it| it.family == 0 && it.launches[0] != mixed.launches[0]).unwrap();
        mixed.launches[0] = relative.launches[0].clone();

        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path()).unwrap();
        let choice = Choice { program: 0, launches: mixed.launches.iter().collect() };
        Winner::among(&programs, "H100", L2::Cold, &cache).keep(&choice);
        let recalled = |programs, device, l2| Winner::among(programs, device, l2, &cache).program();
        assert_eq!(recalled(&programs, "H100", L2::Cold), Some(mixed));
        for (programs, device, l2) in
            [(&others, "H100", L2::Cold), (&programs, "H200", L2::Cold), (&programs, "H100", L2::Warm)]
        {
            assert_eq!(recalled(programs, device, l2), None);
        }
    }
}
