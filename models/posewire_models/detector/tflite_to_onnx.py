"""Convert the few TFLite operators that BlazePose uses to ONNX.

The general converters need all of TensorFlow and fail on the person detector's sparse weights. Feature maps are
channels-last in TFLite and channels-first here, outputs included.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper

from posewire_models.graph import Graph
from posewire_protocol.arrays import Array

_DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
# ONNX Runtime's fast convolutions work on blocks of channels, and copy any map that does not fill its last block out
# of that layout and back. So inside the graph, maps are filled up with empty channels.
_CHANNEL_BLOCK = 16
_CHANNELS_FIRST = [0, 3, 1, 2]  # from TFLite's order of axes to ONNX's
_CHANNELS_LAST = [0, 2, 3, 1]
_INDEX_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}


def convert(flatbuffer: bytes, output_sizes: Sequence[int], pixel_range: tuple[float, float]) -> onnx.ModelProto:
    """A graph from one uint8 BGRA image (1, height, width, 4) to the outputs that hold `output_sizes` numbers.

    The model sees RGB spread over `pixel_range`; alpha is ignored, but makes 8-bit convolution much faster.
    Operators that only other outputs need are left out.
    """
    return _Converter(flatbuffer).build(output_sizes, pixel_range)


def _read(table: Any, kind: Any) -> Any:
    """Give one of flatbuffers' untyped tables its type."""
    value = kind()
    value.Init(table.Bytes, table.Pos)
    return value


