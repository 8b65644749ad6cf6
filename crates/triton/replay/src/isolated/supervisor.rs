//! Keeps a worker at hand, and replaces one that has failed.

use std::process::Command;
use std::time::Duration;

use recanon_os::{Child, Ending, Limit};
use recanon_trace::{Launch, Recording};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::protocol::{Device, Greeting, MARK, Reply, Request, Settings};
use super::report::{Report, Row};
use crate::Plan;

/// Opening a GPU is not charged to the first kernel.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Why there never was a GPU to use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoWorker(String);

/// Replays launches in a worker, which it starts when one is first needed.
pub struct Supervisor {
    command: Command,
    timeout: Duration,
    settings: Settings,
    worker: Option<Child>,
    device: Option<Device>,
}

impl Supervisor {
    /// `command` must call [`serve`](crate::serve) on its standard streams. `timeout` is for each launch.
    pub fn new(command: Command, timeout: Duration, settings: Settings) -> Supervisor {
        Supervisor { command, timeout, settings, worker: None, device: None }
    }

    /// Replays `launches`, as [`distinct`](crate::distinct) gives them. A fault or a hang costs one of them.
    pub fn replay<'a>(
        &mut self,
        recording: &Recording,
        launches: impl Iterator<Item = (&'a Launch, usize)>,
    ) -> Result<Report, NoWorker> {
        let mut rows = Vec::new();
        for (launch, count) in launches {
            let compilation = recording.compilation_of(launch);
            let (plan, trace) = (Plan::new(compilation, launch), &recording.files[launch.file]);
            let request = compilation
                .filter(|_| plan.is_ok())
                .map(|it| Request::new(it, launch, trace, &self.settings));
            rows.push(Row::new(launch, count, &plan, request.map(|it| self.ask(&it)).transpose()?));
        }
        Ok(Report::new(self.device.clone(), rows))
    }

    fn ask(&mut self, request: &Request) -> Result<Reply, NoWorker> {
        let mut worker = match self.worker.take().map_or_else(|| self.start(), Ok) {
            Ok(worker) => worker,
            Err(cause) if self.device.is_some() => return Ok(Reply::Failed(cause)),
            Err(cause) => return Err(NoWorker(cause)),
        };
        worker.send(&json!(request).to_string());
        let reply = receive(&mut worker, self.timeout).unwrap_or_else(Reply::Failed);
        self.worker = (!matches!(reply, Reply::Failed(_))).then_some(worker);
        Ok(reply)
    }

    fn start(&mut self) -> Result<Child, String> {
        let mut worker = Child::conversing(&mut self.command)
            .map_err(|cause| format!("could not start the worker process: {cause}"))?;
        self.device = Some(receive::<Greeting>(&mut worker, START_TIMEOUT).flatten()?);
        Ok(worker)
    }
}

fn receive<T: DeserializeOwned>(worker: &mut Child, timeout: Duration) -> Result<T, String> {
    match worker.receive(Limit::of(timeout), |line| line.strip_prefix(MARK).map(serde_json::from_str)) {
        Ok(message) => message.map_err(|error| error.to_string()),
        Err(Ending::Exited(exit)) => Err(format!("the process that ran it ended with {exit}")),
        Err(_) => Err(format!("it did not end within {} s", timeout.as_secs_f64())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &script.replace("MARK", MARK)]);
        command
    }

    fn reply_of(script: &str) -> Result<u32, String> {
        let mut worker = Child::conversing(&mut shell(script)).unwrap();
        worker.send("7");
        receive(&mut worker, Duration::from_secs(if script.contains("sleep") { 0 } else { 60 }))
    }

    #[test]
    fn a_worker_answers_through_noise_or_its_end_is_told() {
        assert_eq!(reply_of("read n; echo pid 0: printed; echo \"MARK$n\""), Ok(7));
        assert!(reply_of("kill -SEGV $$").unwrap_err().contains("SIGSEGV"));
        assert!(reply_of("exec sleep 1000").unwrap_err().contains("did not end"));
    }

    #[test]
    fn a_worker_that_dies_is_replaced() {
        let script = r#"echo 'MARK{"Ok": {"name": "G", "peak_gb_per_s": 1}}'
            while read line; do case $line in *fault*) exit 3;; esac; echo 'MARK{"Skipped": "no"}'; done"#;
        let mut supervisor = Supervisor::new(shell(script), Duration::from_secs(60), Settings::default());
        let mut ask = |launch: &str| {
            let (trace, settings) = Default::default();
            supervisor
                .ask(&Request { compilation: json!({}), launch: json!(launch), trace, settings })
                .unwrap()
        };
        assert!(matches!(ask("fault"), Reply::Failed(cause) if cause.ends_with("exit status: 3")));
        assert!(matches!(ask("sound"), Reply::Skipped(_)));
    }
}
