"""Turning a tensor into bytes, as sending it to another machine takes."""

import io
import pickle

import pytest
import safetensors.torch
import torch
from workloads import quick


def torch_save(value):
    stream = io.BytesIO()
    torch.save(value, stream)
    return stream.getvalue()


SERIALIZERS = {
    "pickle": pickle.dumps,
    "torch.save": torch_save,
    "untyped_storage": lambda tensor: torch_save(tensor.untyped_storage()),
    "numpy": lambda tensor: tensor.cpu().numpy().tobytes(),
    "safetensors": lambda tensor: safetensors.torch.save({"tensor": tensor}),
}


@pytest.mark.parametrize("method", [quick(name) if name == "torch.save" else name for name in SERIALIZERS])
def test_tensor_to_bytes(benchmark, device, method):
    tensor = torch.randn(256, 256, device=device)
    assert len(benchmark(SERIALIZERS[method], tensor)) >= tensor.nbytes
