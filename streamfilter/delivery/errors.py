"""The failure of one attempt to send, and what follows from it."""


class SendError(Exception):
    """One attempt failed. The office sees the message, which therefore tells nothing of the operator's network.

    By default the failure is passing, and the message is tried again, after `retry_after` seconds at least.
    If `refused`, this message will never be taken: it is set aside for the office, and the others go on.
    If `final`, the target will never take any: the subscription stops until it is resumed.
    """

    def __init__(self, message: str, *, retry_after: float = 0, refused: bool = False, final: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.refused, self.final = retry_after, refused, final
