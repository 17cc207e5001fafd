"""The access point's daemon, which sends jobs that were held for memory back to the queue.

The schedd cannot change a job as it releases it, nor see how large the pool's nodes are. So this does.
"""
