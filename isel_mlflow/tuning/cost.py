"""The duration of a study, estimated before any library is imported or any row is read."""

SECONDS_PER_TRIAL = 1.0  # on a small table, at effort=1


def estimate_tuning_seconds(trial_count: int, effort: float) -> float:
    """Return a low estimate of the time that `trial_count` trials take on one core."""
    return SECONDS_PER_TRIAL * trial_count * effort
