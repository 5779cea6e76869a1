"""What of a builder's clone goes into a round."""

from relay.supervisor.ratchet.record.paths import OWN_PATHS
from relay.supervisor.store.clone import Clone


def snapshot(clone: Clone, base: str) -> str:
    """The tree of everything there that is not ignored, with Relay's own files as `base` has them."""
    clone.stage_everything(base)
    clone.git("reset", "--quiet", base, "--", *OWN_PATHS)
    return clone.git("write-tree")
