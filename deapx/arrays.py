"""Names for the kinds of array that the annotations use."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: Positions in a table or in a list of classes.
Positions = NDArray[np.intp]
#: A truth value for each row.
Mask = NDArray[np.bool_]
