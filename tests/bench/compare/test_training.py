"""What a training step changes is reset between the checks, wherever the side keeps it."""

import torch

import gpulore


class Wrapping(torch.optim.Optimizer):
    def __init__(self, inner):
        super().__init__(inner.param_groups, {})
        self.inner = inner

    def step(self):
        self.inner.step()


def training(shape=64, wrap=lambda optimizer: optimizer, momentum=0):
    weight = torch.nn.Parameter(torch.linspace(1, 2, 64).reshape(shape))
    optimizer = wrap(torch.optim.SGD([weight], lr=0.1, momentum=momentum))

    def step(x):
        optimizer.zero_grad()
        (loss := (weight.flatten() * x).square().sum()).backward()
        optimizer.step()
        return loss.detach()

    return step


def verdict(baseline, candidate):
    return gpulore.compare(baseline, candidate, lambda: torch.randn(64), device="cpu", budget=0.02).verdict


def test_an_optimizer_inside_another_is_reset_too(one_thread):
    assert verdict(training(momentum=0.9), training(wrap=Wrapping, momentum=0.9)) != "invalid"


def test_weights_that_only_the_candidate_trains_are_reset(one_thread):
    assert verdict(training(), training(shape=(8, 8))) != "invalid"
