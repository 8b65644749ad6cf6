//! What made a file, and what it then held. This is an extended attribute, so that the bytes depend on content alone
//! and a file that is mailed says nothing of where its source was. A file without it is never taken for our own.

use std::fs::File;
use std::io::{self, Seek};

use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};

const ATTRIBUTE: &str = "user.recanon.made";

#[derive(PartialEq)]
pub(crate) struct Stamp(String);

impl Stamp {
    pub(crate) fn new(command: &str, source: &str, content: &blake3::Hash) -> Stamp {
        let digest = blake3::keyed_hash(content.as_bytes(), source.as_bytes());
        Stamp(format!("{command}:{}", &digest.to_hex()[..32]))
    }

    pub(crate) fn on(file: &File) -> Option<Stamp> {
        let mut value = [0; 64];
        let length = fgetxattr(file, ATTRIBUTE, &mut value).ok()?;
        Some(Stamp(String::from_utf8_lossy(&value[..length]).into()))
    }

    pub(crate) fn is_by(&self, command: &str) -> bool {
        self.0.split_once(':').is_some_and(|(own, _)| own == command)
    }

    /// Not every file system has attributes. There, the next run keeps this file if it differs.
    pub(crate) fn put_on(&self, file: &File) {
        _ = fsetxattr(file, ATTRIBUTE, self.0.as_bytes(), XattrFlags::empty());
    }
}

pub(crate) fn digest(mut file: &File) -> io::Result<blake3::Hash> {
    file.rewind()?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize())
}
