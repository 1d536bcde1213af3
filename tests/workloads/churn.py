"""Makes cyclic garbage between two calls of gc.collect(), and prints CPython's own counts as JSON.

usage: churn.py ROUNDS [KEPT]
"""
import gc
import json
import sys


class Order:
    def __init__(self, number: int) -> None:
        self.lines = [{"order": self, "item": f"item {number}-{line}"} for line in range(3)]


def counts() -> list:
    return [generation["collections"] for generation in gc.get_stats()]


def churn(rounds: int, kept: int = 20_000) -> None:
    recent = [None] * kept
    for number in range(rounds):
        recent[number % len(recent)] = Order(number)


if __name__ == "__main__":
    gc.collect()
    before = counts()
    churn(*map(int, sys.argv[1:]))
    gc.disable()
    after = counts()
    gc.collect()
    print(json.dumps({"before": before, "after": after}))
