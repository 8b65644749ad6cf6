//! Compiling many points, and listing those that are refused.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::time::Instant;

use rayon::prelude::*;
use recanon_ir::{Graph, Inputs};
use recanon_jit::Compiler;
use recanon_native::{Options, Program, Target};
use recanon_text::{count, with_causes};
use serde::Serialize;

use crate::{Error, contained};

/// A graph and its inputs, with the names that they are reported by.
#[derive(Clone, Copy, Debug)]
pub struct Point<'a> {
    /// The pattern's folder.
    pub dir: &'a str,
    /// The point's id.
    pub id: &'a str,
    /// The pattern's program.
    pub graph: &'a Graph,
    /// The point's inputs.
    pub inputs: &'a Inputs,
}

/// Points, each with its program or the reason why it has none.
#[derive(Debug)]
pub struct Batch<'a> {
    planned: Vec<(Point<'a>, Result<Program, Error>)>,
    options: Options,
    started: Instant,
}

/// What became of a [`Batch`]. It displays as one sentence.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct BatchReport<'a> {
    /// How many patterns the points are of.
    pub patterns: usize,
    /// Those of which every point has compiled.
    pub compiled: usize,
    /// The others.
    pub refused: Vec<Refused<'a>>,
    /// How many points there are.
    pub points: usize,
    /// The distinct sources that have compiled.
    pub kernels: usize,
    /// Those that the cache had.
    pub cached: usize,
    /// Its name and version.
    pub compiler: String,
    /// Since planning began.
    pub seconds: f64,
}

/// A pattern, by the first of its points that has not compiled.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Refused<'a> {
    /// The pattern's folder.
    pub dir: &'a str,
    /// The point's id.
    pub point: &'a str,
    /// Why not.
    pub reason: String,
    /// What NVRTC or the C compiler printed, if it was they that refused.
    #[serde(skip)]
    pub log: Option<String>,
}

/// For each source, whether the cache had it, or why it does not compile.
type Kernels<'a> = HashMap<&'a str, Result<bool, recanon_jit::Error>>;

impl<'a> Batch<'a> {
    /// Writes the sources, on the current rayon pool. The points of one pattern must follow each other.
    pub fn plan(points: Vec<Point<'a>>, options: &Options) -> Batch<'a> {
        let started = Instant::now();
        let plan = |it: Point<'a>| (it, contained(|| recanon_native::plan(it.graph, it.inputs, options)));
        Batch { planned: points.into_par_iter().map(plan).collect(), options: *options, started }
    }

    /// The files that show the programs, each with its relative path: a plan for each point, and its sources.
    pub fn files(&self) -> Vec<(String, String)> {
        let (options, mut files) = (&self.options, Vec::new());
        let extension = if options.target == Target::Cuda { "cu" } else { "c" };
        for (Point { dir, id, graph, inputs }, program) in self.planned.iter().filter(|(_, it)| it.is_ok()) {
            let plan = recanon_native::describe(graph, inputs, options);
            files.extend(plan.map(|plan| (format!("{dir}/{id}_plan.txt"), plan)));
            let file =
                |(position, source): (_, &str)| (format!("{dir}/{id}_{position}.{extension}"), source.into());
            files.extend(sources_of(program).enumerate().map(file));
        }
        files
    }

    /// The distinct sources.
    pub fn sources(&self) -> BTreeSet<&str> {
        self.planned.iter().flat_map(|(_, program)| sources_of(program)).collect()
    }

    /// Compiles each of [`Batch::sources`], and calls `advance` after it.
    ///
    /// # Errors
    /// If something fails that is not the fault of one source.
    pub fn compile(
        &self,
        compiler: &Compiler,
        advance: impl Fn() + Sync,
    ) -> Result<BatchReport<'a>, recanon_jit::Error> {
        let one = |source| {
            let compiled = compiler.compile(source).map(|binary| binary.is_cached);
            advance();
            match compiled {
                Ok(_) | Err(recanon_jit::Error::Compile { .. }) => Ok((source, compiled)),
                Err(other) => Err(other),
            }
        };
        let sources = Vec::from_iter(self.sources()).into_par_iter().with_max_len(1);
        let kernels: Kernels = sources.map(one).collect::<Result<_, _>>()?;

        let patterns = Vec::from_iter(self.planned.chunk_by(|(a, _), (b, _)| a.dir == b.dir));
        let refused = Vec::from_iter(patterns.iter().filter_map(|points| {
            points.iter().find_map(|(point, program)| refusal(point, program, &kernels))
        }));
        Ok(BatchReport {
            patterns: patterns.len(),
            compiled: patterns.len() - refused.len(),
            refused,
            points: self.planned.len(),
            kernels: kernels.values().flatten().count(),
            cached: kernels.values().flatten().filter(|&&is_cached| is_cached).count(),
            compiler: compiler.version(),
            seconds: self.started.elapsed().as_millis() as f64 / 1e3,
        })
    }
}

fn sources_of(program: &Result<Program, Error>) -> impl Iterator<Item = &str> {
    program.iter().flat_map(|program| &program.launches).map(|launch| launch.source.as_str())
}

fn refusal<'a>(
    point: &Point<'a>,
    program: &Result<Program, Error>,
    kernels: &Kernels,
) -> Option<Refused<'a>> {
    let (reason, log) = match program {
        Err(error) => (with_causes(error), None),
        Ok(_) => {
            let error = sources_of(program).find_map(|source| kernels[source].as_ref().err())?;
            (error.to_string(), error.log().map(String::from))
        }
    };
    Some(Refused { dir: point.dir, point: point.id, reason, log })
}

impl fmt::Display for BatchReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let BatchReport { compiled, cached, compiler, seconds, .. } = self;
        let (patterns, kernels) = (count(self.patterns, "pattern"), count(self.kernels, "kernel"));
        write!(
            f,
            "Compiled {compiled} of {patterns} to {kernels} ({cached} from the cache) with {compiler} in \
             {seconds:.2} s; {} refused.",
            self.refused.len()
        )
    }
}

impl fmt::Display for Refused<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}: {}", self.dir, self.point, self.reason)?;
        self.log.iter().try_for_each(|log| write!(f, "\n{}", log.trim_end()))
    }
}
