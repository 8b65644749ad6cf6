class <lambda>(torch.nn.Module):
    def forward(self, arg0_1: "bf16[500, 256][256, 1]cuda:0", arg1_1: "i64[2, 128][128, 1]cuda:0", arg2_1: "bf16[128, 256][256, 1]cuda:0", arg3_1: "bf16[768, 256][256, 1]cuda:0", arg4_1: "bf16[768][1]cuda:0", arg5_1: "bf16[256][1]cuda:0", arg6_1: "bf16[256][1]cuda:0", arg7_1: "bf16[1024, 256][256, 1]cuda:0", arg8_1: "bf16[1024][1]cuda:0", arg9_1: "bf16[256, 1024][1024, 1]cuda:0", arg10_1: "bf16[256][1]cuda:0"):
        # File: models.py:29 in forward, code: x = self.words(ids) + self.places
        embedding: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.embedding.default(arg0_1, arg1_1);  arg0_1 = arg1_1 = None
        add: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.add.Tensor(embedding, arg2_1);  embedding = arg2_1 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        view: "bf16[256, 256][256, 1]cuda:0" = torch.ops.aten.reshape.default(add, [256, 256])
        permute: "bf16[256, 768][1, 256]cuda:0" = torch.ops.aten.permute.default(arg3_1, [1, 0]);  arg3_1 = None
        addmm: "bf16[256, 768][768, 1]cuda:0" = torch.ops.aten.addmm.default(arg4_1, view, permute);  arg4_1 = view = permute = None
        view_1: "bf16[2, 128, 768][98304, 768, 1]cuda:0" = torch.ops.aten.reshape.default(addmm, [2, 128, 768]);  addmm = None
        view_2: "bf16[2, 128, 3, 4, 64][98304, 768, 256, 64, 1]cuda:0" = torch.ops.aten.reshape.default(view_1, [2, 128, 3, 4, 64]);  view_1 = None
        permute_1: "bf16[3, 2, 4, 128, 64][256, 98304, 64, 768, 1]cuda:0" = torch.ops.aten.permute.default(view_2, [2, 0, 3, 1, 4]);  view_2 = None
        select: "bf16[2, 4, 128, 64][98304, 64, 768, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 0)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        expand: "bf16[2, 4, 128, 64][98304, 64, 768, 1]cuda:0" = torch.ops.aten.expand.default(select, [2, 4, 128, 64]);  select = None
        clone: "bf16[2, 4, 128, 64][32768, 8192, 64, 1]cuda:0" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_3: "bf16[8, 128, 64][8192, 64, 1]cuda:0" = torch.ops.aten.reshape.default(clone, [8, 128, 64]);  clone = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_1: "bf16[2, 4, 128, 64][98304, 64, 768, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 1)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        permute_2: "bf16[2, 4, 64, 128][98304, 64, 1, 768]cuda:0" = torch.ops.aten.permute.default(select_1, [0, 1, 3, 2]);  select_1 = None
        expand_1: "bf16[2, 4, 64, 128][98304, 64, 1, 768]cuda:0" = torch.ops.aten.expand.default(permute_2, [2, 4, 64, 128]);  permute_2 = None
        clone_1: "bf16[2, 4, 64, 128][32768, 8192, 128, 1]cuda:0" = torch.ops.aten.clone.default(expand_1, memory_format = torch.contiguous_format);  expand_1 = None
        view_4: "bf16[8, 64, 128][8192, 128, 1]cuda:0" = torch.ops.aten.reshape.default(clone_1, [8, 64, 128]);  clone_1 = None
        bmm: "bf16[8, 128, 128][16384, 128, 1]cuda:0" = torch.ops.aten.bmm.default(view_3, view_4);  view_3 = view_4 = None
        view_5: "bf16[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.reshape.default(bmm, [2, 4, 128, 128]);  bmm = None

        # No stacktrace found for following nodes
        convert_element_type_default: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_5, torch.float32);  view_5 = None
        mul_tensor: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_default, 1);  convert_element_type_default = None
        amax_default: "f32[2, 4, 128, 1][512, 128, 1, 1]cuda:0" = torch.ops.aten.amax.default(mul_tensor, [-1], True)
        sub_tensor: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.sub.Tensor(mul_tensor, amax_default);  mul_tensor = amax_default = None
        div_tensor: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.div.Tensor(sub_tensor, 8.0);  sub_tensor = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        exp: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.exp.default(div_tensor);  div_tensor = None
        sum_1: "f32[2, 4, 128, 1][512, 128, 1, 1]cuda:0" = torch.ops.aten.sum.dim_IntList(exp, [-1], True)
        div_1: "f32[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.div.Tensor(exp, sum_1);  exp = sum_1 = None
        convert_element_type_6: "bf16[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.prims.convert_element_type.default(div_1, torch.bfloat16);  div_1 = None
        expand_2: "bf16[2, 4, 128, 128][65536, 16384, 128, 1]cuda:0" = torch.ops.aten.expand.default(convert_element_type_6, [2, 4, 128, 128]);  convert_element_type_6 = None
        view_6: "bf16[8, 128, 128][16384, 128, 1]cuda:0" = torch.ops.aten.reshape.default(expand_2, [8, 128, 128]);  expand_2 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_2: "bf16[2, 4, 128, 64][98304, 64, 768, 1]cuda:0" = torch.ops.aten.select.int(permute_1, 0, 2);  permute_1 = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        expand_3: "bf16[2, 4, 128, 64][98304, 64, 768, 1]cuda:0" = torch.ops.aten.expand.default(select_2, [2, 4, 128, 64]);  select_2 = None
        clone_2: "bf16[2, 4, 128, 64][32768, 8192, 64, 1]cuda:0" = torch.ops.aten.clone.default(expand_3, memory_format = torch.contiguous_format);  expand_3 = None
        view_7: "bf16[8, 128, 64][8192, 64, 1]cuda:0" = torch.ops.aten.reshape.default(clone_2, [8, 128, 64]);  clone_2 = None
        bmm_1: "bf16[8, 128, 64][8192, 64, 1]cuda:0" = torch.ops.aten.bmm.default(view_6, view_7);  view_6 = view_7 = None
        view_8: "bf16[2, 4, 128, 64][32768, 8192, 64, 1]cuda:0" = torch.ops.aten.reshape.default(bmm_1, [2, 4, 128, 64]);  bmm_1 = None
        permute_3: "bf16[2, 128, 4, 64][32768, 64, 8192, 1]cuda:0" = torch.ops.aten.permute.default(view_8, [0, 2, 1, 3]);  view_8 = None
        clone_3: "bf16[2, 128, 4, 64][32768, 256, 64, 1]cuda:0" = torch.ops.aten.clone.default(permute_3, memory_format = torch.contiguous_format);  permute_3 = None
        view_9: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.reshape.default(clone_3, [2, 128, 256]);  clone_3 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        add_1: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.add.Tensor(add, view_9);  add = view_9 = None
        convert_element_type_9: "f32[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.prims.convert_element_type.default(add_1, torch.float32);  add_1 = None
        var_mean = torch.ops.aten.var_mean.correction(convert_element_type_9, [2], correction = 0, keepdim = True)
        getitem: "f32[2, 128, 1][128, 1, 1]cuda:0" = var_mean[0]
        getitem_1: "f32[2, 128, 1][128, 1, 1]cuda:0" = var_mean[1];  var_mean = None
        sub_1: "f32[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.sub.Tensor(convert_element_type_9, getitem_1);  convert_element_type_9 = getitem_1 = None
        add_2: "f32[2, 128, 1][128, 1, 1]cuda:0" = torch.ops.aten.add.Tensor(getitem, 1e-05);  getitem = None
        rsqrt: "f32[2, 128, 1][128, 1, 1]cuda:0" = torch.ops.aten.rsqrt.default(add_2);  add_2 = None
        mul: "f32[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.mul.Tensor(sub_1, rsqrt);  sub_1 = rsqrt = None
        mul_1: "f32[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul, arg5_1);  mul = arg5_1 = None
        add_3: "f32[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.add.Tensor(mul_1, arg6_1);  mul_1 = arg6_1 = None
        convert_element_type_10: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.prims.convert_element_type.default(add_3, torch.bfloat16);  add_3 = None

        # File: models.py:31 in forward, code: result: Tensor = self.mlp(x)
        view_10: "bf16[256, 256][256, 1]cuda:0" = torch.ops.aten.reshape.default(convert_element_type_10, [256, 256]);  convert_element_type_10 = None
        permute_4: "bf16[256, 1024][1, 256]cuda:0" = torch.ops.aten.permute.default(arg7_1, [1, 0]);  arg7_1 = None
        addmm_1: "bf16[256, 1024][1024, 1]cuda:0" = torch.ops.aten.addmm.default(arg8_1, view_10, permute_4);  arg8_1 = view_10 = permute_4 = None
        view_11: "bf16[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.reshape.default(addmm_1, [2, 128, 1024]);  addmm_1 = None
        convert_element_type_14: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.prims.convert_element_type.default(view_11, torch.float32);  view_11 = None
        mul_6: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_14, 0.5)
        mul_2: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(convert_element_type_14, convert_element_type_14)
        mul_3: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul_2, convert_element_type_14);  mul_2 = None
        mul_4: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul_3, 0.044715);  mul_3 = None
        add_4: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.add.Tensor(convert_element_type_14, mul_4);  convert_element_type_14 = mul_4 = None
        mul_5: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(add_4, 0.7978845608028654);  add_4 = None
        tanh: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.tanh.default(mul_5);  mul_5 = None
        add_5: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.add.Tensor(tanh, 1);  tanh = None
        mul_7: "f32[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.aten.mul.Tensor(mul_6, add_5);  mul_6 = add_5 = None
        convert_element_type_15: "bf16[2, 128, 1024][131072, 1024, 1]cuda:0" = torch.ops.prims.convert_element_type.default(mul_7, torch.bfloat16);  mul_7 = None
        view_12: "bf16[256, 1024][1024, 1]cuda:0" = torch.ops.aten.reshape.default(convert_element_type_15, [256, 1024]);  convert_element_type_15 = None
        permute_5: "bf16[1024, 256][1, 1024]cuda:0" = torch.ops.aten.permute.default(arg9_1, [1, 0]);  arg9_1 = None
        addmm_2: "bf16[256, 256][256, 1]cuda:0" = torch.ops.aten.addmm.default(arg10_1, view_12, permute_5);  arg10_1 = view_12 = permute_5 = None
        view_13: "bf16[2, 128, 256][32768, 256, 1]cuda:0" = torch.ops.aten.reshape.default(addmm_2, [2, 128, 256]);  addmm_2 = None
        return (view_13,)
