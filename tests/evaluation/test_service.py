import csv
import io
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from helpers import h36m
from helpers.server import PATIENCE_S, eventually, running_server
from posewire.service.evaluating import scheduler, uploads

ONE = h36m.sessions(["S9"], ["Walking"], frames=40, cameras=1)
MULTIPART = {"Content-Type": "multipart/form-data; boundary=edge"}
PART = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.npz"\r\n\r\n'


@dataclass
class Replica:
    server: object

    def send(self, method, path, files=(), **options):
        parts = [("file", (file.name, file.read_bytes())) for file in files] or None
        return self.server.request(method, path, files=parts, timeout=300, **options)

    def jobs(self, *states):
        return [job for job in self.send("GET", "/evaluate/jobs").json() if job["state"] in states]

    def job(self, job_id):
        return self.send("GET", f"/evaluate/jobs/{job_id}").json()

    def leftovers(self):
        return list(self.server.state_dir.glob("evaluations/*/scratch"))

    def begin(self, length, body):
        """A request whose end is up to the caller."""
        host, port = self.server.url.removeprefix("http://").split(":")
        link = socket.create_connection((host, int(port)), PATIENCE_S)
        head = f"POST /evaluate HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: {length}\r\n"
        link.sendall(f"{head}Content-Type: {MULTIPART['Content-Type']}\r\n\r\n".encode() + body)
        return link


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    with running_server(env={"TMPDIR": str(temporary)}) as server:
        yield Replica(server)
    assert not [path for path in temporary.rglob("*") if path.suffix in (".npz", ".cdf") or "posewire" in path.name]


@pytest.fixture(autouse=True)
def nothing_is_left(replica):
    yield
    assert not replica.leftovers()


def test_the_curl_line(replica, standard_files, standard):
    curl = shutil.which("curl") or pytest.skip("needs curl")
    line = "-F file=@data_2d_h36m_cpn_ft_h36m_dbb.npz -F file=@data_3d_h36m.npz"
    address = replica.server.url.replace("http://127.0.0.1", "localhost") + "/evaluate"
    command = [curl, "--noproxy", "*", *line.split(), address]
    answer = json.loads(subprocess.run(command, cwd=standard_files[0].parent, capture_output=True, check=True).stdout)
    assert answer == standard.model_dump()
    assert not replica.jobs("done")


def test_files_of_one_name_and_options_as_fields(replica, tmp_path):
    files = [*h36m.write_official(tmp_path, ONE, mono=True), h36m.write_metadata(tmp_path)]
    answer = replica.send("POST", "/evaluate?model=Ensemble", files, data={"format": "csv", "offline": "1", "fps": ""})
    assert answer.headers["content-type"].startswith("text/csv"), answer.text
    mean, action, *_ = csv.DictReader(io.StringIO(answer.text))
    assert (mean["model"], mean["saw_future_frames"], mean["cameras"]) == ("ensemble", "true", "metadata.xml")
    assert (action["name"], action["frames"]) == ("Walking", "40")


def bomb(folder):
    with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data_3d_h36m.npz", bytes(65 * 2**20))
    return [folder / "all.zip"]


def hostile(folder):
    (folder / "a.pkl").write_bytes(pickle.dumps({"test": os.getcwd}))
    return [folder / "a.pkl"]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda folder: h36m.write_videopose3d(folder, ONE, lambda points: points[:, :16]), "16 joints"),
        (lambda folder: h36m.write_videopose3d(folder, ONE, lambda points: points[:30]), "lengths do not match"),
        (lambda folder: h36m.write_videopose3d(folder, ONE)[:1], "2D without 3D"),
        (lambda folder: h36m.write_videopose3d(folder, ONE, lambda points: points * np.nan), "NaN"),
        (hostile, "getcwd"),
        (bomb, "expands past the limit"),
    ],
)
def test_bad_files_get_a_4xx_that_names_the_cause(write, cause, replica, tmp_path):
    answer = replica.send("POST", "/evaluate", write(tmp_path))
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert str(replica.server.state_dir) not in answer.text


