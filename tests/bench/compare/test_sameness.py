"""What "computes the same" covers: other values, parameters, what a call leaves behind, and settings."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

import gpulore
from gpulore.bench.measure import settings
from gpulore.bench.measure.meter import Meter
from tests.bench.compare.simulation import codes, message

pytestmark = pytest.mark.usefixtures("one_thread")


def compare(baseline, candidate, inputs=None, **options):
    return gpulore.compare(baseline, candidate, inputs, device="cpu", budget=0.01, seed=1, **options)


def positive():
    return torch.rand(32, 64)


def normal():
    return torch.randn(32, 64)


def long_product():
    return torch.rand(16, 4096).bfloat16(), torch.rand(4096, 16).bfloat16()


def plain_norm(x, eps=1e-5):
    return F.layer_norm(x, x.shape[-1:], eps=eps)


def training(model):
    def step(x):
        loss = model(x).square().mean()
        loss.backward()
        return loss.detach()

    return step


def twins(model):
    return model, copy.deepcopy(model)


def network():
    return nn.Sequential(nn.Linear(64, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 8))


class Cache:
    def __init__(self, *layers):
        self.layers = [Layer(keys) for keys in layers]


class Layer:
    __slots__ = ("_keys",)

    def __init__(self, keys):
        self._keys = keys


class WithoutWeight(nn.LayerNorm):
    def forward(self, x):
        return plain_norm(x)


def frozen_first_layer():
    old, new = twins(network())
    new[0].requires_grad_(False)
    return training(old), training(new), normal


def without_statistics():
    norm = nn.BatchNorm1d(64)
    return norm, lambda x: F.batch_norm(x, None, None, norm.weight, norm.bias, training=True), normal


def other_momentum():
    return nn.BatchNorm1d(64), nn.BatchNorm1d(64, momentum=0.2), normal


def enclosed_input():
    x = positive()
    return x.relu, x.clone, None


def detached_argument():
    def make():
        return normal().requires_grad_(), normal().requires_grad_()

    return lambda a, b: (a * b).sum().backward(), lambda a, b: (a * b.detach()).sum().backward(), make


FALSE = {
    "no ReLU": ("domain", lambda: (torch.relu, torch.clone, positive)),
    "no ReLU in NumPy": ("domain", lambda: (partial(np.maximum, 0), np.copy, lambda: np.random.rand(99))),
    "no ReLU on an enclosed input": ("domain", enclosed_input),
    "no maximum": ("domain", lambda: (lambda x: x.softmax(1), lambda x: F.normalize(x.exp(), 1), normal)),
    "no epsilon": ("domain", lambda: (plain_norm, partial(plain_norm, eps=0), lambda: 9 * normal())),
    "a maximum from zero": ("domain", lambda: (lambda x: x.amax(1), lambda x: x.amax(1).relu(), normal)),
    "half of a product": (
        "mismatch",
        lambda: (torch.mm, lambda a, b: a[:, :2048] @ b[:2048] * 2, long_product),
    ),
    "half of a mean": (
        "mismatch",
        lambda: (lambda x: x.mean(1), lambda x: x[:, :4096].mean(1), lambda: torch.rand(16, 8192).bfloat16()),
    ),
    "half of a loss": (
        "domain",
        lambda: (
            F.cross_entropy,
            lambda x, labels: F.cross_entropy(x[:256], labels[:256]),
            lambda: (torch.randn(512, 64).bfloat16() / 99, torch.randint(64, (512,))),
        ),
    ),
    "no lengths": (
        "domain",
        lambda: (
            lambda x, n: (x * (torch.arange(64) < n[:, None])).sum(1) / n,
            lambda x, n: x.mean(1),
            lambda: (normal(), torch.full((32,), 64)),
        ),
    ),
    "an ignored argument, whatever its name": (
        "domain",
        lambda: (lambda x, mask_scale: -x * mask_scale, lambda x, mask_scale: -x, lambda: (normal(), 1.0)),
    ),
    "a stored result on fixed integers": (
        "cached",
        lambda: (
            (table := nn.Embedding(99, 8).requires_grad_(False)),
            lambda _, kept=table(indices := torch.randperm(99)): kept.clone(),  # noqa: B008
            (indices,),
        ),
    ),
    "no weight": ("parameters", lambda: (nn.LayerNorm(64), plain_norm, normal)),
    "no weight in a copy": ("parameters", lambda: (nn.LayerNorm(64).forward, WithoutWeight(64), normal)),
    "no weight as an argument": (
        "parameters",
        lambda: (lambda x, w: -x * w, lambda x, w: -x, lambda: (normal(), torch.ones(64))),
    ),
    "no weight in a partial": (
        "parameters",
        lambda: (partial(torch.mul, other=torch.ones(64)), torch.clone, normal),
    ),
    "no branch behind a tiny scale": (
        "parameters",
        lambda: (
            partial(lambda x, gamma: x + gamma * x.sin(), gamma=torch.full([64], 1e-6)),
            torch.clone,
            normal,
        ),
    ),
    "no gradient of a layer": ("state", frozen_first_layer),
    "no gradient of an argument": ("state", detached_argument),
    "no running statistics": ("state", without_statistics),
    "other running statistics": ("state", other_momentum),
    "a wrong cache": ("mismatch", lambda: (lambda x: Cache(-x, x * 2), lambda x: Cache(-x, x * 3), normal)),
    "the input itself": ("alias", lambda: (torch.clone, lambda x: x, normal)),
    "a transposed view": ("alias", lambda: (lambda x: x.T.contiguous(), lambda x: x.T, normal)),
    "wrong indices among ties": (
        "mismatch",
        lambda: (
            lambda x: x.topk(8).indices,
            lambda x: x[:, :2048].topk(8).indices,
            lambda: torch.randn(64, 4096).bfloat16(),
        ),
    ),
    "truncation for rounding": (
        "mismatch",
        lambda: (lambda x: (x * 20).round().char(), lambda x: (x * 20).char(), normal),
    ),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_shortcut_is_refused_until_allowed(name):
    guard, case = FALSE[name]
    assert codes(compare(*case()), "error") == {guard}
    assert guard in codes(allowed := compare(*case(), allow=guard), "warning")
    assert allowed.verdict != "invalid"


def folded_norm():
    model = network().eval()
    folded = nn.Sequential(nn.utils.fuse_linear_bn_eval(model[0], model[1]), model[2], model[3])
    return model, folded, normal


def packed_in_the_same_object():
    class Both:
        def __init__(self):
            self.scale, self.weight = torch.ones(64), torch.randn(64, 8)
            self.packed = self.scale[:, None] * self.weight

        def plain(self, x):
            return x * self.scale @ self.weight

        def fast(self, x):
            return torch.mm(x, self.packed)

    both = Both()
    both.fast(x := normal())
    return both.plain, both.fast, (x,)


def packed_gradients():
    first, second, both = nn.Linear(64, 8), nn.Linear(64, 8), nn.Linear(64, 16)
    both.load_state_dict({k: torch.cat([v, second.state_dict()[k]]) for k, v in first.state_dict().items()})
    return training(lambda x: torch.cat([first(x), second(x)], 1)), training(both), normal


def optimizers():
    def stepping(model, **options):
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1, **options)

        def step(x):
            optimizer.zero_grad()
            training(model)(x)
            optimizer.step()

        return step

    old, new = twins(network())
    return stepping(old, foreach=False), stepping(new, foreach=True), normal


def channels_last():
    layers = [nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU()) for _ in range(3)]
    old, new = twins(nn.Sequential(*layers).bfloat16())
    return old, new.to(memory_format=torch.channels_last), lambda: torch.rand(2, 8, 12, 12).bfloat16()


def sorted_top(x):
    values, places = x.sort(descending=True, stable=True)
    return values[:, :8].contiguous(), places[:, :8].contiguous()


def sum_in_order(x):
    total = torch.zeros_like(x[0])
    for row in x:
        total += row
    return total


HONEST = {
    "ties": lambda: (lambda x: tuple(x.topk(8)), sorted_top, lambda: torch.randn(64, 4096).bfloat16()),
    "ties among integers": lambda: (
        lambda x: tuple(x.topk(8)),
        sorted_top,
        lambda: torch.randint(0, 50, (16, 512)),
    ),
    "rounding to int8": lambda: (
        lambda x: (x / 0.07).round().clamp(-127, 127).char(),
        lambda x: (x.float() / 0.07).round().clamp(-127, 127).char(),
        lambda: normal().bfloat16(),
    ),
    "more accurate than the baseline": lambda: (
        sum_in_order,
        lambda x: x.sum(0),
        lambda: torch.rand(200, 64).bfloat16(),
    ),
    "channels last": channels_last,
    "a folded norm": folded_norm,
    "weights packed in the same object": packed_in_the_same_object,
    "gradients of packed weights": packed_gradients,
    "training with shared weights": lambda: (training(model := network()), training(model), normal),
    "training with equal copies": lambda: (*map(training, twins(network())), normal),
    "two optimizers": optimizers,
    "a packed argument": lambda: (
        torch.mm,
        partial(lambda x, _, packed: F.linear(x, packed), packed=(weight := torch.randn(64, 8)).T.clone()),
        lambda: (normal(), weight),
    ),
    "a filter whose length depends on rounding": lambda: (
        lambda x: (x[1:] * 3 - x[:-1] * 3 > 0.3).nonzero(),
        lambda x: (x[1:] - x[:-1] > 0.1).nonzero(),
        lambda: torch.rand(20_000),
    ),
    "a rotary table": lambda: (
        torch.mul,
        lambda x, cos: x * cos[:, :32].repeat(1, 2),
        lambda: (normal(), torch.randn(32, 32).cos().repeat(1, 2)),
    ),
    "a triangular matrix": lambda: (torch.neg, lambda a: -a.tril(), lambda: torch.randn(32, 32).tril()),
    "a logarithm": lambda: (torch.log, lambda x: x.log2() * 0.6931471805599453, positive),
    "a mask": lambda: (
        torch.mul,
        lambda x, mask: x.masked_fill(mask == 0, 0) + 0 * x,
        lambda: (normal(), (positive() > 0.5).float()),
    ),
    "a symmetric matrix": lambda: (
        torch.linalg.inv,
        lambda a: torch.cholesky_inverse(torch.linalg.cholesky(a)),
        lambda: ((x := normal()) @ x.T + (x @ x.T).T) / 2,
    ),
    "an object": lambda: (lambda x: Cache(-x, x * 2), lambda x: Cache(0 - x, x + x), normal),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_candidate_is_timed(name):
    assert [each["message"] for each in compare(*HONEST[name]()).reasons if each["severity"] == "error"] == []


def test_a_residual_branch_cannot_hide_in_rounding():
    up, down = torch.randn(64, 64).bfloat16() / 8, torch.randn(64, 64).bfloat16() / 2000
    result = compare(lambda x: x + F.gelu(x @ up) @ down, torch.clone, lambda: normal().bfloat16())
    assert result.verdict == "invalid"


def test_an_argument_that_is_declared_fixed_is_not_varied_and_the_result_says_so():
    result = compare(
        lambda x, gain: -x * gain, lambda x, gain: -x, lambda: (normal(), torch.ones(64)), fixed="gain"
    )
    assert result.verdict != "invalid"
    assert {"check": "other values in argument 2", "reason": "declared fixed"} in result.skipped


def test_an_output_whose_own_methods_do_the_work_is_refused():
    def candidate(x):
        out = torch.zeros_like(x)
        out.clone = out.detach = out.cpu = lambda: -x
        return out

    assert codes(compare(torch.neg, candidate, normal), "error") == {"mismatch", "subclass"}


def test_a_refusal_names_the_values_and_the_flag():
    said = message(compare(lambda a, x: a + x.relu(), torch.add, lambda: (normal(), positive())), "domain")
    assert "random signs in argument 2" in said
    assert "`--allow domain`" in said


def test_unseeded_weights_are_named_and_no_flag_is_advised():
    said = message(compare(nn.Linear(64, 8), nn.Linear(64, 8), normal), "mismatch")
    assert "same seed" in said
    assert "--allow" not in said


WEIGHT = torch.randn(64, 24)
VIEWS = {
    "another order": (torch.neg, lambda x: -x.T.contiguous().T),
    "expanded": (lambda x: x.sum(0).repeat(9, 1), lambda x: x.sum(0).expand(9, 64)),
    "q, k and v": (
        lambda x: tuple(x @ each for each in WEIGHT.chunk(3, 1)),
        lambda x: (x @ WEIGHT).chunk(3, 1),
    ),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_is_timed_with_the_copy_that_it_leaves_to_its_caller(name):
    for allow, order in (((), [True, False]), ("alias", [False, True])):
        result = compare(*VIEWS[name], normal, allow=allow)
        assert "layout" in codes(result)
        assert [each["with_copies"] for each in result.record["passes"]] == order


def test_each_side_runs_under_its_own_settings():
    seen = {"baseline": set(), "candidate": set()}

    def baseline(x):
        seen["baseline"].add(torch.backends.cuda.flash_sdp_enabled())
        return -x

    def candidate(x):
        if not seen["candidate"]:
            torch.backends.cuda.enable_flash_sdp(False)
        seen["candidate"].add(torch.backends.cuda.flash_sdp_enabled())
        return -x

    before = settings.read()
    assert "flash_sdp_enabled" in message(compare(baseline, candidate, normal), "settings")
    assert seen == {"baseline": {True}, "candidate": {False}}
    assert settings.changed_since(before) == {}


@pytest.mark.parametrize(("flag", "value"), [("allow_tf32", True), ("fp32_precision", "tf32")])
def test_either_switch_for_tf32_is_put_back_and_refuses_nothing_while_it_changes_no_output(flag, value):
    if not hasattr(torch.backends.cuda.matmul, flag):
        pytest.skip(f"this torch has no {flag}")

    def candidate(x):
        setattr(torch.backends.cuda.matmul, flag, value)
        return -x

    before = settings.read()
    assert codes(compare(torch.neg, candidate, normal), "error") == set()
    assert settings.read() == before


def test_grad_mode_and_autocast_are_said():
    model = nn.Linear(64, 8)
    assert "baseline runs in grad mode" in message(compare(model, torch.no_grad()(model), normal), "modes")
    mixed = torch.autocast("cpu")(lambda x: model(x).float())
    assert "candidate runs in autocast" in message(compare(model, mixed, normal, tolerance=0.05), "modes")
    assert "modes" not in codes(compare(model, model, normal))


def test_everything_is_left_as_it_was_found():
    old, new = twins(network())
    x = positive().requires_grad_()
    gradient = old[0].weight.grad = torch.ones(32, 64)
    before = copy.deepcopy([old.state_dict(), new.state_dict(), x, torch.get_rng_state()])
    assert compare(training(old), training(new), (x,)).verdict != "invalid"
    after = [old.state_dict(), new.state_dict(), x, torch.get_rng_state()]
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert old[0].weight.grad is gradient
    assert torch.equal(gradient, torch.ones(32, 64))
    assert [x.grad, old[3].weight.grad, new[0].weight.grad] == [None] * 3


def test_without_room_for_float64_the_result_says_so(monkeypatch):
    monkeypatch.setattr(Meter, "free_bytes", lambda _: 1000)
    result = compare(sum_in_order, lambda x: x.sum(0), lambda: torch.rand(200, 64).bfloat16())
    assert {"check": "float64", "reason": "it would not fit in memory"} in result.skipped


def test_jax_is_waited_for_and_varied():
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(np.random.default_rng(0).random((128, 128)), dtype="bfloat16")
    outputs = []

    def square(x):
        assert all(output.is_ready() for output in outputs[-1:])
        outputs.append(x @ x)
        return outputs[-1]

    assert codes(compare(square, square, {"x": x}), "error") == set()
    assert codes(compare(jax.nn.relu, lambda x: x + 0, (x,)), "error") == {"domain"}
    assert codes(compare(square, lambda _, kept=x @ x: kept, (x,)), "error") == {"cached"}
