"""The command's options. Nothing heavy is imported here, so that --help answers at once."""

import codecs
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

from knncut.cli.wording import option

FORMATS = ("table", "xlsx", "parquet", "npy", "edges", "metis", "mtx", "gml", "graphml", "knng")
OBJECTIVES = ("cheeger", "ratio", "conductance", "normalized")
METHODS = ("multilevel", "tv", "spectral", "exact")
EFFORTS = ("fast", "standard", "thorough")
# The options that only `balanced_cut` takes, and those that only `cluster` does.
CUT_OPTIONS = ("objective", "method", "certify", "time_limit")
CLUSTER_OPTIONS = ("resolution", "balance", "max_size", "noise")

_MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_MISUSED = 2
# Options that only some commands have, and that shared code reads.
_ABSENT_BY_DEFAULT = (
    *("output", "plot", "save_graph", "save_model"),
    *("labels", "labels_file", "model", "weights"),
)

Add = Callable[..., Any]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_MISUSED, f"knncut: error: {message}. See {self.prog} --help.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import distributions

        print("knncut", next((found.version for found in distributions(name="knncut")), "(source)"))
        parser.exit()


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """The options of a command line. A mistake in them ends the process."""
    parser = _build_parser()
    args = parser.parse_args(argv)
    if args.command == "cluster":
        _check_cluster_options(args, parser.error)
    return args


