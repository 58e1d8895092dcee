"""Rewrite the landmark network's backbone in 8-bit integers, which takes two fifths off its time.

With one scale a tensor, as general tools use, points move by several pixels: channels differ a hundredfold in range.
Here each channel has its own scale, folded into the weights on either side, so the runtime sees plain 8-bit tensors.
The heat maps' decoder stays in float: in integers it is less exact and no faster.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from posewire_models.graph import Graph
from posewire_protocol.arrays import Array

Ranges = dict[str, Array]  # for each feature map, (2, channels): the largest size seen, and the mean
RANGES_FILE = Path(__file__).with_name("landmark_ranges.npz")  # written by `training.calibrate`

_HEADROOM = 1.05  # over the largest size seen
_LEAST_RANGE = 0.02  # of a map's largest channel, since one that was quiet in calibration may not stay so
_DECODER_CHANNELS = 48  # in the heat maps' decoder, and nowhere else
_RELU6_LIMIT = 6
_UINT8_MAX = 255
_INT8_MAX = 127
_SIGNED_ZERO_POINT = 128
_LEAST_WEIGHT_SCALE = 1e-6  # for the empty channels
_LARGEST_BIAS = 2**30  # leaves room in a 32-bit sum
_MEAN_PIXEL = np.full(4, 110)


def feature_maps(model: onnx.ModelProto) -> list[str]:
    """The tensors whose ranges `quantise` needs."""
    clipped = {node.input[0] for node in model.graph.node if node.op_type == "Clip"}
    made = [node.output[0] for node in model.graph.node if node.op_type in ("Conv", "Clip", "Add")]
    return [name for name in made if name not in clipped]


def quantise(model: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """`model` comes from `tflite_to_onnx.convert`, for pixels from 0 to 1."""
    return _Quantiser(model, ranges).build()


def measured_ranges() -> Ranges:
    """Those of the full landmark network."""
    return {name: array.astype(float) for name, array in np.load(RANGES_FILE).items()}


def overflow_probe() -> onnx.ModelProto:
    """Given a white "image", this graph gives 255, unless the processor's 8-bit products overflow.

    They do on x86 without VNNI, where the exact kind are slower than float.
    """
    inputs = 64
    outputs = 16
    kernel = np.full((outputs, inputs, 1, 1), _INT8_MAX, np.int8)
    scales = np.full(outputs, 1 / _INT8_MAX / inputs, np.float32)
    zero_points = np.zeros(outputs, np.int8)

    graph = Graph()
    x = graph.node("Transpose", "image", perm=[0, 3, 1, 2])
    x = graph.node("QLinearConv", x, *_scaling(0), kernel, scales, zero_points, *_scaling(0))
    mean = graph.node("DequantizeLinear", x, *_scaling(0))
    return graph.model(helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, [1, 1, 1, inputs]), [mean])


class _Quantised(NamedTuple):
    """A tensor's 8-bit form in the new graph."""

    name: str
    zero_point: int


