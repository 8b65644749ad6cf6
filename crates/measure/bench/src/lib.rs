//! Measures points. Workers compile many at a time, and take turns on each device to run and time them.
//!
//! A [`Job`] holds all that one point needs. [`Local`] runs jobs on this machine and [`run_on_ray`] on a cluster; both
//! give one [`Report`] for each, which a [`Plan`] saves in a [`Run`](recanon_sweep::Run).
//!
//! ```no_run
//! use recanon_bench::{Backend, Device, Error, Job, Local, Settings};
//! use recanon_ir::{Graph, Inputs};
//!
//! fn measure(graph: &Graph, inputs: &Inputs) -> Result<(), Error> {
//!     let settings = Settings::new(Backend::Inductor, Device::Cuda);
//!     let jobs = [Job::new("add@0", graph, inputs, &settings)];
//!     Local::new("python3".into(), 8).run(&settings, &jobs, &false.into(), &mut |report| println!("{report:?}"))
//! }
//! ```

mod anatomy;
mod contest;
mod error;
mod job;
mod judge;
mod judgement;
mod local;
mod machine;
mod native;
mod outcome;
mod plan;
mod ray;
mod rulings;
mod scripts;
mod settings;
mod side;
mod template;
mod whole;

pub use anatomy::{Access, Anatomy, GpuFacts, KernelFacts, Role};
pub use contest::{Bout, Contest, Entrant, Facts, Race, SIDES, Score, Stamps, Survey, Task, Written};
pub use error::Error;
pub use job::Job;
pub use judge::{Ruling, Times};
pub use judgement::{Finding, Judgement, Trial, Verdict, Worst};
pub use local::{Local, default_python};
pub use native::serve_native;
pub use outcome::Report;
pub use plan::{Executor, Plan};
pub use ray::{run_on_ray, serve_batch};
pub use rulings::Rulings;
pub use settings::{Backend, Device, Settings};
pub use side::{Overlay, SetupFile, Side};
pub use template::{Template, TemplateError};
