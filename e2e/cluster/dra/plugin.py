"""plugin.py STATE API_ADDRESS: the kubelet plugins of two DRA drivers with fake devices.

A container gets a file in /dev for each device, named as NVIDIA's are. The variable DOMAIN_ID has
the domain that its channel was configured for.
"""

import json
import ssl
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from kubelet_pb2 import Claims, Outcomes, PluginInfo

DRIVERS = ("gpu.nvidia.com", "compute-domain.nvidia.com")
STATE, API_ADDRESS = sys.argv[1:]


def read_allocation(claim: Claims.Claim) -> dict[str, Any]:
    tls = ssl.create_default_context(cafile=f"{STATE}/pki/ca.crt")
    tls.load_cert_chain(f"{STATE}/pki/admin.crt", f"{STATE}/pki/admin.key")
    path = f"apis/resource.k8s.io/v1/namespaces/{claim.namespace}/resourceclaims/{claim.name}"
    with urllib.request.urlopen(f"https://{API_ADDRESS}/{path}", context=tls) as answer:
        return json.load(answer)["status"]["allocation"]["devices"]


def container_edits(device: str, allocation: dict[str, Any]) -> dict[str, Any]:
    kind, number = device.split("-")
    path = "/dev/nvidia" if kind == "gpu" else "/dev/nvidia-caps-imex-channels/channel"
    parameters = [entry["opaque"]["parameters"] for entry in allocation.get("config", [])]
    return {
        "deviceNodes": [{"path": path + number, "hostPath": "/dev/null"}],
        "env": [f"DOMAIN_ID={it['domainID']}" for it in parameters if "domainID" in it],
    }


class Plugin:
    def __init__(self, driver: str) -> None:
        self.driver = driver

    def spec_file(self, claim: Claims.Claim) -> Path:
        return Path(f"/run/cdi/{self.driver}-{claim.uid}.json")

    def describe(self, _request: bytes, _context: object) -> bytes:
        info = PluginInfo(type="DRAPlugin", name=self.driver, supported_versions=["v1.DRAPlugin"])
        return info.SerializeToString()

    def prepare(self, request: bytes, _context: object) -> bytes:
        outcomes = Outcomes()
        for claim in Claims.FromString(request).claims:
            allocation = read_allocation(claim)
            spec = {"cdiVersion": "0.5.0", "kind": f"{self.driver}/claim", "devices": []}
            for result in allocation["results"]:
                if result["driver"] != self.driver:
                    continue
                name = f"{claim.uid}-{result['device']}"
                edits = container_edits(result["device"], allocation)
                spec["devices"].append({"name": name, "containerEdits": edits})
                outcomes.by_uid[claim.uid].devices.add(
                    requests=[result["request"]],
                    pool=result["pool"],
                    name=result["device"],
                    cdi_ids=[f"{spec['kind']}={name}"],
                )
            # containerd reads every spec whenever any container starts.
            draft = self.spec_file(claim).with_suffix(".draft")
            draft.write_text(json.dumps(spec))
            draft.rename(self.spec_file(claim))
        return outcomes.SerializeToString()

    def unprepare(self, request: bytes, _context: object) -> bytes:
        outcomes = Outcomes()
        for claim in Claims.FromString(request).claims:
            self.spec_file(claim).unlink(missing_ok=True)
            outcomes.by_uid.get_or_create(claim.uid)
        return outcomes.SerializeToString()

    def serve(self) -> grpc.Server:
        services = {
            "pluginregistration.Registration": {
                "GetInfo": self.describe,
                "NotifyRegistrationStatus": lambda _request, _context: b"",
            },
            "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": {
                "NodePrepareResources": self.prepare,
                "NodeUnprepareResources": self.unprepare,
            },
        }
        server = grpc.server(ThreadPoolExecutor(4))
        for service, methods in services.items():
            handlers = {key: grpc.unary_unary_rpc_method_handler(it) for key, it in methods.items()}
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service, handlers)]
            )
        server.add_insecure_port(f"unix:/var/lib/kubelet/plugins_registry/{self.driver}.sock")
        server.start()
        return server


servers = [Plugin(driver).serve() for driver in DRIVERS]
servers[0].wait_for_termination()
