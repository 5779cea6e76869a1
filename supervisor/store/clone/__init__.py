"""Private clones of the user's repository, and what goes into and comes out of them."""

from relay.supervisor.store.clone.clone import Clone, Condition

__all__ = ["Clone", "Condition"]
