"""Write a network with one input and one output as an ONNX file."""

import logging
import warnings
from pathlib import Path

import torch
from onnx import helper
from torch import Tensor, nn

from posewire_protocol.whole_files import replacing


def write_onnx(network: nn.Module, example: Tensor, path: Path, **about: str) -> None:
    """The input is named "points". If the example is a batch of more than one, the file takes any number."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    shapes = ({0: torch.export.Dim("batch")},) if len(example) > 1 else None
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(), (example,), input_names=["points"], dynamic_shapes=shapes, verbose=False
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, with the paths of the computer that trained
    helper.set_model_props(model, about)
    with replacing(path) as file:
        file.write_bytes(model.SerializeToString())
