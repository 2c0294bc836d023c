class Error(RuntimeError):
    """What hotplan raises, apart from TypeError. `code` is the name of its cause."""

    __module__ = "hotplan"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code
