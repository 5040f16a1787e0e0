"""Requests that schemathesis makes from the OpenAPI document never meet a server error."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error

from gptwalk.model.formats import native
from tests.support.servers import running_server
from tests.support.toys import toy_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    native.write(toy_model(), home / "models" / "toy")
    env = {"GPTWALK_HOME": str(home), "HF_HOME": str(home), "HF_HUB_OFFLINE": "1"}
    with running_server("--model", "toy", env=env) as server:
        yield schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        assert "Traceback" not in server.log.read_text()


def test_no_request_meets_a_server_error(document):
    operations = [each.ok() for each in document.get_all_operations()]
    assert len(operations) > 30
    quick = settings(max_examples=12, phases=[Phase.generate], suppress_health_check=HealthCheck)
    for operation in operations:
        given(operation.as_strategy())(quick(lambda case: send(case)))()


def send(case):
    # A random name stops at the 404, so the rest of the request would never be looked at.
    if isinstance(case.body, dict):
        real = {"model": "toy", "prompt": "abc", "step": "attn.weights", "figure": "softmax"}
        case.body |= {
            key: value for key, value in real.items() if isinstance(case.body.get(key), str)
        }
        if case.path == "/api/training/start" and case.body.get("source") != "own":
            case.body["source"] = "python"  # the default would be downloaded
    # Interrupting a run that has just begun waits for it to import torch, and to save.
    case.call_and_validate(checks=[not_a_server_error], timeout=120)
