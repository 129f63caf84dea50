import networkx as nx
import pytest

from knncut.files import read_graph

PATH = [[0, 2, 0], [2, 0, 1], [0, 1, 0]]
MATRIX_MARKET = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 9\n2 1 {}\n3 2 1\n"
GML = """graph [ node [ id 5 label "Zoë" ] node [ id 6 label "Zoë" kind 1 ] node [ id 7 ]
edge [ source 5 target 6 ] edge [ source 5 target 6 ] edge [ source 6 target 7 ] ]"""


def weights(network):
    return network.graph.adjacency.toarray().tolist()


@pytest.mark.parametrize(
    ("name", "text", "nodes"),
    [
        ("g.edges", "% sym weighted\n10 9 1\n# note\n\n2\t9   2\n", [2, 9, 10]),
        ("g.edges", "a b 2\nb a 2\nb c 1\nc c 5\n", ["a", "b", "c"]),
        ("g.edges", "01 1 2\n1 NA 1\n", ["01", "1", "NA"]),
        ("g.edges", "0 1 {'weight': 2, 'x': 5}\n1 2 {}\n", [0, 1, 2]),
        ("g.edges", "{a} {b} {'weight': np.float64(2.0)}\n{b} c {'x': 5}\n", ["{a}", "{b}", "c"]),
        ("g.edges", "u v weight\n0 1 2\n1 2 1\n", [0, 1, 2]),
        ("g.csv", 'Source;Target;Weight\n"a; b";c;2,0\nc;d;1\n', ["a; b", "c", "d"]),
        ("g.csv", "weight,to,from\n2,b,a\n1,c,b\n", ["a", "b", "c"]),
        ("g.mtx", MATRIX_MARKET.format(2), [1, 2, 3]),
        ("g.mtx", MATRIX_MARKET.format(2).rstrip() + " ", [1, 2, 3]),
        ("g.gml", GML, [5, 6, 7]),
    ],
)
def test_formats(read, name, text, nodes):
    network = read(text, name)
    assert (weights(network), network.graph.nodes) == (PATH, nodes)
    assert network.nodes.cells["node"].to_list() == nodes


def test_node_attributes_become_columns(read):
    rows = read(GML, "g.gml").nodes.cells.rows()
    assert rows == [(5, "Zoë", None), (6, "Zoë", 1), (7, None, None)]


def test_graphml_weights_under_another_name_are_used_with_a_note(read):
    graph = nx.Graph([("a", "b", {"value": 2}), ("b", "c")])
    text = "\n".join(nx.generate_graphml(graph))
    with pytest.warns(UserWarning, match="'value' attribute"):
        assert weights(read(text, "g.graphml")) == PATH
    assert weights(read(text, "g.graphml", weights="binary"))[0] == [0, 1, 0]


def test_repeated_lines_add_up_with_a_note(read):
    with pytest.warns(UserWarning, match="repeat an edge: 1"):
        assert weights(read("0 1\n0 1\n1 2\n", "g.txt", format="edges")) == PATH


def test_negative_entries_are_refused_unless_only_the_pattern_counts(read):
    with pytest.raises(ValueError, match=r"^Entry \(2, 1\) is -2, .* --weights binary"):
        read(MATRIX_MARKET.format(-2), "g.mtx")
    assert weights(read(MATRIX_MARKET.format(-2), "g.mtx", weights="binary"))[1] == [1, 0, 1]


def test_a_matrix_that_is_not_square_holds_points(read, tmp_path):
    text = "%%MatrixMarket matrix coordinate integer general\n3 2 1\n3 1 7\n"
    assert read(text, "m.mtx").toarray().tolist() == [[0, 0], [0, 0], [7, 0]]
    with pytest.raises(ValueError, match="holds points"):
        read_graph(tmp_path / "m.mtx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX_MARKET.format("2,5"), "line 4: '2 1 2,5' holds more"),
        (MATRIX_MARKET.format("1D+3"), "line 4"),
        (MATRIX_MARKET.format(2.5).replace("real", "integer"), "line 4"),
        (MATRIX_MARKET.format(2).replace("3 3 3", "3 9 3"), "symmetric matrix must be square"),
    ],
)
def test_a_matrix_is_not_read_in_part(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "g.mtx")


def test_sizes_beyond_memory_are_refused_at_once(read):
    with pytest.raises(MemoryError, match="rows"):
        read(MATRIX_MARKET.format(2).replace("3 3 3", "3 3 99999999999999"), "g.mtx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nb,c\nc,\n", "line 3: 'c' is only one end"),
        ("who whom\na b\nb c\n", "line 1: .* may be column names or an edge"),
        ("a b 1\nb c -1\n", "line 2: '-1' in"),
    ],
)
def test_a_broken_edge_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "g.edges")


@pytest.mark.parametrize("suffix", ["gml", "graphml", "mtx", "npy", "parquet", "xlsx"])
def test_a_damaged_file_names_its_format(read, suffix):
    with pytest.raises(ValueError, match=f"cannot be read as {suffix}"):
        read("x,y\n1,2\n", f"g.{suffix}")
