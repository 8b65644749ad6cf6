//! From a source to a file that can be loaded, through the cache.

use std::path::PathBuf;
use std::sync::Arc;

use recanon_gpu::Gpu;
use recanon_native::Target;

use crate::cache::ID_DIGITS;
use crate::cc::{Cc, OPENMP_PROBE};
use crate::nvrtc::Nvrtc;
use crate::{Cache, Error};

/// Of the cache's files and ids.
const FORMAT: &str = "recanon kernel 1";

/// The compiler for one target. Threads may share it.
#[derive(Debug)]
pub struct Compiler {
    tool: Arc<Tool>,
    pub(crate) cache: Cache,
}

#[derive(Debug)]
enum Tool {
    Nvrtc(Nvrtc),
    Cc(Cc),
}

/// One compiled source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binary {
    /// See [`Compiler::id`].
    pub id: String,
    /// The CUBIN or shared library. Under [`Cache::none`] it lasts as long as that does.
    pub file: PathBuf,
    /// Whether the cache had it.
    pub is_cached: bool,
    pub(crate) image: Vec<u8>,
}

impl Compiler {
    /// NVRTC, for an architecture such as `sm_90`. It needs no GPU.
    ///
    /// It is the file that `$RECANON_NVRTC` names, or else is looked for in Python's packages, in a CUDA toolkit and
    /// on the loader's path. If the machine has a driver, it is one whose kernels that can load.
    ///
    /// # Errors
    /// If none is found that knows the architecture, or all that do are too new for the driver.
    pub fn cuda(architecture: &str, cache: Cache) -> Result<Compiler, Error> {
        let driver = Gpu::driver_release().map(|(major, _)| major.cast_signed());
        Ok(Compiler { tool: Tool::Nvrtc(Nvrtc::find(architecture, driver)?).into(), cache })
    }

    /// As [`Compiler::cuda`], for kernels that need not run on this machine.
    ///
    /// # Errors
    /// If none is found that knows the architecture.
    pub fn cuda_for_any_driver(architecture: &str, cache: Cache) -> Result<Compiler, Error> {
        Ok(Compiler { tool: Tool::Nvrtc(Nvrtc::find(architecture, None)?).into(), cache })
    }

    /// `$CC` or `cc`, for this machine's CPU.
    ///
    /// # Errors
    /// If it cannot be run.
    pub fn cpu(cache: Cache) -> Result<Compiler, Error> {
        let mut compiler = Compiler { tool: Tool::Cc(Cc::find()?).into(), cache };
        if let (Err(Error::Compile { .. }), Some(Tool::Cc(cc))) =
            (compiler.compile(OPENMP_PROBE), Arc::get_mut(&mut compiler.tool))
        {
            cc.has_openmp = false;
        }
        Ok(compiler)
    }

    /// The same compiler, with another cache.
    #[must_use]
    pub fn with_cache(&self, cache: Cache) -> Compiler {
        Compiler { tool: self.tool.clone(), cache }
    }

    /// The language that it takes.
    pub fn target(&self) -> Target {
        match *self.tool {
            Tool::Nvrtc(_) => Target::Cuda,
            Tool::Cc(_) => Target::Cpu,
        }
    }

    /// Such as `NVRTC 13.0` or `gcc 12.2.0`.
    pub fn version(&self) -> String {
        match &*self.tool {
            Tool::Nvrtc(nvrtc) => nvrtc.version(),
            Tool::Cc(cc) => cc.version(),
        }
    }

    /// Whether it is a C compiler without OpenMP, whose kernels use one core.
    pub fn lacks_openmp(&self) -> bool {
        matches!(&*self.tool, Tool::Cc(cc) if !cc.has_openmp)
    }

    /// Makes NVRTC do now the loading that it would put off until the first kernel.
    pub fn warm_up(&self) {
        if let Tool::Nvrtc(nvrtc) = &*self.tool {
            _ = nvrtc.compile("extern \"C\" __global__ void kernel(float *x) { *x = expf(*x); }");
        }
    }

    /// A hash of the source, the flags, the architecture or the CPU's features, and the compiler's version.
    pub fn id(&self, source: &str) -> String {
        let identity = match &*self.tool {
            Tool::Nvrtc(nvrtc) => nvrtc.identity(),
            Tool::Cc(cc) => cc.identity(),
        };
        hash([FORMAT, &self.version(), source].into_iter().chain(identity))
    }

    /// Compiles `source`, unless the cache has it whole.
    ///
    /// # Errors
    /// If the compiler refuses it, or the file cannot be written.
    pub fn compile(&self, source: &str) -> Result<Binary, Error> {
        let id = self.id(source);
        let name = format!("{id}.{}", if self.target() == Target::Cuda { "cubin" } else { "so" });
        let file = self.cache.path(&name);
        if let Some(image) = self.cache.load(&name) {
            return Ok(Binary { id, file, is_cached: true, image });
        }
        let image = match &*self.tool {
            Tool::Nvrtc(nvrtc) => nvrtc.compile(source),
            Tool::Cc(cc) => cc.compile(source),
        }?;
        self.cache.save(&name, &image)?;
        Ok(Binary { id, file, is_cached: false, image })
    }
}

pub(crate) fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().to_hex()[..ID_DIGITS].into()
}
