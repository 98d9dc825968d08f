"""What `make package` wrote, and an installation from a clone. Needs root, for the clean Debian tree."""

import re
import shutil
import subprocess
from pathlib import Path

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


def test_the_deb_in_a_clean_tree(tmp_path):
    tree = tmp_path / "debian"
    output("mmdebstrap", "--variant=essential", "bookworm", tree)
    shutil.copy(*PACKAGES.glob("*.deb"), tree / "ibdoctor.deb")
    output("chroot", tree, "dpkg", "-i", "/ibdoctor.deb")
    assert not list(tree.glob("usr/lib/*/libibverbs*")) and (tree / "usr/share/man/man1/ibdoctor-fix.1").exists()
    inside = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t proc proc "$0/proc"; mount -t sysfs sys "$0/sys"; chroot "$0" "$@"',
    ]
    works(*inside, tree, "ibdoctor", examples="/usr/share/doc/ibdoctor/examples")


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
