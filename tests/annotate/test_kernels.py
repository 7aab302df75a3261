import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from lingdrift.annotate import int8, kernels
from lingdrift.annotate.layer import Dense

AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("dtype", "compiled", "tolerance"),
    [(torch.bfloat16, torch.cpu._is_avx512_bf16_supported(), 0.02), (torch.float32, AVX512, 0.0005)],
    ids=["bf16", "fp32"],
)
@given(lengths=st.lists(st.integers(1, 70) | st.sampled_from([511, 512]), min_size=1, max_size=4))
def test_the_chosen_kernels_match_torch_at_any_length(dtype, compiled, tolerance, lengths):
    chosen, plain = kernels.choose_kernels(CPU, dtype, 128, 2), kernels.Kernels()
    assert (chosen.name == "avx512") == compiled
    torch.manual_seed(sum(lengths))
    torch.set_num_threads(2)  # an encoder sets it back
    x, packing = torch.randn(sum(lengths) + 3, 384).to(dtype), kernels.Packing(lengths, CPU)
    norm = kernels.Norm(torch.rand(384), torch.randn(384), 1e-5)
    tolerance *= 1 if compiled else 4  # torch rounds between its steps
    for ours, expected in [
        (chosen.attention(x, packing, 2), plain.attention(x.float(), packing, 2)),
        (chosen.gelu(x * 3), plain.gelu((x * 3).float())),
        (chosen.add_norm(x.clone(), x.flip(0), norm), plain.add_norm(x.float().clone(), x.flip(0).float(), norm)),
    ]:
        torch.testing.assert_close(ours.float(), expected, atol=tolerance, rtol=tolerance / 2)


def test_int8_is_used_where_the_cpu_has_vnni_and_not_where_its_sums_would_saturate():
    assert int8.works() == (AVX512 and torch.cpu._is_vnni_supported())
    code = "from lingdrift.annotate import int8; assert not int8.works()"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"}, check=True)


if int8.works():  # on any other CPU there is no such code to run

    @given(rows=st.integers(1, 40), seed=st.integers(0, 1000))
    def test_int8_stays_close_despite_outlying_channels_and_tokens_and_ignores_the_batch(rows, seed):
        torch.manual_seed(seed)
        offsets, scales = torch.zeros(64), torch.ones(64)
        offsets[3], scales[7] = 60, 15
        sample, x = (torch.randn(count, 64) * scales + offsets for count in (300, rows))
        x[0] *= 50
        up, down = (
            Dense(torch.randn(128, 64) / scales / 8, torch.randn(128)),
            Dense(torch.randn(32, 128), torch.ones(32)),
        )
        up.weight[:, 3] /= 60

        def hidden(rows):
            return functional.gelu(functional.linear(rows, *up))

        first = int8.Linear(up, sample)
        both = first.gelu_then(int8.Linear(down, hidden(sample)))
        for step, expected in [(first, functional.linear(x, *up)), (both, functional.linear(hidden(x), *down))]:
            errors = (step(x) - expected).norm(dim=1) / expected.norm(dim=1)
            assert errors[0] < 0.2 and (errors[1:] < 0.05).all()
            assert torch.equal(step(x)[-1:], step(x[-1:]))
