"""Rewrite an exported graph to run faster for one person, where reading weights and starting operators take the time.

Large products use 8-bit weights and inputs, with a scale for each short block of each row, so that people in a batch do
not affect each other. The unrounded weights stay in the file, unused, for training further.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from posewire_models.graph import Graph
from posewire_protocol.arrays import Array

_SMALLEST_QUANTISED = 45_000  # weights; this leaves out the last layers, whose rounding would show as jitter
_LONG_BLOCK = 128  # weights with one scale, in rows that are longer than this
_SHORT_BLOCK = 32
_INT8_ARITHMETIC = 4  # MatMulNBits's accuracy level
_RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators


def rewrite_for_speed(model: onnx.ModelProto, parameters: set[str], shapes: dict[str, list[int]]) -> None:
    """Change the model in place. `parameters` name its trained initialisers, and -1 in `shapes` is the batch."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    trained = set(parameters)
    made_by = {node.output[0]: node for node in model.graph.node}
    graph = Graph()
    reshaped_from: dict[str, str] = {}
    for node in model.graph.node:
        if trained.intersection(node.input) and constants.keys() >= set(node.input):  # such as a cast or a transpose
            values = ReferenceEvaluator(node).run(None, {name: constants[name] for name in node.input})
            constants.update(zip(node.output, map(np.asarray, values), strict=True))
            trained.update(node.output)
        weights = constants[node.input[1]] if node.op_type == "MatMul" and node.input[1] in trained else None
        if weights is not None and weights.ndim == 2 and weights.size >= _SMALLEST_QUANTISED:
            _add_quantised(graph, node, weights)
        elif _only_reshapes(node, shapes, constants):
            source = reshaped_from[node.output[0]] = reshaped_from.get(node.input[0], node.input[0])
            shape = shapes[node.output[0]]
            result = source if shape == shapes[source] else graph.node("Reshape", source, np.array(shape))
            graph.keep(helper.make_node("Identity", [result], node.output))
        elif node.op_type == "Div" and _is_length_of(node.input[1], node.input[0], made_by):
            graph.keep(helper.make_node("LpNormalization", node.input[:1], node.output))
        else:
            graph.keep(node)
    nodes, added = graph.leading_to([output.name for output in model.graph.output])
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(added)
    model.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))


def _only_reshapes(node: onnx.NodeProto, shapes: dict[str, list[int]], constants: dict[str, Array]) -> bool:
    """Whether it leaves the numbers as they lie in memory. Many operators do, where time is one frame long."""
    before = shapes.get(node.input[0], [])
    after = shapes.get(node.output[0], [])
    if before.count(-1) != 1 or after.count(-1) != 1:
        return False
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    match node.op_type:
        case "Transpose":
            moved = [axis for axis in attributes["perm"] if before[axis] != 1]
            return moved == sorted(moved)
        case "CumSum":
            return before[constants[node.input[1]].item()] == 1
        case "Gather":
            return before[attributes.get("axis", 0)] == 1 and len(after) < len(before)
    return node.op_type in ("Reshape", "Squeeze", "Unsqueeze")


def _is_length_of(divisor: str, vectors: str, made_by: dict[str, onnx.NodeProto]) -> bool:
    """Whether this is `view.unit`."""
    clamp = made_by.get(divisor)
    length = made_by.get(clamp.input[0]) if clamp and clamp.op_type == "Clip" else None
    return length is not None and length.op_type == "ReduceL2" and length.input[0] == vectors


def _add_quantised(graph: Graph, product: onnx.NodeProto, weights: Array) -> None:
    inner, outer = weights.shape
    block = _LONG_BLOCK if inner > _LONG_BLOCK else _SHORT_BLOCK
    blocks = np.pad(weights.T, ((0, 0), (0, -inner % block))).reshape(outer, -1, block)
    scales = np.abs(blocks).max(2).clip(1e-9) / 127
    levels = (np.round(blocks / scales[..., None]) + 128).astype(np.uint8)
    settings = {"K": inner, "N": outer, "bits": 8, "block_size": block, "accuracy_level": _INT8_ARITHMETIC}
    result = graph.node("MatMulNBits", product.input[0], levels, scales, domain=_RUNTIME_DOMAIN, **settings)
    graph.keep(helper.make_node("Identity", [result], product.output))
