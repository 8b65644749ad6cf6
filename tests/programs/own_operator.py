import torch


@torch.library.custom_op("own::slow_square", mutates_args=())
def slow_square(x: torch.Tensor) -> torch.Tensor:
    return x * x


slow_square.register_fake(lambda x: torch.empty_like(x))
