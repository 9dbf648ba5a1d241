"""Print the accuracy study as Markdown tables."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.study import (
    assumptions,
    bias,
    claims,
    conditions,
    coverage,
    defaults,
    learning,
    planning,
    real,
    staging,
    transfer,
    vectors,
)


def main() -> None:
    sections: dict[str, Callable[[], list[str]]] = {
        "verdicts": defaults.report_verdicts,
        "leader": defaults.report_leader,
        "prediction": defaults.report_prediction,
        "auc": defaults.report_auc,
        "target": defaults.report_target,
        "bias": bias.report,
        "coverage": coverage.report,
        "scores": assumptions.report_scores,
        "checks": assumptions.report_checks,
        "clusters": assumptions.report_clusters,
        "claims": claims.report,
        "plan": planning.report,
        "staging": staging.report,
        "planner": staging.report_planner,
        "conditions": lambda: conditions.report(options.real_data),
        "learning": lambda: learning.report(options.real_data),
        "vectors": vectors.report,
        "transfer": transfer.report,
        "real": lambda: real.report(options.real_data),
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.study", description=__doc__)
    parser.add_argument("--only", action="append", choices=sections, help="run this section alone; repeatable")
    parser.add_argument(
        "--real-data",
        type=Path,
        default=os.environ.get("RARSCOPE_REAL_DATA") or None,
        help="the folder holding tables/ and expected.json (default: $RARSCOPE_REAL_DATA)",
    )
    options = parser.parse_args()
    for name in options.only or sections:
        started = time.process_time()
        print(*sections[name](), sep="\n\n", end="\n\n", flush=True)
        print(f"{name}: {time.process_time() - started:.0f} s of processor time", file=sys.stderr)


if __name__ == "__main__":
    main()
