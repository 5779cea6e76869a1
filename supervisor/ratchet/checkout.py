"""The private clone in which a round is built or judged."""

from relay.supervisor.ratchet.layout import OWN_PATHS
from relay.supervisor.store.clone import Clone


class Checkout(Clone):
    def snapshot(self, base: str) -> str:
        """The tree of everything here that is not ignored, with Relay's own files as `base` has them."""
        self.stage_everything(base)
        self.git("reset", "--quiet", base, "--", *OWN_PATHS)
        return self.git("write-tree")
