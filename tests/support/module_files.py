"""One small module, and ways to load and run it from a file."""

import numpy as np

from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.find import find
from hloeval.programs.load import load
from hloeval.programs.ref import LoadOptions

T = "tensor<4xf32>"
X = np.array([1, 2, 3, 4], np.float32)


def function(name="main", body=f"%0 = stablehlo.add %x, %x : {T}", type_=T, visibility=""):
    return (
        f"func.func {visibility}@{name}(%x: {type_}) -> {type_} {{\n"
        f"  {body}\n  return %0 : {type_}\n}}\n"
    )


def calling(name, callee, visibility=""):
    return function(name, f"%0 = call @{callee}(%x) : ({T}) -> {T}", visibility=visibility)


def module(*functions):
    return "module {\n" + "".join(functions) + "}\n"


SQUARE = f"%0 = stablehlo.multiply %x, %x : {T}"
CLEAN = module(calling("main", "square"), function("square", SQUARE, visibility="private "))


def refs_in(folder, content, name="case.mlir", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return find([str(path)], LoadOptions(**options))


def load_all(folder, content, name="case.mlir", **options):
    refs = refs_in(folder, content, name, **options)
    return [load(ref, options=LoadOptions(**options)) for ref in refs]


def load_one(folder, content, name="case.mlir", **options):
    (subject,) = load_all(folder, content, name, **options)
    return subject


def run(subject, *arrays):
    return [output.tolist() for output in Executable(subject.text)(arrays)]
