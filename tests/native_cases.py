"""Graphs that between them hold every operator of the native compiler. `CASES` makes each, by name."""

import functools
from math import inf, nan

import torch
from native_graph import Graph
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64, uint8

FLOATS = [float32, bfloat16, float16, float64]
INTEGERS = [int64, int32, int16, int8, uint8]
SPECIAL = [nan, inf, -inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -3, 0.1, 1e-3, 0.999, 7.25]
SPECIAL += [20, -20, 100, -100]
CASES = {}


def case(*variants):
    def register(function):
        def make(*variant):
            torch.manual_seed(0)
            return function(*variant)

        for variant in variants or [()]:
            variant = variant if isinstance(variant, tuple) else (variant,)
            name = "-".join([function.__name__, *(str(it).removeprefix("torch.") for it in variant)])
            CASES[name] = functools.partial(make, *variant)

    return register


def each(template, names):
    return [template.replace("OP", name) for name in names.split()]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def both(name, call):
    return [f"{name} = {call}", f"{name}[0]", f"{name}[1]"]


def values(shape, dtype):
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=float64).to(dtype)
    return torch.randint(2, shape).bool() if dtype == torch.bool else torch.randint(-9, 10, shape).to(dtype)


def laid_out(tensor, layout):
    if layout == "channels_last":
        return tensor.contiguous(memory_format=torch.channels_last)
    if layout == "transposed":
        return tensor.mT.contiguous().mT
    if layout == "gapped":
        wider = values([*tensor.shape[:-1], 2 * tensor.shape[-1] + 3], tensor.dtype)
        return wider[..., 1:-2:2].copy_(tensor)
    if layout == "offset":
        return values([tensor.numel() + 1], tensor.dtype)[1:].view(tensor.shape).copy_(tensor)
    return tensor


def pairs(numbers, dtype):
    """Every pair of `numbers`, and then random ones."""
    listed = torch.tensor(numbers, dtype=dtype)
    grids = torch.meshgrid(listed, listed, indexing="ij")
    return [torch.cat([grid.flatten(), values([640 - grid.numel()], dtype)]) for grid in grids]


COMPARISONS = [
    *each("aten.OP.Tensor(x, y)", "eq ne lt le gt ge"),
    *each("aten.OP.Scalar(x, 1)", "eq ne lt le gt ge"),
    *each("aten.OP.default(x, y)", "logical_and logical_or logical_xor maximum minimum"),
    *each("aten.OP.default(x)", "logical_not isnan isinf signbit clone"),
    "aten.where.self(mask, x, y)",
    "aten.masked_fill.Scalar(x, mask, 1)",
    "aten.full_like.default(x, 1)",
]
ARITHMETIC = [
    *each("aten.OP.Tensor(x, y)", "add sub mul div true_divide"),
    *each("aten.OP.Scalar(x, 3)", "add sub mul div rsub fmod remainder"),
    *each("aten.OP.Tensor(x, 2.5)", "add sub mul div"),
    *each("aten.OP.Tensor(x, y, alpha = 2)", "add sub"),
    *each("aten.OP.default(x)", "abs neg sgn sign relu ceil floor round trunc"),
    *each("aten.OP.default(x, 2)", "clamp_min clamp_max"),
    *each("aten.OP.Tensor(x, y)", "clamp_min clamp_max"),
    *each("aten.pow.Tensor_Scalar(x, OP)", "0 1 2 3"),
    "aten.hardtanh.default(x, 0.0, 6.0)",
    "aten.clamp.default(x, 1, 3)",
    "aten.clamp.default(x, None, 3)",
    "aten.clamp.default(x, 3, 1)",
    "aten.clamp.Tensor(x, y, z)",
    "aten.addcmul.default(x, y, z, value = 2)",
]
BITWISE = [
    *each("aten.bitwise_OP.Tensor(x, y)", "and or xor"),
    *each("aten.bitwise_OP.Scalar(x, 5)", "and or xor"),
    "aten.bitwise_not.default(x)",
]


@case(*FLOATS)
def float_arithmetic(dtype):
    x, y = pairs(SPECIAL, dtype)
    own = lines("""
        aten.gt.Scalar(x, 0.1)
        aten.eq.Scalar(x, 0.1)
        aten.le.Scalar(x, -inf)
        aten.ne.Scalar(x, nan)
        aten.masked_fill.Scalar(x, mask, -inf)
        aten.mul.Tensor(x, mask)
        aten.copysign.Tensor(x, y)
        aten.copysign.Scalar(x, -2.0)
        aten.fmod.Tensor(x, y)
        aten.remainder.Tensor(x, y)
        aten.remainder.Scalar(x, -1.5)
        aten.div.Tensor_mode(x, y, rounding_mode = None)
        aten.div.Tensor_mode(x, divisor, rounding_mode = 'floor')
        aten.div.Tensor_mode(x, divisor, rounding_mode = 'trunc')
        aten.addcdiv.default(x, y, z, value = 0.5)
        aten.lerp.Scalar(z, divisor, 0.25)
        aten.lerp.Scalar(z, divisor, 0.75)
        aten.lerp.Tensor(z, divisor, z)
        aten.hardtanh.default(x, -0.5, 2.0)
        aten.leaky_relu.default(x, 0.2)
        prims.fma.default(x, y, z)
    """)
    # Powers of two, since a quotient that rounds to an integer may be cut either way.
    divisor = torch.tensor([0.25, -0.5, 2, -4]).repeat(160).to(dtype)
    inputs = dict(x=x, y=y, z=values([640], dtype), divisor=divisor, mask=values([640], torch.bool))
    return Graph(COMPARISONS + ARITHMETIC + own, inputs)


FUNCTIONS = """acos acosh asin asinh atan atanh cos cosh erf erfc erfinv exp exp2 expm1 lgamma log log10 log1p
    log2 reciprocal rsqrt sigmoid sin sinh sqrt tan tanh"""


@case(*FLOATS)
def functions(dtype):
    x, y = pairs(SPECIAL, dtype)
    calls = [
        *each("aten.OP.default(x)", FUNCTIONS),
        *each("aten.OP.default(finite)", "elu gelu silu"),
        *each("aten.pow.Tensor_Scalar(finite, OP)", "0.5 -0.5 -1 -2 2.0 1.7 5"),
        "aten.gelu.default(finite, approximate = 'tanh')",
        "aten.elu.default(x, 0.5, 2.0, 1.5)",
        "aten.atan2.default(x, y)",
        "aten.pow.Tensor_Tensor(x, y)",
        "aten.pow.Scalar(2.5, x)",
        "aten.pow.Scalar(10000, finite)",
    ]
    # Eager's own kernels disagree on these functions at infinity and at -0.
    return Graph(calls, dict(x=x, y=y, finite=x.nan_to_num(nan, 4, -4) + 0.0))


