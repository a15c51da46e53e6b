"""Policies on the Hugging Face Hub."""

import re

from rollick._errors import InputError, import_extra

HUB_PREFIX = "hf://"
POLICY_NAME = "policy.safetensors"


def download_policy(address: str) -> str:
    """The path, in huggingface_hub's cache, of hf://owner/name[@revision][/file]."""
    parts = re.fullmatch(r"([\w.-]+/[\w.-]+)(?:@([^/]+))?(?:/(.+)|/)?", address.removeprefix(HUB_PREFIX))
    if parts is None:
        raise InputError(f"{address!r} is not hf://owner/name, which @revision and /file may follow")
    hub = import_extra("huggingface_hub", "loading from the Hub", "hub")
    try:
        return str(hub.hf_hub_download(parts[1], parts[3] or POLICY_NAME, revision=parts[2], library_name="rollick"))
    except Exception as error:  # Its own errors, and those of its HTTP client, have no common base.
        cause = " ".join(str(error).split())
        raise InputError(f"cannot get {parts[3] or POLICY_NAME} of {parts[1]} from the Hub: {cause}") from None
