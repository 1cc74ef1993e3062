"""Pull, import and build images with buildah, in a store of our own."""

import json
import os
import re
import resource
import subprocess
import tempfile
from contextlib import aclosing
from functools import cache
from pathlib import Path
from typing import Any

from benchvet.cache import cache_dir
from benchvet.sandbox.building import qualified
from benchvet.sandbox.image_cache import Stack
from benchvet.sandbox.native import seccomp, spec
from benchvet.sandbox.native.network import Network, can_connect
from benchvet.sandbox.native.processes import capture, checked
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.native.tools import search_path, tool
from benchvet.sandbox.protocol import ImageError, SandboxError
from benchvet.sandbox.proxy import is_loopback, proxy_variables

HEREDOC_VERSION = (1, 33)
VOLUME_VERSION = (1, 37)
"""Before it, what a step writes under a volume is dropped."""
_ISOLATED_BUILD = Path(__file__).with_name("isolated_build.sh")
_RUNTIME = Path(__file__).with_name("one_stream_runc.sh")


@cache
def version() -> tuple[int, ...]:
    output = subprocess.run([tool("buildah"), "--version"], capture_output=True, text=True, check=False).stdout
    return tuple(map(int, re.findall(r"\d+", output)[:2]))


def _own_limits() -> list[str]:
    """buildah would ask for higher ones, which fails where we may not raise them."""
    kinds = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    return ["--ulimit={}={}:{}".format(name, *resource.getrlimit(kind)) for name, kind in kinds.items()]