@case(int64, int32, int8, uint8)
def integer_arithmetic(dtype):
    info = torch.iinfo(dtype)
    numbers = [
        n for n in (info.min, info.min + 1, -7, -3, -2, -1, 0, 1, 2, 3, 7, 100, info.max) if n >= info.min
    ]
    x, y = pairs(numbers, dtype)
    own = [
        *each("aten.OP.Tensor(x, divisor)", "fmod remainder"),
        *each("aten.div.Tensor_mode(x, divisor, rounding_mode = 'OP')", "floor trunc"),
        *each("aten.div.Tensor_mode(x, 4, rounding_mode = 'OP')", "floor trunc"),
        *each("aten.OP(x, 2)", "__lshift__.Scalar __rshift__.Scalar"),
        *each("aten.bitwise_OP_shift.Tensor_Scalar(x, 3)", "left right"),
        *each("aten.OP.default(z)", "sqrt exp sigmoid reciprocal"),
        "aten.pow.Tensor_Tensor(z, aten.bitwise_and.Scalar(y, 3))",
        "aten.pow.Scalar(2, aten.bitwise_and.Scalar(y, 3))",
        "aten.lt.Scalar(x, 2.5)",
    ]
    # PyTorch itself crashes on the least integer over -1.
    divisor = y.where((y != 0) & ((y != -1) | (x != info.min)), 5)
    inputs = dict(x=x, y=y, z=values([640], dtype), divisor=divisor, mask=values([640], torch.bool))
    return Graph(COMPARISONS + ARITHMETIC + BITWISE + own, inputs)


@case()
def bools():
    own = [*each("aten.OP.Tensor(x, y)", "add mul div"), *each("aten.OP.Tensor(x, 2)", "add mul")]
    return Graph(COMPARISONS + BITWISE + own, {name: values([67], torch.bool) for name in ("x", "y", "mask")})


@case()
def conversions():
    dtypes = [*FLOATS, *INTEGERS, torch.bool]
    inputs = {
        f"x{at}": (torch.rand(64) * 100 * (torch.arange(64) > 3)).to(it) for at, it in enumerate(dtypes)
    }
    calls = [f"prims.convert_element_type.default({name}, {to})" for name in inputs for to in dtypes]
    # Ties, the ends of each range, and subnormal numbers.
    edges = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 3 * 2**-11, 65504, 65519, 65520, 3.4e38]
    edges += [2**-24, 2**-25, 1e-40]
    inputs["edges"] = torch.tensor((SPECIAL + edges + [-it for it in edges] + [0] * 64)[:64])
    inputs["signed"], inputs["large"] = torch.randn(64) * 30, torch.randint(-(2**62), 2**62, [64])
    for name, to in (("to_bfloat16", bfloat16), ("to_float16", float16)):
        # As bools, since a half may be an ulp off and still pass.
        inputs[name] = inputs["edges"].to(to).float()
        calls.append(f"aten.eq.Tensor(prims.convert_element_type.default(edges, {to}), {name})")
    calls += [f"aten._to_copy.default(edges, dtype = {to})" for to in (*FLOATS, torch.bool)]
    calls += [f"aten._to_copy.default(signed, dtype = {to})" for to in (int64, int32, int16, int8)]
    calls += [f"aten._to_copy.default(large, dtype = {to})" for to in dtypes]
    return Graph(calls, inputs)


@case()
def promotion():
    dtypes = dict(
        f=float32, b=bfloat16, h=float16, d=float64, l=int64, i=int32, c=int8, u=uint8, m=torch.bool
    )
    inputs = {name: values([5, 8], dtype) for name, dtype in dtypes.items()}
    inputs |= {f"{name}0": values([], dtypes[name]) for name in "dlf"} | dict(row=values([8], float32))
    couples = "f,b b,h h,d l,b i,l c,u m,c m,h b,d0 i,l0 i,f0 m,l0 b,row l,f"
    calls = [call for op in ("add", "mul", "div", "lt") for call in each(f"aten.{op}.Tensor(OP)", couples)]
    calls += each("aten.where.self(m, OP)", couples) + each("aten.maximum.default(OP)", couples)
    # Each operator rounds, so the small term is lost.
    calls += [f"aten.eq.Scalar(aten.sub.Tensor(aten.add.Tensor({name}, 2048), 2048), 0)" for name in "bh"]
    return Graph(calls, inputs)


@case((float32, "contiguous"), (bfloat16, "transposed"), (float64, "gapped"))
def float_reductions(dtype, layout):
    x = values([6, 5, 24], dtype)
    odd = (x * 2).round()
    odd[0, 0, 3], odd[0, 0, 9], odd[1, 2, 0], odd[2, 1], odd[3, :, 4] = nan, nan, inf, -inf, -inf
    calls = [
        *each("aten.OP(x, [2])", "sum.dim_IntList mean.dim var.correction"),
        *each("aten.OP(odd, [-1])", "sum.dim_IntList amax.default amin.default var.correction"),
        *each("aten.OP(odd, -1)", "argmax.default argmin.default any.dim all.dim"),
        *each("aten.OP.default(odd, 2, False)", "_softmax _log_softmax"),
        *both("top", "aten.max.dim(odd, 2)"),
        *both("bottom", "aten.min.dim(odd, 2, True)"),
        *both("moments", "aten.var_mean.correction(x, [2], correction = 0, keepdim = True)"),
        *both("online", "prims.prepare_softmax_online.default(x, 2)"),
        "aten.prod.dim_int(x, 2)",
        "aten.sum.dim_IntList(x, [2], True, dtype = torch.float32)",
        *each("aten.OP(x, [0, 2], True)", "sum.dim_IntList mean.dim amax.default any.dims"),
        *both("spread", "aten.var_mean.correction(x, [0, 2], correction = 1)"),
        *each("aten.OP.default(x)", "sum mean max min argmax argmin any all"),
        *each("aten.OP.default(odd)", "max argmax"),
        "aten.sum.dim_IntList(x, [])",
    ]
    return Graph(calls, dict(x=laid_out(x, layout), odd=laid_out(odd, layout)))


