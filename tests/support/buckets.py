"""An S3 server on loopback, and an environment in which a client looks nowhere else."""

import os
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import quote

# Our own requests are unsigned, and moto lets those replace only a public object.
_HEADERS = {"Content-Type": "application/octet-stream", "x-amz-acl": "public-read-write"}


class BucketServer:
    """Runs moto's server with one bucket, named `archive`."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_REGION": "us-east-1",
            "AWS_METADATA_ENDPOINT": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "aws-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws-credentials"),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)],
            env=self.whole_environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while not self._has_made_bucket():
            assert self._process.poll() is None, "moto's server has ended"
            time.sleep(0.1)

    def whole_environment(self):
        """This process's, without whatever could point a client elsewhere."""
        kept = (
            name for name in os.environ if not name.upper().startswith("AWS_") and "PROXY" not in name.upper()
        )
        return {name: os.environ[name] for name in kept} | self.environment

    def request(self, method, key, body=b""):
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, f"/archive/{quote(key)}", body, _HEADERS)
            assert connection.getresponse().status < 300
        finally:
            connection.close()

    def put(self, key, body):
        self.request("PUT", key, body)

    def _has_made_bucket(self):
        try:
            self.put("", b"")
        except ConnectionError:
            return False
        return True

    def kill(self):
        self._process.kill()
        self._process.wait()
