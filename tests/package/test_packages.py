"""What `make package` wrote, and an installation from a clone. Needs root, for the clean Debian tree."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
PACKAGES = PROJECT / "build-package"


def output(*line, status=0):
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stdout


def works(*ibdoctor, examples):
    assert "Verdict:" in subprocess.run([*ibdoctor, "check"], capture_output=True, text=True).stdout
    assert "memlock-limited" in output(*ibdoctor, "check", "--from", f"{examples}/slurm-memlock.json", status=2)
    assert "wrong-device-selected" in output(*ibdoctor, "explain", f"{examples}/ethernet-card.log", status=2)
    assert "cable-missing" in output(*ibdoctor, "fabric", "--from", f"{examples}/fabric.ibnetdiscover", status=1)
    page = subprocess.run([*ibdoctor, "cluster", "--from", f"{examples}/cluster", "--format=html"], capture_output=True)
    assert page.stdout.endswith(b"</html>\n")
    assert output(*ibdoctor, "watch", "--", "/bin/sh", "-c", "echo job; exit 7", status=7) == "job\n"
    assert "memlock" in output(*ibdoctor, "rules", "memlock-limited")


def test_the_tarball_needs_only_an_old_c_library(tmp_path):
    shutil.unpack_archive(*PACKAGES.glob("*.tar.gz"), tmp_path)
    (binary,) = tmp_path.glob("*/bin/ibdoctor")
    headers = output("objdump", "-p", binary)
    assert all(re.match(r"lib(c|m|dl|rt|pthread)\.|ld-linux", name) for name in re.findall(r"NEEDED +(.*)", headers))
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 17 and "PATH" not in headers
    (old,) = Path.home().glob(".cache/ibdoctor/gcc-12-glibc-2.17/*/sysroot/lib64")
    # Started as a command, that loader would run a program's initializers a second time.
    output("patchelf", "--set-interpreter", old / "ld-linux-x86-64.so.2", "--force-rpath", "--set-rpath", old, binary)
    works(binary, examples=PROJECT / "examples")


@pytest.fixture(scope="module")
def clean_tree(tmp_path_factory):
    tree = tmp_path_factory.mktemp("debian") / "tree"
    output("mmdebstrap", "--variant=essential", "bookworm", tree)
    assert not list(tree.glob("usr/lib/*/libib*"))
    return tree


def install_deb(tree):
    shutil.copy(*PACKAGES.glob("*.deb"), tree / "ibdoctor.deb")
    output("chroot", tree, "dpkg", "-i", "/ibdoctor.deb")


def install_rpm(tree):
    # Debian's rpm knows nothing of what dpkg has installed, so it cannot check the dependencies.
    output("rpm", "--root", tree, "--install", "--nodeps", *PACKAGES.glob("*.rpm"))


@pytest.mark.parametrize("install", [install_deb, install_rpm])
def test_a_package_in_a_clean_tree(clean_tree, tmp_path, install):
    tree = tmp_path / "debian"
    output("cp", "-a", clean_tree, tree)
    install(tree)
    mounted = 'mount -t proc proc "$0/proc"; mount -t sysfs sys "$0/sys"; chroot "$0" "$@"'
    inside = ["unshare", "-m", "sh", "-c", mounted, tree]
    works(*inside, "ibdoctor", examples="/usr/share/doc/ibdoctor/examples")
    for command in re.findall(r"(?m)^  ([a-z]+)  ", output(*inside, "ibdoctor", "--help")):
        assert list(tree.glob(f"usr/share/man/man1/ibdoctor-{command}.1*")), command

    shipped = {file.name: file.stat().st_mode & 0o100 for file in (tree / "usr/share/ibdoctor").iterdir()}
    assert shipped == {file.name: file.stat().st_mode & 0o100 for file in (PROJECT / "share").iterdir()}
    # Slurm starts its scripts without a PATH.
    for script in "slurm-epilog", "slurm-health-check", "slurm-task-prolog":
        output(*inside, "env", "-i", f"/usr/share/ibdoctor/{script}")
    output(*inside, "env", "-i", "/usr/share/ibdoctor/prometheus-textfile", "/tmp")
    assert "ibdoctor_" in "".join(file.read_text() for file in tree.glob("tmp/*.prom"))
    assert "2 samples" in output(*inside, "ibdoctor", "history")


def test_the_rpm_holds_the_same_files():
    in_rpm = set(output("rpm", "-qlp", *PACKAGES.glob("*.rpm")).replace(".1.gz", ".1").split())
    in_deb = set(re.findall(r"(?m)^-.* \.(/.*)$", output("dpkg", "-c", *PACKAGES.glob("*.deb"))))
    assert "/usr/bin/ibdoctor" in in_deb and in_deb <= in_rpm


def test_a_clone_installs_into_any_prefix(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "a prefix"
    output("git", "clone", "-q", PROJECT.as_uri(), clone)
    output("make", "-C", clone)
    output("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    works(prefix / "bin/ibdoctor", examples=prefix / "share/doc/ibdoctor/examples")
