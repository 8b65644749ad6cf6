//! Reads a tensor that `torch.save` wrote, without running its pickle.

mod pickle;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use blake2::{Blake2b512, Digest};
use recanon_ir::{DType, TensorSpec};
use recanon_trace::TensorArgument;

use crate::memory;
use pickle::Object;

/// About the memory of the largest GPUs.
const MAX_BYTES: u64 = 128 << 30;
const MAX_PICKLE_BYTES: u64 = 1 << 20;

pub(crate) struct Saved {
    pub(crate) view: TensorSpec,
    pub(crate) storage: Vec<u8>,
}

/// The file at `path`, which must have this hash and hold a tensor like `expected`.
pub(crate) fn read(path: &Path, hash: &str, expected: &TensorArgument) -> Result<Saved, String> {
    let bytes = uncompressed(path).map_err(|error| error.to_string())?;
    let found: String = Blake2b512::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    if !found.eq_ignore_ascii_case(hash) {
        return Err("its content does not have the recorded hash".into());
    }
    let saved = unpack(&bytes, memory::dtype_of(expected).unwrap_or(DType::U8))?;
    if saved.view.shape() != expected.shape {
        return Err(format!("it has the shape {:?}, not {:?}", saved.view.shape(), expected.shape));
    }
    Ok(saved)
}

fn uncompressed(path: &Path) -> std::io::Result<Vec<u8>> {
    let bytes = at_most(File::open(path)?, MAX_BYTES)?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        at_most(flate2::read::MultiGzDecoder::new(&bytes[..]), MAX_BYTES)
    } else {
        Ok(bytes)
    }
}

fn at_most(reader: impl Read, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(std::io::Error::other(format!("larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// The descriptor gives the dtype; the file must only agree on its size.
fn unpack(bytes: &[u8], dtype: DType) -> Result<Saved, String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))
        .map_err(|error| format!("not a torch.save file: {error}"))?;
    let members = archive.len();
    let mut member = |name: &str, limit: u64| {
        let is_wanted = |index: &usize| {
            let below_root =
                |path: &[u8]| path.splitn(2, |&byte| byte == b'/').nth(1) == Some(name.as_bytes());
            archive.by_index_raw(*index).is_ok_and(|file| below_root(file.name_raw()))
        };
        let index = (0..members).find(is_wanted).ok_or(format!("it has no {name}"))?;
        let file = archive.by_index(index).map_err(|error| error.to_string())?;
        at_most(file, limit).map_err(|error| format!("{name}: {error}"))
    };
    if member("byteorder", 16).is_ok_and(|order| order != b"little") {
        return Err("it is not little-endian".into());
    }
    let pickled = pickle::read(&member("data.pkl", MAX_PICKLE_BYTES)?)?;
    let (key, offset, shape, strides) = layout(&pickled).ok_or("it does not hold one plain tensor")?;
    let view = TensorSpec::strided(dtype, shape, strides, offset).map_err(|error| error.to_string())?;
    let storage = member(&format!("data/{key}"), bytes.len() as u64)?;
    if (storage.len() as u64) < view.storage_len() * dtype.size() {
        return Err(format!("it has too few bytes for a {dtype} tensor of its shape"));
    }
    Ok(Saved { view, storage })
}

/// The storage's key, the offset, the shape and the strides.
fn layout(object: &Object) -> Option<(String, u64, Vec<u64>, Vec<u64>)> {
    let size =
        |object: &Object| if let Object::Int(size) = object { u64::try_from(*size).ok() } else { None };
    let sizes = |object: &Object| object.items()?.iter().map(size).collect::<Option<Vec<_>>>();
    let Object::Call(call) = object else { return None };
    match (&call[0], call[1].items()?) {
        (Object::Text(function), [inner, ..]) if function.starts_with("torch._utils._rebuild_parameter") => {
            layout(inner)
        }
        (Object::Text(function), [storage, offset, shape, strides, ..])
            if function.starts_with("torch._utils._rebuild_tensor") =>
        {
            let Object::Text(key) = storage.items()?.get(2)? else { return None };
            Some((key.to_string(), size(offset)?, sizes(shape)?, sizes(strides)?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use recanon_trace::Argument;
    use serde_json::json;

    use super::*;

    /// The `data.pkl` that PyTorch 2.11 saves for `torch.zeros(7, dtype=torch.uint8)[1:].view(3, 2).t()`.
    const PICKLE: &[u8] = b"\x80\x02ctorch._utils\x0a_rebuild_tensor_v2\x0aq\x00((X\x07\x00\x00\x00st\
        orageq\x01ctorch\x0aByteStorage\x0aq\x02X\x01\x00\x00\x000q\x03X\x03\x00\x00\
        \x00cpuq\x04K\x07tq\x05QK\x01K\x02K\x03\x86q\x06K\x01K\x02\x86q\x07\x89cc\
        ollections\x0aOrderedDict\x0aq\x08)Rq\x09tq\x0aRq\x0b.";

    fn read_back(storage: &[u8], shape: [u64; 2], damage: bool) -> Result<Saved, String> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [("x/data.pkl", PICKLE), ("x/data/0", storage)] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(bytes).unwrap();
        }
        let mut bytes = zip.finish().unwrap().into_inner();
        let hash: String = Blake2b512::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        bytes[40] ^= u8::from(damage);
        let file = tempfile::NamedTempFile::new().unwrap();
        flate2::write::GzEncoder::new(&file, Default::default()).write_all(&bytes).unwrap();
        let descriptor = json!({"type": "tensor", "dtype": "torch.uint8", "shape": shape});
        let Argument::Tensor(expected) = Argument::from_descriptor(&descriptor) else {
            panic!("{descriptor}")
        };
        read(file.path(), &hash, &expected)
    }

    #[test]
    fn a_saved_view_keeps_its_own_layout() {
        let saved = read_back(b"0123456", [2, 3], false).unwrap();
        assert_eq!(
            (saved.view.strides(), saved.view.offset(), &saved.storage[..]),
            (&[1, 2][..], 1, &b"0123456"[..])
        );
    }

    #[test]
    fn a_blob_that_is_not_the_recorded_tensor_is_refused() {
        let cause = |storage, shape, damage| read_back(storage, shape, damage).err().unwrap();
        assert!(cause(b"0123456", [2, 3], true).contains("hash"));
        assert!(cause(b"0123456", [3, 2], false).contains("shape"));
        assert!(cause(b"012345", [2, 3], false).contains("too few bytes"));
    }
}
