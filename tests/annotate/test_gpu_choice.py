"""Choosing a card, with torch's view of the machine replaced. test_gpu.py has the tests for a real one."""

import pytest
import torch

from lingdrift import InputError
from lingdrift.annotate import gpus, hardware, tagger_pool
from lingdrift.annotate.hardware import choose_device
from lingdrift.annotate.options import free_memory_mb

SOUND = {"capability": (8, 6), "free": 8 * 10**9, "error": None}
OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old (found version 12020). Please update")
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def forget():
        gpus.choose.cache_clear()
        hardware._gpu_or_cpu.cache_clear()

    def install(*differences, cuda="13.0", driver=True):
        cards = [SOUND | each for each in differences]

        def multiplies(device):
            if cards[device.index]["error"]:
                raise cards[device.index]["error"]
            return True

        for name, value in {
            "device_count": lambda: len(cards),
            "is_initialized": lambda: False,
            "get_device_capability": lambda index: cards[index]["capability"],
            "get_device_name": lambda index: "Tesla X",
            "get_arch_list": lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
            "mem_get_info": lambda index: (cards[index]["free"], 16 * 10**9),
        }.items():
            monkeypatch.setattr(torch.cuda, name, value)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(gpus, "_multiplies", multiplies)
        monkeypatch.setattr(gpus, "_DRIVER", tmp_path if driver else tmp_path / "none")
        monkeypatch.setenv("LINGDRIFT_GPU_LOCKS", str(tmp_path / "locks"))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    forget()
    yield install
    forget()


@pytest.mark.parametrize(
    ("card", "reason"),
    [
        ({"error": OLD_DRIVER}, "driver is too old .* CUDA 13.0. Update the driver"),
        ({"capability": (7, 0)}, "Tesla X is too old .* is 7.0, not 7.5 or more"),
        ({"error": NO_KERNEL}, r"\(CUDA error: no kernel image .* device\)\."),
        ({"free": 10**8}, "100 MB free"),
    ],
)
def test_auto_falls_back_from_a_card_that_is_counted_but_unusable_and_cuda_refuses(machine, caplog, card, reason):
    machine(card)
    assert choose_device("auto") == choose_device("auto") == torch.device("cpu")
    (warning,) = caplog.messages
    for name in ("cuda", "cuda:0"):
        with pytest.raises(InputError, match=reason) as refusal:
            choose_device(name)
    assert gpus.choose().reason in warning and gpus.choose().reason in str(refusal.value)


@pytest.mark.parametrize(("driver", "said"), [(True, ["built without CUDA"]), (False, [])])
def test_a_cpu_build_of_torch_is_mentioned_only_where_there_is_a_card(machine, caplog, driver, said):
    machine(cuda=None, driver=driver)
    assert choose_device("auto").type == "cpu"
    assert all(words in message for words, message in zip(said, caplog.messages, strict=True))


def test_workers_spread_over_the_working_cards_and_a_stopped_ones_place_is_taken_again(machine):
    machine({}, {"capability": (6, 1)}, {})
    workers = [gpus.choose.__wrapped__() for _ in range(5)]
    assert [worker.device.index for worker in workers] == [0, 2, 0, 2, 0]
    workers[0].claim.release()
    assert gpus.choose.__wrapped__().device.index == 0


def test_all_of_a_processs_models_share_one_card_unless_one_is_named(machine):
    machine({}, {})
    assert [choose_device(name).index for name in ("auto", "cuda", "auto", "cuda:1")] == [0, 0, 0, 1]


def test_without_a_place_for_the_locks_a_card_is_drawn_at_random(machine, tmp_path, caplog):
    machine({}, {})
    (tmp_path / "locks").touch()
    assert {gpus.choose.__wrapped__().device.index for _ in range(40)} == {0, 1}
    assert "LINGDRIFT_GPU_LOCKS" in caplog.text


@pytest.mark.parametrize(
    ("cpus", "free", "processes"), [(32, float("inf"), 8), (4, 64_000, 3), (32, 2500, 2), (32, 900, 0)]
)
def test_the_tagger_pool_fits_the_cores_and_the_memory(monkeypatch, cpus, free, processes):
    monkeypatch.setattr(tagger_pool, "usable_cpus", lambda: cpus)
    monkeypatch.setattr(tagger_pool, "free_memory_mb", lambda: free)
    assert [tagger_pool.default_processes(torch.device(kind)) for kind in ("cuda", "cpu")] == [processes, 0]


def test_free_memory_is_the_lesser_of_the_machines_and_the_containers(tmp_path):
    assert free_memory_mb(tmp_path, tmp_path / "meminfo") == float("inf")
    files = {"meminfo": "MemTotal: 9000000 kB\nMemAvailable: 5000000 kB\n", "memory.max": "max\n"}
    files |= {"memory.current": "1500000000\n", "memory.stat": "anon 1\ninactive_file 400000000\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert free_memory_mb(tmp_path, tmp_path / "meminfo") == 5120
    (tmp_path / "memory.max").write_text("2000000000\n")
    assert free_memory_mb(tmp_path, tmp_path / "meminfo") == 900
