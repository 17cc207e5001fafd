class ScriptedNode:
    """Stands in for the probes. The sampler reads whichever sample a test has put in `now`."""

    def __init__(self, first, published=None):
        self.now, self.published = first, published

    def sample(self, **_):
        return self.now

    def expire_slots(self):
        return False

    def glance(self):
        return self.now.memory
