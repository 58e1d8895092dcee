"""Let the full landmark network take only the middle columns of its square, since a standing person fills only those.

All of it is convolutional but the regression head, which gets the narrower features with their edges repeated to
fill the square.
"""

import numpy as np
import onnx

from posewire_models.graph import Graph

_SQUARE_PX = 256
_HEAD_CHANNELS = 288  # the regression head starts at the first convolution that has this many
_HEAD_STRIDE_PX = 32  # the side of one cell of the map that it starts from
_LEFT_AND_RIGHT = np.array([0, 0, 0, 1, 0, 0, 0, 1])  # of Pad's amounts, before and after each of four axes


def with_variable_width(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph, for a picture of any width that is a multiple of 64. Its heat maps narrow with the picture."""
    shapes = {weight.name: weight.dims for weight in model.graph.initializer}
    convolutions = (node for node in model.graph.node if node.op_type == "Conv")
    head = next(node for node in convolutions if shapes[node.input[1]][0] == _HEAD_CHANNELS)

    graph = Graph("width_")
    for node in model.graph.node:
        if node.output == head.output:
            width = graph.node("Shape", "image", start=2, end=3)
            missing_px = graph.node("Sub", np.array([_SQUARE_PX]), width)
            cells_each_side = graph.node("Div", missing_px, np.array([2 * _HEAD_STRIDE_PX]))
            pads = graph.node("Mul", cells_each_side, _LEFT_AND_RIGHT)
            node.input[0] = graph.node("Pad", node.input[0], pads, mode="edge")
        graph.keep(node)

    image = model.graph.input[0]
    image.type.tensor_type.shape.dim[2].dim_param = "width"
    result = graph.model(image, [output.name for output in model.graph.output])
    result.graph.initializer.extend(model.graph.initializer)
    return result
