#!/usr/bin/env python3
"""Works the lab by hand. All but `up` and `shell` need LAB, the folder that `up` prints."""

import argparse
import sys

import cluster
import shell


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("up", help="boot a cluster and leave it running")
    actions.add_parser("down", help="shut it down")
    actions.add_parser("install", help="copy the executable into it again")
    actions.add_parser("shell", help="open a shell on n1; without LAB, on a new and broken cluster")
    for name in "user", "root":
        action = actions.add_parser(name, help=f"run a shell line in a guest as {name}")
        action.add_argument("guest", choices=["n1", "n2"])
        action.add_argument("line")
    options = parser.parse_args()

    if options.action == "up":
        print(f"export LAB={cluster.started(keep=True).state}")
    elif options.action == "down":
        cluster.attached().shut_down()
    elif options.action == "install":
        cluster.attached().install()
    elif options.action == "shell":
        shell.visit()
    else:
        done = getattr(cluster.attached(), options.guest).user(options.line, login=options.action == "user")
        sys.stdout.write(done.stdout)
        sys.stderr.write(done.stderr)
        return done.status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, OSError) as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
