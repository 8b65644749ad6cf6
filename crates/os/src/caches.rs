//! Where the user wants caches kept.

use std::env;
use std::path::{Path, PathBuf};

/// The folder of recanon's caches, unless they are turned off.
pub fn cache_root() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if variable("RECANON_NO_CACHE").is_some_and(|value| value != Path::new("0")) {
        return None;
    }
    let shared = || {
        let xdg = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        xdg.or_else(|| Some(env::home_dir().filter(|path| path.is_absolute())?.join(".cache")))
    };
    variable("RECANON_CACHE_DIR").or_else(|| Some(shared()?.join("recanon")))
}
