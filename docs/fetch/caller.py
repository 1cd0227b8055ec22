"""Usage: HOTPATH_URL=... FETCH_TOKEN=... python3 caller.py STORE KEY..."""

import base64
import gzip
import json
import os
import sys
import urllib.request
import zlib


def unpack(result: dict[str, str]) -> bytes:
    """Returns an object's bytes, with any Content-Encoding undone."""
    if "body" in result:
        body = result["body"].encode()
    else:
        body = base64.b64decode(result["body_base64"])
    match result.get("content_encoding", "identity").lower():
        case "identity":
            return body
        case "gzip" | "x-gzip":
            return gzip.decompress(body)
        case "deflate":
            return zlib.decompress(body)
        case other:
            raise ValueError(f"{result['key']} is packed with {other}")


def fetch(
    store: str, keys: list[str], timeout_ms: int = 1200
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Returns the objects that came, and the cause for each key that failed.

    A key that is in neither does not exist. A refusal raises HTTPError.
    """
    request = urllib.request.Request(
        f"{os.environ['HOTPATH_URL']}/v1/fetch/{store}",
        json.dumps({"keys": keys, "timeout_ms": timeout_ms}).encode(),
        {"Authorization": f"Bearer {os.environ['FETCH_TOKEN']}"},
    )
    with urllib.request.urlopen(request, timeout=timeout_ms / 1000 + 1) as reply:
        results = json.load(reply)["results"]
    objects, failures = {}, {}
    for result in results:
        if result["status"] == "ok":
            objects[result["key"]] = unpack(result)
        elif result["status"] != "missing":
            failures[result["key"]] = result.get("error", result["status"])
    return objects, failures


if __name__ == "__main__":
    found, failed = fetch(sys.argv[1], sys.argv[2:])
    for key in sys.argv[2:]:
        if key in found:
            print(key, len(found[key]))
        else:
            print(f"{key}: {failed.get(key, 'missing')}", file=sys.stderr)
    sys.exit(1 if failed else 0)
