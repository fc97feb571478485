"""The largest input that the service takes. docs/http.md lists these."""

CALLS_IN_HAND = 2_000  # by one process
BODY_BYTES = 16 * 2**20
NESTING = 8  # of one choice
PARAMETERS = 500
CHOICES = 2_000  # in a whole space
CHOICE_LENGTH = 4_000  # characters of JSON
BATCH = 1_000
ADDED_TRIALS = 10_000
PAGE = 10_000
METRICS = 200
NAME_LENGTH = 200
MESSAGE_LENGTH = 10_000
COUNT = 2**31 - 1  # trial numbers, steps and budgets
EXACT_INTEGER = 2**53  # beyond this, many JSON readers round
OBJECTIVES = 4
CONSTRAINTS = 100
METRIC_LIMITS = 8  # constraints on metrics, each of which takes a fit
CONSTRAINT_LENGTH = 2_000
SOURCES = 8  # of a warm start
ATTRIBUTES_LENGTH = 1_000_000  # characters of JSON
