"""Prints how ibdoctor compares with its peers. Arguments name the benchmarks to run; the default is all."""

import functools
import sys
from contextlib import ExitStack

import cluster
from ratio import Ratio, times_in


def check(lab):
    ours, ucx_info, devinfo = times_in(lab().n1, "ibdoctor check", "ucx_info -d", "ibv_devinfo")
    yield Ratio("check / ucx_info -d", ours, ucx_info, 1.0)
    yield Ratio("check / ibv_devinfo", ours, devinfo, 2.0, binding=False)


# Each yields ratios. `lab()` boots the guests when first called, so one that runs on the host needs none.
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in [check]}


def main(names: list[str]) -> int:
    if set(names) - set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {', '.join(BENCHMARKS)}")
    missed = False
    with ExitStack() as stack:
        lab = functools.cache(lambda: stack.enter_context(cluster.lab()))
        for name in names or BENCHMARKS:
            for ratio in BENCHMARKS[name](lab):
                print(ratio, flush=True)
                missed |= ratio.binding and not ratio.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
