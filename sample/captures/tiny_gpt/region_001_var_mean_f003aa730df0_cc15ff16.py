"""A region of the sample model tiny_gpt."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "bf16[256, 256]", skip_1: "bf16[2, 128, 256]", w_1: "bf16[256]", b_1: "bf16[256]"):
        view: "bf16[2, 128, 256]" = torch.ops.aten.view.default(x_1, [2, 128, 256]);  x_1 = None
        add: "bf16[2, 128, 256]" = torch.ops.aten.add.Tensor(view, skip_1);  view = skip_1 = None
        convert_element_type: "f32[2, 128, 256]" = torch.ops.prims.convert_element_type.default(add, torch.float32);  add = None
        var_mean = torch.ops.aten.var_mean.correction(convert_element_type, [2], correction = 0, keepdim = True)
        getitem: "f32[2, 128, 1]" = var_mean[0]
        getitem_1: "f32[2, 128, 1]" = var_mean[1];  var_mean = None
        add_1: "f32[2, 128, 1]" = torch.ops.aten.add.Tensor(getitem, 1e-05);  getitem = None
        rsqrt: "f32[2, 128, 1]" = torch.ops.aten.rsqrt.default(add_1);  add_1 = None
        sub: "f32[2, 128, 256]" = torch.ops.aten.sub.Tensor(convert_element_type, getitem_1);  convert_element_type = getitem_1 = None
        mul: "f32[2, 128, 256]" = torch.ops.aten.mul.Tensor(sub, rsqrt);  sub = rsqrt = None
        mul_1: "f32[2, 128, 256]" = torch.ops.aten.mul.Tensor(mul, w_1);  mul = w_1 = None
        add_2: "f32[2, 128, 256]" = torch.ops.aten.add.Tensor(mul_1, b_1);  mul_1 = b_1 = None
        convert_element_type_1: "bf16[2, 128, 256]" = torch.ops.prims.convert_element_type.default(add_2, torch.bfloat16);  add_2 = None
        return convert_element_type_1


def make_inputs():
    return [
    torch.randn([256, 256], dtype=torch.bfloat16, device='cuda'),
    torch.randn([2, 128, 256], dtype=torch.bfloat16, device='cuda'),
    torch.randn([256], dtype=torch.bfloat16, device='cuda'),
    torch.randn([256], dtype=torch.bfloat16, device='cuda'),
    ]
