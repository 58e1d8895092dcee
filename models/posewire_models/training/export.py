"""Write a trained lifter as ONNX files that step one frame for a batch of people, and read its weights back."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from posewire_models import inputs
from posewire_models.lifter import ENSEMBLE_FILE, REFINER_FILE, model_file
from posewire_models.training.network.body import Body
from posewire_models.training.network.lifter import Lifter, Sizes
from posewire_models.training.network.refiner import Kept, Past
from posewire_models.training.onnx_files import save, traced
from posewire_models.training.quicken import quicken

_HALF = ".half"
_OUTPUTS = [name for name in Body._fields if name != "joints"]


def _one_frame(body: Body) -> tuple[Tensor, ...]:
    return tuple(getattr(body._replace(contacts=body.contacts.sigmoid()), name)[:, 0] for name in _OUTPUTS)


class _Step(nn.Module):
    def __init__(self, lifter: Lifter) -> None:
        super().__init__()
        self.lifter = lifter

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Points and context for the ensemble alone; with devices and the past as well for the refiner."""
        frame = [tensor[:, None] for tensor in tensors[:3]]
        if len(tensors) == 2:
            return _one_frame(self.lifter.single_frames(*frame))
        body, kept = self.lifter(*frame, Past(*tensors[3:]))
        return *_one_frame(body), *kept


def export(lifter: Lifter, folder: Path) -> None:
    """Write both files. Parameters are stored as float16, so the lifter's own are rounded to match."""
    lifter.low_precision = False
    lifter.cpu().eval()
    for parameter in lifter.parameters():
        parameter.data = parameter.data.half().float()
    frame = {"points": torch.zeros(2, len(inputs.POINTS), 4), "context": torch.zeros(2, inputs.CONTEXT_SIZE)}
    _write(lifter, frame, _OUTPUTS, folder / ENSEMBLE_FILE)
    past = {f"past_{name}": value for name, value in lifter.refiner.empty_past(2)._asdict().items()}
    frame |= {"devices": torch.zeros(2, *inputs.DEVICES_SHAPE)} | past
    _write(lifter, frame, _OUTPUTS + [f"kept_{name}" for name in Kept._fields], folder / REFINER_FILE)


def _write(lifter: Lifter, example: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    batch = torch.export.Dim("batch")
    model = traced(
        _Step(lifter),
        example,
        output_names=outputs,
        dynamic_shapes=(tuple({0: batch} for _ in example),),
        opset_version=18,
        optimize=False,  # until the parameters are safe from being folded into constants with other names
    )
    model = _slim(model, {name for name, _ in lifter.named_parameters(prefix="lifter")})
    save(model, path, sizes=json.dumps(asdict(lifter.sizes)))


def _slim(model: onnx.ModelProto, parameters: set[str]) -> onnx.ModelProto:
    """Optimise the graph around its parameters, which keep their names and become float16."""
    stored = [tensor for tensor in model.graph.initializer if tensor.name in parameters]
    halves = [numpy_helper.from_array(numpy_helper.to_array(t).astype(np.float16), t.name + _HALF) for t in stored]
    casts = [helper.make_node("Cast", [t.name + _HALF], [t.name], to=t.data_type) for t in stored]
    real_inputs = len(model.graph.input)
    for tensor in stored:  # as inputs, they are left alone
        model.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        model.graph.initializer.remove(tensor)
    model = optimize(model)
    old = model.graph
    shapes = {part.name: _shape(part) for part in (*old.input, *old.value_info, *old.output)}
    nodes, weights = [*casts, *old.node], [*halves, *old.initializer]
    model.graph.CopyFrom(helper.make_graph(nodes, "lifter", old.input[:real_inputs], old.output, weights))
    quicken(model, {tensor.name for tensor in halves}, shapes)
    return model


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    return [dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim]


def load(model: str) -> Lifter:
    """The PyTorch lifter behind an exported model, to train further or to compare against."""
    stored = onnx.load(model_file(model))
    lifter = Lifter(Sizes(**json.loads(stored.metadata_props[0].value)))
    weights = {t.name.removeprefix("lifter.").removesuffix(_HALF): t for t in stored.graph.initializer}
    state = lifter.state_dict()
    lifter.load_state_dict(state | {n: torch.tensor(numpy_helper.to_array(weights[n])) for n in state if n in weights})
    return lifter
