"""The same figures as free-ps-awk.sh, the way a first Python version would get them."""

import collections

import psutil

print("FreeMB =", psutil.virtual_memory().available >> 20)
print("SwapMB =", psutil.swap_memory().used >> 20)
starters, sizes = {}, collections.Counter()
for process in psutil.process_iter(["ppid", "name", "uids", "memory_info"]):
    info = process.info
    if info["name"] == "condor_starter":
        starters[process.pid] = process.pid
    elif info["ppid"] in starters:
        starters[process.pid] = starters[info["ppid"]]
        sizes[f"Job{starters[process.pid]}"] += info["memory_info"].rss
    elif info["uids"].real >= 1000:
        sizes["People"] += info["memory_info"].rss
for name, size in sizes.items():
    print(f"{name}MB =", size >> 20)
