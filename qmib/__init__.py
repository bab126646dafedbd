"""Data and routines for the chapter on choosing predictors.

The public names are listed in ``__init__.pyi``. Each is loaded when it is first used,
so that reading the course data costs little more than importing pandas.
"""

import lazy_loader

__version__ = "0.6.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
