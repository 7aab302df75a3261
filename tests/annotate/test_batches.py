import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lingdrift.annotate.batches import PATIENCE, Batches


class Device:
    def __init__(self, lengths, room, error=None):
        self.lengths, self.room, self.failures = lengths, room, 0
        self.error = error or torch.OutOfMemoryError()

    def __call__(self, batch):
        if sum(self.lengths[index] for index in batch) > self.room:
            self.failures += 1
            raise self.error
        return batch


@given(lengths=st.lists(st.integers(1, 512), max_size=60), room=st.integers(512, 5000))
def test_every_result_comes_back_in_order_however_little_memory_there_is(lengths, room):
    assert Batches(4096).map(lengths, Device(lengths, room)) == list(range(len(lengths)))


def test_batches_grow_back_once_memory_is_free_and_seldom_try_while_it_is_not():
    batches, device = Batches(4096), Device([32] * 128, room=600)
    for _ in range(300):
        batches.map(device.lengths, device)
    assert 256 <= batches.tokens <= 1024 and device.failures < 20
    device.room = 10**6
    for _ in range(300):
        batches.map(device.lengths, device)
    assert batches.tokens == 4096


def test_a_brief_shortage_is_soon_forgotten():
    batches, device = Batches(4096), Device([32] * 128, room=3000)
    batches.map(device.lengths, device)
    assert batches.tokens == 2048
    for _ in range(PATIENCE):
        batches.map([32], device)
    assert batches.tokens == 4096


def test_cublas_running_out_counts_too_and_any_other_error_is_passed_on():
    cublas = Device([9, 9], 10, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"))
    assert Batches(100).map([9, 9], cublas) == [0, 1]
    with pytest.raises(RuntimeError, match="illegal"):
        Batches(100).map([9, 9], Device([9, 9], 10, RuntimeError("CUDA error: an illegal memory access")))
