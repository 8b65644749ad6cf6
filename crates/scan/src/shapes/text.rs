//! `shapes.txt`: lines of `label: (inputs)`, or of `cnt: 3, ((inputs), {})`.

use recanon_ir::stage::InputSource;

use super::ListedPoint;

/// A repeated label does not replace the earlier point, as it does in the public harness: both are kept.
pub(super) fn points(text: &str) -> Vec<Result<ListedPoint, String>> {
    let lines = text
        .lines()
        .enumerate()
        .flat_map(|(index, line)| line.split('\r').map(move |line| (index + 1, line.trim())));
    let point = |(number, line): (usize, &str)| {
        let (label, rest) =
            line.split_once(':').ok_or_else(|| format!("line {number}: expected `label: (inputs)`"))?;
        let counted =
            rest.split_once(',').filter(|(count, _)| label == "cnt" && count.trim().parse::<u64>().is_ok());
        let (label, signature) = counted.map_or((label.trim(), rest), |(_, signature)| ("", signature));
        Ok(ListedPoint::labelled(label, InputSource::Signature(signature.trim().into())))
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(point).collect()
}
