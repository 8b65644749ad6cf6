//! NVIDIA's compiler, loaded at run time.

mod library;
mod places;

use std::error::Error as _;
use std::path::Path;

use self::library::Library;
use crate::Error;

const REMEDY: &str = "install it with `pip install nvidia-cuda-nvrtc` (for a CUDA 12 driver, \
    `nvidia-cuda-nvrtc-cu12`), with PyTorch or with a CUDA toolkit, or set RECANON_NVRTC to the path of libnvrtc.so";

#[derive(Debug)]
pub(crate) struct Nvrtc {
    library: Library,
    options: Vec<String>,
}

impl Nvrtc {
    /// The one that `$RECANON_NVRTC` names, or else the first that knows `architecture`. A `driver` loads the CUBINs
    /// of its own major release of CUDA and of older ones.
    pub fn find(architecture: &str, driver: Option<i32>) -> Result<Nvrtc, Error> {
        let digits =
            architecture.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
        let number = digits.and_then(|digits| digits.parse().ok());
        let number = number.ok_or_else(|| Error::Architecture(architecture.into()))?;
        let named = recanon_gpu::places::variable("RECANON_NVRTC");
        let (mut first_problem, mut too_new) = (None, None);
        for file in named.clone().map_or_else(places::libraries, |file| vec![file]) {
            let problem = match Library::open(&file) {
                Ok(library) if library.architectures.contains(&number) => {
                    let Some(driver) = driver.filter(|&driver| driver < library.version.0) else {
                        return Ok(Nvrtc { options: options(&library, architecture), library });
                    };
                    too_new.get_or_insert(Error::DriverTooOld { driver, file, nvrtc: library.version });
                    continue;
                }
                Ok(Library { version: (major, minor), .. }) => {
                    format!("{} is NVRTC {major}.{minor}, which does not know {architecture}", file.display())
                }
                Err(_) if named.is_none() && file.parent() == Some(Path::new("")) => continue,
                Err(error) => error.source().map_or(error.to_string(), ToString::to_string),
            };
            first_problem.get_or_insert(problem);
        }
        let problem = first_problem.unwrap_or("none was found".into());
        Err(too_new
            .unwrap_or(Error::NoCompiler(format!("no NVRTC to compile CUDA with: {problem}; {REMEDY}"))))
    }

    pub fn version(&self) -> String {
        let (major, minor) = self.library.version;
        format!("NVRTC {major}.{minor}")
    }

    /// With the version, all but the source that shapes the code.
    pub fn identity(&self) -> Vec<&str> {
        self.options.iter().map(String::as_str).collect()
    }

    /// A CUBIN.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, Error> {
        self.library
            .compile(source, &self.options)
            .map_err(|log| Error::Compile { compiler: self.version(), log })
    }
}

fn options(library: &Library, architecture: &str) -> Vec<String> {
    let target = format!("--gpu-architecture={architecture}");
    let mut options = vec![target.as_str(), "--std=c++17", "--fmad=false", "-default-device", "-w"];
    // Leaves out the declarations of textures and of the device runtime, which would be parsed for every kernel.
    options.extend((library.version >= (12, 4)).then_some("--minimal"));
    // Its own cache would start the driver, and make a cold compile look faster than it is.
    options.extend((library.version >= (12, 9)).then_some("--no-cache"));
    options.into_iter().map(String::from).collect()
}
