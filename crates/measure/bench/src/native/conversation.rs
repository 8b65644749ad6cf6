//! A worker's end of the protocol: `{step: request}` in, `{"done": ..}` or `{"failed": ..}` out.

use std::io::{BufRead, Write};

use recanon_gpu::Error::{Cuda, OutOfHostMemory, TooLarge};
use recanon_ir::json;
use recanon_jit::Error;
use recanon_sweep::Failure;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Parts of the names of the driver's errors, without case or underscores.
const BAD_ACCESSES: [&str; 2] = ["illegaladdress", "misalignedaddress"];

pub(super) struct Conversation<R, W> {
    pub requests: R,
    pub replies: W,
}

/// Why a step has no result.
pub(super) enum Stop {
    /// The scheduler has gone.
    End,
    Failed {
        failure: Failure,
        is_usable: bool,
    },
}

impl<R: BufRead, W: Write> Conversation<R, W> {
    /// The next request, which must be for `step`.
    pub fn expect<T: DeserializeOwned>(&mut self, step: &str) -> Result<T, Stop> {
        let mut line = String::new();
        if self.requests.read_line(&mut line).unwrap_or(0) == 0 {
            return Err(Stop::End);
        }
        let request =
            json::from_str::<Value>(&line).ok().and_then(|mut it| it.get_mut(step).map(Value::take));
        request.and_then(|request| serde_json::from_value(request).ok()).ok_or_else(|| Stop::Failed {
            failure: Failure::new("error", format!("expected the step `{step}`")),
            is_usable: false,
        })
    }

    pub fn done(&mut self, result: Value) {
        self.say(json!({"done": result}));
    }

    pub fn failed(&mut self, failure: &Failure, is_usable: bool) {
        self.say(json!({"failed": failure, "is_usable": is_usable}));
    }

    /// If the scheduler has gone, the next request shows it.
    fn say(&mut self, reply: Value) {
        _ = writeln!(self.replies, "{reply}").and_then(|()| self.replies.flush());
    }
}

impl Stop {
    /// Something is wrong with this job alone.
    pub fn of_job(reason: impl ToString) -> Stop {
        Stop::Failed { failure: Failure::new("error", reason), is_usable: true }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        let (category, is_usable) = match &error {
            Error::Refused(_) => ("unsupported", true),
            Error::TooLarge { .. } | Error::Device(TooLarge { .. } | OutOfHostMemory(_)) => {
                ("out_of_memory", true)
            }
            Error::Device(Cuda { cause, .. }) => match cause.replace('_', "").to_lowercase() {
                cause if cause.contains("outofmemory") => ("out_of_memory", true),
                cause if BAD_ACCESSES.iter().any(|sign| cause.contains(sign)) => ("illegal_address", false),
                _ => ("error", false),
            },
            _ => ("error", true),
        };
        let failure =
            Failure { error: error.log().unwrap_or_default().into(), ..Failure::new(category, &error) };
        Stop::Failed { failure, is_usable }
    }
}
