//! Kernels that stay loaded in a process whose memory and streams belong to another library.
#![allow(unsafe_code)]

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use recanon_gpu::{Gpu, HostsContext, Kernel};
use recanon_native::{Launch, Options};

use crate::kernels::{self, Function};
use crate::{Binary, Compiler, Error, device};

/// The CPU or a GPU, with the kernels that have been loaded on it. They are never unloaded, since nothing says when
/// the last launch of one has ended.
#[derive(Debug)]
pub struct Resident {
    gpu: Option<&'static Gpu>,
    /// By source.
    entries: Mutex<HashMap<String, Entry>>,
    /// A lock for each source that some thread is compiling, so that another waits for it.
    underway: Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

/// A loaded kernel.
#[derive(Clone, Copy, Debug)]
pub struct Entry(Code);

#[derive(Clone, Copy, Debug)]
enum Code {
    Host(Function),
    Gpu(&'static Gpu, &'static Kernel),
}

impl Resident {
    /// On the GPU with this ordinal, or on the CPU.
    ///
    /// # Errors
    /// As [`Gpu::open`].
    pub fn open(ordinal: Option<u32>) -> Result<Resident, Error> {
        let _context = ordinal.map(|_| HostsContext::keep());
        let gpu = ordinal.map(Gpu::open).transpose()?;
        Ok(Resident {
            gpu: gpu.map(|it| &*Box::leak(Box::new(it))),
            entries: Mutex::default(),
            underway: Mutex::default(),
        })
    }

    /// As [`Device::name`](crate::Device::name).
    pub fn name(&self) -> &str {
        self.gpu.map_or("CPU", Gpu::name)
    }

    /// As [`Device::architecture`](crate::Device::architecture).
    pub fn architecture(&self) -> Option<String> {
        self.gpu.map(device::architecture_of)
    }

    /// As [`Device::options`](crate::Device::options).
    pub fn options(&self) -> Options {
        device::options_for(self.gpu)
    }

    /// What each launch runs, if all are loaded.
    pub fn find(&self, launches: &[Launch]) -> Option<Vec<Entry>> {
        let entries = self.entries();
        launches.iter().map(|it| entries.get(&it.source).copied()).collect()
    }

    /// Compiles the kernels that are new, on the current rayon pool, and loads them. Says whether none had to be compiled.
    /// Once `cancelled` is set, it starts on no more of them.
    ///
    /// # Errors
    /// If the compiler is for another device or refuses one, or the device fails. The others are loaded.
    pub fn load<'a>(
        &self,
        compiler: &Compiler,
        launches: impl IntoIterator<Item = &'a Launch>,
        cancelled: &AtomicBool,
    ) -> Result<bool, Error> {
        if compiler.target() != self.options().target {
            return Err(Error::Load(format!("it was not compiled for the {}", self.name())));
        }
        let sources = launches.into_iter().map(|it| &it.source);
        let new =
            Vec::from_iter(sources.filter(|it| !self.entries().contains_key(*it)).collect::<BTreeSet<_>>());
        let load = |source: &String| {
            let turn = locked(&self.underway).entry(source.clone()).or_default().clone();
            let _turn = locked(&turn);
            let loaded = self.load_one(compiler, source);
            locked(&self.underway).remove(source);
            loaded
        };
        let loaded: Vec<Result<_, Error>> = new
            .into_par_iter()
            .with_max_len(1)
            .filter(|_| !cancelled.load(Ordering::Relaxed))
            .map(load)
            .collect();
        loaded.into_iter().try_fold(true, |all, is_cached| Ok(all & is_cached?))
    }

    fn load_one(&self, compiler: &Compiler, source: &str) -> Result<bool, Error> {
        if self.entries().contains_key(source) {
            return Ok(true);
        }
        let binary = compiler.compile(source)?;
        let entry = Entry(self.code(&binary)?);
        self.entries().insert(source.into(), entry);
        Ok(binary.is_cached)
    }

    fn code(&self, binary: &Binary) -> Result<Code, Error> {
        let Some(gpu) = self.gpu else { return kernels::open(binary).map(Code::Host) };
        let _context = HostsContext::keep();
        Ok(Code::Gpu(gpu, Box::leak(Box::new(kernels::load(gpu, binary)?))))
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        locked(&self.entries)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Entry {
    /// Runs `launch` on the CPU, or starts it on `stream`. It `follows` if it is not the first of its program.
    ///
    /// # Safety
    /// This must be its kernel. `addresses` must be those of its program's buffers, laid out as it was planned for,
    /// and stay so until it ends. On a GPU, `stream` must be one of that GPU's primary context.
    ///
    /// # Errors
    /// If the GPU refuses it.
    pub unsafe fn start(
        self,
        launch: &Launch,
        follows: bool,
        (addresses, seed): (&[u64], u64),
        stream: usize,
    ) -> Result<(), Error> {
        match self.0 {
            // SAFETY: such a kernel stays inside its buffers, for which the caller vouches.
            Code::Host(function) => unsafe { function(launch.words(addresses, seed).as_ptr()) },
            Code::Gpu(gpu, kernel) => {
                let _context = HostsContext::keep();
                let call = kernels::call(gpu, kernel, launch, follows, (addresses, seed));
                // SAFETY: the caller vouches for the stream, and the kernel is never unloaded.
                unsafe { gpu.start_on(stream, &call) }?;
            }
        }
        Ok(())
    }
}
