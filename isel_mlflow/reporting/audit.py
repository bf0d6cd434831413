"""The summary text and the HTML report of a label audit."""

from collections import Counter

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.label_audit.dataset_audit import DatasetAudit, stores_group_names
from isel_mlflow.label_audit.results import LabelAudit
from isel_mlflow.reporting import page
from isel_mlflow.reporting.data_notes import format_column_notes, format_row_notes
from isel_mlflow.reporting.page import RunMetadata
from isel_mlflow.reporting.row_table import build_row_table, get_max_listed_rows
from isel_mlflow.schema.features import get_used_features

MAX_SUMMARY_ITEMS = 3  # of confused class pairs, and of groups
LABEL_QUALITY_DECIMALS = 4
COLUMN_ROLES = {
    "label": "choice",
    "finding": "choice",
    "suggested_label": "choice",
    "label_quality": "evidence",
}


def format_audit_notes(dataset: Dataset) -> list[str]:
    """Describe the target, the columns and the rows of `dataset`."""
    validation_count = dataset.validation_row_count
    validation_text = f" and {validation_count:,} validation rows" if validation_count else ""
    kinds = Counter(feature["kind"] for feature in get_used_features(dataset.features))
    lines = [
        f"{dataset.name}: the target is {dataset.target!r} ({len(dataset.classes)} classes); "
        f"{len(dataset.row_metadata) - validation_count:,} labelled rows{validation_text}; "
        f"features: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}.",
        *format_column_notes(dataset),
    ]
    if stores_group_names(dataset):
        lines.append(
            "The errors are counted by group, so the groups' names are stored too. "
            f"To keep them out, also pass {dataset.roles['group']!r} to --ignore."
        )
    return [*lines, *format_row_notes(dataset)]


def format_audit_summary(dataset: Dataset, result: DatasetAudit) -> list[str]:
    """Return the command's output: the counts, then where the label errors concentrate."""
    lines = _format_counts(dataset, result)
    if not (rules := result.audit.summarize_rules()).empty:
        lines.append("The wrong labels concentrate where:")
        lines += [
            f"  {rule.rule}: {rule.estimated_wrong_share:.0%} wrong "
            f"({rule.flagged:,} of {rule.rows:,} rows flagged)"
            for rule in rules.itertuples()
        ]
    if result.audit.issues.is_flagged.any():
        lines.append(_format_confused_pairs(result.audit))
        if result.groups is not None:
            groups = [
                f"{row.group} {row.estimated_wrong_share:.0%} of {row.rows:,} rows"
                for row in result.groups.head(MAX_SUMMARY_ITEMS).itertuples()
            ]
            lines.append(f"Most wrong labels by {dataset.roles['group']}: {'; '.join(groups)}.")
    return [*lines, "These findings are model-labelled: check a row before you change it."]


def render_audit_report(run: RunMetadata, dataset: Dataset, result: DatasetAudit) -> bytes:
    """Return the audit's HTML page."""
    audit = result.audit
    rows = result.rows.drop(index=dataset.superseded_rows.index)
    findings = rows["mislabelled"].map({True: "mislabelled", False: "not flagged"})
    rows = rows.assign(finding=findings.mask(audit.labels.is_reviewed, "reviewed"))
    listed_rows = rows.nsmallest(get_max_listed_rows(dataset), "label_quality")
    listed_rows = listed_rows.round({"label_quality": LABEL_QUALITY_DECIMALS})
    return page.render_page(
        "audit.html.j2",
        run=run,
        dataset=dataset,
        notes=format_audit_notes(dataset),
        summary_lines=_format_counts(dataset, result),
        rules=audit.summarize_rules(),
        groups=result.groups,
        classes=audit.summarize_classes(),
        pairs=audit.summarize_confused_pairs(),
        row_table=build_row_table(dataset, listed_rows, COLUMN_ROLES, len(rows)),
    )


def _format_counts(dataset: Dataset, result: DatasetAudit) -> list[str]:
    is_flagged, labels = result.rows["mislabelled"], result.audit.labels
    adverb = "still " if labels.is_reviewed.any() else ""
    lines = [
        f"Flagged {is_flagged.sum():,} of {len(is_flagged):,} labels as mislabelled.",
        f"An estimated {result.estimated_error_rate:.1%} of all labels are {adverb}wrong.",
    ]
    if is_flagged.any():
        lines.append(f"The expected precision of the flags is {result.expected_precision:.0%}.")
    if labels.is_reviewed.any():
        lines.append(
            f"Of the {labels.is_reviewed.sum():,} reviewed labels, "
            f"{labels.is_corrected.sum():,} were corrected."
        )
    if len(superseded_ids := dataset.superseded_rows.index):
        lines.append(
            f"{len(superseded_ids):,} rows are also in validation_data, and the "
            f"{is_flagged.loc[superseded_ids].sum():,} with another label there are flagged. "
            "The other results omit these rows."
        )
    return [*lines, _describe_validation_evidence(dataset, result.audit)]


def _describe_validation_evidence(dataset: Dataset, audit: LabelAudit) -> str:
    if not dataset.validation_row_count:
        return "Finding errors that depend on the features requires --validation-data."
    subject = f"The {dataset.validation_row_count:,} validation rows"
    if audit.issues.has_systematic_errors:
        return f"{subject} reveal systematic errors in the labels, which these estimates include."
    return f"{subject} reveal no systematic errors, though they may miss those of a small segment."


def _format_confused_pairs(audit: LabelAudit) -> str:
    pairs = [
        f"{pair.flagged:,} labelled “{pair.label}” look like “{pair.suggested_label}”"
        for pair in audit.summarize_confused_pairs().head(MAX_SUMMARY_ITEMS).itertuples()
    ]
    return f"Most confused: {'; '.join(pairs)}."