@pytest.mark.parametrize(
    ("query", "body", "status", "cause"),
    [
        ("", PART + b"half of a fi", 400, "cut off"),
        ("", b"--edge\r\nnot a header\r\n\r\n", 400, "not valid multipart"),
        ("", b"--edge--\r\n", 422, "no files"),
        ("", PART.replace(b'"file"', b'"upload"') + b"x\r\n--edge--", 422, "named `file`"),
        (
            "",
            (PART.replace(b'"file"; filename="a.npz"', b"fps") + b"9\r\n") * (uploads.MAX_PARTS + 1) + b"--edge--",
            413,
            "parts",
        ),
        ("?model=/etc/passwd", PART + b"x\r\n--edge--", 422, "one of refiner, ensemble"),
        ("?subject=S9", PART + b"x\r\n--edge--", 422, "subject"),
    ],
    ids=range(7),
)
def test_bad_requests(query, body, status, cause, replica):
    answer = replica.send("POST", "/evaluate" + query, content=body, headers=MULTIPART)
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text


def test_an_upload_past_the_limit_is_refused_before_it_comes(replica):
    with replica.begin(uploads.MAX_BYTES + 1, b"") as link:
        assert b" 413 " in link.recv(100)


def test_uploads_go_to_disk_are_bounded_in_number_and_vanish_with_their_senders(replica):
    with ExitStack() as links:
        for _ in range(scheduler.MAX_UNFINISHED):
            links.enter_context(replica.begin(10**6, PART + bytes(100_000)))
        stored = lambda: [path for path in replica.server.state_dir.rglob("a.npz") if path.stat().st_size > 50_000]  # noqa: E731
        eventually(lambda: len(stored()) == scheduler.MAX_UNFINISHED)
        assert replica.send("POST", "/evaluate", content=b"", headers=MULTIPART).status_code == 429
    eventually(lambda: not replica.leftovers())


def test_a_client_that_leaves_cancels_its_run(replica, long_files):
    body = PART + long_files[0].read_bytes() + b"\r\n--edge--"
    with replica.begin(len(body), body):
        (job,) = eventually(lambda: replica.jobs("running"))
    eventually(lambda: "state" not in replica.job(job["id"]))


def test_a_job_keeps_its_result_until_it_is_removed(replica, standard_files, standard):
    started = replica.send("POST", "/evaluate/jobs", standard_files)
    address = started.headers["location"]
    assert (started.status_code, replica.send("GET", f"{address}/result").status_code) == (202, 409)
    eventually(lambda: replica.jobs("done"))
    assert replica.send("GET", f"{address}/result").json() == standard.model_dump()
    report = replica.send("GET", f"{address}/result?format=html")
    assert "Worst frames" in report.text
    assert "style-src 'unsafe-inline'" in report.headers["content-security-policy"]
    assert replica.send("DELETE", address).json()["state"] == "done"
    assert replica.send("GET", address).status_code == 404


def test_replicas_share_jobs_and_a_dead_servers_job_fails(replica, long_files):
    with running_server("--state-dir", replica.server.state_dir) as server:
        other = Replica(server)
        first, second, third = (other.send("POST", "/evaluate/jobs", long_files).json()["id"] for _ in range(3))
        assert replica.job(third)["state"] == "queued"
        assert replica.send("DELETE", f"/evaluate/jobs/{third}").json()["state"] == "cancelled"
        assert replica.send("DELETE", f"/evaluate/jobs/{first}").json()["state"] == "cancelled"
        eventually(lambda: (job := replica.job(second))["stage"] == "lifting" and 0 < job["done"] < job["total"])
        if sys.platform == "linux":
            children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
            assert [os.getpriority(os.PRIO_PROCESS, int(child)) >= 10 for child in children] == [True]
        server.process.kill()
        server.process.wait()
    eventually(lambda: not replica.leftovers())
    assert (replica.job(second)["state"], "server stopped" in replica.job(second)["error"]) == ("failed", True)


def test_schemathesis_finds_no_fault(replica, tmp_path):
    """Only these addresses: others can make the server send packets."""
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [f"{replica.server.url}/openapi.json", "--include-path-regex", "^/(evaluate|health)", "--checks", checks]
    command += ["--phases", "fuzzing,stateful", "--max-examples", "8", "--seed", "1", "--request-timeout", "120"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
    assert done.returncode == 0, done.stdout
    eventually(lambda: not replica.jobs("queued", "running"))
