"""Leadline: hyperparameter tuning as a service."""

from .best import Best, Expected, FrontPoint, Gain, Observed, Recommended
from .client import Client
from .errors import (
    ApiError,
    AuthenticationError,
    ConflictError,
    InvalidInputError,
    LeadlineError,
    NoResultsError,
    NotFoundError,
    Pruned,
    StudyDone,
    StudyMismatchWarning,
    TooManyFailuresError,
    UnavailableError,
    WaitTimeoutError,
)
from .in_process import local
from .space import Categorical, Float, Int, Ordinal
from .study import Study
from .trial import Trial

__version__ = "0.2.12"
__all__ = [
    "ApiError",
    "AuthenticationError",
    "Best",
    "Categorical",
    "Client",
    "ConflictError",
    "Expected",
    "Float",
    "FrontPoint",
    "Gain",
    "Int",
    "InvalidInputError",
    "LeadlineError",
    "NoResultsError",
    "NotFoundError",
    "Observed",
    "Ordinal",
    "Pruned",
    "Recommended",
    "Study",
    "StudyDone",
    "StudyMismatchWarning",
    "TooManyFailuresError",
    "Trial",
    "UnavailableError",
    "WaitTimeoutError",
    "local",
]