@case(int8, uint8, torch.bool)
def integer_reductions(dtype):
    calls = [
        *each("aten.OP(x, [0])", "sum.dim_IntList amax.default amin.default any.dims"),
        *each("aten.OP(x, 0)", "prod.dim_int any.dim all.dim"),
        *both("top", "aten.max.dim(x, 0)"),
        *each("aten.OP.default(x)", "sum prod max min any all"),
        *each("aten.OP.default(x, 0)", "argmax argmin" * (dtype != torch.bool)),
        "aten.sum.dim_IntList(x, [0], dtype = torch.int32)",
    ]
    x = values([7, 37], dtype)
    x[:, 0], x[:, 1], x[:, 2] = 0, 1, 127
    return Graph(calls, dict(x=x))


@case(
    ("rows", 3, 20_011, 132),
    ("rows", 5, 4096, 1),
    ("columns", 4001, 5, 132),
    ("columns", 1024, 24, 132),
)
def long_reductions(along, rows, columns, processors):
    """A mean that dwarfs the deviation defeats a variance from sums of squares."""
    dim = int(along == "rows")
    calls = [
        *both("moments", f"aten.var_mean.correction(far, [{dim}], correction = 0, keepdim = True)"),
        "aten.mul.Tensor(aten.sub.Tensor(far, moments[1]), aten.rsqrt.default(moments[0]))",
        f"aten.sum.dim_IntList(half, [{dim}])",
        f"aten.argmax.default(half, {dim})",
        f"aten._softmax.default(half, {dim}, False)",
    ]
    half = values([rows, columns], bfloat16).clamp(max=2)
    return Graph(calls, dict(far=torch.randn(rows, columns) + 1000, half=half), dict(processors=processors))


@case((40, 2, 132), (8, 0, 132), (512, 2, 2), (3, 1, 132))
def batch_norm(channels, layout, processors):
    """Its few rows go to clusters or to splits, and what follows them may be written over what was stored."""
    calls = lines("""
        made = aten.tanh.default(aten.add.Tensor(aten.sin.default(x), aten.mul.Tensor(y, z)))
        moments = aten.var_mean.correction(made, [0, 2, 3], correction = 0, keepdim = True)
        normed = aten.mul.Tensor(aten.sub.Tensor(made, moments[1]), aten.rsqrt.default(moments[0]))
        aten.mul.Tensor(normed, weight)
        kept = aten.copy_.default(running, aten.add.Tensor(running, moments[1]))
        aten.amax.default(x, [0, 2, 3])
    """)
    shape = [4, channels, 7, 7] if processors == 2 else [12, channels, 30, 30 + layout % 2]
    order = torch.channels_last if layout else torch.contiguous_format
    images = {name: torch.randn(shape).to(memory_format=order) for name in "xyz"}
    weight, running = torch.randn(2, 1, channels, 1, 1)
    inputs = images | dict(weight=weight.clone(), running=running.clone())
    return Graph(calls, inputs, dict(processors=processors))


@case()
def updates_that_read_each_other():
    calls = lines("""
        moment = aten.add.Tensor(aten.mul.Tensor(m, 0.9), grad)
        weights = aten.sub.Tensor(w, aten.div.Tensor(moment, step))
        first = aten.copy_.default(step, aten.add.Tensor(step, 1))
        second = aten.copy_.default(m, moment)
        third = aten.copy_.default(w, weights)
        turned = aten.neg.default(aten.permute.default(a, [1, 0]))
        shifted = aten.add.Tensor(b, aten.flip.default(c, [0]))
        fourth = aten.copy_.default(c, aten.mul.Tensor(c, 3))
        fifth = aten.copy_.default(a, shifted)
        sixth = aten.copy_.default(b, turned)
    """)
    inputs = {name: torch.randn(48, 48) for name in ("m", "grad", "w", "a", "b", "c")}
    return Graph(calls, inputs | dict(step=torch.tensor(2.0)))


@case(float32, bfloat16, int64)
def one_update_in_each_row(dtype):
    calls = lines("""
        marks = aten.scatter.value(aten.full_like.default(x, 0), 1, labels, -1)
        aten.sum.dim_IntList(aten.mul.Tensor(marks, x), [1])
        aten.scatter.src(x, 1, labels, y)
        aten.scatter.src(x, 0, rows, y)
        aten.scatter.src(x, -1, aten.slice.Tensor(labels, 0, 0, 4), y)
    """)
    indices = dict(labels=torch.randint(24, [9, 1]), rows=torch.randint(9, [1, 24]))
    return Graph(calls, dict(x=values([9, 24], dtype), y=values([9, 24], dtype).flip(0)) | indices)


@case(40, 45)
def sums_with_one_term_apart(columns):
    """A label may be no column. The last three sums only look like the others."""
    calls = lines(f"""
        places = aten.arange.start_step(0, {columns}, 1, device = HERE)
        is_label = aten.eq.Tensor(labels, places)
        terms = aten.where.self(is_label, a, b)
        aten.sum.dim_IntList(terms, [1], True)
        marks = aten.scatter.value(aten.full_like.default(x, 0), 1, valid, -1)
        aten.sum.dim_IntList(aten.mul.Tensor(marks, a), [1])
        aten.sum.dim_IntList(aten.mul.Tensor(terms, places), [1])
        aten.sum.dim_IntList(aten.mul.Tensor(terms, x), [1])
        aten.sum.dim_IntList(aten.where.self(aten.eq.Tensor(valid, places), a, terms), [1])
    """)
    labels = torch.tensor([0, 1, columns - 1, columns, -1, -100, 7, 2**32])[:, None]
    a, b = torch.randn(2, 8, 1)
    a[6], b[2] = inf, 0
    return Graph(
        calls, dict(labels=labels, valid=labels.flip(0) % columns, a=a, b=b, x=torch.randn(8, columns))
    )


@case()
def scatters_that_are_not_returned():
    calls = lines("""
        turned = aten.permute.default(updates, [0, 2, 1])
        summed = aten.index_put.default(base, [None, None, places], turned, True)
        aten.mul.Tensor(aten.slice.Tensor(summed, 2, 1), 2)
        aten.sum.dim_IntList(aten.scatter_add.default(base, 2, each, turned), [0, 2])
    """)
    indices = dict(places=torch.randint(11, [20]), each=torch.randint(11, [3, 40, 20]))
    return Graph(calls, dict(base=torch.randn(3, 40, 11), updates=torch.randn(3, 20, 40)) | indices)


