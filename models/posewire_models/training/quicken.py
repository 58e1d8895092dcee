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

_SMALLEST = 45_000  # weights; this leaves out the last layers, whose rounding would show as jitter
_EXTRAS = "com.microsoft"


def quicken(model: onnx.ModelProto, parameters: set[str]) -> None:
    """Change the model in place. `parameters` name its trained initialisers."""
    fixed = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    trained, made_by, graph = set(parameters), {node.output[0]: node for node in model.graph.node}, Graph()
    for node in model.graph.node:
        if trained.intersection(node.input) and fixed.keys() >= set(node.input):
            values = ReferenceEvaluator(node).run(None, {name: fixed[name] for name in node.input})
            fixed.update(zip(node.output, map(np.asarray, values), strict=True))
            trained.update(node.output)
        weights = fixed[node.input[1]] if node.op_type == "MatMul" and node.input[1] in trained else np.zeros(0)
        if weights.ndim == 2 and weights.size >= _SMALLEST:
            _in_eight_bits(graph, node, weights)
        elif node.op_type == "Div" and _is_length_of(node.input[1], node.input[0], made_by):
            graph.keep(helper.make_node("LpNormalization", node.input[:1], node.output))
        else:
            graph.keep(node)
    nodes, added = graph.leading_to([output.name for output in model.graph.output])
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(added)
    model.opset_import.append(helper.make_opsetid(_EXTRAS, 1))


def _is_length_of(divisor: str, vectors: str, made_by: dict[str, onnx.NodeProto]) -> bool:
    """Whether this is `view.unit`."""
    clamp = made_by.get(divisor)
    length = made_by.get(clamp.input[0]) if clamp and clamp.op_type == "Clip" else None
    return length is not None and length.op_type == "ReduceL2" and length.input[0] == vectors


def _in_eight_bits(graph: Graph, product: onnx.NodeProto, weights: Array) -> None:
    inner, outer = weights.shape
    block = 128 if inner > 128 else 32
    blocks = np.pad(weights.T, ((0, 0), (0, -inner % block))).reshape(outer, -1, block)
    steps = np.abs(blocks).max(2).clip(1e-9) / 127
    levels = (np.round(blocks / steps[..., None]) + 128).astype(np.uint8)
    settings = {"K": inner, "N": outer, "bits": 8, "block_size": block, "accuracy_level": 4}
    result = graph.node("MatMulNBits", product.input[0], levels, steps, domain=_EXTRAS, **settings)
    graph.keep(helper.make_node("Identity", [result], product.output))
