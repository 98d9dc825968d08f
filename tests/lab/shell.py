"""A terminal in n1, for trying ibdoctor by hand."""

import os
import select
import shutil
import socket
import sys
import termios
import tty
from contextlib import ExitStack

import cluster
import faults
from guest import Guest

GREETING = """
You are an ordinary user on n1, one of two nodes with Soft-RoCE and Slurm. Each node has a fault.

  srun -N2 --mpi=pmi2 NPmpich2 -u 4 -n 50 -p 0    a real MPI job (Ctrl-C twice ends it)
  ibdoctor -- NPmpich2                            check this login
  srun -w n2 ibdoctor -- NPmpich2                 check a job on n2
  rdma statistic                                  sent_pkts rises only over RDMA

sudo and `ssh n2` work. `exit` shuts the cluster down and forgets every change.
"""


def visit() -> None:
    if not sys.stdin.isatty():
        raise RuntimeError("the shell needs a terminal")
    with ExitStack() as stack:
        is_new = not os.environ.get("LAB")
        if is_new:
            print("Booting two guests, which takes about a minute.", flush=True)
        lab = stack.enter_context(cluster.lab())
        if is_new:
            stack.enter_context(faults.closed_nodes(lab.n1))
            stack.enter_context(faults.slurmd_limit(lab.n2))
            print(GREETING)
        _terminal(lab.n1)


def _terminal(guest: Guest) -> None:
    columns, rows = shutil.get_terminal_size()
    line = f"exec <>/dev/hvc0 >&0 2>&0; stty sane rows {rows} cols {columns}; "
    line += "setsid --wait --ctty su --login user"
    keyboard, settings = sys.stdin.fileno(), termios.tcgetattr(sys.stdin)
    with socket.socket(socket.AF_UNIX) as console:
        console.connect(str(guest.path("terminal")))
        with guest.start(line, login=False, env={"TERM": os.environ.get("TERM", "vt220")}) as login:
            tty.setraw(keyboard)
            try:
                while not login.ended():
                    ready = select.select([keyboard, console], [], [], 0.2)[0]
                    if keyboard in ready:
                        typed = os.read(keyboard, 4096)
                        if not typed:
                            return  # The terminal has hung up.
                        console.sendall(typed)
                    if console in ready:
                        os.write(sys.stdout.fileno(), console.recv(4096))
            finally:
                if os.isatty(keyboard):
                    termios.tcsetattr(keyboard, termios.TCSADRAIN, settings)
