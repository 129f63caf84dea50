"""Models that version 0.1.0 pickled, each with some rows and what it predicted for them."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

SAVED = pickle.loads(lzma.decompress(Path(__file__).with_name("models_0_1_0.xz").read_bytes()))


@pytest.mark.parametrize("name", SAVED)
def test_it_predicts_as_it_did(name):
    pickled, X, expected = SAVED[name]
    model = pickle.loads(pickled)
    # A stream is tuned when it first predicts, so by today's method.
    tolerance = 0.1 if name.endswith("stream") else 1e-5
    for copy in (model, pickle.loads(pickle.dumps(model))):
        found = getattr(copy, "predict_proba", copy.predict)(X)
        np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize("name", ["gaussian", "probit"])
def test_a_posterior_still_samples_and_suggests(name):
    model = pickle.loads(SAVED[name][0])
    draws = model.sample(300)
    assert np.corrcoef(draws.mean(axis=0), model.function_)[0, 1] > 0.95
    assert np.median(draws.std(axis=0) / model.std_) == pytest.approx(1, abs=0.4)
    assert model.suggest(3).min() >= 10


@pytest.mark.parametrize("name", ["grid stream", "kept stream"])
def test_a_stream_goes_on(name):
    pickled, X, expected = SAVED[name]
    model = pickle.loads(pickled).partial_fit(X, expected.argmax(axis=1))
    assert np.abs(model.predict_proba(X) - expected).mean() < 0.05
