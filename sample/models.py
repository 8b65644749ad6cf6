"""Four tiny models, of which `cargo xtask sample` makes sample/captures: python models.py NAME"""

from __future__ import annotations

import sys

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WORDS = 500


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores: Tensor = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
    return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)


class Transformer(nn.Module):
    def __init__(self, tokens: int, width: int, eps: float, approximate: str) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, width), nn.Parameter(torch.randn(tokens, width))
        self.qkv, self.norm = nn.Linear(width, 3 * width), nn.LayerNorm(width, eps)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(approximate), nn.Linear(4 * width, width)
        )

    def forward(self, ids: Tensor) -> Tensor:
        x = self.words(ids) + self.places
        x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        result: Tensor = self.mlp(x)
        return result


class Llama(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.weight, self.angles = nn.Parameter(torch.ones(width)), nn.Parameter(torch.randn(2, tokens, 32))
        self.q, self.kv, self.gate, self.up = (nn.Linear(width, n * width, bias=False) for n in (1, 1, 3, 3))

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        x = self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)
        q, kv = (layer(x).unflatten(-1, (-1, 32)).transpose(1, 2) for layer in (self.q, self.kv))
        q = q * self.angles[0] + torch.cat([-q[..., 16:], q[..., :16]], -1) * self.angles[1]
        x = attention(q, kv, kv)
        result: Tensor = F.silu(self.gate(x)) * self.up(x)
        return result


def convnet() -> nn.Module:
    def stage(before: int, after: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())

    return nn.Sequential(stage(3, 16), stage(16, 32), stage(32, 32), nn.AdaptiveAvgPool2d(1))


def main(name: str) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, example = {
        "tiny_bert": (Transformer(64, 128, 1e-12, "none").bfloat16(), torch.randint(WORDS, (2, 64))),
        "tiny_gpt": (Transformer(128, 256, 1e-5, "tanh").bfloat16(), torch.randint(WORDS, (2, 128))),
        "tiny_llama": (Llama(96, 192).bfloat16(), torch.randn(2, 96, 192).bfloat16()),
        "tiny_convnet": (convnet(), torch.randn(4, 3, 64, 64)),
    }[name]
    with torch.no_grad():
        torch.compile(model.eval().to(device), fullgraph=True)(example.to(device))


if __name__ == "__main__":
    main(sys.argv[1])
