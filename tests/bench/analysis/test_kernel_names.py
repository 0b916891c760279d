import pytest

from gpulore.bench.analysis.kernel_names import full_names, is_named_by, short_name, short_names
from gpulore.support.render import to_html
from gpulore.support.report import Report


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("void at::native::(anonymous namespace)::norm<float>(int)", "norm<float>(int)"),
        ("void at::<unnamed>::norm<float>(int)", "norm<float>(int)"),
        ("void unnamed>::norm<float>(int)", "norm<float>(int)"),
        ("void each<(int)128, void at::impl<float>>(void *)", "each<128, impl<float>>(void *)"),
        ("void each<void, void (*)(int)>()", "each<void, void (*)(int)>()"),
        ("k" * 61, "k" * 59 + "…"),
    ],
)
def test_a_name_keeps_what_tells_kernels_apart(name, shown):
    assert short_name(name) == shown


EACH = "void vectorized_elementwise_kernel<4, at::native::CUDAFunctor{}<float>, Array<char*, {}>>(int)"


def test_names_that_begin_alike_stay_apart_and_still_name_their_kernel():
    names = [EACH.format("_add", 3), EACH.format("_mul", 3), EACH.format("_mul", 2), "gemm"]
    short = short_names(names, 36)
    assert short[names[0]] == "vectorized_e…CUDAFunctor_add<float>…"
    for name, label in short.items():
        assert len(label) <= 36
        assert [other for other in names if is_named_by(label, other)] == [name]


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [
        ("void {}::bar()", "{}::bar()"),
        ("void at::{}::detail::bar<std::array<int>>()", "{}::bar<array<int>>()"),
        ("void at::each<(int)4, at::{}::Add>()", "each<4, {}::Add>()"),
        ("void at::" + "k" * 40 + "<at::{}::Add>()", "k" * 12 + "…{}::Add>()"),
    ],
)
def test_names_that_differ_only_in_a_namespace_keep_that_one(pattern, shown):
    names = [pattern.format(space) for space in ("ns1", "ns2")]
    short = short_names(names, 36)
    assert list(short.values()) == [shown.format("ns1"), shown.format("ns2")]
    for name, label in short.items():
        assert [other for other in names if is_named_by(label, other)] == [name]


def test_namespaces_that_swap_places_are_kept():
    names = ["k<a::X, b::X>", "k<b::X, a::X>"]
    assert list(short_names(names).values()) == names


def test_names_that_cannot_be_told_apart_are_numbered_and_spelt_out_on_the_page():
    short = short_names(["k`a`", "void k`a`"])
    assert list(short.values()) == ["k`a` (1)", "k`a` (2)"]
    assert "<td>k`a` (2)</td><td>void k`a`</td>" in to_html(Report("Title", full_names(short)))
