"""Small ONNX models, written as a chain of calls."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from engines import Floats


class Net:
    def __init__(self, *shape: int | str, opset: int = 17) -> None:
        self.shape = shape
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    @property
    def last(self) -> str:
        return str(self.nodes[-1].output[0]) if self.nodes else "x"

    def weights(self, *shape: int) -> Floats:
        """Scaled so that sums over all but the first axis stay near 1."""
        return self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)

    def constant(self, values: Any) -> str:
        array = np.float32(values) if isinstance(values, float) else values
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is not a name becomes an initialiser."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def then(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.node(operator, self.last, *inputs, **attributes)

    def convolve(self, outputs: int, inputs: int, size: int = 3, **attributes: Any) -> str:
        weights = self.weights(outputs, inputs, size, size)
        return self.then("Conv", weights, self.weights(outputs), **attributes)

    def normalise(self, channels: int) -> str:
        terms = [self.weights(channels) for _ in range(4)]
        return self.then("BatchNormalization", *terms[:3], np.abs(terms[3]) + 0.5)

    def model(self) -> onnx.ModelProto:
        images = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)
        logits = helper.make_tensor_value_info(self.last, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "net", [images], [logits], self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model_gen_version(graph, opset_imports=opsets)
