"""Runs OpenCV operations through OpenCL and on the CPU, and compares the results."""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

Operation = Callable[[Any], Any]

SIZE = (200, 150)
ROTATION = cv2.getRotationMatrix2D((100, 75), 20, 0.9)
PERSPECTIVE = np.array([[1, 0.1, 3], [0.05, 1, -2], [2e-4, 1e-4, 1]])


def grey(image: Any) -> Any:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def region(image: Any) -> Any:
    return cv2.UMat(image, (11, 130), (7, 171)) if isinstance(image, cv2.UMat) else image[11:130, 7:171]


OPERATIONS: dict[str, Operation] = {
    "blur": lambda image: cv2.blur(image, (5, 5)),
    "GaussianBlur": lambda image: cv2.GaussianBlur(grey(image), (7, 7), 1.5),
    "medianBlur": lambda image: cv2.medianBlur(image, 3),
    "resize linear": lambda image: cv2.resize(image, (313, 217)),
    "resize area": lambda image: cv2.resize(image, (77, 51), interpolation=cv2.INTER_AREA),
    "Canny": lambda image: cv2.Canny(grey(image), 20, 60),
    "warpAffine": lambda image: cv2.warpAffine(image, ROTATION, SIZE, borderMode=cv2.BORDER_REPLICATE),
    "warpPerspective": lambda image: cv2.warpPerspective(image, PERSPECTIVE, SIZE, borderMode=cv2.BORDER_REPLICATE),
    "region blur": lambda image: cv2.blur(region(image), (3, 3), borderType=cv2.BORDER_REFLECT | cv2.BORDER_ISOLATED),
    "region add": lambda image: cv2.add(region(image), region(image)),
    "equalizeHist": lambda image: cv2.equalizeHist(grey(image)),
    "dilate": lambda image: cv2.dilate(image, np.ones((3, 3), np.uint8)),
}


def picture() -> Any:
    """Smooth noise with one sharp-edged disc."""
    noise = np.random.default_rng(1).integers(0, 256, (10, 12, 3), dtype=np.uint8)
    return cv2.circle(cv2.resize(noise, SIZE, interpolation=cv2.INTER_CUBIC), (90, 70), 40, (250, 240, 230), -1)


def agrees(name: str, operation: Operation, image: Any) -> bool:
    difference = np.abs(operation(cv2.UMat(image)).get().astype(float) - operation(image))
    print(f"{name}: the greatest difference is {difference.max():g}")
    return bool(difference.max() <= 1)


def main() -> int:
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no OpenCL device")
    image = picture()
    verdicts = [agrees(name, operation, image) for name, operation in OPERATIONS.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
