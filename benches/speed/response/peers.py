"""Times a Python package's 2PL on binary.csv, and prints the CPU seconds of the fit, and with its errors and scores.

The fit is timed on its second call, when anything that is compiled on first use has been.
"""

import sys
import time

import numpy as np

answers = np.loadtxt("binary.csv", delimiter=",", skiprows=1, dtype=int)
if sys.argv[1] == "theta-irt":
    import theta

    theta.fit(answers, "2PL")
    start = time.process_time()
    model = theta.fit(answers, "2PL")
    fitted = time.process_time()
    model.standard_errors(answers)
    model.score(answers, method="EAP")
else:
    import mirt

    mirt.fit_mirt(answers[:200], model="2PL")
    start = time.process_time()
    model = mirt.fit_mirt(answers, model="2PL")
    fitted = time.process_time()
    mirt.fscores(model, answers, method="EAP")
print(fitted - start, time.process_time() - start)
