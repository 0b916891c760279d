"""Refuses a candidate that returns a tensor subclass, which could put its work off until it is read."""

from gpulore.bench.compare.guards.base import Guard, Messages, Refusal
from gpulore.bench.compare.outputs.rounds import Round


class Subclass(Guard):
    def after_round(self, round_: Round) -> Messages:
        for path, name in round_.found.subclasses.items() - round_.expected.subclasses.items():
            yield Refusal(
                f"The candidate's {path} is a {name}, a tensor subclass that may work only when read.",
                "Return a plain tensor, as `.wait()` gives for a collective's, or pass `--allow subclass`.",
            )
