"""The readers on seeded random and damaged files: a right answer or a clear error, and no other.

KNNCUT_SEEDS=0:5000 tries more of them.
"""

import csv
import io
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import networkx as nx
import numpy as np
import pytest

import knncut
from knncut.cli.columns import choose_features
from knncut.cli.main import main
from knncut.files.source import ReadOptions

SEEDS = range(*map(int, os.environ.get("KNNCUT_SEEDS", "0:20").split(":")))

pytestmark = pytest.mark.filterwarnings("ignore::knncut.KnncutWarning")

TABLE = "id,x,y,kind\n" + "".join(f"{n},{n * 7 % 11}.5,{n * n},{'ab '[n % 3]}\n" for n in range(9))
GRAPH = nx.Graph([(0, 1, {"weight": 2.5}), (1, 2), (2, 3), (3, 0)])
nx.set_node_attributes(GRAPH, {0: "a", 2: "b"}, "kind")
METIS = "% c\n4 4 1\n2 3 4 1\n1 3 3 2\n2 2 4 7\n1 1 3 7\n"
EDGES = "# c\n0 1 2\n1 2 1.5\n2 3 1\n3 0 1\n1 0 4\n10 2 1\n"
SAMPLES = {
    "a.csv": TABLE,
    "b.csv": "Survey\n\n" + TABLE.replace(",", ";").replace(".", ","),
    "c.txt": "# " + TABLE.replace(", \n", ",NA\n").replace(",", "  "),
    "d.csv": "source,target,weight\n" + EDGES[4:].replace(" ", ","),
    "e.edges": EDGES,
    "f.graph": METIS,
    "g.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 9\n2 1 2\n3 2 1\n",
    "h.mtx": "%%MatrixMarket matrix array integer symmetric\n3 3\n0\n2\n1\n0\n4\n0\n",
    "h.gml": "\n".join(nx.generate_gml(GRAPH)),
    "i.graphml": "\n".join(nx.generate_graphml(GRAPH)),
    "new.csv": TABLE,
    "labels.txt": "row kind\n0 a\n1 b\n5 a\n",
}
PIECES = [
    *" \t\n\r,;|\"'#%.-+e({}[]<>0129a\0\ufeff\x0c\xa0٣²*",
    *["", "", "\r\n", "\n\n", '""', "NA", "nan", "inf", "1e308", "1e999", "-999", "Total", "sep="],
    *["9" * 12, "9" * 30, "1,234", "weight", "source", "node", "cluster", "^a$", "-1", "007"],
]


def damaged(text, random):
    """The text with a few of its words, marks or lines replaced, repeated or lost."""
    for _ in range(random.choice([1, 1, 2, 3, 8])):
        parts = re.findall(random.choice([r"[\w.]+|[\W]", r"[\w.]+|[\W]", r".*\n|.+"]), text) or [
            ""
        ]
        at = random.randrange(len(parts))
        piece = random.choice([random.choice(PIECES), random.choice(parts)])
        before, after = "".join(parts[:at]), "".join(parts[at + 1 :])
        text = random.choices(
            [before + piece + after, before + piece + parts[at] + after, before, after],
            [8, 8, 1, 1],
        )[0]
    return text


def is_ours(error):
    """Whether the error was raised on purpose, and so has a message for users."""
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    if error.__cause__ and trace.tb_frame.f_code.co_name == "naming":
        return is_ours(error.__cause__)
    source = Path(trace.tb_frame.f_code.co_filename)
    is_raised = "raise " in source.read_text("utf-8").splitlines()[trace.tb_lineno - 1]
    return is_raised and trace.tb_frame.f_globals["__name__"].startswith("knncut.")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_command_on_a_damaged_file_works_or_says_why_not(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", np.arange(9.0) ** 2)
    Path("old.csv").write_text(TABLE)
    main(["cluster", "old.csv", "--clusters", "2", "--columns", "2-4", "--save-model", "model"])
    capsys.readouterr()
    for seed in SEEDS:
        random = Random(seed)
        Path(name).write_bytes(damaged(SAMPLES[name], random).encode())
        line = random.choice(["cluster {} --clusters 2"] * 3 + ["label {} --labels kind"])
        own = {"labels.txt": "label points.npy --labels-file {}", "new.csv": "predict model {}"}
        line = own.get(name, line)
        line += f" -o out.{random.choice(['csv', 'xlsx', 'parquet'])} --json --traceback"
        try:
            main(line.format(name).split())
        except (ValueError, MemoryError) as error:
            if not is_ours(error):
                raise AssertionError(f"seed {seed}: {Path(name).read_bytes()}") from error
        else:
            assert np.isfinite(json.loads(capsys.readouterr().out).get("value", 0)), seed


def slow_metis(text):
    lines = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).removesuffix("\n").split("\n")
    lines = [re.findall(r"[^\0- ]+", line) for line in lines]
    lines = [words for words in lines if not words or words[0][0] != "%"]
    start = next(place for place, words in enumerate(lines) if words)
    n, _, flags, n_masses = [*" ".join(lines[start]).split(), "", ""][:4]
    has_size, has_mass, has_weight = map(int, flags.zfill(3)[-3:])
    weights = np.zeros((int(n), int(n)))
    for vertex, words in enumerate(lines[start + 1 : start + 1 + int(n)]):
        numbers = list(map(float, words[has_size + has_mass * max(1, int(n_masses or 1)) :]))
        for at in range(0, len(numbers), 1 + has_weight):
            weights[vertex, range(1, int(n) + 1).index(numbers[at])] += (
                numbers[at + has_weight] ** has_weight
            )
    np.fill_diagonal(weights, 0)
    return weights / 2 + weights.T / 2


