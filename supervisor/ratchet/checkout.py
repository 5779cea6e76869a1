"""The private clone in which a round is built or judged."""

from relay.supervisor.ratchet.layout import OWN_PATHS
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone import delete as delete


class Checkout(Clone):
    def snapshot(self, base: str) -> str:
        """The tree of everything here that is not ignored, with Relay's own files as `base` has them."""
        self.git("add", "--all")
        self.git("reset", "--quiet", base, "--", *OWN_PATHS)
        return self.git("write-tree")
