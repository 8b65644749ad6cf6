//! Stored corpora hold the hashes of regions, which must not change when an operator gets a shape rule.

use recanon_partition::{Rule, partition};

/// The rule of `copysign.Scalar` came after these hashes. It would make the `reshape` a copy and a view, and give the
/// second region a transposed input.
#[test]
fn a_later_shape_rule_changes_no_hash_of_a_region() {
    let graph = r#"
class GraphModule(torch.nn.Module):
    def forward(self, x: "f32[4, 6][1, 4]cuda:0", w: "f32[6, 6][6, 1]cuda:0"):
        y: "f32[4, 6]" = torch.ops.aten.copysign.Scalar(x, -1.0)
        z: "f32[24]" = torch.ops.aten.reshape.default(y, [24])
        mm: "f32[4, 6]" = torch.ops.aten.mm.default(y, w)
        after: "f32[4, 6]" = torch.ops.aten.add.Tensor(mm, y)
        return (z, after)
"#;
    let folder = tempfile::tempdir().unwrap();
    let (graphs, captures) = (folder.path().join("graphs"), folder.path().join("captures"));
    std::fs::create_dir_all(graphs.join("model")).unwrap();
    std::fs::write(graphs.join("model/full_graph_000.py"), graph).unwrap();
    partition(&[graphs], &captures, Rule::Users, false).unwrap();

    let files = std::fs::read_dir(captures.join("model")).unwrap();
    let mut names = Vec::from_iter(files.map(|file| file.unwrap().file_name()));
    names.sort();
    assert_eq!(
        names,
        [
            "full_graph_000.py",
            "index.json",
            "region_000_pointwise_4786cc20c444_2dbc18d2.py",
            "region_001_pointwise_8e1dc74da682_e5ed3939.py"
        ]
    );
}