def test_a_metis_file_is_read_as_a_slow_reader_does_or_refused(read):
    n_read = 0
    for seed in SEEDS:
        for text in METIS, "4 2 10 2\n7 7 2\n7 7 1 4\n7 7\n7 7 2\n", "3 1\n3\n\n1\n":
            with suppress(ValueError):
                graph = read(text := damaged(text, Random(seed)), "g.graph").graph
                n_read += 1
                assert graph.adjacency.toarray() == pytest.approx(slow_metis(text)), text
    assert n_read


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edge_list_gives_the_graph_that_was_written(read, seed):
    random = Random(seed)
    names = random.choice(
        [range(50), range(10**12, 10**12 + 9), ["a", "é", "01", "1", "NA", "b.c"]]
    )
    pairs = {tuple(random.sample(names, 2)) for _ in range(random.randint(2, 30))}
    is_weighted = random.random() < 0.5
    weight_of = {pair: random.randint(1, 99) / 4 if is_weighted else 1 for pair in sorted(pairs)}
    gaps, end = (
        random.choice([[" "], ["\t"], [","], [";"], [" ", "  ", "\t"]]),
        random.choice("\n\r"),
    )
    lines = [
        random.choice(["# a b", "% 1 2 3", ""]),
        random.choice(gaps).join(["from", "to", "w"][: 2 + is_weighted]),
    ]
    for pair, weight in weight_of.items():
        lines.append(random.choice(gaps).join(map(str, [*pair, weight][: 2 + is_weighted])))
    found = read(end.join(lines), "g.edges").graph.to_networkx()
    for (first, second), weight in weight_of.items():
        mean = (weight + weight_of.get((second, first), weight)) / 2
        assert nx.relabel_nodes(found, str)[str(first)][str(second)]["weight"] == mean
    assert found.number_of_edges() == len(set(map(frozenset, pairs)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_gives_the_numbers_and_cells_that_were_written(read, seed):
    random = Random(seed)
    marks, delimiter = random.choice([",.", ".,", " ,", "'."]), random.choice(",;\t|")
    n_rows, n_columns = random.choice([3, 8, 70]), random.randint(1, 4)
    digits = [random.choice([0, 1, 2, 3, 5]) for _ in range(n_columns)]
    # Elsewhere a lone 1.234 has a decimal point.
    delimiter = ";" if marks == ".," and 0 in digits else delimiter
    forms = [random.choice(["{:.%df}", "{:,.%df}", " {:,.%df} €", "{:+.%de}"]) % n for n in digits]
    scales = [10 ** random.randint(0, 7) for _ in range(n_columns)]
    plain = [
        [form.format(random.gauss(0, scale)) for form, scale in zip(forms, scales, strict=True)]
        for _ in range(n_rows)
    ]
    rows = [
        [
            *(cell.translate(str.maketrans(",.", marks)) for cell in row),
            "n" + "".join(random.choices(PIECES[:14], k=3)).replace("\r", ""),
        ]
        for row in plain
    ]
    header, file = [*"wxyz"[:n_columns], "note"], io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    try:
        sheet = read(file.getvalue())
        values = choose_features(sheet, ReadOptions(), header[:-1], {}).frame.to_numpy()
    except ValueError as error:
        assert "may have a decimal mark" in str(error)  # noqa: PT017
        return
    assert (sheet.header, sheet.cells.rows()) == (header, list(map(tuple, rows)))
    assert values.tolist() == [[float(re.sub("[,€]", "", cell)) for cell in row] for row in plain]


def test_a_saved_graph_with_other_contents_is_refused_or_can_be_cut(tmp_path):
    odd = [None, 0, -1, 2.5, "a", [], [1, [2]], {}, True, float("nan"), 10**30, list(range(7))]
    with np.load(Path(__file__).parents[1] / "graph" / "version_1.knng") as archive:
        whole = dict(archive)
    for seed in range(10 * SEEDS.start, 10 * SEEDS.stop):
        random, members = Random(seed), {name: array.copy() for name, array in whole.items()}
        array = members[name := random.choice([*members, "header"])]
        if name == "header":
            header = json.loads(array.tobytes())
            header[random.choice(list(header))] = random.choice(odd)
            members[name] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        elif random.random() < 0.6:
            array.flat[random.randrange(array.size)] = random.choice([-1, 0, 1, 3, 6, 7, 2**31 - 1])
        else:
            retyped = array.astype(random.choice(["f4", "u8", "i1", ">i8", "c16", "U3", "?"]))
            members[name] = random.choice(
                [retyped, retyped, array[1:], array[:0], array[None], array.flat[0]]
            )
        np.savez(tmp_path / "graph.npz", **members)
        try:
            graph = knncut.Graph.load(tmp_path / "graph.npz")
        except ValueError:
            continue
        assert (graph.adjacency != graph.adjacency.T).nnz == 0, seed
        assert knncut.balanced_cut(graph, effort="fast").n_clusters == 2, (seed, repr(graph))
