"""Run in the peers' environment: print the seconds EconML takes for the QINI curve of every detector."""

import sys
import time

import numpy as np
from econml.validate.utils import calc_uplift

delta, *detectors = np.load(sys.argv[1])
percentiles = np.linspace(5, 95, 50)
calc_uplift(detectors[0], detectors[0], delta, percentiles, "toc", n_bootstrap=10)
started = time.perf_counter()
for scores in detectors:
    calc_uplift(scores, scores, delta, percentiles, "qini", n_bootstrap=1000)
print(time.perf_counter() - started)
