//! What the text of a PTX module says about launching its kernel.

/// Major and minor.
pub(crate) type Version = (u32, u32);

/// The kind of a `.param`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slot {
    /// An integer, a pointer, or untyped bits, of this many bytes.
    Bits(u8),
    Float(u8),
    /// An array, as tensor descriptors are.
    Other,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Entry {
    /// Such as `sm_90a`.
    pub(crate) target: String,
    pub(crate) slots: Vec<Slot>,
    /// From `.reqntid`.
    pub(crate) block: Option<[u32; 3]>,
}

impl Entry {
    pub(crate) fn read(ptx: &str, name: &str) -> Option<Entry> {
        let code = Vec::from_iter(instructions(ptx)).join("\n");
        let target = code.split_once(".target")?.1.split([',', '\n']).next()?.trim().into();
        let after_name = |entry: &str| {
            Some(entry.trim_start().strip_prefix(name)?.trim_start().strip_prefix('(')?.to_owned())
        };
        let entry = code.split(".entry").skip(1).find_map(after_name)?;
        let (parameters, directives) = entry.split('{').next()?.split_once(')')?;
        let slots = parameters.split(',').filter(|text| !text.trim().is_empty()).map(slot).collect();
        let block = directives.split_once(".reqntid").and_then(|(_, rest)| {
            let mut sizes = rest.split('.').next()?.split(',').map(|size| size.trim().parse().ok());
            Some([sizes.next()??, sizes.next().unwrap_or(Some(1))?, sizes.next().unwrap_or(Some(1))?])
        });
        Some(Entry { target, slots, block })
    }
}

/// Its lines, without margins and comments.
pub(crate) fn instructions(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim())
}

/// The `8.7` at the start of `text`.
pub(crate) fn version(text: &str) -> Option<(u32, u32)> {
    let (major, rest) = text.trim_start().split_once('.')?;
    Some((major.parse().ok()?, rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?))
}

/// Whether `--fmad` makes a difference: a product that states its rounding is never fused with a sum.
pub(crate) fn has_fusable_product(ptx: &str) -> bool {
    let words = instructions(ptx).flat_map(|line| line.split([' ', '\t', ';', '{']));
    words.filter_map(|word| word.strip_prefix("mul.")).any(|modifiers| {
        let has =
            |starts: &[&str]| modifiers.split('.').any(|it| starts.iter().any(|start| it.starts_with(start)));
        has(&["f16", "bf16", "f32", "f64"]) && !has(&["rn", "rz", "rm", "rp"])
    })
}

fn slot(declaration: &str) -> Slot {
    let typed = |word: &str| {
        let (kind, bits) = word.strip_prefix('.')?.split_at_checked(1)?;
        let bytes = bits.parse::<u8>().ok().filter(|bits| [8, 16, 32, 64].contains(bits))? / 8;
        Some(if kind == "f" { Slot::Float(bytes) } else { Slot::Bits(bytes) })
    };
    declaration
        .split_whitespace()
        .find_map(typed)
        .filter(|_| !declaration.contains('['))
        .unwrap_or(Slot::Other)
}

/// Whether code for `target` runs on a GPU of this compute capability.
pub(crate) fn runs_on(target: &str, (major, minor): (u32, u32)) -> bool {
    let digits = target.trim_start_matches("sm_").trim_end_matches(char::is_alphabetic);
    let (Ok(wanted), actual) = (digits.parse::<u32>(), 10 * major + minor) else { return false };
    match target.chars().last() {
        Some('a') => wanted == actual,
        Some('f') => wanted <= actual && wanted / 10 == major,
        _ => wanted <= actual,
    }
}

#[cfg(test)]
mod tests {
    use super::Slot::*;
    use super::*;

    #[test]
    fn the_named_entry_is_read_past_comments_and_other_entries() {
        let ptx = "// .entry k(\n.target sm_90a, debug\n.entry k2(.param .u8 a) {}\n.visible .entry k(\n\
            .param .u64 .ptr .global .align 1 p0, // a, b)\n.param .f32 p1,\n.param .align 64 .b8 p2[128]\n)\n\
            .reqntid 128, 2\n.minnctapersm 1\n{ }";
        let expected = Entry {
            target: "sm_90a".into(),
            slots: vec![Bits(8), Float(4), Other],
            block: Some([128, 2, 1]),
        };
        assert_eq!(Entry::read(ptx, "k"), Some(expected));
        assert_eq!(Entry::read(ptx, "k3"), None);
    }

    #[test]
    fn only_plain_targets_run_on_later_gpus() {
        let runs = |target| [(8, 9), (9, 0), (10, 0), (10, 3)].map(|gpu| runs_on(target, gpu));
        assert_eq!(runs("sm_90"), [false, true, true, true]);
        assert_eq!(runs("sm_90a"), [false, true, false, false]);
        assert_eq!(runs("sm_100f"), [false, false, true, true]);
    }
}
