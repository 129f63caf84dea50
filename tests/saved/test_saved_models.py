"""What earlier releases saved opens whole, and answers as it did."""

import io
import lzma
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from saved.save_models import as_given, plain

import knncut

FIRST, SECOND, THIRD = (
    pickle.loads(lzma.decompress(Path(__file__).with_name(f"models_{release}.xz").read_bytes()))
    for release in ("0_1_0", "0_2_0", "0_3_0")
)


def opened(name):
    return pickle.loads(SECOND[name]["files"]["pickle"])


def assert_holds(found, expected, where):
    """Everything that was expected is there. A later release may have more attributes."""
    if isinstance(expected, dict):
        for key in expected:
            assert_holds(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=where)
    else:
        np.testing.assert_equal(found, expected, err_msg=where)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        pytest.param(name, saved, id=f"{release}: {name}")
        for release, objects in {"0.2.0": SECOND, "0.3.0": THIRD}.items()
        for name, saved in objects.items()
    ],
)
def test_a_release_opens_whole_and_answers_as_it_did(name, saved):
    by_pickle = pickle.loads(saved["files"]["pickle"])
    by_joblib = joblib.load(io.BytesIO(saved["files"]["joblib"]))
    for thing in (by_pickle, by_joblib, pickle.loads(pickle.dumps(by_pickle))):
        assert_holds(plain(thing), saved["attributes"], name)
        assert repr(thing)
        for method, expected in saved["answers"].items():
            assert_holds(getattr(thing, method)(as_given(saved["queries"])), expected, method)


@pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
@pytest.mark.parametrize("name", [name for name in SECOND if name.startswith("graph")])
def test_an_old_graph_can_be_cut_and_saved(name, tmp_path):
    (path := tmp_path / "graph.knng").write_bytes(SECOND[name]["files"]["knng"])
    from_file, from_pickle = knncut.Graph.load(path), opened(name)
    from_pickle.save(path)
    old_cut = opened(name.replace("graph", "cut"))
    for graph in (from_file, from_pickle, knncut.Graph.load(path)):
        assert_holds(plain(graph), SECOND[name]["attributes"], name)
        assert knncut.cut_value(graph, old_cut.labels, old_cut.objective) == pytest.approx(
            old_cut.value
        )
        assert knncut.balanced_cut(graph, effort="fast").n_clusters == 2


@pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")
@pytest.mark.parametrize("name", ["clustering, points", "clustering, unfitted", "tv, unfitted"])
def test_an_old_estimator_can_be_fitted_again(name):
    model, X = opened(name), np.arange(60.0)[:, None] ** 1.5
    assert len(set(model.fit(X, np.arange(60) // 30).predict(X))) > 1


def test_a_new_interpreter_needs_no_import_first():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).best)"
    pickled = SECOND["scan, points"]["files"]["pickle"]
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickled)
    assert int(printed) == SECOND["scan, points"]["attributes"]["best"]


@pytest.mark.parametrize("name", FIRST)
def test_0_1_0_predicts_as_it_did(name):
    pickled, X, expected = FIRST[name]
    model = pickle.loads(pickled)
    # A stream is tuned when it first predicts, so by today's method.
    tolerance = 0.1 if name.endswith("stream") else 1e-5
    for copy in (model, pickle.loads(pickle.dumps(model))):
        method = "predict" if name in ("clustering", "torus") else "predict_proba"
        np.testing.assert_allclose(getattr(copy, method)(X), expected, atol=tolerance)


@pytest.mark.parametrize("noise", ["gaussian", "probit"])
def test_a_posterior_still_samples_and_suggests(noise):
    model = pickle.loads(FIRST[noise][0])
    draws = model.sample(300)
    assert np.corrcoef(draws.mean(axis=0), model.function_)[0, 1] > 0.95
    assert np.median(draws.std(axis=0) / model.std_) == pytest.approx(1, abs=0.4)
    assert model.suggest(3).min() >= 10
    model = opened(f"{noise}, points")
    likeliest = model.sample(30, n_steps=10).mean(axis=0).argmax(axis=1)
    assert np.mean(likeliest == model.transduction_) > 0.9
    assert len(set(model.suggest(3))) == 3


@pytest.mark.parametrize("name", ["grid stream", "kept stream"])
def test_a_stream_goes_on(name):
    pickled, X, expected = FIRST[name]
    model = pickle.loads(pickled).partial_fit(X, expected.argmax(axis=1))
    assert np.abs(model.predict_proba(X) - expected).mean() < 0.05
    saved = SECOND[f"regression, {name}"]
    X, expected = saved["queries"], saved["answers"]["predict_proba"]
    model = opened(f"regression, {name}").partial_fit(X, expected.argmax(axis=1))
    assert np.abs(model.predict_proba(X) - expected).mean() < 0.1
