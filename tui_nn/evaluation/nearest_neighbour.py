"""The nearest-neighbour baseline."""

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.data.batches import iter_batch_slices
from tui_nn.model import Model


def find_nearest_neighbours(model: Model, reference_rows: Array, query_rows: Array) -> Array:
    """Return the index in `reference_rows` of the nearest neighbour of each of `query_rows`.

    Distances are Euclidean, on encoded inputs. The first reference wins a tie.
    """
    queries, query_indices = model.encoding.encode_inputs(query_rows), np.arange(len(query_rows))
    nearest_indices, best_similarity = (
        np.zeros(len(query_rows), np.intp),
        np.full(len(query_rows), -np.inf),
    )
    for batch in iter_batch_slices(len(reference_rows), max(queries.shape), 1 << 20):
        references = model.encoding.encode_inputs(reference_rows[batch])
        similarity = queries @ references.T
        similarity -= 0.5 * np.einsum("ij,ij->i", references, references)
        batch_indices = similarity.argmax(axis=1)
        is_closer = similarity[query_indices, batch_indices] > best_similarity
        nearest_indices[is_closer], best_similarity[is_closer] = (
            batch.start + batch_indices[is_closer],
            similarity[query_indices, batch_indices][is_closer],
        )
    return nearest_indices
