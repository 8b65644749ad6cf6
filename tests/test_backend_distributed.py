"""The backend under `DistributedDataParallel`, in two processes."""

import copy

import pytest
import recanon
import torch
from conftest import needs_gpu
from torch import nn
from torch.testing import assert_close


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        layers = [it for _ in range(3) for it in (nn.Linear(600, 600), nn.LayerNorm(600), nn.GELU())]
        self.layers = nn.Sequential(*layers)

    def forward(self, x):
        return self.layers(x).square().sum()


def train(rank, place, store):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(0)
    eager, batches = Layers().to(place).double(), torch.randn(2, 2, 4, 600).to(place).double()
    parallel = nn.parallel.DistributedDataParallel(copy.deepcopy(eager), bucket_cap_mb=1)
    compiled = torch.compile(parallel, backend=recanon.backend)
    for shares in batches:
        compiled(shares[rank]).backward()
        (eager(shares) / 2).backward()
    assert_close(*([it.grad for it in model.parameters()] for model in (parallel, eager)))
    assert "aten.addmm.default" in {it.name for it in recanon.fallbacks()}
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_each_process_gets_the_mean_gradient_of_several_buckets(place, tmp_path):
    torch.multiprocessing.spawn(train, (place, tmp_path / "group"), nprocs=2)
