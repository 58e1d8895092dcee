"""From a PyTorch module to an ONNX file."""

import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from posewire_models.whole_files import replacing


def traced(network: nn.Module, example: dict[str, Tensor], **options: Any) -> onnx.ModelProto:
    """The example names the inputs. `options` are those of `torch.onnx.export`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(), tuple(example.values()), input_names=list(example), verbose=False, **options
        )
    assert program is not None
    return program.model_proto


def save(model: onnx.ModelProto, path: Path, **about: str) -> None:
    graph = model.graph
    for part in (*graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the computer that trained
    onnx.helper.set_model_props(model, about)
    with replacing(path) as unfinished:
        unfinished.write_bytes(model.SerializeToString())


def write_onnx(network: nn.Module, example: Tensor, path: Path, **about: str) -> None:
    """A network with one input, named "points". If the example is a batch of several, the file takes any number."""
    shapes = ({0: torch.export.Dim("batch")},) if len(example) > 1 else None
    save(traced(network, {"points": example}, dynamic_shapes=shapes), path, **about)
