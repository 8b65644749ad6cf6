//! A point's programs, with all their kernels compiled.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use recanon_ir::{Graph, Inputs};
use recanon_native::{Launch, Options, Program, Target};

use crate::{Binary, Cache, Compiler, Error};

/// One or more programs for the same graph and inputs, ready to be loaded.
#[derive(Debug)]
pub struct Build {
    pub(crate) target: Target,
    pub(crate) inputs: Inputs,
    programs: Vec<Program>,
    /// By source.
    binaries: BTreeMap<String, Binary>,
    /// Keeps their files, if it is temporary.
    pub(crate) cache: Cache,
}

impl Build {
    /// The program of [`recanon_native::plan`], compiled on the current rayon pool. The target is the compiler's.
    ///
    /// # Errors
    /// If the graph is refused, or as [`Compiler::compile`].
    pub fn plan(
        compiler: &Compiler,
        graph: &Graph,
        inputs: &Inputs,
        mut options: Options,
    ) -> Result<Build, Error> {
        options.target = compiler.target();
        Build::of(compiler, inputs, vec![recanon_native::plan(graph, inputs, &options)?])
    }

    /// As [`Build::plan`], with all of [`recanon_native::candidates`].
    ///
    /// # Errors
    /// As [`Build::plan`].
    pub fn candidates(
        compiler: &Compiler,
        graph: &Graph,
        inputs: &Inputs,
        mut options: Options,
    ) -> Result<Build, Error> {
        options.target = compiler.target();
        Build::of(compiler, inputs, recanon_native::candidates(graph, inputs, &options)?)
    }

    fn of(compiler: &Compiler, inputs: &Inputs, programs: Vec<Program>) -> Result<Build, Error> {
        let launches = programs.iter().flat_map(|program| &program.launches);
        let sources = Vec::from_iter(launches.map(|launch| &launch.source).collect::<BTreeSet<_>>());
        let compiled =
            sources.into_par_iter().with_max_len(1).map(|it| Ok((it.clone(), compiler.compile(it)?)));
        let binaries = compiled.collect::<Result<_, Error>>()?;
        Ok(Build {
            target: compiler.target(),
            inputs: inputs.clone(),
            programs,
            binaries,
            cache: compiler.cache.clone(),
        })
    }

    /// At least one. The first is the one to use without a search.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// What a launch runs.
    ///
    /// # Panics
    /// If the launch is not of one of [`Build::programs`].
    pub fn binary(&self, launch: &Launch) -> &Binary {
        &self.binaries[&launch.source]
    }

    /// Whether it has kernels, and the cache had all of them.
    pub fn is_cached(&self) -> bool {
        !self.binaries.is_empty() && self.binaries().all(|binary| binary.is_cached)
    }

    pub(crate) fn binaries(&self) -> impl Iterator<Item = &Binary> {
        self.binaries.values()
    }
}
