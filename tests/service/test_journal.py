import json
import logging

import pytest
from pydantic import SecretStr

from drci.service.journal import JsonFormatter


@pytest.mark.parametrize(
    "text",
    [
        "the password is hunter2+",
        "Bearer ghs_hunter2",
        "Bearer eyJhbGc.hunter2.c2ln",
        "postgresql://drci:hunter2@db.example/drci",
        "GET https://logs.example/1.txt?se=2026&sig=hunter2 failed",
    ],
)
def test_no_secret_reaches_a_message_or_a_traceback(text):
    fields = {"msg": f"one\n{text}", "levelname": "ERROR", "name": "drci", "repository": "o/n"}
    record = logging.makeLogRecord(fields | {"exc_info": (ValueError, ValueError(text), None)})
    line = JsonFormatter([SecretStr("hunter2+"), SecretStr(""), None]).format(record)
    assert "hunter2" not in line
    assert "\n" not in line
    assert (json.loads(line)["repository"], json.loads(line)["message"][:4]) == ("o/n", "one\n")
