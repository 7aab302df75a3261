import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lingdrift.annotate import hardware, kernels, layer, native
from lingdrift.annotate.architectures import Shape

CAPABILITY = torch.backends.cpu.get_cpu_capability()
CPU = torch.device("cpu")
# With AVX-512 every variant can be tested: bf16, where the CPU lacks it, through an emulation.
TESTABLE = {"AVX512": native.VARIANTS, "AVX2": native.VARIANTS[-1:]}.get(CAPABILITY, ())


@pytest.fixture(scope="module", params=[*TESTABLE, None], ids=lambda variant: variant.name if variant else "torch")
def tested(request, tmp_path_factory):
    """Some kernels, and their number format."""
    variant = request.param
    with pytest.MonkeyPatch.context() as patch:
        if variant and variant.name == "bf16" and not variant.runs_here():
            built = tmp_path_factory.mktemp("emulated") / "bf16.so"
            emulation, source = Path(__file__).with_name("emulated_bf16.h"), Path(native.__file__).with_name("bf16.c")
            flags = ["-O2", "-fopenmp", "-shared", "-fPIC", "-include", emulation]
            subprocess.run(["cc", *flags, source, "-o", built], check=True)
            library = ctypes.CDLL(built)
            patch.setattr(native, "_library", lambda: library)
        yield (kernels.NativeKernels(variant), variant.dtype) if variant else (kernels.Kernels(), torch.float32)


@given(
    lengths=st.lists(st.integers(1, 70) | st.sampled_from([511, 512]), min_size=1, max_size=3),
    heads=st.sampled_from([2, 4]),
)
def test_kernels_match_the_formulas_at_any_length_and_either_size_of_head(tested, lengths, heads):
    ours, dtype = tested
    torch.manual_seed(sum(lengths))
    x, norm = torch.randn(sum(lengths) + 3, 384).to(dtype), kernels.Norm(torch.rand(384), torch.randn(384), 1e-5)
    exact, attended = x.float(), []
    for sequence in exact[:-3].split(lengths):
        query, key, value = sequence.view(len(sequence), 3, heads, -1).permute(1, 2, 0, 3)
        attended.append(((query @ key.mT).softmax(-1) @ value).transpose(0, 1).flatten(1))
    tolerance = 0.02 if dtype == torch.bfloat16 else 0.0005
    for found, expected in [
        (ours.attention(x, kernels.Packing(lengths, CPU), heads), torch.cat([*attended, torch.zeros(3, 128)])),
        (ours.gelu(x * 3), torch.nn.functional.gelu((x * 3).float())),
        (
            ours.add_norm(x.clone(), x.flip(0), norm),
            torch.layer_norm(exact + exact.flip(0), [384], norm.gain, norm.bias, norm.epsilon),
        ),
    ]:
        torch.testing.assert_close(found.float(), expected, atol=tolerance, rtol=tolerance / 2)


def test_the_widest_kernels_that_the_cpu_has_are_chosen_for_shapes_that_they_take():
    def chosen(*shape):
        return kernels.choose_kernels(CPU, torch.float32, Shape(*shape)).name

    assert chosen(384, 12, 1536) == chosen(768, 12, 3072) == (CAPABILITY.lower() if TESTABLE else "torch")
    assert chosen(312, 12, 1200) == chosen(384, 24, 1536) == chosen(384, 12, 1000) == "torch"


@pytest.mark.slow
def test_holding_torch_to_avx2_holds_our_kernels_too():
    code = f"""if True:
        import torch
        from lingdrift.annotate import hardware, int8, native
        assert [each.name for each in native.VARIANTS if each.runs_here()] == ["avx2"] * {bool(TESTABLE)}
        assert not {bool(TESTABLE)} or (int8.works() and not int8.has_vnni() and not hardware.cpu_has_bf16())
    """
    held = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"} if TESTABLE else {}
    subprocess.run([sys.executable, "-c", code], env=os.environ | held, check=True)


def test_kernels_compiled_from_another_version_are_not_called(monkeypatch, caplog):
    monkeypatch.setattr(native, "_INTERFACE_VERSION", 0)
    assert native._library.__wrapped__() is None
    assert "Install lingdrift again" in caplog.text


@pytest.mark.parametrize("changed", ["_reorder_linear_weight", "_linear_pointwise"])
def test_products_go_on_if_torch_changes_a_private_call(monkeypatch, changed):
    monkeypatch.setattr(torch.ops.mkldnn, changed, lambda: None)
    monkeypatch.setattr(layer, "_onednn_works", layer._onednn_works.__wrapped__)
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert layer.linear(torch.ones(2, 3), torch.ones(2))(torch.ones(1, 3)).tolist() == [[4, 4]]
    assert not (TESTABLE and hardware.cpu_has_bf16())


def test_flash_attention_is_not_trusted_where_it_does_not_run():
    assert not kernels._flash_works(CPU, torch.bfloat16, 384, 12)


def test_for_another_processor_the_sources_compile_to_a_library_that_offers_nothing(tmp_path, monkeypatch):
    sources, built = sorted(Path(native.__file__).parent.glob("*.c")), tmp_path / "kernels.so"
    subprocess.run(["cc", "-U__x86_64__", "-Wall", "-Werror", "-shared", "-fPIC", *sources, "-o", built], check=True)
    monkeypatch.setattr(native, "_library", lambda: ctypes.CDLL(built))
    assert native._library().interface_version() == native._INTERFACE_VERSION
    assert not any(variant.runs_here() for variant in native.VARIANTS)
    assert hardware.choose_dtype("auto", CPU, quantised=True).is_floating_point
