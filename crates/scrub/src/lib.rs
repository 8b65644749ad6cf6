//! Takes absolute paths, user names and host names out of text that is passed on, whichever machine they are of.
//!
//! ```
//! let error = "alice may not read /home/alice/env/lib/site-packages/torch/x.py or /srv/work/train.py";
//! let mut scrubber = recanon_scrub::Scrubber::default();
//! scrubber.learn(error);
//! assert_eq!(scrubber.scrub(error), "USER may not read torch/x.py or train.py");
//! ```

mod ir;
mod names;
mod paths;

use std::path::Path;

pub use ir::without_hidden_paths;
use names::Names;

/// Knows an absolute path by its form, and a name by having been told of it.
#[derive(Clone, Debug, Default)]
pub struct Scrubber {
    names: Names,
    home: Option<String>,
}

impl Scrubber {
    /// One that knows this machine's name, and the name and home of the user who runs it.
    pub fn of_this_machine() -> Scrubber {
        let home = std::env::home_dir().filter(|home| home.is_absolute() && home.file_name().is_some());
        let home = home.map(|home| home.to_string_lossy().trim_end_matches('/').to_owned());
        let mut scrubber = Scrubber { names: Names::default(), home: home.clone() };
        home.iter().for_each(|home| scrubber.learn(home));
        for name in ["USER", "LOGNAME"].into_iter().flat_map(std::env::var) {
            scrubber.names.add_user(&name);
        }
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname");
        for name in host.into_iter().chain(std::env::var("HOSTNAME")) {
            scrubber.names.add_host(name.trim());
        }
        scrubber
    }

    /// Notes the users and hosts that the paths in `text` give away, so that they are known on their own too.
    pub fn learn(&mut self, text: &str) {
        self.names.learn(text);
    }

    /// `text` with each absolute path cut down to its last part, or to its place in a Python package, and with
    /// `USER` and `HOST` for the names. It has the same lines.
    pub fn scrub(&self, text: &str) -> String {
        self.names.replace(paths::shorten(text, self.home.as_deref()))
    }

    /// Whether `path` leads through anyone's home, or holds a name.
    pub fn is_personal(&self, path: &str) -> bool {
        let mut names = self.names.clone();
        names.learn(path);
        self.home.as_ref().is_some_and(|home| Path::new(path).starts_with(home))
            || paths::leads_through_home(path)
            || names.replace(path.into()) != path
    }
}
