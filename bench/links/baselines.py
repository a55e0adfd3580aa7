"""What a user would write by hand to predict links, in NumPy and SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import torch
from numpy.typing import NDArray

Matrix = Any  # A CSR array of SciPy's, with a 1 for each link.
Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
# From some users, their scores for every item.
Scorer = Callable[[Integers], Floats]

BLOCK = 512  # Rows of scores that are in memory at once.
NEIGHBOURS = (10, 20, 50, 100, 200, 500, 1000, "all")
RIDGES = (3, 10, 30, 50, 100, 200, 300, 500, 1000, 3000)
MAX_EASE_USERS = 5000
TIE_BREAK = 1e-12  # Popularity orders the items that a method scores as 0.


def pair_scores(links: Matrix, sources: Integers, targets: Integers) -> dict[str, Floats]:
    """`links` is symmetric. A pair's popularity is the product of its degrees."""
    degrees = links.sum(1).astype(float)
    shared = links[sources].multiply(links[targets])
    return {
        "popularity": degrees[sources] * degrees[targets],
        "adamic_adar": shared @ (1 / np.log(degrees.clip(2))),
    }


def _blocks(rows: Integers) -> list[Integers]:
    return np.split(rows, range(BLOCK, len(rows), BLOCK))


def top_items(scorer: Scorer, links: Matrix, users: Integers, count: int) -> Integers:
    """[users, count]: each one's best items, without those that it has."""
    ties, lists = TIE_BREAK * links.sum(0), []
    for block in _blocks(users):
        scores = scorer(block) + ties
        if not np.isfinite(scores).all():
            raise FloatingPointError("a baseline gave a score that is not finite")
        scores[links[block].nonzero()] = -np.inf
        lists.append(torch.from_numpy(scores).topk(count).indices.numpy())
    return np.concatenate(lists)


def popularity(links: Matrix) -> Callable[[Any], Scorer]:
    counts = links.sum(0)
    return lambda _: lambda users: np.broadcast_to(counts, (len(users), len(counts)))


def item_knn(links: Matrix) -> Callable[[Any], Scorer]:
    """Each of a user's items votes for its k nearest by cosine (Deshpande and Karypis 2004)."""
    items = links.shape[1]
    unit = links.multiply(links.sum(0).clip(1) ** -0.5).tocsr()
    by_item = unit.T.tocsr()
    most = min(max(k for k in NEIGHBOURS if isinstance(k, int)), items)
    found = []
    for block in _blocks(np.arange(items)):
        cosines = (by_item[block] @ unit).toarray()
        cosines[np.arange(len(block)), block] = 0
        values, indices = torch.from_numpy(cosines).topk(most)
        found.append((values.numpy(), indices.int().numpy()))
    nearness, nearest = map(np.concatenate, zip(*found, strict=True))

    def scorer(k: Any) -> Scorer:
        if k == "all":
            return lambda users: (by_item @ (unit @ links[users].toarray().T)).T
        k = min(k, most)
        parts = (nearness[:, :k].flatten(), nearest[:, :k].flatten(), k * np.arange(items + 1))
        votes = scipy.sparse.csr_array(parts, shape=(items, items))
        votes.eliminate_zeros()
        return lambda users: (links[users] @ votes).toarray()

    return scorer


def ease(links: Matrix) -> Callable[[Any], Scorer]:
    """Steck's (2019) X - X P / diag(P), with P = (X'X + ridge)^-1, through the users' X X'."""
    dense, gram = links.toarray(), (links @ links.T).toarray().astype(float)

    def scorer(ridge: float) -> Scorer:
        inverse = scipy.linalg.inv(gram + ridge * np.eye(len(gram)))
        solved = (links.T @ inverse).T  # This is X P.
        scores = dense - solved * ridge / (1 - (dense * solved).sum(0))
        return lambda users: scores[users]

    return scorer


def recommenders(users: int) -> dict[str, tuple[Callable[..., Any], tuple[Any, ...]]]:
    """Each takes the links and then one of its settings, and gives a Scorer."""
    found: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
        "popularity": (popularity, (None,)),
        "item_knn": (item_knn, NEIGHBOURS),
    }
    return found | ({"ease": (ease, RIDGES)} if users <= MAX_EASE_USERS else {})
