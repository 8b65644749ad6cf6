//! Keeps the cache's folder within a limit, without listing it for each kernel that is added.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Of the id that a kernel's file is named by.
pub(crate) const ID_DIGITS: usize = 32;

/// Its callers hold the folder's lock.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub limit: u64,
    /// Holds the bytes in the folder, and when the folder had last changed. If it has changed since, the count is void.
    pub tally: PathBuf,
}

impl Bound {
    /// Makes room for so many `bytes`, which `write` then adds to `folder`.
    pub fn add(&self, folder: &Path, bytes: u64, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let tally = self.open_tally();
        let counted = tally.as_ref().and_then(|tally| count_in(tally, folder));
        let held = match counted.filter(|held| held.saturating_add(bytes) <= self.limit) {
            Some(held) => held,
            None => self.make_room(folder, bytes)?,
        };
        write()?;
        if let Some(tally) = tally {
            // A tally that is lost or cut short costs one listing.
            let text = format!("{} {}", held + bytes, stamp(folder)?);
            _ = tally.set_len(0).and_then(|()| tally.write_all_at(text.as_bytes(), 0));
        }
        Ok(())
    }

    /// It lies beside the folder, where other users may be able to put things.
    fn open_tally(&self) -> Option<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(&self.tally, flags, Mode::RUSR | Mode::WUSR).ok()?);
        let is_own =
            |it: Metadata| it.is_file() && it.nlink() == 1 && it.uid() == rustix::process::geteuid().as_raw();
        file.metadata().is_ok_and(is_own).then_some(file)
    }

    /// The bytes that stay. A full folder loses a quarter, so that it is not full again at once.
    fn make_room(&self, folder: &Path, bytes: u64) -> io::Result<u64> {
        let own = folder.read_dir()?.flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let found = entry.metadata().ok().filter(Metadata::is_file)?;
            let is_own = is_kernel_name(&name) || name.starts_with(recanon_os::PARTIAL_PREFIX);
            is_own.then_some((found.modified().ok()?, name, found.len()))
        });
        let mut own: Vec<_> = own.collect();
        let mut held = own.iter().fold(0_u64, |sum, (.., size)| sum.saturating_add(*size));
        if held.saturating_add(bytes) > self.limit {
            own.sort_unstable();
            let goal = (self.limit / 4 * 3).saturating_sub(bytes);
            for (_, name, size) in own {
                if held > goal && fs::remove_file(folder.join(name)).is_ok() {
                    held = held.saturating_sub(size);
                }
            }
        }
        Ok(held)
    }
}

fn count_in(tally: &File, folder: &Path) -> Option<u64> {
    let text = io::read_to_string(tally.take(64)).ok()?;
    let (count, then) = text.split_once(' ')?;
    count.parse().ok().filter(|_| stamp(folder).is_ok_and(|now| now == then))
}

fn stamp(folder: &Path) -> io::Result<String> {
    folder.metadata().map(|it| format!("{}.{:09}", it.mtime(), it.mtime_nsec()))
}

/// Whether a compiler or a search could have given a file this name.
fn is_kernel_name(name: &str) -> bool {
    let is_id =
        |id: &str| id.len() == ID_DIGITS && id.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    matches!(name.split_once('.'), Some((id, "cubin" | "so" | "choice")) if is_id(id))
}
