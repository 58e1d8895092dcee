"""Rewrite the landmark network's backbone in 8-bit integers, which takes two fifths off its time.

With one scale a tensor, as general tools use, points move by several pixels: channels differ a hundredfold in range.
Here each channel has its own scale, folded into the weights on either side, so the runtime sees plain 8-bit tensors.
The heat maps' decoder stays in float: in integers it is less exact and no faster.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from posewire_models.graph import Graph
from posewire_protocol.arrays import Array

Ranges = dict[str, Array]  # for each feature map, (2, channels): the largest size seen, and the mean
RANGES_FILE = Path(__file__).with_name("landmark_ranges.npz")  # written by `training.calibrate`
_HEADROOM = 1.05
_FLOAT_FROM_WIDTHS = (48,)  # channels in the heat maps' decoder, and nowhere else


def feature_maps(model: onnx.ModelProto) -> list[str]:
    """The tensors whose ranges `quantise` needs."""
    clipped = {node.input[0] for node in model.graph.node if node.op_type == "Clip"}
    made = [node.output[0] for node in model.graph.node if node.op_type in ("Conv", "Clip", "Add")]
    return [name for name in made if name not in clipped]


def quantise(model: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """`model` comes from `tflite_to_onnx.convert`, for pixels from 0 to 1."""
    return _Quantiser(model, ranges).build()


def overflow_probe() -> onnx.ModelProto:
    """Given a white "image" (1, 1, 1, 64), this graph gives 255, unless the processor's 8-bit products overflow.

    They do on x86 without VNNI, where the exact kind are slower than float.
    """
    graph = Graph()
    kernel = np.full((16, 64, 1, 1), 127, np.int8), np.full(16, 1 / 127 / 64, np.float32), np.zeros(16, np.int8)
    x = graph.node("Transpose", "image", perm=[0, 3, 1, 2])
    mean = graph.node(
        "DequantizeLinear", graph.node("QLinearConv", x, *_scaling(0), *kernel, *_scaling(0)), *_scaling(0)
    )
    return graph.model(helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, [1, 1, 1, 64]), [mean])


class _Quantiser:
    def __init__(self, model: onnx.ModelProto, ranges: Ranges) -> None:
        self._model, self._ranges, self._graph = model, dict(ranges), Graph()
        self._weights = {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
        self._clips = {node.input[0]: node.output[0] for node in model.graph.node if node.op_type == "Clip"}
        self._unsigned = {*self._clips.values(), *(n.output[0] for n in model.graph.node if n.op_type == "MaxPool")}
        self._steps = self._choose_steps(model.graph.node)
        self._integers: dict[str, tuple[str, int]] = {}  # a tensor's 8-bit form, and the value in it that means zero
        self._floats: dict[str, str] = {"image": "image", "": ""}

    def build(self) -> onnx.ModelProto:
        for node in self._model.graph.node:
            source, output = node.input[0], node.output[0]
            if node.op_type == "Cast":  # the picture is 8-bit already
                pixels, cast = self._floats[source], output
            elif node.op_type == "Mul" and source == cast:
                self._integers[output], self._steps[output] = (pixels, 0), np.full(4, 1 / 255)
            elif output not in self._integers and not self._in_integers(node):
                self._floats[output] = self._graph.node(
                    node.op_type, *map(self._float, node.input), **_attributes(node)
                )
        image = self._model.graph.input[0]
        return self._graph.model(image, [self._floats[output.name] for output in self._model.graph.output])

    def _choose_steps(self, nodes: Iterable[onnx.NodeProto]) -> dict[str, Array]:
        """What one integer step is worth in each channel. Maps that are added together must agree on it."""
        groups: dict[str, set[str]] = defaultdict(set)
        terms = set()  # signed maps whose sum with an unsigned one is clipped
        for node in nodes:
            if node.op_type in ("Add", "MaxPool"):
                members = {*node.input, self._clips.get(node.output[0], node.output[0])}
                members = members.union(*(groups[name] for name in node.input))
                groups |= dict.fromkeys(members, members)
                if node.output[0] in self._clips:
                    terms.add(node.input[1] if node.input[0] in self._unsigned else node.input[0])
        steps = {}
        for name in {*self._ranges, *groups}:
            members = (groups.get(name) or {name}) - terms
            if not (known := [self._ranges[member][0] for member in members if member in self._ranges]):
                continue
            largest = _HEADROOM * np.max(known, 0)
            largest = np.maximum(largest, 0.02 * largest.max())  # a channel that was quiet may yet speak
            steps[name] = np.minimum(largest, 6) / 255 if members <= self._unsigned else largest / 127
            steps[name] *= 1 + (name in terms)  # to span the unsigned range either way, beyond which the sum is clipped
        return steps

    def _in_integers(self, node: onnx.NodeProto) -> bool:
        """Add the node's 8-bit form, if it has one."""
        maps = [name for name in node.input if name not in self._weights]
        if node.op_type == "Pad" and maps[0] in self._integers:
            x, zero = self._integers[maps[0]]
            self._integers[node.output[0]] = (
                self._graph.node("Pad", x, self._float(node.input[1]), **_attributes(node)),
                zero,
            )
            self._steps[node.output[0]], self._ranges[node.output[0]] = self._steps[maps[0]], self._ranges[maps[0]]
            return True
        if node.op_type not in ("Conv", "Add", "MaxPool") or not all(name in self._integers for name in maps):
            return False
        if node.op_type == "Conv":
            return self._convolve(node)
        output = self._clips.get(node.output[0], node.output[0])
        zero = 0 if output in self._unsigned else 128
        if node.op_type == "MaxPool":
            y = self._graph.node("MaxPool", self._integers[maps[0]][0], **_attributes(node))
        else:
            scales = [self._steps[name][0] / self._steps[output][0] for name in maps]
            operands = [
                p
                for x, s in zip(maps, scales, strict=True)
                for p in (self._integers[x][0], *_scaling(self._integers[x][1], s))
            ]
            y = self._graph.node("QLinearAdd", *operands, *_scaling(zero), domain="com.microsoft")
        self._integers[output] = y, zero
        return True

    def _convolve(self, node: onnx.NodeProto) -> bool:
        source, kernel, bias = node.input[0], self._weights[node.input[1]], self._weights[node.input[2]]
        attributes, output = _attributes(node), self._clips.get(node.output[0], node.output[0])
        is_dense = attributes["group"] == 1
        if is_dense and len(kernel) in _FLOAT_FROM_WIDTHS:
            return False
        new_zero = 0 if node.output[0] in self._clips else 128  # running out of integers is the ReLU6
        along_input = (1, -1, 1, 1) if is_dense else (-1, 1, 1, 1)
        before, after = self._steps[source], self._steps[output]
        exact = kernel * before.reshape(along_input) / after[:, None, None, None]
        scale = np.maximum(np.abs(exact).max((1, 2, 3)) / 127, 1e-6)
        rounded = np.round(exact / scale[:, None, None, None])
        usual = self._ranges[source][1] / before if source in self._ranges else np.full(4, 110)
        drift = ((rounded * scale[:, None, None, None] - exact) * usual.reshape(along_input)).sum((1, 2, 3))
        shift = np.round((bias / after - drift) / scale).clip(-(2**30), 2**30)  # less the rounding's mean effect
        x, zero = self._integers[source]
        weights = rounded.astype(np.int8), scale.astype(np.float32), np.zeros(len(scale), np.int8)
        y = self._graph.node(
            "QLinearConv", x, *_scaling(zero), *weights, *_scaling(new_zero), shift.astype(np.int32), **attributes
        )
        self._integers[output] = y, new_zero
        return True

    def _float(self, name: str) -> str | Array:
        if name in self._weights:
            return self._weights[name]
        if name not in self._floats:
            x, zero = self._integers[name]
            steps = self._steps[name].astype(np.float32)[:, None, None]
            self._floats[name] = self._graph.node(
                "Mul", self._graph.node("DequantizeLinear", x, *_scaling(zero)), steps
            )
        return self._floats[name]


def _scaling(zero: int, scale: float = 1) -> tuple[Array, Array]:
    return np.array(scale, np.float32), np.array(zero, np.uint8)


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
