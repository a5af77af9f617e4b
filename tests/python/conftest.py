import json
import subprocess
from pathlib import Path

import pullback as pb
import pytest


@pytest.fixture(scope="session")
def op_definitions():
    listing = subprocess.check_output([Path(pb.__file__).with_name("pullback"), "ops", "--json"])
    return {op["name"]: op for op in json.loads(listing)}
