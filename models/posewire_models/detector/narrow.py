"""Let the landmark network take a strip from the middle of its square, since a standing person fills only that.

All of it is convolutional but the last layers, which get the strip's features, with their edges repeated to
fill the square.
"""

import numpy as np
import onnx

from posewire_models.graph import Graph

_LAST_LAYERS_WIDTH, _CELLS = 288, 8  # their channels, and the side of the map that they start from


def narrowable(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph, for a picture of any width that is a multiple of 64. Its heat maps narrow with the picture."""
    shapes, graph = {weight.name: weight.dims for weight in model.graph.initializer}, Graph("strip_")
    first = next(n for n in model.graph.node if n.op_type == "Conv" and shapes[n.input[1]][0] == _LAST_LAYERS_WIDTH)
    for node in model.graph.node:
        if node.output == first.output:
            spare = graph.node("Sub", np.array([256]), graph.node("Shape", "image", start=2, end=3))
            pads = graph.node(
                "Mul", graph.node("Div", spare, np.array([2 * 256 // _CELLS])), np.array([0, 0, 0, 1] * 2)
            )
            node.input[0] = graph.node("Pad", node.input[0], pads, mode="edge")
        graph.keep(node)
    source = model.graph.input[0]
    source.type.tensor_type.shape.dim[2].dim_param = "width"
    narrowed = graph.model(source, [output.name for output in model.graph.output])
    narrowed.graph.initializer.extend(model.graph.initializer)
    return narrowed
