"""Compare the run time of refit evaluation on one and two cores, including process startup."""

import time

from scale import generate_dataset
from sklearn.ensemble import RandomForestClassifier

from isel_mlflow import InstanceSelector

ROW_COUNT = 2000
WARM_UP_ROW_COUNT = 100

X, y = generate_dataset("small")
X, y = X[:ROW_COUNT], y[:ROW_COUNT]
InstanceSelector().fit(X[:WARM_UP_ROW_COUNT], y[:WARM_UP_ROW_COUNT])  # imports the libraries
seconds = {}
for n_jobs in (2, 1):
    start_time = time.perf_counter()
    selector = InstanceSelector(RandomForestClassifier(), n_jobs=n_jobs).fit(X, y)
    seconds[n_jobs] = time.perf_counter() - start_time
    print(f"n_jobs={n_jobs}: {seconds[n_jobs]:.1f} s, {len(selector.columns_)} columns")
print(f"{seconds[1] / seconds[2]:.2f} times as fast")
