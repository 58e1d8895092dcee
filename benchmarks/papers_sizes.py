"""The two papers' networks at their published sizes, with random weights, to time ours beside. Needs PyTorch."""

from pathlib import Path

import torch

from posewire_models.training.onnx_files import write_onnx
from posewire_models.training.published.network import JOINTS, PoseFormerNetwork, PoseFormerShape
from posewire_models.training.studies.encoders import ChannelEncoders
from posewire_models.training.studies.nsrm import INPUTS

ENCODERS = 60
ENCODER_PARAMETERS = 153_000
FRAMES = 27


def write(folder: Path) -> list[Path]:
    """MocapNET's ensemble and PoseFormer as ONNX files, each with one float32 input of fixed shape, named "points"."""
    torch.manual_seed(0)
    paths = [folder / "mocapnet.onnx", folder / "poseformer.onnx"]
    write_onnx(ChannelEncoders(ENCODERS, INPUTS, ENCODER_PARAMETERS), torch.zeros(1, INPUTS), paths[0])
    write_onnx(PoseFormerNetwork(PoseFormerShape(FRAMES)), torch.zeros(1, FRAMES, JOINTS, 2), paths[1])
    return paths
