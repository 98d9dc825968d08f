"""The docs' `console` blocks. Run as a program, this writes their output anew.

The commands of a block run one after the other, in a folder of its own that holds a copy of examples/.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tool import BINARY, PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```console\n(.*?)^```$")


def rerun(block):
    with tempfile.TemporaryDirectory() as folder:
        work, programs = Path(folder) / "work", Path(folder) / "bin"
        shutil.copytree(PROJECT / "examples", work / "examples", symlinks=True)
        programs.mkdir()
        (programs / "ibdoctor").symlink_to(BINARY)
        environment = {"PATH": f"{programs}:{os.defpath}", "TZ": "UTC", "HOME": folder}
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return "".join(
            f"$ {line}\n" + subprocess.run(["sh", "-c", line], cwd=work, env=environment, timeout=120, **streams).stdout
            for line in re.findall(r"(?m)^\$ (.*)", block)
        )


def refreshed(page):
    return BLOCK.sub(lambda block: f"```console\n{rerun(block[1])}```", page.read_text())


if __name__ == "__main__":
    for page in list(map(Path, sys.argv[1:])) or PAGES:
        page.write_text(refreshed(page))
