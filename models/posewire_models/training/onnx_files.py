"""From a PyTorch module to an ONNX file."""

import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from posewire_models.whole_files import check_replaceable, replacing


def traced(network: nn.Module, example: dict[str, Tensor], **options: Any) -> onnx.ModelProto:
    """The example names the inputs. `options` are those of `torch.onnx.export`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(), tuple(example.values()), input_names=list(example), verbose=False, **options
        )
    assert program is not None
    return program.model_proto


def save(model: onnx.ModelProto, path: Path, about: dict[str, str]) -> None:
    """`about` becomes the file's metadata."""
    graph = model.graph
    for part in (*graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the computer that trained
    onnx.helper.set_model_props(model, about)
    with replacing(path) as unfinished:
        unfinished.write_bytes(model.SerializeToString())


def metadata(path: Path) -> dict[str, str]:
    """Empty for a file that is not ONNX."""
    content = path.read_bytes()
    try:
        model = onnx.load_model_from_string(content)
    except Exception:  # Protobuf's DecodeError, which ONNX does not export
        return {}
    return {entry.key: entry.value for entry in model.metadata_props}


def check_model_replaceable(path: Path, metadata_key: str) -> None:
    """Each kind of model that training writes has a key of its own in its metadata."""
    check_replaceable(path, lambda path: metadata_key in metadata(path), "a model that `posewire train` wrote")


def write_onnx(network: nn.Module, example: Tensor, path: Path, **about: str) -> None:
    """A network with one input, named "points". If the example is a batch of several, the file takes any number."""
    shapes = ({0: torch.export.Dim("batch")},) if len(example) > 1 else None
    save(traced(network, {"points": example}, dynamic_shapes=shapes), path, about)
