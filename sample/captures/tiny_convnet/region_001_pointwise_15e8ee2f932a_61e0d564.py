"""A region of the sample model tiny_convnet."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "f32[4, 32, 16, 16]", mean_1: "f32[32]", var_1: "f32[32]", weight_1: "f32[32]", bias_1: "f32[32]") -> _Tensor_:
        convert_element_type: "f32[32]" = torch.ops.prims.convert_element_type.default(mean_1, torch.float32);  mean_1 = None
        convert_element_type_1: "f32[32]" = torch.ops.prims.convert_element_type.default(var_1, torch.float32);  var_1 = None
        add: "f32[32]" = torch.ops.aten.add.Tensor(convert_element_type_1, 1e-05);  convert_element_type_1 = None
        sqrt: "f32[32]" = torch.ops.aten.sqrt.default(add);  add = None
        reciprocal: "f32[32]" = torch.ops.aten.reciprocal.default(sqrt);  sqrt = None
        mul: "f32[32]" = torch.ops.aten.mul.Tensor(reciprocal, 1);  reciprocal = None
        unsqueeze: "f32[32, 1]" = torch.ops.aten.unsqueeze.default(convert_element_type, -1);  convert_element_type = None
        unsqueeze_1: "f32[32, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze, -1);  unsqueeze = None
        unsqueeze_2: "f32[32, 1]" = torch.ops.aten.unsqueeze.default(mul, -1);  mul = None
        unsqueeze_3: "f32[32, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_2, -1);  unsqueeze_2 = None
        sub: "f32[4, 32, 16, 16]" = torch.ops.aten.sub.Tensor(x_1, unsqueeze_1);  x_1 = unsqueeze_1 = None
        mul_1: "f32[4, 32, 16, 16]" = torch.ops.aten.mul.Tensor(sub, unsqueeze_3);  sub = unsqueeze_3 = None
        unsqueeze_4: "f32[32, 1]" = torch.ops.aten.unsqueeze.default(weight_1, -1);  weight_1 = None
        unsqueeze_5: "f32[32, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_4, -1);  unsqueeze_4 = None
        mul_2: "f32[4, 32, 16, 16]" = torch.ops.aten.mul.Tensor(mul_1, unsqueeze_5);  mul_1 = unsqueeze_5 = None
        unsqueeze_6: "f32[32, 1]" = torch.ops.aten.unsqueeze.default(bias_1, -1);  bias_1 = None
        unsqueeze_7: "f32[32, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_6, -1);  unsqueeze_6 = None
        add_1: "f32[4, 32, 16, 16]" = torch.ops.aten.add.Tensor(mul_2, unsqueeze_7);  mul_2 = unsqueeze_7 = None
        relu: "f32[4, 32, 16, 16]" = torch.ops.aten.relu.default(add_1);  add_1 = None
        return relu


def make_inputs():
    return [
    torch.randn(32768, dtype=torch.float32, device='cuda').as_strided([4, 32, 16, 16], [8192, 1, 512, 32]),
    torch.randn([32], dtype=torch.float32, device='cuda'),
    torch.randn([32], dtype=torch.float32, device='cuda'),
    torch.randn([32], dtype=torch.float32, device='cuda'),
    torch.randn([32], dtype=torch.float32, device='cuda'),
    ]
