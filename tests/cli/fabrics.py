"""Plans of made-up InfiniBand fabrics, and what ibnetdiscover and ibdiagnet would print for them."""

from dataclasses import dataclass, field

CONNECTX_6, QUANTUM = 0x101B, 0xD2F0


@dataclass
class Device:
    description: str
    guid: int
    model: int
    size: int
    cables: dict = field(default_factory=dict)  # by port: the far device's name, its port, and the rate

    @property
    def is_switch(self):
        return self.size > 2


class Plan(dict):
    """Devices by name. An adapter's is such as cn7-0, for mlx5_0 of cn7."""

    def switch(self, name, size):
        self[name] = Device(f"MF0;{name}:MQM8700/U1", 0x7CFE900300000000 + 16 * len(self), QUANTUM, size)
        return name

    def adapter(self, host, rail, switch, port):
        self[f"{host}-{rail}"] = Device(f"{host} mlx5_{rail}", 0x98039B0300000000 + 16 * len(self), CONNECTX_6, 1)
        return self.join((f"{host}-{rail}", 1), (switch, port))

    def join(self, one, other, rate="4xHDR"):
        self[one[0]].cables[one[1]], self[other[0]].cables[other[1]] = (*other, rate), (*one, rate)
        return self

    def far(self, name, port=1):
        return self[name].cables[port][:2]

    def unplug(self, name, port=1):
        far_name, far_port, _ = self[name].cables.pop(port)
        del self[far_name].cables[far_port]
        return self

    def set_rate(self, name, port, rate):
        return self.join((name, port), self.far(name, port), rate)

    def swap(self, one, other):
        ends = self.far(*one), self.far(*other)
        return self.join(one, ends[1]).join(other, ends[0])

    def fan_in(self, lower, first_port, level, count, size):
        """New switches, to each of which every one of `lower` gets the same number of cables."""
        known = sum(name.startswith(level) for name in self)
        uppers = [self.switch(f"{level}{known + number + 1}", size) for number in range(count)]
        each = (size - first_port + 1) // count
        for row, name in enumerate(lower):
            for cable in range(each * count):
                self.join((name, first_port + cable), (uppers[cable // each], row * each + cable % each + 1))
        return uppers

    def cabled(self):
        return {name: device for name, device in self.items() if device.cables}

    def lid(self, name):
        return (self[name].guid & 0xFFFFF) // 16 + 1

    def ibnetdiscover(self):
        def node(name):
            return f'"{"SH"[not self[name].is_switch]}-{self[name].guid:016x}"'

        lines = ["#", "# Topology file: generated on Sun Mar  1 12:00:00 2026", "#"]
        for name, device in sorted(self.cabled().items(), key=lambda entry: not entry[1].is_switch):
            kind = "Switch" if device.is_switch else "Ca"
            lines += ["", "vendid=0x2c9", f"devid={device.model:#x}", f"{kind.lower()}guid={device.guid:#x}"]
            ending = f" enhanced port 0 lid {self.lid(name)} lmc 0" * device.is_switch
            lines.append(f'{kind}\t{device.size} {node(name)}\t\t# "{device.description}"{ending}')
            for port, (far, far_port, rate) in sorted(device.cables.items()):
                own = "" if device.is_switch else f"({device.guid + 1:x}) "
                other = "" if self[far].is_switch else f"({self[far].guid + 1:x}) "
                own_lid = "" if device.is_switch else f"lid {self.lid(name)} lmc 0 "
                comment = f'# {own_lid}"{self[far].description}" lid {self.lid(far)} {rate}'
                lines.append(f"[{port}]{own}\t{node(far)}[{far_port}]{other}\t\t{comment}")
        return "\n".join(lines) + "\n"

    def links(self, both_ends):
        for name, device in self.items():
            for port, (far, far_port, rate) in sorted(device.cables.items()):
                if both_ends or (name, port) < (far, far_port):
                    yield (name, port), (far, far_port), rate

    def lst(self, both_ends=True):
        def end(name, port):
            one = self[name]
            guids = " ".join(f"{kind}GUID:{one.guid:016x}" for kind in ("System", "Node", "Port"))
            start = f"{'SW' if one.is_switch else 'CA'} Ports:{one.size:02X} {guids} VenID:000002C9 DevID:{one.model:X}"
            return f"{{ {start} Rev:00000000 {{{one.description}}} LID:{self.lid(name):04X} PN:{port:02X} }}"

        speeds = {"EDR": 25, "HDR": 50}
        return "".join(
            f"{end(*near)} {end(*far)} PHY={rate[:2]} LOG=ACT SPD={speeds[rate[2:]]}\n"
            for near, far, rate in self.links(both_ends)
        )

    def db_csv(self, errors=(), rises=()):
        def guid(name):
            return f"{self[name].guid:#018x}"

        def counts(ends):
            return [f"{guid(near[0])},{near[1]},{900 * (near in ends)},-1" for near, _, _ in self.links(True)]

        widths, speeds = {"1x": 1, "4x": 2}, {"EDR": 516, "HDR": 1024}
        counters = "NodeGUID,PortNumber,SymbolErrorCounter,LinkDownedCounterExt"
        ports = [f"{guid(name)},{guid(name)},0,{self.lid(name)},0,0,0,0" for name in self if self[name].is_switch]
        for (name, port), _, rate in self.links(True):
            ports.append(f"{guid(name)},{guid(name)},{port},{self.lid(name)},4,5,{widths[rate[:2]]},{speeds[rate[2:]]}")
        tables = {
            "NODES": ["NodeDesc,NumPorts,NodeType,NodeGUID,DeviceID"]
            + [
                f'"{one.description}",{one.size},{1 + one.is_switch},{guid(name)},{one.model}'
                for name, one in self.items()
            ],
            "PORTS": ["NodeGuid,PortGuid,PortNum,LID,PortState,PortPhyState, LinkWidthActv,LinkSpeedActv", *ports],
            "LINKS": ["NodeGuid1,PortNum1,NodeGuid2,PortNum2"]
            + [f"{guid(near[0])},{near[1]},{guid(far[0])},{far[1]}" for near, far, _ in self.links(False)],
            "SM_INFO": ["NodeGUID,PortNumber,SmState,Priority", f"{guid('cn1-0')},1,3,14"],
            "PM_INFO": [counters, *counts(errors)],
            "PM_DELTA": [counters, *counts(rises)],
        }
        return "# IBDIAG\n" + "".join(
            f"START_{name}\n" + "\n".join(rows) + f"\nEND_{name}\n\n" for name, rows in tables.items()
        )

    def pm(self, errors=()):
        return "".join(
            f"{'-' * 40}\nPort={port} Lid={self.lid(name):#06x} GUID={self[name].guid:#018x} "
            f"Device={self[name].model} Port Name={name}/U1/P{port}\n{'-' * 40}\n"
            f"symbol_error_counter={900 * ((name, port) in errors):#010x}\nlink_down_counter=NA\n"
            for (name, port), _, _ in self.links(True)
        )


def leaves(plan, count, size, rails=1):
    """Half of each leaf's ports go to hosts, and each rail has leaves of its own."""
    names = [plan.switch(f"leaf{number + 1}", size) for number in range(count)]
    for index, name in enumerate(names):
        for port in range(1, size // 2 + 1):
            plan.adapter(f"cn{index // rails * (size // 2) + port}", index % rails, name, port)
    return names


def two_levels(count=6, spines=3, size=12, rails=1):
    plan = Plan()
    plan.fan_in(leaves(plan, count, size, rails), size // 2 + 1, "spine", spines, size)
    return plan


def three_levels(size=8, pods=4):
    plan, half = Plan(), size // 2
    lowest = leaves(plan, pods * half, size)
    spines = [plan.fan_in(lowest[pod * half : (pod + 1) * half], half + 1, "spine", half, size) for pod in range(pods)]
    for plane in zip(*spines):
        plan.fan_in(plane, half + 1, "core", half, size)
    return plan


def four_rails():
    return two_levels(count=8, spines=6, rails=4)


def torus():
    plan = Plan()
    names = leaves(plan, 16, 8)
    for index, name in enumerate(names):
        plan.join((name, 5), (names[index // 4 * 4 + (index + 1) % 4], 6)).join((name, 7), (names[(index + 4) % 16], 8))
    return plan


def irregular():
    """Two levels, with storage at a spine, a thin leaf, an empty one, unused ports, and some old cards."""
    plan = two_levels(count=6, spines=3, size=18)
    for spine in 1, 2, 3:
        for port in 3 * spine + 7, 3 * spine + 8:
            plan.unplug("leaf5", port)
    plan.adapter("store1", 0, "spine1", 13)
    for port in range(1, 10):
        del plan[plan.far("leaf6", port)[0]], plan["leaf6"].cables[port]
    for name in "cn3-0", "cn12-0":
        plan.set_rate(name, 1, "4xEDR")[name].model = 0x1017
    return plan
