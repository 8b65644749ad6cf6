//! Changes to files that a kill or a full disk cannot leave half done.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("new/notes.txt");
//! recanon_os::write_file(&path, "whole")?;
//! assert_eq!(std::fs::read_to_string(path)?, "whole");
//! # Ok::<(), std::io::Error>(())
//! ```

mod caches;
mod file;
mod folder;
mod lock;

pub use caches::cache_root;
pub use file::{NewFile, PARTIAL_PREFIX, write_file};
pub use folder::{Changes, Content, FolderError, FolderSwap, is_scratch, read_whole};
pub use lock::Lock;