class Buildah:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._store = cache_dir() / "store"
        self._store.mkdir(0o700, exist_ok=True)
        self._settings = {"PATH": search_path(), "CONTAINERS_CONF": str(self._write_settings())}
        # A copy, since an installed package's files need not be executable.
        self._runtime = scratch.memory / "build-runc"
        self._runtime.write_bytes(_RUNTIME.read_bytes())
        self._runtime.chmod(0o755)

    def _write_settings(self) -> Path:
        """Our own, since the machine's may give builds its folders, variables or more capabilities."""
        folder = self._scratch.memory
        # buildah insists on finding a network helper, although it is never asked to set up a network.
        (folder / "netavark").symlink_to("/bin/false")
        (folder / "containers.conf").write_text(
            f"[containers]\ndefault_capabilities = {json.dumps(spec.CAPABILITIES)}\ndefault_sysctls = []\n"
            f"[engine]\nhelper_binaries_dir = {json.dumps([str(folder)], ensure_ascii=False)}\n"
            '[network]\nnetwork_backend = "netavark"\n'
        )
        return folder / "containers.conf"

    def _argv(self, *arguments: str | Path) -> list[str | Path]:
        # Mounts live in each worker's namespace, so the record of them is each worker's own too.
        store = [f"--root={self._store}", f"--runroot={self._scratch.memory / 'buildah'}"]
        # buildah would mount its store over itself for a while, and a layer opened then can't be stacked afterwards.
        store.append("--storage-opt=overlay.skip_mount_home=true")
        return [tool("buildah"), *store, "--storage-driver=overlay", "--cgroup-manager=cgroupfs", *arguments]

    def _environment(self) -> dict[str, str]:
        env = os.environ | self._settings
        # buildah fails on a folder of Docker's settings that holds no logins.
        if not Path(env.get("DOCKER_CONFIG", ""), "config.json").exists():
            env.pop("DOCKER_CONFIG", None)
        return env

    async def _call(self, *arguments: str | Path) -> str:
        return (await checked(self._argv(*arguments), self._environment())).strip()

    def _policy(self, transport: str) -> str:
        """Allow one source of images. The others would let a Dockerfile read the host's folders."""
        path = self._scratch.memory / f"{transport}.json"
        if not path.exists():
            allowed = {transport: {"": [{"type": "insecureAcceptAnything"}]}}
            path.write_text(json.dumps({"default": [{"type": "reject"}], "transports": allowed}))
        return f"--signature-policy={path}"

    async def pull(self, reference: str, timeout: float) -> str:
        name = qualified(reference)
        # As in Docker, a registry on loopback needs no certificate.
        trust = ["--tls-verify=false"] if is_loopback(name.partition("/")[0].partition(":")[0]) else []
        argv = self._argv("pull", "--quiet", "--policy=always", self._policy("docker"), *trust, f"docker://{name}")
        code, output, errors = await capture(argv, self._environment(), timeout)
        if code != 0:
            raise ImageError("timeout" if code is None else "pull", errors)
        return output.strip()

    async def import_tar(self, tar: Path) -> str:
        policy = self._policy("containers-storage")
        container = await self._call("from", policy, "--name", f"import-{os.urandom(6).hex()}", "scratch")
        try:
            await self._call("add", "--quiet", container, tar, "/")
            return await self._call("commit", "--quiet", "--format=docker", policy, container)
        finally:
            await self._call("rm", container)

    async def build(self, dockerfile: str, context: Path, timeout: float) -> str:
        """buildah itself runs in a sandbox's network, since `ADD URL` is fetched by it and not by a step."""
        with tempfile.TemporaryDirectory(dir=self._scratch.disk, ignore_cleanup_errors=True) as temporary:
            folder = Path(temporary)
            (folder / "Dockerfile").write_text(dockerfile)
            (folder / "seccomp.json").write_text(json.dumps(seccomp.profile(spec.CAPABILITIES)))
            build = self._argv(
                *(
                    "build",
                    "--format=docker",
                    "--pull=never",
                    "--layers=false",
                    "--no-cache",
                    "--force-rm",
                    "--isolation=oci",
                    "--network=host",
                ),
                f"--runtime={self._runtime}",
                *("--default-mounts-file=/dev/null", self._policy("containers-storage")),
                *_own_limits(),
                f"--security-opt=seccomp={folder / 'seccomp.json'}",
                *(f"--iidfile={folder / 'id'}", f"--file={folder / 'Dockerfile'}", context),
            )
            async with aclosing(Network()) as network:
                if can_connect():
                    await network.connect()
                env = {k: v for k, v in os.environ.items() if k.startswith(("_CONTAINERS", "SSL_CERT", "XDG_"))}
                env |= {**self._settings, "HOME": temporary, "TMPDIR": temporary}
                env |= await proxy_variables(network.tunnel)
                isolate = [tool("nsenter"), f"--net={network.path}", tool("unshare"), "--pid", "--fork"]
                isolate += [
                    "--kill-child",
                    "--mount-proc",
                    "sh",
                    str(_ISOLATED_BUILD),
                    str(self._scratch.top_layer),
                ]
                code, log, _ = await capture([*isolate, *build], env, timeout)
            if code != 0:
                raise ImageError("timeout" if code is None else "build", log)
            return (folder / "id").read_text().removeprefix("sha256:")

    async def config(self, image_id: str) -> dict[str, Any]:
        config: dict[str, Any] = json.loads(await self._call("inspect", "--type=image", image_id))["Docker"]
        return config.get("config") or {}

    def _records(self, kind: str) -> list[dict[str, Any]]:
        files = self._store.glob(f"overlay-{kind}/*{kind}.json")
        return [record for file in files for record in json.loads(file.read_bytes() or "[]") or ()]

    def stacks(self) -> dict[str, Stack]:
        images, layers, stacks = self._records("images"), {layer["id"]: layer for layer in self._records("layers")}, {}
        for image in images:
            chain, layer = list[str](), image.get("layer", "")
            while layer in layers:
                chain.insert(0, layer)
                layer = layers[layer].get("parent", "")
            stacks[image["id"]] = Stack(tuple(chain), sum(layers[layer].get("diff-size", 0) for layer in chain))
        return stacks

    def layers(self, image_id: str) -> list[str]:
        """The folders of an image's layers within the cache, from the bottom up."""
        if not (found := self.stacks()[image_id].layers):
            raise SandboxError("the image holds no files")
        return [f"{self._store.name}/overlay/{layer}/diff" for layer in found]

    async def remove(self, image_id: str) -> None:
        # buildah would take along a base that has no name.
        stacks = self.stacks()
        for image in self._records("images"):
            below = stacks.get(image["id"], Stack((), 0)).layers
            if image["id"] != image_id and not image.get("names") and stacks[image_id].layers[: len(below)] == below:
                await self._call("tag", image["id"], f"localhost/benchvet:{image['id'][:32]}")
        await self._call("rmi", "--force", image_id)

    async def drop_containers(self) -> None:
        if self._records("containers"):
            await self._call("rm", "--all")
