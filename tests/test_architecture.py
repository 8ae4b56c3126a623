import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tfssl
from tfssl.__main__ import VERBS

ROOT = Path(tfssl.__file__).parent
ORDER = [
    *("conventions", "errors", "files", "runtime", "settings", "geometry", "audio", "scoring", "simulation", "display"),
    *("layers", "data", "models", "inference", "training", "adaptation", "cli"),
]


@pytest.mark.parametrize("part", ORDER)
def test_imports_run_one_way(part):
    for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                    assert name[0] != "tfssl" or name[1] in ORDER[: ORDER.index(part) + 1], f"{path} imports {name}"


def test_every_module_has_a_place():
    names = {path.stem for path in ROOT.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert names - {"__init__", "__main__"} <= {*ORDER, *VERBS}


def test_tensorflow_loads_neither_on_import_nor_for_help():
    script = f"""
import importlib, sys
from tfssl.cli import command
for verb in map(importlib.import_module, {[f"tfssl.{verb}" for verb in VERBS]}):
    assert command.run(verb.__doc__, verb.define, verb.main, ["--help"]) == 0
    assert command.run(verb.__doc__, verb.define, verb.main, ["--no_such_flag"]) == 1
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
