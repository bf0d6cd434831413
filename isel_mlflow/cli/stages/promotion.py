"""Applies the promotion policy to a run's model, moves an alias, and then records the outcome."""

import shlex
from functools import partial

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.models import load_pipeline
from isel_mlflow.artifacts.summary import load_summary
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.report import log_report
from isel_mlflow.model_selection.promotion import PromotionDecision, PromotionPolicy
from isel_mlflow.model_selection.summary import CandidateKind, SelectionSummary
from isel_mlflow.reporting.verdict import format_verdict
from isel_mlflow.tracking import registry, version_records
from isel_mlflow.tracking.champion import load_champion
from isel_mlflow.tracking.links import get_report_url
from isel_mlflow.tracking.markdown import escape_markdown
from isel_mlflow.tracking.models import load_final_model
from isel_mlflow.tracking.state import create_lock

TAGGED_METRICS = ("test_before", "test_after", "test_shipped")
PROMOTED_RUN_TAG = "isel.promoted"


def get_model_name(context: RunContext) -> str:
    """Return `model_name`, or by default a name derived from the table's."""
    model_name = context.config.registry.model_name
    return model_name or registry.get_default_model_name(context.dataset.name)


def promote_model(context: RunContext) -> str:
    """Register the run's model, promote it if the policy allows, and return the outcome text."""
    model_name, summary = get_model_name(context), load_summary(context.artifacts)
    with create_lock("registry"):
        champion = registry.get_aliases(model_name).get(registry.CHAMPION)
        if champion and registry.get_version_run_id(model_name, champion) == context.run.id:
            return _complete_promotion(context, summary, model_name, champion)

        decision = _decide_promotion(context, summary, model_name, champion)
        # A user who may not write to the run fails here, before the registry changes.
        context.run.log_batch(tags={"isel.model_name": model_name})
        registration = _build_registration(context, summary, model_name)
        version = registry.register_version(registration, champion, decision.promoted)
        outcome = _record_decision(context, model_name, version, decision)
    if decision.is_undecidable:
        command = registry.format_alias_command(model_name, version)
        return f"{outcome} To promote it anyway, run: {command}"
    return outcome


def _complete_promotion(
    context: RunContext, summary: SelectionSummary, model_name: str, version: str
) -> str:
    """Record the promotion of the current champion, if a failure left it unrecorded."""
    is_run_tagged = context.run.get_tag(PROMOTED_RUN_TAG) == str(True)
    if not (is_run_tagged and version_records.is_tagged_as_promoted(model_name, version)):
        predecessor = registry.get_previous_champion(model_name, version)
        decision = _decide_promotion(context, summary, model_name, predecessor)
        if decision.promoted:  # otherwise a user has set the alias
            return _record_decision(context, model_name, version, decision)
    return f"Version {version} of {model_name}, from this run, was champion already."


def _decide_promotion(
    context: RunContext, summary: SelectionSummary, model_name: str, champion_version: str | None
) -> PromotionDecision:
    table_config, artifacts = context.config.table, context.artifacts
    split_options = (table_config.test_data, table_config.validation_data, table_config.time)
    policy = PromotionPolicy(
        dataset=context.dataset,
        scoring=context.scoring,
        pos_label=context.pos_label,
        simplicity=context.config.search.simplicity,
        is_random_split=not any(split_options),
        reload_dataset=context.read_input_dataset,
    )
    baseline = None
    if summary.final_model.kind is not CandidateKind.ALL_ROWS and not summary.has_row_limit:
        baseline = load_pipeline(artifacts.get_subdirectory(paths.BASELINE_MODEL_DIRECTORY))
    return policy.decide(
        load_final_model(artifacts).holdout_model.model,
        baseline=baseline,
        champion_version=champion_version,
        load_champion=partial(load_champion, model_name),
    )


def _build_registration(
    context: RunContext, summary: SelectionSummary, model_name: str
) -> registry.ModelRegistration:
    """Describe the version in plain text, since MLflow's list of versions renders no Markdown."""
    run, metrics = context.run, summary.metrics.to_dict()
    tags = {"run_id": run.id, "data_hash": context.dataset.digest, "metric": summary.metric}
    tags |= {name: f"{metrics[name]:.4f}" for name in TAGGED_METRICS if name in metrics}
    lines = format_verdict(summary)
    description = "\n\n".join([*map(escape_markdown, lines), f"Report: {get_report_url(run)}"])
    return registry.ModelRegistration(model_name, summary.model_uri, run.id, tags, description)


def _record_decision(
    context: RunContext, model_name: str, version: str, decision: PromotionDecision
) -> str:
    """Record a decision whose alias has moved, in the version, the run and its report."""
    promoted, run = decision.promoted, context.run
    if promoted:
        headline = f"Promoted: version {version} of {model_name} became champion."
    else:
        headline = f"Not promoted: version {version} of {model_name} was registered as challenger."
    outcome = f"{headline} {decision.reason}"
    record = {"model": model_name, "version": version, "promoted": promoted}
    texts = {"outcome": outcome, "headline": headline, "reason": decision.reason}
    try:
        version_records.record_decision(model_name, version, promoted, decision.reason)
        context.artifacts.write_json(paths.PROMOTION, record | texts)
        run.upload_artifacts(context.artifacts, paths.PROMOTION)
        log_report(context)
        # Last, since `_complete_promotion` reads this tag.
        run.log_batch(tags={PROMOTED_RUN_TAG: promoted, "isel.promotion": outcome})
    except BaseException as error:
        alias = registry.CHAMPION if promoted else registry.CHALLENGER
        error.add_note(
            f"Version {version} of {model_name} has the alias {alias}, but its record is "
            f"incomplete. To complete it: isel promote --run-id {run.id} "
            f"--model-name {shlex.quote(model_name)}"
        )
        raise
    return outcome
