"""Works in a multiprocessing pool, and prints the pid of every process.

usage: pool.py START_METHOD
"""
import multiprocessing
import os
import sys

from churn import churn

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    pool = context.Pool(3)
    pool.map(churn, [2_000] * 6)
    print(os.getpid(), *(worker.pid for worker in context.active_children()))
    pool.close()
    pool.join()
