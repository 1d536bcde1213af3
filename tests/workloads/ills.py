"""Parses one document after another and keeps their trees, which no collection can free. The control keeps none."""
import ast
import inspect
import sys

source = inspect.getsource(inspect)
trees = []
for _ in range(25):
    trees.append([[node, vars(node)] for node in ast.walk(ast.parse(source))] if sys.argv[2:] == [] else len(source))
