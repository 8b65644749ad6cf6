//! Whole numbers as other tools save them: `4`, `4.0` or `"4"`.

use recanon_ir::json::to_integer;
use serde_json::Value;

/// The keys that hold a whole number, or a list of them, wherever in an event they are.
const WHOLE_KEYS: [&str; 27] = [
    "block_shape",
    "element_size",
    "end_line",
    "function_start_line",
    "global_scratch_size",
    "grid",
    "initial_shape",
    "kpack",
    "matrix_instr_nonkdim",
    "maxnreg",
    "memory_usage",
    "num_ctas",
    "num_stages",
    "num_warps",
    "num_warps_base",
    "numel",
    "profile_scratch_size",
    "ptx_version",
    "shape",
    "shape_max",
    "shared",
    "start_line",
    "storage_offset",
    "stride",
    "strides",
    "warp_size",
    "waves_per_eu",
];

/// Spells every whole number below `value` as an integer, so that no reader of an event need think of the others.
pub(crate) fn respell(value: &mut Value) {
    let Value::Object(members) = value else { return };
    let is_int = members.get("type").is_some_and(|name| name == "int");
    for (key, member) in members {
        if member.is_object() {
            respell(member);
        } else if (is_int && key == "value") || WHOLE_KEYS.binary_search(&key.as_str()).is_ok() {
            make_whole(member);
        }
    }
}

fn make_whole(value: &mut Value) {
    if let Value::Array(items) = value {
        items.iter_mut().for_each(make_whole);
    } else if let Some(whole) = to_integer::<i64>(value) {
        *value = whole.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_what_is_certainly_whole_is_respelt() {
        assert!(super::WHOLE_KEYS.is_sorted());
        let others = json!({"grid": {"type": "float", "value": 2.0}, "mode": {"type": "str", "value": "4"}});
        let mut event = json!({
            "grid": [4.0, "5", " 6.0", 1e3, 4.5, 1e17, "nan"], "name": "7", "others": others,
            "n": {"type": "int", "value": "-3.0"},
        });
        super::respell(&mut event);
        let expected = json!({
            "grid": [4, 5, 6, 1000, 4.5, 1e17, "nan"], "name": "7", "others": others,
            "n": {"type": "int", "value": -3},
        });
        assert_eq!(event, expected);
    }
}
