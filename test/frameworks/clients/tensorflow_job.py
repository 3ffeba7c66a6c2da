"""TensorFlow's products, convolution and copies."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from common import array, convolve, run


def product(a: Any, b: Any) -> tuple[Any, Any]:
    return tf.matmul(a, b).numpy(), a @ b


def copy() -> tuple[Any, Any]:
    values = array(1000)
    return tf.identity(values).numpy(), values


def convolution() -> tuple[Any, Any]:
    images, filters = array(2, 3, 8, 8), array(3, 3, 3, 4)
    output = tf.nn.conv2d(images, filters, strides=1, padding="VALID", data_format="NCHW")  # convolution
    return output.numpy(), convolve(images, filters.transpose(3, 2, 0, 1))


tf.config.set_soft_device_placement(False)
with tf.device("/GPU:0"):
    run(
        {
            "copy": copy,
            "matmul": lambda: product(array(30, 64), array(64, 10)),
            "batch": lambda: product(array(5, 7, 6), array(5, 6, 4)),
            "broadcast": lambda: product(array(2, 1, 7, 6), array(3, 6, 4)),
            "convolution": convolution,
        }
    )
