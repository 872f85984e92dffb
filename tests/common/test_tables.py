import csv
import gzip
import io
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pripro_common.errors import InputError
from pripro_common.tables import reading
from pripro_common.tables.numbers import numbers
from pripro_common.tables.reading import read_table
from pripro_common.tables.times import hours, timestamps, weekdays


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(folder / name, ["id", "value"], ["height_cm"], **options)

    return read


@pytest.fixture(scope="module")
def column(read):
    def column(*cells, separator=";"):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("id", "value"), *enumerate(cells)])
        return read(text.getvalue())["value"]

    return column


@pytest.mark.parametrize(
    "text",
    [
        "id,value\n007,a b\n8,c",
        "\ufeffid,value\r\n007,a b\r\n8,c\r\n",
        "id,value\r007,a b\r8,c\r",
        "sep=;\nid;value\n007;a b\n8;c\n",
        "id\tvalue\n007\ta b\n8\tc\n",
        "id | value\n007 | a b\n8   | c\n",
        'My "export, by id\n\n,,\n VALUE ,Id,notes\n"a b", "007" ,"two\nlines"\n,,\n\nc,8,\n',
        "id,value,,\n007,a b\n8,c,,,,\n",
        "id,value\n007,a b\nid,value\n8,c\n",
    ],
)
def test_ways_of_saving_give_the_same_cells(read, text):
    table = read(text)
    assert list(table["id"].names()) == ["007", "8"]
    assert list(table["value"].names()) == ["a b", "c"]
    assert list(table["height_cm"].words()) == [None, None]


def test_a_header_may_be_written_for_people(read):
    assert numbers(read("ID,Value,Height (cm)\n1,2,170\n")["height_cm"], 0, 300) == [170]


@given(st.lists(st.text('ab,;|"é \t', min_size=1).map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t|"))
def test_cells_come_back_as_the_csv_module_wrote_them(column, cells, separator):
    assert list(column(*cells, separator=separator).names()) == cells


def test_rows_are_numbered_as_in_an_editor_across_batches(read, monkeypatch):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 3)
    table = read('Title\n\nid,value,notes\n1,5,"two\nlines"\n\n2,5,\n3,6,\n4,x,\n')
    with pytest.raises(InputError, match=r"t\.csv, row 9: value is 'x'"):
        numbers(table["value"], 0, 10)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Title\nid,valeu\n1,2\n", "row 2: the header has no column named value"),
        ("id,value,Value\n1,2,3\n", "row 1: two columns are named value"),
        ("id,value\n1,2\n3\n", "row 3: the header has 2 cells, but this row has 1"),
        ("id,value\n1,2,345\n", "row 2: the header has 2 cells, but this row has 3"),
        ('id,value\n1,"a\n2,b\n3,c\n', "row 2: a quotation mark"),
        ("id,value\n1,é\n".encode("latin-1"), "not UTF-8"),
        ("id,value\n".encode("utf-16"), "not UTF-8"),
        pytest.param("id,value\n" + "," * 2**21, "row 2: the row is longer", id="endless row"),
    ],
)
def test_a_broken_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=rf"t\.csv.*{cause}"):
        read(content)


def test_gzip_is_read_whole_or_refused(read):
    packed = gzip.compress(b"id,value\n1,2\n")
    assert list(read(packed, "t.csv.gz")["value"].names()) == ["2"]
    for length in range(len(packed)):
        with pytest.raises(InputError, match=r"t\.csv\.gz is (cut off|empty)"):
            read(packed[:length], "t.csv.gz")


