//! The child process that runs kernels, so that one which faults or hangs takes only that process with it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use recanon_gpu::L2;
use recanon_replay::{Options, Plan, ReplayError, Replayer};
use recanon_trace::{Compilation, Launch};

use super::protocol::{Device, Greeting, MARK, Measured, Reply, Request};
use crate::Status;

pub(super) fn serve(gpu: u32) -> Result<Status> {
    let (sender, requests) = crossbeam_channel::unbounded();
    // The input ends when the parent does, and a kernel that hangs must not outlive it.
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    });

    let replayer = Replayer::open(gpu);
    let greeting: Greeting = replayer.as_ref().map_err(ToString::to_string).map(|replayer| Device {
        name: replayer.gpu().name().into(),
        peak_gb_per_s: replayer.gpu().peak_bandwidth() / 1e9,
    });
    say(&greeting)?;
    let Ok(mut replayer) = replayer else { return Ok(Status::Findings) };
    for line in requests {
        let reply = replay(&mut replayer, serde_json::from_str(&line)?).unwrap_or_else(|error| {
            match error.downcast_ref() {
                Some(ReplayError::Unreplayable(reason)) => Reply::Skipped(reason.to_string()),
                _ => Reply::Failed(format!("{error:#}")),
            }
        });
        say(&reply)?;
    }
    Ok(Status::Clean)
}

fn say(message: &impl serde::Serialize) -> Result<()> {
    // One write, so that nothing which a kernel prints lands inside it.
    Ok(std::io::stdout().write_all(format!("\n{MARK}{}\n", serde_json::to_string(message)?).as_bytes())?)
}

fn replay(replayer: &mut Replayer, request: Request) -> Result<Reply> {
    let compilation = Compilation::from_event(request.compilation);
    let plan = Plan::new(compilation.as_ref(), &Launch::from_event(&request.launch))?;
    let mut options = Options::default();
    (options.seed, options.l2) = (request.seed, if request.warm_l2 { L2::Warm } else { L2::Cold });
    let trace = Path::new(&request.trace);
    let mut out = request.out.map(File::create).transpose()?.map(BufWriter::new);
    let outcome = replayer.replay(&plan, trace, &options, out.as_mut().map(|file| file as &mut dyn Write))?;
    Ok(Reply::Ran(Measured {
        time_us: outcome.timing.median_us,
        spread_us: outcome.timing.spread_us,
        runs: outcome.timing.runs,
        assembled_by: outcome
            .ptxas
            .map_or("driver".into(), |(major, minor)| format!("ptxas {major}.{minor}")),
        from_blobs: outcome.from_blobs,
        missing_blobs: outcome.missing_blobs,
    }))
}
