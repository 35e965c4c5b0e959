"""How many molecules were really there, and how much did that change?"""

__version__ = "0.1.0"
