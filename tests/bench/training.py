"""Usage: training.py SECONDS   For each workload's name on standard input, prints
`NAME NANOSECONDS` for one of its PyTorch steps, averaged over that time. run.py drives it."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import cache

import torch

# Width, layers, sequences and their length.
MODELS = {"small": (128, 2, 8, 32), "large": (1024, 4, 32, 256)}
WORDS = 1000
WARM_UP_STEPS = 20
Step = Callable[[], object]


def transformer(size: str) -> torch.nn.Module:
    width, layers, _, _ = MODELS[size]
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True, device="cuda")
    return torch.nn.Sequential(
        torch.nn.Embedding(WORDS, width, device="cuda"),
        torch.nn.TransformerEncoder(layer, layers),
        torch.nn.Linear(width, WORDS, device="cuda"),
    )


def fresh_batches(size: str) -> Iterator[torch.Tensor]:
    while True:
        yield torch.randint(WORDS, MODELS[size][2:]).pin_memory()


def loaded_batches(size: str) -> Iterator[torch.Tensor]:
    _, _, sequences, length = MODELS[size]
    rows = torch.utils.data.TensorDataset(torch.randint(WORDS, (100_000, length)))
    loader = torch.utils.data.DataLoader(rows, sequences, num_workers=2, pin_memory=True)
    while True:
        yield from (batch for (batch,) in loader)


def training(size: str, batches: Iterator[torch.Tensor]) -> Step:
    """A step uploads a pinned batch, trains a transformer on it, and reads the loss back."""
    model = transformer(size)
    optimiser = torch.optim.AdamW(model.parameters())

    def step() -> float:
        batch = next(batches).cuda(non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(batch).flatten(0, 1), batch.flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return float(loss.item())

    return step


def inference(size: str) -> Step:
    model, batches = transformer(size).eval().bfloat16(), fresh_batches(size)

    def step() -> torch.Tensor:
        with torch.inference_mode():
            return model(next(batches).cuda(non_blocking=True)).argmax(-1).cpu()

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "small": lambda: training("small", fresh_batches("small")),
    "large": lambda: training("large", fresh_batches("large")),
    "loader": lambda: training("small", loaded_batches("small")),
    "inference": lambda: inference("small"),
}


@cache
def warm(name: str) -> Step:
    step = WORKLOADS[name]()
    for _ in range(WARM_UP_STEPS):
        step()
    return step


def nanoseconds_a_step(step: Step, seconds: float) -> float:
    step()  # another process has had the caches
    start, steps, elapsed = time.perf_counter(), 0, 0.0
    while elapsed < seconds:
        step()
        steps, elapsed = steps + 1, time.perf_counter() - start
    return elapsed * 1e9 / steps


if __name__ == "__main__":
    for request in map(str.strip, sys.stdin):
        print(request, nanoseconds_a_step(warm(request), float(sys.argv[1])), flush=True)
