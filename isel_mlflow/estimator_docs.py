"""The docstring sections that `InstanceSelector` and `SelectedClassifier` share."""

import inspect
import textwrap

from isel_mlflow.config import TUNABLE_OPTIONS, Option, SearchConfig

INDENT = "    "
LINE_WIDTH = 88

PARAMETERS = """\
estimator : str, classifier or Pipeline, default="naive_bayes"
    A preset name, a scikit-learn classifier, or a Pipeline that ends in a classifier. The presets
    are "naive_bayes", "logistic_regression", "decision_tree", "nearest_neighbours" and "xgboost",
    and accept raw features. A Pipeline's transformers are fitted once, on all rows.
scoring : str, array-like or callable, default="auto"
    A metric name, a cost matrix (true class by predicted class), or a scorer. "auto" is class
    balance accuracy if one class has over 85% of the rows, and otherwise accuracy.
classifier_params : dict, default=None
    Hyperparameters of a preset, such as ``{{"max_depth": 4}}``. A grid search can also set
    one as ``classifier_params__max_depth``.
text : str or list of str, default=None
    Names of free-text features, which a preset encodes as TF-IDF weights.
teacher : classifier or Pipeline, default=None
    The black-box model whose predictions guide the selection. It receives ``X`` without
    preprocessing. None is an ensemble of several base learners.
protect : label or list of labels, default=None
    Classes whose rows are all selected.
pos_label : label, default=None
    The class that a two-class metric scores. None is 1 or True for 0/1 and boolean labels, and
    otherwise the rarer class.
max_leaves : int, default=None
    The maximum number of leaves, if the classifier is a decision tree. It also limits the baseline.
{search_options}
cv : int, splitter or list of splits, default=None
    The teacher's cross-validation folds. None is 5 stratified folds, or 3 from 3,000 rows.
random_state : int, RandomState or None, default=0
    The random seed. It also seeds an estimator whose own ``random_state`` is None.
n_jobs : int, default=1
    The number of CPU cores; -1 uses all. The result does not depend on it.
scheduler : str, default=None
    The address of a Dask scheduler that runs the parallel tasks.
verbose : int or bool, default=0
    If positive, ``fit`` shows a progress bar on stderr."""

ATTRIBUTES = """\
sample_indices_ : ndarray of int
    The indices of the selected rows of ``X``, in ascending order.
validation_indices_ : ndarray of int
    The indices of the selected rows of ``X_val``; empty without validation rows.
sample_weight_ : ndarray or None
    The weights of all selected rows, if ``fit`` received ``sample_weight``. A validation row
    has the mean weight.
rows_ : DataFrame
    Diagnostics of each row of ``X``, with its index, computed on first access. Access it before
    copying or saving the estimator, because a saved estimator does not contain the rows.
kept_all_reason_ : str or None
    The reason for selecting all rows; None if a subset was selected.
cap_cost_ : float or None
    With ``max_rows``, the validation score of all rows minus that of the selected rows, which
    is negative if they score better. Otherwise None.
columns_ : DataFrame
    Every column (candidate subset) that was evaluated.
duals_ : DataFrame
    The duals (prices of the rows) of every solution of the search's linear program.
failures_ : list of str
    The error message of each fit that failed on a subset.
features_ : list of dict or None
    The schema that a preset inferred for each feature.
classes_ : ndarray
    The class labels.
n_features_in_ : int
    The number of features seen in ``fit``.
feature_names_in_ : ndarray of str
    The names of the features seen in ``fit``, if ``X`` has string column names."""

FIT_PARAMETERS = """\
X : data frame, array or sparse matrix
    The training rows, or any input that the Pipeline accepts. A data frame may come from
    pandas, Polars or Arrow.
y : array-like of shape (n_rows,)
    The class labels.
sample_weight : array-like of shape (n_rows,), default=None
    Row weights for the classifier and the objective. Rows with weight 0 are excluded.
groups : array-like of shape (n_rows,), default=None
    Group identifiers. The rows of a group are always in the same fold of ``cv``.
X_val : data frame, array or sparse matrix, default=None
    Validation rows: at least 10 correctly labelled rows from the population that the model will
    serve, in the format of ``X``. They correct the teacher, and are candidates for selection.
y_val : array-like of shape (n_validation_rows,), default=None
    The labels of ``X_val``.
**fit_params : dict
    Passed to the classifier's ``fit``. Values with one entry per row are indexed with ``X``."""


def fill_docstrings[EstimatorClass: type](estimator_class: EstimatorClass) -> EstimatorClass:
    """Substitute the shared sections into the docstrings of a class and its methods."""
    search_options = "\n".join(_format_option(option) for option in SearchConfig.get_options())
    sections = {
        "{parameters}": PARAMETERS.format(search_options=search_options),
        "{attributes}": ATTRIBUTES,
        "{fit_parameters}": FIT_PARAMETERS,
    }
    methods = filter(inspect.isfunction, vars(estimator_class).values())
    for documented_object in (estimator_class, *methods):
        if documented_object.__doc__:
            docstring = inspect.cleandoc(documented_object.__doc__)
            for placeholder, section in sections.items():
                docstring = docstring.replace(placeholder, section)
            documented_object.__doc__ = docstring
    return estimator_class


def _format_option(option: Option) -> str:
    """Return the numpydoc parameter entry of `option`."""
    default = option.default
    description = option.description
    if option.name in TUNABLE_OPTIONS:
        default = None
        default_description = option.default_description or repr(option.default)
        description += f" None is {default_description}. Tuning may choose another value."
    elif option.default_description:
        description += f" None is {option.default_description}."
    body = textwrap.fill(description, LINE_WIDTH, initial_indent=INDENT, subsequent_indent=INDENT)
    return f"{option.name} : {option.value_type.expected}, default={default!r}\n{body}"