def given(args: Namespace, names: Sequence[str]) -> dict[str, Any]:
    """The values of those of these options that the user passed."""
    values = {name: getattr(args, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _check_cluster_options(args: Namespace, fail: Callable[[str], NoReturn]) -> None:
    if args.clusters is None and args.levels is None:
        fail("one of these is required: --clusters or --levels")
    for some, others in (
        ((*CLUSTER_OPTIONS, "levels"), CUT_OPTIONS),
        (("resolution", "min_size", "max_size", "noise"), ("levels",)),
    ):
        for first, second in product(given(args, some), given(args, others)):
            fail(f"{option(first)} does not go with {option(second)}")


def _build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="knncut",
        description="Cluster a table, an array or a graph by balanced cuts.",
        epilog="example: knncut cluster data.csv --clusters 3 -o clustered.csv",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str, usage: str) -> ArgumentParser:
        command = commands.add_parser(
            name,
            prog=f"knncut {name}",
            help=purpose,
            description=f"{purpose.capitalize()}.",
            usage=f"%(prog)s {usage} [options]" if usage else None,
        )
        command.set_defaults(**dict.fromkeys(_ABSENT_BY_DEFAULT))
        return command

    for name, purpose, usage, add_own_options in (
        ("cluster", "add a column of clusters", "--clusters N -o OUT", _add_cluster),
        ("label", "fill the blanks of a partly labelled column", "--labels A -o OUT", _add_label),
        ("score", "rate an existing partition", "--labels A", _add_score),
    ):
        command = add_command(name, purpose, f"FILE {usage}")
        command.add_argument(
            "file",
            type=Path,
            metavar="FILE",
            help="a table (CSV, TSV, XLSX, Parquet), a .npy array, or a graph (METIS, edge list, "
            "Matrix Market, GML, GraphML, .knng)",
        )
        add_own_options(command.add_argument)
        _add_running(command.add_argument)
        _add_features(command.add_argument_group("features").add_argument)
        _add_graph(command.add_argument_group("the graph").add_argument)
        _add_reading(command.add_argument_group("reading FILE").add_argument)

    command = add_command("predict", "give new rows the clusters of a model", "MODEL FILE -o OUT")
    command.add_argument("model", type=Path, metavar="MODEL", help="a file from --save-model")
    command.add_argument("file", type=Path, metavar="FILE", help="rows with the model's columns")
    _add_output(command.add_argument)
    _add_running(command.add_argument)
    _add_reading(command.add_argument_group("reading FILE").add_argument)

    command = add_command("compile", "compile the kernels now, so that no later run waits", "")
    _add_traceback(command.add_argument)
    return parser


def _add_cluster(add: Add) -> None:
    add("--clusters", type=_count, metavar="N", help="how many, or auto to choose")
    add(
        "--levels",
        type=_counts,
        nargs="?",
        const=[],
        metavar="N,N",
        help="add a column for each of these nested clusterings, or for some that stand out",
    )
    _add_output(add)
    add("--plot", type=Path, metavar="PATH", help="draw the clusters in a .png, .svg or .pdf")
    add("--save-model", type=Path, metavar="PATH", help="keep the rows and clusters, for predict")
    add("--resolution", type=float, metavar="R", help="for auto: above 1 for more clusters")
    add("--balance", type=float, metavar="B", help="above 1 for more even sizes, below 1 for less")
    add("--min-size", type=_size, metavar="ROWS", help="the fewest rows in a cluster")
    add("--max-size", type=_size, metavar="ROWS", help="the most rows in a cluster")
    add(
        "--noise",
        type=float,
        nargs="?",
        const=True,
        metavar="SHARE",
        help="give outliers the cluster -1; a share such as 0.05 says how many",
    )
    add("--method", choices=METHODS, help="minimise --objective with this solver")
    add("--certify", action="store_true", default=None, help="prove a lower bound on the value")
    add("--time-limit", type=float, metavar="SECONDS", help="for tv, exact and --certify")
    _add_search(add)


def _add_label(add: Add) -> None:
    _add_score(add)
    _add_output(add)
    _add_search(add)


def _add_search(add: Add) -> None:
    add("--objective", choices=OBJECTIVES, help="the balanced cut to minimise")
    add("--effort", choices=EFFORTS, default="standard", help="how long to search")
    add("--seed", type=_whole(0), default=0, help="default: 0")


def _add_score(add: Add) -> None:
    add("--labels", metavar="A", help="the column, or node attribute, that has the labels")
    add(
        "--labels-file",
        type=Path,
        metavar="PATH",
        help="take them from another file, by id or node name, or else in row order",
    )
    add("--unlabeled", metavar="VALUE", help="a value that means no label, besides a blank or NA")


def _add_output(add: Add) -> None:
    add(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="write every row with its result, as .csv, .tsv, .xlsx or .parquet",
    )
    add("--bare-text", action="store_true", help="in a .csv, put no apostrophe before =1+1")


def _add_running(add: Add) -> None:
    add("--json", action="store_true", help="print the summary as JSON")
    add("--jobs", type=_whole(1), default=-1, metavar="N", help="threads; default: all cores")
    _add_traceback(add)


def _add_traceback(add: Add) -> None:
    add("--traceback", action="store_true", help="show where an error arose")


def _add_features(add: Add) -> None:
    names = {"action": "append", "default": [], "metavar": "A,B"}
    add("--columns", **names, help="use just these, categories too, by name, number or range (2-5)")
    add("--ignore", **names, help="leave these out, as text, ids and labels already are")
    add(
        "--standardize",
        action=BooleanOptionalAction,
        help="scale each column to variance 1; tables are by default, arrays are not",
    )


def _add_graph(add: Add) -> None:
    add("--neighbors", type=_whole(1), metavar="K", help="default: 10, or 15 with categories")
    add("--metric", metavar="NAME", help="euclidean (default), cosine, manhattan, ...")
    add("--weights", choices=("gaussian", "binary"), help="binary counts every edge as 1")
    add("--weight", metavar="COLUMN", help="how much each row counts in a cluster's size")
    add("--save-graph", type=Path, metavar="PATH", help="keep it in a .knng file, to use as FILE")


def _add_reading(add: Add) -> None:
    add("--format", choices=FORMATS, metavar="NAME", help=f"one of {', '.join(FORMATS)}")
    add("--encoding", type=_encoding, default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--delimiter", type=_delimiter, metavar="MARK", help="a character, 'tab' or 'space'")
    add("--decimal", type=_decimal, metavar="{point,comma}", help="the decimal mark")
    add("--header", type=_whole(1), metavar="LINE", help="the line of the column names, from 1")
    add("--no-header", dest="header", action="store_const", const=0, help="no line has names")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="one more spelling of a missing cell, as in --missing=-999",
    )


def _whole(least: int) -> Callable[[str], int]:
    def convert(word: str) -> int:
        if not word.isdecimal() or int(word) < least:
            raise ArgumentTypeError(f"{word!r} is not a whole number from {least} up")
        return int(word)

    return convert


def _size(word: str) -> float:
    """A number of rows, or with --weight a sum of weights."""
    with suppress(ValueError):
        if (size := int(word) if word.isdecimal() else float(word)) > 0:
            return size
    raise ArgumentTypeError(f"{word!r} is not a number above 0")


def _count(word: str) -> int | str:
    return word if word == "auto" else _whole(1)(word)


def _counts(words: str) -> list[int]:
    return sorted({_whole(1)(word.strip()) for word in words.split(",")})


def _delimiter(word: str) -> str:
    mark = _MARKS.get(word, word)
    if len(mark.encode()) != 1 or mark in '"\r\n':
        raise ArgumentTypeError(f"{word!r} is not one plain character, 'tab' or 'space'")
    return mark


def _decimal(word: str) -> str:
    if (mark := _MARKS.get(word, word)) not in (".", ","):
        raise ArgumentTypeError(f"{word!r} is neither 'point' nor 'comma'")
    return mark


def _encoding(name: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is not an encoding") from None
