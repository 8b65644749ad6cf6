//! Choosing between the driver and a `ptxas`.

use recanon_gpu::Tuning;
use recanon_trace::Compilation;

use super::places;
use super::ptxas::Ptxas;
use crate::ptx::Version;
use crate::recipe::Recipe;
use crate::{Plan, Unreplayable};

/// What the driver is to load.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Code {
    /// What a `ptxas` made.
    Cubin {
        /// The whole image.
        image: Vec<u8>,
        /// The release of CUDA that the `ptxas` is from.
        release: (u32, u32),
    },
    /// The PTX, which the driver assembles so.
    Ptx(Tuning),
}

/// What each thread of a kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Registers {
    /// How many.
    pub count: u64,
    /// What it stores elsewhere for lack of more.
    pub spilled_bytes: u64,
}

/// The ways of assembling PTX that one driver leaves.
#[derive(Debug)]
pub struct Assembler {
    driver: Version,
    /// Those that the user named come first.
    programs: Vec<Ptxas>,
}

/// The latest PTX that a release of CUDA knows.
fn latest_ptx((major, minor): Version) -> Version {
    (major.saturating_sub(4), if major == 12 && minor >= 6 { minor - 1 } else { minor })
}

impl Assembler {
    /// Looks for `ptxas` on this machine. `driver` is the release of CUDA that the driver has.
    pub fn find(driver: (u32, u32)) -> Assembler {
        let named = places::named().into_iter().filter_map(|path| Ptxas::at(path, true));
        let found = places::usual().into_iter().filter_map(|path| Ptxas::at(path, false));
        Assembler { driver, programs: named.chain(found).collect() }
    }

    /// For code that need not run here.
    pub fn for_any_driver() -> Assembler {
        Assembler::find((u32::MAX, 0))
    }

    /// By a `ptxas` of this machine, if one knows the PTX.
    pub fn registers(&self, compilation: &Compilation) -> Option<Registers> {
        let ptx = compilation.stage("ptx")?;
        let recipe = Recipe::of(compilation, ptx).ok()?;
        let target = crate::ptx::instructions(ptx).find_map(|line| line.strip_prefix(".target"))?;
        let (target, flags) =
            (target.split(',').next()?.trim(), [recipe.flags(), vec!["--verbose".into()]].concat());
        let (_, said) =
            self.fit_for(recipe.version).into_iter().find_map(|it| it.run(ptx, &flags, target).ok())?;
        let before = |words| said.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
        Some(Registers { count: before(" registers")?, spilled_bytes: before(" bytes spill stores")? })
    }

    /// The code of `plan` for a GPU of this compute capability.
    pub fn assemble(&self, plan: &Plan, capability: (u32, u32)) -> Result<Code, Unreplayable> {
        if !crate::ptx::runs_on(&plan.target, capability) {
            return Err(Unreplayable::Architecture(plan.target.clone()));
        }
        self.follow(&plan.recipe, plan.ptx, &architecture(&plan.target, capability))
    }

    fn follow(&self, recipe: &Recipe, ptx: &str, architecture: &str) -> Result<Code, Unreplayable> {
        let mut failure = None;
        for program in self.fit_for(recipe.version) {
            match program.run(ptx, &recipe.flags(), architecture) {
                Ok((image, _)) => return Ok(Code::Cubin { image, release: program.release }),
                Err(cause) => _ = failure.get_or_insert(cause),
            }
        }
        let ((major, minor), known) = (recipe.version, latest_ptx(self.driver));
        let by_driver = match recipe.tuning(ptx) {
            _ if recipe.version > known => Err(format!("knows PTX only up to {}.{}", known.0, known.1)),
            tuning => tuning.map_err(|option| format!("cannot apply {option}")),
        };
        by_driver.map(Code::Ptx).map_err(|driver| {
            let lack = || {
                format!(
                    "no ptxas of CUDA {} or earlier that knows PTX {major}.{minor} was found (TRITON_PTXAS_PATH names one)",
                    self.driver.0
                )
            };
            Unreplayable::Unassembled { driver, ptxas: failure.unwrap_or_else(lack) }
        })
    }

    /// Best first. A driver loads what any release of its major version made. Triton writes the latest PTX that its
    /// `ptxas` knows, so the earliest that will do is most like that.
    fn fit_for(&self, ptx: Version) -> Vec<&Ptxas> {
        let fits =
            |program: &&Ptxas| program.release.0 <= self.driver.0 && latest_ptx(program.release) >= ptx;
        let mut fit = Vec::from_iter(self.programs.iter().filter(fits));
        fit.sort_by_key(|program| (!program.is_named, program.release));
        fit
    }
}

/// A CUBIN runs only on the GPU that it is for, though plain PTX runs on later ones too.
fn architecture(target: &str, (major, minor): Version) -> String {
    format!("sm_{major}{minor}{}", if target.ends_with('a') { "a" } else { "" })
}

#[cfg(test)]
mod tests;
