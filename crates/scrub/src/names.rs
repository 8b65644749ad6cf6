//! The names of users and hosts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::paths::{HOMES, is_in_name};

const USER: &str = "USER";
const HOST: &str = "HOST";
/// What Inductor and pytest put before a user's name in the names of their folders.
const BEFORE_USER: [&str; 2] = ["torchinductor_", "pytest-of-"];
/// A tritonparse log is named `<TRACE><user>_[rank_<n>_][pid_<n>_host_<host>_].ndjson`.
const TRACE: &str = "dedicated_log_triton_trace_";
/// Accounts and hosts with these names give nobody away, and the words mean something else in code and in errors.
const COMMON: &str = "admin app build cpu cuda data default dev gpu home host local localhost main max min model \
    models node python pytorch root runner shared sum test tmp torch train triton ubuntu unknown user \
    work worker";
const SHORTEST: usize = 3;

/// What stands for each name. The longest comes first, since it may hold another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(BTreeMap<(Reverse<usize>, String), &'static str>);

impl Names {
    pub(crate) fn add_user(&mut self, name: &str) {
        self.add(name, USER);
    }

    pub(crate) fn add_host(&mut self, name: &str) {
        self.add(name, HOST);
        self.add(name.split('.').next().unwrap_or(name), HOST);
    }

    fn add(&mut self, name: &str, stand_in: &'static str) {
        let is_common = COMMON.split(' ').any(|word| word.eq_ignore_ascii_case(name));
        if name.len() >= SHORTEST && name.contains(char::is_alphabetic) && !is_common {
            self.0.insert((Reverse(name.len()), name.into()), stand_in);
        }
    }

    pub(crate) fn learn(&mut self, text: &str) {
        for user in HOMES.iter().chain(&BEFORE_USER).flat_map(|lead| names_after(text, lead)) {
            self.add_user(user);
        }
        for log in names_after(text, TRACE) {
            let log = log.rsplit_once("_.").map_or(log, |(stem, _)| stem);
            let (rest, host) = log.split_once("_host_").unwrap_or((log, ""));
            let end = ["_rank_", "_pid_"].iter().filter_map(|field| rest.find(field)).min();
            self.add_user(&rest[..end.unwrap_or(rest.len())]);
            self.add_host(host);
        }
    }

    pub(crate) fn replace(&self, text: String) -> String {
        self.0.iter().fold(text, |text, ((_, name), stand_in)| replace_word(&text, name, stand_in))
    }
}

fn names_after<'a>(text: &'a str, lead: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(lead)
        .skip(1)
        .filter_map(|rest| Some(rest.split(|c| !is_in_name(c)).next()?.trim_end_matches('.')))
}

fn replace_word(text: &str, name: &str, stand_in: &str) -> String {
    let (mut replaced, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices(name) {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        if at < copied || before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric)
        {
            continue;
        }
        replaced.extend([&text[copied..at], stand_in]);
        copied = at + name.len();
        // A user is at a host, as a pattern is at a point; but a pattern's name ends in its hash.
        if let Some(host) = after.strip_prefix('@').filter(|_| stand_in == USER) {
            replaced.extend(["@", HOST]);
            copied += 1 + host.find(|c| !is_in_name(c)).unwrap_or(host.len());
        }
    }
    replaced + &text[copied..]
}
