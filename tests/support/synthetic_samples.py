"""Timings drawn from a model of a machine, so that tests of the statistics need no clock."""

import numpy as np

from hloeval.evaluator.timing.plan import Replica, Run

REPLICA_SECONDS = 0.25


class Machine:
    """Each compilation has a speed of its own; samples jitter, and some are interrupted."""

    def __init__(self, seed, compilation_noise=0.012, interruptions=0.05, samples=16):
        self.rng = np.random.default_rng(seed)
        self.compilation_noise, self.interruptions = compilation_noise, interruptions
        self.samples = samples

    def run(self, seconds, compile_seconds=0.1):
        own = seconds * self.rng.lognormal(0, self.compilation_noise)
        samples = own * self.rng.lognormal(0, 0.02, self.samples)
        samples *= np.where(self.rng.random(self.samples) < self.interruptions, 3, 1)
        return Run(tuple(samples.tolist()), compile_seconds * self.rng.lognormal(0, 0.03), 1024)

    def sample(self, plan, slowdown=1.0, compile_slowdown=1.0):
        replicas = []
        while not plan.is_done(replicas, REPLICA_SECONDS * len(replicas)):
            candidate = self.run(1e-3 * slowdown, 0.1 * compile_slowdown)
            replicas.append(Replica(self.run(1e-3), candidate))
        return replicas
