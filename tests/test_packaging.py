import os
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
TUNE = """
import leadline, leadline_server
with leadline.local("tuning.db") as client:
    study = client.study("wheel", {"x": leadline.Float(-1, 1)}, budget=10)
    study.optimize(lambda trial: trial.params["x"] ** 2)
    print(leadline_server.__file__, study.info()["spent"])
"""


def test_the_wheel_tunes_outside_the_checkout_and_the_client_needs_little(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    metadata = message_from_bytes(next(tmp_path.glob("site/*.dist-info/METADATA")).read_bytes())
    needed = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert not any(heavy in str(needed) for heavy in ("torch", "numpy", "fastapi", "sqlalchemy"))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output([sys.executable, "-c", TUNE], cwd=tmp_path, env=environment)
    assert output.decode().split() == [str(tmp_path / "site/leadline_server/__init__.py"), "10"]


def test_compose_has_no_default_secret():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].values()
    settings = [item for service in services for item in service.get("environment", {}).items()]
    secrets = [value for name, value in settings if "PASSWORD" in name or "TOKEN" in name]
    assert len(secrets) == 3
    assert all(":?" in value for value in secrets)
