//! The child process that runs kernels.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use recanon_gpu::L2;
use recanon_text::with_causes;
use recanon_trace::{Compilation, Launch};

use super::protocol::{Device, Greeting, MARK, Measured, Reply, Request, Settings};
use crate::{Options, Plan, ReplayError, Replayer};

/// Answers the `requests` of a [`Supervisor`](crate::Supervisor) with this GPU, and gives whether it could be opened.
pub fn serve(
    gpu: u32,
    requests: impl IntoIterator<Item = String>,
    mut replies: impl Write,
) -> io::Result<bool> {
    let replayer = Replayer::open(gpu);
    let greeting: Greeting = replayer.as_ref().map_err(ToString::to_string).map(|replayer| Device {
        name: replayer.gpu().name().into(),
        peak_gb_per_s: replayer.gpu().peak_bandwidth() / 1e9,
    });
    say(&mut replies, &greeting)?;
    let Ok(mut replayer) = replayer else { return Ok(false) };
    for line in requests {
        let reply = replay(&mut replayer, serde_json::from_str(&line)?).unwrap_or_else(|error| {
            match error.downcast_ref() {
                Some(ReplayError::Unreplayable(reason)) => Reply::Skipped(reason.to_string()),
                _ => Reply::Failed(with_causes(&*error)),
            }
        });
        say(&mut replies, &reply)?;
    }
    Ok(true)
}

fn say(replies: &mut impl Write, message: &impl serde::Serialize) -> io::Result<()> {
    // One write, so that nothing which a kernel prints lands inside it.
    replies.write_all(format!("\n{MARK}{}\n", serde_json::to_string(message)?).as_bytes())
}

fn replay(replayer: &mut Replayer, request: Request) -> Result<Reply, Box<dyn Error>> {
    let Settings { seed, warm_l2, out } = request.settings;
    let compilation = Compilation::from_event(request.compilation);
    let plan = Plan::new(compilation.as_ref(), &Launch::from_event(&request.launch))?;
    let mut options = Options::default();
    (options.seed, options.l2) = (seed, if warm_l2 { L2::Warm } else { L2::Cold });
    let trace = Path::new(&request.trace);
    let mut out = out.map(File::create).transpose()?.map(BufWriter::new);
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
