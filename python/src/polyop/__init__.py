"""Neural-network operators, forward and backward, on any GPU through Vulkan or OpenCL.

Each C operator is a function here, without its op_ or polyop_ prefix, that returns its outputs:

    x = polyop.tensor([-1.0, 2.0], device="vulkan")
    polyop.relu_forward(x).numpy()
"""

from ._abi import Status as Status
from ._batch import Event as Event
from ._batch import batch as batch
from ._batch import batch_submit as batch_submit
from ._decoder import Decoder as Decoder
from ._device import Device as Device
from ._device import devices as devices
from ._dtypes import DType as DType
from ._errors import *  # noqa: F403
from ._formulas import Formula as Formula
from ._formulas import FormulaStep as FormulaStep
from ._graph import Graph as Graph
from ._graph import Support as Support
from ._graph import supports as supports
from ._library import version as _version
from ._model import Model as Model
from ._model import ModelPort as ModelPort
from ._model import ModelStep as ModelStep
from ._operators import *  # noqa: F403
from ._recordings import RecordedFunction as RecordedFunction
from ._recordings import Recording as Recording
from ._records import *  # noqa: F403
from ._streams import Stream as Stream
from ._tensor import Tensor as Tensor
from ._tensor import tensor as tensor

__version__ = _version()
