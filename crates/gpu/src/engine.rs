use std::fmt;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use recanon_ir::Inputs;

use crate::cpu::HostPool;
use crate::cuda::DevicePool;
use crate::plan::Plan;
use crate::pool::Pool;
use crate::{Error, Tensors, host_memory, schedule};

/// A device, and the memory on it that points are generated in.
///
/// The memory is allocated when first needed and used again by every later call, so [`Tensors`] borrow the
/// engine. Everything is generated on the engine's device, wherever a tensor lived when it was captured.
pub struct Engine {
    pool: Box<dyn Pool>,
    budget: u64,
    /// What the device can spare, which no budget exceeds.
    capacity: u64,
    host_budget: u64,
}

/// What [`Engine::generate_each`] did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The points that were generated and visited.
    pub points: usize,
    /// The sum of their [`Tensors::bytes`].
    pub bytes: u64,
    /// The time taken to allocate memory, which an engine does only when it needs more than it has.
    pub allocation: Duration,
    /// All other time: planning, generating, waiting for the device, and the visits.
    pub elapsed: Duration,
}

impl Engine {
    /// An engine that fills host memory, with the threads of the rayon pool that it is called in.
    pub fn cpu() -> Engine {
        Engine::on_host(HostPool::Private(Vec::new()))
    }

    /// As [`Engine::cpu`], in memory that another process can map: see [`Tensors::share`].
    pub fn shared_cpu() -> Engine {
        Engine::on_host(HostPool::Shared(None))
    }

    fn on_host(pool: HostPool) -> Engine {
        let budget = leave_headroom(host_memory::available());
        Engine { pool: Box::new(pool), budget, capacity: budget, host_budget: budget }
    }

    /// An engine on the GPU with this ordinal, in its primary context, which PyTorch and cudart use too.
    ///
    /// Every call of the engine leaves that context current on the calling thread.
    ///
    /// # Errors
    /// [`Error::NoGpu`] without a CUDA 12 driver and a GPU of compute capability 7.5 or more.
    pub fn cuda(ordinal: u32) -> Result<Engine, Error> {
        Engine::on_gpu(DevicePool::open(ordinal)?)
    }

    /// As [`Engine::cuda`], but it draws small points on the host, so that a short run starts sooner.
    ///
    /// # Errors
    /// As [`Engine::cuda`].
    pub fn cuda_for_little(ordinal: u32) -> Result<Engine, Error> {
        Engine::on_gpu(DevicePool::open_for_little(ordinal)?)
    }

    fn on_gpu(pool: DevicePool) -> Result<Engine, Error> {
        let budget = leave_headroom(pool.free_bytes()?);
        Ok(Engine {
            pool: Box::new(pool),
            budget,
            capacity: budget,
            host_budget: leave_headroom(host_memory::available()),
        })
    }

    /// Limits the memory that points are generated in. The default, and the most, is 90% of what was free
    /// at the start.
    #[must_use]
    pub fn with_memory_budget(self, bytes: u64) -> Engine {
        Engine { budget: bytes.min(self.capacity), ..self }
    }

    /// The most memory that the engine takes for points, and so the size of the largest that it generates.
    pub fn memory_budget(&self) -> u64 {
        self.budget
    }

    /// Gives back the memory that earlier points were generated in.
    pub fn release(&mut self) {
        self.pool.release();
    }

    /// The GPU's product name, or `CPU`.
    pub fn device_name(&self) -> &str {
        self.pool.device_name()
    }

    /// Generates one point, and returns when its values are in memory.
    ///
    /// # Errors
    /// If the point is over the memory budget or has a generator that cannot be met, or the device fails.
    pub fn generate<'a>(&'a mut self, inputs: &'a Inputs, seed: u64) -> Result<Tensors<'a>, Error> {
        let plan = self.plan(inputs)?;
        self.pool.reserve(plan.footprint)?;
        schedule::start_points(&mut *self.pool, 0, [(0, &plan)], seed)?;
        self.pool.wait(0)?;
        Ok(Tensors::new(&*self.pool, 0, plan))
    }

    /// Generates many points, several at a time, with the values that [`Engine::generate`] gives each.
    ///
    /// `visit` gets every point in order, with its index: either its tensors, or the reason why it alone was
    /// skipped. Later points are being generated meanwhile, and the memory is used again once `visit`
    /// returns, so it must wait for any GPU work that it starts on them. It can break to end the run early.
    ///
    /// # Errors
    /// If the device fails or memory cannot be allocated. The points not yet visited are then lost.
    pub fn generate_each<'a>(
        &mut self,
        points: impl IntoIterator<Item = &'a Inputs>,
        seed: u64,
        mut visit: impl FnMut(usize, Result<Tensors<'_>, Error>) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let started = Instant::now();
        let plans: Vec<_> = points.into_iter().map(|inputs| self.plan(inputs)).collect();
        let pool_size = schedule::pool_size(&plans, self.pool.lanes(), self.budget);

        let allocating = Instant::now();
        self.pool.reserve(pool_size)?;
        let mut summary = Summary { allocation: allocating.elapsed(), ..Summary::default() };

        schedule::run(&mut *self.pool, pool_size, plans, seed, |index, tensors| {
            if let Ok(tensors) = &tensors {
                summary.points += 1;
                summary.bytes += tensors.bytes();
            }
            visit(index, tensors)
        })?;
        summary.elapsed = started.elapsed().saturating_sub(summary.allocation);
        Ok(summary)
    }

    fn plan<'a>(&self, inputs: &'a Inputs) -> Result<Plan<'a>, Error> {
        let plan = Plan::new(inputs)?;
        for (needed, available) in [(plan.footprint, self.budget), (plan.scratch_bytes, self.host_budget)] {
            if needed > available {
                return Err(Error::TooLarge { needed, available });
            }
        }
        Ok(plan)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("device", &self.device_name()).field("budget", &self.budget).finish()
    }
}

fn leave_headroom(free_bytes: u64) -> u64 {
    free_bytes / 10 * 9
}
