"""The import contracts in pyproject.toml refuse what they are meant to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
FORBIDDEN = {
    "core/data/table.py": "rarscope.core.metrics.estimate",
    "core/metrics/qini.py": "rarscope.core.data.table",
    "core/reading/cells.py": "rarscope.core.reading.read",
    "core/text/verdicts.py": "plotly",
    "core/results/deltas.py": "rarscope.core.annotate.seeds",
    "dashboard/charts/style.py": "rarscope.dashboard.content.section",
    "dashboard/content/file.py": "streamlit",
    "dashboard/views/data.py": "rarscope.core.data.cache",
}


def test_every_contract_breaks_on_a_forbidden_import(tmp_path):
    for folder in ("core", "dashboard"):
        shutil.copytree(ROOT / folder, tmp_path / "rarscope" / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file, module in FORBIDDEN.items():
        with (tmp_path / "rarscope" / file).open("a") as source:
            source.write(f"import {module}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", ROOT / "pyproject.toml"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"Contracts: 0 kept, {len(FORBIDDEN)} broken." in result.stdout
