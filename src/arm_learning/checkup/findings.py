"""One line of the doctor's report."""

from typing import NamedTuple

OK, NOTE, FAULT = "ok", "note", "FAULT"


class Finding(NamedTuple):
    """`text` says what was found and, unless all is well, how to fix it."""

    level: str
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.level:<5}  {self.subject:<8}  {self.text}"
