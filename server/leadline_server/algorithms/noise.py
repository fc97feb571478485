"""Whether an objective is noisy, judged by its repeats."""

from collections import Counter

AGREEING_REPEATS = 2
FEW_VALUES = 5
DOUBT = 0.02
LIKELIEST_TIE = 0.7
SCORES = frozenset({-1, 0, 0.5, 1})  # of one game


class NoiseEvidence:
    def __init__(self, declared_absent: bool) -> None:
        self._declared_absent = declared_absent
        self._first_value: dict[int, float] = {}
        self._points_by_value: Counter[float] = Counter()
        self._values: frozenset[float] = frozenset()
        self._results = self._agreeing = 0
        self._chance_of_ties = 1.0
        self._differed = False

    @property
    def seen(self) -> bool:
        return self._differed and not self._declared_absent

    @property
    def absent(self) -> bool:
        convinced = self._agreeing >= AGREEING_REPEATS and self._chance_of_ties < DOUBT
        return self._declared_absent or (convinced and not self._differed)

    @property
    def coarse(self) -> bool:
        """Whether results take few values, as wins and losses do. A rare one is then no outlier."""
        return len(self._values) <= min(FEW_VALUES, self._results / 3)

    @property
    def games(self) -> bool:
        """Whether results are wins, draws and losses, which luck alone can repeat."""
        return self._values <= SCORES and not self._declared_absent

    @property
    def streak(self) -> bool:
        """Whether every game has ended alike."""
        return self.games and len(self._values) == 1

    def is_rate(self, target: float) -> bool:
        """Whether results are wins and losses, so that only their mean can be this target."""
        reachable = target.is_integer() or target in self._values
        return self.games and not reachable

    def note(self, point: int, value: float, sem: float | None) -> None:
        self._differed |= bool(sem)
        self._results += 1
        if len(self._values) <= FEW_VALUES:
            self._values |= {value}
        if point not in self._first_value:
            self._first_value[point] = value
            self._points_by_value[value] += 1
        elif self._first_value[point] != value:
            self._differed = True
        else:
            # A win or a loss repeats by chance. A value that other points share proves less.
            game = self._values <= SCORES  # which may tie even where no other point has
            others = self._points_by_value[value] - 1 if game or len(self._values) > 1 else 0
            chance = (others + game) / (len(self._first_value) + game)
            self._chance_of_ties *= min(chance, LIKELIEST_TIE)
            self._agreeing += 1
