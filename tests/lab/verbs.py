"""Runs rdma-core's own clients between the guests, with the server on n2."""

from cluster import Cluster
from guest import Command


LISTENS_ON_TCP = "ss -Hltn sport 18515 | grep -q ."


def pair(lab: Cluster, server: str, listening: str, client: str) -> Command:
    with lab.n2.start(server):
        lab.n2.until(listening)
        done = lab.n1.user(client)
    return done


def pingpong(lab: Cluster, gid=1) -> Command:
    """The client's end of ibv_rc_pingpong, which needs no rdma_cm. GID 0 is link-local and 1 the IPv4 address."""
    program = f"ibv_rc_pingpong -n 10 -g {gid}"
    return pair(lab, program, LISTENS_ON_TCP, f"{program} n2")


def rping(lab: Cluster) -> Command:
    """The client's end of rping, which connects through rdma_cm."""
    return pair(lab, "rping -s -C 1", "rdma resource show cm_id | grep -q LISTEN", f"rping -c -C 1 -a {lab.n2.address}")
