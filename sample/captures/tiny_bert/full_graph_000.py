class <lambda>(torch.nn.Module):
    def forward(self, arg0_1: "bf16[500, 128][128, 1]cuda:0", arg1_1: "i64[2, 64][64, 1]cuda:0", arg2_1: "bf16[64, 128][128, 1]cuda:0", arg3_1: "bf16[384, 128][128, 1]cuda:0", arg4_1: "bf16[384][1]cuda:0", arg5_1: "bf16[128][1]cuda:0", arg6_1: "bf16[128][1]cuda:0", arg7_1: "bf16[512, 128][128, 1]cuda:0", arg8_1: "bf16[512][1]cuda:0", arg9_1: "bf16[128, 512][512, 1]cuda:0", arg10_1: "bf16[128][1]cuda:0"):
        # File: models.py:29 in forward, code: x = self.words(ids) + self.places
        embedding: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.embedding.default(arg0_1, arg1_1);  arg0_1 = arg1_1 = None
        add: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.add.Tensor(embedding, arg2_1);  embedding = arg2_1 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        view: "bf16[128, 128][128, 1]cuda:0" = torch.ops.aten.reshape.default(add, [128, 128])
        permute: "bf16[128, 384][1, 128]cuda:0" = torch.ops.aten.permute.default(arg3_1, [1, 0]);  arg3_1 = None
        addmm: "bf16[128, 384][384, 1]cuda:0" = torch.ops.aten.addmm.default(arg4_1, view, permute);  arg4_1 = view = permute = None
        view_1: "bf16[2, 64, 384][24576, 384, 1]cuda:0" = torch.ops.aten.reshape.default(addmm, [2, 64, 384]);  addmm = None
        view_2: "bf16[2, 64, 3, 4, 32][24576, 384, 128, 32, 1]cuda:0" = torch.ops.aten.reshape.default(view_1, [2, 64, 3, 4, 32]);  view_1 = None
        permute_1: "bf16[3, 2, 4, 64, 32][128, 24576, 32, 384, 1]cuda:0" = torch.ops.aten.permute.default(view_2, [2, 0, 3, 1, 4]);  view_2 = None
        select: "bf16[2, 4, 64, 32][24576, 32, 384, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 0)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        expand: "bf16[2, 4, 64, 32][24576, 32, 384, 1]cuda:0" = torch.ops.aten.expand.default(select, [2, 4, 64, 32]);  select = None
        clone: "bf16[2, 4, 64, 32][8192, 2048, 32, 1]cuda:0" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_3: "bf16[8, 64, 32][2048, 32, 1]cuda:0" = torch.ops.aten.reshape.default(clone, [8, 64, 32]);  clone = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_1: "bf16[2, 4, 64, 32][24576, 32, 384, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 1)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        permute_2: "bf16[2, 4, 32, 64][24576, 32, 1, 384]cuda:0" = torch.ops.aten.permute.default(select_1, [0, 1, 3, 2]);  select_1 = None
        expand_1: "bf16[2, 4, 32, 64][24576, 32, 1, 384]cuda:0" = torch.ops.aten.expand.default(permute_2, [2, 4, 32, 64]);  permute_2 = None
        clone_1: "bf16[2, 4, 32, 64][8192, 2048, 64, 1]cuda:0" = torch.ops.aten.clone.default(expand_1, memory_format = torch.contiguous_format);  expand_1 = None
        view_4: "bf16[8, 32, 64][2048, 64, 1]cuda:0" = torch.ops.aten.reshape.default(clone_1, [8, 32, 64]);  clone_1 = None
        bmm: "bf16[8, 64, 64][4096, 64, 1]cuda:0" = torch.ops.aten.bmm.default(view_3, view_4);  view_3 = view_4 = None
        view_5: "bf16[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.reshape.default(bmm, [2, 4, 64, 64]);  bmm = None

        # No stacktrace found for following nodes
        convert_element_type_default: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_5, torch.float32);  view_5 = None
        mul_tensor: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_default, 1);  convert_element_type_default = None
        amax_default: "f32[2, 4, 64, 1][256, 64, 1, 1]cuda:0" = torch.ops.aten.amax.default(mul_tensor, [-1], True)
        sub_tensor: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.sub.Tensor(mul_tensor, amax_default);  mul_tensor = amax_default = None
        div_tensor: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.div.Tensor(sub_tensor, 5.656854249492381);  sub_tensor = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        exp: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.exp.default(div_tensor);  div_tensor = None
        sum_1: "f32[2, 4, 64, 1][256, 64, 1, 1]cuda:0" = torch.ops.aten.sum.dim_IntList(exp, [-1], True)
        div_1: "f32[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.div.Tensor(exp, sum_1);  exp = sum_1 = None
        convert_element_type_6: "bf16[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.prims.convert_element_type.default(div_1, torch.bfloat16);  div_1 = None
        expand_2: "bf16[2, 4, 64, 64][16384, 4096, 64, 1]cuda:0" = torch.ops.aten.expand.default(convert_element_type_6, [2, 4, 64, 64]);  convert_element_type_6 = None
        view_6: "bf16[8, 64, 64][4096, 64, 1]cuda:0" = torch.ops.aten.reshape.default(expand_2, [8, 64, 64]);  expand_2 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_2: "bf16[2, 4, 64, 32][24576, 32, 384, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 2);  permute_1 = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        expand_3: "bf16[2, 4, 64, 32][24576, 32, 384, 1]cuda:0" = torch.ops.aten.expand.default(select_2, [2, 4, 64, 32]);  select_2 = None
        clone_2: "bf16[2, 4, 64, 32][8192, 2048, 32, 1]cuda:0" = torch.ops.aten.clone.default(expand_3, memory_format = torch.contiguous_format);  expand_3 = None
        view_7: "bf16[8, 64, 32][2048, 32, 1]cuda:0" = torch.ops.aten.reshape.default(clone_2, [8, 64, 32]);  clone_2 = None
        bmm_1: "bf16[8, 64, 32][2048, 32, 1]cuda:0" = torch.ops.aten.bmm.default(view_6, view_7);  view_6 = view_7 = None
        view_8: "bf16[2, 4, 64, 32][8192, 2048, 32, 1]cuda:0" = torch.ops.aten.reshape.default(bmm_1, [2, 4, 64, 32]);  bmm_1 = None
        permute_3: "bf16[2, 64, 4, 32][8192, 32, 2048, 1]cuda:0" = torch.ops.aten.permute.default(view_8, [0, 2, 1, 3]);  view_8 = None
        clone_3: "bf16[2, 64, 4, 32][8192, 128, 32, 1]cuda:0" = torch.ops.aten.clone.default(permute_3, memory_format = torch.contiguous_format);  permute_3 = None
        view_9: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.reshape.default(clone_3, [2, 64, 128]);  clone_3 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        add_1: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.add.Tensor(add, view_9);  add = view_9 = None
        convert_element_type_9: "f32[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.prims.convert_element_type.default(add_1, torch.float32);  add_1 = None
        var_mean = torch.ops.aten.var_mean.correction(convert_element_type_9, [2], correction = 0, keepdim = True)
        getitem: "f32[2, 64, 1][64, 1, 1]cuda:0" = var_mean[0]
        getitem_1: "f32[2, 64, 1][64, 1, 1]cuda:0" = var_mean[1];  var_mean = None
        sub_1: "f32[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.sub.Tensor(convert_element_type_9, getitem_1);  convert_element_type_9 = getitem_1 = None
        add_2: "f32[2, 64, 1][64, 1, 1]cuda:0" = torch.ops.aten.add.Tensor(getitem, 1e-12);  getitem = None
        rsqrt: "f32[2, 64, 1][64, 1, 1]cuda:0" = torch.ops.aten.rsqrt.default(add_2);  add_2 = None
        mul: "f32[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.mul.Tensor(sub_1, rsqrt);  sub_1 = rsqrt = None
        mul_1: "f32[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul, arg5_1);  mul = arg5_1 = None
        add_3: "f32[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.add.Tensor(mul_1, arg6_1);  mul_1 = arg6_1 = None
        convert_element_type_10: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.prims.convert_element_type.default(add_3, torch.bfloat16);  add_3 = None

        # File: models.py:31 in forward, code: result: Tensor = self.mlp(x)
        view_10: "bf16[128, 128][128, 1]cuda:0" = torch.ops.aten.reshape.default(convert_element_type_10, [128, 128]);  convert_element_type_10 = None
        permute_4: "bf16[128, 512][1, 128]cuda:0" = torch.ops.aten.permute.default(arg7_1, [1, 0]);  arg7_1 = None
        addmm_1: "bf16[128, 512][512, 1]cuda:0" = torch.ops.aten.addmm.default(arg8_1, view_10, permute_4);  arg8_1 = view_10 = permute_4 = None
        view_11: "bf16[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.reshape.default(addmm_1, [2, 64, 512]);  addmm_1 = None
        convert_element_type_14: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_11, torch.float32);  view_11 = None
        mul_2: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_14, 0.5)
        mul_3: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_14, 0.7071067811865476);  convert_element_type_14 = None
        erf: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.erf.default(mul_3);  mul_3 = None
        add_4: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.add.Tensor(erf, 1);  erf = None
        mul_4: "f32[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul_2, add_4);  mul_2 = add_4 = None
        convert_element_type_15: "bf16[2, 64, 512][32768, 512, 1]cuda:0" = torch.ops.prims.convert_element_type.default(mul_4, torch.bfloat16);  mul_4 = None
        view_12: "bf16[128, 512][512, 1]cuda:0" = torch.ops.aten.reshape.default(convert_element_type_15, [128, 512]);  convert_element_type_15 = None
        permute_5: "bf16[512, 128][1, 512]cuda:0" = torch.ops.aten.permute.default(arg9_1, [1, 0]);  arg9_1 = None
        addmm_2: "bf16[128, 128][128, 1]cuda:0" = torch.ops.aten.addmm.default(arg10_1, view_12, permute_5);  arg10_1 = view_12 = permute_5 = None
        view_13: "bf16[2, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.reshape.default(addmm_2, [2, 64, 128]);  addmm_2 = None
        return (view_13,)
