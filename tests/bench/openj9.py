#!/usr/bin/python3
"""What gctap adds to each pause of an OpenJ9, beside what -Xverbosegclog adds. It is measured as in stalls.py."""
import argparse
import contextlib
from pathlib import Path

import stalls
from jvms import DEFAULT, FIVE, PRODUCTION, running
from pairs import BUILD, in_turns, median

LOG = "-Xverbosegclog"
CASES = {"bare": ((), ()), "bare again": ((), ()), "production": (PRODUCTION, ()), "default": (DEFAULT, ()),
         "five": (FIVE, ()), LOG: ((), (f"{LOG}:gc.xml",))}
POLICIES = {"gencon": ("-Xms64m", "-Xmx64m", "-Xmn4m"), "balanced": ("-Xms64m", "-Xmx64m", "-Xmn4m")}


def launch(home, policy, turns):
    java = home / "bin/java", f"-Xgcpolicy:{policy}", *POLICIES[policy], "-cp", BUILD / "workloads"
    with contextlib.ExitStack() as stack:
        meters = {name: stalls.stall_of_allocation(stack.enter_context(
            running(*prefix, *stalls.ONE_CPU, *java, "-Dcom.ibm.tools.attach.enable=no", *flags, "Stalls")))
            for name, (prefix, flags) in CASES.items()}
        warm = in_turns(turns + turns // 4, **meters)[-turns:]
    return {name: median(warm, name, None if name == "bare" else "bare") for name in CASES}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="of the JVM")
    parser.add_argument("policies", nargs="*", default=list(POLICIES))
    parser.add_argument("--launches", type=int, default=11)
    options = parser.parse_intermixed_args()
    for policy in options.policies:
        launches = [launch(options.home.resolve(), policy, 24) for _ in range(options.launches)]
        stalls.report(f"Local pauses of {policy}, on one CPU", launches,
                      {(name, LOG): 1 for name in ("production", "default", "five")})


if __name__ == "__main__":
    main()
