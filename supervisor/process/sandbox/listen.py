"""What starts first where the network is limited: `python -I -S listen.py DESCRIPTOR PORTS PROGRAM...`.

It opens the ports on the sandbox's loopback, hands them to the keeper and becomes the program. The keeper accepts
their connections from outside, so no relay has to stay inside. Every start pays for its imports, so it has few.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys


def main(descriptor: str, ports: str, *argv: str) -> None:
    keeper = _socket.socket(fileno=int(descriptor))
    for port in ports.split(","):
        listener = _socket.socket()
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(128)
        handle = listener.fileno().to_bytes(4, sys.byteorder)
        keeper.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handle)])
        listener.close()
    keeper.close()
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, and the program would inherit that.
        _signal.signal(number, _signal.SIG_DFL)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