@case((4104, 72), (1031, 40))
def long_transposition(rows, columns):
    calls = ["aten.clone.default(aten.permute.default(x, [1, 0]), memory_format = torch.contiguous_format)"]
    return Graph(calls, dict(x=values([rows, columns], float32)), dict(processors=1))


@case()
def rows_for_the_widest_clusters():
    return Graph(
        ["aten._softmax.default(x, 1, False)"], dict(x=torch.randn(33, 20_501)), dict(processors=132)
    )


@case((1100, 40, bfloat16, 3), (1026, 264, float32, 2), (1027, 75, float16, 1))
def sums_both_ways(rows, columns, dtype, processors):
    """As in a norm's backward pass, with sums of columns before, beside and after those of rows."""
    calls = lines("""
        wide = prims.convert_element_type.default(grad, torch.float32)
        aten.sum.dim_IntList(wide, [0])
        scaled = aten.mul.Tensor(wide, weight)
        total = aten.sum.dim_IntList(aten.mul.Tensor(scaled, x), [1], True)
        aten.sum.dim_IntList(aten.mul.Tensor(wide, x), [0])
        result = aten.sub.Tensor(scaled, aten.mul.Tensor(x, total))
        result
        total
        aten.sum.dim_IntList(result, [0])
        aten.sum.dim_IntList(other, [0])
    """)
    inputs = dict(
        grad=values([rows, columns], dtype), x=torch.randn(rows, columns), weight=torch.randn(columns)
    )
    return Graph(calls, inputs | dict(other=torch.randn(rows, columns)), dict(processors=processors))


