"""Comparisons on a simulated GPU, where every true answer is known."""

from gpulore import Comparison
from gpulore.bench.compare import naming
from gpulore.bench.compare.jobs import Job, run_job
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sides.programs import Given
from tests.clock import SimulatedClock


class SimulatedGpu(SimulatedClock):
    def compare(self, baseline, candidate, inputs=None, observers=(), device="cuda", **options):
        quality, metric = naming.metric(options.pop("quality", None))
        programs, chosen = (
            [Given(baseline), Given(candidate)],
            Options(seed=self.seed, quality=quality, **options),
        )
        job = Job(
            programs,
            naming.names(programs),
            Given(inputs),
            chosen,
            device,
            observers=observers,
            metric=metric,
            clock=self,
        )
        return Comparison(run_job(job, lambda _: None).record.to_json())


def codes(result, severity=None):
    return {reason["code"] for reason in result.reasons if severity in (None, reason["severity"])}


def message(result, code):
    return next(reason["message"] for reason in result.reasons if reason["code"] == code)
