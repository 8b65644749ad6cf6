//! The one way in which a time is taken, for native kernels, replayed launches and Python's workers.
//!
//! 1. An idle GPU is kept busy until it has raised its clocks ([`Stopwatch::wake`](crate::Stopwatch::wake)).
//! 2. A first estimate sets the number of runs in a round, and one round warms up ([`rounds`]).
//! 3. Each run starts from the same inputs. On a GPU it lies between two events, is queued in a short batch behind a
//!    head start for the host, and by default finds L2 overwritten ([`Stopwatch`](crate::Stopwatch)). On the CPU it
//!    is a call ([`sample_on_host`]).
//! 4. The time is the median of all rounds ([`Timing`]).
//!
//! Every number is in [`METHOD`]. `python/recanon/_bench/timing.py` is sent them, and takes the same steps.

pub(crate) mod batches;
mod host;
mod method;
mod rounds;
mod summary;

pub use host::sample_on_host;
pub use method::{L2, METHOD, Method};
pub use rounds::{Subject, rounds};
pub use summary::Timing;
