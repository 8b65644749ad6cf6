"""Models for test_graphs.py: `python models.py DEVICE NAME...` captures each under its name."""

import sys
import warnings

import recanon
import torch
from own_operator import slow_square

DEVICE = sys.argv[1]


def ones(*shape, **options):
    return torch.ones(shape, device=DEVICE, **options)


def block(x, weight):
    rows = x.reshape(x.size(0) * 2, 8)
    return (rows.sin() @ weight).cos().reshape(-1, 16)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(ones(8, 8))

    def forward(self, x):
        return (x @ self.weight).cos()


def blocks():
    """Three steps, each of which calls the block four times and then the head."""
    compiled, head = torch.compile(block), torch.compile(lambda x: slow_square(x.exp()).tanh())
    for _ in range(3):
        x = ones(6, 16)
        for _ in range(4):
            x = compiled(x, ones(8, 8))
        head(x)


def layers():
    """Nothing but five modules that share a graph, for three steps."""
    model = torch.nn.Sequential(*(Layer() for _ in range(5)))
    for layer in model:
        layer.compile()
    with torch.no_grad():
        for _ in range(3):
            model(ones(12, 8))


def sizes():
    compiled = torch.compile(block)
    for rows in [6, 40, 40, 6, 40, 40]:
        x = ones(rows, 16)
        torch._dynamo.mark_dynamic(x, 0)
        compiled(x, ones(8, 8))


def training():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3), torch.nn.BatchNorm2d(16), torch.nn.ReLU()).to(
        DEVICE
    )
    torch.compile(lambda x: model(x).sum())(ones(4, 3, 32, 32)).backward()


def branches():
    def step(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), [x.exp()])

    torch.compile(step, options={"unroll_reductions_threshold": 3})(ones(12, 8))


def dropout():
    """In float32 it is the memory-efficient kernel, whose seed is on the host."""
    attend = torch.nn.functional.scaled_dot_product_attention
    step = torch.compile(lambda q: attend(q.cos(), q + 1, q + 2, dropout_p=0.1).sum())
    step(ones(2, 4, 256, 64, requires_grad=True)).backward()


def own_kernels():
    from own_kernel import doubled
    from torch.nn.attention.flex_attention import flex_attention

    def step(q):
        attended = flex_attention(q.cos(), q + 1, q + 2, score_mod=lambda score, *_: score.tanh())
        return attended.sum() + doubled(q.detach().sin()).exp().sum()

    torch.compile(step, fullgraph=True)(ones(2, 4, 256, 64, requires_grad=True)).backward()


if __name__ == "__main__":
    warnings.filterwarnings("error", message="(error|warning): ")
    for name in sys.argv[2:]:
        torch._dynamo.reset()
        with recanon.capture(model=name):
            globals()[name]()
