"""The variables and hosts of opencode's providers, for the sandbox.

opencode caches its catalogue when it first runs online. The tables here serve until then, and fill its gaps.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay.supervisor.harness.fields import items, obj, string
from relay.supervisor.harness.launching import folder, home, hosts_of, read_settings, vertex_hosts

_UNUSUAL_KEYS = {
    "abliteration": "ABLIT_KEY",
    "alibaba": "DASHSCOPE_API_KEY",
    "amazon": "AWS_*",
    "bailing": "BAILING_API_TOKEN",
    "cloudflare": "CLOUDFLARE_API_TOKEN",
    "commandcode": "CMD_API_KEY",
    "coralbricks": "CORAL_API_KEY",
    "databricks": "DATABRICKS_TOKEN",
    "digitalocean": "DIGITALOCEAN_ACCESS_TOKEN",
    "friendli": "FRIENDLI_TOKEN",
    "github": "GITHUB_TOKEN",
    "gitlab": "GITLAB_TOKEN",
    "google": "GOOGLE_APPLICATION_CREDENTIALS GEMINI_API_KEY",
    "huggingface": "HF_TOKEN",
    "io": "IOINTELLIGENCE_API_KEY",
    "modal": "MODAL_PROXY_TOKEN",
    "moonshotai": "MOONSHOT_API_KEY",
    "neon": "NEON_AI_GATEWAY_TOKEN",
    "runinfra": "RUNINFRA_GATEWAY_KEY",
    "sap": "AICORE_SERVICE_KEY",
    "submodel": "SUBMODEL_INSTAGEN_ACCESS_KEY",
    "the": "THEGRID_API_KEY",
    "thinkingmachines": "TINKER_API_KEY",
    "togetherai": "TOGETHER_API_KEY",
    "vercel": "AI_GATEWAY_API_KEY",
    "volcengine": "ARK_API_KEY ARK_CODING_PLAN_API_KEY",
    "watsonx": "WATSONX_AI_APIKEY",
    "zai": "ZHIPU_API_KEY",
    "zenifra": "ZENIFRA_AI_KEY",
    "zhipuai": "ZHIPU_API_KEY",
}
"""By the first word of the provider's name. Every other key begins with that word and ends in API_KEY."""
_HOSTS = {
    "anthropic": "api.anthropic.com",
    "cerebras": "api.cerebras.ai",
    "google": "generativelanguage.googleapis.com",
    "groq": "api.groq.com",
    "mistral": "api.mistral.ai",
    "openai": "api.openai.com auth.openai.com chatgpt.com",
    "openrouter": "openrouter.ai",
    "togetherai": "api.together.xyz",
    "xai": "api.x.ai",
}


class Providers:
    """The chosen one, or with no choice each whose API key is set, since opencode then picks among those."""

    def __init__(self, chosen: str, env: Mapping[str, str]) -> None:
        self._env = env
        self._catalogue = read_settings(folder(env, "XDG_CACHE_HOME", ".cache") / "opencode/models.json")
        keyed = [name for name in self._catalogue if any(_is_set_key(key, env) for key in self._listed_keys(name))]
        self._names = [chosen] if chosen else [*_HOSTS, *keyed]

    @property
    def variables(self) -> list[str]:
        """Patterns."""
        patterns = []
        for name in self._names:
            word = re.split(r"[-.]", name)[0]
            patterns += self._listed_keys(name) or [f"{word.upper()}_*API_KEY", *_UNUSUAL_KEYS.get(word, "").split()]
        return patterns

    @property
    def hosts(self) -> list[str]:
        hosts = [host for name in self._names for host in _HOSTS.get(name, "").split()]
        if self._uses("amazon-bedrock"):
            hosts.append(f"bedrock-runtime.{self._env.get('AWS_REGION') or 'us-east-1'}.amazonaws.com")
        if self._uses("google-vertex"):
            hosts += vertex_hosts(self._env.get("GOOGLE_VERTEX_LOCATION"))
        return hosts + hosts_of(self._entry(name).get("api") for name in self._names)

    @property
    def credentials(self) -> list[Path]:
        """Folders that a provider shares with its cloud's own tools."""
        folders = {"amazon-bedrock": ".aws", "google-vertex": ".config/gcloud"}
        return [home(self._env) / path for name, path in folders.items() if self._uses(name)]

    def _uses(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._names)

    def _listed_keys(self, name: str) -> list[str]:
        return [string(key) for key in items(self._entry(name).get("env"))]

    def _entry(self, name: str) -> Mapping[str, Any]:
        return obj(self._catalogue.get(name))


def _is_set_key(name: str, env: Mapping[str, str]) -> bool:
    """A token such as GITHUB_TOKEN is usually set for another purpose, so it goes only to a provider that is chosen."""
    return name.endswith("_API_KEY") and name in env
