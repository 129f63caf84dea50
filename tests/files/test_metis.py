import gzip

import pytest

from knncut import KnncutWarning
from knncut.files import read_graph


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "g.graph").write_text(text)
        return read_graph(tmp_path / "g.graph").adjacency.toarray().tolist()

    return read


def test_comments_are_skipped_and_an_empty_line_is_a_lone_vertex(read):
    assert read("\n% a\n3 1\r\n3\n% b\n\n 1 \n\n") == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("flags", ["1", "001"])
def test_edge_weights(read, flags):
    assert read(f"3 2 {flags}\n2 5\n1 5 3 7\n2 7") == [[0, 5, 0], [5, 0, 7], [0, 7, 0]]


def test_fractions_as_weights(read):
    assert read("3 1 1\n% c\n3 0.5\n\n1 5e-1\n") == [[0, 0, 0.5], [0, 0, 0], [0.5, 0, 0]]


@pytest.mark.parametrize("text", ["2 1 11 0\n9 2 4\n3 1 4\n", "2 1 111\n7 9 2 4\n7 3 1 4\n"])
def test_vertex_weights(read, tmp_path, text):
    assert read(text) == [[0, 4], [4, 0]]
    assert read_graph(tmp_path / "g.graph").canonical.rows.weights.tolist() == [9, 3]


def test_the_first_of_several_vertex_weights_is_used_with_a_note(read, tmp_path):
    with pytest.warns(KnncutWarning, match="first vertex weight"):
        read("2 1 10 2\n9 8 2\n0 8 1\n")
    with pytest.warns(KnncutWarning):
        assert read_graph(tmp_path / "g.graph").canonical.rows.weights.tolist() == [9, 1]


def test_gzip(tmp_path):
    (tmp_path / "g.graph.gz").write_bytes(gzip.compress(b"2 1\n2\n1\n"))
    assert read_graph(str(tmp_path / "g.graph.gz")).n_edges == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: '' is not a METIS header"),
        ("% c\na,b\n", "line 2: 'a,b' is not a METIS header"),
        ("9999999999 1\n2\n1\n", "9,999,999,999 vertices, but 2 lines"),
        ("2 1\n2\n1\n1\n", "2 vertices, but 3 lines"),
        ("3 1\n\n% c\n3\n0\n", "line 5: '0' is not a vertex from 1 to 3"),
        ("2 1\n2\nx\n", "line 3: 'x' is not a vertex"),
        ("2 1 1\n2 1\n1\n", "line 3: .* one is missing"),
        ("2 0 10\n1\n\n", "line 3: a vertex weight is missing"),
        ("2 1 1\n2 -1\n1 1\n", "line 2: '-1' is not an edge weight"),
        ("2 2\n2\n1\n", "2 edges, but the lines below list 1"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
