"""Checks a peer's model against cugat's, and times its epochs at the best of its settings."""

import abc
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from common import meters
from common.inputs import BenchError
from torch import Tensor

TOLERANCE = 1e-4


def settings(cores: int) -> list[tuple[int, int]]:
    """The numbers of the loader's workers and of torch's threads that are tried."""
    half = max(cores // 2, 1)
    return list(dict.fromkeys([(0, cores), (half, half), (half, cores), (cores, cores)]))


class Training(abc.ABC):
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    device: str
    has_loader: bool  # If not, there are no workers to try.

    @abc.abstractmethod
    def batches(self, part: str, **options: Any) -> Iterable[Any]:
        """Of "train", "validation" or "test". The options are those of torch's DataLoader."""

    @abc.abstractmethod
    def losses(self, batch: Any) -> Tensor:
        """One for each item."""

    @torch.no_grad()
    def _judge(self, batches: Iterable[Any]) -> float:
        self.model.eval()
        return float(torch.cat([self.losses(batch) for batch in batches]).double().mean())

    def _epochs(self, workers: int) -> Callable[[], float]:
        """Starts the workers, and gives a function that trains and validates once."""
        options = {"num_workers": workers, "persistent_workers": workers > 0}
        options |= {"pin_memory": True} if self.device == "cuda" else {}
        training, validation = (
            self.batches(part, shuffle=part == "train", **options)
            for part in ("train", "validation")
        )

        def step(batch: Any) -> None:
            self.model.train()
            self.optimizer.zero_grad()
            torch.autograd.backward(self.losses(batch).mean())
            self.optimizer.step()

        def epoch() -> float:
            for batch in training:
                step(batch)
            return self._judge(validation)

        step(next(iter(training)))
        self._judge(validation)
        return epoch

    def measure(self, test_loss: float, repeats: int) -> dict[str, Any]:
        """`test_loss` is cugat's."""
        if not math.isclose(
            loss := self._judge(self.batches("test")), test_loss, rel_tol=TOLERANCE
        ):
            raise BenchError(f"its test loss is {loss:.6f}, and cugat's is {test_loss:.6f}")

        def times(workers: int, threads: int, count: int) -> list[float]:
            torch.set_num_threads(threads)
            epoch = self._epochs(workers)
            return [meters.time_once(epoch, self.device) for _ in range(count)]

        cores = torch.get_num_threads()
        if not self.has_loader:
            return meters.summary(times(0, cores, repeats))
        trials = {setting: times(*setting, 1) for setting in settings(cores)}
        workers, threads = best = min(trials, key=trials.__getitem__)
        samples = trials[best] + (times(*best, repeats - 1) if repeats > 1 else [])
        return meters.summary(samples) | {"workers": workers, "threads": threads}