def test_limits_apply_after_decompression(read, monkeypatch):
    packed = gzip.compress(b"id,value\n" + b"1,2\n" * 1000)
    with pytest.raises(InputError, match="limit is 1,000 rows"):
        read(packed, "t.csv.gz", max_lines=1000)
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="1,000 bytes"):
        read(packed, "t.csv.gz")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["123.0", "+4", "1e3", ".5", "", "N/A", "null"], {}, [123, 4, 1000, 0.5, np.nan, np.nan, np.nan]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1.234", "1.234,5"], {}, [1234, 1234.5]),
        (["1 234", "1'234.5", "1\u202f234,5"], {}, [1234, 1234.5, 1234.5]),
        (["1.234", "2.000", "809"], {"whole": True}, [1234, 2000, 809]),
        (["1,234", "809"], {"whole": True}, [1234, 809]),
        (["22,571"], {}, [22.571]),
    ],
)
def test_spellings_of_numbers(column, cells, options, expected):
    np.testing.assert_array_equal(numbers(column(*cells), 0, 10_000, **options), expected)


def test_an_ambiguous_number_has_a_decimal_point_only_in_a_comma_separated_file(column):
    assert numbers(column("1.234", separator=","), 0, 10_000) == [1.234]
    with pytest.raises(InputError, match="from 0 to 1440"):
        numbers(column("2,000", separator=","), 0, 1440)
    with pytest.raises(InputError, match=r"row 3: .* may be 1\.234 or 1234"):
        numbers(column("7", "1.234"), 0, 10_000)


@pytest.mark.parametrize("cell", ["-1", "101", "2.5", "inf", "1e999", "ten", "1_0", "1,2,3", ".", "0x10", "50,001"])
def test_a_wrong_number_is_refused(column, cell):
    with pytest.raises(InputError, match=r"row 3: value is .* whole number from 0 to 100"):
        numbers(column("1", cell), 0, 100, whole=True)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%dT%H",
        "%Y-%m-%d %H:%M:%S.000",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S-05:00",
        "%Y/%m/%d %H:%M UTC",
        "%m/%d/%Y %I:%M:%S %p",
        "%d/%m/%y %H:%M",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%y %I%p",
        "%A, %B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S +0100",
    ],
)
@given(st.lists(st.datetimes(datetime(2000, 1, 1), datetime(2040, 1, 1)), max_size=4))
def test_spellings_of_times(column, form, times):
    times = [time.replace(minute=0, second=0, microsecond=0) for time in [*times, datetime(2024, 3, 25)]]
    assert timestamps(column(*(time.strftime(form) for time in times))).tolist() == times


def test_midnight_may_be_a_bare_date(column):
    assert timestamps(column("2024-03-05", "2024-03-05 01:00")).tolist() == [datetime(2024, 3, 5, h) for h in (0, 1)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/03/2024 08:00", "03/04/2024 08:00"], "row 3: .* which is the day"),
        (["13/03/2024 08:00", "03/14/2024 08:00"], "row 3: .* not in the order"),
        (["2024-02-30T08:00"], "row 2: .* must be a date and time"),
        (["2024-03-05T08:00", ""], "row 3: value is empty"),
        (["2024-03-05", "2024-03-06"], "row 2: .* must be a date and time"),
        (["2024-03-05T24:00"], "row 2: .* 23:59"),
        (["2024-03-05 13:00 PM"], "row 2: .* 23:59"),
        (["1709625600"], "row 2: .* must be a date and time"),
    ],
)
def test_an_unclear_time_is_refused(column, cells, cause):
    with pytest.raises(InputError, match=cause):
        timestamps(column(*cells))


def test_hours_weekdays_and_flags(column):
    assert list(hours(column("19", "19.0", "19:30", "7 PM", "12 a.m.", ""))) == [19, 19, 19, 19, 0, None]
    assert list(weekdays(column("Monday", "TUES", "thurs", "Su", "NA"))) == [0, 1, 3, 6, None]
    assert list(column("1", "Yes", "TRUE", "0.0", "n", "").flags()) == [True, True, True, False, False, None]
    for parse, cell in (hours, "24"), (hours, "7.5"), (weekdays, "1"):
        with pytest.raises(InputError, match="row 2"):
            parse(column(cell))
