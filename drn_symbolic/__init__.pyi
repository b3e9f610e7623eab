from .api.activation import Activation as Activation
from .api.activation import catalogue as catalogue
from .api.checking import check as check
from .api.deriving import derive as derive
from .api.equations import Equations as Equations
from .api.equations import general_equations as general_equations
from .api.expanding import expand as expand
from .api.kernels import edge as edge
from .api.kernels import kernel as kernel
from .api.network import Network as Network
from .api.potentials import potential as potential
from .api.problem import Problem as Problem
from .api.simulating import simulate as simulate
from .api.spectrum import Spectrum as Spectrum
from .api.theory import Theory as Theory
from .api.transitions import thresholds as thresholds
from .errors import DrnError as DrnError
from .errors import InputError as InputError
from .errors import PrecisionError as PrecisionError
from .symbolic.symbols import r as r
from .symbolic.symbols import x as x

__version__: str
