//! The options that a kernel's author gave `ptxas`. They come from a trace, so only those pass that name no file.

use std::fmt;

/// Each option's name, its short name, and whether it takes a value.
const CODE_OPTIONS: [(&str, &str, bool); 25] = [
    ("Ofast-compile", "Ofc", true),
    ("allow-expensive-optimizations", "allow-expensive-optimizations", true),
    ("def-load-cache", "dlcm", true),
    ("def-store-cache", "dscm", true),
    ("device-debug", "g", false),
    ("device-function-maxrregcount", "func-maxrregcount", true),
    ("device-stack-protector", "device-stack-protector", true),
    ("disable-optimizer-constants", "disable-optimizer-consts", false),
    ("dont-merge-basicblocks", "no-bb-merge", false),
    ("fmad", "fmad", true),
    ("force-load-cache", "flcm", true),
    ("force-store-cache", "fscm", true),
    ("g-tensor-memory-access-check", "g-tmem-access-check", false),
    ("legacy-bar-warp-wide-behavior", "legacy-bar-warp-wide-behavior", false),
    ("make-errors-visible-at-exit", "make-errors-visible-at-exit", false),
    ("maxntid", "maxntid", true),
    ("maxrregcount", "maxrregcount", true),
    ("minnctapersm", "minnctapersm", true),
    ("opt-level", "O", true),
    ("optimize-float-atomics", "opt-fp-atomics", false),
    ("override-directive-values", "override-directive-values", false),
    ("regAllocOptLevel", "regAllocOptLevel", true),
    ("register-usage-level", "regUsageLevel", true),
    ("return-at-end", "ret-end", false),
    ("sp-bounds-check", "sp-bounds-check", false),
];

/// These change only what is printed, or the debugging information.
const IDLE_OPTIONS: [(&str, &str); 11] = [
    ("disable-warnings", "w"),
    ("generate-line-info", "lineinfo"),
    ("suppress-async-bulk-multicast-advisory-warning", "suppress-async-bulk-multicast-advisory-warning"),
    ("suppress-debug-info", "suppress-debug-info"),
    ("suppress-double-demote-warning", "suppress-double-demote-warning"),
    ("suppress-stack-size-warning", "suppress-stack-size-warning"),
    ("verbose", "v"),
    ("warn-on-double-precision-use", "warn-double-usage"),
    ("warn-on-local-memory-usage", "warn-lmem-usage"),
    ("warn-on-spills", "warn-spills"),
    ("warning-as-error", "Werror"),
];

/// An option of `ptxas` that changes the code. It prints as one word of a command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PtxOption {
    /// Its long name, without dashes in front.
    pub name: &'static str,
    /// Letters, digits and commas.
    pub value: Option<String>,
}

/// A recorded word that is not passed on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its `ptx_options` hold {0:?}, which is not known to be safe to pass to ptxas")]
pub struct UnknownPtxOption(pub String);

impl fmt::Display for PtxOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}", self.name)?;
        self.value.iter().try_for_each(|value| write!(f, "={value}"))
    }
}

pub(crate) fn read(text: &str) -> Result<Vec<PtxOption>, UnknownPtxOption> {
    let (mut words, mut options) = (text.split_whitespace(), Vec::new());
    while let Some(word) = words.next() {
        let unknown = || UnknownPtxOption(word.into());
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None if matches!(word.as_bytes(), [b'-', b'O', b'0'..=b'9']) => (&word[..2], Some(&word[2..])),
            None => (word, None),
        };
        let is = |long, short| flag.strip_prefix("--") == Some(long) || flag.strip_prefix('-') == Some(short);
        if attached.is_none() && IDLE_OPTIONS.iter().any(|&(long, short)| is(long, short)) {
            continue;
        }
        let (name, _, takes_value) =
            CODE_OPTIONS.into_iter().find(|&(long, short, _)| is(long, short)).ok_or_else(unknown)?;
        let value = attached.or_else(|| takes_value.then(|| words.next()).flatten());
        let is_plain = |value: &str| {
            value.split(',').all(|it| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric()))
        };
        if value.is_some() != takes_value || !value.is_none_or(is_plain) {
            return Err(unknown());
        }
        options.push(PtxOption { name, value: value.map(String::from) });
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_becomes_one_word() {
        let options = read("-O2  -v --maxrregcount 64 -dlcm=cg --maxntid 32,1,1 -g").unwrap();
        assert_eq!(
            Vec::from_iter(options.iter().map(ToString::to_string)),
            [
                "--opt-level=2",
                "--maxrregcount=64",
                "--def-load-cache=cg",
                "--maxntid=32,1,1",
                "--device-debug"
            ]
        );
    }

    #[test]
    fn nothing_passes_that_could_name_a_file() {
        for text in [
            "-o out",
            "--output-file=out",
            "-optf more",
            "other.ptx",
            "-O -o",
            "-O",
            "-g=1",
            "-dlcm a/b",
            "-v x",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
