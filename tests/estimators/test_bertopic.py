import numpy as np
import pytest
from oracles import blobs
from sklearn.metrics import adjusted_rand_score

from knncut import CutClustering

bertopic = pytest.importorskip("bertopic")

WORDS = np.array(["goal match league", "violin chord opera", "flour oven dough"])
CENTERS = 9 * np.eye(3, 16)


@pytest.mark.parametrize("n_clusters", [3, "auto"])
@pytest.mark.parametrize("noise", [False, True])
def test_it_is_a_cluster_model_for_bertopic(n_clusters, noise):
    embeddings, truth = blobs([150, 100, 50], CENTERS)
    model = bertopic.BERTopic(
        umap_model=bertopic.dimensionality.BaseDimensionalityReduction(),
        hdbscan_model=CutClustering(n_clusters, noise=noise),
    )
    topics, _ = model.fit_transform(WORDS[truth].tolist(), embeddings)
    assert adjusted_rand_score(truth, topics) > 0.9
    assert model.get_topic(1)[0][0] in WORDS[1]

    new_topics, _ = model.transform([*WORDS, "far off"], np.vstack([CENTERS, 9 * CENTERS[0]]))
    assert list(new_topics) == [0, 1, 2, -1 if noise else 0]
