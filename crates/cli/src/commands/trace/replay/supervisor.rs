//! Keeps a worker at hand, and replaces one that has failed.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde::de::DeserializeOwned;

use super::protocol::{Device, Greeting, MARK, Reply, Request};

/// Opening a GPU is not charged to the first kernel.
const START_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Supervisor {
    gpu: u32,
    timeout: Duration,
    worker: Option<Worker>,
    device: Option<Device>,
}

struct Worker {
    child: Child,
    lines: Receiver<Vec<u8>>,
}

impl Supervisor {
    pub(super) fn new(gpu: u32, timeout: Duration) -> Supervisor {
        Supervisor { gpu, timeout, worker: None, device: None }
    }

    /// The GPU, if one was needed.
    pub(super) fn device(self) -> Option<Device> {
        self.device
    }

    /// An error means that there never was a GPU to use.
    pub(super) fn ask(&mut self, request: &Request) -> Result<Reply> {
        let mut worker = match self.worker.take().map_or_else(|| self.start(), Ok) {
            Ok(worker) => worker,
            Err(error) if self.device.is_some() => return Ok(Reply::Failed(format!("{error:#}"))),
            Err(error) => return Err(error),
        };
        worker.send(&serde_json::to_string(request)?);
        let reply = worker.receive(self.timeout).unwrap_or_else(Reply::Failed);
        self.worker = (!matches!(reply, Reply::Failed(_))).then_some(worker);
        Ok(reply)
    }

    fn start(&mut self) -> Result<Worker> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["trace", "replay", "--worker", "--gpu", &self.gpu.to_string()]);
        command.args(["--jobs", &rayon::current_num_threads().to_string()]);
        let mut worker = Worker::spawn(command).context("could not start the worker process")?;
        let greeting = worker.receive::<Greeting>(START_TIMEOUT).flatten();
        self.device = Some(greeting.map_err(|cause| anyhow!(cause))?);
        Ok(worker)
    }
}

impl Worker {
    fn spawn(mut command: Command) -> Result<Worker> {
        // A failed assertion prints a line for each thread.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (output, (sender, lines)) =
            (child.stdout.take().context("no pipe")?, crossbeam_channel::unbounded());
        std::thread::spawn(move || {
            let all = BufReader::new(output).split(b'\n').map_while(Result::ok);
            all.filter_map(|line| Some(line.strip_prefix(MARK.as_bytes())?.to_vec()))
                .try_for_each(|line| sender.send(line))
        });
        Ok(Worker { child, lines })
    }

    /// If the worker has gone, `receive` says so.
    fn send(&mut self, line: &str) {
        _ = self.child.stdin.as_mut().map(|input| writeln!(input, "{line}"));
    }

    fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Result<T, String> {
        match self.lines.recv_timeout(timeout) {
            Ok(line) => serde_json::from_slice(&line).map_err(|error| error.to_string()),
            Err(RecvTimeoutError::Timeout) => {
                Err(format!("it did not end within {} s", timeout.as_secs_f64()))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.child.wait().map_err(|error| error.to_string())?;
                Err(format!("the process that ran it ended with {status}"))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply_of(script: &str) -> Result<u32, String> {
        let mut command = Command::new("sh");
        command.args(["-c", &script.replace("MARK", MARK)]);
        let mut worker = Worker::spawn(command).unwrap();
        worker.send("7");
        worker.receive(Duration::from_secs(if script.contains("sleep") { 0 } else { 60 }))
    }

    #[test]
    fn a_worker_answers_through_noise_or_its_end_is_told() {
        assert_eq!(reply_of("read n; echo pid 0: printed; echo \"MARK$n\""), Ok(7));
        assert!(reply_of("kill -SEGV $$").unwrap_err().contains("SIGSEGV"));
        assert!(reply_of("exec sleep 1000").unwrap_err().contains("did not end"));
    }
}
