import io
import json

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, simulate


@pytest.mark.parametrize("extra", [0, 50])
def test_the_json_that_is_written_is_the_summary(extra):
    probes = pd.DataFrame(np.random.default_rng(0).random((80, extra))).add_prefix("probe_")
    analysis, file = analyze(simulate(rows=80, k=4).join(probes)), io.StringIO()
    selection = analysis.select("delta", 0.25)
    analysis.write_json(file, selection)
    written, detectors = json.loads(file.getvalue()), len(analysis.detectors)
    assert written == analysis.to_dict(selection)
    assert len(written["comparisons"]) == detectors * (detectors - 1) / 2
