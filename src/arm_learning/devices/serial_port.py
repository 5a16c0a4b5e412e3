"""Claims a serial port for one program, and says what to do when that fails."""

import errno
import fcntl
import glob
import grp
import importlib
import os
import termios
from types import ModuleType

from arm_learning.errors import InputError

#: What a port that vanishes raises. pyserial's own errors are `OSError`s.
PORT_ERRORS = (OSError, termios.error)
# Generous, since pyserial also counts the time for which our thread was not running.
WRITE_TIMEOUT_SECONDS = 2.0
#: Allows for a slow USB adapter, and still leaves time to brake after three lost replies.
REPLY_SECONDS = 0.05


class NoReply(InputError):
    """A reply was missing or damaged."""


def library(module: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"these servos need {module}: pip install {package}") from error


def usb_ports() -> list[str]:
    """USB serial ports, under names that survive replugging where there are any."""
    stable = {os.path.realpath(path): path for path in glob.glob("/dev/serial/by-id/*")}
    devices = sorted(glob.glob("/dev/ttyUSB*") + glob.glob("/dev/ttyACM*"))
    return [stable.get(device, device) for device in devices]


class PortClaim:
    """Two programs on one bus garble each other's replies, and the libraries take no lock."""

    def __init__(self, path: str) -> None:
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        except OSError as error:
            raise _explained(path, error) from error
        try:
            if not os.isatty(self._descriptor):
                raise InputError(f"{path} is not a serial port; {_ports_present()}")
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (OSError, InputError) as error:
            self.release()
            if isinstance(error, OSError):
                raise _explained(path, error) from error
            raise

    def release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1


def permission_advice(path: str) -> str:
    try:
        group = grp.getgrgid(os.stat(path).st_gid).gr_name
    except (KeyError, OSError):
        group = "root"
    fix = f"run `sudo usermod -aG {group} $USER`, then log out and in"
    if group == "root":
        fix = "give it a group of yours, with a udev rule"
    return f"no permission to use {path}; {fix}"


def _ports_present() -> str:
    ports = usb_ports()
    return f"set port to one of: {', '.join(ports)}" if ports else "plug in the USB cable"


def _explained(path: str, error: OSError) -> InputError:
    if error.errno == errno.ENOENT:
        return InputError(f"the port {path} does not exist; {_ports_present()}")
    if error.errno in (errno.EBUSY, errno.EWOULDBLOCK):
        return InputError(f"another program has {path}; stop it (`fuser -v {path}` names it)")
    if error.errno == errno.EACCES:
        return InputError(permission_advice(path))
    return InputError(f"cannot open {path}: {error.strerror}; {_ports_present()}")
