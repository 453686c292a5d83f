"""What a robot's computer may lack: a package, a usable GPU, an x86 CPU or a network."""

import json
import os
import platform
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import PIL.Image
import pytest
import torch

from frameblend_ros.cli import options
from frameblend_ros.cli.main import main
from frameblend_ros.models import registry
from frameblend_ros.models.cores import quota
from frameblend_ros.models.runtime import Runtime, unused_gpu
from frameblend_ros.settings import Settings


def frameblend(*arguments, **variables):
    command = [sys.executable, "-m", "frameblend_ros.cli", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize("error", ["ImportError('no Inf')", "ValueError('dtype size changed')"])
def test_a_package_that_does_not_fit_gets_one_message_with_the_remedy(tmp_path, error):
    (folder := tmp_path / "dist-packages").mkdir()
    (folder / "scipy.py").write_text(f"raise {error}")
    result = frameblend("ask", "walk.mp4", "What?", PYTHONPATH=str(folder))
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1
    assert "pip install -r" in result.stderr and error.split("'")[1] in result.stderr


@pytest.mark.parametrize(
    "library, dot, dtype",
    [(True, True, "int8"), (True, False, "float32"), (False, True, "float32")],
)
def test_arm_uses_int8_only_where_it_has_a_kernel(monkeypatch, library, dot, dtype):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(torch.backends.mkldnn, "is_acl_available", lambda: library)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"dot": dot})
    assert Runtime("cpu").precision == dtype


@pytest.mark.parametrize(
    "sign, words", [("dev/nvidiactl", "cu126"), ("etc/nv_tegra_release", "JetPack")]
)
def test_a_gpu_that_torch_cannot_use_is_named(tmp_path, monkeypatch, sign, words):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert not unused_gpu(tmp_path)
    (tmp_path / sign).parent.mkdir()
    (tmp_path / sign).touch()
    assert words in unused_gpu(tmp_path)


def test_auto_prefers_a_model_that_is_here(monkeypatch):
    runtime = Runtime("cpu", "bfloat16")
    runtime.cuda = True
    runtime.free_bytes = lambda: 2**40
    monkeypatch.setattr(registry, "is_cached", lambda name: "500M" in name)
    assert "500M" in registry.choose_model(runtime)
    assert "7b" in registry.choose_model(runtime, prefer_cached=False)


def test_a_timeout_that_means_never_still_reaches_the_hub(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = self.path.startswith("/api/")
            file = {"type": "file", "path": "config.json", "size": 2, "oid": "1" * 40}
            info = {"id": "a/b", "sha": "0" * 40, "siblings": [{"rfilename": "config.json"}]}
            body = json.dumps(([file] if "/tree/" in self.path else info) if listing else {})
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", "1" * 40)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            self.wfile.write(body.encode() if self.command == "GET" else b"")

        do_HEAD = do_GET

    never = {f"HF_HUB_{name}_TIMEOUT": "1500000000" for name in ("ETAG", "DOWNLOAD")}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        frameblend("download", "--model", "a/b", HF_ENDPOINT=address, HF_HOME=tmp_path, **never)
        hub.shutdown()
    assert [path.read_text() for path in tmp_path.rglob("snapshots/*/config.json")][:1] == ["{}"]


@pytest.mark.real_model
def test_after_a_download_a_start_never_calls_the_hub(tmp_path):
    assert len(frameblend("download", "--device", "cpu").stdout.splitlines()) == 3
    PIL.Image.new("RGB", (64, 48)).save(tmp_path / "wall.png")
    with socket.create_server(("127.0.0.1", 0)) as hub:
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        result = frameblend("find", tmp_path, "cat", "--device", "cpu", HF_ENDPOINT=address)
        assert result.returncode == 0, result.stderr
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


@pytest.mark.parametrize(
    "membership, files",
    [
        ("0::/robot/node", {"robot/cpu.max": "150000 100000", "robot/node/cpu.max": "max 100000"}),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, membership, files):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert quota(tmp_path, tmp_path / "cgroup") == 1.5


def test_each_command_takes_only_the_flags_that_it_uses(make_engine, tmp_path, capsys):
    offered = options.ASKING | options.OPERATOR | options.NODE
    assert set(vars(Settings())) - offered == {"autostart", "stale_after"}
    with pytest.raises(SystemExit):
        main(["find", "walk.mp4", "cat", "--max-tokens", "3"])
    make_engine(seen=1, mission_dir=tmp_path).close()
    assert main(["ask", str(tmp_path), "What?", "--fps", "2"]) == 2
    assert "--fps would do nothing" in capsys.readouterr().err