@case((bfloat16, 513, 0), (float32, 1022, 1), (bfloat16, 24_001, 3), (float32, 40_960, 0))
def odd_and_long_rows(dtype, columns, start):
    """Rows that begin within a vector, and those that a cluster holds."""
    calls = [
        f"x = aten.slice.Tensor(whole, 1, {start})",
        "aten._softmax.default(x, 1, False)",
        "aten.argmax.default(x, 1)",
        "aten.sub.Tensor(x, aten.var.correction(x, [1], keepdim = True))",
    ]
    whole = values([3, start + columns], dtype)
    whole[1, : columns // 2] = -inf
    calls += [
        f"aten._log_softmax.default({it}, 1, False)" for it in ("x", "aten.log.default(aten.relu.default(x))")
    ]
    return Graph(calls, dict(whole=whole), dict(processors=1))


@case()
def exponentials_without_a_finite_maximum():
    x = values([4, 22_000], float32)
    x[0], x[1, -1], x[2, 7] = -inf, inf, nan
    calls = ["shifted = aten.sub.Tensor(x, aten.amax.default(x, [1], True))"]
    return Graph(
        [*calls, "aten.sum.dim_IntList(aten.exp.default(shifted), [1])"], dict(x=x), dict(processors=1)
    )


@case((2, 8), (3, 1), (40, 4))
def crowded_scatters(rows, columns):
    calls = lines("""
        aten.index_put.default(table, [index], updates, True)
        aten._unsafe_masked_index_put_accumulate.default(table, mask, [index], updates)
        aten.index_put.default(counts, [index], aten.gt.Scalar(updates, 0), True)
    """)
    inputs = dict(table=torch.randn(rows, columns), counts=torch.zeros(rows, columns, dtype=torch.bool))
    inputs |= dict(index=torch.randint(rows, [2048]), updates=torch.randn(2048, columns))
    return Graph(calls, inputs | dict(mask=torch.rand(2048, 1) < 0.7), dict(processors=1))


@case()
def copies_and_sums_of_two_layouts():
    calls = lines("""
        y = aten.add.Tensor(x, last)
        turned = aten.clone.default(y, memory_format = torch.channels_last)
        back = aten.clone.default(turned, memory_format = torch.contiguous_format)
        aten.clone.default(aten.permute.default(back, [0, 1, 3, 2]))
        aten.sum.dim_IntList(aten.mul.Tensor(back, other), [0, 2, 3])
        aten.var_mean.correction(back, [0, 2, 3])[0]
        aten.sum.dim_IntList(y, [3])
    """)
    last, other = (laid_out(values([24, 6, 20, 20], float32), "channels_last") for _ in "lo")
    return Graph(calls, dict(x=values([24, 6, 20, 20], float32), last=last, other=other), dict(processors=32))


@case("plain", "turned")
def one_result_in_two_layouts(first):
    calls = {
        "plain": "aten.constant_pad_nd.default(y, [0, 3])",
        "turned": "aten.constant_pad_nd.default(aten.permute.default(y, [1, 0]), [0, 0, 0, 3])",
    }
    calls = ["y = aten.exp.default(x)", calls.pop(first), *calls.values()]
    return Graph(calls, dict(x=values([64, 301], bfloat16)), dict(processors=1))


@case()
def second_pass_from_the_end():
    calls = ["centred = aten.sub.Tensor(x, aten.mean.dim(x, [0]))", "aten.mul.Tensor(centred, y)"]
    inputs = {name: torch.randn(90_000, 24, dtype=float64) for name in "xy"}
    return Graph(calls, inputs, dict(candidates=False))


@case((1, 2, 20_001), (1, 2, 32_768), (0, 700, 3), (1, 2, 150, 4))
def long_scans(dim, *shape):
    calls = [
        f"total = aten.cumsum.default(x, {dim})",
        "aten.mul.Tensor(total, x)",
        "aten.flip.default(total, [0])",
    ]
    calls += [f"aten.cumsum.default(whole, {dim})", *both("most", f"aten.cummax.default(x, {dim})")]
    return Graph(calls, dict(x=values(shape, float32), whole=values(shape, int32)), dict(processors=4))


@case()
def places_in_splits_without_columns():
    calls = ["aten.argmax.default(low, 0)", "aten.argmin.default(high, 0)"]
    return Graph(calls, dict(low=torch.full((9001, 5), -inf), high=torch.full((9001, 5), inf)))


@case((float32, "contiguous"), (bfloat16, "transposed"), (int8, "gapped"))
def scans(dtype, layout):
    calls = [
        *each("aten.cumsum.default(x, OP)", "0 1 -1"),
        *each("aten.OP.default(short, 1)", "cumsum cumprod"),
        "aten.cumsum.default(long, 0)",
        "aten.cumsum.default(mask, 1)",
        "aten.cumsum.default(x, 2, dtype = torch.float64)",
        "aten.cumsum.default(point, 0)",
        *(it for name in ("cummax", "cummin") for it in both(name, f"aten.{name}.default(tied, 1)")),
        *both("single", "aten.cummax.default(point, 0)"),
        *["aten.logcumsumexp.default(x, 2)", "aten.logcumsumexp.default(tied, 1)"] * dtype.is_floating_point,
    ]
    shapes = dict(x=[1, 4, 65], short=[9, 5])
    inputs = {name: laid_out(values(shape, dtype), layout) for name, shape in shapes.items()}
    inputs |= dict(long=values([5000], dtype), mask=values([3, 17], torch.bool), point=values([], dtype))
    return Graph(calls, inputs | dict(tied=with_ties([6, 40], dtype)))


def with_ties(shape, dtype):
    if not dtype.is_floating_point:
        return values(shape, dtype)
    # A conversion to bfloat16 sets a NaN's sign, and PyTorch's radix sort on a GPU then puts it first.
    special = torch.tensor([nan, inf, -inf, -inf, -0.0], dtype=dtype)[torch.randint(5, shape)]
    return values(shape, dtype).mul(4).round().where(torch.rand(shape) < 0.9, special)


@case((float32, "contiguous"), (bfloat16, "transposed"), (int64, "gapped"), (torch.bool, "contiguous"))
def sorting(dtype, layout):
    calls = """
        sort.default(short)
        sort.stable(short, stable = True, dim = 0, descending = True)
        sort.stable(long, stable = True)
        sort.default(point)
    """
    tops = """
        topk.default(long, 3)
        topk.default(short, 8)
        topk.default(short, 5, 0, False)
        topk.default(short, 0)
    """
    calls = lines(calls) + lines(tops) * (dtype != torch.bool)
    shapes = dict(short=[11, 37], long=[2, 301])
    inputs = {name: laid_out(with_ties(shape, dtype), layout) for name, shape in shapes.items()}
    results = [line for at, call in enumerate(calls) for line in both(f"pair{at}", f"aten.{call}")]
    return Graph(results, inputs | dict(point=values([], dtype)))


@case(bfloat16, float32)
def scaled_float8(dtype):
    calls = lines("""
        scale = aten.div.Tensor(aten.amax.default(aten.abs.default(x), [1], True), 448)
        scaled = aten.clamp.default(aten.div.Tensor(x, scale), -448, 448)
        prims.convert_element_type.default(scaled, torch.float8_e4m3fn)
        aten.clone.default(aten.permute.default(held, [1, 0]), memory_format = torch.contiguous_format)
        aten.mul.Tensor(prims.convert_element_type.default(held, torch.float32), scale)
        aten._to_copy.default(aten._to_copy.default(x, dtype = torch.float8_e8m0fnu), dtype = torch.float32)
        aten.full.default([3], 0.3, dtype = torch.float8_e4m3fnuz, device = HERE)
    """)
    return Graph(calls, dict(x=values([24, 64], dtype), held=values([24, 64], dtype).to(torch.float8_e5m2)))


@case()
def other_dtypes_of_memory():
    calls = lines("""
        aten.view.dtype(x, torch.int32)
        aten.add.Tensor(aten.view.dtype(x, torch.int32), 1)
        aten.bitwise_not.default(aten.slice.Tensor(aten.view.dtype(x, torch.int8), 1, 3, 50, 2))
        aten.add.Tensor(aten.view.dtype(aten.neg.default(x), torch.int64), 1)
        made = aten.neg.default(small)
        aten.clone.default(aten.permute.default(aten.view.dtype(made, torch.int32), [1, 0]))
        aten.neg.default(aten.view.dtype(aten.view.dtype(made, torch.bfloat16), torch.int16))
        moved = aten.clone.default(aten.view.dtype(small, torch.float16))
        aten.abs.default(aten.view.dtype(aten.bitwise_and.Scalar(small, 0x3FFF), torch.float16))
        aten.add.Tensor(aten.view.dtype(moved, torch.int16), 1)
        prims.convert_element_type.default(aten.view.dtype(small, torch.uint16), torch.int64)
        prims.convert_element_type.default(aten.view.dtype(x, torch.uint32), torch.int64)
    """)
    small = torch.randint(-(2**15), 2**15, [40, 32]).to(int16)
    return Graph(calls, dict(x=values([7, 16], float32), small=small))


@case("contiguous", "transposed")
def complex_arithmetic(layout):
    calls = lines("""
        z = aten.view_as_complex.default(pairs)
        aten.view_as_real.default(aten.mul.Tensor(z, w))
        aten.neg.default(aten.select.int(aten.view_as_real.default(w), 2, 1))
        aten.add.Tensor(z, x, alpha = 2)
        aten.sub.Tensor(w, 1.5)
        aten.div.Tensor(z, w)
        aten.neg.default(aten._conj_physical.default(w))
        aten.abs.default(w)
        aten.exp.default(w)
        aten.ne.Tensor(z, w)
        aten.where.self(aten.gt.Scalar(x, 0), z, w)
        aten.complex.default(x, aten.neg.default(x))
        aten.polar.default(aten.abs.default(x), x)
        aten.index.Tensor(w, [rows])
        aten.sum.default(z)
        aten.mean.dim(w, [0], True)
        aten._to_copy.default(w, dtype = torch.bool)
    """)
    w = torch.randn(6, 8, dtype=torch.complex64)
    inputs = dict(w=laid_out(w, layout), x=laid_out(values([6, 8], float32), layout))
    return Graph(calls, inputs | dict(pairs=values([6, 8, 2], float32), rows=torch.tensor([5, 0, 0])))


@case(float32, bfloat16)
def lists_of_tensors(dtype):
    calls = """
        add.List(ALL, OTHERS, alpha = 2)
        add.Scalar(ALL, 0.5)
        sub.ScalarList(ALL, [1, 2.5])
        mul.Scalar(ALL, 3)
        mul.Tensor(ALL, point)
        div.List(ALL, OTHERS)
        addcmul.Scalar(ALL, ALL, OTHERS, 0.25)
        addcdiv.ScalarList(ALL, ALL, OTHERS, [0.5, 2])
        lerp.Scalar(ALL, OTHERS, 0.1)
        maximum.List(ALL, OTHERS)
        clamp_max.Scalar(ALL, 0.5)
        pow.ScalarAndTensor(0.9, ALL)
        pow.Scalar(ALL, 2)
        sqrt.default(OTHERS)
        copy.default(ALL, OTHERS)
    """
    calls = [
        f"aten._foreach_{it}".replace("ALL", "[a, b]").replace("OTHERS", "[c, d]") for it in lines(calls)
    ]
    results = [line for at, call in enumerate(calls) for line in both(f"pair{at}", call)]
    a, b, c, d = (values(shape, dtype) for shape in ([5, 8], [33]) * 2)
    inputs = dict(a=a, b=b, c=c.abs() + 1, d=d.abs() + 1, point=values([], dtype))
    return Graph([*results, "updated = aten._foreach_mul_.Scalar([c, d], 2)"], inputs)


@case(float32, bfloat16, int64)
def reducing_scatters(dtype):
    calls = [
        f"aten.scatter_reduce.two(x, 1, index, source, '{reduction}', include_self = {includes_self})"
        for reduction in ("sum", "mean", "prod", "amax", "amin")
        for includes_self in (True, False)
    ]
    x, source = (values(shape, dtype).mul(2).round().to(dtype) for shape in ([5, 9], [5, 7]))
    return Graph(calls, dict(x=x, source=source, index=torch.randint(8, [4, 6])))


@case("contiguous", "channels_last_3d")
def volumes(layout):
    window = "[3, 2, 3], [2, 1, 2], [1, 0, 1]"
    calls = [
        *both("most", f"aten.max_pool3d_with_indices.default(x, {window})"),
        f"aten.max_pool3d_with_indices_backward.default(gradient, x, {window}, [1, 1, 1], False, most[1])",
        "aten.avg_pool3d.default(x, [2])",
        f"aten.avg_pool3d.default(x, {window}, True, False)",
        f"aten.avg_pool3d_backward.default(gradient, x, {window}, False, False, None)",
        "aten._adaptive_avg_pool3d.default(x, [2, 5, 3])",
        "aten._adaptive_avg_pool3d_backward.default(gradient, x)",
    ]
    form = torch.contiguous_format if layout == "contiguous" else torch.channels_last_3d
    shapes = dict(x=[2, 4, 5, 6, 7], gradient=[2, 4, 3, 5, 4])
    return Graph(
        calls, {name: values(it, float32).contiguous(memory_format=form) for name, it in shapes.items()}
    )


@case((float32, "contiguous"), (bfloat16, "transposed"), (float64, "gapped"))
def complex_results(dtype, layout):
    calls = [
        "z = prims.convert_element_type.default(x, torch.complex64)",
        "aten.alias.default(z)",
        "aten.reshape.default(aten.permute.default(z, [1, 0]), [-1])",
        "aten.clone.default(aten.slice.Tensor(z, 1, 1, 7, 2))",
        "aten._to_copy.default(aten.gt.Scalar(x, 0), dtype = torch.complex64)",
    ]
    return Graph(calls, dict(x=laid_out(values([6, 8], dtype), layout)))


VIEWS = lines("""
    aten.view.default(dense, [6, -1])
    aten._unsafe_view.default(dense, [4, 6, 8])
    aten.reshape.default(x, [8, 24])
    aten.permute.default(x, [2, 0, -1, 1])
    aten.transpose.int(x, 1, -1)
    aten.t.default(aten.select.int(aten.select.int(x, 0, -1), 1, 2))
    aten.expand.default(aten.unsqueeze.default(x, 1), [2, 2, -1, 4, 8])
    aten.squeeze.default(aten.slice.Tensor(x, 1, 1, 2))
    aten.squeeze.dim(aten.slice.Tensor(x, 0, -1, 9223372036854775807), 0)
    aten.squeeze.dims(aten.slice.Tensor(x, 2, 0, 1), [1, 2])
    aten.slice.Tensor(x, 3, 1, -1, 3)
    aten.split.Tensor(x, 3, 3)[2]
    aten.split_with_sizes.default(x, [1, 2], 1)[1]
    aten.unbind.int(x, 2)[3]
    aten.diagonal.default(x, 1, 2, 3)
    aten.unfold.default(x, 3, 3, 2)
    aten.alias.default(aten.detach.default(prims.device_put.default(x, HERE)))
""")


@case((float32, "contiguous"), (bfloat16, "channels_last"), (int8, "gapped"))
def views(dtype, layout):
    """Of an input and of a computed value, each returned as it is and read by a kernel."""
    computed = [view.replace("(x,", "(y,").replace("(dense,", "(doubled,") for view in VIEWS]
    calls = [
        "y = aten.neg.default(x)",
        "doubled = aten.mul.Tensor(dense, 2)",
        *VIEWS[:-1],
        *computed,
        *(f"aten.add.Tensor({view}, 1)" for view in (VIEWS if layout == "gapped" else computed)),
    ]
    return Graph(
        calls, dict(x=laid_out(values([2, 3, 4, 8], dtype), layout), dense=values([2, 3, 4, 8], dtype))
    )


@case()
def storage_views():
    calls = lines("""
        y = aten.neg.default(x)
        aten.as_strided.default(x, [3, 4], [2, 3])
        aten.abs.default(aten.as_strided.default(x, [3, 4], [2, 3], 1))
        aten.abs.default(aten.as_strided.default(y, [3, 4], [7, 1], 5))
        aten.abs.default(aten.as_strided.default(aten.neg.default(last), [3, 4], [7, 1], 5))
        aten.as_strided_scatter.default(y, part, [3, 4], [1, 6], 2)
        aten.mul.Tensor(part, aten.sym_size.int(x, 1))
        aten.mul.Tensor(part, aten.sym_stride.int(x, 0))
        aten.mul.Tensor(part, aten.sym_numel.default(x))
    """)
    last = laid_out(torch.randn(2, 3, 2, 4), "channels_last")
    return Graph(calls, dict(x=torch.randn(9, 6)[3:8], part=torch.randn(3, 4), last=last))


@case((float32, "contiguous"), (bfloat16, "channels_last"), (int64, "gapped"))
def assembling(dtype, layout):
    calls = lines("""
        aten.cat.default([x, aten.neg.default(y), x], 1)
        aten.cat.default([x, aten.slice.Tensor(y, 3, 0, 3), aten.slice.Tensor(y, 3, 0, 0)], -1)
        aten.cat.default([x, prims.convert_element_type.default(y, torch.float64)])
        aten.constant_pad_nd.default(x, [1, 2, 0, 3], 5)
        aten.constant_pad_nd.default(aten.add.Tensor(x, 1), [-1, 2, 1, -2, 0, 1])
        aten.repeat.default(x, [2, 1, 2, 1, 3])
        aten.flip.default(x, [1, -1])
        prims.rev.default(x, [2])
        aten.tril.default(x, 1)
        aten.triu.default(x, -1)
        aten.lift_fresh_copy.default(x)
        aten.clone.default(x, memory_format = torch.contiguous_format)
        aten.clone.default(x, memory_format = torch.channels_last)
        aten.copy.default(x, aten.select.int(y, 0, 1))
        aten.slice_scatter.default(x, aten.slice.Tensor(y, 3, 0, 3), 3, 1, -1, 2)
        aten.slice_scatter.default(x, aten.slice.Tensor(y, 1, 0, 2), 1, -2, 9223372036854775807)
        aten.select_scatter.default(x, aten.select.int(y, 2, 0), 2, -2)
    """)
    if dtype.is_floating_point:
        calls += ["aten.reflection_pad2d.default(x, [2, 1, 0, 3])", "aten.glu.default(x, -1)"]
    return Graph(calls, {name: laid_out(values([2, 8, 5, 8], dtype), layout) for name in "xy"})


@case()
def factories():
    calls = lines("""
        aten.full.default([3, 5], 2.5, dtype = torch.bfloat16, layout = torch.strided, device = HERE)
        aten.full.default([3, 5], -inf, dtype = torch.float16, device = HERE)
        aten.full.default([3, 5], True, device = HERE)
        aten.full.default([3, 5], -9223372036854775807, dtype = torch.int64, device = HERE)
        aten.full.default([], -3.3895313892515355e+38, dtype = torch.bfloat16, device = HERE)
        aten.scalar_tensor.default(0.1, dtype = torch.float64, device = HERE)
        aten.scalar_tensor.default(3, device = HERE)
        aten.full_like.default(x, nan, dtype = torch.float64)
        prims.iota.default(15, start = -3, step = 2, dtype=torch.int64, device=HERE, requires_grad=False)
        prims.iota.default(15, start = 9, step = -1, dtype=torch.int32, device=HERE, requires_grad=False)
        aten.arange.start_step(2, 46, 3, device = HERE)
        aten.arange.start_step(0.5, 4.1, 0.25, dtype = torch.float32, device = HERE)
        aten.copy.default(aten.empty.memory_format([3, 5], dtype = torch.float16, device = HERE), x)
        aten.copy.default(aten.empty_strided.default([3, 5], [1, 3], dtype = torch.float32, device = HERE), x)
        aten.copy.default(aten.new_empty_strided.default(x, [3, 5], [8, 1]), x)
        aten.select_scatter.default(aten.empty.memory_format([2, 3, 5], device = HERE), x, 0, 1)
    """)
    return Graph(calls, dict(x=torch.randn(3, 5)))


@case()
def random_numbers():
    calls = lines("""
        first = prims.inductor_seeds.default(3, HERE)
        second = prims.inductor_seeds.default(2, HERE)
        first
        second
        drawn = prims.inductor_lookup_seed.default(second, 1)
        given = prims.inductor_lookup_seed.default(seeds, 2)
        prims.inductor_random.default([5, 7], drawn, 'rand')
        prims.inductor_random.default([5, 7], given, 'randn')
        prims.inductor_randint.default(-5, 1000, [5, 7], given)
        prims.inductor_randint.default(0, 4611686018427387905, [5, 7], drawn)
        prims.inductor_random.default([], given, 'rand')
        noise = prims.inductor_random.default([24, 40], given, 'rand')
        mask = aten.gt.Scalar(prims.convert_element_type.default(noise, torch.bfloat16), 0.1)
        kept = aten.mul.Tensor(mask, x)
        aten.sum.dim_IntList(kept, [1])
        aten.add.Tensor(aten.permute.default(noise, [1, 0]), aten.view.default(x, [40, 24]))
        aten.neg.default(aten.slice.Tensor(noise, 1, 1, 33))
    """)
    return Graph(calls, dict(seeds=torch.randint(2**63 - 1, [4]), x=values([24, 40], bfloat16)))


@case((float32, "contiguous"), (bfloat16, "transposed"), (int64, "offset"))
def indexing(dtype, layout):
    calls = lines("""
        aten.embedding.default(aten.select.int(x, 0, 1), positive)
        aten.gather.default(aten.neg.default(x), 1, within)
        aten.index_select.default(x, 1, narrow)
        aten.index.Tensor(x, [None, signed])
        aten.index.Tensor(x, [signed, None, narrow])
        aten._unsafe_index.Tensor(x, [None, positive, signed])
        aten._unsafe_masked_index.default(x, mask, [wild], 7)
        aten.scatter.src(x, 1, distinct, aten.neg.default(x))
        aten.scatter.value(x, 1, within, -1)
        aten.scatter_add.default(x, 1, within, x)
        aten.index_put.default(x, [None, unique], aten.slice.Tensor(x, 1, 0, 3))
        aten.index_put.default(x, [signed, positive], aten.select.int(aten.select.int(x, 0, 0), 0, 0), True)
        aten._unsafe_index_put.default(x, [None, None, narrow], aten.slice.Tensor(x, 2, 0, 4), True)
        aten._unsafe_masked_index_put_accumulate.default(x, mask, [wild], aten.slice.Tensor(x, 0, 0, 4))
    """)
    inputs = dict(
        x=laid_out(values([5, 6, 8], dtype), layout),
        positive=torch.randint(5, [3, 4]),
        signed=torch.randint(-5, 5, [3, 4]),
        narrow=torch.tensor([4, 0, 4, 2], dtype=int32),
        within=torch.randint(6, [4, 6, 7]),
        distinct=torch.rand(5, 6, 8).argsort(1)[:, :3],
        unique=torch.tensor([-1, 0, 3]),
        # What the mask hides may be out of range.
        wild=torch.tensor([1, 99, 1, -77]),
        mask=torch.tensor([True, False, True, False]).view(4, 1, 1),
    )
    return Graph(calls, inputs)


@case((float32, "contiguous"), (bfloat16, "channels_last"))
def pooling(dtype, layout):
    steps, dilated = "[2, 2], [1, 1], [1, 1]", "[3, 2], [2, 2], [1, 0], [1, 2], True"
    calls = [
        *both("plain", f"aten.max_pool2d_with_indices.default(tied, {dilated})"),
        *both(
            "low",
            f"prims._low_memory_max_pool_with_offsets.default(tied, [3, 3], {steps}, False)",
        ),
        f"prims._low_memory_max_pool_offsets_to_indices.default(low[1], [3, 3], [9, 10], {steps})",
        *lines("""
            aten.avg_pool2d.default(x, [2, 2])
            aten.avg_pool2d.default(x, [3, 3], [2, 2], [1, 1])
            aten.avg_pool2d.default(x, [3, 3], [2, 2], [1, 1], True, False)
            aten.avg_pool2d.default(x, [3, 3], [2, 2], [1, 1], True, True)
            aten.avg_pool2d.default(x, [3, 3], [2, 2], [1, 1], False, True, 5)
            aten.avg_pool2d_backward.default(gradient, x, [3, 3], [2, 2], [1, 1], False, True, None)
            aten.avg_pool2d_backward.default(gradient, x, [2, 2], [2, 2], [0, 0], True, False, None)
            aten.avg_pool2d_backward.default(x, x, [3, 3], [1, 1], [1, 1], False, False, None)
            aten._adaptive_avg_pool2d.default(x, [4, 3])
            aten._adaptive_avg_pool2d.default(x, [3, 5])
            aten._adaptive_avg_pool2d_backward.default(gradient, x)
            aten._adaptive_avg_pool2d_backward.default(x, gradient)
        """),
        f"won = aten.max_pool2d_with_indices.default(x, {dilated})",
        f"aten.max_pool2d_with_indices_backward.default(gradient, x, {dilated}, won[1])",
    ]
    x = values([2, 8, 9, 10], dtype)
    tied = x.round()
    tied[0, 0, 4, 4], tied[0, 1], tied[1, 2, 0, 0] = nan, -inf, inf
    inputs = dict(x=x, tied=tied, gradient=values([2, 8, 5, 5], dtype))
    return Graph(calls, {name: laid_out(tensor, layout) for name, tensor in inputs.items()})


@case("contiguous", "gapped")
def mutation(layout):
    calls = lines("""
        before = aten.mul.Tensor(x, 2)
        row = aten.select.int(x, 0, 1)
        turned = aten.copy_.default(x, aten.neg.default(aten.permute.default(x, [1, 0])))
        before
        turned
        aten.add.Tensor(row, 1)
        old = aten.clone.default(y)
        part = aten.copy_.default(aten.slice.Tensor(y, 1, 2, 5), aten.sum.dim_IntList(y, [1], True))
        aten.sub.Tensor(y, old)
        count = aten.copy_.default(steps, aten.add.Tensor(steps, 1))
        aten.index_put_.default(z, [rows], aten.slice.Tensor(before, 0, 0, 3), True)
        cast = aten.copy_.default(half, z)
    """)
    inputs = {name: laid_out(torch.randn(40, 40), layout) for name in "xyz"}
    others = dict(steps=torch.tensor(7), rows=torch.tensor([3, -1, 3]), half=values([40, 40], float16))
    return Graph(calls, inputs | others)


@case()
def writing_to_a_repeated_row():
    calls = lines("""
        row = aten.select.int(x, 0, 0)
        aten.copy_.default(row, aten.add.Tensor(row, 1))
    """)
    return Graph(calls, {"x": torch.randn(1, 37).expand(5, 37)})


@case()
def unusual_arguments():
    calls = lines("""
        aten.div.Tensor_mode(small, 200, rounding_mode="floor")
        aten.scatter.src(x, 0, nothing, x)
        aten.pow.Tensor_Tensor(aten.log.default(aten.mul.Tensor(x, 0)), aten.full_like.default(x, 0.5))
    """)
    small, nothing = torch.tensor([-100, 100], dtype=torch.int8), torch.zeros(0, dtype=torch.int64)
    return Graph(calls, {"x": torch.rand(4, 4), "small": small, "nothing": nothing})


@case()
def overlapping_inputs():
    calls = lines("""
        before = aten.add.Tensor(early, late)
        shifted = aten.copy_.default(late, aten.mul.Tensor(early, 2))
        before
        aten.add.Tensor(early, 1)
        aten.slice.Tensor(late, 0, 5, 9)
    """)
    whole = torch.randn(3000)
    return Graph(calls, dict(early=whole[1:2901], late=whole[38:2938]))


@case()
def empty_and_single():
    calls = [
        *each("aten.OP(none, [1])", "sum.dim_IntList mean.dim any.dims"),
        *each("aten.OP(none, 1)", "prod.dim_int all.dim"),
        *each("aten.OP.default(point)", "exp sum mean max argmax any"),
        *lines("""
            aten.add.Tensor(none, point)
            aten.sum.default(none)
            aten.amax.default(none, [0])
            aten.cat.default([none, column, none], 1)
            aten.cat.default([legacy, column], 1)
            aten.constant_pad_nd.default(none, [1, 1], 2.0)
            aten.index.Tensor(column, [nowhere])
            aten.index_put.default(column, [nowhere], point, True)
            aten.index.Tensor(column, [last])
            aten.sum.dim_IntList(point, [0])
            aten._softmax.default(point, 0, False)
            aten._softmax.default(column, 1, False)
            aten.var.correction(column, [1], correction = 0)
            aten.var.correction(column, [1], correction = 1)
            aten.mul.Tensor(column, aten.permute.default(column, [1, 0]))
            aten.add.Tensor(repeated, column)
            aten.sum.dim_IntList(repeated, [1])
            column
        """),
    ]
    inputs = dict(
        none=torch.empty(3, 0), legacy=torch.empty(0), point=torch.tensor(1.5), column=torch.randn(3, 1)
    )
    others = dict(
        nowhere=torch.empty(0, dtype=int64), last=torch.tensor(-1), repeated=torch.randn(3, 1).expand(3, 16)
    )
    return Graph(calls, inputs | others)


@case((float32, 64, 96), (bfloat16, 72, 40), (int8, 67, 35))
def transposition(dtype, rows, columns):
    calls = [
        "aten.clone.default(aten.permute.default(x, [0, 2, 1]), memory_format = torch.contiguous_format)",
        "aten.add.Tensor(y, aten.permute.default(x, [0, 2, 1]))",
    ]
    return Graph(calls, dict(x=values([3, rows, columns], dtype), y=values([3, columns, rows], dtype)))
