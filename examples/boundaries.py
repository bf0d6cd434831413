"""Plot decision boundaries before and after selection, with outliers, overlap and a minority."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.base import clone
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector

rng = np.random.default_rng(0)
COLOURS = ["#1f6fb2", "#d9822b"]


def make_gaussian_classes(
    class_sizes: tuple[int, int], distance: float, outlier_count: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    y = np.repeat([0, 1], class_sizes)
    X = rng.normal(size=(len(y), 2)) + distance * y[:, None]
    X[:outlier_count] = rng.normal([9, -5], 1, (outlier_count, 2))
    return X, y


cases = {
    "Outliers": (
        make_gaussian_classes((200, 200), 1.8, outlier_count=14),
        GaussianNB(),
        "accuracy",
    ),
    "Overlap": (
        make_gaussian_classes((200, 200), 1.3),
        DecisionTreeClassifier(random_state=0),
        "accuracy",
    ),
    "A minority": (
        make_gaussian_classes((460, 40), 1.0),
        LogisticRegression(),
        "balanced_accuracy",
    ),
}
figure, axes = plt.subplots(
    2, 3, figsize=(11, 6.5), layout="constrained", sharex="col", sharey="col"
)
for case_axes, (title, ((X, y), classifier, scoring)) in zip(axes.T, cases.items(), strict=True):
    selected_indices = InstanceSelector(classifier, scoring).fit(X, y).sample_indices_
    for axis, row_indices in zip(case_axes, (np.arange(len(y)), selected_indices), strict=True):
        model = clone(classifier).fit(X[row_indices], y[row_indices])
        DecisionBoundaryDisplay.from_estimator(
            model,
            X,
            ax=axis,
            response_method="predict",
            grid_resolution=300,
            cmap=ListedColormap(COLOURS),
            alpha=0.15,
        )
        axis.scatter(*np.delete(X, row_indices, axis=0).T, s=8, color="#bbbbbb", marker="x", lw=0.6)
        axis.scatter(*X[row_indices].T, s=10, c=np.array(COLOURS)[y[row_indices]])
        axis.set(
            title=f"{title}: {type(classifier).__name__}\non {len(row_indices)} of {len(y)} rows",
            xticks=[],
            yticks=[],
        )
figure.savefig("boundaries.png", dpi=90)
print("Wrote boundaries.png")
