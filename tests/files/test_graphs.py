import networkx as nx
import pytest

from knncut.files import read_graph

PATH = [[0, 2, 0], [2, 0, 1], [0, 1, 0]]
MATRIX_MARKET = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 9\n2 1 {}\n3 2 1\n"
GML = """graph [ node [ id 5 label "Zoë" ] node [ id 6 label "Zoë" kind 1 ] node [ id 7 ]
edge [ source 5 target 6 ] edge [ source 5 target 6 ] edge [ source 6 target 7 ] ]"""
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" {} attr.name="weight" attr.type="double"><default>2</default></key>
<graph edgedefault="undirected">{}</graph></graphml>"""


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
        ("g.mtx", MATRIX_MARKET.format("+0.2E+01"), [1, 2, 3]),
        ("g.gml", GML, [5, 6, 7]),
        ("g.edges", "#a b 2\n# b c 9\n#see the notes below\nb #c 1\n", ["#a", "b", "#c"]),
        ("g.edges", "%a,b c,2\n#no edge\nb c,%d,1\n", ["%a", "b c", "%d"]),
        ("g.edges", "#from to w\n0 1 2\n#0 2 7\n1 2 1\n", [0, 1, 2]),
        ("g.edges", "#made by hand\na b 2\nb c 1\n", ["a", "b", "c"]),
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


def test_an_exponent_in_gml_needs_no_decimal_point(read):
    text = GML.replace("target 7", "target 7 weight 5e-05").replace("kind 1", 'kind "a 1e3"')
    network = read(text, "g.gml")
    assert (weights(network)[1][2], network.nodes.cells["kind"][1]) == (5e-05, "a 1e3")


@pytest.mark.parametrize("scope", ['for="edge"', 'for="all"', ""])
@pytest.mark.parametrize(("data", "weight"), [("", 2), ('<data key="w">1</data>', 1)])
def test_a_default_weight_in_graphml(read, scope, data, weight):
    edges = f'<edge source="a" target="b"/><edge source="b" target="c">{data}</edge>'
    assert weights(read(GRAPHML.format(scope, edges), "g.graphml"))[1] == [2, 0, weight]


@pytest.mark.parametrize("inner", ['<node id="a"><graph/></node>', "</graph><graph>"])
def test_graphml_is_not_read_in_part(read, inner):
    with pytest.raises(ValueError, match="nested graphs, or several"):
        read(GRAPHML.format("", inner), "g.graphml")


def test_repeated_lines_add_up_with_a_note(read):
    with pytest.warns(UserWarning, match="repeat an edge: 1"):
        assert weights(read("0 1\n0 1\n1 2\n", "g.txt", format="edges")) == PATH


def test_negative_entries_are_refused_unless_only_the_pattern_counts(read):
    with pytest.raises(ValueError, match=r"not negative, but entry .* is -2"):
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
        (MATRIX_MARKET.format("2,5"), "line 4: '2 1 2,5' is not"),
        (MATRIX_MARKET.format("2.5000-101"), "line 4"),
        (MATRIX_MARKET.format("1.5e"), "line 4"),
        (MATRIX_MARKET.format("1 500"), "line 4"),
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
        ("a b\n#c b\nb d\n", "line 2: '#c' .* may be a node or start a comment"),
        ("1 2\n#c 2\n2 3\n", "line 2: '#c' .* may be a node or start a comment"),
        ("#c b\na b\nb d\n", "line 1: '#c' .* may be a node or start a comment"),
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
