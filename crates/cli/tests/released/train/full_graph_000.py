class <lambda>(torch.nn.Module):
    def forward(self, arg0_1: "Sym(s77)", arg1_1: "Sym(s27)", arg2_1: "f32[s77, s27][s27, 1]cpu", arg3_1: "i64[s27][1]cpu"):
        # File: train.py:2 in <lambda>, code: torch.compile(lambda x, ids: x.exp() + ids // 2, dynamic=True)(torch.ones(6, 3), torch.tensor([5, 9, 7]))
        exp: "f32[s77, s27][s27, 1]cpu" = torch.ops.aten.exp.default(arg2_1);  arg2_1 = None
        div: "i64[s27][1]cpu" = torch.ops.aten.div.Tensor_mode(arg3_1, 2, rounding_mode = 'floor');  arg3_1 = None
        add_5: "f32[s77, s27][s27, 1]cpu" = torch.ops.aten.add.Tensor(exp, div);  exp = div = None
        return (add_5,)
