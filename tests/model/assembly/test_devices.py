import pytest
import torch

from gptwalk.model.assembly import devices
from gptwalk.model.assembly.devices import agrees_with_cpu, pick_device
from gptwalk.model.attention import fused_attention
from gptwalk.model.base.errors import UserError


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have these devices."""

    def having(*names):
        for name in ("cuda", "mps"):
            monkeypatch.setattr(f"torch.{name}.is_available", lambda name=name: name in names)
        pick_device.cache_clear()

    yield having
    pick_device.cache_clear()


def test_a_sound_device_passes_the_check(device):
    assert agrees_with_cpu(torch.device(device))


def _slightly_wrong(*arguments):
    return fused_attention(*arguments) * 1.01


def _not_a_number(*arguments):
    return fused_attention(*arguments) * torch.nan


def _unsupported(*arguments):
    raise RuntimeError("This operator is not implemented for the device.")


@pytest.mark.parametrize("kernel", [_slightly_wrong, _not_a_number, _unsupported])
def test_a_device_with_a_faulty_kernel_fails_the_check(kernel, monkeypatch):
    monkeypatch.setattr(devices, "fused_attention", kernel)
    assert not agrees_with_cpu(torch.device("cpu"))


@pytest.mark.parametrize(
    ("present", "agrees", "chosen"),
    [
        ((), True, "cpu"),
        (("mps",), True, "cpu"),
        (("cuda",), False, "cpu"),
        (("cuda",), True, "cuda"),
    ],
)
def test_auto_takes_only_cuda_and_only_if_it_agrees(present, agrees, chosen, machine, monkeypatch):
    machine(*present)
    monkeypatch.setattr(devices, "agrees_with_cpu", lambda _: agrees)
    assert pick_device("auto").type == chosen
    assert [pick_device(name).type for name in present] == list(present)


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_a_missing_device_is_named_with_the_way_out(name, machine):
    machine()
    with pytest.raises(UserError, match=f"no {name} device. Use --device cpu"):
        pick_device(name)
