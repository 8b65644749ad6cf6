//! The maps of a small kernel, whose stages are the fuzzer's seeds.

mod support;

use serde_json::{Value, json};

const TTIR: &str = include_str!("../../../../fuzz/seeds/trace_locations/ttir");
const LLIR: &str = include_str!("../../../../fuzz/seeds/trace_locations/llir");
const PTX: &str = include_str!("../../../../fuzz/seeds/trace_locations/ptx");
const AMDGCN: &str = include_str!("../../../../fuzz/seeds/trace_locations/amdgcn");
const SASS: &str = include_str!("../../../../fuzz/seeds/trace_locations/sass");

fn maps(stages: &[(&str, &str)]) -> Value {
    serde_json::from_slice(&recanon_trace::source_mappings(stages, Some("/k.py"))).unwrap()
}

#[test]
fn mlir_follows_aliases_and_call_sites() {
    let maps = maps(&[("ttir", TTIR)]);
    let load =
        json!({"file": "/k.py", "line": 2, "column": 4, "ttir_line": 4, "alias_name": "x", "loc_id": "3"});
    let dot = json!({
        "file": "/lib.py", "line": 9, "column": 1, "ttir_line": 5, "is_callsite": true, "callsite_callee": "2",
        "callsite_caller": "3", "inlined_at_file": "/k.py", "inlined_at_line": 2,
    });
    assert_eq!([&maps["ttir"]["4"], &maps["ttir"]["5"]], [&load, &dot]);
    assert_eq!(maps["ttir"]["10"]["kind"], "loc_def");
    // Line 9 of the library is no line of the kernel.
    assert_eq!(
        maps["python"],
        json!({"1": {"ttir_lines": ["1", "6"]}, "2": {"ttir_lines": ["4", "5", "8", "10"]}})
    );
}

#[test]
fn lower_stages_find_their_outermost_caller() {
    let maps = maps(&[("llir", LLIR), ("ptx", PTX), ("sass", SASS)]);
    assert_eq!(maps["llir"]["1"]["kind"], "subprogram");
    for (stage, line, file) in [("llir", "2", "/k.py"), ("ptx", "3", "/k.py"), ("sass", "3", "/lib.py")] {
        let found = ["file", "line", "inlined_at_file", "inlined_at_line"].map(|key| &maps[stage][line][key]);
        assert_eq!(json!(found), json!([file, 9, "/k.py", 2]), "{stage}");
    }
}

#[test]
fn ptx_may_name_its_callers_in_a_comment_alone() {
    let ptx = "\t// -- Begin function k\n\t.loc\t2 9 1 // lib.py:9:1 @[ lib.py:30:4 @[ k.py:2:7 ] ]\n\tshfl.sync;\n\
        \t// -- End function\n\t.file\t1 \"/k.py\"\n\t.file\t2 \"/lib.py\"\n";
    let maps = maps(&[("ttir", TTIR), ("ptx", ptx)]);
    let found = ["file", "line", "inlined_at_file", "inlined_at_line"].map(|key| &maps["ptx"]["3"][key]);
    assert_eq!(json!(found), json!(["/lib.py", 9, "/k.py", 2]));
    assert_eq!(maps["python"]["2"]["ptx_lines"], json!(["2", "3"]));
}

#[test]
fn stages_meet_by_position_and_sass_by_line() {
    let maps = maps(&[("ttir", TTIR), ("amdgcn", AMDGCN), ("sass", SASS)]);
    assert_eq!(maps["amdgcn"]["4"]["ttir_lines"], json!([4, 8, 10]));
    assert_eq!(maps["ttir"]["4"]["amdgcn_lines"], json!([3, 4]));
    assert_eq!(maps["ttir"]["5"]["sass_lines"], json!([1, 3]));
}

#[test]
fn the_file_table_settles_a_name_that_two_paths_share() {
    let ttir = "a loc(\"/k.py\":1:1)\nb loc(\"/a/k.py\":1:1)";
    assert_eq!(maps(&[("ttir", ttir), ("amdgcn", AMDGCN)])["amdgcn"]["4"]["file"], "/a/k.py");
}

#[test]
fn cycles_end() {
    let ttir = "#loc1 = loc(\"a\"(#loc2))\n#loc2 = loc(\"b\"(#loc1))\nx loc(#loc1)";
    assert_eq!(maps(&[("ttir", ttir)]), json!({"python": {}}));
}

#[test]
fn analyses_count_what_the_stages_hold() {
    let mut compilation = support::compilation("a", "k");
    let payload = &mut compilation["payload"];
    payload["metadata"]["num_warps"] = json!(8);
    payload["file_content"] = json!({"k.ttir": TTIR, "k.ttgir": TTIR, "k.amdgcn": AMDGCN});
    payload["python_source"] =
        json!({"file_path": "/k.py", "start_line": 1, "code": "def k():\n  x = load()"});
    let mut launch = support::launch("a", "k");
    launch["grid"] = json!([2, 3]);
    launch["extracted_args"] = json!({"in_out_ptr0": {"numel": 16, "element_size": 4}});
    let parsed = support::parse(&support::lines(&[compilation, launch]));

    assert_eq!(parsed.events[0]["payload"]["metadata"]["num_warps_base"], 4);
    let analysis = &parsed.of("ir_analysis")[0]["ir_analysis"];
    assert_eq!(
        analysis["loop_schedules"][0]["loop_body"],
        json!(["x = load()", TTIR.lines().nth(4).unwrap().trim()])
    );
    assert_eq!(analysis["io_counts"]["amd_ttgir_bufferops_count"]["tt.load_count"], 1);
    assert_eq!(analysis["amd_buffer_ops"]["status"], "all_buffer");
    let launch = &parsed.of("roofline")[0]["roofline"]["per_launch"][0];
    let found = ["bytes_from_ir_x_grid", "bytes_moved", "flops"].map(|key| &launch[key]);
    assert_eq!(found, [8 * 4 * 2 * 6, 2 * 16 * 4, 2 * 8 * 8 * 4 * 6]);
}
