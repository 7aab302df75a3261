import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from lingdrift.annotate import int8, native
from lingdrift.annotate.layer import Dense

VARIANTS = [variant for variant in native.VARIANTS if variant.dtype == torch.float32 and variant.runs_here()]
on_each_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)


@pytest.fixture(scope="module", params=[int8.NativeLinear, int8.VnniLinear])
def kind(request):
    """On a CPU without VNNI, exact arithmetic stands in for oneDNN's product."""
    with pytest.MonkeyPatch.context() as patch:
        if not int8.has_vnni():
            patch.setattr(int8, "_onednn_product", lambda w, steps: lambda x: (x.float() @ w.T) * steps)
        yield request.param


@on_each_variant
@given(rows=st.integers(1, 140), width=st.sampled_from([64, 256, 384]), seed=st.integers(0, 1000))
def test_int8_stays_close_despite_outlying_channels_and_tokens_and_ignores_the_batch(kind, variant, rows, width, seed):
    torch.manual_seed(seed)
    offsets, scales = torch.zeros(width), torch.ones(width)
    offsets[3], scales[7] = 60, 15
    sample, x = (torch.randn(count, width) * scales + offsets for count in (300, rows))
    x[0] *= 50
    up = Dense(torch.randn(2 * width, width) / scales / width**0.5, torch.randn(2 * width))
    down = Dense(torch.randn(32, 2 * width), torch.ones(32))
    up.weight[:, 3] /= 60

    def hidden(rows):
        return functional.gelu(functional.linear(rows, *up))

    first = kind(up, sample, variant)
    both = first.gelu_then(kind(down, hidden(sample), variant))
    for step, expected in [(first, functional.linear(x, *up)), (both, functional.linear(hidden(x), *down))]:
        errors = (step(x) - expected).norm(dim=1) / expected.norm(dim=1)
        assert errors[0] < 0.2 and (errors[1:] < 0.05).all()
        assert torch.equal(step(x)[-1:], step(x[-1:]))


@on_each_variant
@given(seed=st.integers(0, 1000), offset=st.sampled_from([0, 1, -1, 100]))
def test_no_bytes_can_overflow_our_own_product(variant, seed, offset):
    torch.manual_seed(seed)
    dense = Dense(torch.randn(64, 96) + offset, torch.zeros(64))
    linear = int8.NativeLinear(dense, torch.randn(50, 96), variant)
    levels = linear._levels.transpose(1, 2).reshape(64, 96).float()
    worst = 255 * torch.cat([levels > 0, levels < 0]).to(torch.uint8)  # for each output, in each direction
    found = linear._times(int8._Quantised(worst, torch.tensor([0.0, 1.0]).repeat(128, 1)))
    expected = worst.float() @ levels.T * linear._scales[:, 0, 0].flatten() + linear._bias
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-2)


@on_each_variant
def test_any_number_of_threads_gives_the_same_bits(variant):
    torch.manual_seed(0)
    x, dense, before = torch.randn(201, 384), Dense(torch.randn(384, 384), torch.randn(384)), torch.get_num_threads()
    linear, results = int8.NativeLinear(dense, x, variant), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(linear.gelu_then(linear)(x))
    torch.set_num_threads(before)
    assert torch.equal(*results)


def test_onednns_product_is_used_only_where_its_sums_are_seen_not_to_saturate(monkeypatch):
    told = int8.has_vnni()
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)  # as in an older torch
    assert int8.has_vnni.__wrapped__() == told
    monkeypatch.setattr(torch.ops.onednn, "qlinear_prepack", lambda: None)  # as if the private call had changed
    assert not int8.has_vnni.__wrapped__()
