import decimal

from twruntime.durations import format_duration, parse_duration
from twruntime.files import write_atomically


def test_durations_do_not_depend_on_the_decimal_precision_of_the_host_program():
    with decimal.localcontext(prec=2):
        assert (parse_duration("1.234h"), parse_duration(".5")) == (4_442_400_000, 500_000)
        assert (format_duration(1_234_560), format_duration(1)) == ("1234.56ms", "0.001ms")


def test_a_file_that_the_shell_opened_for_appending_keeps_its_content(tmp_path):
    (log := tmp_path / "log").write_bytes(b"before ")
    with log.open("ab") as file:
        write_atomically(f"/dev/fd/{file.fileno()}", b"after")
    assert log.read_bytes() == b"before after"


def test_a_file_with_the_longest_name_is_written(tmp_path):
    write_atomically(path := tmp_path / ("x" * 255), b"data")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"data")