class _Quantiser:
    """Its dictionaries are keyed by the names of tensors in the float graph."""

    def __init__(self, model: onnx.ModelProto, ranges: Ranges) -> None:
        nodes = model.graph.node
        self._model = model
        self._ranges = dict(ranges)
        self._weights = {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
        self._clipped = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Clip"}  # after its ReLU6
        self._unsigned = {*self._clipped.values(), *(node.output[0] for node in nodes if node.op_type == "MaxPool")}
        self._steps = self._choose_steps(nodes)

        self._graph = Graph()
        self._integers: dict[str, _Quantised] = {}
        self._floats: dict[str, str] = {"image": "image", "": ""}  # ONNX gives an omitted input an empty name

    def build(self) -> onnx.ModelProto:
        for node in self._model.graph.node:
            source = node.input[0]
            output = node.output[0]
            if node.op_type == "Cast":  # the picture is 8-bit already, so its cast and scaling are left out
                pixels = self._floats[source]
                cast = output
            elif node.op_type == "Mul" and source == cast:
                self._integers[output] = _Quantised(pixels, 0)
                self._steps[output] = np.full(4, 1 / _UINT8_MAX)
            elif output not in self._integers and not self._add_in_integers(node):
                inputs = map(self._float, node.input)
                self._floats[output] = self._graph.node(node.op_type, *inputs, **_attributes(node))
        image = self._model.graph.input[0]
        return self._graph.model(image, [self._floats[output.name] for output in self._model.graph.output])

    def _activated(self, node: onnx.NodeProto) -> str:
        """The node's output, after its ReLU6 if it has one. Running out of integers does that clipping."""
        return self._clipped.get(node.output[0], node.output[0])

    def _choose_steps(self, nodes: Iterable[onnx.NodeProto]) -> dict[str, Array]:
        """What one integer step is worth in each channel. Maps that are added together must agree on it."""
        groups: dict[str, set[str]] = defaultdict(set)
        residuals = set()  # signed maps whose sum with an unsigned one is clipped
        for node in nodes:
            if node.op_type in ("Add", "MaxPool"):
                members = {*node.input, self._activated(node)}
                members = members.union(*(groups[name] for name in node.input))
                groups |= dict.fromkeys(members, members)
                if node.output[0] in self._clipped:
                    residuals.add(node.input[1] if node.input[0] in self._unsigned else node.input[0])

        steps = {}
        for name in {*self._ranges, *groups}:
            members = (groups.get(name) or {name}) - residuals
            if not (sizes := [self._ranges[member][0] for member in members if member in self._ranges]):
                continue
            largest = _HEADROOM * np.max(sizes, 0)
            largest = np.maximum(largest, _LEAST_RANGE * largest.max())
            if members <= self._unsigned:
                steps[name] = np.minimum(largest, _RELU6_LIMIT) / _UINT8_MAX
            else:
                steps[name] = largest / _INT8_MAX
            if name in residuals:
                steps[name] *= 2  # to span the unsigned range either way, beyond which the sum is clipped
        return steps

    def _add_in_integers(self, node: onnx.NodeProto) -> bool:
        """Add the node's 8-bit form. False if it has none."""
        if node.input[0] not in self._integers:
            return False
        match node.op_type:
            case "Pad":
                result = self._pad(node)
            case "MaxPool":
                x = self._integers[node.input[0]].name
                result = _Quantised(self._graph.node("MaxPool", x, **_attributes(node)), zero_point=0)
            case "Add" if node.input[1] in self._integers:
                result = self._sum(node)
            case "Conv" if not self._is_in_decoder(node):
                result = self._convolve(node)
            case _:
                return False
        self._integers[self._activated(node)] = result
        return True

    def _is_in_decoder(self, convolution: onnx.NodeProto) -> bool:
        channels = len(self._weights[convolution.input[1]])
        return _attributes(convolution)["group"] == 1 and channels == _DECODER_CHANNELS

    def _pad(self, node: onnx.NodeProto) -> _Quantised:
        source, amounts = node.input
        self._steps[node.output[0]] = self._steps[source]
        self._ranges[node.output[0]] = self._ranges[source]
        x, zero_point = self._integers[source]
        return _Quantised(self._graph.node("Pad", x, self._float(amounts), **_attributes(node)), zero_point)

    def _sum(self, node: onnx.NodeProto) -> _Quantised:
        output = self._activated(node)
        operands: list[str | Array] = []
        for term in node.input:
            x, zero_point = self._integers[term]
            operands += [x, *_scaling(zero_point, self._steps[term][0] / self._steps[output][0])]
        zero_point = 0 if output in self._unsigned else _SIGNED_ZERO_POINT
        y = self._graph.node("QLinearAdd", *operands, *_scaling(zero_point), domain="com.microsoft")
        return _Quantised(y, zero_point)

    def _convolve(self, node: onnx.NodeProto) -> _Quantised:
        source, kernel, bias = node.input
        attributes = _attributes(node)
        along_input = (1, -1, 1, 1) if attributes["group"] == 1 else (-1, 1, 1, 1)
        input_steps = self._steps[source]
        output_steps = self._steps[self._activated(node)]

        # The kernel from input steps to output steps, rounded with one scale for each output channel.
        exact = self._weights[kernel] * input_steps.reshape(along_input) / output_steps[:, None, None, None]
        scales = np.maximum(np.abs(exact).max((1, 2, 3)) / _INT8_MAX, _LEAST_WEIGHT_SCALE)
        rounded = np.round(exact / scales[:, None, None, None])

        # Bias correction: take off what that rounding adds to the output for a mean input.
        mean_input = self._ranges[source][1] / input_steps if source in self._ranges else _MEAN_PIXEL
        rounding_error = rounded * scales[:, None, None, None] - exact
        mean_error = (rounding_error * mean_input.reshape(along_input)).sum((1, 2, 3))
        corrected_bias = np.round((self._weights[bias] / output_steps - mean_error) / scales)

        x, input_zero_point = self._integers[source]
        zero_point = 0 if node.output[0] in self._clipped else _SIGNED_ZERO_POINT
        y = self._graph.node(
            "QLinearConv",
            x,
            *_scaling(input_zero_point),
            rounded.astype(np.int8),
            scales.astype(np.float32),
            np.zeros(len(scales), np.int8),
            *_scaling(zero_point),
            corrected_bias.clip(-_LARGEST_BIAS, _LARGEST_BIAS).astype(np.int32),
            **attributes,
        )
        return _Quantised(y, zero_point)

    def _float(self, name: str) -> str | Array:
        """The weight or tensor in float, which is dequantised the first time that it is wanted."""
        if name in self._weights:
            return self._weights[name]
        if name not in self._floats:
            x, zero_point = self._integers[name]
            in_steps = self._graph.node("DequantizeLinear", x, *_scaling(zero_point))
            self._floats[name] = self._graph.node("Mul", in_steps, self._steps[name].astype(np.float32)[:, None, None])
        return self._floats[name]


def _scaling(zero_point: int, scale: float = 1) -> tuple[Array, Array]:
    """The two inputs that follow each tensor in ONNX's quantised operators."""
    return np.array(scale, np.float32), np.array(zero_point, np.uint8)


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
