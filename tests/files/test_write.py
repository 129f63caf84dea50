from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from knncut.cli.columns import choose_features
from knncut.files.read import read_file
from knncut.files.sheet import Sheet
from knncut.files.source import ReadOptions
from knncut.files.write import check_fits, write_table

TEXT = ',x,x,note\n007,1.50,NA,"=1+1"\n,,,\n12345678901234567890,2,3," a,""b""\r\nc"\n'


def cells_of(path):
    with CalamineWorkbook.from_path(path) as workbook:
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def save_workbook(path, **sheets):
    with Workbook(
        path, {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
    ) as book:
        for name, rows in sheets.items():
            page = book.add_worksheet(name)
            for number, row in enumerate(rows):
                page.write_row(number + 1, 1, row)


def test_text_comes_back_with_its_own_cells(read, tmp_path):
    write_table(read(TEXT), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode() == TEXT.replace('"=1+1"', "=1+1")


@pytest.mark.parametrize(("name", "text"), [("o.csv", "x;y\n1,5;2\n"), ("o.tsv", "x\ty\n1,5\t2\n")])
def test_the_delimiter_suits_the_name_and_the_input(read, tmp_path, name, text):
    write_table(read("x;y\n1,5;2\n"), tmp_path / name)
    assert (tmp_path / name).read_text() == text


def test_text_stays_text_in_a_spreadsheet_and_in_parquet(read, tmp_path):
    write_table(read(TEXT), tmp_path / "out.xlsx")
    header, first, _, last = cells_of(tmp_path / "out.xlsx")
    assert (header, first) == (["", "x", "x", "note"], ["007", "1.50", "NA", "=1+1"])
    assert last[:3] == ["12345678901234567890", "2", 3]
    write_table(read(TEXT), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").row(0) == ("007", "1.50", None, "=1+1")


def test_a_cell_is_a_number_if_it_was_read_as_one_or_comes_back_the_same(read, tmp_path):
    text = "a;b;c;d;e;f;g\n13.580;0,81;3 kg;1.10;1.234;1.5;7\n1.001;2;4 kg;1.1;5.678;2;8"
    sheet = choose_features(read(text), ReadOptions(), ["a", "b", "c"], {}).sheet
    first = (13580, 0.81, "3 kg", "1.10", "1.234", 1.5, 7)
    write_table(sheet, tmp_path / "out.xlsx")
    write_table(sheet, tmp_path / "out.parquet")
    assert tuple(cells_of(tmp_path / "out.xlsx")[1]) == first
    assert pl.read_parquet(tmp_path / "out.parquet").row(0) == first


def test_text_from_elsewhere_becomes_no_formula_in_a_csv_file(read, tmp_path):
    sheet, path = Sheet.of([pl.Series(["=1+1", "@A1", "-5", "-", "a"])], ["+x"]), tmp_path / "o.csv"
    with pytest.warns(UserWarning, match="apostrophe"):
        write_table(sheet, path)
    assert path.read_text().split() == ["'+x", "'=1+1", "'@A1", "-5", "-", "a"]
    write_table(sheet, path, bare_text=True)
    assert "'" not in path.read_text()
    with pytest.warns(UserWarning, match="apostrophe"):
        write_table(read("\ufeffa,x\n=1,2.5\n").with_column("b", pl.Series(["=2"])), path)
    assert path.read_bytes().decode() == "\ufeffa,x,b\n=1,2.5,'=2\n"


def test_what_a_spreadsheet_would_change_is_written_as_text(tmp_path):
    cells = [date(1850, 3, 1), datetime(2024, 1, 31, tzinfo=UTC), timedelta(-1), "<r>a<f/></r>"]
    write_table(Sheet.of([pl.Series(cells, dtype=pl.Object)], ["x"]), tmp_path / "out.xlsx")
    assert cells_of(tmp_path / "out.xlsx")[1:] == [[str(cell)] for cell in cells]


def test_a_workbook_s_error_cells_are_missing_and_are_kept(tmp_path):
    with Workbook(tmp_path / "in.xlsx") as book:
        page = book.add_worksheet()
        page.write_column(0, 0, ["x", 1.5, 2.5])
        page.write_formula(3, 0, "=NA()", None, "#N/A")
        page.write_formula(4, 0, "=A1+1", None, "#VALUE!")
    found = choose_features(read_file(tmp_path / "in.xlsx", ReadOptions()), ReadOptions(), [], {})
    assert found.frame["x"].to_list() == [1.5, 2.5, None, None]
    write_table(found.sheet, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "x\n1.5\n2.5\n#N/A\n#VALUE!\n"


def test_a_workbook_keeps_the_type_of_each_cell(tmp_path):
    rows = [["x", "day", "code"], [1.5, date(2024, 1, 31), "12"], [2, True, "=A1"], ["NA", "", 12]]
    save_workbook(tmp_path / "in.xlsx", data=rows, notes=[["by us"]])
    sheet = read_file(tmp_path / "in.xlsx", ReadOptions())
    assert sheet.cell(2, "x") == "row 5: 'NA' in column 'x'"
    write_table(sheet, tmp_path / "out.xlsx")
    assert cells_of(tmp_path / "out.xlsx") == rows
    write_table(sheet, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["x"].to_list() == ["1.5", "2", "NA"]


def test_one_of_several_sheets_is_not_guessed(tmp_path):
    save_workbook(tmp_path / "in.xlsx", a=[["x"], [1], [2]], b=[["y"], [3], [4]])
    with pytest.raises(ValueError, match=r"a, b all hold data.* --sheet"):
        read_file(tmp_path / "in.xlsx", ReadOptions())
    assert read_file(tmp_path / "in.xlsx", ReadOptions(sheet="b")).cells.rows() == [(3,), (4,)]


def test_parquet_keeps_its_types_and_can_be_written_as_text(tmp_path):
    frame = pl.DataFrame({"x": [1.5], "tags": [[1, 2]], "day": [date(2024, 1, 31)]})
    frame.write_parquet(tmp_path / "in.parquet")
    sheet = read_file(tmp_path / "in.parquet", ReadOptions())
    write_table(sheet, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(frame)
    write_table(sheet, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'x,tags,day\n1.5,"[1, 2]",2024-01-31\n'


def test_what_a_spreadsheet_cannot_hold_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="do not fit"):
        check_fits(Sheet.of([pl.int_range(2**20, eager=True)]), tmp_path / "out.xlsx")
    with pytest.raises(ValueError, match=r"row 2: .* too long"):
        write_table(Sheet.of([pl.Series(["a" * 40_000])]), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
