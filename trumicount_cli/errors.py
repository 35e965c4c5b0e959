"""The failures that a user can mend. Each message is one line: file, place, cause and remedy."""


class TrumiError(Exception):
    """Anything that the command line reports as one line."""


class DataError(TrumiError):
    """The input cannot give the result that was asked for."""


class OptionError(TrumiError):
    """The options contradict each other, or are out of range."""
