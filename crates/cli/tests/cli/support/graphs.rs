//! Whole graphs as FX prints them.

/// `body` is lines separated by `;`. `M` is the type of a contiguous f32 matrix.
pub fn whole(params: &str, body: &str) -> String {
    let body = body.replace("aten.", "torch.ops.aten.").replace(": M =", ": \"f32[4, 4][4, 1]cuda:0\" =");
    let params = params.replace(": M", ": \"f32[4, 4][4, 1]cuda:0\"");
    format!(
        "class <lambda>(torch.nn.Module):\n    def forward(self, {params}):\n        {}\n",
        body.replace("; ", "\n        ")
    )
}

/// Two regions with a product between them: `first`, and then `neg`.
pub fn around_a_product(first: &str) -> String {
    let body = "m: M = aten.mm.default(a, a); n: M = aten.neg.default(m); return (n,)";
    whole("x: M", &format!("a: M = aten.{first}.default(x); {body}"))
}
