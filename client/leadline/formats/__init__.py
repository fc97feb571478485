"""The files that users bring and take away: studies, sweeps, Optuna's storages and CSV."""
