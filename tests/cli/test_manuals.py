"""The man pages and completions agree with --help, and the docs with the code."""

import os
import pty
import re
import select
import subprocess

import pytest
import samples
from tool import PROJECT, run

COMMANDS = re.findall(r"(?m)^  ([a-z]+)  ", run("--help").stdout.partition("Examples")[0])


def completed_by_bash(*words):
    call = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ibdoctor "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    line = ["bash", "-c", run("manual", "bash").stdout + call, "bash", "ibdoctor", *words]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_in_the_man_page_and_the_completion(command):
    options = set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", run(command, "--help").stdout))
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"],
        input=run("manual", "man", command).stdout,
        capture_output=True,
        text=True,
    )
    assert page.stderr == "" and options <= set(re.findall(r"--[\w-]+", page.stdout))
    assert set(completed_by_bash(command, "--")) == options
    assert f"docs/{command}.md" in (PROJECT / "README.md").read_text() or command in ("health", "manual")


def test_bash_completes_commands_choices_and_rules():
    assert completed_by_bash("") == COMMANDS and len(COMMANDS) > 10
    assert completed_by_bash("fix", "--emit", "") == ["sh", "ansible"]
    assert completed_by_bash("rules", "meml") == completed_by_bash("--ignore", "meml") == ["memlock-limited"]
    assert completed_by_bash("check", "--root", "") == []


@pytest.mark.parametrize(
    "typed, result",
    [("expl", "explain"), ("fix --emit a", "fix --emit ansible"), ("rules meml", "rules memlock-limited")],
)
def test_zsh_completes(tmp_path, typed, result):
    (tmp_path / "_ibdoctor").write_text(run("manual", "zsh").stdout)
    (tmp_path / ".zshrc").write_text(
        f'fpath+=({tmp_path}); autoload compinit; compinit -uD; ibdoctor() {{ echo "<$*>"; exit }}; PS1="ready "'
    )
    ours, theirs = pty.openpty()
    environment = {"ZDOTDIR": tmp_path, "TERM": "vt100", "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        ["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs, env=environment, start_new_session=True
    ):

        def read_until(pattern, seen=""):
            while not re.search(pattern, seen):
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096).decode()
            return seen

        read_until("ready ")
        os.write(ours, f"ibdoctor {typed}\t\n".encode())
        assert f"<{result}>" in read_until("<.*>")


def test_the_rule_reference_is_current():
    assert run("manual", "rules").stdout == (PROJECT / "docs/rules.md").read_text(), "run: make format"


@pytest.mark.parametrize("page", samples.PAGES, ids=lambda page: page.name)
def test_the_sample_output_is_what_the_commands_print(page):
    assert samples.refreshed(page) == page.read_text(), "run: make format"


def test_links_in_the_docs_lead_somewhere():
    for page in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
