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
from posewire_models.training import onnx_files
from posewire_models.training.graph_rewrites import rewrite_for_speed
from posewire_models.training.network.body import BodyPrediction
from posewire_models.training.network.lifter import LifterNetwork, LifterSizes
from posewire_models.training.network.refiner import CacheTensors, CacheUpdate
from posewire_protocol.errors import InputError

# A parameter is stored as "lifter.<its name in PyTorch>.half".
_PREFIX = "lifter."
_SUFFIX = ".half"
_SIZES_KEY = "sizes"  # in the file's metadata
_OPSET = 18
_OUTPUTS = [name for name in BodyPrediction._fields if name != "joints"]


class _OneFrame(nn.Module):
    """The network without its time axis."""

    def __init__(self, network: LifterNetwork) -> None:
        super().__init__()
        self.lifter = network

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Points and context for the ensemble alone; with devices and the cache as well for the refiner."""
        frame = [tensor[:, None] for tensor in tensors[:3]]
        if len(tensors) == 2:
            return _outputs(self.lifter.single_frames(*frame))
        body, update = self.lifter(*frame, CacheTensors(*tensors[3:]))
        return *_outputs(body), *update


def _outputs(body: BodyPrediction) -> tuple[Tensor, ...]:
    body = body._replace(contacts=body.contacts.sigmoid())
    return tuple(getattr(body, name)[:, 0] for name in _OUTPUTS)


def check_folder(folder: Path) -> None:
    """Refuse a folder in which `export` would replace somebody else's files."""
    for name in (ENSEMBLE_FILE, REFINER_FILE):
        onnx_files.check_model_replaceable(folder / name, _SIZES_KEY)


def export(network: LifterNetwork, folder: Path) -> None:
    """Write both files. Parameters are stored as float16, so the network's own are rounded to match."""
    network.low_precision = False
    network.cpu().eval()
    for parameter in network.parameters():
        parameter.data = parameter.data.half().float()
    people = 2  # in the example; an axis of one would be exported as fixed
    example = {
        "points": torch.zeros(people, len(inputs.POINTS), 4),
        "context": torch.zeros(people, inputs.CONTEXT_SIZE),
    }
    _write(network, example, _OUTPUTS, folder / ENSEMBLE_FILE)
    example["devices"] = torch.zeros(people, *inputs.DEVICES_SHAPE)
    example |= {f"past_{name}": value for name, value in network.refiner.empty_cache(people)._asdict().items()}
    _write(network, example, _OUTPUTS + [f"kept_{name}" for name in CacheUpdate._fields], folder / REFINER_FILE)


def _write(network: LifterNetwork, example: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    batch = torch.export.Dim("batch")
    model = onnx_files.traced(
        _OneFrame(network),
        example,
        output_names=outputs,
        dynamic_shapes=(tuple({0: batch} for _ in example),),
        opset_version=_OPSET,
        optimize=False,  # until the parameters are safe from being folded into constants with other names
    )
    model = _optimised(model, {_PREFIX + name for name, _ in network.named_parameters()})
    onnx_files.save(model, path, {_SIZES_KEY: json.dumps(asdict(network.sizes))})


def _optimised(model: onnx.ModelProto, parameter_names: set[str]) -> onnx.ModelProto:
    """Optimise the graph around its parameters, which keep their names and become float16."""
    parameters = [tensor for tensor in model.graph.initializer if tensor.name in parameter_names]
    halves = []
    casts = []
    input_count = len(model.graph.input)
    for tensor in parameters:
        values = numpy_helper.to_array(tensor).astype(np.float16)
        halves.append(numpy_helper.from_array(values, tensor.name + _SUFFIX))
        casts.append(helper.make_node("Cast", [tensor.name + _SUFFIX], [tensor.name], to=tensor.data_type))
        # The optimiser leaves inputs alone.
        model.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        model.graph.initializer.remove(tensor)
    model = optimize(model)

    graph = model.graph
    shapes = {value.name: _shape(value) for value in (*graph.input, *graph.value_info, *graph.output)}
    nodes = [*casts, *graph.node]
    initialisers = [*halves, *graph.initializer]
    graph.CopyFrom(helper.make_graph(nodes, "lifter", graph.input[:input_count], graph.output, initialisers))
    rewrite_for_speed(model, {tensor.name for tensor in halves}, shapes)
    return model


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    return [dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim]


def load(model: str) -> LifterNetwork:
    """The PyTorch network behind an exported model, to train further. An ensemble's file leaves the refiner new."""
    path = model_file(model)
    if (sizes := onnx_files.metadata(path).get(_SIZES_KEY)) is None:
        raise InputError(f"{path} is not an ensemble or a refiner that `posewire train` wrote")
    network = LifterNetwork(LifterSizes(**json.loads(sizes)))
    state = network.state_dict()
    for tensor in onnx.load(path).graph.initializer:
        if (name := tensor.name.removeprefix(_PREFIX).removesuffix(_SUFFIX)) in state:
            state[name] = torch.tensor(numpy_helper.to_array(tensor))
    network.load_state_dict(state)
    return network
