"""How the time and the peak memory of PDIBaggingClassifier().fit grow with the rows."""

import resource
import time

from sklearn.datasets import make_classification

import deapx

seconds = {}
for rows in (1_000, 10_000, 100_000):  # the first also compiles
    X, y = make_classification(rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    started = time.process_time()
    deapx.PDIBaggingClassifier(random_state=0).fit(X, y)
    seconds[rows] = time.process_time() - started
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"10,000 x 20: {seconds[10_000]:.2f} s; 100,000 x 20: {seconds[100_000]:.2f} s")
print(f"Ten times the rows: {seconds[100_000] / seconds[10_000]:.1f}x the time; peak {peak:.0f} MB")
