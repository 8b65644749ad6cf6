"""A small training script to try `recanon capture` on. It knows nothing of recanon."""

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Embedding(50, 16), nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 5))
optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.1)


@torch.compile
def loss_of(words: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(model(words), labels)


words, labels = torch.randint(50, (24,)).to(device), torch.randint(5, (24,)).to(device)
for step in range(3):
    optimizer.zero_grad()
    loss = loss_of(words, labels)
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")
