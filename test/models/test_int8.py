"""8-bit products, on this CPU and on one without VNNI."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from oracles import relative_error
from tiny_models import FAMILIES

from frameblend_ros.models.linear import Int8Linear, SpreadInt8Linear, has_avx512, int8_available

pytestmark = pytest.mark.skipif(not int8_available(), reason="this CPU has no int8 kernel")
ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@pytest.mark.parametrize("width", [63, 64, 192])
@pytest.mark.parametrize("kind", [Int8Linear, SpreadInt8Linear])
def test_the_largest_products_do_not_overflow(kind, width):
    torch.manual_seed(width)
    weight = torch.randn(32, width).sign()
    x = torch.cat([weight, weight.clamp(min=0)])
    assert relative_error(kind(weight, None)(x), x @ weight.T) < 0.025


@pytest.mark.parametrize("floor", [None, -0.171])
def test_arms_signed_inputs_and_late_scales_give_the_same_product(monkeypatch, floor):
    torch.manual_seed(0)
    x = torch.nn.functional.gelu(torch.randn(20, 128))
    weight, bias = torch.randn(64, 128) * torch.rand(64, 1), torch.randn(64)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert relative_error(Int8Linear(weight, bias, floor)(x.clone()), x @ weight.T + bias) < 0.025


def test_one_huge_activation_does_not_shift_the_many_near_zero():
    torch.manual_seed(0)
    x = torch.nn.functional.gelu(torch.randn(20, 3072) - 5)
    x[:, 7] = 300
    weight = torch.rand(64, 3072) / 10
    assert relative_error(Int8Linear(weight, None, -0.171)(x.clone()), x @ weight.T) < 0.05


def test_huge_channels_leave_the_others_their_precision():
    torch.manual_seed(0)
    x = torch.randn(20, 256)
    weight = torch.randn(64, 256)
    x[:, 7] *= 100
    weight[:, 7] /= 100
    plain, spread = (kind(weight, None)(x) for kind in (Int8Linear, SpreadInt8Linear))
    assert relative_error(spread, x @ weight.T) < relative_error(plain, x @ weight.T) / 2


@pytest.mark.parametrize("width", [7, 63, 64, 576])
@pytest.mark.parametrize("vnni", [False, has_avx512("vnni")], ids=["simsimd", "this CPU's"])
def test_one_token_gets_the_product_its_bias_and_its_residual(monkeypatch, vnni, width):
    monkeypatch.setattr("frameblend_ros.models.linear.has_avx512", lambda _: vnni)
    torch.manual_seed(width)
    weight, bias = torch.randn(33, width).sign(), torch.randn(33) * width**0.5
    x, residual = weight[:1], torch.randn(1, 33) * width**0.5
    y = SpreadInt8Linear(weight, bias).one_token(x.numpy(), residual.numpy())
    assert relative_error(torch.from_numpy(y), x @ weight.T + bias + residual) < 0.025


@pytest.mark.parametrize("family", FAMILIES)
def test_decoding_token_by_token_follows_float32_where_layers_differ(make_engine, family):
    def logits(dtype):
        memory = make_engine(family, dtype=dtype, scene_index="none").memory
        context, decoder = memory.context, memory.backbone.decoder
        generator = torch.Generator().manual_seed(0)
        for layer in range(len(decoder.layers)):
            context.video(layer, 3 + 5 * layer).normal_(generator=generator)
            context.arrange(layer, torch.arange(3 + 5 * layer)[:, None])
        context.extend(decoder.embed([5, 6, 7]))
        return torch.stack([context.extend(decoder.embed([token])) for token in range(8, 20)])

    assert relative_error(logits("int8"), logits("float32")) < 0.04


@pytest.mark.real_model
@pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() != "AVX512", reason="the other tests already run so"
)
def test_the_same_bounds_hold_with_only_avx2():
    """The libraries choose their instructions once, so this takes a process of its own."""
    real = Path(__file__).parents[1] / "engine/test_real_model.py"
    command = [sys.executable, "-m", "pytest", "-q", __file__, str(real)]
    command += ["-k", "overflow or huge_channels or (logits_match and auto)"]
    result = subprocess.run(command, env=os.environ | ONLY_AVX2, capture_output=True, text=True)
    assert result.returncode == 0 and "8 passed" in result.stdout, result.stdout
