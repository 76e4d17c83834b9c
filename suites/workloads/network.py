"""Trains a small convolutional network with tinygrad, and compares its outputs with NumPy's."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Tensor

BATCH, CLASSES, STEPS = 16, 4, 3


def forward(images: Any, filters: Any, weights: Any) -> Any:
    return images.conv2d(filters).relu().max_pool2d().flatten(1).matmul(weights).log_softmax()


def forward_in_numpy(images: Any, filters: Any, weights: Any) -> Any:
    features = np.einsum("ncyxij,fcij->nfyx", sliding_window_view(images, (3, 3), (2, 3)), filters).clip(min=0)
    scores = features.reshape(BATCH, -1, 6, 2, 6, 2).max((3, 5)).reshape(BATCH, -1) @ weights
    return scores - np.log(np.exp(scores).sum(1, keepdims=True))


def main() -> None:
    generator = np.random.default_rng(1)
    shapes = [(BATCH, 1, 14, 14), (8, 1, 3, 3), (8 * 6 * 6, CLASSES)]
    images, *parameters = (generator.normal(0, 0.3, shape).astype(np.float32) for shape in shapes)
    labels = Tensor(np.eye(CLASSES, dtype=np.float32)[np.arange(BATCH) % CLASSES], device="CL")
    losses = []
    for _ in range(STEPS):
        inputs = [Tensor(array, device="CL") for array in (images, *parameters)]
        output = forward(*inputs)
        loss = -(output * labels).sum() / BATCH
        gradients = [gradient.numpy() for gradient in loss.gradient(*inputs[1:])]
        np.testing.assert_allclose(output.numpy(), forward_in_numpy(images, *parameters), atol=1e-5)
        losses.append(loss.item())
        parameters = [old - 0.05 * gradient for old, gradient in zip(parameters, gradients, strict=True)]
    print("losses:", losses)
    np.testing.assert_array_less(losses[1:], losses[:-1])


if __name__ == "__main__":
    main()
