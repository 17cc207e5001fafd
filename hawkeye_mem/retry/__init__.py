"""The access point's daemon, which sends jobs that were held for memory back to the queue.

A rule in the schedd could not do this: it cannot change a job as it releases it, or see the pool's nodes.
"""
