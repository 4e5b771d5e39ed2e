"""Names for the array types of the core."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]  # float32 or float64
Ints: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse array
Blocks: TypeAlias = list[Floats]  # a model's parameters, or their gradients
