//! Damage costs the records that it touches, and no others.

mod support;

use std::io::Write;

use serde_json::json;
use support::{Parsed, compilation, launch, lines, parse};

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &[u8]) -> Vec<u8> {
    zstd::encode_all(text, 1).unwrap()
}

/// Launches whose pids count from 0, each encoded alone.
fn records(count: u64, encode: fn(&[u8]) -> Vec<u8>) -> Vec<Vec<u8>> {
    let record = |pid| {
        let mut event = launch("a", "k");
        event["pid"] = json!(pid);
        event["noise"] = (0..40).map(|index| fastrand::Rng::with_seed(pid * 40 + index).u32(..)).collect();
        encode(&lines(&[event]))
    };
    (0..count).map(record).collect()
}

fn pids(parsed: &Parsed) -> Vec<u64> {
    parsed.of("launch").iter().map(|launch| launch["pid"].as_u64().unwrap()).collect()
}

#[test]
fn a_record_cut_anywhere_spares_those_appended_after_it() {
    let mut random = fastrand::Rng::with_seed(1);
    for (codec, encode) in [<[u8]>::to_vec, gzip, zstd].into_iter().enumerate() {
        let whole = records(5, encode);
        for _ in 0..100 {
            let (mut records, victim) = (whole.clone(), random.usize(..5));
            let kept = random.usize(1..whole[victim].len() - 1);
            records[victim].truncate(kept);
            records[victim].extend(vec![0; [0, 0, 7, 5000][random.usize(..4)]]);
            let parsed = parse(&records.concat());
            let others =
                |pids: Vec<u64>| pids.into_iter().filter(|&pid| pid != victim as u64).collect::<Vec<_>>();
            let case = format!("codec {codec}, record {victim} cut at {kept}");
            assert_eq!(others(pids(&parsed)), others((0..5).collect()), "{case}");
            assert!(parsed.report.damaged > 0, "{case}");
        }
    }
}

#[test]
fn a_member_that_fails_its_checksum_is_not_believed() {
    let mut records = records(3, gzip);
    let checksum = records[1].len() - 8;
    records[1][checksum] ^= 1;
    let parsed = parse(&records.concat());
    assert_eq!((pids(&parsed), parsed.report.damaged), (vec![0, 2], 1));
}

#[test]
fn a_long_stream_that_is_cut_keeps_its_beginning() {
    let stream = gzip(&records(4000, <[u8]>::to_vec).concat());
    let kept = pids(&parse(&stream[..stream.len() * 3 / 4]));
    assert!((2900..3100).contains(&kept.len()), "{}", kept.len());
    assert!(kept.iter().copied().eq(0..kept.len() as u64));
}

#[test]
fn what_python_writes_becomes_strict_json_without_a_warning() {
    let digits = "9".repeat(5000);
    let odd = format!(
        r#"{{"event_type":"launch","compilation_metadata":{{"hash":"a"}},"odd":[NaN,-Infinity,1e999,"NaN","\udc80\ud83d\ude00\\ud800",18446744073709551615,{digits}]}}"#
    );
    let parsed =
        parse(&[b"\xef\xbb\xbf", &lines(&[compilation("a", "k")])[..], b" \r\n", odd.as_bytes()].concat());
    let expected = json!(["nan", "-inf", "inf", "NaN", "\\udc80😀\\ud800", u64::MAX, "<5000 chars omitted>"]);
    assert_eq!(parsed.of("launch")[0]["odd"], expected);
    assert_eq!(parsed.report.diagnostics, []);
}

#[test]
fn each_bad_line_is_named() {
    let parsed =
        parse(b"[1]\n{}\n{\"event_type\":\"compilation\"}\n{\"event_type\":\"note\",\"text\":\"\xff\"}\n");
    assert_eq!(parsed.events, [json!({"event_type": "note", "text": "\u{fffd}"})]);
    let lines: Vec<_> = parsed.report.diagnostics.iter().map(|problem| &problem.message[..6]).collect();
    assert_eq!(lines, ["line 1", "line 2", "line 3", "line 4"]);
}
