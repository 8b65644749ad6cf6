//! Loading compiled kernels, and calling them.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::error::Error as _;
use std::ffi::CStr;
use std::mem::ManuallyDrop;

use libloading::Library;
use recanon_gpu::{Gpu, Kernel, KernelCall, Parameter};
use recanon_native::{Argument, Launch};

use crate::{Binary, Build, Error};

const ENTRY: &CStr = c"kernel";

pub(crate) type Function = unsafe extern "C" fn(*const u64);

/// All the kernels of a build, by id.
#[derive(Debug)]
pub(crate) enum Kernels<'a> {
    Host(HashMap<&'a str, Function>),
    Gpu(&'a Gpu, HashMap<&'a str, Kernel>),
}

/// The launches of one program, with their arguments.
pub(crate) enum Calls<'a> {
    Host(Vec<(Function, Vec<u64>)>),
    Gpu(&'a Gpu, Vec<KernelCall<'a>>),
}

impl<'a> Kernels<'a> {
    /// The build must be for this device.
    pub fn load(gpu: Option<&'a Gpu>, build: &'a Build) -> Result<Kernels<'a>, Error> {
        let Some(gpu) = gpu else {
            let functions = build.binaries().map(|binary| Ok((binary.id.as_str(), open(binary)?)));
            return functions.collect::<Result<_, _>>().map(Kernels::Host);
        };
        let kernels = build.binaries().map(|binary| Ok((binary.id.as_str(), load(gpu, binary)?)));
        Ok(Kernels::Gpu(gpu, kernels.collect::<Result<_, Error>>()?))
    }

    /// The launches of one of the build's programs. `addresses` are those of its buffers, which must stay allocated
    /// for as long as the calls are used.
    pub fn calls(&self, build: &Build, launches: &[&Launch], addresses: &[u64], seed: u64) -> Calls<'_> {
        let id = |launch: &Launch| build.binary(launch).id.as_str();
        match self {
            Kernels::Host(functions) => {
                let calls = launches.iter().map(|it| (functions[id(it)], it.words(addresses, seed)));
                Calls::Host(calls.collect())
            }
            Kernels::Gpu(gpu, kernels) => {
                let calls = launches
                    .iter()
                    .enumerate()
                    .map(|(place, it)| call(gpu, &kernels[id(it)], it, place > 0, (addresses, seed)));
                Calls::Gpu(gpu, calls.collect())
            }
        }
    }
}

impl Calls<'_> {
    /// Returns when all have ended.
    pub fn run(&self) -> Result<(), Error> {
        match self {
            Calls::Host(calls) => {
                for (function, arguments) in calls {
                    // SAFETY: a build holds only programs that were planned for its inputs. Such a kernel stays
                    // inside its buffers, checking the indices that it loads, and Rust holds no reference to them.
                    unsafe { function(arguments.as_ptr()) };
                }
                Ok(())
            }
            Calls::Gpu(gpu, calls) => Ok(gpu.run(calls)?),
        }
    }
}

pub(crate) fn call<'a>(
    gpu: &Gpu,
    kernel: &'a Kernel,
    launch: &Launch,
    follows: bool,
    (addresses, seed): (&[u64], u64),
) -> KernelCall<'a> {
    let parameter = |(argument, bits): (&Argument, u64)| match *argument {
        Argument::Bits32(bits) => Parameter::B32(bits),
        _ => Parameter::B64(bits),
    };
    let parameters =
        Vec::from_iter(launch.arguments.iter().zip(launch.words(addresses, seed)).map(parameter));
    kernel
        .call([launch.blocks, 1, 1], [launch.threads, 1, 1], &parameters)
        .early(follows && gpu.starts_early())
}

pub(crate) fn load(gpu: &Gpu, binary: &Binary) -> Result<Kernel, Error> {
    // SAFETY: the image is as NVRTC made it, which a checksum has shown if it comes from the cache.
    Ok(unsafe { gpu.load_cubin(&binary.image, ENTRY) }?)
}

/// The library is never unloaded: OpenMP's threads outlive the call, and would lose their code.
pub(crate) fn open(binary: &Binary) -> Result<Function, Error> {
    // SAFETY: the file is in a private folder, and was just written or checked. It is compiled from our own source,
    // which has no initialisers and defines the entry with this type.
    let opened = unsafe { Library::new(&binary.file).and_then(|it| Ok(*ManuallyDrop::new(it).get(ENTRY)?)) };
    opened.map_err(|error| Error::Load(error.source().map_or(error.to_string(), ToString::to_string)))
}
