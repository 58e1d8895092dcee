"""Build an ONNX graph one node at a time."""

import copy
from typing import Any

import onnx
from onnx import helper, numpy_helper

from posewire_protocol.arrays import Array


class Graph:
    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix  # for new names, in a graph that also keeps another's nodes
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def node(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add an operator on named tensors and constant arrays. Returns its output's name."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._weights.append(numpy_helper.from_array(value, f"{self._prefix}weight_{len(self._weights)}"))
            names.append(value if isinstance(value, str) else self._weights[-1].name)
        output = f"{self._prefix}{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def keep(self, node: onnx.NodeProto) -> None:
        """Add a copy of another graph's node."""
        self._nodes.append(copy.copy(node))

    def leading_to(self, outputs: list[str]) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        """The nodes and weights that these outputs need."""
        needed = set(outputs)
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
        nodes = [node for node in self._nodes if needed.intersection(node.output)]
        return nodes, [weight for weight in self._weights if weight.name in needed]

    def model(self, source: onnx.ValueInfoProto, outputs: list[str]) -> onnx.ModelProto:
        """The part that leads from `source` to these float outputs."""
        nodes, weights = self.leading_to(outputs)
        described = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(nodes, "blazepose", [source], described, weights)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
