"""How the learning rate moves, when the development loss is checked, and when training stops."""

import math
from dataclasses import dataclass

CHECKS, STEPS_A_CHECK = 10, 100
"""The most checks. On real text one costs as much as dozens of steps, so short runs get fewer."""


def schedule_for(
    steps: int | None, steps_a_pass: int, *, real_text: bool
) -> "Budgeted | UntilFlat":
    if steps is None:
        return UntilFlat(steps_a_pass)
    checks = min(math.ceil(steps / STEPS_A_CHECK), CHECKS) if real_text else CHECKS
    return Budgeted(steps, checks)


@dataclass
class Budgeted:
    """A set number of steps: a warm-up, a plateau, and a linear fall over the last two fifths."""

    total: int
    checks: int

    def factor(self, step: int) -> float:
        rising = step / (0.05 * self.total)
        falling = (self.total + 1 - step) / (0.4 * self.total)
        return min(rising, 1, falling)

    def checks_at(self, step: int) -> bool:
        due_before = (step - 1) * self.checks // self.total
        return step * self.checks // self.total > due_before

    def goes_on(self, step: int, gain: float) -> bool:
        return step < self.total


@dataclass
class UntilFlat:
    """A check after each pass. The rate drops whenever one gains little, and the third is last."""

    steps_a_pass: int
    total: None = None
    drops: int = 0

    WARM_UP, LONGEST_PASS = 50, 2000
    LITTLE = 0.01
    """A gain in development loss, in nats a word."""
    DROP, MOST_DROPS = 0.3, 3

    def factor(self, step: int) -> float:
        return min(step / self.WARM_UP, 1) * math.pow(self.DROP, self.drops)

    def checks_at(self, step: int) -> bool:
        return step % min(max(self.steps_a_pass, self.WARM_UP), self.LONGEST_PASS) == 0

    def goes_on(self, step: int, gain: float) -> bool:
        if gain < self.LITTLE:
            self.drops += 1
        return self.drops < self.MOST_DROPS
