#!/usr/bin/env -S python3 -IS
"""A job, or one of the owner's programs: it carries out the steps in its arguments, in order.

note:FILE   append "start TIME" now and "end TIME" at a normal exit
mark:WORD   append "WORD TIME" to that file
beat:S      sleep, with a mark twice a second
leave:MB    take all but this much of what is available
until:FILE  wait for it to exist        free:0      give back all that was taken
work:ROUNDS (write all over what was taken, at most once a second: a pause or paging delays its end)
follow:S,MB,S,MB,...    the same, and hold that much in all from each of these rounds on
sleep:S     take:MB     share:MB (shared memory)     cache:MB (page cache)     fork:WORKERS
grow:MB,MB_PER_S        churn:S (write all over what was taken)     reread:FILE,S     spin:S
map:MB,S (touch each page of a mapped file, again and again)      signal:N (send it to itself)    exit:STATUS
workers:COUNT,MB (fork, and each takes that much of its own)
lock:0 (lock all later pages in RAM)    pin:0 (pin them, as a driver does: no cgroup shows that)
"""

import mmap
import os
import sys
import time

MIB, PAGE = 2**20, mmap.PAGESIZE
BLOCK_MIB = 2  # a huge page, which an emulated guest fills far sooner than 512 small ones
MAP_POPULATE = 0x8000  # mmap names it from Python 3.10
MCL_FUTURE, IO_URING_SETUP, IO_URING_REGISTER = 2, 425, 427


class Hog:
    def __init__(self):
        self.blocks = []
        self.file = None
        self.pins = False

    def note(self, path):
        self.file = path
        self.mark("start")

    def mark(self, word):
        if self.file:
            with open(self.file, "a") as file:
                file.write(f"{word} {time.time()}\n")

    def sleep(self, seconds):
        time.sleep(float(seconds))

    def beat(self, seconds):
        for _ in during(seconds):
            self.mark("alive")
            time.sleep(0.5)

    def take(self, mib, flags=mmap.MAP_PRIVATE):
        block = mmap.mmap(-1, int(float(mib) * MIB), flags=flags)
        self.blocks.append(block)
        touch(block)
        if self.pins:
            pin_pages(block)

    def lock(self, _nothing):
        import ctypes  # not at the top, since every job would pay for it

        assert ctypes.CDLL(None).mlockall(MCL_FUTURE) == 0

    def pin(self, _nothing):
        self.pins = True

    def free(self, _nothing):
        self.blocks.clear()

    def until(self, path):
        while not os.path.exists(path):
            time.sleep(0.2)

    def leave(self, mib):
        """In steps, since pages on per-CPU lists are missing from any one reading."""
        while (spare_mib := available_mib() - int(mib)) > 4:
            self.take(min(spare_mib, 64))

    def share(self, mib):
        self.take(mib, mmap.MAP_SHARED)

    def cache(self, mib):
        with open(os.path.join(os.environ.get("_CONDOR_SCRATCH_DIR", "."), "cache"), "wb") as file:
            file.truncate(int(mib) * MIB)
        read_through(file.name)

    def fork(self, workers):
        for _ in range(int(workers)):
            if os.fork() == 0:
                self.file = None
                return

    def workers(self, count, mib):
        for _ in range(int(count)):
            if os.fork() == 0:
                self.file = None
                self.take(mib)
                return

    def grow(self, mib, mib_per_s):
        for taken_mib in range(10, int(mib) + 1, 10):
            self.take(10)
            self.mark(f"has-{taken_mib}")
            time.sleep(10 / float(mib_per_s))

    def follow(self, *numbers):
        done_s = 0
        with open("/proc/self/status") as status:
            own_mib = next(int(line.split()[1]) for line in status if line.startswith("RssAnon")) // 1024
        for at_s, mib in zip(map(int, numbers[::2]), map(int, numbers[1::2])):
            self.work(at_s - done_s)
            done_s = at_s
            wanted = max(0, mib - own_mib) // BLOCK_MIB
            del self.blocks[wanted:]
            while len(self.blocks) < wanted:
                self.blocks.append(mmap.mmap(-1, BLOCK_MIB * MIB, flags=mmap.MAP_PRIVATE | MAP_POPULATE))

    def work(self, rounds):
        for _ in range(int(rounds)):
            due_s = time.monotonic() + 1
            for block in self.blocks:
                touch(block)
            time.sleep(max(0, due_s - time.monotonic()))

    def churn(self, seconds):
        for _ in during(seconds):
            for block in self.blocks:
                touch(block)

    def reread(self, path, seconds):
        for _ in during(seconds):
            read_through(path)

    def map(self, mib, seconds):
        with open(os.path.join(os.environ.get("_CONDOR_SCRATCH_DIR", "."), "mapped"), "w+b") as file:
            file.truncate(int(mib) * MIB)
            block = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            for _ in during(seconds):
                sum(block[::PAGE])

    def signal(self, number):
        os.kill(os.getpid(), int(number))

    def exit(self, status):
        sys.exit(int(status))

    def spin(self, seconds):
        for _ in during(seconds):
            pass


def pin_pages(block):
    """A buffer that is registered with io_uring stays pinned for as long as its ring is open."""
    import ctypes

    call = ctypes.CDLL(None).syscall
    ring = call(IO_URING_SETUP, 1, ctypes.create_string_buffer(120))
    buffer = (ctypes.c_size_t * 2)(ctypes.addressof(ctypes.c_char.from_buffer(block)), len(block))
    assert call(IO_URING_REGISTER, ring, 0, buffer, 1) == 0


def available_mib():
    with open("/proc/meminfo") as meminfo:
        return next(int(line.split()[1]) for line in meminfo if line.startswith("MemAvailable")) // 1024


def touch(block):
    for start in range(0, len(block), 16 * MIB):
        end = min(start + 16 * MIB, len(block))
        block[start:end:PAGE] = b"x" * len(range(start, end, PAGE))


def read_through(path):
    with open(path, "rb", buffering=0) as file:
        while file.read(MIB):
            pass


def during(seconds):
    end_s = time.monotonic() + float(seconds)
    return iter(lambda: time.monotonic() < end_s, False)


if __name__ == "__main__":
    hog = Hog()
    for step in sys.argv[1:]:
        name, _, values = step.partition(":")
        getattr(hog, name)(*values.split(","))
    hog.mark("end")
