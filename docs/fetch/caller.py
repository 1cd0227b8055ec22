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


def fetch(store: str, keys: list[str], timeout_ms: int = 1200) -> dict[str, bytes]:
    """Returns the objects that came in time. A refusal raises HTTPError."""
    request = urllib.request.Request(
        f"{os.environ['HOTPATH_URL']}/v1/fetch/{store}",
        json.dumps({"keys": keys, "timeout_ms": timeout_ms}).encode(),
        {"Authorization": f"Bearer {os.environ['FETCH_TOKEN']}"},
    )
    with urllib.request.urlopen(request, timeout=timeout_ms / 1000 + 1) as reply:
        results = json.load(reply)["results"]
    return {r["key"]: unpack(r) for r in results if r["status"] == "ok"}


if __name__ == "__main__":
    for key, body in fetch(sys.argv[1], sys.argv[2:]).items():
        print(key, len(body))
