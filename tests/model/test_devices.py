import pytest
import torch

from gptwalk.model import devices
from gptwalk.model.attention import fused_attention
from gptwalk.model.devices import agrees_with_cpu, pick_device
from gptwalk.model.errors import UserError


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have these devices."""

    def having(*names):
        for name in ("cuda", "mps"):
            monkeypatch.setattr(f"torch.{name}.is_available", lambda name=name: name in names)
        monkeypatch.setattr("torch.backends.mps.is_available", lambda: "mps" in names)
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


@pytest.mark.parametrize(("agrees", "chosen"), [(True, "mps"), (False, "cpu")])
def test_auto_takes_apples_device_only_if_it_passes_the_check(agrees, chosen, machine, monkeypatch):
    machine("mps")
    monkeypatch.setattr(devices, "agrees_with_cpu", lambda device: device.type != "mps" or agrees)
    assert pick_device("auto").type == chosen
    assert pick_device("mps").type == "mps"


@pytest.mark.parametrize(("present", "chosen"), [((), "cpu"), (("cuda", "mps"), "cuda")])
def test_auto_prefers_cuda_and_falls_back_on_the_cpu(present, chosen, machine):
    machine(*present)
    assert pick_device("auto").type == chosen


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_a_missing_device_is_named_with_the_way_out(name, machine):
    machine()
    with pytest.raises(UserError, match=f"no {name} device. Use --device cpu"):
        pick_device(name)