class _Converter:
    """Tensors are known by their TFLite indices, and `_names` has the ONNX name of each that is converted."""

    def __init__(self, flatbuffer: bytes) -> None:
        self._model = tflite.Model.GetRootAs(flatbuffer)
        self._graph = self._model.Subgraphs(0)
        operators = (self._graph.Operators(i) for i in range(self._graph.OperatorsLength()))
        self._producer = {operator.Outputs(0): operator for operator in operators}
        self._names: dict[int, str] = {}
        self._output = Graph()
        self._node = self._output.node

    def build(self, output_sizes: Sequence[int], pixel_range: tuple[float, float]) -> onnx.ModelProto:
        source = self._graph.Inputs(0)
        low, high = pixel_range
        image = self._node("Cast", self._node("Transpose", "image", perm=_CHANNELS_FIRST), to=onnx.TensorProto.FLOAT)
        image = self._node("Mul", image, np.array((high - low) / 255, np.float32))
        self._names[source] = self._node("Add", image, np.array(low, np.float32)) if low else image

        by_size = {int(np.prod(self._shape(tensor))): tensor for tensor in self._graph.OutputsAsNumpy()}
        for tensor, operator in self._producer.items():
            if self._kind(tensor) not in ("DEQUANTIZE", "DENSIFY"):
                self._names[tensor] = self._translate(operator)
        outputs = [self._without_spare(by_size[size]) for size in output_sizes]
        return self._output.model(
            helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, [*self._shape(source)[:3], 4]), outputs
        )

    def _translate(self, operator: Any) -> str:
        first, *rest = operator.InputsAsNumpy()
        output = operator.Outputs(0)
        x = self._names[first]
        match kind := self._kind(output):
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                return self._convolve(operator, depthwise=kind != "CONV_2D")
            case "MAX_POOL_2D":
                options = _read(operator.BuiltinOptions(), tflite.Pool2DOptions)
                size = [options.FilterHeight(), options.FilterWidth()]
                return self._activate(self._node("MaxPool", x, kernel_shape=size, **_window(options)), options)
            case "ADD":
                options = _read(operator.BuiltinOptions(), tflite.AddOptions)
                return self._activate(self._node("Add", x, self._names[rest[0]]), options)
            case "PAD":
                pads = self._constant(rest[0])[_CHANNELS_FIRST].T.ravel().astype(np.int64)
                return self._with_spare(self._node("Pad", self._without_spare(first), pads), output)
            case "RESIZE_BILINEAR":
                options = _read(operator.BuiltinOptions(), tflite.ResizeBilinearOptions)
                mode = "align_corners" if options.AlignCorners() else "asymmetric"
                mode = "half_pixel" if options.HalfPixelCenters() else mode
                scales = np.divide(self._shape(output), self._shape(first))[_CHANNELS_FIRST].astype(np.float32)
                return self._node("Resize", x, "", scales, mode="linear", coordinate_transformation_mode=mode)
            case "DEPTH_TO_SPACE":
                block = self._shape(output)[1] // self._shape(first)[1]
                return self._with_spare(self._node("DepthToSpace", self._without_spare(first), blocksize=block), output)
            case "RESHAPE":
                if len(self._shape(first)) == 4:
                    x = self._node("Transpose", self._without_spare(first), perm=_CHANNELS_LAST)
                return self._node("Reshape", x, np.array(self._shape(output)))
            case "CONCATENATION" if len(self._shape(output)) < 4:
                axis = _read(operator.BuiltinOptions(), tflite.ConcatenationOptions).Axis()
                return self._node("Concat", x, *(self._names[tensor] for tensor in rest), axis=axis)
            case "LOGISTIC":
                return self._node("Sigmoid", x)
        raise ValueError(f"the operator {kind} is not one that BlazePose uses")

    def _convolve(self, operator: Any, depthwise: bool) -> str:
        source, weights, bias = operator.InputsAsNumpy()
        options = _read(operator.BuiltinOptions(), tflite.DepthwiseConv2DOptions if depthwise else tflite.Conv2DOptions)
        window = _window(options)
        if window["auto_pad"] == "VALID" and source in self._producer and self._kind(source) == "PAD":
            unpadded, amounts = self._producer[source].InputsAsNumpy()
            if not (pads := self._constant(amounts))[3].any():  # the convolution pads for free
                source = unpadded
                window = {"strides": window["strides"], "pads": pads[1:3].T.ravel().tolist()}
        spare = self._spare(operator.Outputs(0))
        kernel = self._constant(weights).transpose((3, 0, 1, 2) if depthwise else _CHANNELS_FIRST)
        kernel = kernel[:, ::-1] if self._shape(source)[3] == 3 else kernel  # RGB to BGR
        kernel = np.pad(kernel, [(0, spare), (0, 0 if depthwise else self._spare(source)), (0, 0), (0, 0)])
        shift = np.pad(self._constant(bias), (0, spare))
        groups = len(kernel) if depthwise else 1
        return self._activate(self._node("Conv", self._names[source], kernel, shift, group=groups, **window), options)

    def _spare(self, tensor: int) -> int:
        """How many empty channels follow this tensor's own."""
        shape = self._shape(tensor)
        if len(shape) != 4:
            return 0
        channels = shape[3]
        return 1 if channels == 3 else -channels % _CHANNEL_BLOCK  # a picture's spare channel is alpha

    def _with_spare(self, x: str, tensor: int) -> str:
        return self._node("Pad", x, np.array([0, 0, 0, 0, 0, spare, 0, 0])) if (spare := self._spare(tensor)) else x

    def _without_spare(self, tensor: int) -> str:
        x = self._names[tensor]
        spare = self._spare(tensor)
        return self._node("Slice", x, np.array([0]), np.array([-spare]), np.array([1])) if spare else x

    def _activate(self, x: str, options: Any) -> str:
        match options.FusedActivationFunction():
            case tflite.ActivationFunctionType.NONE:
                return x
            case tflite.ActivationFunctionType.RELU:
                return self._node("Relu", x)
            case tflite.ActivationFunctionType.RELU6:
                return self._node("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
        raise ValueError("an activation is not one that BlazePose uses")

    def _kind(self, tensor: int) -> str:
        return str(tflite.opcode2name(self._model.OperatorCodes(self._producer[tensor].OpcodeIndex()).BuiltinCode()))

    def _shape(self, tensor: int) -> list[int]:
        return list(map(int, self._graph.Tensors(tensor).ShapeAsNumpy()))

    def _constant(self, index: int) -> Array:
        if index in self._producer:  # stored as float16, or sparsely
            return self._constant(self._producer[index].Inputs(0)).astype(np.float32)
        tensor = self._graph.Tensors(index)
        shape = self._shape(index)
        values = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view(_DTYPES[tensor.Type()])
        if (sparsity := tensor.Sparsity()) is None:
            return np.reshape(values, shape)
        last = sparsity.DimMetadata(len(shape) - 1)  # compressed rows: only the last axis is sparse
        starts = _read(last.ArraySegments(), _INDEX_VECTORS[last.ArraySegmentsType()]).ValuesAsNumpy()
        columns = _read(last.ArrayIndices(), _INDEX_VECTORS[last.ArrayIndicesType()]).ValuesAsNumpy()
        dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
        dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
        return dense.reshape(shape)


def _window(options: Any) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "VALID"
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}
