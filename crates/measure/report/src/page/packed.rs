//! The bulky parts of a page, which the browser unpacks only when they are opened.

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use recanon_scrub::Scrubber;
use serde::Serialize;

/// The base64 of the gzip of the scrubbed JSON of `value`.
pub(super) fn pack(value: &impl Serialize, scrubber: &Scrubber) -> serde_json::Result<String> {
    let json = super::scrubbed::json(value, scrubber)?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let gzip = std::io::Write::write_all(&mut encoder, json.as_bytes()).and_then(|()| encoder.finish());
    Ok(base64::engine::general_purpose::STANDARD.encode(gzip.map_err(serde_json::Error::io)?))
}
