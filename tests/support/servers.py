"""Real servers on loopback."""

import hashlib
import json
import platform
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def has_descendant(process, command):
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline() == command:
                return True
    return False


@contextmanager
def registry(folder):
    """Debian's docker-registry. Yields its address."""
    port = free_port()
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "blobs")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (folder / "registry.yml").write_text(json.dumps(settings))

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", folder / "registry.yml"], **quiet) as server:
        try:
            wait_for(is_listening)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def push(address, name, tar):
    """Publish a root file system as an image of one layer."""

    def send(method, url, data, kind):
        return DIRECT.open(urllib.request.Request(url, data, {"Content-Type": kind}, method=method))

    def upload(data, kind):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        location = send("POST", f"http://{address}/v2/{name}/blobs/uploads/", b"", "text/plain").headers["Location"]
        send("PUT", f"{location}&digest={digest}", data, "application/octet-stream")
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(data)}

    layer = upload(tar.read_bytes(), "layer.v1.tar")
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    config = {"architecture": architecture, "os": "linux", "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
    manifest = {"schemaVersion": 2, "config": upload(json.dumps(config).encode(), "config.v1+json"), "layers": [layer]}
    url = f"http://{address}/v2/{name}/manifests/latest"
    send("PUT", url, json.dumps(manifest).encode(), "application/vnd.oci.image.manifest.v1+json")


@contextmanager
def web_server(answer):
    """`answer(url)` gives a status, a body and any headers. It is a proxy too. Yields its port and the URLs asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body, *headers = answer(self.path)
            self.send_response(status)
            for header in dict(*headers).items():
                self.send_header(*header)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, asked
        finally:
            server.shutdown()
