import re

from tool import run


def test_the_commands_are_grouped_by_task():
    groups = re.findall(r"(?m)^((?:When|To) .*):\n((?:  .*\n)+)", run("--help").stdout)
    firsts = [rows.split()[0] for _, rows in groups]
    assert firsts == ["explain", "history", "cluster", "rules"]


def test_no_help_shows_the_notation_of_the_parser():
    overview = run("--help").stdout
    commands = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", overview)
    assert len(commands) >= 16
    for text in overview, *[run(command, "--help").stdout for command in commands]:
        assert re.findall(r":\{|\b(?:TEXT|U?INT|FLOAT|REQUIRED|Excludes:|Needs:)|--framed", text) == []


def test_the_usage_tells_which_operands_are_needed():
    for line in (
        "explain [OPTIONS] [FILE...]",
        "diff [OPTIONS] PATH...",
        "manual [OPTIONS] man|bash|zsh|rules [COMMAND]",
    ):
        assert f"Usage: ibdoctor {line}\n" in run(line.split()[0], "--help").stdout
