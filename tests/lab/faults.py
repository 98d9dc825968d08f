"""Ways to break a guest. Each is a context manager that puts the guest back as it was."""

from contextlib import ExitStack, contextmanager

from guest import Guest, quoted

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
SIDE_NETWORK = "198.51.100"
APPLY_UDEV_RULES = "udevadm control --reload; udevadm trigger --settle -y 'uverbs*' -y rdma_cm"
DELETE_CARDS = 'for card in $(ls /sys/class/infiniband); do rdma link delete "$card"; done'
# A card appears at once, but udev sets its node's mode later.
HEALTHY_CARD = "rdma link add rxe0 type rxe netdev eth0; udevadm settle"


@contextmanager
def everywhere(lab, fault, *arguments, **options):
    with ExitStack() as stack:
        for guest in lab.guests:
            stack.enter_context(fault(guest, *arguments, **options))
        yield


def slurmd_setting(guest: Guest, setting: str):
    path = "/etc/systemd/system/slurmd.service.d/10-lab.conf"
    return guest.file(path, f"[Service]\n{setting}\n", "systemctl daemon-reload; systemctl restart slurmd")


def slurmd_limit(guest: Guest, limit="64K"):
    return slurmd_setting(guest, f"LimitMEMLOCK={limit}")


def cgroup_denial(guest: Guest):
    """Slurm's jobs may open only the standard devices, whatever the modes say."""
    return slurmd_setting(guest, "DevicePolicy=closed")


def closed_nodes(guest: Guest):
    rule = 'KERNEL=="uverbs*|rdma_cm", MODE="0600"\n'
    return guest.file("/etc/udev/rules.d/95-lab.rules", rule, APPLY_UDEV_RULES)


@contextmanager
def blocked_module(guest: Guest, module: str):
    """Unloading alone is no fault, since the kernel loads these modules again on demand."""
    unload, reload = "rmmod rdma_ucm", "modprobe rdma_ucm; udevadm settle"
    if module == "ib_uverbs":
        # The driver links against it, as mlx4_ib and mlx5_ib do, so the card goes too.
        unload = f"{DELETE_CARDS}; rmmod rdma_ucm rdma_rxe ib_uverbs"
        reload = f"modprobe -a rdma_rxe rdma_ucm; {DELETE_CARDS}; {HEALTHY_CARD}"
    with guest.changed(":", reload), guest.file("/etc/modprobe.d/lab.conf", f"install {module} /bin/false\n"):
        guest.root(unload)
        yield


def _removed(guest: Guest, *patterns: str):
    archive = "/var/tmp/removed.tar"
    return guest.changed(f"tar -cPf {archive} --remove-files {' '.join(patterns)}", f"tar -xPf {archive}")


def no_provider(guest: Guest):
    return _removed(guest, "/etc/libibverbs.d/rxe.driver", f"{LIBRARIES}/libibverbs/librxe-*.so")


def no_libibverbs(guest: Guest):
    return _removed(guest, f"{LIBRARIES}/libibverbs.so.1*")


def cards(guest: Guest, *interfaces: str):
    """Replaces the card with rxe0, rxe1... on these interfaces."""
    add = "".join(f"rdma link add rxe{number} type rxe netdev {name}; " for number, name in enumerate(interfaces))
    return guest.changed(f"{DELETE_CARDS}; {add}udevadm settle", f"{DELETE_CARDS}; {HEALTHY_CARD}")


@contextmanager
def rails(guest: Guest):
    """Adds rxe1 to rxe3 on the second cable. Each of the four cards has a subnet, and reaches no other."""
    add = """sysctl -q net.ipv4.conf.all.arp_ignore=1
        for n in 1 2 3; do
            ip link add rail$n up address 52:54:00:01:0$n:0{0} link eth1 type macvlan
            ip address add 10.0.$n.{0}/24 dev rail$n
            rdma link add rxe$n type rxe netdev rail$n
        done; udevadm settle"""
    remove = """for n in 1 2 3; do rdma link delete rxe$n; ip link delete rail$n; done
        sysctl -q net.ipv4.conf.all.arp_ignore=0"""
    subnets = ["192.0.2.0/24", *(f"10.0.{number}.0/24" for number in (1, 2, 3))]
    on_one_rail = ", ".join(f"{subnet} . {subnet}" for subnet in subnets)
    with guest.changed(add.format(guest.number), remove), firewall(
        guest, f"ip saddr . ip daddr != {{ {on_one_rail} }}"
    ):
        yield


def side_address(guest: Guest):
    """Gives the second cable an address. Host names, ssh and Slurm stay on the first."""
    return guest.changed(f"ip address add {SIDE_NETWORK}.{guest.number}/24 dev eth1", "ip -4 address flush dev eth1")


def link_down(guest: Guest, interface="eth1"):
    return guest.changed(f"ip link set {interface} down", f"ip link set {interface} up")


def site_file(guest: Guest, content: str):
    return guest.file("/etc/ibdoctor.toml", content)


@contextmanager
def followed(guest: Guest, finding: dict):
    """Types a finding's fix as printed, and yields the lines that are for the job's owner to type.

    Root's files are put back afterwards. Nest it inside the fault, whose own reversal reloads the daemons.
    """
    steps = [step for step in finding["fix"] if step.get("shell")]
    assert steps, f"nothing to type in {finding['fix']}"
    with ExitStack() as stack:
        for step in steps:
            if step["type"] == "write-file":
                stack.enter_context(guest.keeping(step["path"]))
            if step["type"] != "set-variable":
                guest.root(quoted("bash", "-ec", step["shell"]))
        yield "\n".join(step["shell"] for step in steps if step["type"] == "set-variable")


def firewall(guest: Guest, packets=""):
    """Drops RoCE's packets, or those of them that an nftables expression picks."""
    chain = f"chain lab {{ type filter hook input priority 0; udp dport 4791 {packets} drop; }}"
    return guest.changed(quoted("nft", f"table inet lab {{ {chain}; }}"), "nft delete table inet lab")


def login_limit(guest: Guest, kib=64):
    return guest.file("/etc/security/limits.d/zz-lab.conf", f"* - memlock {kib}\n")


def no_ibdoctor(guest: Guest):
    return _removed(guest, "/usr/local/bin/ibdoctor")


def delay(guest: Guest, milliseconds: int):
    return guest.changed(f"tc qdisc add dev eth0 root netem delay {milliseconds}ms", "tc qdisc delete dev eth0 root")
