"""The Compose project that runs a task's services beside a steward."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchvet.sandbox.docker.volumes import steward_command
from benchvet.sandbox.protocol import Image
from benchvet.tasks.compose import MAIN, Settings

MOST_PROCESSES = 4096
# An image's own settings must not reach the steward. Commands get them from the host.
BLANKED = {"LD_PRELOAD": "", "LD_AUDIT": ""}
HOLDER = "benchvet-network-"
"""Starts the name of a steward that owns a service's network, so that its routes are set before the service runs."""
_OF_THE_NETWORK = ("hostname", "domainname", "dns", "dns_search", "extra_hosts", "expose")


def project(image: Image, mounts: Sequence[str], labels: Mapping[str, str], empty_image: str) -> Settings:
    """The first of `mounts` holds the steward."""
    compose = image.compose
    assert compose
    halves = [mount.partition(":")[::2] for mount in mounts]
    lent = [{"type": "volume", "source": source, "target": target, "read_only": True} for source, target in halves]
    common = {"labels": labels, "pull_policy": "never"}
    services = {}
    for name, given in compose.services.items():
        service = services[name] = {"cap_drop": ["NET_RAW"], "pids_limit": MOST_PROCESSES, **given, **common}
        service["image"] = (image if name == MAIN else image.services[name]).layers[0]
        service["volumes"] = [*given.get("volumes", ()), *(lent if name == MAIN else lent[:1])]
        service.pop("build", None)
        if "deploy" in service:
            # Compose refuses two different limits, and takes one that is missing here for 0.
            limits = {"pids": service["pids_limit"], **service["deploy"]["resources"]["limits"]}
            service["pids_limit"] = limits["pids"] = int(limits["pids"])
            service["deploy"] = {"resources": {"limits": limits}}
        if name != MAIN and "network_mode" not in service:
            moved = {key: service.pop(key) for key in (*_OF_THE_NETWORK, "networks") if key in service}
            services[HOLDER + name] = _stewarded({**moved, **common, "image": empty_image, "volumes": lent[:1]})
            service["network_mode"] = f"service:{HOLDER}{name}"
    for service in services.values():
        if (owner := HOLDER + service.get("network_mode", "").removeprefix("service:")) in services:
            service["network_mode"] = f"service:{owner}"
    services[MAIN] = _stewarded(services[MAIN])
    if image.gpus:
        devices = [{"count": image.gpus, "capabilities": ["gpu"]}]
        services[MAIN]["deploy"] = {"resources": {"reservations": {"devices": devices}}}

    def owned(given: Mapping[str, Any], **more: Any) -> Settings:
        return dict(given) if given.get("external") else {**given, **more, "labels": labels}

    # The services' own networks lead nowhere else, so that the way out can be opened and closed for all of them.
    networks = {name: owned(given, internal=True) for name, given in {"default": {}, **compose.networks}.items()}
    volumes = {source: {"external": True} for source, _ in halves}
    volumes |= {name: owned(given) for name, given in compose.volumes.items()}
    return {**compose.rest, "services": services, "networks": networks, "volumes": volumes}


def _stewarded(service: Settings) -> Settings:
    control = ["NET_ADMIN"] if service.get("network_mode", "none") == "none" else []
    return service | {
        "entrypoint": steward_command("steward"),
        "command": ["steward"],
        "user": "0:0",
        "working_dir": "/",
        "cap_add": list(dict.fromkeys([*service.get("cap_add", ()), *control])),
        "stdin_open": True,
        "tty": False,
        "init": False,
        "restart": "no",
        "environment": BLANKED,
        "healthcheck": {"disable": True},
        "logging": {"driver": "none"},
    }
