import csv
import gzip

import pytest

from knncut.cli.columns import find_columns

CLEAN = "name,x,y\nZoë,1.5,20\nBo,2.5,30\nCy,3.5,40\nDi,4.5,50\n"
ROWS = [tuple(line.split(",")) for line in CLEAN.split()[1:]]
BODY = CLEAN.partition("\n")[2]

SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  ").rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines round it": f"\n\n{CLEAN}\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "comments": '# made by "us", today\n% and, so, on\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_table_is_the_same_however_it_was_saved(read, text):
    sheet = read(text)
    assert (sheet.header, sheet.cells.rows()) == (["name", "x", "y"], ROWS)


@pytest.mark.parametrize("title", ["Survey\n\n", "Survey,,\n,,\n", "Survey\nExported:,today\n"])
def test_a_title_is_skipped_with_a_note(read, title):
    with pytest.warns(UserWarning, match="starts on line 3"):
        sheet = read(title + CLEAN)
    assert (sheet.header, sheet.cells.rows(), sheet.line(0)) == (["name", "x", "y"], ROWS, 4)


def test_gzip_and_a_named_encoding(read):
    assert read(gzip.compress(CLEAN.encode()), "a.csv.gz").cells.rows() == ROWS
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").cells.rows() == ROWS
    with pytest.raises(ValueError, match=r"byte 0xeb .* --encoding"):
        read(CLEAN.encode("cp1252"))


@pytest.mark.parametrize("first", ["", "Al,NA,NA\n", "Al,,7\n"])
def test_the_first_row_of_a_table_without_a_header_is_kept(read, first):
    sheet = read(first + BODY)
    assert sheet.header is None
    assert len(sheet.cells) == 4 + bool(first)
    assert sheet.cells.columns == ["column_1", "column_2", "column_3"]


@pytest.mark.parametrize("first", ["land,2019,2020", "Al,n.d.,7"])
def test_a_first_line_that_may_be_names_or_data_is_not_guessed(read, first):
    text = f"{first}\n{BODY}"
    with pytest.raises(ValueError, match=r"line 1: .* --header 1 .* --no-header"):
        read(text)
    assert read(text, header=1).cells.rows() == ROWS
    assert len(read(text, header=0).cells) == 5


def test_wavelengths_as_names_are_not_taken_for_data(read):
    with pytest.raises(ValueError, match="may be column names or data"):
        read("400.5,410.25,433.0\n" + "0.1,0.2,0.3\n" * 8)


def test_the_indexes_of_pandas_and_r(read):
    assert read(",0,1\n0,1.5,2.5\n1,3.5,4.5\n").header == ["", "0", "1"]
    assert read('"x" "y"\n"a b" 1.5 2\n"c" 2.5 3\n').cells.rows()[0] == ("a b", "1.5", "2")


def test_other_delimiters_inside_cells_do_not_count(read):
    assert read("tags,x\na|b;c,1.5\nd|e;f,2.5\n").cells["tags"].to_list() == ["a|b;c", "d|e;f"]
    assert read("1,5;2,5\n3,5;4,5\n").cells.rows() == [("1,5", "2,5"), ("3,5", "4,5")]
    assert read("1,5 2,5\n3,5 4,5\n").cells.rows() == [("1,5", "2,5"), ("3,5", "4,5")]


def test_a_small_file_that_implies_a_huge_table_is_refused(read):
    with pytest.raises(MemoryError, match="1,000,000 lines and 100,000 columns"):
        read("x," * 99_999 + "x\n" + "1.5,2\n" * 10**6)


def test_a_very_long_cell_leaves_the_limit_of_the_csv_module_alone(read):
    limit = csv.field_size_limit()
    assert read(f'x,text\n1.5,"{"a, " * 50_000}"\n2.5,b\n').cells["x"].to_list() == ["1.5", "2.5"]
    assert csv.field_size_limit() == limit < 150_000


@pytest.mark.parametrize("gap", ", ")
def test_a_row_may_start_with_a_hashtag(read, gap):
    text = "# by us\n#a 1.5 2\n#b 2.5 3\nc 3.5 4\n#d 4.5 5\n".replace(" ", gap)
    assert read(text).cells.to_series().to_list() == ["#a", "#b", "c", "#d"]


def test_a_lone_column_with_decimal_commas(read):
    assert read("x\n-1,5\n3,05\n2\n").cells.rows() == [("-1,5",), ("3,05",), ("2",)]


def test_an_unknown_suffix_needs_a_format(read):
    with pytest.raises(ValueError, match=r"suffix \.json .* --format"):
        read(CLEAN, "data.json")
    assert read(CLEAN, "data.json", format="table").cells.rows() == ROWS


def test_empty_cells_between_tabs_keep_their_places(read):
    rows = read("a\tb\tc\n1.5\t\t3\n\t2.5\t3\n1.5\t2\n").cells.rows()
    assert rows == [("1.5", None, "3"), (None, "2.5", "3"), ("1.5", "2", None)]


def test_lines_are_counted_through_blank_lines_and_broken_cells(read):
    sheet = read('name,x\n"two\nlines",1.5\n\nBo,2.5\n')
    assert sheet.cell(2, "x") == "line 5: '2.5' in column 'x'"


def test_columns_by_name_number_and_range(read):
    sheet = read('x,"a, b",x,,Body Mass\n1.5,2,3,4,5\n')
    assert sheet.cells.columns == ["x", "a, b", "x_2", "column_4", "Body Mass"]
    assert read("x,x_2,x,x\n1.5,2,3,4\n").cells.columns == ["x", "x_2", "x_3", "x_4"]
    assert find_columns(sheet, ["a, b", "body mass, 3-4"]) == [
        "a, b",
        "Body Mass",
        "x_2",
        "column_4",
    ]
    with pytest.raises(ValueError, match=r"no column '9'\. The columns are x, "):
        find_columns(sheet, ["x,9"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "The file is empty"),
        ("x,y\n", "a header but no rows"),
        (CLEAN + "Smith, Ed,5.5,60\n", "line 6: '60' lies beyond the table's 3 columns"),
        (CLEAN + 'Ed 5" tall,5.5,60\n', "line 6: the quotes in 'Ed 5\" tall"),
        ("x\n1,5\n2,5\n3,25\n", "line 1: 'x' may be a title"),
        ("x y z\n1.5 2 3\n1.5   3\n1.5 2 3\n", "line 3: '1.5 3' has fewer than 3 cells"),
        ("source,target,size\nweb,1,2.5\n", "may describe edges or points"),
        ("Survey\n" + BODY, "line 1: 'Survey' may be a title or a header"),
        ("# c\n0 1\n1 2\n", "line 2: '0 1' may be an edge or a point"),
        ("a b 0.5\nb c 2\n", "may be an edge or a point"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
