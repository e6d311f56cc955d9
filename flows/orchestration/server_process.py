"""A Prefect server on loopback that lives only as long as its parent.

It prints its port once it is ready, and stops when its standard input closes, which even SIGKILL of the parent does.
"""

import gc
import os
import socket
import sys
import threading
import time


def main(port: int, temporary: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        sys.exit(f"port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port")
    # Start-up makes millions of objects that live for good; collecting among them takes a quarter of its time.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=5))

    def follow_parent() -> None:
        while not server.started:
            time.sleep(0.02)
        gc.freeze()
        gc.enable()
        try:
            print(listener.getsockname()[1], flush=True)
            sys.stdin.read()
        finally:
            server.should_exit = True

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run(sockets=[listener])
    gc.freeze()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
