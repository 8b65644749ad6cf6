class <lambda>(torch.nn.Module):
    def forward(self, arg0_1: "bf16[2, 96, 192][18432, 192, 1]cuda:0", arg1_1: "bf16[192][1]cuda:0", arg2_1: "bf16[192, 192][192, 1]cuda:0", arg3_1: "bf16[192, 192][192, 1]cuda:0", arg4_1: "bf16[2, 96, 32][3072, 32, 1]cuda:0", arg5_1: "bf16[576, 192][192, 1]cuda:0", arg6_1: "bf16[576, 192][192, 1]cuda:0"):
        # File: models.py:42 in forward, code: wide = x.float()
        convert_element_type: "f32[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.prims.convert_element_type.default(arg0_1, torch.float32);  arg0_1 = None

        # File: models.py:43 in forward, code: x = self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)
        pow_1: "f32[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.pow.Tensor_Scalar(convert_element_type, 2)
        mean: "f32[2, 96, 1][96, 1, 1]cuda:0" = torch.ops.aten.mean.dim(pow_1, [-1], True);  pow_1 = None
        add: "f32[2, 96, 1][96, 1, 1]cuda:0" = torch.ops.aten.add.Tensor(mean, 1e-06);  mean = None
        rsqrt: "f32[2, 96, 1][96, 1, 1]cuda:0" = torch.ops.aten.rsqrt.default(add);  add = None
        mul: "f32[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type, rsqrt);  convert_element_type = rsqrt = None
        convert_element_type_1: "bf16[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.prims.convert_element_type.default(mul, torch.bfloat16);  mul = None
        mul_1: "bf16[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.mul.Tensor(arg1_1, convert_element_type_1);  arg1_1 = convert_element_type_1 = None

        # File: models.py:44 in <genexpr>, code: q, kv = (layer(x).unflatten(-1, (-1, 32)).transpose(1, 2) for layer in (self.q, self.kv))
        view: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.reshape.default(mul_1, [192, 192])
        permute: "bf16[192, 192][1, 192]cuda:0" = torch.ops.aten.permute.default(arg2_1, [1, 0]);  arg2_1 = None
        mm: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.mm.default(view, permute);  view = permute = None
        view_1: "bf16[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.reshape.default(mm, [2, 96, 192]);  mm = None
        view_2: "bf16[2, 96, 6, 32][18432, 192, 32, 1]cuda:0" = torch.ops.aten.reshape.default(view_1, [2, 96, 6, 32]);  view_1 = None
        permute_1: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.permute.default(view_2, [0, 2, 1, 3]);  view_2 = None

        # File: models.py:45 in forward, code: q = q * self.angles[0] + torch.cat([-q[..., 16:], q[..., :16]], -1) * self.angles[1]
        select: "bf16[96, 32][32, 1]cuda:0" = torch.ops.aten.select.int(arg4_1, 0, 0)
        mul_2: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.mul.Tensor(permute_1, select);  select = None
        slice_1: "bf16[2, 6, 96, 16][18432, 32, 192, 1]cuda:0" = torch.ops.aten.slice.Tensor(permute_1, 3, 16, 9223372036854775807)
        neg: "bf16[2, 6, 96, 16][9216, 16, 96, 1]cuda:0" = torch.ops.aten.neg.default(slice_1);  slice_1 = None
        slice_2: "bf16[2, 6, 96, 16][18432, 32, 192, 1]cuda:0" = torch.ops.aten.slice.Tensor(permute_1, 3, 0, 16);  permute_1 = None
        cat: "bf16[2, 6, 96, 32][18432, 3072, 32, 1]cuda:0" = torch.ops.aten.cat.default([neg, slice_2], -1);  neg = slice_2 = None
        select_1: "bf16[96, 32][32, 1]cuda:0" = torch.ops.aten.select.int(arg4_1, 0, 1);  arg4_1 = None
        mul_3: "bf16[2, 6, 96, 32][18432, 3072, 32, 1]cuda:0" = torch.ops.aten.mul.Tensor(cat, select_1);  cat = select_1 = None
        add_1: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.add.Tensor(mul_2, mul_3);  mul_2 = mul_3 = None

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        expand: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.expand.default(add_1, [2, 6, 96, 32]);  add_1 = None
        clone: "bf16[2, 6, 96, 32][18432, 3072, 32, 1]cuda:0" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_6: "bf16[12, 96, 32][3072, 32, 1]cuda:0" = torch.ops.aten.reshape.default(clone, [12, 96, 32]);  clone = None

        # File: models.py:44 in <genexpr>, code: q, kv = (layer(x).unflatten(-1, (-1, 32)).transpose(1, 2) for layer in (self.q, self.kv))
        view_3: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.reshape.default(mul_1, [192, 192]);  mul_1 = None
        permute_2: "bf16[192, 192][1, 192]cuda:0" = torch.ops.aten.permute.default(arg3_1, [1, 0]);  arg3_1 = None
        mm_1: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.mm.default(view_3, permute_2);  view_3 = permute_2 = None
        view_4: "bf16[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.reshape.default(mm_1, [2, 96, 192]);  mm_1 = None
        view_5: "bf16[2, 96, 6, 32][18432, 192, 32, 1]cuda:0" = torch.ops.aten.reshape.default(view_4, [2, 96, 6, 32]);  view_4 = None
        permute_3: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.permute.default(view_5, [0, 2, 1, 3]);  view_5 = None

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        permute_4: "bf16[2, 6, 32, 96][18432, 32, 1, 192]cuda:0" = torch.ops.aten.permute.default(permute_3, [0, 1, 3, 2])
        expand_1: "bf16[2, 6, 32, 96][18432, 32, 1, 192]cuda:0" = torch.ops.aten.expand.default(permute_4, [2, 6, 32, 96]);  permute_4 = None
        clone_1: "bf16[2, 6, 32, 96][18432, 3072, 96, 1]cuda:0" = torch.ops.aten.clone.default(expand_1, memory_format = torch.contiguous_format);  expand_1 = None
        view_7: "bf16[12, 32, 96][3072, 96, 1]cuda:0" = torch.ops.aten.reshape.default(clone_1, [12, 32, 96]);  clone_1 = None
        bmm: "bf16[12, 96, 96][9216, 96, 1]cuda:0" = torch.ops.aten.bmm.default(view_6, view_7);  view_6 = view_7 = None
        view_8: "bf16[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.reshape.default(bmm, [2, 6, 96, 96]);  bmm = None

        # No stacktrace found for following nodes
        convert_element_type_default: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_8, torch.float32);  view_8 = None
        mul_tensor: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_default, 1);  convert_element_type_default = None
        amax_default: "f32[2, 6, 96, 1][576, 96, 1, 1]cuda:0" = torch.ops.aten.amax.default(mul_tensor, [-1], True)
        sub_tensor: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.sub.Tensor(mul_tensor, amax_default);  mul_tensor = amax_default = None
        div_tensor: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.div.Tensor(sub_tensor, 5.656854249492381);  sub_tensor = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        exp: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.exp.default(div_tensor);  div_tensor = None
        sum_1: "f32[2, 6, 96, 1][576, 96, 1, 1]cuda:0" = torch.ops.aten.sum.dim_IntList(exp, [-1], True)
        div_1: "f32[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.div.Tensor(exp, sum_1);  exp = sum_1 = None
        convert_element_type_9: "bf16[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.prims.convert_element_type.default(div_1, torch.bfloat16);  div_1 = None
        expand_2: "bf16[2, 6, 96, 96][55296, 9216, 96, 1]cuda:0" = torch.ops.aten.expand.default(convert_element_type_9, [2, 6, 96, 96]);  convert_element_type_9 = None
        view_9: "bf16[12, 96, 96][9216, 96, 1]cuda:0" = torch.ops.aten.reshape.default(expand_2, [12, 96, 96]);  expand_2 = None
        expand_3: "bf16[2, 6, 96, 32][18432, 32, 192, 1]cuda:0" = torch.ops.aten.expand.default(permute_3, [2, 6, 96, 32]);  permute_3 = None
        clone_2: "bf16[2, 6, 96, 32][18432, 3072, 32, 1]cuda:0" = torch.ops.aten.clone.default(expand_3, memory_format = torch.contiguous_format);  expand_3 = None
        view_10: "bf16[12, 96, 32][3072, 32, 1]cuda:0" = torch.ops.aten.reshape.default(clone_2, [12, 96, 32]);  clone_2 = None
        bmm_1: "bf16[12, 96, 32][3072, 32, 1]cuda:0" = torch.ops.aten.bmm.default(view_9, view_10);  view_9 = view_10 = None
        view_11: "bf16[2, 6, 96, 32][18432, 3072, 32, 1]cuda:0" = torch.ops.aten.reshape.default(bmm_1, [2, 6, 96, 32]);  bmm_1 = None
        permute_5: "bf16[2, 96, 6, 32][18432, 32, 3072, 1]cuda:0" = torch.ops.aten.permute.default(view_11, [0, 2, 1, 3]);  view_11 = None
        clone_3: "bf16[2, 96, 6, 32][18432, 192, 32, 1]cuda:0" = torch.ops.aten.clone.default(permute_5, memory_format = torch.contiguous_format);  permute_5 = None
        view_12: "bf16[2, 96, 192][18432, 192, 1]cuda:0" = torch.ops.aten.reshape.default(clone_3, [2, 96, 192]);  clone_3 = None

        # File: models.py:47 in forward, code: result: Tensor = F.silu(self.gate(x)) * self.up(x)
        view_13: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.reshape.default(view_12, [192, 192])
        permute_6: "bf16[192, 576][1, 192]cuda:0" = torch.ops.aten.permute.default(arg5_1, [1, 0]);  arg5_1 = None
        mm_2: "bf16[192, 576][576, 1]cuda:0" = torch.ops.aten.mm.default(view_13, permute_6);  view_13 = permute_6 = None
        view_14: "bf16[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.reshape.default(mm_2, [2, 96, 576]);  mm_2 = None
        convert_element_type_14: "f32[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_14, torch.float32);  view_14 = None
        neg_1: "f32[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.neg.default(convert_element_type_14)
        exp_1: "f32[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.exp.default(neg_1);  neg_1 = None
        add_2: "f32[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.add.Tensor(exp_1, 1);  exp_1 = None
        div_2: "f32[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.div.Tensor(convert_element_type_14, add_2);  convert_element_type_14 = add_2 = None
        convert_element_type_15: "bf16[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.prims.convert_element_type.default(div_2, torch.bfloat16);  div_2 = None
        view_15: "bf16[192, 192][192, 1]cuda:0" = torch.ops.aten.reshape.default(view_12, [192, 192]);  view_12 = None
        permute_7: "bf16[192, 576][1, 192]cuda:0" = torch.ops.aten.permute.default(arg6_1, [1, 0]);  arg6_1 = None
        mm_3: "bf16[192, 576][576, 1]cuda:0" = torch.ops.aten.mm.default(view_15, permute_7);  view_15 = permute_7 = None
        view_16: "bf16[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.reshape.default(mm_3, [2, 96, 576]);  mm_3 = None
        mul_4: "bf16[2, 96, 576][55296, 576, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_15, view_16);  convert_element_type_15 = view_16 = None
        return (mul_4,)
