"""The edges of one type, sorted by target and then by time."""

import torch
from torch import Tensor

from cugat._loader._draws import choose
from cugat._loader._sampler import row_offsets
from cugat._loader._slicing import take_ranges
from cugat._ops._indices import MAX_INDICES, Extent, check_graph, check_indices


class Relation:
    """Its arrays are on the device of `edge_index`. Equal times keep the order of the edges."""

    def __init__(
        self, edge_index: Tensor, extent: Extent, times: Tensor | None, of_sources: bool
    ) -> None:
        """`times` has one for each edge, or for each source."""
        check_graph(edge_index, extent)
        check_indices(edge_index, extent)
        sources, targets = edge_index.long()
        self.times: Tensor | None = None  # The different ones, rising.
        keys = targets
        if times is not None:
            self.times, ranks = torch.unique(times.to(keys.device), return_inverse=True)
            keys = targets * len(self.times) + (ranks[sources] if of_sources else ranks)
        keys, order = keys.sort(stable=True)
        # One search among these finds a time within a row.
        self._keys = keys if times is not None else keys.new_empty(0)
        self._offsets = row_offsets(targets[order], extent.targets)
        self._sources, self._edge_ids = sources[order].int(), order.int()

    def sample(
        self, targets: Tensor, until: Tensor | None, most: int, last: bool, keys: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each sampled edge's source, the place of its target in `targets`, and its column.

        `until` has each target's latest time, and `keys` its random key.
        """
        begins, ends = self._offsets[targets].long(), self._offsets[targets + 1].long()
        if self.times is not None and until is not None:
            ranks = torch.searchsorted(self.times, until, right=True)
            ends = torch.searchsorted(self._keys, targets * len(self.times) + ranks)
        most = MAX_INDICES if most < 0 else min(most, MAX_INDICES)
        sizes = ends - begins
        lengths = sizes.clamp(max=most)
        entries, places = take_ranges(ends - lengths, lengths)
        is_drawn = most > 0 and not (last and self.times is not None)
        if is_drawn and (long := sizes > most).any():
            drawn = begins[long, None] + choose(keys[long], sizes[long], most)
            entries[long[places]] = drawn.flatten()
        return self._sources[entries].long(), places, self._edge_ids[entries].long()
